package ast

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/syntax"
)

// DuckDB gives the tree of a SELECT only. So a statement's tokens are put into SELECTs, where they keep their places.

// queriesOf returns SELECTs that hold the statement's queries, in the scope that they have there.
func queriesOf(ts syntax.Tokens) syntax.Tokens {
	first, verb := ts.At(0), ts.At(0)
	if first.Is("WITH") {
		verb = ts.At(ts.Index("INSERT", "UPDATE", "DELETE", "MERGE", "SELECT", "FROM"))
	}
	as := min(ts.Index("AS"), len(ts)-1)
	switch head := ts[:min(ts.Index("AS", "("), 6)]; {
	case verb.Is("MERGE"):
		return mergeQuery(ts)
	case verb.Is("INSERT", "UPDATE", "DELETE") || verb.Kind == syntax.Generated || verb.Kind == syntax.End && first.Is("WITH"):
		return slices.Concat(syntax.SQL(`WITH "eider$" AS (`), ts, syntax.SQL(") SELECT 1"))
	case first.Is("EXPLAIN"):
	case first.StartsQuery():
		return ts
	case first.Is("CALL"):
		return slices.Concat(syntax.SQL("FROM"), ts[1:])
	case ts.HasPrefix("SET", "VARIABLE") && len(ts) > 4:
		return slices.Concat(syntax.SQL("SELECT 1 WHERE"), ts[4:])
	case first.Is("CREATE") && head.Index("MACRO", "FUNCTION") < head.Index("TABLE", "VIEW"):
		return macroQueries(ts)
	case first.Is("CREATE") && head.Index("TABLE", "VIEW") < len(head) && ts.At(as+1).StartsQuery():
		query := ts[as+1:]
		for _, suffix := range [][]string{{"WITH", "DATA"}, {"WITH", "NO", "DATA"}} {
			if at := len(query) - len(suffix); at > 0 && query[at:].HasPrefix(suffix...) {
				return query[:at]
			}
		}
		return query
	}
	var queries syntax.Tokens
	for i := 0; i < len(ts); i++ {
		if ts[i].Is("(") && ts.At(i+1).StartsQuery() && !ts[i+1].Is("(", "DESC") {
			end := ts.Closing(i)
			queries, i = slices.Concat(queries, queriesOf(ts[i+1:end]), syntax.SQL(";")), end
		}
	}
	return queries
}

// macroQueries has one for each of a macro's overloads.
func macroQueries(ts syntax.Tokens) (queries syntax.Tokens) {
	for _, overload := range ts.Split(",") {
		body := overload[min(overload.Index("AS")+1, len(overload)):]
		switch startsOne := overload.HasPrefix("(") && overload.At(overload.Closing(0)+1).Is("AS"); {
		case queries != nil && !startsOne: // The comma was the body's own.
			queries = slices.Concat(queries[:len(queries)-1], syntax.SQL(","), overload, syntax.SQL(";"))
		case body.HasPrefix("TABLE"):
			queries = slices.Concat(queries, body[1:], syntax.SQL(";"))
		default:
			queries = slices.Concat(queries, syntax.SQL("SELECT 1 WHERE"), body, syntax.SQL(";"))
		}
	}
	return queries
}

func mergeQuery(ts syntax.Tokens) syntax.Tokens {
	parsed, _ := syntax.Parse(ts)
	s, isChange := parsed.(*syntax.RowChange)
	if !isChange || s.Table == nil || s.Source == nil {
		return nil
	}
	return changeQuery(s)
}

func changeQuery(s *syntax.RowChange) syntax.Tokens {
	expressions := append([]syntax.Tokens{s.Condition}, s.Returning.Split(",")...)
	for _, w := range s.Clauses {
		expressions = append(expressions, w.Condition, w.Message)
		for _, a := range w.Set {
			expressions = append(expressions, a.Value)
		}
	}
	list := syntax.SQL(`SELECT 1`)
	for _, e := range expressions {
		if len(e) > 0 {
			list = append(append(list, syntax.SQL(",")...), e...)
		}
	}
	target := s.Table.SQL()
	if s.Alias != "" {
		target += " AS " + syntax.ForceQuote(s.Alias)
	}
	if s.Source != nil {
		target += ","
	}
	return slices.Concat(s.With, syntax.SQL("SELECT (SELECT 1 FROM "+target), s.Source, syntax.SQL("WHERE EXISTS ("), list, syntax.SQL(")) AS merged"))
}

