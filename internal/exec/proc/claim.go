package proc

import (
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

func claimTable(st *query.Statement, arguments query.Options) ([]any, error) {
	o, err := st.Need(syntax.ParseName(arguments.Text("table")))
	if err != nil {
		return nil, err
	}
	return claim(st, o)
}

// claimCatalog is for a catalog that was restored from a backup, or moved to another disk or server.
func claimCatalog(st *query.Statement, arguments query.Options) (rows []any, err error) {
	l := st.Lakes.Named(arguments.Text("catalog"))
	if l == nil {
		return nil, failure.NotFound.Errorf("there is no Iceberg or DuckLake catalog %s", arguments.Text("catalog"))
	}
	if l.Collector() != nil {
		return claimShared(st, l)
	} else if _, err := write.UpkeepIn(st, l); err != nil {
		return nil, err
	}
	objects, err := st.AllObjectsIn(l)
	for i := 0; i < len(objects) && err == nil; i++ {
		if !objects[i].View {
			var row []any
			row, err = claim(st, objects[i])
			rows = append(rows, row...)
		}
	}
	if err == nil {
		err = l.Succeed(st.Ctx)
	}
	return rows, err
}

// claimShared claims the one folder of all the lake's tables.
func claimShared(st *query.Statement, l *lake.Lake) ([]any, error) {
	if st.Tx.Explicit {
		return nil, errClaimInTransaction
	} else if _, err := write.ChangeIn(st, l); err != nil {
		return nil, err
	}
	folder, err := l.Collector().Claim(st.Ctx)
	return []any{l.Name, folder}, err
}

var errClaimInTransaction = failure.Invalid.Errorf("a table cannot be claimed inside a transaction, since no ROLLBACK could give it back")

func claim(st *query.Statement, o *lake.Object) ([]any, error) {
	switch {
	case o.Ref != "" || o.Part != "":
		return nil, failure.Invalid.Errorf("only a whole table can be claimed; name %s", o)
	case st.Tx.Explicit:
		return nil, errClaimInTransaction
	}
	t, err := write.Maintained(st, o)
	if err != nil {
		return nil, err
	}
	if err := o.Lake.Audit(st.Ctx, "claim_table", o.Ident); err != nil {
		return nil, err
	}
	return []any{t.Name, t.Metadata.Location}, st.Lakes.Keeper(o.Lake, st.Signature()).Claim(st.Ctx, o.Ident, t.Table)
}
