package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/exec/ddl"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

func createMaterialized(st *query.Statement, s *syntax.CreateTable) error {
	o, exists, err := ddl.NewObject(st, s.Table)
	if err != nil {
		return err
	} else if _, err := o.Lake.Books("a materialized view"); err != nil {
		return err
	} else if makes, err := ddl.Makes(st, o, syntax.Materialized, exists, s.Replace, s.IfNotExists); !makes || err != nil {
		return err
	}
	if st.Place.Lake != o.Lake {
		st.Place = o.Lake.Place(o.Namespace)
	}
	d, err := definitionOf(st, o, s)
	if err != nil {
		return err
	}
	set := iceberg.Properties{catalog.MaterializedProperty: catalog.Encode(d)}
	if exists { // It keeps its history.
		old, err := st.Described(o)
		if err != nil {
			return err
		}
		set[catalog.RefreshCursor] = catalog.Encode(flow.Refreshed{Former: flow.RefreshedOf(old.Metadata).EverRead()})
	}
	if _, _, err := ddl.Define(st, o, exists, s); err != nil {
		return err
	}
	t, err := write.Maintained(st, o)
	if err == nil {
		err = t.Upkeep.Alter(st.Ctx, o.Ident, iceberg.SetProperties{Properties: set})
	}
	if err != nil {
		return err
	}
	r, err := refreshOf(st, o, "", nil)
	if err == nil && r.now.Full != "" && !d.AlwaysFull {
		st.Notices = append(st.Notices, fmt.Sprintf("each refresh of %s will be in full: %s", o, r.now.Full))
	}
	return err
}

// definitionOf takes the clauses that are a materialized view's own out of the statement.
func definitionOf(st *query.Statement, o *lake.Object, s *syntax.CreateTable) (d *flow.Materialized, err error) {
	d = &flow.Materialized{Query: strings.TrimSpace(s.Query.String()), Namespace: st.Place.Namespace}
	for _, c := range s.Columns {
		d.Columns = append(d.Columns, c.Name.Last())
	}
	mode := strings.ToUpper(cmp.Or(s.Clauses["REFRESH_MODE"], "AUTO"))
	switch d.AlwaysFull = mode == "FULL"; {
	case !slices.Contains([]string{"AUTO", "FULL", "INCREMENTAL"}, mode):
		return nil, failure.Invalid.Errorf("REFRESH_MODE must be AUTO, FULL or INCREMENTAL, not %s", mode)
	case s.NoData:
		return nil, failure.Unsupported.Errorf("a materialized view has its rows from the start, so it takes no WITH NO DATA")
	case slices.ContainsFunc(s.Query, func(t syntax.Token) bool { return t.Kind == syntax.Parameter }):
		return nil, failure.Invalid.Errorf("a materialized view cannot have parameters")
	case syntax.HoldsSecret(d.Query):
		return nil, failure.Invalid.Errorf("the materialized view %s would put a secret in the catalog's files", o)
	}
	if d.TargetLag, err = targetLag(s.Clauses["TARGET_LAG"]); err != nil {
		return nil, err
	}
	for _, name := range []string{"TARGET_LAG", "REFRESH_MODE", "WAREHOUSE", "INITIALIZE"} {
		delete(s.Clauses, name)
	}
	if _, err := st.LastingQuery(o, s.Query, st.Place); err != nil {
		return nil, err
	}
	d.Zone, err = st.Zone()
	return d, err
}

// targetLag checks one. With Snowflake's DOWNSTREAM a view is refreshed along with those that read it, as every view is.
func targetLag(text string) (string, error) {
	if text == "" || strings.EqualFold(text, "DOWNSTREAM") {
		return "", nil
	}
	_, err := flow.ParseInterval(text)
	return text, err
}

// makerOf knows that the caller has made what the transaction has defined.
func makerOf(st *query.Statement, t *write.Target) (maker access.Maker, isCaller bool, err error) {
	if t.Upkeep.Sets(t.Object.Ident, catalog.MaterializedProperty) {
		return maker, true, nil
	}
	return t.Object.Lake.MakerOf(st.Ctx, t.Upkeep.StoredName(t.Object.Ident), t.Metadata)
}
