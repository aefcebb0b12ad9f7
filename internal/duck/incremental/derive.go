package incremental

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/syntax"
)

// Aggregates are those that a derivation knows. The query must call no other, and nothing impure.
var Aggregates = []string{"count", "count_star", "sum", "avg", "mean", "min", "max"}

// Derived is a query whose changes can be worked out.
type Derived struct {
	relation relation
	// Summary is not nil if the query ends by grouping its rows, and a group's new values follow from its old ones.
	Summary *Summary
}

// Change lists the terms of the change of the query's result.
func (d *Derived) Change(t Tables) []Term { return d.relation.change(t) }

// Obstacle is what keeps a query from being derived. It completes "it has …".
type Obstacle string

func (o Obstacle) Error() string { return "it has " + string(o) }

// deriver keeps the first error.
type deriver struct {
	ctx    context.Context
	parser ast.Parser
	tables int
	err    error
}

// Derive fails with an Obstacle if the query has something that it cannot follow.
func (q *Query) Derive(ctx context.Context, parser ast.Parser) (*Derived, error) {
	d := &deriver{ctx: ctx, parser: parser}
	derived := &Derived{relation: d.query(q.root)}
	if d.err != nil {
		return nil, d.err
	}
	switch top := derived.relation.(type) {
	case distinct:
		derived.Summary = &Summary{rows: top.child, Distinct: true}
	case selection:
		if top.groups != nil {
			derived.Summary = d.summary(q.root, top.from)
		}
	}
	return derived, d.err
}

func (d *deriver) refuse(what string) relation {
	d.err = cmp.Or(d.err, error(Obstacle(what)))
	return constant("")
}

// spell prints a SELECT node.
func (d *deriver) spell(n ast.Node) (sql string) {
	if d.err == nil {
		sql, d.err = d.parser.Spell(d.ctx, ast.Node{"node": n})
	}
	return sql
}

func (d *deriver) expression(e ast.Node) string {
	n := selectAll(map[string]any{"type": "EMPTY"})
	n["select_list"] = []any{named(e, "")}
	return "(" + strings.TrimPrefix(d.spell(n), "SELECT ") + ")"
}

func named(e ast.Node, alias string) map[string]any {
	copied := maps.Clone(e)
	copied["alias"] = alias
	return copied
}

func column(name string) map[string]any {
	return map[string]any{"class": "COLUMN_REF", "type": "COLUMN_REF", "column_names": []any{name}}
}

func (d *deriver) query(n ast.Node) relation {
	isDistinct := false
	for _, modifier := range n.List("modifiers") {
		switch kind := modifier.Text("type"); {
		case kind == "DISTINCT_MODIFIER" && modifier["distinct_on_targets"] != nil:
			return d.refuse("DISTINCT ON")
		case kind == "DISTINCT_MODIFIER":
			isDistinct = true
		case kind != "ORDER_MODIFIER":
			return d.refuse("a LIMIT or an OFFSET")
		}
	}
	var r relation
	switch kind, operation := n.Text("type"), n.Text("setop_type"); {
	case d.err != nil:
		return constant("")
	case kind == "SELECT_NODE":
		r = d.selection(n)
	case kind != "SET_OPERATION_NODE":
		return d.refuse("a recursive CTE")
	case operation != "UNION" && operation != "UNION_BY_NAME":
		return d.refuse(operation)
	default:
		u := union{operator: map[bool]string{true: " UNION ALL ", false: " UNION ALL BY NAME "}[operation == "UNION"]}
		for _, child := range n.List("children") {
			u.children = append(u.children, d.query(child))
		}
		r, isDistinct = u, isDistinct || n["setop_all"] == false
	}
	if isDistinct {
		return distinct{r}
	}
	return r
}

func isAggregate(n ast.Node) bool {
	return n.Text("class") == "FUNCTION" && slices.Contains(Aggregates, strings.ToLower(n.Text("function_name")))
}

