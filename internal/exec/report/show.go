package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// ShowTables lists the tables that a bare name can reach, or those of one schema or catalog.
func ShowTables(st *query.Statement, of string) (string, error) {
	all, err := listing(st, "information_schema.tables", "")
	if err != nil {
		return "", err
	}
	in := func(p lake.Place) string {
		return "(table_catalog = " + syntax.Quote(p.Catalog) + " AND table_schema = " + syntax.Quote(p.Namespace) + ")"
	}
	condition := in(st.Place) + " OR " + in(lake.Place{Catalog: "memory", Namespace: "main"}) + " OR table_catalog = 'temp'"
	if of != "" {
		name := syntax.ParseName(of)
		p, exists, err := st.Locate(name, st.Place)
		if p.Lake != nil && !exists || err != nil {
			return "", cmp.Or(err, st.NoSuchSchema(p))
		}
		if condition = in(p); p.Lake == nil {
			if err := st.DB.Exec(st.Ctx, "SHOW TABLES FROM "+name.SQL()); err != nil {
				return "", st.NoSuchSchema(lake.Place{Lake: st.Place.Lake, Catalog: st.Place.Catalog, Namespace: name.String()})
			}
			return "FROM (SHOW TABLES FROM " + name.SQL() + ")", nil
		}
	}
	return "SELECT DISTINCT table_name AS name FROM (" + all + ") WHERE " + condition + " ORDER BY name", nil
}

func showAllTables(st *query.Statement) (string, error) {
	columns, err := listing(st, "duckdb_columns", "")
	return `SELECT database_name AS "database", schema_name AS "schema", table_name AS name, list(column_name ORDER BY column_index) AS column_names,
		list(data_type ORDER BY column_index) AS column_types, database_name = 'temp' AS "temporary" FROM (` + columns + ") GROUP BY ALL ORDER BY 1, 2, 3", err
}

func showSchemas(st *query.Statement, of string) (string, error) {
	schemas, err := listing(st, "duckdb_schemas()", "")
	condition := "database_name NOT IN ('system', 'temp')"
	if of != "" {
		condition = "lower(database_name) = lower(" + syntax.Quote(syntax.ParseName(of)[0]) + ")"
	}
	return fmt.Sprintf(`SELECT database_name, schema_name, database_name = %s AND schema_name = %s AS "current" FROM (%s) WHERE %s ORDER BY 1, 2`,
		syntax.Quote(st.Place.Catalog), syntax.Quote(st.Place.Namespace), schemas, condition), err
}

func showVolumes(st *query.Statement) (string, error) {
	volumes, err := st.CurrentLake().Volumes.Volumes(st.Ctx)
	rows := make([][]any, len(volumes))
	for i, v := range volumes {
		rows[i] = []any{v.Name, v.Location, !v.ReadOnly}
	}
	return duck.Values([]string{"name VARCHAR", "location VARCHAR", "allow_writes BOOLEAN"}, rows), err
}

// showKind lists the catalogs, or what a schema has of one kind: the current schema, unless another is given.
func showKind(st *query.Statement, kind, of string) (string, error) {
	if kind == "catalogs" {
		var rows [][]any
		for _, l := range st.Lakes.All() {
			rows = append(rows, []any{l.Name, l.Traits.Name, l == st.Place.Lake, l.ReadOnly})
		}
		for _, name := range st.AttachedNames() {
			rows = append(rows, []any{name, "PostgreSQL", strings.EqualFold(name, st.Place.Catalog), true})
		}
		return duck.Values([]string{"name VARCHAR", "format VARCHAR", "current BOOLEAN", "read_only BOOLEAN"}, rows), nil
	}
	p, exists, err := st.Place, true, error(nil)
	if of != "" {
		p, exists, err = st.Locate(syntax.ParseName(of), st.Place)
	}
	switch {
	case err != nil:
		return "", err
	case p.Lake == nil || !exists:
		return "", st.NoSuchSchema(lake.Place{Lake: st.Place.Lake, Catalog: st.Place.Catalog, Namespace: cmp.Or(of, p.Namespace)})
	case kind == "tasks":
		return showTasks(st, p)
	case kind == "pipes" || kind == "mirrors":
		return showFeeds(st, p, strings.TrimSuffix(kind, "s"))
	case strings.HasSuffix(kind, " history"):
		return showHistory(st, p, kind == "schemas history")
	case kind == "materialized views":
		return showMaterialized(st, p)
	}
	return showViews(st, p, kind == "streams")
}

func objectsIn(st *query.Statement, p lake.Place, views bool) (found []*lake.Object, err error) {
	objects, err := st.Tx.In(p.Lake).List(st.Ctx, p.Namespace)
	for _, o := range objects {
		if o.View == views {
			found = append(found, &lake.Object{Object: o, Lake: p.Lake})
		}
	}
	return found, err
}

func showViews(st *query.Statement, p lake.Place, streams bool) (string, error) {
	objects, err := objectsIn(st, p, true)
	var rows [][]any
	for _, o := range objects {
		view, unreadable := st.LoadView(o)
		switch {
		case unreadable != nil && !streams:
			rows = append(rows, []any{o.Name, o.Namespace})
		case unreadable != nil || streams != (flow.StreamOf(view) != nil):
		case streams:
			rows = append(rows, append([]any{o.Name, o.Namespace}, streamState(st, o.Lake, flow.StreamOf(view))...))
		default:
			sql, _ := createSQL(st, o)
			rows = append(rows, []any{o.Name, o.Namespace, view.Properties.Bool(catalog.SecureProperty, false), duck.NullIfEmpty(sql)})
		}
	}
	if streams {
		return duck.Values([]string{"name VARCHAR", "schema_name VARCHAR", "table_name VARCHAR", "mode VARCHAR", "stale BOOLEAN", "snapshot_id BIGINT", "unread_since TIMESTAMPTZ"}, rows), err
	}
	return duck.Values([]string{"name VARCHAR", "schema_name VARCHAR", "is_secure BOOLEAN", "sql VARCHAR"}, rows), err
}

// showHistory lists a schema's tables, or a catalog's schemas, with those that UNDROP can bring back.
func showHistory(st *query.Statement, p lake.Place, schemas bool) (string, error) {
	books, err := p.Lake.Books("the history of drops")
	if err != nil {
		return "", err
	}
	var rows [][]any
	dropped, errDropped := books.Dropped(st.Ctx)
	names, errNames := st.Tx.In(p.Lake).Namespaces(st.Ctx)
	objects, errObjects := objectsIn(st, p, false)
	if !schemas {
		names = nil
		for _, o := range objects {
			names = append(names, o.Name)
		}
	}
	for _, name := range names {
		rows = append(rows, []any{name})
	}
	for _, d := range dropped {
		if d.Retained() && !d.View && schemas == (d.Name == "") && (schemas || d.Namespace == p.Namespace) {
			rows = append(rows, []any{cmp.Or(d.Name, d.Namespace), Instant(d.At), Instant(d.Ends)})
		}
	}
	listed := duck.Values([]string{"name VARCHAR", "dropped_on TIMESTAMPTZ", "retained_until TIMESTAMPTZ"}, rows)
	return "FROM (" + listed + ") ORDER BY name, dropped_on DESC NULLS FIRST", cmp.Or(errDropped, errNames, errObjects)
}
