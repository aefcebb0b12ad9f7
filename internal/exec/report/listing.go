package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// DuckDB's own listings would show the views that mirror a lake. We put the lake's real tables in their place.

// ownAndLakes joins DuckDB's own rows of a listing with those of the lakes.
func ownAndLakes(st *query.Statement, listing, catalogColumn, lakes string) string {
	var names []string
	for _, l := range st.Lakes.All() {
		names = append(names, syntax.Quote(l.Name))
	}
	if !strings.Contains(listing, ".") {
		listing = "main." + listing
	}
	own := fmt.Sprintf("FROM system.%s WHERE %s NOT IN (%s)", listing, catalogColumn, strings.Join(names, ", "))
	if strings.Contains(listing, "tables") || strings.Contains(listing, "columns") {
		own += " AND NOT starts_with(table_name, " + syntax.Quote(query.ScratchPrefix) + ")"
	}
	return own + " UNION ALL BY NAME " + lakes
}

func listing(st *query.Statement, name, of string) (string, error) {
	switch name {
	case "duckdb_secrets()", "duckdb_secrets":
		return secretsSQL(st), nil
	case "tables":
		return ShowTables(st, of)
	case "all tables":
		return showAllTables(st)
	case "schemas":
		return showSchemas(st, of)
	case "volumes":
		return showVolumes(st)
	case "views", "catalogs", "streams", "tasks", "pipes", "mirrors", "materialized views", "tables history", "schemas history":
		return showKind(st, name, of)
	case "create task":
		return showCreateTask(st, syntax.ParseName(of))
	case "create pipe", "create mirror":
		return showCreateFeed(st, strings.TrimPrefix(name, "create "), syntax.ParseName(of))
	case "create":
		return showCreate(st, syntax.ParseName(of))
	}
	var rows, selected, catalogColumn string
	var err error
	switch strings.TrimSuffix(name, "()") {
	case "duckdb_schemas":
		rows, err = schemaRows(st)
		selected, catalogColumn = "*, false AS internal", "database_name"
	case "information_schema.schemata":
		rows, err = schemaRows(st)
		selected, catalogColumn = "database_name AS catalog_name, schema_name, 'duckdb' AS schema_owner", "catalog_name"
	case "duckdb_tables":
		rows, err = objectRows(st, true)
		rows += " WHERE NOT is_view"
		selected, catalogColumn = "* EXCLUDE (is_view), false AS internal, false AS temporary", "database_name"
	case "duckdb_views":
		rows, err = objectRows(st, true)
		rows += " WHERE is_view"
		selected, catalogColumn = "database_name, schema_name, table_name AS view_name, comment, column_count, sql, false AS internal, false AS temporary", "database_name"
	case "information_schema.views":
		rows, err = objectRows(st, true)
		rows += " WHERE is_view"
		selected, catalogColumn = standardNames+"sql AS view_definition, 'NONE' AS check_option, 'NO' AS is_updatable, 'NO' AS is_insertable_into", "table_catalog"
	case "information_schema.tables":
		rows, err = objectRows(st, st.Tokens.Mentions("table_comment"))
		selected, catalogColumn = standardNames+`if(is_view, 'VIEW', 'BASE TABLE') AS table_type, if(is_view, 'NO', 'YES') AS is_insertable_into,
			'NO' AS is_typed, comment AS table_comment`, "table_catalog"
	case "duckdb_columns":
		rows, err = columnRows(st)
		selected, catalogColumn = "*, false AS internal", "database_name"
	default:
		rows, err = columnRows(st)
		selected, catalogColumn = standardNames+`column_name, column_index AS ordinal_position, column_default, if(is_nullable, 'YES', 'NO') AS is_nullable,
			data_type, numeric_precision, numeric_scale, 'NEVER' AS is_generated, comment AS column_comment`, "table_catalog"
	}
	return ownAndLakes(st, name, catalogColumn, "SELECT "+selected+" FROM "+rows), err
}

const standardNames = "database_name AS table_catalog, schema_name AS table_schema, table_name, "

func schemaRows(st *query.Statement) (string, error) {
	var rows [][]any
	for _, l := range st.Lakes.All() {
		namespaces, err := st.Tx.In(l).Namespaces(st.Ctx)
		if err != nil {
			return "", err
		}
		for _, namespace := range namespaces {
			rows = append(rows, []any{l.Name, namespace})
		}
	}
	return "(" + duck.Values([]string{"database_name VARCHAR", "schema_name VARCHAR"}, rows) + ")", nil
}

