package ducklake

import (
	"context"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/scan"
)

// auditor compares a table's records with each other.
type auditor struct {
	*ledger
	*session
	fault func(where, problem string)
	stats map[[2]int64]columnStats // by file and column
}

func (a *auditor) require(holds bool, where, format string, arguments ...any) {
	if !holds {
		a.fault(where, fmt.Sprintf(format, arguments...))
	}
}

// Audit implements format.Ledger.
func (t *formatTable) Audit(ctx context.Context, fault func(where, problem string)) (listed []format.Listed, err error) {
	err = t.stored.withLedger(ctx, func(s *session, l *ledger) {
		a := &auditor{ledger: l, session: s, fault: fault, stats: s.readFileStats("table_id = %s", l.ID)}
		a.checkCounters()
		a.checkDeletes()
		a.checkTableStats()
		scheduled := map[string]bool{}
		for _, f := range l.catalog.readScheduled(s) {
			scheduled[f.Path] = true
		}
		held := l.newComparison(s, -1, nil).held
		for _, r := range l.records() {
			a.require(!scheduled[r.Path], r.Path, "it is scheduled for deletion, though snapshot %d needs it", r.Added)
			switch {
			case r.batch != nil && held[r.Register] != nil: // One scan reads all batches.
				rows := held[r.Register]
				r.Scan, held[r.Register] = &scan.File{Name: rows.table, Rows: int64(len(rows.Rows)), Inlined: &rows.Inlined}, nil
			case !r.Inlined:
				r.Scan = &scan.File{Path: r.Path, Name: r.Path, Size: r.Size, Rows: r.Rows}
			}
			if !r.Inlined && r.Content == manifest.Data {
				a.describe(&r)
			}
			listed = append(listed, r.Listed)
		}
	})
	return listed, err
}

// rangeIn is what a scan would take from a file's statistics.
func (a *auditor) rangeIn(f *dataFile, path iceberg.Path) (columnStats, iceberg.Range) {
	stats := a.stats[[2]int64{f.id, int64(path.Leaf().ID)}]
	if f.begin < a.statsHoldFrom(path.Leaf()) {
		stats = columnStats{}
	}
	return stats, stats.rangeOf(path, f.rows)
}

// describe gives the record of a data file its mapping, and the statistics by which it is skipped.
func (a *auditor) describe(r *record) {
	if m := r.file.mapping; m != nil {
		var err error
		r.Scan.Mapping = &m.names
		r.Scan.Constants, err = m.constants(r.Path, a.fields())
		a.require(err == nil, r.Path, "%v", err)
	}
	for path := range iceberg.Walk(a.fields()) {
		if f := path.Leaf(); !path.Repeated() && f.Type.Ordered() {
			stats, known := a.rangeIn(r.file, path)
			c := manifest.NoStats(f.ID)
			if stats.nulls != nil {
				c.Nulls = *stats.nulls
			}
			if !known.MayHaveNaN {
				c.NaNs = 0
			}
			if known.Lower != nil {
				c.Lower, c.Upper = iceberg.EncodeValue(f.Type, known.Lower), iceberg.EncodeValue(f.Type, known.Upper)
			}
			r.Columns = append(r.Columns, c)
		}
	}
}

// checkCounters looks for the ids that a writer would give out a second time.
func (a *auditor) checkCounters() {
	latest, nextRowID := a.latestSnapshot(), int64(0)
	a.require(a.ID < latest.nextCatalogID, "ducklake_snapshot", "next_catalog_id is %d, but %d is in use", latest.nextCatalogID, a.ID)
	for _, r := range a.query("SELECT next_row_id FROM ducklake_table_stats WHERE table_id = %s", a.ID) {
		nextRowID = r.number(0)
	}
	highest, live := int64(-1), map[string]bool{}
	for _, f := range a.all {
		for _, d := range f.deletes {
			highest = max(highest, d.id)
		}
		if highest = max(highest, f.id); f.firstRowID != nil && f.rows > 0 {
			a.require(*f.firstRowID < nextRowID, f.path, "its row ids start at %d, but the table's next_row_id is %d", *f.firstRowID, nextRowID)
		}
		if f.end == never {
			a.require(!live[f.path], f.path, "the table lists it twice")
			live[f.path] = true
		}
	}
	a.require(highest < latest.nextFileID, "ducklake_snapshot", "next_file_id is %d, but %d is in use", latest.nextFileID, highest)
}

func (a *auditor) checkDeletes() {
	for _, r := range a.query(`SELECT path, path_is_relative, data_file_id FROM ducklake_delete_file
		WHERE table_id = %[1]s AND end_snapshot IS NULL AND data_file_id NOT IN (SELECT data_file_id FROM ducklake_data_file WHERE table_id = %[1]s)`, a.ID) {
		a.require(false, resolve(r, 0, a.folder), "it deletes from data file %d, which the table does not have", r.number(2))
	}
	for _, f := range a.all {
		for i, d := range f.deletes {
			a.require(d.rows <= f.rows, d.path, "it has %d deletes for %s, which has %d rows", d.rows, f.path, f.rows)
			// Past snapshots may have two, since DuckDB dates a new one back to its first delete.
			bothLive := func(other deleteFile) bool { return min(d.end, other.end) == never }
			a.require(!slices.ContainsFunc(f.deletes[:i], bothLive), f.path, "it has two delete files at once")
		}
		for _, m := range a.marksOf(f) {
			a.require(m.position >= 0 && m.position < f.rows, inlinedDeletesName(a.ID), "it deletes position %d of %s, which has %d rows", m.position, f.path, f.rows)
		}
	}
}

// checkTableStats looks at the bounds by which DuckDB drops filters. It narrows them to the live rows, so only a file with no deletes must lie within.
func (a *auditor) checkTableStats() {
	files := slices.DeleteFunc(slices.Clone(a.all), func(f *dataFile) bool { return f.end != never || len(f.deletes)+len(a.marksOf(f)) > 0 })
	for _, r := range a.query("SELECT column_id, min_value, max_value FROM ducklake_table_column_stats WHERE table_id = %s", a.ID) {
		path := iceberg.FindID(a.fields(), int(r.number(0)))
		if path == nil || !path.Leaf().Type.Ordered() || path.Leaf().Type.Kind == iceberg.String || path.Leaf().Type.Kind == iceberg.Binary { // Those bounds may be cut short.
			continue
		}
		whole := columnStats{min: nullable(r, 1, row.text), max: nullable(r, 2, row.text)}.rangeOf(path, 0)
		for _, f := range files {
			if _, part := a.rangeIn(f, path); whole.Lower != nil && part.Lower != nil {
				a.require(iceberg.Compare(whole.Lower, part.Lower) <= 0 && iceberg.Compare(whole.Upper, part.Upper) >= 0, "ducklake_table_column_stats",
					"column %s is said to lie between %s and %s, but %s holds values beyond", path, r.text(1), r.text(2), f.path)
			}
		}
	}
}