func holds(n ast.Node, test func(ast.Node) bool) bool {
	for inner := range n.All() {
		if test(inner) {
			return true
		}
	}
	return false
}

func isClass(classes ...string) func(ast.Node) bool {
	return func(n ast.Node) bool { return slices.Contains(classes, n.Text("class")) }
}

func (d *deriver) check(expressions ast.Node) {
	for n := range expressions.All() {
		switch class := n.Text("class"); {
		case class == "WINDOW":
			d.refuse("a window function")
		case class == "SUBQUERY":
			d.refuse("a subquery in an expression, which could be written as a join")
		case class == "COLLATE":
			d.refuse("a collation")
		case isAggregate(n) && (n["distinct"] == true || len(n.List("arguments")) > 1 || n["export_state"] == true):
			d.refuse(strings.ToLower(n.Text("function_name")) + " with DISTINCT, or with a second argument")
		}
	}
}

func (d *deriver) selection(n ast.Node) relation {
	own := maps.Clone(n)
	delete(own, "from_table")
	delete(own, "modifiers")
	d.check(own)
	from := d.item(n.Child("from_table"))
	s := d.cut(own, from)
	if n["group_sets"] == nil && n["having"] == nil && n.Text("aggregate_handling") == "STANDARD_HANDLING" && !holds(own, isAggregate) {
		return s
	}
	sets, _ := n["group_sets"].([]any)
	unnests := func(e ast.Node) bool { return strings.EqualFold(e.Text("function_name"), "unnest") }
	if len(sets) > 1 {
		return d.refuse("GROUPING SETS, ROLLUP or CUBE")
	} else if holds(own, isClass("STAR")) || holds(own, unnests) {
		return d.refuse("a star or an unnest beside GROUP BY")
	}
	keys := []string{"0"}
	for _, key := range keysOf(n) {
		keys = append(keys, d.expression(key))
	}
	s.hash = "hash(" + strings.Join(keys, ", ") + ")"
	s.groups = new(d.ungrouped(n, from, []string{s.hash + " AS " + groupColumn}))
	return s
}

// isPlain reports whether an item of a grouping SELECT is the same for all the rows of a group, and is no constant.
func isPlain(item ast.Node) bool {
	return !holds(item, isAggregate) && holds(item, isClass("COLUMN_REF", "POSITIONAL_REFERENCE"))
}

// keysOf lists what a SELECT groups by.
func keysOf(n ast.Node) (keys []ast.Node) {
	items := n.List("select_list")
	if n.Text("aggregate_handling") != "STANDARD_HANDLING" {
		return slices.DeleteFunc(items, func(item ast.Node) bool { return !isPlain(item) || usesAggregateAlias(item, n) })
	}
	for _, key := range n.List("group_expressions") {
		if position, err := strconv.Atoi(key.Child("literal").Text("text")); err == nil && key.Child("literal").Text("kind") == "INTEGER" && position >= 1 && position <= len(items) {
			key = items[position-1]
		}
		keys = append(keys, key)
	}
	return keys
}

// usesAggregateAlias reports whether an item may name another that has an aggregate.
func usesAggregateAlias(item, in ast.Node) bool {
	return slices.ContainsFunc(in.List("select_list"), func(other ast.Node) bool {
		return holds(other, isAggregate) && holds(item, func(e ast.Node) bool {
			return slices.EqualFunc(e.Texts("column_names"), []string{other.Text("alias")}, strings.EqualFold)
		})
	})
}

// ungrouped selects more expressions from the rows that a SELECT groups. Before them come its items that have an alias, which they may use.
func (d *deriver) ungrouped(n ast.Node, from relation, more []string) selection {
	rows := selectAll(nil)
	rows["where_clause"], rows["select_list"] = n["where_clause"], []any{column("eider$more")}
	for _, item := range slices.Backward(n.List("select_list")) {
		if item.Text("alias") != "" && !holds(item, isAggregate) && !usesAggregateAlias(item, n) {
			rows["select_list"] = append([]any{map[string]any(item)}, rows["select_list"].([]any)...)
		}
	}
	s := d.cut(rows, from)
	before, after := d.split(s.head, "eider$more")
	s.head = before + strings.Join(more, ", ") + after
	return s
}

