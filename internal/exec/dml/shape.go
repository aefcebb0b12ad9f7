package dml

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// A change's parameters and returned columns are found by binding queries that use its expressions as it does.

// InsertShape says what an INSERT takes and gives.
func InsertShape(st *query.Statement, s *syntax.Insert) (duck.Shape, error) {
	target := targetOf(s.Table, s.Alias)
	if !hasParameters(st.Tokens) {
		return returnedShape(st, s.With, s.Returning, target)
	} else if !isValues(s.Query) {
		return parametersOf(st, slices.Concat(s.With, syntax.Words("FROM ("), s.Query, syntax.Words(")"))), nil
	}
	filled, err := st.Shape(slices.Concat(syntax.Words("SELECT "+cmp.Or(strings.Join(syntax.QuoteAll(s.Columns), ", "), "*")+" FROM"), target))
	var set []syntax.Assignment
	shape := duck.Shape{Parameters: map[int]string{}}
	for _, row := range s.Query.Unwrap()[1:].Split(",") {
		for i, value := range row[1:max(1, len(row)-1)].Split(",") {
			if number, notNumber := strconv.Atoi(value.At(0).Value); i >= len(filled.Columns) || !hasParameters(value) {
				continue
			} else if len(value) == 1 && notNumber == nil {
				shape.Parameters[number] = filled.Columns[i].Type
			} else {
				set = append(set, syntax.Assignment{Column: syntax.Name{filled.Columns[i].Name}, Value: value})
			}
		}
	}
	if set != nil {
		maps.Copy(shape.Parameters, parametersOf(st, usingQuery(s.With, target, aliasFor(s.Table, s.Alias), []syntax.When{{Set: set}})).Parameters)
	}
	return shape, err
}

// ChangeShape says what an UPDATE, DELETE or MERGE takes and gives.
func ChangeShape(st *query.Statement, s *syntax.RowChange) (duck.Shape, error) {
	from := targetOf(s.Table, s.Alias)
	if !hasParameters(st.Tokens) {
		if s.Verb == "MERGE" && s.Returning.Mentions("merge_action") {
			from = syntax.Words("(SELECT *, '' AS merge_action FROM " + s.Table.SQL() + ") AS " + aliasFor(s.Table, s.Alias))
		}
		return returnedShape(st, s.With, s.Returning, from)
	}
	if s.Source != nil {
		from = slices.Concat(from, syntax.Words(","), s.Source)
	}
	return parametersOf(st, usingQuery(s.With, from, aliasFor(s.Table, s.Alias), append(slices.Clip(s.Clauses), syntax.When{Condition: s.Condition}))), nil
}

func aliasFor(table syntax.Name, alias string) string {
	return syntax.ForceQuote(cmp.Or(alias, table.Last()))
}

func targetOf(table syntax.Name, alias string) syntax.Tokens {
	if alias == "" {
		return syntax.Words(table.SQL())
	}
	return syntax.Words(table.SQL() + " AS " + syntax.ForceQuote(alias))
}

func hasParameters(tokens syntax.Tokens) bool {
	return slices.ContainsFunc(tokens, func(t syntax.Token) bool { return t.Kind == syntax.Parameter })
}

// usingQuery compares each new value with its column.
func usingQuery(with, from syntax.Tokens, alias string, clauses []syntax.When) syntax.Tokens {
	tokens := slices.Concat(with, syntax.Words("SELECT 1 FROM"), from, syntax.Words("WHERE true"))
	for _, w := range clauses {
		if hasParameters(w.Condition) {
			tokens = slices.Concat(tokens, syntax.Words("AND ("), w.Condition, syntax.Words(")"))
		}
		for _, a := range w.Set {
			if a.Column != nil && hasParameters(a.Value) {
				tokens = slices.Concat(tokens, syntax.Words("AND "+alias+"."+syntax.ForceQuote(a.Column.Last())+" = ("), a.Value, syntax.Words(")"))
			}
		}
	}
	return tokens
}

// parametersOf tells none if the query does not bind. What is wrong with the statement itself, running it will say.
func parametersOf(st *query.Statement, tokens syntax.Tokens) duck.Shape {
	shape, err := st.Shape(tokens)
	st.NoteAbort(err)
	return duck.Shape{Parameters: shape.Parameters}
}

func returnedShape(st *query.Statement, with, list, from syntax.Tokens) (duck.Shape, error) {
	if list == nil {
		return duck.Shape{}, nil
	}
	return st.Shape(slices.Concat(with, syntax.Words("SELECT"), list, syntax.Words("FROM"), from))
}
