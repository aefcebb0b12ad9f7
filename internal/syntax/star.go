package syntax

import "strings"

// Core returns the ends of the one SELECT that holds the token at i, without other branches of its UNION.
func (ts Tokens) Core(i int) (start, end int) {
	depth := 0
	for start = i; start > 0; start-- {
		t := ts[start-1]
		if t.closes() {
			depth++
		} else if t.opens() && depth > 0 {
			depth--
		} else if t.opens() && ts.startsCore(start) || depth == 0 && t.Is("UNION", "EXCEPT", "INTERSECT") {
			break
		}
	}
	end = len(ts)
	if ts.At(start - 1).opens() {
		end = ts.Closing(start - 1)
	}
	for at, depth := i, 0; at < end; at++ {
		switch t := ts[at]; {
		case t.opens():
			depth++
		case t.closes() && depth == 0 && ts.At(start-1).Is("UNION", "EXCEPT", "INTERSECT"), depth <= 0 && t.Is("UNION", "EXCEPT", "INTERSECT"):
			return start, at
		case t.closes():
			depth--
		}
	}
	return start, end
}

// startsCore tells a subquery's parenthesis from one around a join.
func (ts Tokens) startsCore(i int) bool {
	return ts.At(i).Is("SELECT", "FROM", "WITH") || ts[i:].Index("SELECT", "FROM") < len(ts)-i && ts.At(i).Is("(") && !ts.At(i-2).Is("FROM", "JOIN")
}

// Hidden is a column that a table has for one query only, and that its stars must leave out.
type Hidden struct{ Table, Column string }

// Hide returns the edits that keep columns out of the stars of the SELECT from start to end.
func (ts Tokens) Hide(start, end int, columns []Hidden) (edits []Edit) {
	core := ts[start:end]
	selectAt := core.Index("SELECT")
	if selectAt == len(core) {
		from := start + core.Index("FROM")
		return []Edit{{from, from, SQL("SELECT * EXCLUDE (" + hiddenList(columns, "") + ")")}}
	}
	listEnd := start + selectAt + core[selectAt:].Index("FROM", "WHERE", "GROUP", "ORDER", "LIMIT")
	for i := start + selectAt; i < listEnd; i++ {
		if ts[i].Is("(") && ts.At(i+1).Is("SELECT", "FROM", "WITH") {
			i = ts.Closing(i)
		} else if ts[i].Is("*") && ts.isStar(i) {
			edits = append(edits, ts.exclude(i, columns)...)
		}
	}
	return edits
}

func (ts Tokens) isStar(i int) bool {
	before := ts.At(i - 1)
	if before.Is("(") {
		return ts.At(i - 2).Is("COLUMNS")
	}
	afterDistinctOn := before.Is(")") && (i+1 == len(ts) || ts.At(i+1).Is(",", "FROM", "EXCLUDE", "REPLACE", "RENAME"))
	return afterDistinctOn || before.Is("SELECT", "DISTINCT", "ALL", ",", ".") && !ts.At(i+1).Is("COLUMNS")
}

func (ts Tokens) exclude(star int, columns []Hidden) []Edit {
	table := ""
	if ts.At(star - 1).Is(".") {
		table = ts.At(star - 2).Value
	}
	list := hiddenList(columns, table)
	switch {
	case list == "":
		return nil
	case !ts.At(star + 1).Is("EXCLUDE"):
		return []Edit{{star + 1, star + 1, SQL("EXCLUDE (" + list + ")")}}
	case ts.At(star + 2).Is("("):
		return []Edit{{star + 3, star + 3, SQL(list + ",")}}
	}
	_, end := ts.NameAt(star + 2)
	return []Edit{{star + 2, end, SQL("(" + list + ", " + ts[star+2:end].String() + ")")}}
}

func hiddenList(columns []Hidden, table string) (list string) {
	for _, c := range columns {
		if table == "" || strings.EqualFold(c.Table, table) {
			list += ", " + Name{c.Table, c.Column}.SQL()
		}
	}
	return list[min(2, len(list)):]
}
