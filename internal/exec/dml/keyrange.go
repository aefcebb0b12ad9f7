package dml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// narrowTarget keeps a MERGE away from the target's files that lie outside the range of its source's keys.
// They are then not read, and a change to them is no conflict.
func (l *lowering) narrowTarget(pinned string) error {
	if slices.ContainsFunc(l.Clauses, func(w syntax.When) bool { return w.Match == syntax.NotMatchedBySource }) {
		return nil
	}
	for _, key := range l.joinKeys() {
		column, err := columnIndex(l.target.Table, key.target)
		spellings := slices.DeleteFunc(slices.Clone(l.otherNames), func(name string) bool { return !strings.EqualFold(name, key.source) })
		if err != nil || len(spellings) != 1 {
			continue
		}
		within, err := KeyRange(l.Statement, l.target.Columns[column], syntax.ForceQuote(key.source), pinned)
		if err != nil {
			return err
		}
		l.source.Within = iceberg.And(l.source.Within, within)
	}
	return nil
}

// joinKey names two columns that are equal in every match.
type joinKey struct{ target, source string }

func (l *lowering) joinKeys() (keys []joinKey) {
	for _, name := range l.Using {
		keys = append(keys, joinKey{name, name})
	}
	if l.Condition == nil || strings.EqualFold(l.alias, l.otherAlias) {
		return keys
	}
	tree, err := l.TreeOf(slices.Concat(syntax.Words("SELECT 1 WHERE"), l.Condition), true)
	if err != nil { // The statement's own query will fail for it.
		return keys
	}
	for _, pair := range tree.Equalities() {
		left, right := pair[0], pair[1]
		if len(left) != 2 || len(right) != 2 {
			continue
		}
		if strings.EqualFold(right[0], l.alias) {
			left, right = right, left
		}
		if strings.EqualFold(left[0], l.alias) && strings.EqualFold(right[0], l.otherAlias) {
			keys = append(keys, joinKey{left[1], right[1]})
		}
	}
	return keys
}

var wholeNumberTypes = []string{"TINYINT", "SMALLINT", "INTEGER", "BIGINT"}

// KeyRange is true of every value of the column that equals a key in a FROM clause. It leaves out
// text, which may have a collation, floats, and keys that would be compared in another type.
func KeyRange(st *query.Statement, column iceberg.Field, key, pinned string) (iceberg.Expr, error) {
	t, alike := column.Type, []string{duck.TypeSQL(column.Type)}
	switch {
	case t.Kind == iceberg.Int || t.Kind == iceberg.Long:
		t, alike = iceberg.Type{Kind: iceberg.Long}, wholeNumberTypes
	case t.Kind != iceberg.Date && t.Kind != iceberg.Decimal && t.Kind != iceberg.Timestamp && t.Kind != iceberg.TimestampTZ:
		return iceberg.Expr{}, nil
	}
	types, err := st.Conn.Table(st.Ctx, fmt.Sprintf("SELECT typeof((SELECT %s %s LIMIT 0))", key, pinned), nil)
	if err != nil || !slices.Contains(alike, fmt.Sprint(types[0][0])) {
		return iceberg.Expr{}, err
	}
	bound := func(aggregate string) string {
		return "CAST(" + duck.ToWire(t, duck.Cast(aggregate+"("+key+")", t)) + " AS VARCHAR)"
	}
	bounds, err := st.Conn.Table(st.Ctx, "SELECT "+bound("min")+", "+bound("max")+" "+pinned, nil)
	if err != nil {
		return iceberg.Expr{}, err
	}
	var limits []iceberg.Expr
	for i, op := range []iceberg.Op{iceberg.GreaterOrEqual, iceberg.LessOrEqual} {
		if text, known := bounds[0][i].(string); known {
			if value, err := duck.ParseWire(t, text); err == nil {
				limits = append(limits, iceberg.Predicate(op, column.ID, value))
			}
		}
	}
	return iceberg.And(limits...), nil
}