// cut prints a SELECT with places for its FROM clause and for a further condition.
func (d *deriver) cut(n ast.Node, from relation) selection {
	n = maps.Clone(n)
	n["from_table"] = map[string]any{"type": "BASE_TABLE", "table_name": "eider$from", "qualified_name": map[string]any{"path": []any{"eider$from"}}}
	conditions := []any{column("eider$also")}
	if own := n.Child("where_clause"); own != nil {
		conditions = append(conditions, map[string]any(own))
	}
	n["where_clause"] = map[string]any{"class": "CONJUNCTION", "type": "CONJUNCTION_AND", "children": conditions}
	s := selection{from: from}
	s.head, s.tail = d.split(d.spell(n), "eider$from")
	s.middle, s.tail = d.split(s.tail, "eider$also")
	return s
}

func (d *deriver) split(sql, name string) (before, after string) {
	if strings.Count(sql, name) != 1 {
		d.refuse("a name that eider uses itself")
	}
	before, after, _ = strings.Cut(sql, name)
	return strings.TrimSuffix(before, `"`), strings.TrimPrefix(after, `"`)
}

func aliasOf(n ast.Node, withColumns bool) string {
	if n.Text("alias") == "" {
		return ""
	}
	alias := " AS " + syntax.ForceQuote(n.Text("alias"))
	if columns := n.Texts("column_name_alias"); columns != nil && withColumns {
		alias += "(" + strings.Join(syntax.QuoteAll(columns), ", ") + ")"
	}
	return alias
}

func (d *deriver) item(n ast.Node) relation {
	if d.tables++; d.tables > 3*mostTables { // Each table may come with a join and a subquery.
		return d.refuse(fmt.Sprintf("more than about %d tables, with those of its views", mostTables))
	}
	switch n.Text("type") {
	case leafType:
		return leaf{n["table"].(int), aliasOf(n, true)}
	case "SUBQUERY":
		return subquery{d.query(n.Child("subquery").Child("node")), aliasOf(n, true)}
	case "JOIN":
		return d.join(n)
	case "EMPTY":
		return constant("(SELECT 1 AS " + groupColumn + ")")
	case "EXPRESSION_LIST", "TABLE_FUNCTION":
		d.check(n)
		return constant(strings.TrimPrefix(d.spell(selectAll(n)), "SELECT * FROM "))
	}
	return d.refuse("a PIVOT, or a FROM clause of another rare kind")
}

func (d *deriver) join(n ast.Node) relation {
	j := join{keyword: n.Text("join_type"), left: d.item(n.Child("left")), right: d.item(n.Child("right")), rightName: aliasOf(n.Child("right"), false)}
	switch how := n.Text("ref_type"); {
	case j.keyword != "INNER" && j.keyword != "LEFT":
		return d.refuse("a join of the kind " + j.keyword)
	case how != "REGULAR" && how != "CROSS" && how != "NATURAL":
		return d.refuse("a join of the kind " + how)
	case n.Text("alias") != "" || j.keyword == "LEFT" && n.Child("right").Text("type") == "JOIN":
		return d.refuse("a join in parentheses, which could be written as a subquery")
	case how == "CROSS":
		j.keyword = "CROSS"
	case how == "NATURAL":
		j.natural = "NATURAL "
	case n["using_columns"] != nil:
		j.condition = " USING (" + strings.Join(syntax.QuoteAll(n.Texts("using_columns")), ", ") + ")"
	default:
		d.check(n.Child("condition"))
		j.condition = " ON " + d.expression(n.Child("condition"))
	}
	return j
}
