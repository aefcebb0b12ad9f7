package ast

import (
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/syntax"
)

// item is an expression of a SELECT's list, with the first and last of the tokens that its nodes have.
type item struct {
	node        Node
	first, last int
}

func (i *item) reach(first, last int) {
	if i.last = max(i.last, first, last); first >= 0 && (i.first < 0 || first < i.first) {
		i.first = first
	}
}

var listEnds = []string{",", ")", ";", "FROM", "WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "USING", "ORDER", "LIMIT", "OFFSET", "FETCH", "UNION", "EXCEPT", "INTERSECT", "ON", "RETURNING", "WITH"}

// KeepNames returns the edits that keep the names of the columns as they are under other edits, which must be in order.
// DuckDB names an expression after its text, so one that is edited gets that name as an alias.
func (t *Tree) KeepNames(ctx context.Context, parser Parser, edits []syntax.Edit) (aliases []syntax.Edit, err error) {
	for _, s := range t.Selects {
		end := -1
		for _, i := range s.items {
			next, _ := slices.BinarySearchFunc(edits, i.first, func(e syntax.Edit, first int) int { return e.Start - first })
			if i.first < 0 || t.Tokens[i.first].Kind == syntax.Generated || next == len(edits) || edits[next].Start > i.last || i.node.Text("alias") != "" || hasStar(i.node) {
				continue
			}
			if i.node["column_names"] != nil && !slices.ContainsFunc(edits[next:min(next+3, len(edits))], func(e syntax.Edit) bool { return e.Start == i.last }) {
				continue // A column is named after its last part alone.
			}
			if end < 0 {
				end = t.Tokens.Opening(i.first, "SELECT", "RETURNING")
			}
			for end <= i.first || t.Tokens.At(end-1).Is("WITHIN") || t.Tokens[end:].HasPrefix("WITH", "TIME") {
				end += 1 + t.Tokens[end+1:].Index(listEnds...)
			}
			name, err := nameOf(ctx, parser, i.node)
			if err != nil {
				return nil, err
			}
			aliases = append(aliases, syntax.Edit{Start: end, End: end, With: syntax.SQL("AS " + syntax.ForceQuote(name) + " ")})
		}
	}
	return aliases, nil
}

// hasStar reports whether an expression stands for several columns, which take their names from the table's.
func hasStar(n Node) bool {
	for child := range n.Children("subquery") {
		if hasStar(child) {
			return true
		}
	}
	return n.Text("class") == "STAR"
}

func nameOf(ctx context.Context, parser Parser, expression Node) (string, error) {
	if column := expression.Texts("column_names"); column != nil {
		return strings.ToLower(column[len(column)-1]), nil // It is a virtual one.
	}
	sql, err := parser.Spell(ctx, Node{"node": Node{
		"type": "SELECT_NODE", "cte_map": Node{"map": []any{}}, "select_list": []any{expression},
		"from_table": Node{"type": "EMPTY"}, "aggregate_handling": "STANDARD_HANDLING",
	}})
	return strings.TrimPrefix(sql, "SELECT "), err
}
