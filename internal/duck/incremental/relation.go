package incremental

import "strings"

// State is the rows of a table that a term reads.
type State int

// The states.
const (
	Before State = iota
	After
	Come
	Gone
)

// Tables returns a table expression for a state of a table, by its number. It returns "" if no row came, or none went.
type Tables func(table int, s State) string

// Term is a query whose rows are added, or with Minus taken away.
type Term struct {
	Minus bool
	SQL   string
}

// relation is a query, or an item of a FROM clause.
type relation interface {
	at(t Tables, s State) string
	change(t Tables) []Term
}

func around(terms []Term, before, after string) (wrapped []Term) {
	for _, term := range terms {
		wrapped = append(wrapped, Term{term.Minus, before + term.SQL + after})
	}
	return wrapped
}

// anyOf is a query for the rows of all the terms, whatever their signs.
func anyOf(terms []Term) string {
	branches := make([]string, len(terms))
	for i, term := range terms {
		branches[i] = "(" + term.SQL + ")"
	}
	return strings.Join(branches, " UNION ALL ")
}

// leaf is a table. Like every alias here, its own starts with a blank and AS.
type leaf struct {
	table int
	alias string
}

func (l leaf) at(t Tables, s State) string { return t(l.table, s) + l.alias }

func (l leaf) change(t Tables) (terms []Term) {
	for _, s := range []State{Come, Gone} {
		if t(l.table, s) != "" {
			terms = append(terms, Term{s == Gone, l.at(t, s)})
		}
	}
	return terms
}

// constant reads no table.
type constant string

func (c constant) at(Tables, State) string { return string(c) }
func (constant) change(Tables) []Term      { return nil }

type subquery struct {
	query relation
	alias string
}

func (q subquery) at(t Tables, s State) string { return "(" + q.query.at(t, s) + ")" + q.alias }
func (q subquery) change(t Tables) []Term      { return around(q.query.change(t), "(", ")"+q.alias) }

type join struct {
	left, right      relation
	natural, keyword string
	condition        string
	rightName        string // the alias of a left join's right side, without its columns
}

func (j join) of(left, keyword, right string) string {
	return "(" + left + " " + j.natural + keyword + " JOIN " + right + j.condition + ")"
}

func (j join) at(t Tables, s State) string { return j.of(j.left.at(t, s), j.keyword, j.right.at(t, s)) }

// change moves the left side first, and then the right.
func (j join) change(t Tables) (terms []Term) {
	for _, term := range j.left.change(t) {
		terms = append(terms, Term{term.Minus, j.of(term.SQL, j.keyword, j.right.at(t, Before))})
	}
	changes := j.right.change(t)
	if j.keyword != "LEFT" {
		for _, term := range changes {
			terms = append(terms, Term{term.Minus, j.of(j.left.at(t, After), j.keyword, term.SQL)})
		}
		return terms
	}
	if changes == nil {
		return terms
	}
	// A row may gain its first match or lose its last, so those that meet a change are joined anew.
	met := j.of(j.left.at(t, After), "SEMI", "("+anyOf(around(changes, "SELECT * FROM ", ""))+")"+j.rightName)
	return append(terms, Term{false, j.of(met, j.keyword, j.right.at(t, After))}, Term{true, j.of(met, j.keyword, j.right.at(t, Before))})
}

// selection is a SELECT, cut where its FROM clause and a further condition go.
type selection struct {
	head, middle, tail string
	from               relation
	// groups, if it aggregates, gives for each row that it reads a hash of the row's group, in a column named as groupColumn.
	groups *selection
	hash   string
}

const groupColumn = `"eider$group"`

func (q selection) over(from, condition string) string {
	return q.head + from + q.middle + condition + q.tail
}

func (q selection) at(t Tables, s State) string { return q.over(q.from.at(t, s), "true") }

func (q selection) change(t Tables) []Term {
	changes := q.from.change(t)
	if q.groups == nil || changes == nil {
		return around(changes, q.head, q.middle+"true"+q.tail)
	}
	met := "(" + q.hash + " IN (SELECT " + groupColumn + " FROM (" + anyOf(q.groups.change(t)) + ")))"
	return []Term{{false, q.over(q.from.at(t, After), met)}, {true, q.over(q.from.at(t, Before), met)}}
}

type union struct {
	children []relation
	operator string
}

func (u union) at(t Tables, s State) string {
	branches := make([]string, len(u.children))
	for i, child := range u.children {
		branches[i] = "(" + child.at(t, s) + ")"
	}
	return strings.Join(branches, u.operator)
}

// change keeps the other branches in each term, empty, since they have a say in the columns' names and types.
func (u union) change(t Tables) (terms []Term) {
	for i, child := range u.children {
		before, after := "", ""
		for j, other := range u.children {
			if empty := "(SELECT * FROM (" + other.at(t, After) + ") WHERE false)"; j < i {
				before += empty + u.operator
			} else if j > i {
				after += u.operator + empty
			}
		}
		terms = append(terms, around(child.change(t), before+"(", ")"+after)...)
	}
	return terms
}

type distinct struct{ child relation }

func (d distinct) at(t Tables, s State) string {
	return "SELECT DISTINCT * FROM (" + d.child.at(t, s) + ")"
}

func (d distinct) change(t Tables) []Term {
	changes := d.child.change(t)
	if changes == nil {
		return nil
	}
	const row = `"eider$row"`
	met := " AS " + row + " WHERE hash(" + row + ") IN (SELECT hash(" + row + ") FROM (" + anyOf(changes) + ") AS " + row + ")"
	return []Term{{false, d.at(t, After) + met}, {true, d.at(t, Before) + met}}
}
