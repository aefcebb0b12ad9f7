package duck

import (
	"context"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// Match says that only those rows matter whose column stands in a relation to some value of a query.
type Match struct {
	Column iceberg.Field
	Cast   string // the type in which the column is taken, or ""
	Op     iceberg.Op
}

// Keys is a query with one column, of a type.
type Keys struct {
	SQL, Type  string
	Parameters Parameters
	// Most is how many are worth a list. Of more, only the least and the greatest count.
	Most int
}

var integerTypes = []string{"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"}

const (
	integerDigits = 19 // of a BIGINT
	mostRanges    = 400
)

// against returns the operand as DuckDB compares it with values of a type, which lose nothing in a cast to its compared type;
// or nil if the comparison does not keep the column's order.
func (m *Match) against(name string, inUTC func() bool) *operand {
	o, other := operandOf(m.Column, inUTC), syntax.Words(name)
	if m.Cast != "" && m.Cast != TypeSQL(m.Column.Type) {
		if o = o.cast(syntax.Words(m.Cast)); o == nil {
			return nil
		}
	}
	t, isInteger := o.compared, slices.Contains(integerTypes, name)
	switch isNumber := t.Kind == iceberg.Long || t.Kind == iceberg.Decimal; {
	case name == TypeSQL(t), t.Kind == iceberg.Long && isInteger:
	case isNumber && (isInteger || scaleOf(other) >= 0):
		precision, scale := integerDigits, max(0, scaleOf(other))
		_, _ = fmt.Sscanf(name, "DECIMAL(%d", &precision) // An integer keeps its own.
		digits := max(precision-scale, integerDigits, t.Precision-t.Scale)
		if o.compared = (iceberg.Type{Kind: iceberg.Decimal, Precision: iceberg.MaxPrecision, Scale: max(scale, t.Scale)}); digits+o.compared.Scale > iceberg.MaxPrecision {
			return nil
		}
	case name == "DATE" && (t.Kind == iceberg.Timestamp || t.Kind == iceberg.TimestampTZ), name == "TIMESTAMP" && t.Kind == iceberg.TimestampTZ:
	case name == "TIMESTAMP" && t.Kind == iceberg.Date: // The values lose their times, so the day of one must count too.
		if m.Op == iceberg.Less {
			m.Op = iceberg.LessOrEqual
		}
	case name == sqlNames[iceberg.TimestampTZ]:
		return o.cast(other)
	default:
		return nil
	}
	return o
}

// Matching runs the query, and returns what follows for the table's rows, and whether that rests on a list of the values.
func (c *Conn) Matching(ctx context.Context, m Match, v Keys) (filter iceberg.Expr, listed int, err error) {
	o := m.against(v.Type, c.inUTC(ctx))
	if o == nil {
		return filter, 0, nil
	}
	t, key := o.compared, "v"
	if isTemporal(t) && t.Kind != m.Column.Type.Kind { // Each value becomes a range, and each file is tested against each.
		v.Most = min(v.Most, mostRanges)
	}
	if v.Type != TypeSQL(t) { // A cast would hide a collation.
		key = Cast(key, t)
	}
	keys := "(SELECT " + key + " AS k FROM (" + v.SQL + ") AS q(v) WHERE v IS NOT NULL)"
	var rows [][]any
	if m.Op == iceberg.In && v.Most > 0 {
		rows, err = c.once(ctx, fmt.Sprintf("SELECT %s FROM (SELECT DISTINCT k FROM %s LIMIT %d)", wireText(t, "k"), keys, v.Most+1), v.Parameters)
		if values, usable := wireValues(t, slices.Concat(rows...)); err != nil || !usable {
			return filter, 0, err
		} else if len(values) == 0 {
			return iceberg.Or(), 0, nil
		} else if len(values) <= v.Most {
			return o.relate(m.Op, values), len(values), nil
		}
	}
	rows, err = c.once(ctx, fmt.Sprintf("SELECT CASE WHEN usable THEN %s END, %s FROM (SELECT min(k) AS least, max(k) AS most, bool_and(%s) AS usable FROM %s HAVING count(*) > 0)",
		wireText(t, "least"), wireText(t, "most"), hasWire(t, "k"), keys), v.Parameters)
	switch ends, usable := wireValues(t, slices.Concat(rows...)); {
	case err != nil || !usable:
		return filter, 0, err
	case len(ends) == 0:
		return iceberg.Or(), 0, nil
	case m.Op == iceberg.In:
		return iceberg.And(o.relate(iceberg.GreaterOrEqual, ends[:1]), o.relate(iceberg.LessOrEqual, ends[1:])), 0, nil
	case m.Op == iceberg.Greater || m.Op == iceberg.GreaterOrEqual:
		return o.relate(m.Op, ends[:1]), 0, nil
	default:
		return o.relate(m.Op, ends[1:]), 0, nil
	}
}
