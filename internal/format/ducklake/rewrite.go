package ducklake

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

// Placement implements table.Placed.
func (f *dataFile) Placement() (spec int, partition string) {
	if len(f.partition) == 0 {
		return f.spec, ""
	}
	values, _ := json.Marshal(f.partition) // Strings always encode.
	return f.spec, string(values)
}

// Placement implements table.Placed. Inlined rows go with the files that are in no partition.
func (*inlinedRows) Placement() (spec int, partition string) { return 0, "" }

// Replace implements format.Rewriter. The old files may have been planned in an earlier transaction.
func (tx *Transaction) Replace(ctx context.Context, r *table.Rewrite, old []*scan.File, rows []scan.Written) error {
	if _, err := tx.Snapshot(ctx); err != nil {
		return err
	}
	planned := r.Table.Metadata
	changed := failure.Conflict.Errorf("conflict on table %s: it was changed by another commit while its files were being rewritten", r.Table.Name)
	e := iceberg.Find(tx.entries, func(e *entry) bool { return !e.dropped && e.uuid == planned.UUID })
	if e == nil {
		return changed
	}
	t, err := tx.Load(ctx, e.ident())
	switch {
	case err != nil:
		return err
	case r.Arranged.Metadata.DefaultSpecID != planned.DefaultSpecID:
		return failure.Unsupported.Errorf("table %s is a DuckLake table, whose new files have its current partitioning", t.Name)
	case slices.ContainsFunc(rows, lacksRowIDs):
		return failure.Unsupported.Errorf("table %s has rows with no id, as those that this transaction has added are, and they cannot be rewritten", t.Name)
	case !reflect.DeepEqual(t.fields(), planned.CurrentSchema().Fields) || !samePartitioning(t.Metadata.DefaultSpec(), planned.DefaultSpec()) || !t.stillHas(old, r.Table.Current().Snapshot.ID):
		return changed
	}
	only := t == e.base || t == e.rewritten
	if err := tx.Write(ctx, e.ident(), table.Change{Dropped: old, Rows: rows}, nil); err != nil {
		return err
	}
	if only {
		e.rewritten = e.current
	}
	count := func(key string, n int64) { r.Summary[key] = strconv.FormatInt(r.Summary.Int(key, 0)+n, 10) }
	for _, file := range old {
		if count("deleted-data-files", 1); file.Inlined == nil {
			count("removed-delete-files", int64(len(file.Origin.(*dataFile).deletes)))
		}
	}
	for _, w := range rows {
		count("added-data-files", 1)
		count("added-files-size", w.Size)
	}
	return nil
}

// StageRewrite implements format.Rewriter. Replace has staged all, and counted it.
func (*Transaction) StageRewrite(_ context.Context, _ catalog.Ident, r *table.Rewrite) (*iceberg.Snapshot, error) {
	return &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{Summary: r.Summary}}, nil
}

func lacksRowIDs(w scan.Written) bool {
	return slices.ContainsFunc(w.Columns, func(c scan.ColumnStats) bool { return c.Path.Leaf().ID == RowID.ID && c.Nulls > 0 })
}

// stillHas reports whether files that were planned in a snapshot have the same live rows in this state of the table.
func (t *Table) stillHas(files []*scan.File, planned int64) bool {
	byName := map[string]*dataFile{}
	for _, f := range t.files {
		byName[f.name] = f
	}
	return !slices.ContainsFunc(files, func(file *scan.File) bool {
		if rows, inlined := file.Origin.(*inlinedRows); inlined {
			now := iceberg.Find(t.inlined, func(now *inlinedRows) bool { return now.table == rows.table })
			return now == nil || now.positionsOf(rows).GetCardinality() != uint64(len(rows.ids))
		}
		before, now := file.Origin.(*dataFile), byName[file.Name]
		return now == nil || now.id != before.id || before.newer || now.partialMax > planned || !before.sameDeletes(now, planned)
	})
}

// onlyRewrites reports whether the transaction has done nothing to the table but move its rows to other files.
func (e *entry) onlyRewrites() bool { return e.rewritten != nil && e.rewritten == e.current }

// discountMoved takes the rows that were only moved out of the table's totals, which have counted them twice.
func (c *tableCommit) discountMoved() {
	var rows, size int64
	kept := c.current.storedFiles()
	for _, f := range c.current.files {
		if f.isNew {
			rows += f.rows
		}
	}
	for _, f := range c.base.files {
		if kept[f.id] == nil {
			size += f.size
		}
	}
	c.query(`UPDATE ducklake_table_stats SET record_count = record_count - %[1]s,
		file_size_bytes = CASE WHEN file_size_bytes > %[2]s THEN file_size_bytes - %[2]s ELSE 0 END WHERE table_id = %[3]s`, rows, size, c.id)
}
