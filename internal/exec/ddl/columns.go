package ddl

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// columnType returns the Iceberg type that stores a column's declared one.
func columnType(st *query.Statement, name syntax.Name, tokens syntax.Tokens, traits format.Traits) (iceberg.Type, error) {
	fields, err := declaredFields(st, []syntax.Column{{Name: name, Type: tokens}}, traits)
	if err != nil {
		return iceberg.Type{}, err
	}
	return fields[0].Type, nil
}

// declaredFields turns column definitions into fields. One with no type gets the unknown type.
func declaredFields(st *query.Statement, columns []syntax.Column, traits format.Traits) ([]iceberg.Field, error) {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = "NULL"
		if len(c.Type) > 0 && !isOwnType(c.Type) {
			items[i] = "CAST(NULL AS " + query.TypeSQL(c.Type) + ")"
		}
		items[i] += " AS " + syntax.ForceQuote(c.Name.Last())
	}
	rows, err := st.Conn.Query(st.Ctx, "SELECT "+strings.Join(items, ", "), nil)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	fields, err := rows.Fields(traits.DuckDBTypes, func(int) bool { return false })
	for i := 0; i < len(fields) && err == nil; i++ {
		c := columns[i]
		fields[i].Required, fields[i].Doc = c.NotNull, c.Comment
		if isOwnType(c.Type) {
			fields[i].Type, err = ownType(c.Type)
		}
	}
	return fields, err
}

func isConstant(value syntax.Tokens) bool {
	for i, t := range value {
		calls := t.IsName() && value.At(i+1).Is("(") && !value.At(i-1).Is("::", "AS") && !t.Is("TRY_CAST")
		if calls || t.Is("SELECT", "FROM", "localtime", "localtimestamp") || t.Kind == syntax.Word && strings.HasPrefix(strings.ToLower(t.Text), "current_") {
			return false
		}
	}
	return true
}

// setDefault gives a column the DEFAULT for new rows. Some formats can keep an expression, if it reads no table.
func setDefault(st *query.Statement, f *iceberg.Field, value syntax.Tokens, traits format.Traits) (err error) {
	if !traits.DuckDBTypes || isConstant(value) || f.Type.Nested() || value.Mentions("SELECT", "FROM") {
		f.DefaultSQL = ""
		f.WriteDefault, err = defaultValue(st, *f, value)
		return err
	}
	f.WriteDefault, f.DefaultSQL = nil, strings.TrimSpace(value.String())
	_, err = st.DB.Table(st.Ctx, "SELECT "+duck.Cast("("+f.DefaultSQL+")", f.Type)) // It must mean something outside this session.
	return err
}

// defaultValue evaluates a column's DEFAULT, which the format stores as a constant.
func defaultValue(st *query.Statement, f iceberg.Field, value syntax.Tokens) (json.RawMessage, error) {
	if len(value) == 0 || len(value) == 1 && value[0].Is("NULL") {
		return nil, nil
	}
	if !isConstant(value) {
		return nil, failure.Unsupported.Errorf("the DEFAULT of column %s must be a constant, since the table stores its value", f.Name)
	}
	if !f.Type.Ordered() {
		return nil, failure.Unsupported.Errorf("column %s, of type %s, cannot have a DEFAULT", f.Name, f.Type.Kind)
	}
	rows, err := st.Conn.Table(st.Ctx, "SELECT CAST("+duck.ToWire(f.Type, duck.Cast("("+value.String()+")", f.Type))+" AS VARCHAR)", st.Parameters)
	if err != nil || rows[0][0] == nil {
		return nil, err
	}
	v, err := duck.ParseWire(f.Type, rows[0][0].(string))
	var encoded json.RawMessage
	if err == nil {
		encoded, err = iceberg.JSONValue(f.Type, v)
	}
	if blob, _ := v.([]byte); err == nil && f.Type.Kind == iceberg.Fixed && len(blob) != f.Type.Length {
		err = fmt.Errorf("it has %d bytes, not %d", len(blob), f.Type.Length)
	}
	if err != nil {
		return nil, failure.Invalid.Errorf("the DEFAULT of column %s cannot be stored: %w", f.Name, err)
	}
	return encoded, nil
}

// fitToVersion gives untyped NULLs a type where the table has no unknown type, and refuses what else its version lacks.
func fitToVersion(fields []iceberg.Field, version int, top bool) error {
	for i := range fields {
		switch f := &fields[i]; {
		case f.Type.Kind == iceberg.Unknown && (version < 3 || !top || f.Required):
			f.Type.Kind = iceberg.Int
		case f.Type.MinFormatVersion() > version:
			instead := map[iceberg.Kind]string{iceberg.TimestampNS: "TIMESTAMP", iceberg.TimestampTZNS: "TIMESTAMPTZ", iceberg.Variant: "JSON", iceberg.Geometry: "BLOB"}
			return failure.Unsupported.Errorf("column %s has the type %s, which needs 'format-version' = '3'; set that property, or cast the column to %s",
				f.Name, duck.TypeSQL(f.Type), instead[f.Type.Kind])
		default:
			if err := fitToVersion(f.Type.Fields, version, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// isOwnType reports whether a column's type is one that DuckDB cannot spell: FIXED(n), or a geometry in just any coordinate system.
func isOwnType(t syntax.Tokens) bool {
	return t.HasPrefix("FIXED") || t.HasPrefix("GEOMETRY", "(") && len(t) == 4 && t[2].Kind == syntax.String
}

func ownType(t syntax.Tokens) (iceberg.Type, error) {
	if t.HasPrefix("FIXED") {
		return iceberg.ParsePrimitive(t.String())
	}
	crs := iceberg.CRSName(t[2].Value)
	if !iceberg.IsCRSName(crs) {
		return iceberg.Type{}, failure.Invalid.Errorf("a coordinate system is given by its id, as in GEOMETRY('EPSG:5070'), not as %.80s", t[2].Text)
	}
	return iceberg.Type{Kind: iceberg.Geometry, CRS: crs}, nil
}

// AddColumns adds optional columns at a table's end.
func AddColumns(st *query.Statement, o *lake.Object, fields []iceberg.Field) error {
	t, err := st.Described(o)
	if err != nil {
		return err
	}
	edit := t.EditSchema()
	err = fitToVersion(fields, t.Metadata.FormatVersion, true)
	for i := 0; i < len(fields) && err == nil; i++ {
		err = edit.Add(syntax.Name{fields[i].Name}, fields[i])
	}
	updates, errUpdates := edit.Updates()
	if err = cmp.Or(err, errUpdates, lake.RefuseBound(t)); err != nil {
		return err
	}
	return st.Tx.In(o.Lake).Alter(st.Ctx, o.Ident, updates...)
}

// ColumnsFor returns those that a table would have for a query's rows.
func ColumnsFor(st *query.Statement, t *table.Table, sql string) ([]iceberg.Field, error) {
	fields, err := withQueryColumns(st, nil, nil, sql, format.Traits{})
	return fields, cmp.Or(err, fitToVersion(fields, t.Metadata.FormatVersion, true))
}
