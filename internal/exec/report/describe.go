package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/syntax"
)

func describe(st *query.Statement, o *lake.Object) (string, error) {
	if o.View {
		query, err := st.ViewSQL(o, nil)
		return "FROM (DESCRIBE " + query + ")", err
	}
	t, err := st.Readable(o)
	if err != nil {
		return "", err
	}
	st.Tx.Rely(t, t.Current(), &scan.Plan{Filter: iceberg.Or()}, true)
	schema := t.Described().Metadata.Declared()
	rows := make([][]any, len(schema.Fields))
	for i, name := range duck.Names(schema.Fields) {
		f := schema.Fields[i]
		if rows[i] = []any{name, st.TypeName(f.Type), "YES", nil, duck.NullIfEmpty(defaultText(f))}; f.Required {
			rows[i][2] = "NO"
		}
		if slices.Contains(schema.IdentifierIDs, f.ID) {
			rows[i][3] = "PRI"
		}
	}
	return duck.Values([]string{"column_name VARCHAR", "column_type VARCHAR", "null VARCHAR", "key VARCHAR", "default VARCHAR", "extra VARCHAR"}, rows), nil
}

// defaultText spells a column's default as a user would write it, or returns "".
func defaultText(f iceberg.Field) string {
	v, err := iceberg.ParseJSONValue(f.Type, f.WriteDefault)
	if v == nil || err != nil {
		return f.DefaultSQL
	}
	switch text := iceberg.FormatValue(f.Type, v); f.Type.Kind {
	case iceberg.Boolean, iceberg.Int, iceberg.Long, iceberg.Float, iceberg.Double, iceberg.Decimal:
		return text
	case iceberg.Binary, iceberg.Fixed:
		escaped := ""
		for _, b := range v.([]byte) {
			escaped += fmt.Sprintf(`\x%02X`, b)
		}
		return syntax.Quote(escaped)
	case iceberg.Struct, iceberg.List, iceberg.Map:
		literal, _ := duck.WriteDefault(f)
		return literal
	case iceberg.String, iceberg.Geometry:
		return syntax.Quote(text)
	default:
		return syntax.Quote(strings.Replace(text, "T", " ", 1))
	}
}

func showCreate(st *query.Statement, name syntax.Name) (string, error) {
	o, err := st.Need(name)
	if err != nil {
		return "", err
	}
	sql, err := createSQL(st, o)
	return duck.Values([]string{"sql VARCHAR"}, [][]any{{sql}}), err
}

// createSQL is a statement that would make an empty table like this one, or this view.
func createSQL(st *query.Statement, o *lake.Object) (string, error) {
	name := o.String()
	if sql, err := pipelineSQL(st, o); sql != "" || err != nil {
		return sql, err
	}
	if o.View {
		selection, _, err := st.ViewQuery(o)
		if err != nil {
			return "", err
		}
		view, err := st.LoadView(o)
		kind := "VIEW "
		if err == nil && view.Properties[catalog.SecureProperty] == "true" {
			kind = "SECURE VIEW "
		}
		return "CREATE " + kind + name + " AS " + selection.String() + ";", err
	}
	rows, err := st.Readable(o)
	if err != nil {
		return "", err
	}
	t, settings := rows.Described(), rows.Settings()
	m, schema := t.Metadata, t.Metadata.Declared()
	var properties []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		property := syntax.Quote(key) + " = " + syntax.Quote(settings[key])
		if key == "format-version" {
			properties = slices.Insert(properties, 0, property)
		} else if key != format.LinkProperty && key != table.KeyProperty && !strings.HasPrefix(key, iceberg.DefaultPrefix) {
			properties = append(properties, property)
		}
	}
	sql := "CREATE TABLE " + name + " (\n  " + strings.Join(columnDefinitions(st, schema, t.EnforcedKey() != nil), ",\n  ") + "\n)"
	sql += layoutSQL(m)
	if properties != nil {
		sql += "\nWITH (\n  " + strings.Join(properties, ",\n  ") + "\n)"
	}
	return sql + ";", nil
}

func columnDefinitions(st *query.Statement, schema *iceberg.Schema, enforced bool) (lines []string) {
	for i, name := range duck.Names(schema.Fields) {
		f := schema.Fields[i]
		line := syntax.QuoteName(name) + " " + st.TypeName(f.Type)
		if f.Type.Kind == iceberg.Fixed {
			line = fmt.Sprintf("%s FIXED(%d)", syntax.QuoteName(name), f.Type.Length)
		} else if f.Type.Kind == iceberg.Geometry && f.Type.CRS != "" {
			line = fmt.Sprintf("%s GEOMETRY(%s)", syntax.QuoteName(name), syntax.Quote(iceberg.CRSName(f.Type.CRS)))
		}
		if f.Required {
			line += " NOT NULL"
		}
		if value := defaultText(f); value != "" {
			line += " DEFAULT " + value
		}
		if f.Doc != "" {
			line += " COMMENT " + syntax.Quote(f.Doc)
		}
		lines = append(lines, line)
	}
	var key []string
	for _, id := range schema.IdentifierIDs {
		key = append(key, syntax.Name(iceberg.FindID(schema.Fields, id).Names()).Quoted())
	}
	if key != nil {
		lines = append(lines, "PRIMARY KEY ("+strings.Join(key, ", ")+")"+map[bool]string{false: " NOT ENFORCED"}[enforced])
	}
	return lines
}

// TermSQL spells a term of a partitioning or a sort order.
func TermSQL(m *iceberg.Metadata, sourceID int, transform iceberg.Transform) string {
	column := syntax.Name(m.LatestField(sourceID).Names()).Quoted()
	switch {
	case transform.Name == iceberg.Identity:
		return column
	case transform.Width > 0:
		return fmt.Sprintf("%s(%d, %s)", transform.Name, transform.Width, column)
	}
	return transform.Name + "(" + column + ")"
}

// layoutSQL has the clauses for a table's partitioning and order, each on a new line.
func layoutSQL(m *iceberg.Metadata) (sql string) {
	var partitioning, sorting []string
	for _, f := range m.DefaultSpec().Fields {
		if f.Transform.Name != iceberg.Void {
			partitioning = append(partitioning, TermSQL(m, f.SourceID, f.Transform))
		}
	}
	for _, f := range m.DefaultSortOrder().Fields {
		sorting = append(sorting, TermSQL(m, f.SourceID, f.Transform)+
			map[string]string{iceberg.Descending: " DESC"}[f.Direction]+map[string]string{iceberg.NullsFirst: " NULLS FIRST"}[f.NullOrder])
	}
	if partitioning != nil {
		sql += "\nPARTITIONED BY (" + strings.Join(partitioning, ", ") + ")"
	}
	if sorting != nil {
		sql += "\nSORTED BY (" + strings.Join(sorting, ", ") + ")"
	}
	return sql
}

// KindOf says what a table or view is to its users. One that cannot be read is what the catalog lists it as.
func KindOf(st *query.Statement, o *lake.Object) string {
	if !o.View {
		if t, err := st.Described(o); err == nil && flow.MaterializedOf(t.Metadata) != nil {
			return syntax.Materialized
		}
	} else if view, err := st.LoadView(o); err == nil && flow.StreamOf(view) != nil {
		return syntax.Stream
	}
	return table.Noun(o.Object)
}
