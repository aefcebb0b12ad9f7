package table

import (
	"context"
	"regexp"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/iceberg/puffin"
	"github.com/eider-lake/eider/internal/scan"
)

// deleteFile is a live entry of a delete manifest.
type deleteFile struct {
	scan.Deletes
	keyIDs     []int
	byKey      bool
	vectorSize int64 // 0 unless it is a deletion vector
	paths      iceberg.Range
	// roams is set if its partition says nothing of the data files of other partitionings.
	roams bool
	used  bool
}

var duckDBsDeletes = regexp.MustCompile(`/[0-9a-f-]{36}-deletes\.parquet$`)

// mayRoam is true of deletes that must not be ruled out by their partition. DuckDB records those of a file from before a change of partitioning
// under the new one, with values of the old. Its vectors name their data file, but its Parquet files can be told only by their own names.
func mayRoam(e *manifest.Entry) bool {
	return e.Content == manifest.PositionDeletes && (e.IsVector() || duckDBsDeletes.MatchString(e.Path))
}

func (t *Table) deleteFile(m *manifest.Manifest, spec *iceberg.Spec, e *manifest.Entry) *deleteFile {
	d := &deleteFile{Deletes: scan.Deletes{File: *t.scanFile(m, spec, e)}, keyIDs: e.EqualityIDs, byKey: e.Content == manifest.EqualityDeletes, roams: mayRoam(e)}
	switch o := d.Origin.(*origin); {
	case d.byKey && spec.Unpartitioned():
		d.Partition = ""
	case e.IsVector():
		o.only, o.offset, d.vectorSize = e.ReferencedFile, e.ContentOffset, max(1, e.ContentSize)
	case !d.byKey:
		o.only, d.paths = onlyFile(e), e.Stats(iceberg.DeletePathID).Range(scan.DeletePath.Type)
	}
	return d
}

// attachDeletes gives each file of the plan the deletes that apply to it, and returns how many were used.
func (t *Table) attachDeletes(ctx context.Context, plan *scan.Plan, deletes []*deleteFile) (int, error) {
	if len(deletes) == 0 {
		return 0, nil
	}
	byFile, byPartition, roamingTo := map[string][]*deleteFile{}, map[string][]*deleteFile{}, map[int][]*deleteFile{}
	for _, d := range deletes {
		if only := d.Origin.(*origin).only; only != "" {
			byFile[only] = append(byFile[only], d)
		} else if d.vectorSize > 0 {
			return 0, t.damaged("deletion vector", d.Name, failure.Corrupt.Errorf("its entry names no data file"))
		} else {
			byPartition[d.Partition] = append(byPartition[d.Partition], d)
			for _, spec := range t.Metadata.Specs {
				if d.roams && spec.ID != SpecOf(&d.File) {
					roamingTo[spec.ID] = append(roamingTo[spec.ID], d)
				}
			}
		}
	}
	for _, f := range plan.Files {
		candidates := slices.Concat(byFile[f.Name], byPartition[f.Partition], byPartition[""], roamingTo[SpecOf(f)])
		candidates = slices.DeleteFunc(candidates, func(d *deleteFile) bool { return !d.appliesTo(f) })
		hasVector := slices.ContainsFunc(candidates, func(d *deleteFile) bool { return d.vectorSize > 0 })
		for _, d := range candidates {
			if d.byKey || d.vectorSize > 0 || !hasVector { // A vector holds all earlier position deletes.
				f.Deletes, d.used = append(f.Deletes, &d.Deletes), true
			}
		}
	}
	deletes = slices.DeleteFunc(deletes, func(d *deleteFile) bool { return !d.used })
	for _, d := range deletes {
		if err := t.findKeys(d, plan.Columns); err != nil {
			return 0, err
		}
	}
	return len(deletes), t.readVectors(ctx, deletes)
}

func (d *deleteFile) appliesTo(f *scan.File) bool {
	if d.byKey {
		return f.Sequence < d.Sequence
	}
	return f.Sequence <= d.Sequence &&
		iceberg.Predicate(iceberg.In, iceberg.DeletePathID, f.Name).MayMatch(func(int) iceberg.Range { return d.paths })
}

// findKeys finds an equality delete's columns, which still count after they have been dropped.
func (t *Table) findKeys(d *deleteFile, columns []iceberg.Field) error {
	if d.byKey && len(d.keyIDs) == 0 {
		return t.damaged("delete file", d.Name, failure.Corrupt.Errorf("its entry names no columns to delete by"))
	}
	if !d.byKey {
		return nil
	}
	for _, id := range slices.Sorted(slices.Values(d.keyIDs)) {
		path := iceberg.FindID(columns, id)
		if path == nil {
			path = t.Metadata.LatestField(id)
		}
		if path == nil || path.Repeated() {
			return t.damaged("delete file", d.Name, failure.Corrupt.Errorf("it deletes by field %d, which is no column of the table", id))
		}
		d.Keys = append(d.Keys, path)
	}
	return nil
}

func (t *Table) readVectors(ctx context.Context, deletes []*deleteFile) error {
	var files []string
	vectors := map[string][]*deleteFile{}
	for _, d := range deletes {
		if d.vectorSize == 0 {
			continue
		}
		if vectors[d.Name] = append(vectors[d.Name], d); len(vectors[d.Name]) == 1 {
			files = append(files, d.Name)
		}
	}
	return inParallel(ctx, len(files), func(ctx context.Context, i int) error {
		data, err := t.read(ctx, "file of deletion vectors", files[i], puffin.MaxFileSize)
		for _, d := range vectors[files[i]] {
			if err != nil {
				break
			}
			d.Positions, err = puffin.ReadVector(data, d.Origin.(*origin).offset, d.vectorSize)
			err = t.damaged("Puffin file", files[i], err)
		}
		return err
	})
}
