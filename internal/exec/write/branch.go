package write

import (
	"cmp"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
)

// onSessionBranch is Writable on the branch of USE BRANCH, which a table gets with its first write.
func onSessionBranch(st *query.Statement, o *lake.Object, t *table.Table) (*Target, error) {
	tx, err := st.UpkeepOf(o)
	if err != nil {
		return nil, err
	}
	branched := *o
	branched.Ref = lake.RefName(t, st.Branch())
	if _, exists := t.Metadata.Refs[branched.Ref]; !exists && st.Explain != nil {
		branched.Ref = iceberg.MainBranch
	} else if !exists {
		err = fork(st, tx, o.Ident, t, branched.Ref)
	}
	if err != nil {
		return nil, err
	}
	return Writable(st, &branched)
}

// fork makes a branch with a cursor where it leaves the main one. Expiry then keeps what publishing it will need.
func fork(st *query.Statement, tx *table.Transaction, id catalog.Ident, t *table.Table, branch string) (err error) {
	var updates []iceberg.Update
	start := t.Current().Snapshot
	cursor := catalog.Cursor{Snapshots: map[string]int64{t.Metadata.UUID: flow.IDOf(start)}}
	if start == nil {
		if start, err = tx.EmptySnapshot(st.Ctx, t); err != nil {
			return err
		}
		updates = append(updates, iceberg.AddSnapshot{Snapshot: start})
	}
	if err := cmp.Or(tx.Hold(st.Ctx, id), tx.Alter(st.Ctx, id, append(updates, iceberg.SetRef{Name: branch, Ref: iceberg.Ref{SnapshotID: start.ID, Type: iceberg.Branch}})...)); err != nil {
		return err
	}
	return tx.Advance(st.Ctx, id, catalog.BranchCursor+branch, catalog.Encode(cursor))
}
