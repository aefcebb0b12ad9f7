package ast

import (
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/syntax"
)

// Reach is all that a statement names, for those who must miss nothing. Unlike a Tree it leaves out no node for its scope or its place.
type Reach struct {
	Tables         []syntax.Name // a CTE counts as one
	TableFunctions []TableCall
	Functions      []string // in lower case, with no schema
	// Queries holds the kinds of its queries, such as SELECT_NODE.
	Queries []string
	// Parsed says, for each token, whether DuckDB was given it.
	Parsed []bool
}

// TableCall is a call of a table function.
type TableCall struct {
	Name string // in lower case, with no schema
	// First is the first argument, if that is given by position and is a constant.
	First string
}

// ReachOf has DuckDB parse the queries and expressions of a statement of any kind.
func ReachOf(ctx context.Context, parser Parser, tokens syntax.Tokens) (*Reach, error) {
	tree, reach := &Tree{Tokens: tokens.Numbered()}, &Reach{Parsed: make([]bool, len(tokens))}
	queries := tree.respelled(blanked(thinned(piecesOf(tree.Tokens))))
	if len(queries) == 0 {
		return reach, nil
	}
	for _, t := range queries {
		if t.Place > 0 {
			reach.Parsed[t.Place-1] = true
		}
	}
	root, err := parser.Tree(ctx, queries.String())
	if err == nil {
		reach.add(root)
	}
	return reach, err
}

// piecesOf is queriesOf, also for the changes that only eider's grammar has.
func piecesOf(ts syntax.Tokens) syntax.Tokens {
	switch parsed, _ := syntax.Parse(ts); s := parsed.(type) {
	case *syntax.RowChange:
		return changeQuery(s)
	case *syntax.Insert:
		rest := &syntax.RowChange{Target: s.Target, With: s.With, Condition: s.Replace, Returning: s.Returning}
		if s.OnConflict != nil {
			rest.Clauses = []syntax.When{*s.OnConflict}
		}
		if s.Query == nil {
			return changeQuery(rest)
		}
		return slices.Concat(changeQuery(rest), syntax.SQL(`; WITH "eider$" AS (INSERT INTO t`), s.Query, syntax.SQL(") SELECT 1"))
	}
	return queriesOf(ts)
}

func (r *Reach) add(n Node) {
	name := syntax.Name(n.Path())
	switch kind, class := n.Text("type"), n.Text("class"); {
	case class == "FUNCTION" || class == "WINDOW":
		r.Functions = append(r.Functions, strings.ToLower(n.Text("function_name")))
	case class != "":
	case kind == "TABLE_FUNCTION":
		call := TableCall{Name: strings.ToLower(n.Child("function").Text("function_name"))}
		if arguments := n.Child("function").List("arguments"); len(arguments) > 0 && arguments[0].Text("name") == "" {
			call.First = arguments[0].Child("expression").Child("literal").Text("text")
		}
		r.TableFunctions = append(r.TableFunctions, call)
	case (kind == "BASE_TABLE" || kind == "SHOW_REF") && name != nil:
		r.Tables = append(r.Tables, name)
	case strings.HasSuffix(kind, "_NODE"):
		r.Queries = append(r.Queries, kind)
	}
	for _, member := range n {
		for child := range nodesIn(member) {
			r.add(child)
		}
	}
}
