package query

import (
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// Shape says what a query takes and gives, and reads no rows unless its columns depend on them.
func (st *Statement) Shape(tokens syntax.Tokens) (duck.Shape, error) {
	sql, err := st.SQL(tokens)
	if err != nil {
		return duck.Shape{}, err
	}
	parsed, err := st.parse(sql)
	if err != nil {
		return duck.Shape{}, err
	}
	if st.enter(shaping); parsed.Simple() && !st.noProbe {
		return parsed.Shape(st.Ctx)
	}
	parsed.Close()
	columns, err := st.ColumnsOf(sql)
	return duck.Shape{Columns: columns}, err
}

// ShapeOf returns a query's columns, as a result with no rows.
func (st *Statement) ShapeOf(sql string) (*duck.Rows, error) {
	prepared, err := st.bindShape("SELECT * FROM (" + sql + ") LIMIT 0")
	if err != nil {
		return nil, err
	}
	return prepared.Run(st.Ctx, false)
}

// ColumnsOf returns the names and types of a query's columns.
func (st *Statement) ColumnsOf(query string) (columns []duck.Column, err error) {
	if st.resolving { // The session's connection is busy, so the query can read only files.
		described, err := st.DB.Table(st.Ctx, "DESCRIBE "+query)
		for _, row := range described {
			columns = append(columns, duck.Column{Name: row[0].(string), Type: row[1].(string)})
		}
		return columns, err
	}
	shape, err := st.ShapeOf(query)
	if err != nil {
		return nil, err
	}
	defer shape.Close()
	return shape.Columns()
}

// ColumnNames is ColumnsOf for the names alone.
func (st *Statement) ColumnNames(query string) ([]string, error) {
	shape, err := st.ShapeOf(query)
	if err != nil {
		return nil, err
	}
	defer shape.Close()
	return shape.Names(), nil
}

// TypeName spells a type just as DuckDB does, which quotes more names in a struct than it must.
func (st *Statement) TypeName(t iceberg.Type) string {
	if t.Nested() {
		if rows, err := st.DB.Table(st.Ctx, "SELECT typeof("+duck.Null(t)+")"); err == nil {
			return rows[0][0].(string)
		}
	}
	return duck.TypeSQL(t)
}