// objectRows lists tables and views. With details it reads each one's metadata; one that cannot be read has none.
func objectRows(st *query.Statement, details bool) (string, error) {
	objects, err := st.AllObjects()
	rows := make([][]any, len(objects))
	for i, o := range objects {
		if rows[i] = []any{o.Lake.Name, o.Namespace, o.Name, o.View}; !details {
			continue
		}
		if schema, t, err := schemaOf(st, o); err == nil {
			sql, _ := createSQL(st, o)
			if rows[i] = append(rows[i], len(schema.Fields), sql, len(schema.IdentifierIDs) > 0); t != nil {
				rows[i] = append(rows[i], duck.NullIfEmpty(t.Metadata.Properties["comment"]), estimatedRows(t))
			} else if view, err := st.LoadView(o); err == nil {
				rows[i] = append(rows[i], duck.NullIfEmpty(view.Properties["comment"]))
			}
		}
	}
	return "(" + duck.Values([]string{
		"database_name VARCHAR", "schema_name VARCHAR", "table_name VARCHAR", "is_view BOOLEAN",
		"column_count BIGINT", "sql VARCHAR", "has_primary_key BOOLEAN", "comment VARCHAR", "estimated_size BIGINT",
	}, rows) + ")", err
}

func estimatedRows(t *table.Table) int64 {
	if s := t.Current().Snapshot; s != nil && t.Rules() == nil {
		return s.Summary.Int("total-records", 0)
	}
	return 0
}

// schemaOf returns an object's columns, and its table unless it is a view.
func schemaOf(st *query.Statement, o *lake.Object) (*iceberg.Schema, *table.Table, error) {
	if o.View {
		view, err := st.LoadView(o)
		if err != nil {
			return nil, nil, err
		}
		return view.Schema(), nil, nil
	}
	t, err := st.Described(o)
	if err != nil {
		return nil, nil, err
	}
	return t.Metadata.Declared(), t, nil
}

func columnRows(st *query.Statement) (string, error) {
	objects, err := st.AllObjects()
	var rows [][]any
	for _, o := range objects {
		schema, _, unreadable := schemaOf(st, o)
		if kind := failure.KindOf(unreadable); unreadable != nil && kind != failure.Corrupt && kind != failure.Unsupported {
			return "", unreadable
		} else if unreadable != nil {
			continue
		}
		for i, name := range duck.Names(schema.Fields) {
			f := schema.Fields[i]
			row := []any{o.Lake.Name, o.Namespace, o.Name, name, i + 1, duck.NullIfEmpty(defaultText(f)), !f.Required, st.TypeName(f.Type), duck.NullIfEmpty(f.Doc)}
			if bits := map[iceberg.Kind]int{iceberg.Int: 32, iceberg.Long: 64, iceberg.Float: 24, iceberg.Double: 53, iceberg.Decimal: f.Type.Precision}[f.Type.Kind]; bits > 0 {
				row = append(row, bits, f.Type.Scale)
			}
			rows = append(rows, row)
		}
	}
	return "(" + duck.Values([]string{
		"database_name VARCHAR", "schema_name VARCHAR", "table_name VARCHAR", "column_name VARCHAR", "column_index INTEGER",
		"column_default VARCHAR", "is_nullable BOOLEAN", "data_type VARCHAR", "comment VARCHAR", "numeric_precision INTEGER", "numeric_scale INTEGER",
	}, rows) + ")", err
}

// secretsSQL is duckdb_secrets(). The router has redacted what is secret.
func secretsSQL(st *query.Statement) string {
	var rows [][]any
	for _, s := range st.Lakes.Router.Secrets() {
		settings := []string{"name=" + s.Name, "type=" + s.Type, "provider=" + s.Provider}
		for _, key := range slices.Sorted(maps.Keys(s.Options)) {
			settings = append(settings, key+"="+s.Options[key])
		}
		rows = append(rows, []any{s.Name, s.Type, s.Provider, false, "memory", append([]string{}, s.Scope...), strings.Join(settings, ";")})
	}
	return duck.Values([]string{
		"name VARCHAR", "type VARCHAR", "provider VARCHAR", "persistent BOOLEAN", "storage VARCHAR", "scope VARCHAR[]", "secret_string VARCHAR",
	}, rows)
}
