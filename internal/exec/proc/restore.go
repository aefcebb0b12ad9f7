package proc

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
)

// restore takes a table with no branch to move back to a snapshot. It deletes the rows that have come since, and writes again, with their ids, those that have gone.
func restore(st *query.Statement, tx format.Restorer, t *write.Target, snapshot int64) error {
	step, err := tx.Difference(st.Ctx, t.Object.Ident, snapshot)
	if err != nil {
		return err
	}
	deadNow, errNow := st.Scope.Deleted(st.Ctx, t.Store, step.Before)
	deadThen, errThen := st.Scope.Deleted(st.Ctx, t.Store, step.After)
	if err := cmp.Or(errNow, errThen); err != nil {
		return err
	}
	change := table.Change{Deleted: scan.Positions{}}
	for _, f := range step.Before.Files {
		switch then, had := deadThen[f.Name]; {
		case !had || int64(roaring64.Or(then, deadNow[f.Name]).GetCardinality()) >= f.Rows:
			change.Dropped = append(change.Dropped, f)
		case !roaring64.AndNot(then, deadNow[f.Name]).IsEmpty():
			change.Thinned, change.Deleted[f.Name] = append(change.Thinned, f), roaring64.Or(then, deadNow[f.Name])
		}
	}
	gone, without := *step.After, scan.Positions{}
	gone.Files = nil
	for _, f := range step.After.Files {
		if without[f.Name] = deadThen[f.Name]; deadNow[f.Name] != nil {
			without[f.Name] = roaring64.Or(deadThen[f.Name], roaring64.Flip(deadNow[f.Name], 0, uint64(f.Rows)))
		}
		if int64(without[f.Name].GetCardinality()) < f.Rows {
			gone.Files = append(gone.Files, f)
		}
	}
	if change.Rows, err = writeAgain(st, t, &gone, without); failure.Is(err, failure.Constraint) {
		return failure.Constraint.Errorf("table %s cannot go back to snapshot %d: %w; drop that constraint first", t.Name, snapshot, err)
	} else if err != nil {
		return err
	}
	if err := write.Stage(st, t, change); err != nil {
		return err
	}
	tx.Restored(t.Object.Ident, snapshot)
	return nil
}

func writeAgain(st *query.Statement, t *write.Target, plan *scan.Plan, without scan.Positions) ([]scan.Written, error) {
	if len(plan.Files) == 0 {
		return nil, nil
	}
	// The rows may be from before a constraint, which it is for the writer to hold them to.
	plan.Columns, t.Carried = iceberg.MapFields(plan.Columns, func(f *iceberg.Field) { f.Required = false }), t.Rows.Lineage().Fields
	sql, err := st.SelectFiles(t.Store, plan, slices.Concat(plan.Columns, t.Carried), without)
	if err != nil {
		return nil, err
	}
	return write.Rows(st, t, sql)
}

// restoreVersion is moveToVersion for such a table. It returns the table's last commit, and the one whose rows it has now.
func restoreVersion(st *query.Statement, tx format.Restorer, t *write.Target, opts query.Options) ([]any, error) {
	whole, err := st.Chronicled(st.Ctx, t.Rows)
	if err != nil {
		return nil, err
	}
	version, err := st.Version(whole, opts)
	if err != nil {
		return nil, err
	}
	return []any{whole.Current().Snapshot.ID, version.Snapshot.ID}, restore(st, tx, t, version.Snapshot.ID)
}

// undoByRestoring is Undo for such a table. It gives the target its history, by which the undo is told.
func undoByRestoring(st *query.Statement, tx format.Restorer, t *write.Target) (*table.Undone, error) {
	u, err := tx.LastChange(st.Ctx, t.Object.Ident)
	if err != nil {
		return nil, err
	}
	whole, err := st.Chronicled(st.Ctx, t.Rows)
	if err != nil {
		return nil, err
	}
	for i, s := range u.Snapshots { // These have all their counts.
		u.Snapshots[i] = cmp.Or(whole.Described().Metadata.Snapshot(s.ID), s)
	}
	target := u.Snapshots[len(u.Snapshots)-1].ID - 1
	if !u.Emptied {
		target = u.Head.ID
	}
	if _, err = st.Tx.Write(t.Object.Lake, cmp.Or(st.Message(), fmt.Sprint("undo snapshot ", u.Snapshots[len(u.Snapshots)-1].ID))); err == nil {
		err = restore(st, tx, t, target)
	}
	t.Table = whole.Described()
	return u, err
}
