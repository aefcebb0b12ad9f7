package proc

import (
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
)

// RewriteDates leaves no branch with dates in the files of a timestamp column, if the statement has changed the column or
// moved the branch. Iceberg allows them, but Java takes their bounds for microseconds and skips the files, and pyiceberg fails.
func RewriteDates(st *query.Statement) error {
	upkeep, has := st.Tx.Written().(format.Upkeep)
	if ended := st.Tx.Explicit && !st.InTransaction(); ended || st.Tx.Failed || !has {
		return nil
	}
	tx := upkeep.Upkeep()
	for _, head := range tx.DatedHeads() {
		rewritten, err := rewriteDatesOf(st, tx, head.Table, head.Branches[0])
		for i := 1; i < len(head.Branches) && rewritten && err == nil; i++ {
			err = follow(st, tx, head.Table, head.Branches[i], head.Branches[0])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func rewriteDatesOf(st *query.Statement, tx *table.Transaction, id catalog.Ident, branch string) (rewritten bool, err error) {
	t, err := tx.Load(st.Ctx, id)
	if err != nil {
		return false, err
	}
	plan, err := t.Plan(st.Ctx, table.Version{Snapshot: t.Metadata.Head(branch), Schema: t.Metadata.CurrentSchema()}, iceberg.Expr{})
	if err != nil {
		return false, err
	}
	footers, err := duck.DescribeLent(st.Ctx, t.Store, plan)
	var dated []*scan.File
	for i := range footers {
		if footers[i].Dated {
			dated = append(dated, plan.Files[i])
		}
	}
	if len(dated) == 0 || err != nil {
		return false, err
	}
	c := &compactor{Statement: st, id: id, rows: lake.RowsOf(t), table: t, branch: branch, Compaction: maintain.NewCompaction(t, 0)}
	c.All = true
	return true, c.stage(tx, c.Batches(c.Choose(dated)))
}

// follow moves a branch to where another is.
func follow(st *query.Statement, tx *table.Transaction, id catalog.Ident, branch, leader string) error {
	t, err := tx.Load(st.Ctx, id)
	if err != nil {
		return err
	}
	ref := t.Metadata.Refs[branch]
	ref.SnapshotID = t.Metadata.Refs[leader].SnapshotID
	return tx.Alter(st.Ctx, id, iceberg.SetRef{Name: branch, Ref: ref})
}
