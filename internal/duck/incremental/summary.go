package incremental

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck/ast"
)

// Summary is a query that groups rows, taken apart. Its state has a row for each group: the keys, and then the partial aggregates.
// The query's columns follow from the state, and a group's new state from its old one and from those of the rows that came and went.
type Summary struct {
	// Distinct says that every column is a key. Name must then be told how many there are.
	Distinct bool
	// Keys has, for each, the index of the query's column that shows it, or -1.
	Keys     []int
	Partials []Partial // the first counts the group's rows
	// Global says that there is one group, even with no rows.
	Global bool
	// Columns are the query's, as expressions on the state.
	Columns []string

	rows relation // with the keys and the partials' arguments, by their names
}

// Partial is count, sum, min or max of an argument.
type Partial struct{ Function, argument string }

// KeyName and PartialName give the columns of a state.
func KeyName(i int) string { return fmt.Sprintf(`"eider$k%d"`, i) }

// PartialName is KeyName for a partial aggregate.
func PartialName(i int) string { return fmt.Sprintf(`"eider$p%d"`, i) }

// Name completes the summary of a SELECT DISTINCT.
func (s *Summary) Name(columns int) {
	if !s.Distinct || s.Keys != nil {
		return
	}
	for i := range columns {
		s.Keys, s.Columns = append(s.Keys, i), append(s.Columns, KeyName(i))
	}
	s.Partials = []Partial{{"count", "*"}}
	s.rows = selection{head: "SELECT * FROM ", middle: " WHERE ", from: subquery{s.rows, ` AS "eider$row"(` + strings.Join(s.Columns, ", ") + ")"}}
}

// KeyNames lists the state's first columns.
func (s *Summary) KeyNames() (names []string) {
	for i := range s.Keys {
		names = append(names, KeyName(i))
	}
	return names
}

// GroupBy ends a query that has a row for each group.
func (s *Summary) GroupBy() string {
	if s.Global {
		return ""
	}
	return " GROUP BY " + strings.Join(s.KeyNames(), ", ")
}

// Among is a FROM clause's end that keeps the rows whose keys are those of a row of a query.
func (s *Summary) Among(query string) string {
	conditions := []string{"true"}
	for _, key := range s.KeyNames() {
		conditions = append(conditions, "own."+key+" IS NOT DISTINCT FROM wanted."+key)
	}
	return " AS own SEMI JOIN (" + query + ") AS wanted ON " + strings.Join(conditions, " AND ")
}

func (s *Summary) stateOf(from string) string {
	items := s.KeyNames()
	for i, p := range s.Partials {
		items = append(items, p.Function+"("+p.argument+") AS "+PartialName(i))
	}
	return "SELECT " + strings.Join(items, ", ") + " FROM " + from + s.GroupBy()
}

// State is a query for that of the tables as they are now. Unless only is empty, it has just the groups whose keys that query gives.
func (s *Summary) State(t Tables, only string) string {
	from := "(" + s.rows.at(t, After) + ")"
	if only != "" && !s.Global {
		from += s.Among(only)
	}
	return s.stateOf(from)
}

// Changes returns queries for the states of the rows that came and of those that went. Either may be empty.
func (s *Summary) Changes(t Tables) (come, gone string) {
	terms := s.rows.change(t)
	side := func(minus bool) string {
		if own := slices.DeleteFunc(slices.Clone(terms), func(term Term) bool { return term.Minus != minus }); len(own) > 0 {
			return s.stateOf("(" + anyOf(own) + ")")
		}
		return ""
	}
	return side(false), side(true)
}

// splitter takes a grouping SELECT apart.
type splitter struct {
	*deriver
	*Summary
	keys, arguments []string
	values          []string // of the aggregates, as expressions on the state
}

