package postgres

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// Select spells a query for some columns of the rows that may meet a filter. It may give more.
func (c *Conn) Select(t *Table, columns []int, filter iceberg.Expr) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = syntax.ForceQuote(t.Columns[column].Name)
	}
	sql := "SELECT " + strings.Join(names, ", ") + " FROM " + t.sql()
	inUTF8 := c.conn.ParameterStatus("server_encoding") == "UTF8"
	filter = filter.Rewrite(func(p iceberg.Expr) iceberg.Expr {
		if t.predicate(p, inUTF8) == "" {
			return iceberg.Expr{}
		}
		return p
	})
	if filter.Op != iceberg.True {
		sql += " WHERE " + t.condition(filter, inUTF8)
	}
	return sql
}

func (t *Table) condition(e iceberg.Expr, inUTF8 bool) string {
	if e.Op == iceberg.False {
		return "false"
	} else if e.Op > iceberg.OrOp {
		return t.predicate(e, inUTF8)
	}
	operands := make([]string, len(e.Operands))
	for i, operand := range e.Operands {
		operands[i] = t.condition(operand, inUTF8)
	}
	return "(" + strings.Join(operands, map[bool]string{true: " AND ", false: " OR "}[e.Op == iceberg.AndOp]) + ")"
}

var operators = map[iceberg.Op]string{
	iceberg.IsNull: "IS NULL", iceberg.NotNull: "IS NOT NULL", iceberg.In: "IN", iceberg.NotIn: "NOT IN",
	iceberg.Less: "<", iceberg.LessOrEqual: "<=", iceberg.Greater: ">", iceberg.GreaterOrEqual: ">=",
}

// predicate is "" unless PostgreSQL surely keeps every row that DuckDB would.
func (t *Table) predicate(p iceberg.Expr, inUTF8 bool) string {
	i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.ID == p.FieldID })
	if i < 0 || !t.Columns[i].known {
		return ""
	}
	c, name := t.Columns[i], syntax.ForceQuote(t.Columns[i].Name)
	switch {
	case len(p.Values) == 0:
		return name + " " + operators[p.Op]
	case c.base == "oid", c.Type.Kind == iceberg.String && (c.base != "text" && c.base != "varchar" || !inUTF8):
		return ""
	case c.Type.Kind == iceberg.String && p.Op != iceberg.In: // DuckDB compares bytes. What is equal in those is so in any collation, whose index then serves.
		name += ` COLLATE "C"`
	}
	literals := make([]string, len(p.Values))
	for i, v := range p.Values {
		if literals[i] = literal(c.Type, v); literals[i] == "" {
			return ""
		}
	}
	return name + " " + operators[p.Op] + " (" + strings.Join(literals, ", ") + ")"
}

var commonYear = regexp.MustCompile(`^[1-9]\d{3}-`)

func literal(t iceberg.Type, v any) string {
	switch v := v.(type) {
	case float64:
		return syntax.Quote(strconv.FormatFloat(v, 'g', -1, 64)) + "::float8"
	case []byte:
		if t.Kind == iceberg.Binary {
			return fmt.Sprintf(`'\x%x'`, v)
		}
	}
	switch text := iceberg.FormatValue(t, v); {
	case t.Kind == iceberg.Int || t.Kind == iceberg.Long || t.Kind == iceberg.Decimal:
		return text
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text), (t.Kind == iceberg.Date || t.TicksPerSecond() > 0) && !commonYear.MatchString(text):
		return ""
	default:
		return syntax.Quote(text)
	}
}

// Rows are those of a scan, which come from the server as they are asked for.
type Rows struct {
	respeller
	ctx     context.Context
	conn    *Conn
	table   *Table
	columns []int
	results *pgconn.MultiResultReader
	rows    *pgconn.ResultReader
	// OwnsConn has Close end the connection.
	OwnsConn bool
}

// Scan runs a query that gives some of a table's columns.
func (c *Conn) Scan(ctx context.Context, t *Table, columns []int, sql string) *Rows {
	r := &Rows{ctx: ctx, conn: c, table: t, columns: columns, results: c.conn.Exec(ctx, sql)}
	if r.results.NextResult() {
		r.rows = r.results.ResultReader()
	}
	return r
}

// Next returns a row, with nil for NULL, which is good until the next call; or io.EOF.
func (r *Rows) Next() (cells [][]byte, err error) {
	if r.rows == nil || !r.rows.NextRow() {
		r.rows = nil
		return nil, cmp.Or(r.conn.db.explain(r.ctx, r.results.Close()), io.EOF)
	}
	cells = r.rows.Values()
	for i := range cells {
		if cells[i], err = r.respell(&r.table.Columns[r.columns[i]], cells[i]); err != nil {
			return nil, fmt.Errorf("table %s: %w", r.table.Name, err)
		}
	}
	return cells, nil
}

// Close ends the connection if rows are left, which is the quickest way to stop them.
func (r *Rows) Close() {
	if r.rows != nil || r.OwnsConn {
		r.conn.Close()
	}
}
