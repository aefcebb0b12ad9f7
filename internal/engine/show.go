package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/syntax"
)

// shown replaces each SHOW that lists something, wherever a query may stand.
func (w *rewriter) shown(tokens syntax.Tokens) syntax.Tokens {
	var edits []syntax.Edit
	for i, t := range tokens {
		if !t.Is("SHOW", "DESCRIBE") || i > 0 && !tokens[i-1].Is("(") {
			continue
		}
		end := len(tokens)
		if i > 0 {
			end = tokens.Closing(i - 1)
		}
		if t.Is("DESCRIBE") && end == i+2 && tokens[i+1].Is("ICEBERG", "NAMESPACES", "VOLUMES") { // It is a table's name.
			continue
		}
		if query := showQuery(tokens[i+1 : end]); query != nil {
			edits, w.readsTables = append(edits, syntax.Edit{Start: i, End: end, With: query}), true
		}
	}
	return tokens.Apply(edits)
}

func showQuery(what syntax.Tokens) syntax.Tokens {
	if what.HasPrefix("ICEBERG") || what.HasPrefix("EXTERNAL", "VOLUMES") {
		what = what[1:]
	}
	listing := func(name string, of syntax.Tokens) syntax.Tokens {
		return syntax.SQL("FROM " + sourceCall("listing", syntax.Quote(name), syntax.Quote(of.String())))
	}
	switch {
	case len(what) == 0, what.HasPrefix("ALL") && len(what) <= 2:
		return listing("all tables", nil)
	case len(what) > 2 && what.HasPrefix("CREATE") && what[1].Is("TABLE", "VIEW"):
		return listing("create", what[2:])
	case len(what) > 2 && what.HasPrefix("COLUMNS") && what[1].Is("FROM", "IN"):
		return slices.Concat(words("DESCRIBE"), what[2:])
	case len(what) > 1 && what.HasPrefix("TBLPROPERTIES"):
		return words("FROM iceberg_table_properties(" + syntax.Quote(what[1:].String()) + ")")
	case what[0].Is("TABLES", "SCHEMAS", "NAMESPACES", "VOLUMES") && (len(what) == 1 || len(what) > 2 && what[1].Is("FROM", "IN")):
		return listing(strings.Replace(strings.ToLower(what[0].Text), "namespaces", "schemas", 1), what[min(2, len(what)):])
	}
	return nil
}

// showTables lists the tables that a bare name can reach, or those of one schema or catalog.
func (st *statement) showTables(of string) (string, error) {
	all, err := st.listing("information_schema.tables", "")
	if err != nil {
		return "", err
	}
	in := func(p place) string {
		return "(table_catalog = " + syntax.Quote(p.catalog) + " AND table_schema = " + syntax.Quote(p.namespace) + ")"
	}
	condition := in(st.place) + " OR " + in(place{catalog: "memory", namespace: "main"}) + " OR table_catalog = 'temp'"
	if of != "" {
		name := syntax.ParseName(of)
		p, exists, err := st.locate(name, st.place)
		if p.lake != nil && !exists || err != nil {
			return "", cmp.Or(err, st.noSuchSchema(p))
		}
		if condition = in(p); p.lake == nil {
			if err := st.engine.db.Exec(st.ctx, "SHOW TABLES FROM "+name.SQL()); err != nil {
				return "", st.noSuchSchema(place{st.place.lake, st.place.catalog, name.String()})
			}
			return "FROM (SHOW TABLES FROM " + name.SQL() + ")", nil
		}
	}
	return "SELECT DISTINCT table_name AS name FROM (" + all + ") WHERE " + condition + " ORDER BY name", nil
}

func (st *statement) showAllTables() (string, error) {
	columns, err := st.listing("duckdb_columns", "")
	return `SELECT database_name AS "database", schema_name AS "schema", table_name AS name, list(column_name ORDER BY column_index) AS column_names,
		list(data_type ORDER BY column_index) AS column_types, database_name = 'temp' AS "temporary" FROM (` + columns + ") GROUP BY ALL ORDER BY 1, 2, 3", err
}

func (st *statement) showSchemas(of string) (string, error) {
	schemas, err := st.listing("duckdb_schemas()", "")
	condition := "database_name NOT IN ('system', 'temp')"
	if of != "" {
		condition = "lower(database_name) = lower(" + syntax.Quote(syntax.ParseName(of)[0]) + ")"
	}
	return fmt.Sprintf(`SELECT database_name, schema_name, database_name = %s AND schema_name = %s AS "current" FROM (%s) WHERE %s ORDER BY 1, 2`,
		syntax.Quote(st.place.catalog), syntax.Quote(st.place.namespace), schemas, condition), err
}

func (st *statement) showVolumes() (string, error) {
	volumes, err := st.currentLake().volumes.Volumes(st.ctx)
	rows := make([][]any, len(volumes))
	for i, v := range volumes {
		rows[i] = []any{v.Name, v.Location, !v.ReadOnly}
	}
	return duck.Values([]string{"name VARCHAR", "location VARCHAR", "allow_writes BOOLEAN"}, rows), err
}
