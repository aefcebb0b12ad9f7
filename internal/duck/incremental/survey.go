package incremental

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/syntax"
)

// Found is what a name in a FROM clause means: one of the caller's tables, a view, or something that it cannot follow.
type Found struct {
	Table int
	// View, if not nil, is a query whose names Inner finds.
	View  ast.Node
	Inner Finder
	// Volatile, if not empty, completes "it reads …".
	Volatile string
}

// Finder looks a name up.
type Finder func(syntax.Name) (Found, error)

// Query is one whose views and CTEs are spelled out.
type Query struct {
	// Volatile, if not empty, says why its result can change though its tables do not.
	Volatile string
	// Functions are those that it calls, in lower case.
	Functions map[string]bool

	root    ast.Node
	names   map[string]bool // that its expressions mention, in lower case
	bare    map[string]bool // those of them that have no qualifier
	rows    []string        // by which an expression could take a table's whole row
	anyName bool
}

const (
	leafType = "EIDER_LEAF"
	// mostTables bounds the tables of a query, with each use of a view or a CTE counted. The terms' text grows with its square.
	mostTables = 64
)

var (
	pureTableFunctions = []string{"range", "generate_series", "unnest", "json_each", "json_tree"}
	impureKeywords     = []string{"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "current_user", "session_user", "current_role", "current_schema", "current_catalog"}
)

// Survey finds what the one statement of a parse tree reads and calls.
func Survey(tree ast.Node, find Finder) (*Query, error) {
	q := &Query{Functions: map[string]bool{}, names: map[string]bool{}, bare: map[string]bool{}}
	root, err := q.copy(map[string]any(QueryOf(tree)), find, nil)
	q.root, _ = root.(map[string]any)
	q.anyName = q.anyName || slices.ContainsFunc(q.rows, func(alias string) bool { return q.bare[alias] })
	return q, err
}

// QueryOf returns the query of a parse tree's first statement.
func QueryOf(tree ast.Node) ast.Node { return append(tree.List("statements"), nil)[0].Child("node") }

// MayUse reports whether the query may need a column of one of its tables.
func (q *Query) MayUse(column string) bool { return q.anyName || q.names[strings.ToLower(column)] }

// ReadsSeveral reports whether the query has more than one table, or one more than once.
func (q *Query) ReadsSeveral() bool { return len(q.rows) > 1 }

func (q *Query) unstable(why string) { q.Volatile = cmp.Or(q.Volatile, why) }

// copy returns a member of a node without its places, and with each name of a table replaced.
func (q *Query) copy(member any, find Finder, ctes map[string]ast.Node) (_ any, err error) {
	switch member := member.(type) {
	case []any:
		items := make([]any, len(member))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = q.copy(member[i], find, ctes)
		}
		return items, err
	case map[string]any:
		n := ast.Node(member)
		if ctes, err = q.define(n, find, ctes); err != nil {
			return nil, err
		}
		if q.note(n); n.Text("type") == "BASE_TABLE" {
			return q.table(n, find, ctes)
		}
		copied := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(n)) {
			if key == "cte_map" {
				copied[key] = map[string]any{}
			} else if !strings.HasPrefix(key, "query_location") && err == nil {
				copied[key], err = q.copy(n[key], find, ctes)
			}
		}
		return copied, err
	}
	return member, nil
}

// define adds the CTEs of a query to those around it.
func (q *Query) define(n ast.Node, find Finder, outer map[string]ast.Node) (map[string]ast.Node, error) {
	own := n.Child("cte_map").List("map")
	if own == nil && n.Text("type") != "RECURSIVE_CTE_NODE" {
		return outer, nil
	}
	ctes := map[string]ast.Node{}
	if maps.Copy(ctes, outer); n.Text("type") == "RECURSIVE_CTE_NODE" {
		ctes[strings.ToLower(n.Text("cte_name"))] = ast.Node{}
	}
	for _, cte := range own {
		query, err := q.copy(map[string]any(cte.Child("value").Child("query_node")), find, ctes)
		if err != nil {
			return nil, err
		}
		defined := ast.Node{"node": query}
		if columns := cte.Child("value")["aliases"]; columns != nil {
			q.anyName, defined = true, ast.Node{"node": selectAll(map[string]any{"type": "SUBQUERY", "alias": cte.Text("key"), "subquery": map[string]any(defined), "column_name_alias": columns})}
		}
		ctes[strings.ToLower(cte.Text("key"))] = defined
	}
	return ctes, nil
}

func selectAll(from map[string]any) map[string]any {
	return map[string]any{
		"type": "SELECT_NODE", "cte_map": map[string]any{}, "aggregate_handling": "STANDARD_HANDLING",
		"select_list": []any{map[string]any{"class": "STAR", "type": "STAR"}}, "from_table": from,
	}
}

func (q *Query) note(n ast.Node) {
	for _, name := range slices.Concat(n.Texts("column_names"), n.Texts("using_columns")) {
		q.names[strings.ToLower(name)] = true
	}
	if names := n.Texts("column_names"); len(names) == 1 {
		q.bare[strings.ToLower(names[0])] = true
	}
	name := strings.ToLower(n.Text("function_name"))
	switch names := n.Texts("column_names"); {
	case n.Text("class") == "STAR", n.Text("class") == "POSITIONAL_REFERENCE", n.Text("ref_type") == "NATURAL", n["column_name_alias"] != nil:
		q.anyName = true
	case n.Text("class") == "FUNCTION" && !slices.Contains(pureTableFunctions, name):
		q.Functions[name] = true
	case len(names) == 1 && slices.Contains(impureKeywords, strings.ToLower(names[0])):
		q.unstable("it reads " + strings.ToLower(names[0]))
	}
	if called := strings.ToLower(n.Child("function").Text("function_name")); n.Text("type") == "TABLE_FUNCTION" && !slices.Contains(pureTableFunctions, called) {
		q.unstable("it reads the table function " + called)
	} else if n["sample"] != nil || n.Text("type") == "SHOW_REF" {
		q.unstable("it takes a sample, or describes something")
	}
}

func (q *Query) table(n ast.Node, find Finder, ctes map[string]ast.Node) (any, error) {
	name := syntax.Name(n.Path())
	item := map[string]any{"type": "SUBQUERY", "alias": cmp.Or(n.Text("alias"), name.Last()), "column_name_alias": n["column_name_alias"]}
	if cte, defined := ctes[strings.ToLower(name[0])]; defined && len(name) == 1 {
		item["subquery"] = map[string]any(cte)
		return item, nil
	}
	found, err := find(name)
	switch {
	case err != nil:
		return nil, err
	case found.Volatile != "":
		q.unstable("it reads " + found.Volatile)
	case n["at_clause"] != nil:
		q.unstable("it reads the history of " + name.Quoted())
	case found.View != nil:
		query, err := q.copy(map[string]any(found.View), found.Inner, nil)
		item["subquery"] = map[string]any{"node": query}
		return item, err
	}
	item["type"], item["table"] = leafType, found.Table
	q.rows = append(q.rows, strings.ToLower(item["alias"].(string)))
	return item, nil
}

// Spelled is the query's tree, with no view or CTE left in it.
func (q *Query) Spelled() ast.Node { return q.root }
