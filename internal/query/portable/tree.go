package portable

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck/ast"
)

// members are those that a node of the parse tree may have. One that has its default value is not in the tree.
var members = words(`aggregate_handling alias aliases arguments case_checks child children class column_name_alias column_names comparison_type condition
	cte_map distinct else_expr end end_expr error expression filter filter_expr from_table function_name group_expressions group_sets having input
	is_implicit is_operator join_type key kind left limit literal lower map materialized modifiers node null_order offset order_bys orders partitions
	path qualified_name query_location query_location_length query_node ref_type relation_name right schema schema_name catalog_name select_list setop_all setop_type
	start start_expr statements subquery subquery_type table_name text then_expr type type_expr type_name upper using_columns value when_expr where_clause`)

// choices lists the values that some members may have, in lower case.
var choices = map[string][]string{
	"class":     words("between case cast column_ref comparison conjunction constant function operator star subquery type window"),
	"ref_type":  words("regular cross"),
	"join_type": words("inner left right full"),
	// The two also agree on GROUP BY ALL, but not on what it takes from a window.
	"aggregate_handling": words("standard_handling"),
	"setop_type":         words("union except intersect"),
	"materialized":       words("cte_materialize_default"),
	"type_name":          words("boolean int integer bigint double decimal date string text varchar"),
	"start":              words("unbounded_preceding current_row_rows current_row_range expr_preceding_rows expr_following_rows"),
	"end":                words("unbounded_following current_row_rows current_row_range expr_preceding_rows expr_following_rows"),
	"function_name":      slices.AppendSeq(words("nullif"), maps.Keys(signatures)),
}

// structures are the types of the nodes that are no expressions.
var structures = words(`select_node set_operation_node base_table subquery join empty order_modifier limit_modifier distinct_modifier order_default ascending descending`)

var memberNouns = map[string]string{"function_name": "the function", "type_name": "the type", "join_type": "the join", "ref_type": "the join"}

// CheckTree refuses a query, by its parse tree, that has syntax or functions which the two do not share.
func (q Query) CheckTree(tree ast.Node) error {
	var product, rightJoin, using bool
	for n := range tree.All() {
		if err := cmp.Or(checkMembers(n), checkCall(n)); err != nil {
			return err
		}
		switch {
		case n["null_order"] == "ORDER_DEFAULT" && n["type"] != "DESCENDING":
			return differs("an ascending order without NULLS FIRST or NULLS LAST")
		case n["type_name"] != nil && len(n.List("children")) != map[bool]int{true: 2}[strings.EqualFold(n.Text("type_name"), "DECIMAL")]:
			return differs("the type %s with those parameters", n["type_name"])
		case n["subquery_type"] == "ANY" && n["comparison_type"] != "COMPARE_EQUAL", n["type"] == "OPERATOR_TRY":
			return differs("the operator %s", cmp.Or(n.Text("subquery_type"), "TRY"))
		}
		if sets, _ := n["group_sets"].([]any); len(sets) > 1 {
			return differs("grouping by several sets")
		}
		product, using = product || n["ref_type"] == "CROSS", using || n["using_columns"] != nil
		rightJoin = rightJoin || n["join_type"] == "RIGHT" || n["join_type"] == "FULL"
	}
	switch {
	case product && rightJoin: // To Spark the comma binds as tightly as JOIN.
		return differs("a list or CROSS JOIN of tables with a RIGHT or FULL JOIN")
	case using && q.hasStar(): // Spark puts the shared columns first.
		return differs("* over a join with USING")
	}
	return nil
}

func checkMembers(n ast.Node) error {
	if kind := strings.ToLower(n.Text("type")); n["class"] == nil && kind != "" && !slices.Contains(structures, kind) {
		return differs("the syntax %q", spaced(kind))
	}
	for _, member := range slices.Sorted(maps.Keys(n)) {
		value := strings.ToLower(n.Text(member))
		if !slices.Contains(members, member) {
			return differs("the syntax %q", spaced(member))
		} else if allowed, limited := choices[member]; limited && !slices.Contains(allowed, value) && memberNouns[member] == "" {
			return differs("the syntax %q", spaced(value))
		} else if limited && !slices.Contains(allowed, value) {
			return differs("%s %s", memberNouns[member], value)
		}
	}
	return nil
}

func spaced(name string) string { return strings.ReplaceAll(name, "_", " ") }

// checkCall looks at the arguments of the functions that agree only for some values.
func checkCall(n ast.Node) error {
	arguments := n.Arguments()
	switch name := strings.ToLower(n.Text("function_name")); {
	case (name == "/" || name == "%") && len(arguments) == 2 && number(arguments[1]) == 0 && !excludesZero(arguments[1]):
		return differs("a division by what may be zero, unlike nullif(x, 0),")
	case (name == "~~" || name == "!~~") && len(arguments) == 2 && arguments[1]["literal"] == nil: // A backslash in it would be an escape to Spark.
		return differs("LIKE with a pattern that is not a constant")
	case (name == "substr" || name == "substring") && len(arguments) > 0 && slices.ContainsFunc(arguments[1:], func(a ast.Node) bool { return number(a) <= 0 }):
		return differs("%s with other than positive constants", name)
	case name == "||" && slices.ContainsFunc(arguments, func(a ast.Node) bool { return a["function_name"] == "+" || a["function_name"] == "-" }):
		return differs("|| beside + or -")
	}
	return nil
}

// number is a constant's value, or 0.
func number(n ast.Node) float64 {
	value, _ := strconv.ParseFloat(n.Child("literal").Text("text"), 64)
	return value
}

func excludesZero(n ast.Node) bool {
	arguments := n.Arguments()
	return strings.EqualFold(n.Text("function_name"), "nullif") && len(arguments) == 2 && arguments[1].Child("literal").Text("text") == "0"
}
