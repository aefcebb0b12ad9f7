package syntax

import (
	"slices"
	"strings"
)

// Reference is a place where a query reads a table, a file or a table function.
type Reference struct {
	Start, End int // the tokens of the name or call
	Name       Name
	Literal    bool   // the name is a string, as in FROM 'file.csv'
	Call       bool   // the name is a function's
	Arguments  Tokens // of a call
	Alias      string // "" if it has none
	Bare       bool   // it follows a keyword such as SUMMARIZE, where no alias may stand
	Travel     *Travel
}

// Travel is an AT (…) or AS OF clause.
type Travel struct {
	Start, End int    // its tokens
	Unit       string // in upper case: VERSION, TIMESTAMP or OFFSET
	Value      Tokens
}

// scope is the state of the search inside one pair of brackets.
type scope struct {
	inFrom    bool
	special   bool // the arguments of EXTRACT or the like, where FROM names no table
	recursive bool
	ctes      []string
	defining  string // the CTE whose body the scope is
}

// References finds the tables that a statement reads, leaving out its CTEs.
func References(ts Tokens) []Reference {
	f := finder{tokens: ts, scopes: []scope{{}}}
	for i := 0; i < len(ts); i++ {
		i = f.step(i)
	}
	return f.found
}

type finder struct {
	tokens      Tokens
	scopes      []scope
	found       []Reference
	expectTable bool
	bare        bool
}

// step looks at the token at i, and returns the index of the last token it used.
func (f *finder) step(i int) int {
	ts, top := f.tokens, &f.scopes[len(f.scopes)-1]
	t, previous := ts[i], ts.At(i-1)
	expected, bare := f.expectTable, f.bare
	f.expectTable, f.bare = false, false
	startsQuery := i == 0 || previous.Is("(", ")", "AS", "EXPLAIN", "ANALYZE", "UNION", "ALL", "EXCEPT", "INTERSECT", "SUMMARIZE", "DESCRIBE")
	switch {
	case t.opens():
		f.expectTable = expected
		inner := scope{inFrom: expected, special: previous.Is("EXTRACT", "TRIM", "SUBSTRING", "OVERLAY"), defining: ts.cteBefore(i)}
		if top.recursive && inner.defining != "" {
			top.ctes = append(top.ctes, inner.defining)
		}
		f.scopes = append(f.scopes, inner)
	case t.closes() && len(f.scopes) > 1:
		if f.scopes = f.scopes[:len(f.scopes)-1]; top.defining != "" {
			outer := &f.scopes[len(f.scopes)-1]
			outer.ctes = append(outer.ctes, top.defining)
		}
	case t.Kind == Word && ts.isLabel(i):
	case t.Is("RECURSIVE") && previous.Is("WITH"):
		top.recursive = true
	case t.Is("FROM") && !top.special && !ts.isDistinctFrom(i), t.Is("JOIN"):
		top.inFrom, f.expectTable = true, true
	case t.Is("TABLE") && previous.Is(")", "NAME", "DISTINCT") && ts.At(i+1).IsName(), startsQuery && t.Is("TABLE", "SUMMARIZE", "DESCRIBE", "DESC", "SHOW", "PIVOT", "UNPIVOT") && ts.At(i+1).Kind != Symbol && !previous.Is(")"):
		top.inFrom, f.expectTable, f.bare = false, true, !t.Is("PIVOT", "UNPIVOT")
	case t.Is("SELECT", "WHERE", "GROUP", "HAVING", "QUALIFY", "WINDOW", "ORDER", "LIMIT", "OFFSET", "UNION", "EXCEPT", "INTERSECT", "RETURNING", "SET"),
		t.Is("VALUES") && ts.At(i+1).Is("("), t.Is("WITH") && expected:
		top.inFrom = false
	case t.Is(","):
		f.expectTable = top.inFrom
	case expected && t.Is("LATERAL"):
		f.expectTable = true
	case expected && t.IsName() && ts.At(i+1).Is(":"):
		f.expectTable = true
		return i + 1
	case expected:
		return f.reference(i, bare)
	}
	return i
}

// cteBefore returns the name in "name [(columns)] AS [[NOT] MATERIALIZED]" if that ends just before open.
func (ts Tokens) cteBefore(open int) string {
	i := open - 1
	for ts.At(i).Is("MATERIALIZED", "NOT") {
		i--
	}
	if !ts.At(i).Is("AS") {
		return ""
	}
	for i--; ts.At(i).Is(")"); {
		for i >= 0 && !ts[i].Is("(") {
			i--
		}
		if i--; ts.At(i).Is("KEY") && ts.At(i-1).Is("USING") {
			i -= 2
		}
	}
	if ts.At(i).IsName() && ts.At(i-1).Is("WITH", "RECURSIVE", ",") {
		return ts[i].Value
	}
	return ""
}

