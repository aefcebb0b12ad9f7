package ducklake

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

// comparison finds what differs between two snapshots of a table.
type comparison struct {
	*ledger
	planned []iceberg.Field
	held    map[string]*inlinedRows // by their table: all that came or went in the span that is compared
}

// newComparison reads the inlined rows that came or went after a snapshot.
func (l *ledger) newComparison(s *session, after int64, columns []iceberg.Field) *comparison {
	c := &comparison{ledger: l, planned: columns, held: map[string]*inlinedRows{}}
	for _, b := range l.batches {
		if c.held[b.table] == nil && (b.begin > after || b.end > after && b.end != never) {
			c.held[b.table] = l.readInlinedWhere(s, b.table, b.columnsAt, raw(fmt.Sprintf("(begin_snapshot > %[1]d OR end_snapshot > %[1]d) AND begin_snapshot <= %[2]d", after, l.snapshot.ID)))
		}
	}
	return c
}

// side plans some records as they were in a snapshot. Of the inlined rows it has only those that the other snapshot lacks.
func (c *comparison) side(ctx context.Context, records []*record, snapshot, other int64) (*scan.Plan, error) {
	plan, then := &scan.Plan{Table: c.Name, Columns: c.planned}, *c.Table
	then.snapshot = &Snapshot{ID: snapshot}
	has := func(begin, end, snapshot int64) bool { return begin <= snapshot && snapshot < end }
	seen := map[any]bool{}
	for _, r := range records {
		switch {
		case r.file != nil && !seen[r.file] && has(r.file.begin, r.file.end, snapshot):
			file, err := then.scanFile(ctx, c.fileAt(r.file, snapshot))
			if err != nil {
				return nil, fmt.Errorf("table %s: %w", c.Name, err)
			}
			plan.Files, seen[r.file] = append(plan.Files, file), true
		case r.file == nil && !seen[r.Register] && c.held[r.Register] != nil:
			rows := c.held[r.Register].only(func(id inlinedID, end int64) bool { return has(id.begin, end, snapshot) && !has(id.begin, end, other) })
			if seen[r.Register] = true; len(rows.Rows) > 0 {
				plan.Files = append(plan.Files, &scan.File{Name: fmt.Sprint(rows.table, "@", snapshot), Rows: int64(len(rows.Rows)), Inlined: &rows.Inlined, Origin: rows})
			}
		}
	}
	return plan, nil
}

// fileAt gives a file the deletes that it had in a snapshot.
func (l *ledger) fileAt(f *dataFile, snapshot int64) *dataFile {
	then := *f
	then.deletes = slices.DeleteFunc(slices.Clone(f.deletes), func(d deleteFile) bool { return d.begin > snapshot || d.end <= snapshot })
	positions := roaring64.New()
	for _, m := range l.marksOf(f) {
		if m.begin <= snapshot {
			positions.Add(uint64(m.position))
		}
	}
	if !positions.IsEmpty() {
		then.inlinedDeletes = positions
	}
	return &then
}

func (c *comparison) step(ctx context.Context, records []*record, from int64, to *Snapshot) (step table.Step, err error) {
	step.Snapshot = &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{ID: to.ID, TimestampMS: to.Time.UnixMilli()}}
	if step.Before, err = c.side(ctx, records, from, to.ID); err == nil {
		step.After, err = c.side(ctx, records, to.ID, from)
	}
	return step, err
}

// touched lists, for the place of each snapshot, the records that it may have changed.
func (l *ledger) touched() [][]*record {
	touched, records := make([][]*record, len(l.snapshots)), l.records()
	for n := range records {
		for _, i := range l.touches(&records[n]) {
			touched[i] = append(touched[i], &records[n])
		}
	}
	return touched
}

// Steps implements format.History. Only the id of from counts, which need not be that of a snapshot with the table.
func (t *formatTable) Steps(ctx context.Context, from *iceberg.Snapshot, to table.Version) (steps []table.Step, err error) {
	last, after := t.at(to), int64(-1)
	if from != nil {
		if after = from.ID; after > last.snapshot.ID || t.past[from] != nil && t.past[from].ID != last.ID {
			return nil, failure.Invalid.Errorf("snapshot %d of table %s did not lead to the later one", from.ID, last.Name)
		}
	}
	var c *comparison
	if err := last.withLedger(ctx, func(s *session, l *ledger) { c = l.newComparison(s, after, to.Schema.Fields) }); err != nil {
		return nil, err
	}
	touched := c.touched()
	for i := c.index(after + 1); i < len(touched); i++ {
		s := c.snapshots[i]
		if from != nil && c.followsGap(i) {
			return nil, failure.Invalid.Errorf("the changes of table %s up to snapshot %d are not known, since the snapshot before that has expired", last.Name, s.ID)
		}
		// A file of several snapshots spans those of other tables too.
		begins := func(r *record) bool { return r.Added == s.ID || r.Removed == s.ID }
		if len(touched[i]) > 0 && !c.onlyCompacts(i) && (len(c.deedsIn(s)) > 0 || c.followsGap(i) || slices.ContainsFunc(touched[i], begins)) {
			step, err := c.step(ctx, touched[i], after, s)
			if err != nil {
				return nil, err
			}
			steps = append(steps, step)
		}
		after = s.ID
	}
	return steps, nil
}
