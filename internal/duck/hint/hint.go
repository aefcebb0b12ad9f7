// Package hint finds, in a query's parse tree, what lets a table be read less than its filters say: the query takes only counts
// and extremes of it, or only its first rows, or only the rows that match another table's.
//
// A hint never changes an answer. Names are resolved only where DuckDB's rules leave no choice, and the query must be one that binds.
// Whatever is not understood gives no hint.
package hint

import (
	"slices"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
)

// Known is what the statement knows of the names in a query.
type Known interface {
	// Table describes an item of a FROM clause, if that scans a lake's table.
	Table(item ast.Node) *Table
	// Columns names those of a query, or is nil if it does not bind by itself.
	Columns(query ast.Node) []string
	// Nature is Pure also for a function whose value is fixed for the transaction, and 0 for one that is not DuckDB's own.
	Nature(function string) duck.Nature
	// Setting is the value of one of DuckDB's.
	Setting(name string) string
	// Parameter is the value of one.
	Parameter(name string) any
}

// Table is one place where a query scans a table. Find adds the hints.
type Table struct {
	Scan *duck.Scan
	// Wanted says that the table is large enough for hints.
	Wanted bool

	// Summary, if not nil, holds once each of Counts has become a sum of weights.
	Summary *duck.Summary
	Counts  []Count
	// Tops says that a row matters only if it does for one of them.
	Tops []duck.Top
	// Unfiltered says that no condition stands between the table and its summary.
	Unfiltered bool
	// Matches all hold for each row that matters.
	Matches []Match

	alone *leaf // if the table is the only one of its SELECT
}

// Find adds hints to the tables of a tree.
func Find(root ast.Node, known Known) {
	walk(root, nil, func(n ast.Node, visible ctes) bool {
		if n.Text("type") == "SELECT_NODE" {
			s := newSelection(n, visible, known)
			s.findMatches()
			if l := s.alone(); l != nil && !s.findSummary(l) {
				s.findTop(l)
			}
		}
		return n.Text("type") != "RECURSIVE_CTE_NODE"
	})
}

// ctes are the entries of the WITH clauses around a node, outermost first.
type ctes []ast.Node

// hide reports whether a table's name is that of one of them.
func (c ctes) hide(table ast.Node) bool {
	return slices.ContainsFunc(c, func(entry ast.Node) bool { return names(table, entry) })
}

func names(table, entry ast.Node) bool {
	path := table.Path()
	return table.Text("type") == "BASE_TABLE" && len(path) == 1 && same(path[0], entry.Text("key"))
}

// walk visits a node and, if visit returns true, all that it holds.
func walk(n ast.Node, visible ctes, visit func(ast.Node, ctes) bool) {
	for _, entry := range n.Child("cte_map").List("map") {
		walk(entry.Child("value"), visible, visit)
		visible = append(slices.Clip(visible), entry)
	}
	if visit(n, visible) {
		for child := range n.Children("cte_map") {
			walk(child, visible, visit)
		}
	}
}

// has reports whether a node is or holds one that passes a test.
func has(n ast.Node, test func(ast.Node) bool) (found bool) {
	walk(n, nil, func(n ast.Node, _ ctes) bool {
		found = found || test(n)
		return !found
	})
	return found
}

func hasClass(n ast.Node, classes ...string) bool {
	return has(n, func(n ast.Node) bool { return slices.Contains(classes, n.Text("class")) })
}

// same compares names as DuckDB does, which ignores case in ASCII only.
func same(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) {
		if lower := a[i] | ' '; a[i] != b[i] && (lower != b[i]|' ' || lower < 'a' || lower > 'z') {
			return false
		}
	}
	return true
}

func index(names []string, name string) int {
	return slices.IndexFunc(names, func(other string) bool { return same(other, name) })
}