func (f *finder) reference(i int, bare bool) int {
	ts := f.tokens
	r := Reference{Start: i, Bare: bare}
	if ts.At(i - 1).Is(":") {
		r.Alias = ts.At(i - 2).Value
	}
	if r.Name, r.End = ts.NameAt(i); ts[i].Kind == String {
		r.Name, r.End, r.Literal = Name{ts[i].Value}, i+1, true
	} else if ts[i].Is("glob") && ts.At(i+1).Is("(") {
		r.Name, r.End = Name{ts[i].Value}, i+1
	}
	if r.Name == nil {
		return i
	}
	last := r.End - 1
	if r.Call = ts.At(r.End).Is("(") && !r.Literal; r.Call {
		closing := ts.Closing(r.End)
		r.Arguments, r.End = ts[r.End+1:closing], min(closing+1, len(ts))
	} else if len(r.Name) == 1 && f.isCTE(r.Name[0]) {
		return last
	}
	next := r.End
	if r.Travel = ts.travelAt(next); r.Travel != nil {
		next = r.Travel.End
	}
	if alias, afterAlias := ts.AliasAt(next); alias != "" {
		if r.Alias = alias; r.Travel == nil {
			r.Travel = ts.travelAt(afterAlias)
		}
	}
	f.found = append(f.found, r)
	return last
}

func (f *finder) isCTE(name string) bool {
	return slices.ContainsFunc(f.scopes, func(s scope) bool {
		return slices.ContainsFunc(s.ctes, func(cte string) bool { return strings.EqualFold(cte, name) })
	})
}

// AliasAt reads a table's alias, if one starts at i, and returns the index after it and its columns.
func (ts Tokens) AliasAt(i int) (alias string, end int) {
	if ts.At(i).Is("AS") {
		i++
	} else if !ts.At(i).IsName() || ts.At(i).Is("SET") {
		return "", i
	}
	if ts.At(i + 1).Is("(") {
		return ts.At(i).Value, ts.Closing(i+1) + 1
	}
	return ts.At(i).Value, i + 1
}

func (ts Tokens) travelAt(i int) *Travel {
	if ts.At(i).Is("AT") && ts.At(i+1).Is("(") && ts.At(i+3).Is("=>", ":=") {
		if closing := ts.Closing(i + 1); closing < len(ts) {
			return &Travel{Start: i, End: closing + 1, Unit: strings.ToUpper(ts[i+2].Value), Value: ts[i+4 : closing]}
		}
	}
	unit := i
	if ts.At(i).Is("FOR") {
		unit++
	}
	if !ts.At(unit).Is("TIMESTAMP", "SYSTEM_TIME", "VERSION", "SYSTEM_VERSION") || !ts[unit+1:].HasPrefix("AS", "OF") {
		return nil
	}
	travel := &Travel{Start: i, End: ts.expressionEnd(unit + 3), Unit: "TIMESTAMP"}
	if travel.Value = ts[unit+3 : travel.End]; ts[unit].Is("VERSION", "SYSTEM_VERSION") {
		travel.Unit = "VERSION"
	}
	return travel
}

// expressionEnd finds the end of the arithmetic on constants that may follow AS OF.
func (ts Tokens) expressionEnd(i int) int {
	for {
		i = min(ts.operandEnd(i), len(ts))
		switch {
		case ts.At(i).Is("+", "-", "*", "/", "||", "::"):
			i++
		case ts[i:].HasPrefix("AT", "TIME", "ZONE"):
			i += 3
		default:
			return i
		}
	}
}

func (ts Tokens) operandEnd(i int) int {
	switch t := ts.At(i); {
	case t.Is("-"):
		return ts.operandEnd(i + 1)
	case t.Is("("):
		return ts.Closing(i) + 1
	case t.Is("INTERVAL"):
		i = ts.operandEnd(i + 1)
		if intervalUnits[strings.TrimSuffix(strings.ToLower(ts.At(i).Text), "s")] {
			i++
		}
		return i
	case t.Kind != Word:
		return i + 1
	}
	if i++; ts.At(i).Is("WITH", "WITHOUT") && ts.At(i+1).Is("TIME") {
		i += 3
	}
	if ts.At(i).Is("(") || ts.At(i).Kind == String {
		return ts.operandEnd(i)
	}
	return i
}

var intervalUnits = wordSet("year quarter month week day hour minute second millisecond microsecond")