// summary returns nil for a SELECT that leaves groups out, whose state could not be kept.
func (d *deriver) summary(n ast.Node, from relation) *Summary {
	items := n.List("select_list")
	if n["having"] != nil || slices.ContainsFunc(items, func(item ast.Node) bool {
		return !holds(item, isAggregate) && usesAggregateAlias(item, n) || holds(item, isAggregate) && holds(item, isClass("LAMBDA"))
	}) {
		return nil
	}
	s := &splitter{deriver: d, Summary: &Summary{Partials: []Partial{{"count", "*"}}, Global: len(keysOf(n)) == 0}}
	if s.Global && n.Text("aggregate_handling") != "STANDARD_HANDLING" { // DuckDB may group by a constant.
		return nil
	}
	s.Columns = make([]string, len(items))
	for i, item := range items {
		if isPlain(item) {
			s.Columns[i] = s.key(item, i)
		}
	}
	for _, key := range keysOf(n) {
		s.key(key, -1)
	}
	for i, item := range items {
		if !isPlain(item) {
			s.Columns[i] = d.expression(s.replaced(map[string]any(item)).(map[string]any))
		}
	}
	if s.Global && s.keys != nil { // Such a name can only be an alias.
		return nil
	}
	for i, value := range slices.Backward(s.values) {
		for j := range s.Columns {
			name := fmt.Sprintf("eider$v%d", i)
			s.Columns[j] = strings.NewReplacer(`"`+name+`"`, value, name, value).Replace(s.Columns[j])
		}
	}
	more := []string{"1 AS " + groupColumn}
	for i, key := range s.keys {
		more = append(more, key+" AS "+KeyName(i))
	}
	for i, argument := range s.arguments {
		more = append(more, argument+" AS "+argumentName(i))
	}
	s.rows = d.ungrouped(n, from, more)
	return s.Summary
}

func argumentName(i int) string { return fmt.Sprintf(`"eider$a%d"`, i) }

func intern[T comparable](list *[]T, item T) int {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
	return slices.Index(*list, item)
}

// key makes a key of something that is the same for all the rows of a group, which leaves the groups as they are.
func (s *splitter) key(e ast.Node, shownAt int) string {
	i := intern(&s.keys, s.expression(e))
	if i == len(s.Keys) {
		s.Keys = append(s.Keys, shownAt)
	}
	return KeyName(i)
}

// replaced returns a part of an item with columns of the state in the place of its aggregates and keys.
func (s *splitter) replaced(member any) any {
	switch member := member.(type) {
	case []any:
		items := make([]any, len(member))
		for i := range items {
			items[i] = s.replaced(member[i])
		}
		return items
	case map[string]any:
		n := ast.Node(member)
		switch {
		case isAggregate(n):
			return named(column(fmt.Sprintf("eider$v%d", intern(&s.values, s.aggregate(n)))), n.Text("alias"))
		case n.Text("class") != "" && isPlain(n):
			return named(column(strings.Trim(s.key(n, -1), `"`)), n.Text("alias"))
		}
		copied := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(n)) {
			copied[key] = s.replaced(n[key])
		}
		return copied
	}
	return member
}

// aggregate returns an expression on the state for one.
func (s *splitter) aggregate(call ast.Node) string {
	argument := "1"
	if given := call.Arguments(); given != nil {
		argument = s.expression(given[0])
	}
	if filter := call.Child("filter"); filter != nil {
		argument = "CASE WHEN " + s.expression(filter) + " THEN " + argument + " END"
	}
	name := strings.ToLower(call.Text("function_name"))
	if argument == "1" && strings.HasPrefix(name, "count") {
		return PartialName(0)
	}
	argument = argumentName(intern(&s.arguments, argument))
	partial := func(function string) string { return PartialName(intern(&s.Partials, Partial{function, argument})) }
	switch name {
	case "sum":
		return "(CASE WHEN " + partial("count") + " > 0 THEN " + partial("sum") + " END)"
	case "avg", "mean":
		// As DuckDB does, it divides a decimal's digits once, by the count and the scale together.
		return fmt.Sprintf(`(CASE WHEN typeof(%s) LIKE 'DECIMAL%%' THEN CAST(replace(CAST(%[1]s AS VARCHAR), '.', '') AS DOUBLE) / `+
			`(nullif(%s, 0) * pow(10, length(split_part(CAST(%[1]s AS VARCHAR), '.', 2)))) ELSE CAST(%[1]s AS DOUBLE) / nullif(%[2]s, 0) END)`, partial("sum"), partial("count"))
	}
	return partial(strings.TrimSuffix(name, "_star"))
}
