package ast

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/syntax"
)

type walker struct {
	*Tree
	tokenAt func(offset int) syntax.Token // in the text that was parsed
	reached []*item                       // the items of lists that the walk is inside
}

// scope is where in the statement a node is.
type scope struct {
	in        *Select
	ctes      []string
	alias     string // of the item of the list
	concealed bool
	listed    bool // the node is an item of the list
	nameless  bool // nothing sees the names of the query's columns
}

// place returns the index of the node's first token, or -1.
func (w *walker) place(n Node) int {
	first, last, written := n.extent()
	if !written {
		return -1
	}
	start, end := w.tokenAt(first), w.tokenAt(last)
	for _, i := range w.reached {
		i.reach(int(start.Place)-1, int(end.Place)-1)
	}
	if start.Kind == syntax.Generated {
		return -1
	}
	return int(start.Place) - 1
}

func (w *walker) members(n Node, s scope, except ...string) {
	for child := range n.Children(except...) {
		w.node(child, s)
	}
}

func (w *walker) node(n Node, s scope) {
	for _, name := range slices.Concat(n.Texts("column_name_alias"), n.Texts("aliases")) {
		w.Aliases[strings.ToLower(name)] = true
	}
	switch kind := n.Text("type"); {
	case n.Text("class") != "":
		w.expression(n, s)
	case strings.HasSuffix(kind, "_NODE"):
		w.query(n, s)
	case kind == "JOIN":
		w.join(n, s)
	case kind == "PIVOT":
		s.in.From = append(s.in.From, &Table{In: s.in, Alias: n.Text("alias")})
		s.in = w.enter(n, s)
		w.members(n, s)
	case kind == "BASE_TABLE" || kind == "TABLE_FUNCTION" || kind == "SUBQUERY":
		w.table(n, s)
	default:
		w.members(n, s)
	}
}

func (w *walker) enter(n Node, s scope) *Select {
	w.Selects = append(w.Selects, &Select{Outer: s.in, InExpression: s.nameless || s.in.InExpression, node: n})
	return w.Selects[len(w.Selects)-1]
}

func (w *walker) query(n Node, outer scope) {
	s := scope{in: w.enter(n, outer), ctes: outer.ctes}
	for _, cte := range n.Child("cte_map").List("map") { // Each sees those before it, and no table of the query.
		w.node(cte.Child("value"), scope{in: outer.in, ctes: s.ctes})
		s.ctes = append(slices.Clip(s.ctes), strings.ToLower(cte.Text("key")))
		w.CTEs[strings.ToLower(cte.Text("key"))] = true
	}
	if name := n.Text("cte_name"); name != "" { // Only the second half of a recursive one sees itself.
		w.node(n.Child("left"), s)
		s.ctes = append(slices.Clip(s.ctes), strings.ToLower(name))
		w.members(n, s, "cte_map", "left")
		return
	}
	if target := n.Child("table"); target != nil {
		s.in.From = append(s.in.From, &Table{In: s.in, Name: target.Path(), Alias: target.Text("alias")})
	}
	list := slices.Concat(n.List("select_list"), n.List("returning_list"))
	items := make([]item, len(list))
	for i, expression := range list {
		items[i] = item{node: expression, first: -1, last: -1}
		w.reached = append(w.reached, &items[i])
		w.node(expression, scope{in: s.in, ctes: s.ctes, alias: expression.Text("alias"), listed: true})
		w.reached = w.reached[:len(w.reached)-1]
	}
	if n.Child("table") != nil { // The stars of RETURNING are the target's alone.
		s.in.Stars = nil
	}
	if !outer.nameless {
		s.in.items = items
	}
	branches := len(w.Selects)
	w.members(n, s, "cte_map", "select_list", "returning_list", "table", "table_ref", "modifiers")
	if i := slices.IndexFunc(w.Selects[branches:], func(branch *Select) bool { return branch.From != nil }); i >= 0 && n.Text("type") == "SET_OPERATION_NODE" {
		s.in = w.Selects[branches+i] // Its ORDER BY may repeat a column of a branch.
	}
	for _, modifier := range n.List("modifiers") {
		w.node(modifier, s)
	}
}

func (w *walker) join(n Node, s scope) {
	s.in.Natural = s.in.Natural || n.Text("ref_type") == "NATURAL"
	for _, name := range n.Texts("using_columns") {
		w.column(&Column{In: s.in, Start: -1, Name: syntax.Name{name}, Unplaced: true})
	}
	w.members(n, s, "right")
	s.concealed = s.concealed || n.Text("join_type") == "SEMI" || n.Text("join_type") == "ANTI"
	w.node(n.Child("right"), s)
}

