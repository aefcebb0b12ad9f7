package ast

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/syntax"
)

// Tree is what a statement names. Its places are indexes of Tokens.
type Tree struct {
	Tokens  syntax.Tokens
	Tables  []*Table // in the order of the text, as are the next two
	Columns []*Column
	Calls   []Call
	Selects []*Select
	// These hold names in lower case.
	Types, Aliases, CTEs map[string]bool
	// FindsColumns says that a PIVOT reads its table to find its columns, while it is being bound.
	FindsColumns bool
}

// Table is an item of a FROM clause. Those of Tree.Tables read a table, a file or a table function, and not a CTE.
type Table struct {
	In         *Select
	Start, End int // the name or call
	Name       syntax.Name
	Literal    bool          // the name is a string, as in FROM 'file.csv'
	Call       bool          // the name is a function's
	Arguments  syntax.Tokens // of a call
	Alias      string        // "" if it has none
	Travel     *syntax.Travel
	Bare       bool // it follows a keyword such as SUMMARIZE, where no alias may stand
	Concealed  bool // it is on the right of a SEMI or ANTI join, which no star shows
}

// Called is the name by which the query knows the table.
func (t *Table) Called() string {
	if t.Alias != "" || t.Name == nil {
		return t.Alias
	}
	return t.Name.Last()
}

// Column is a name in an expression, or in USING.
type Column struct {
	In    *Select
	Start int // -1 in USING
	Name  syntax.Name
	// Unplaced says that DuckDB would not tell where it is, if it found no such column.
	Unplaced bool
}

// Call is the name of a function that is called.
type Call struct {
	Start, End int
	Name       syntax.Name
}

// Star is *, table.* or COLUMNS(…).
type Star struct {
	Start   int // -1 if the SELECT has no list
	Table   string
	Pattern bool // it is COLUMNS with a regular expression
	Lambda  bool // it is COLUMNS with a lambda
}

// Select is a SELECT, or anything else with tables of its own.
type Select struct {
	Outer      *Select
	From       []*Table
	Stars      []Star
	Columns    []*Column
	Natural    bool // it has a NATURAL join
	Positional bool // it names a column as #1
	// InExpression says that it is part of a subquery of an expression, such as IN.
	InExpression bool

	node  Node
	items []item
}

// Nearest returns the tables that match in the closest SELECT, from this one outward, that has any.
func (s *Select) Nearest(matches func(*Table) bool) (tables []*Table) {
	for ; s != nil && tables == nil; s = s.Outer {
		for _, t := range s.From {
			if matches(t) {
				tables = append(tables, t)
			}
		}
	}
	return tables
}

// Mentions reports whether any part of a column's name in this SELECT is the name.
func (s *Select) Mentions(name string) bool {
	return slices.ContainsFunc(s.Columns, func(c *Column) bool {
		return slices.ContainsFunc(c.Name, func(part string) bool { return strings.EqualFold(part, name) })
	})
}

// Parse has DuckDB parse the queries and expressions of a statement of any kind.
func Parse(ctx context.Context, parser Parser, tokens syntax.Tokens) (*Tree, error) {
	tree := &Tree{Tokens: tokens.Numbered(), Types: map[string]bool{}, Aliases: map[string]bool{}, CTEs: map[string]bool{}}
	if !mayName(tokens) {
		return tree, nil
	}
	queries := tree.respelled(blanked(thinned(queriesOf(tree.Tokens))))
	if len(queries) == 0 {
		return tree, nil
	}
	root, err := parser.Tree(ctx, queries.String())
	if err != nil {
		return nil, err
	}
	(&walker{Tree: tree, tokenAt: queries.Locator()}).members(root, scope{in: &Select{}})
	slices.SortFunc(tree.Tables, func(a, b *Table) int { return cmp.Compare(a.Start, b.Start) })
	slices.SortFunc(tree.Columns, func(a, b *Column) int { return cmp.Compare(a.Start, b.Start) })
	slices.SortFunc(tree.Calls, func(a, b Call) int { return cmp.Compare(a.Start, b.Start) })
	// DuckDB copies some expressions, such as the subject of a CASE.
	tree.Tables = slices.CompactFunc(tree.Tables, func(a, b *Table) bool { return a.Start == b.Start })
	tree.Calls = slices.CompactFunc(tree.Calls, func(a, b Call) bool { return a.Start == b.Start })
	return tree, nil
}

// Whole returns the nodes of a statement's queries with every constant as it is, and a function that gives the index of a node's first token, or -1.
func Whole(ctx context.Context, parser Parser, tokens syntax.Tokens) (root Node, place func(Node) int, err error) {
	queries := queriesOf(tokens.Numbered())
	root, err = parser.Tree(ctx, queries.String())
	return root, (&walker{tokenAt: queries.Locator()}).place, err
}

// mayName is false for constants alone, whose tree would tell nothing.
func mayName(tokens syntax.Tokens) bool {
	return slices.ContainsFunc(tokens, func(t syntax.Token) bool {
		return t.Kind == syntax.QuotedName || t.Kind == syntax.Word && !t.Is("SELECT", "VALUES", "NULL", "TRUE", "FALSE", "DEFAULT", "DATE", "TIMESTAMP")
	})
}
