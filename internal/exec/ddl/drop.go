package ddl

import (
	"cmp"
	"context"
	"strings"

	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// purgeAfterCommit arranges for a table's files to be deleted once its drop is certain.
func purgeAfterCommit(st *query.Statement, o *lake.Object) error {
	t, err := st.LoadTable(o)
	if err != nil {
		return err
	}
	tx, _ := st.UpkeepOf(o) // The table has been loaded.
	k, stored := st.Lakes.Keeper(o.Lake, st.Signature()), tx.StoredName(o.Ident)
	if can, err := tx.Abilities(st.Ctx); err != nil {
		return err
	} else if can.Purges {
		if can.TrimsBlindly && !can.KeepsFiles { // It purges blindly too.
			err = k.CheckPurge(st.Ctx, stored, t)
		}
		return cmp.Or(err, tx.LeavePurge(st.Ctx, o.Ident))
	}
	purge, err := k.PlanPurge(st.Ctx, stored, t)
	if err != nil {
		return err
	}
	if earlier := purge; t.Moved != nil { // The first write to a moved lake gives the table more files.
		settled, err := write.Maintained(st, o)
		if err != nil {
			return err
		}
		if purge, err = k.PlanPurge(st.Ctx, stored, settled.Table); err != nil {
			return err
		}
		purge.Include(earlier)
	}
	st.Tx.OnCommit(func(ctx context.Context) error {
		_, err := k.Purge(ctx, purge)
		return err
	})
	if k.Records == nil {
		return nil
	}
	return tx.LeavePurge(st.Ctx, o.Ident)
}

// Drop runs DROP TABLE and DROP VIEW.
func Drop(st *query.Statement, o *lake.Object, s *syntax.DropTable) error {
	switch {
	case o.Ref != "":
		return failure.Invalid.Errorf("a branch or tag is dropped with ALTER TABLE %s DROP BRANCH or DROP TAG", o.Name)
	case o.View != s.View:
		return WrongDrop(st, o)
	case o.View && strings.HasSuffix(o.Name, syntax.Suffix(syntax.Mirror)):
		return failure.Invalid.Errorf("mirror %s holds a replication slot, which only DROP MIRROR frees; run that first", flow.Named(o.Ident))
	}
	if err := st.OnMainOnly("DROP"); err != nil {
		return err
	}
	if s.Purge && !o.View {
		if err := purgeAfterCommit(st, o); err != nil {
			return err
		}
	}
	tx, err := write.ChangeIn(st, o.Lake)
	if err != nil {
		return err
	} else if o.View {
		return tx.DropView(st.Ctx, o.Ident)
	}
	return tx.Drop(st.Ctx, o.Ident)
}

// WrongDrop refuses a DROP that names another kind than the object's.
func WrongDrop(st *query.Statement, o *lake.Object) error {
	kind := report.KindOf(st, o)
	return failure.Invalid.Errorf("%s is a %s; use DROP %s", o, kind, strings.ToUpper(kind))
}