// thinned leaves all but the first of the constants out of long lists, whose trees would take far more memory than their text.
func thinned(ts syntax.Tokens) syntax.Tokens {
	const long = 5000
	var edits []syntax.Edit
	for i := 0; i < len(ts) && len(ts) > long; i++ {
		if !ts[i].Is("IN", "VALUES") || !ts.At(i+1).Is("(") {
			continue
		}
		at := i + 1
		if ts[i].Is("IN") {
			at++
		}
		if ts.At(at).StartsQuery() && !ts[at].Is("(") {
			continue
		}
		for at += ts[at:].Index(",", ")", "FROM", "SELECT", "ORDER", "ON", "RETURNING", "UNION"); ts.At(at).Is(","); {
			end := at + 1 + ts[at+1:].Index(",", ")")
			if item := ts[at+1 : end]; !mayName(item) && !slices.ContainsFunc(item, func(t syntax.Token) bool { return t.Kind == syntax.Generated }) {
				edits = append(edits, syntax.Edit{Start: at, End: end})
			}
			at = end
		}
		i = at
	}
	return ts.Apply(edits)
}

// blanked gives one value to the constants of a plain condition, so that queries which differ only there share a remembered tree.
func blanked(ts syntax.Tokens) syntax.Tokens {
	where := ts.Index("WHERE")
	if slices.ContainsFunc(ts[where:], func(t syntax.Token) bool { return t.StartsQuery() && !t.Is("(", "DESC") || t.Is("RETURNING") }) {
		return ts
	}
	ts = ts.Clone()
	for i := where; i < len(ts); i++ {
		ts[i].Text = cmp.Or(map[syntax.Kind]string{syntax.Number: "1", syntax.String: "'1'"}[ts[i].Kind], ts[i].Text)
	}
	return ts
}

// isBare reports whether a table that starts at i would be the whole of a query such as DESCRIBE t.
func isBare(ts syntax.Tokens, i int) bool {
	keyword, before := ts.At(i-1), ts.At(i-2)
	if keyword.Is("TABLE") {
		return !before.Is(".", "INTO")
	}
	return keyword.Is("DESCRIBE", "DESC", "SHOW", "SUMMARIZE") && (i == 1 || before.Is("(", "AS", "DESCRIBE", "SUMMARIZE") || before.Kind == syntax.Generated)
}

// respelled leaves out or changes what DuckDB would not parse, or would parse and not place.
func (t *Tree) respelled(ts syntax.Tokens) syntax.Tokens {
	for i, token := range slices.Backward(ts) {
		if token.Kind == syntax.Generated && strings.Contains(strings.ToUpper(token.Text), "PIVOT") {
			ts = slices.Concat(ts[:i], syntax.Words(token.Text), ts[i+1:]) // It may hold a user's.
		}
	}
	var edits []syntax.Edit
	insert := func(at int, sql string) {
		edits = append(edits, syntax.Edit{Start: at, End: at, With: syntax.SQL(sql + " ")})
	}
	for i, token := range ts {
		if token.Kind != syntax.Word && token.Kind != syntax.QuotedName && token.Kind != syntax.String {
			continue
		}
		if travel := ts.TravelAt(i); travel != nil {
			edits = append(edits, syntax.Edit{Start: i, End: travel.End})
		}
		if isBare(ts, i) && (token.IsName() && !token.Is("VALUES") || token.Kind == syntax.String) {
			keyword := map[bool]string{false: "DESCRIBE FROM ", true: "FROM "}[ts[i-1].Is("TABLE")]
			edits = append(edits, syntax.Edit{Start: i - 1, End: i, With: syntax.SQL(keyword)})
		}
		if token.Is("PIVOT", "PIVOT_WIDER") {
			t.listPivotValues(ts, i, insert)
		}
	}
	slices.SortStableFunc(edits, func(a, b syntax.Edit) int { return a.Start - b.Start })
	return ts.Apply(edits)
}

// listPivotValues gives each column of a PIVOT a list of values. Without one DuckDB makes two statements of it.
func (t *Tree) listPivotValues(ts syntax.Tokens, pivot int, insert func(at int, sql string)) {
	rest := ts[pivot+1:]
	start, end := rest.Index("ON")+1, rest.Index(")", ";")
	if rest.HasPrefix("(") && rest[1:rest.Closing(0)].Index("FOR") < rest.Closing(0)-1 { // PIVOT (… FOR column IN …)
		start, end = 2+rest[1:].Index("FOR"), rest.Closing(0)
	}
	if start >= end {
		return
	}
	columns := rest[start:end]
	at := pivot + 1 + start
	for _, column := range columns[:columns.Index("USING", "GROUP", "ORDER", "LIMIT", "UNION", "EXCEPT", "INTERSECT")].Split(",") {
		switch in := column.Index("IN"); {
		case in == len(column):
			insert(at, "(")
			insert(at+in, ") IN (NULL)")
			t.FindsColumns = true
		case column.At(in+1).Is("(") && column.At(in+2).Is("SELECT", "FROM", "WITH"):
			insert(at+in+2, "NULL, (")
			insert(at+column.Closing(in+1), ")")
			t.FindsColumns = true
		}
		at += len(column) + 1
	}
}
