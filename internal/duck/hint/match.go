package hint

import (
	"slices"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Match ties a table's column to the values of a query.
type Match struct {
	duck.Match
	// Side is that query, without its conditions. It gives more values than it must.
	Side ast.Node

	other *leaf // nil if Side is a subquery of its own
	value ast.Node
	at    *level
}

// Values is Side with those of its conditions that are steady.
func (m Match) Values() ast.Node {
	if m.other == nil {
		return m.Side
	}
	s := m.other.in
	var conditions []ast.Node
	for _, at := range s.levels {
		if at != m.at && !slices.Contains(at.filtered, m.other) {
			continue
		}
		for _, condition := range at.conditions {
			if l, known := s.sole(condition, []*leaf{m.other}); known && l != nil && !hasClass(condition, "SUBQUERY") && Steady(condition, s) {
				conditions = append(conditions, tried(condition, true))
			}
		}
	}
	return query(m.value, m.other.node, conditions, s.ctes)
}

// comparison is an expression, an operator and another expression.
type comparison struct {
	left, right ast.Node
	op          iceberg.Op
	// twin, if not nil, gives its type to the comparison too.
	twin ast.Node
}

// operators has each one from the left, and from the right.
var operators = map[string][2]iceberg.Op{
	"COMPARE_EQUAL":    {iceberg.In, iceberg.In},
	"COMPARE_LESSTHAN": {iceberg.Less, iceberg.Greater}, "COMPARE_LESSTHANOREQUALTO": {iceberg.LessOrEqual, iceberg.GreaterOrEqual},
	"COMPARE_GREATERTHAN": {iceberg.Greater, iceberg.Less}, "COMPARE_GREATERTHANOREQUALTO": {iceberg.GreaterOrEqual, iceberg.LessOrEqual},
}

// comparisons lists what a condition implies, with each operand on the left in turn.
func comparisons(condition ast.Node) []comparison {
	if ops, compares := operators[condition.Text("type")]; compares {
		left, right := condition.Child("left"), condition.Child("right")
		return []comparison{{left, right, ops[0], nil}, {right, left, ops[1], nil}}
	} else if condition.Text("type") == "COMPARE_BETWEEN" { // Its three operands are brought to one type and collation.
		input, lower, upper := condition.Child("input"), condition.Child("lower"), condition.Child("upper")
		return []comparison{
			{input, operator("OPERATOR_COALESCE", lower, upper), iceberg.GreaterOrEqual, nil}, {input, operator("OPERATOR_COALESCE", upper, lower), iceberg.LessOrEqual, nil},
			{lower, input, iceberg.LessOrEqual, upper}, {upper, input, iceberg.GreaterOrEqual, lower},
		}
	}
	return nil
}

// scope is where names are looked up.
type scope struct {
	*selection
	*level
	// inside is the subquery, if any, whose names come first.
	inside *selection
}

// ownNames are those that a table may have besides its columns.
var ownNames = []string{"rowid", "filename", "file_index", "file_row_number"}

// hides reports whether a name in an expression may mean something of the subquery's.
func (c scope) hides(expression ast.Node) bool {
	return c.inside != nil && has(expression, func(n ast.Node) bool {
		name, l := n.Texts("column_names"), c.inside.leaves[0]
		return name != nil && (same(l.alias, name[0]) || l.columns() == nil || index(l.columns(), name[0]) >= 0 || index(ownNames, name[0]) >= 0 ||
			slices.ContainsFunc(c.inside.node.List("select_list"), func(item ast.Node) bool { return same(item.Text("alias"), name[0]) }))
	})
}

// operand finds the table whose column an expression is, if that table's rows can be left out here.
func (c scope) operand(expression ast.Node, op iceberg.Op) (*leaf, duck.Match) {
	cast := castOf(expression)
	if cast == "DATE" || cast == "BIGINT" {
		expression = expression.Child("child")
	} else if given := expression.Arguments(); function(expression) == "date_trunc" && len(given) == 2 && same(literal(given[0], "STRING"), "day") {
		cast, expression = "DATE", given[1] // A date is compared as its midnight.
	}
	for _, l := range c.filtered {
		if !l.wanted() {
			continue
		}
		if f, found := l.field(expression); found && !c.hides(expression) {
			return l, duck.Match{Column: f, Cast: cast, Op: op}
		}
	}
	return nil, duck.Match{}
}

func (s *selection) findMatches() {
	for _, at := range s.levels {
		here := scope{selection: s, level: at}
		here.matchUsing()
		for _, condition := range at.conditions {
			here.match(condition, here)
			here.matchAny(condition)
			here.matchExists(condition)
		}
	}
}

// match looks for a comparison of a column here with values from there.
func (c scope) match(condition ast.Node, there scope) {
	for _, comparison := range comparisons(condition) {
		l, m := c.operand(comparison.left, comparison.op)
		if l == nil || there.hides(comparison.right) {
			continue
		} else if twin, found := l.field(comparison.twin); comparison.twin != nil && (!found || !twin.Type.Same(m.Column.Type) || c.hides(comparison.twin)) {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(there.solid), func(other *leaf) bool { return other == l })
		other, known := there.sole(comparison.right, others)
		switch asks := hasClass(comparison.right, "SUBQUERY"); {
		case known && other != nil && !asks:
			l.matchLeaf(m, comparison.right, other, there.level)
		case known && other == nil && asks && c == there:
			l.matchQuery(m, query(comparison.right, nil, nil, c.ctes))
		}
	}
}

func (l *leaf) matchLeaf(m duck.Match, value ast.Node, other *leaf, at *level) {
	if side := query(value, other.node, nil, other.in.ctes); side != nil {
		l.Matches = append(l.Matches, Match{m, side, other, value, at})
	}
}

func (l *leaf) matchQuery(m duck.Match, side ast.Node) {
	if side != nil {
		l.Matches = append(l.Matches, Match{Match: m, Side: side})
	}
}

func (c scope) matchUsing() {
	for _, name := range c.using {
		if once := index(c.merged[index(c.merged, name)+1:], name) < 0; !once || c.natural {
			continue
		}
		for _, l := range c.filtered {
			if !l.wanted() || index(l.columns(), name) < 0 {
				continue
			}
			f, bounded := l.fieldAt(index(l.columns(), name))
			for _, other := range c.solid {
				if bounded && slices.Contains(c.left, other) != slices.Contains(c.left, l) && index(other.columns(), name) >= 0 {
					l.matchLeaf(duck.Match{Column: f, Op: iceberg.In}, columnNamed(name), other, c.level)
				}
			}
		}
	}
}

// matchAny is for IN and ANY.
func (c scope) matchAny(condition ast.Node) {
	ops, compares := operators[condition.Text("comparison_type")]
	if !compares || condition.Text("subquery_type") != "ANY" {
		return
	}
	if l, m := c.operand(condition.Child("child"), ops[0]); l != nil {
		l.matchQuery(m, query(star, ast.Node{"type": "SUBQUERY", "subquery": condition["subquery"]}, nil, c.ctes))
	}
}

// matchExists takes EXISTS for a semi join, and NOT EXISTS for an anti join.
func (c scope) matchExists(condition ast.Node) {
	negated := condition.Text("type") == "OPERATOR_NOT"
	if negated {
		condition = condition.List("children")[0]
	}
	n := condition.Child("subquery").Child("node")
	if condition.Text("subquery_type") != "EXISTS" || !keepsRows(n) || n["modifiers"] != nil || n.Child("cte_map")["map"] != nil ||
		slices.ContainsFunc(n.List("select_list"), func(item ast.Node) bool { return hasClass(item, "FUNCTION", "WINDOW", "SUBQUERY") }) {
		return
	}
	inner := newSelection(n, c.ctes, c.Known)
	if len(inner.leaves) != 1 {
		return
	}
	inside, outside := scope{selection: inner, level: inner.where()}, scope{c.selection, c.level, inner}
	for _, condition := range inside.conditions {
		if inside.match(condition, outside); !negated {
			outside.match(condition, inside)
		}
	}
}

// keepsRows reports whether a query is a SELECT that has no clause by which it could group or drop rows after its WHERE.
func keepsRows(n ast.Node) bool {
	return n.Text("type") == "SELECT_NODE" && n.Text("aggregate_handling") == "STANDARD_HANDLING" &&
		n["group_expressions"] == nil && n["group_sets"] == nil && n["having"] == nil && n["qualify"] == nil
}
