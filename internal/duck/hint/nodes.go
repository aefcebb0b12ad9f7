package hint

import (
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
)

// object is a node as it must be held inside another.
type object = map[string]any

func list(nodes []ast.Node) []any {
	items := make([]any, len(nodes))
	for i, n := range nodes {
		items[i] = object(n)
	}
	return items
}

func columnNamed(name ...string) ast.Node {
	parts := make([]any, len(name))
	for i := range name {
		parts[i] = name[i]
	}
	return ast.Node{"class": "COLUMN_REF", "type": "COLUMN_REF", "column_names": parts}
}

var star = ast.Node{"class": "STAR", "type": "STAR"}

func operator(kind string, operands ...ast.Node) ast.Node {
	return ast.Node{"class": "OPERATOR", "type": kind, "children": list(operands)}
}

// tried is a condition that cannot fail. Where it would, it is either true or false: the statement itself may have a verdict
// on that row, since it stops at the first operand of an OR that holds.
func tried(condition ast.Node, ifFails bool) ast.Node {
	truth := func(value bool) ast.Node {
		return ast.Node{"class": "CONSTANT", "type": "VALUE_CONSTANT", "literal": object{"kind": "BOOLEAN", "text": strconv.FormatBool(value)}}
	}
	holds := operator("OPERATOR_COALESCE", operator("OPERATOR_NOT", operator("OPERATOR_NOT", condition)), truth(false))
	return operator("OPERATOR_COALESCE", operator("OPERATOR_TRY", holds), truth(ifFails))
}

// Fallible reports whether a query casts or computes on a row's values, which may fail on a row that the statement leaves out before that.
func Fallible(query ast.Node) bool {
	return has(query, func(n ast.Node) bool {
		if n.Text("class") != "CAST" && (n.Text("class") != "FUNCTION" || isSummed(n)) {
			return false
		}
		onRows := false
		walk(n, nil, func(n ast.Node, _ ctes) bool {
			onRows = onRows || n.Text("class") == "COLUMN_REF" || n.Text("class") == "STAR"
			return n.Text("class") != "SUBQUERY" || n["child"] != nil
		})
		return onRows
	})
}

// query makes a SELECT that takes along those of the CTEs which it needs. It is nil if two of those have one name.
func query(item, from ast.Node, conditions []ast.Node, visible ctes) ast.Node {
	if from == nil {
		from = ast.Node{"type": "EMPTY"}
	}
	n := ast.Node{"type": "SELECT_NODE", "select_list": list([]ast.Node{item}), "from_table": object(from), "aggregate_handling": "STANDARD_HANDLING"}
	if len(conditions) == 1 {
		n["where_clause"] = object(conditions[0])
	} else if len(conditions) > 1 {
		n["where_clause"] = object{"class": "CONJUNCTION", "type": "CONJUNCTION_AND", "children": list(conditions)}
	}
	needed := []ast.Node{n}
	for _, entry := range slices.Backward(visible) {
		isNamed := func(user ast.Node) bool { return has(user, func(table ast.Node) bool { return names(table, entry) }) }
		if !slices.ContainsFunc(needed, isNamed) {
			continue
		} else if slices.ContainsFunc(needed, func(other ast.Node) bool { return same(other.Text("key"), entry.Text("key")) }) {
			return nil
		}
		needed = slices.Insert(needed, 1, entry)
	}
	n["cte_map"] = object{"map": list(needed[1:])}
	return n
}

func conjuncts(condition ast.Node) (all []ast.Node) {
	if condition == nil {
		return nil
	} else if condition.Text("type") != "CONJUNCTION_AND" {
		return []ast.Node{condition}
	}
	for _, child := range condition.List("children") {
		all = append(all, conjuncts(child)...)
	}
	return all
}

// function names the one that a node calls, in lower case. It is "" for any other node, and for x.f(), which takes a column.
func function(n ast.Node) string {
	path := n.Path()
	if n.Text("class") != "FUNCTION" || len(path) > 2 || len(path) == 2 && path[0] != "main" {
		return ""
	}
	return strings.ToLower(n.Text("function_name"))
}

// literal is the text of a constant of a kind, or "".
func literal(n ast.Node, kind string) string {
	if n.Child("literal").Text("kind") != kind {
		return ""
	}
	return n.Child("literal").Text("text")
}

// castOf returns the type of a plain CAST, in upper case, or "".
func castOf(n ast.Node) string {
	if n.Text("class") != "CAST" || n["try_cast"] == true {
		return ""
	}
	return strings.ToUpper(n.Child("type_expr").Text("type_name"))
}

func isPure(call ast.Node, known Known) bool {
	return call["is_operator"] == true || function(call) != "" && known.Nature(function(call)) == duck.Pure
}

// Reads lists the tables and table functions that a query reads.
func Reads(query ast.Node) (items []ast.Node) {
	walk(query, nil, func(n ast.Node, visible ctes) bool {
		if kind := n.Text("type"); kind == "TABLE_FUNCTION" || kind == "BASE_TABLE" && !visible.hide(n) {
			items = append(items, n)
		}
		return true
	})
	return items
}

// steadyFunctions need not be looked up. The aggregates among them do not depend on the order of their rows.
var steadyFunctions = []string{"min", "max", "count", "count_star", "unnest"}

// Steady reports whether a query or an expression gives the same rows each time, if what it Reads does.
func Steady(n ast.Node, known Known) bool {
	steady := true
	walk(n, nil, func(n ast.Node, _ ctes) bool {
		switch kind, class := n.Text("type"), n.Text("class"); {
		case n["sample"] != nil, n["distinct_on_targets"] != nil, class == "WINDOW", strings.HasPrefix(kind, "LIMIT"), kind == "PIVOT", kind == "SHOW_REF",
			kind == "JOIN" && !slices.Contains(plainJoins, n.Text("ref_type")),
			strings.HasSuffix(kind, "_NODE") && kind != "SELECT_NODE" && kind != "SET_OPERATION_NODE",
			class == "FUNCTION" && !slices.Contains(steadyFunctions, function(n)) && !isPure(n, known):
			steady = false
		case kind == "TABLE_FUNCTION":
			return false
		}
		return steady
	})
	return steady
}
