package hint

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Candidates is a query for a column of those rows that meet the conditions of the table's SELECT, or nil if it is not steady.
func (t *Table) Candidates(top duck.Top) ast.Node {
	l := t.alone
	var conditions []ast.Node
	for _, condition := range l.in.where().conditions {
		if conditions = append(conditions, tried(condition, false)); !Steady(condition, l.in) {
			return nil
		}
	}
	i := slices.IndexFunc(t.Scan.Columns, func(f iceberg.Field) bool { return f.ID == top.Column.ID })
	return query(columnNamed(l.columns()[i]), l.node, conditions, nil)
}

// ordered is field, for a column that DuckDB orders as its bounds are.
func (l *leaf) ordered(ref ast.Node) (f iceberg.Field, found bool) {
	f, found = l.field(ref)
	return f, found && f.Type.Kind != iceberg.UUID && (f.Type.Kind != iceberg.String || l.in.Setting("default_collation") == "")
}

// findTop is for ORDER BY with LIMIT.
func (s *selection) findTop(l *leaf) {
	modifiers := s.node.List("modifiers")
	if !keepsRows(s.node) || len(modifiers) != 2 || modifiers[0].Text("type") != "ORDER_MODIFIER" || modifiers[1]["limit"] == nil || modifiers[1]["limit_type"] != nil {
		return
	}
	orders := modifiers[0].List("orders")
	rows, skipped := s.number(modifiers[1].Child("limit")), s.number(modifiers[1].Child("offset"))
	f, found := s.orderedBy(l, orders[0].Child("expression"))
	if !found || rows <= 0 || skipped < 0 || slices.ContainsFunc(slices.Concat(s.node.List("select_list"), orders), s.takesOtherRows) {
		return
	}
	direction, nulls := orders[0].Text("type"), orders[0].Text("null_order")
	if direction == "ORDER_DEFAULT" {
		direction = s.Setting("default_order")
	}
	if nulls == "ORDER_DEFAULT" {
		nulls = s.Setting("default_null_order")
	}
	if direction != "" { // Where nulls come last in only one direction, it is safe to take them for first.
		l.Tops, l.alone = []duck.Top{{Column: f, Descending: strings.HasPrefix(direction, "DESC"), NullsFirst: nulls != "NULLS LAST" && nulls != "NULLS_LAST", Rows: rows + skipped}}, l
	}
}

// number is the value of LIMIT or OFFSET: 0 for none, and -1 if it is not known.
func (s *selection) number(n ast.Node) int64 {
	value, err := strconv.ParseInt(literal(n, "INTEGER"), 10, 64)
	if given := reflect.ValueOf(s.Parameter(n.Text("identifier"))); n.Text("class") == "PARAMETER" && given.CanInt() {
		value, err = given.Int(), nil
	}
	if n != nil && err != nil || value > math.MaxInt32 {
		return -1
	}
	return value
}

// takesOtherRows reports whether an expression may look at more than its own row, or give more or fewer than one.
func (s *selection) takesOtherRows(expression ast.Node) bool {
	return has(expression, func(n ast.Node) bool {
		return n.Text("class") == "WINDOW" || n.Text("class") == "FUNCTION" && !isPure(n, s)
	})
}

// orderedBy finds the column that a key of ORDER BY means. The names of the SELECT's list come before the table's.
func (s *selection) orderedBy(l *leaf, key ast.Node) (f iceberg.Field, found bool) {
	items := s.node.List("select_list")
	if position, err := strconv.Atoi(literal(key, "INTEGER")); err == nil && position > 0 && position <= len(items) &&
		!slices.ContainsFunc(items[:position], func(item ast.Node) bool { return hasClass(item, "STAR", "FUNCTION") }) {
		return l.ordered(items[position-1])
	}
	name := key.Texts("column_names")
	if name == nil {
		return f, false
	}
	f, found = l.ordered(key)
	shown := false
	for _, item := range items {
		called := append(item.Texts("column_names"), item.Text("alias"))
		switch called = slices.DeleteFunc(called, func(part string) bool { return part == "" }); {
		case hasClass(item, "STAR"):
			if !isPlainStar(item) {
				return f, false
			}
			shown = shown || found
		case len(called) > 0 && same(called[len(called)-1], name[len(name)-1]):
			other, plain := l.ordered(item)
			if !plain || (shown || len(name) > 1) && other.ID != f.ID || !shown && other.ID != f.ID && slices.ContainsFunc(items, isPlainStar) {
				return f, false
			}
			f, found, shown = other, true, true
		}
	}
	return f, found
}

// isPlainStar reports whether an item gives columns as they are, under their own names.
func isPlainStar(item ast.Node) bool {
	for key := range item {
		if !slices.Contains([]string{"class", "type", "relation_name"}, key) && !strings.Contains(key, "exclude") && !strings.HasPrefix(key, "query_location") {
			return false
		}
	}
	return item.Text("class") == "STAR"
}
