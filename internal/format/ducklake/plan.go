package ducklake

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/puffin"
	"github.com/eider-lake/eider/internal/scan"
)

// Plan finds the files and inlined rows that may hold rows which meet the filter, and their deletes.
func (t *Table) Plan(ctx context.Context, filter iceberg.Expr, surveyed ...int) (*scan.Plan, error) {
	plan := &scan.Plan{Table: t.Name, Columns: t.fields(), Filter: filter}
	skipping, err := t.newSkipping(ctx, filter, surveyed)
	if err != nil {
		return nil, err
	}
	report := &plan.Report
	for _, f := range t.files {
		if report.Files.Total, report.Bytes.Total = report.Files.Total+1, report.Bytes.Total+f.size; !skipping.mayMatch(f) {
			continue
		}
		file, err := t.scanFile(ctx, f)
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", t.Name, err)
		}
		report.Files.Kept, report.Bytes.Kept, report.DeleteFiles = report.Files.Kept+1, report.Bytes.Kept+f.size, report.DeleteFiles+len(f.deletes)
		for _, id := range surveyed {
			file.Surveyed = append(file.Surveyed, skipping.survey(f, id))
		}
		plan.Files = append(plan.Files, file)
	}
	for _, rows := range t.inlined {
		file := &scan.File{Name: rows.table, Rows: int64(len(rows.Rows)), Inlined: &rows.Inlined, Origin: rows}
		if rows.deleted != nil {
			file.Deletes = []*scan.Deletes{{Positions: rows.deleted}}
		}
		plan.Files = append(plan.Files, file)
	}
	return plan, nil
}

func (t *Table) scanFile(ctx context.Context, f *dataFile) (file *scan.File, err error) {
	file = &scan.File{Path: f.path, Name: f.name, Size: f.size, Rows: f.rows, Sequence: f.begin, FirstRowID: f.firstRowID, Origin: f}
	if f.partialMax > t.snapshot.ID {
		file.AsOf = &t.snapshot.ID
	}
	if f.mapping != nil {
		file.Mapping = &f.mapping.names
		file.Constants, err = f.mapping.constants(f.path, t.fields())
	}
	if f.inlinedDeletes != nil {
		file.Deletes = append(file.Deletes, &scan.Deletes{File: scan.File{Rows: int64(f.inlinedDeleteCount())}, Positions: f.inlinedDeletes})
	}
	for i := 0; i < len(f.deletes) && err == nil; i++ {
		d := f.deletes[i]
		deletes := &scan.Deletes{File: scan.File{Path: d.path, Name: d.path, Size: d.size, Rows: d.rows}}
		if file.Deletes = append(file.Deletes, deletes); d.isVector {
			err = t.readVector(ctx, deletes)
		} else {
			deletes.AsOf = &t.snapshot.ID
		}
	}
	return file, err
}

// readVector reads a deletion vector, which has a file to itself and no footer.
func (t *Table) readVector(ctx context.Context, d *scan.Deletes) error {
	data, err := t.catalog.options.Store.Read(ctx, d.Path, puffin.MaxFileSize)
	if failure.Is(err, failure.NotFound) {
		return failure.Corrupt.Errorf("a file is missing: %w", err)
	} else if err != nil {
		return err
	}
	if d.Positions, err = puffin.ReadVector(data, 0, int64(len(data))); err != nil {
		return fmt.Errorf("file %s: %w", d.Path, err)
	}
	return nil
}

// skipping tests what the catalog records of files against a filter.
type skipping struct {
	table      *Table
	filter     iceberg.Expr
	columns    map[int]iceberg.Path
	holdFrom   map[int]int64        // by column
	partitions map[int]iceberg.Expr // the filter for each spec
	stats      map[[2]int64]columnStats
}

func (t *Table) newSkipping(ctx context.Context, filter iceberg.Expr, surveyed []int) (*skipping, error) {
	k := &skipping{table: t, filter: filter, columns: map[int]iceberg.Path{}, holdFrom: map[int]int64{}, partitions: map[int]iceberg.Expr{}}
	ids := append(filter.FieldIDs(), surveyed...)
	if len(ids) == 0 || len(t.files) == 0 {
		return k, nil
	}
	for _, id := range ids {
		if path := iceberg.FindID(t.fields(), id); path != nil {
			k.columns[id], k.holdFrom[id] = path, t.statsHoldFrom(path.Leaf())
		}
	}
	for _, spec := range t.Metadata.Specs {
		k.partitions[spec.ID] = t.Metadata.Project(filter, spec, t.fields())
	}
	return k, t.catalog.transact(ctx, false, func(s *session) {
		k.stats = s.readFileStats("table_id = %s AND column_id IN %s", t.ID, list(ids))
	})
}

func (k *skipping) mayMatch(f *dataFile) bool {
	return k.mayMatchPartition(f) && k.filter.MayMatch(func(id int) iceberg.Range { return k.survey(f, id).Range })
}

func (k *skipping) survey(f *dataFile, id int) scan.Stats {
	stats := k.stats[[2]int64{f.id, int64(id)}]
	switch path := k.columns[id]; {
	case path == nil:
		return scan.Stats{ID: id, Nulls: -1}
	case f.isNew:
		stats = f.stats[id]
	case f.begin < k.holdFrom[id]:
		stats = columnStats{}
	}
	return scan.Stats{ID: id, Range: stats.rangeOf(k.columns[id], f.rows), Nulls: *cmp.Or(stats.nulls, new(int64(-1)))}
}

func (k *skipping) mayMatchPartition(f *dataFile) bool {
	filter, fields := k.partitions[f.spec], k.table.Metadata.Spec(f.spec).Fields
	if filter.Op == iceberg.True {
		return true
	}
	tuple, known := k.table.tuple(f)
	return !known || filter.MayMatch(func(id int) iceberg.Range {
		i := slices.IndexFunc(fields, func(field iceberg.PartitionField) bool { return field.ID == id })
		if !f.isNew && f.begin < k.holdFrom[fields[i].SourceID] {
			return iceberg.Range{MayHaveNaN: k.columns[fields[i].SourceID].Leaf().Type.Floating()}
		}
		return iceberg.RangeOf(tuple[i])
	})
}

// PartitionOf returns the partitioning and the values of a file that a plan has found; nil if they are not known.
func (t *formatTable) PartitionOf(file *scan.File) (*iceberg.Spec, iceberg.Tuple) {
	f, isFile := file.Origin.(*dataFile)
	if !isFile {
		return nil, nil
	}
	return t.stored.partitionOf(f)
}

func (t *Table) partitionOf(f *dataFile) (*iceberg.Spec, iceberg.Tuple) {
	spec := t.Metadata.Spec(f.spec)
	tuple, known := t.tuple(f)
	if !known || slices.ContainsFunc(spec.Fields, func(field iceberg.PartitionField) bool {
		return f.begin < t.statsHoldFrom(iceberg.Field{ID: field.SourceID, Type: t.Metadata.SourceType(field.SourceID)})
	}) {
		return nil, nil
	}
	return spec, tuple
}