func (w *walker) table(n Node, s scope) {
	t := &Table{In: s.in, Start: w.place(n), Alias: n.Text("alias"), Concealed: s.concealed, Name: n.Path()}
	s.in.From = append(s.in.From, t)
	function := n.Child("function")
	if w.members(n, s, "function"); function != nil {
		t.Name, t.Call = function.Path(), true
		w.members(function, s)
	}
	if t.Start < 0 || t.Name == nil || !t.Call && len(t.Name) == 1 && slices.Contains(s.ctes, strings.ToLower(t.Name[0])) {
		return
	}
	tokens := w.Tokens
	if tokens.At(t.Start + 1).Is(":") { // alias: table
		t.Start += 2
	}
	if tokens.At(t.Start).Is("LATERAL") {
		t.Start++
	}
	t.Literal, t.Bare = tokens.At(t.Start).Kind == syntax.String, isBare(tokens, t.Start)
	if t.End = t.Start + 2*len(t.Name) - 1; t.Call {
		if !tokens.At(t.End).Is("(") {
			return
		}
		closing := tokens.Closing(t.End)
		t.Arguments, t.End = tokens[t.End+1:closing], closing+1
		w.Calls = append(w.Calls, Call{t.Start, t.Start + 2*len(t.Name) - 1, t.Name})
	}
	if t.Travel = tokens.TravelAt(t.End); t.Travel == nil {
		_, afterAlias := tokens.AliasAt(t.End)
		t.Travel = tokens.TravelAt(afterAlias)
	}
	w.Tables = append(w.Tables, t)
}

func (w *walker) expression(n Node, s scope) {
	start, class := w.place(n), n.Text("class")
	if alias := n.Text("alias"); alias != "" && class != "TYPE" {
		w.Aliases[strings.ToLower(alias)] = true
	}
	switch name := syntax.Name(n.Path()); class {
	case "COLUMN_REF":
		if name = n.Texts("column_names"); start >= 0 && w.Tokens[start].Names(name[0]) {
			w.column(&Column{In: s.in, Start: start, Name: name, Unplaced: strings.EqualFold(s.alias, name.Last())})
		}
	case "FUNCTION", "WINDOW":
		if end := start + 2*len(name) - 1; start >= 0 && name != nil && w.Tokens.At(end-1).Names(name.Last()) && w.Tokens.At(end).Is("(") {
			if w.Calls = append(w.Calls, Call{start, end, name}); len(name) > 1 { // x.f() may call f on the column x.
				w.column(&Column{In: s.in, Start: start, Name: name.Qualifier(), Unplaced: true})
			}
		}
	case "TYPE":
		w.Types[strings.ToLower(n.Text("type_name"))] = true
	case "POSITIONAL_REFERENCE":
		s.in.Positional = s.in.Positional || start >= 0
	case "STAR":
		if w.star(n, start, s) {
			return
		}
	}
	s.nameless, s.listed = class == "SUBQUERY", false
	w.members(n, s)
}

func (w *walker) column(c *Column) {
	w.Columns, c.In.Columns = append(w.Columns, c), append(c.In.Columns, c)
}

// star reports whether it has dealt with the node's members too.
func (w *walker) star(n Node, start int, s scope) bool {
	_, _, written := n.extent()
	star, picker := Star{Start: start, Table: n.Text("relation_name")}, n.Child("expr")
	if picker != nil {
		_, _, ownFunction := picker.extent()
		star.Pattern, star.Lambda = picker.Text("class") == "CONSTANT", picker.Text("function_name") == "list_filter" && !ownFunction
	}
	if (picker == nil || star.Pattern || star.Lambda) && (start >= 0 || !written && s.listed) {
		s.in.Stars = append(s.in.Stars, star)
	}
	if start >= 0 && picker == nil {
		w.excluded(w.StarAt(star)+1, s)
	}
	return star.Lambda
}

// excluded reports the qualified columns of an EXCLUDE that starts at a token, which the tree does not place.
func (w *walker) excluded(at int, s scope) {
	if !w.Tokens.At(at).Is("EXCLUDE") {
		return
	}
	for at++; ; {
		listed := w.Tokens.At(at).Is("(", ",")
		if listed {
			at++
		}
		name, end := w.Tokens.NameAt(at)
		if len(name) > 1 {
			w.column(&Column{In: s.in, Start: at, Name: name})
		}
		if at = end; !listed || !w.Tokens.At(at).Is(",") {
			return
		}
	}
}
