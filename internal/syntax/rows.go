package syntax

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
)

// Insert is INSERT in all its forms.
type Insert struct {
	Target
	With      Tokens
	Alias     string
	Overwrite bool
	// Replace is the condition of the rows that the new ones take the place of. Partition says the same by
	// columns: one with a value is not in the query, and one without stands for each value that the new rows have.
	Replace   Tokens
	Partition []Assignment
	// ByPosition is the default, and is set only if it is spelled out.
	ByName, ByPosition bool
	Columns            []string
	Query              Tokens // nil for DEFAULT VALUES
	// OnConflict says what to do with a row whose key is taken: an update or nothing.
	OnConflict  *When
	ConflictKey []string
	Returning   Tokens
}

// IsPlainValues reports whether it only adds rows that it spells out, and that depend on no table. Many such can be run as one.
func (s *Insert) IsPlainValues() bool {
	return s.With == nil && s.Returning == nil && s.OnConflict == nil && !s.Overwrite && s.Replace == nil && !s.ByName && s.Query.HasPrefix("VALUES") && !s.Query.Mentions("SELECT", "FROM") &&
		!slices.ContainsFunc(s.Query[1:].Split(","), func(row Tokens) bool { return row.Closing(0) != len(row)-1 })
}

// RowChange is UPDATE, DELETE, TRUNCATE or MERGE: rows are joined with a
// source, and the first clause that fits says what becomes of each.
type RowChange struct {
	Target
	Verb      string // UPDATE, DELETE or MERGE
	With      Tokens
	Alias     string
	Source    Tokens   // what follows FROM or USING
	Condition Tokens   // what follows WHERE, or a MERGE's ON
	Using     []string // a MERGE's USING (columns)
	Clauses   []When
	Returning Tokens
}

// Match says which rows a clause is for.
type Match uint8

// The kinds of match.
const (
	Matched Match = iota
	NotMatched
	NotMatchedBySource
)

// The actions of a clause.
const (
	DoUpdate  = "UPDATE"
	DoDelete  = "DELETE"
	DoInsert  = "INSERT"
	DoNothing = "NOTHING"
	DoError   = "ERROR"
)

// When is one clause of a RowChange.
type When struct {
	Match     Match
	Condition Tokens
	Action    string
	// Set holds the new values. In an insert with no column list they have no names.
	Set []Assignment
	// FromSource takes every column from the source: by name if ByName, else by position.
	FromSource, ByName bool
	Message            Tokens // of an error
}

// Assignment gives a column a value.
type Assignment struct {
	Column Name
	Value  Tokens
}

// IsDefault reports whether the value is the keyword DEFAULT.
func (a Assignment) IsDefault() bool { return len(a.Value) == 1 && a.Value[0].Is("DEFAULT") }

// Copy is COPY … FROM and COPY … TO.
type Copy struct {
	Table   Name // or Query
	Columns []string
	Query   Tokens
	From    bool
	Path    Tokens
	Options []Option
}

func (p *parser) insert(with Tokens) *Insert {
	s := &Insert{With: with}
	if p.accept("OR", "REPLACE") {
		s.OnConflict = &When{Action: DoUpdate, FromSource: true, ByName: true}
	} else if p.accept("OR", "IGNORE") {
		s.OnConflict = &When{Action: DoNothing}
	}
	if s.Overwrite = p.accept("OVERWRITE"); !p.accept("INTO") && !s.Overwrite {
		p.expected("INTO")
	}
	p.accept("TABLE")
	s.Table = p.name()
	if p.accept("AS") {
		s.Alias = p.identifier()
	}
	if p.accept("PARTITION") {
		p.each(func(p *parser) {
			if s.Partition = append(s.Partition, Assignment{Column: Name{p.identifier()}}); p.accept("=") {
				s.Partition[len(s.Partition)-1].Value = p.span("a value")
			}
		})
	}
	s.ByPosition = p.peek("BY", "POSITION")
	s.ByName = p.byName()
	if p.peek("(") && !p.startsQuery(0) {
		s.Columns = p.identifiers()
	}
	if !s.Overwrite && p.accept("REPLACE", "WHERE") {
		s.Replace = p.replaced()
	}
	if !p.accept("DEFAULT", "VALUES") {
		end := p.rest.Index("ON", "RETURNING")
		for p.rest.At(end).Is("ON") && !p.rest.At(end+1).Is("CONFLICT") {
			end += 1 + p.rest[end+1:].Index("ON", "RETURNING")
		}
		if end == 0 {
			p.expected("VALUES or a query")
		}
		s.Query = p.take(end)
	}
	if p.accept("ON", "CONFLICT") {
		p.onConflict(s)
	}
	s.Returning = p.returning()
	return s
}

// replaced reads a condition that a query follows, which may stand in parentheses.
func (p *parser) replaced() (condition Tokens) {
	end := p.rest.Index("SELECT", "VALUES", "FROM", "WITH", "TABLE")
	for at := 0; end == len(p.rest) && at < end; at++ {
		if p.rest[at].Is("(") && p.rest.Closing(at) == end-1 {
			end = at
		}
	}
	p.within(p.take(end), func(p *parser) { condition = p.part("a condition") })
	return condition
}

func (p *parser) byName() bool { return !p.accept("BY", "POSITION") && p.accept("BY", "NAME") }

func (p *parser) onConflict(s *Insert) {
	if p.peek("(") {
		s.ConflictKey = p.identifiers()
	}
	if s.OnConflict = (&When{Action: DoNothing}); p.accept("DO", "NOTHING") {
		return
	}
	p.expect("DO", "UPDATE", "SET")
	s.OnConflict = &When{Action: DoUpdate, Set: p.assignments("WHERE", "RETURNING")}
	if p.accept("WHERE") {
		s.OnConflict.Condition = p.part("a condition", "RETURNING")
	}
}

// part is span for text that will go into a SELECT of ours, where a query's clauses would take effect.
func (p *parser) part(what string, until ...string) Tokens {
	clauses := []string{"WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER", "LIMIT", "OFFSET", "FETCH", "UNION", "EXCEPT", "INTERSECT", "USING", "FOR"}
	part := p.span(what, until...)
	for at := part.Index(clauses...); at < len(part); at += 1 + part[at+1:].Index(clauses...) {
		t, next := part[at], part.At(at+1)
		if !t.Is("USING", "FOR", "GROUP") || t.Is("USING") && next.Is("SAMPLE") || t.Is("GROUP") && next.Is("BY") || t.Is("FOR") && next.Is("UPDATE", "SHARE") {
			p.within(part[at:], (*parser).end)
			break
		}
	}
	return part
}

func (p *parser) returning() Tokens {
	if p.accept("RETURNING") {
		return p.part("a list of columns", "FROM")
	}
	return nil
}

func (p *parser) rowChange(verb string, with Tokens) *RowChange {
	s := &RowChange{Verb: verb, With: with}
	s.Table = p.name()
	if p.accept("AS") || p.rest.At(0).IsName() && !p.peek("SET") {
		s.Alias = p.identifier()
	}
	return s
}

func (p *parser) sourceAndCondition(s *RowChange, keyword string) {
	if p.accept(keyword) {
		s.Source = p.part("a table", "WHERE", "RETURNING")
	}
	if p.accept("WHERE") {
		s.Condition = p.part("a condition", "RETURNING")
	}
	s.Returning = p.returning()
}

func (p *parser) update(with Tokens) *RowChange {
	s := p.rowChange(DoUpdate, with)
	p.expect("SET")
	s.Clauses = []When{{Action: DoUpdate, Set: p.assignments("FROM", "WHERE", "RETURNING")}}
	p.sourceAndCondition(s, "FROM")
	return s
}

func (p *parser) delete(with Tokens) *RowChange {
	s := p.rowChange(DoDelete, with)
	s.Clauses = []When{{Action: DoDelete}}
	p.sourceAndCondition(s, "USING")
	return s
}

func (p *parser) truncate() *RowChange {
	p.accept("TABLE")
	return &RowChange{Target: Target{p.name()}, Verb: DoDelete, Clauses: []When{{Action: DoDelete}}}
}

func (p *parser) assignments(until ...string) (set []Assignment) {
	for _, item := range p.span("a column to set", until...).Split(",") {
		p.within(item, func(p *parser) {
			if !p.peek("(") {
				column := p.name()
				p.expect("=")
				set = append(set, Assignment{column, p.span("a value")})
				return
			}
			var columns []Name
			p.each(func(p *parser) { columns = append(columns, p.name()) })
			p.expect("=")
			set = append(set, p.tupleAssignment(columns)...)
		})
	}
	return set
}

func (p *parser) tupleAssignment(columns []Name) []Assignment {
	if p.accept("ROW"); p.startsQuery(0) && !p.startsQuery(1) || p.rest.At(1).Is("SELECT", "FROM", "WITH") {
		p.unsupported("SET (a, b) = (SELECT …) is not supported; join the query with UPDATE … FROM")
	}
	return p.pairUp(columns, p.group().Split(","))
}

func (p *parser) pairUp(columns []Name, values []Tokens) (set []Assignment) {
	if columns != nil && len(columns) != len(values) {
		p.fail(failure.Invalid.Errorf("%d columns are named, but %d values are given", len(columns), len(values)))
		return nil
	}
	for i, value := range values {
		set = append(set, Assignment{Value: value})
		if columns != nil {
			set[i].Column = columns[i]
		}
	}
	return set
}

func (p *parser) merge(with Tokens) *RowChange {
	s := p.rowChange("MERGE", with)
	p.expect("USING")
	join := p.part("a source", "WHEN")
	last := len(join) // The source may be a join with conditions of its own.
	for at := join.Index("ON", "USING"); at < len(join); at += 1 + join[at+1:].Index("ON", "USING") {
		last = at
	}
	s.Source = join[:last]
	p.within(join[last:], func(p *parser) {
		if p.accept("USING") {
			s.Using = p.identifiers()
			return
		}
		p.expect("ON")
		s.Condition = p.span("a condition")
	})
	for p.expect("WHEN"); p.err == nil; {
		if s.Clauses = append(s.Clauses, p.when()); !p.accept("WHEN") {
			break
		}
	}
	s.Returning = p.returning()
	return s
}

func (p *parser) when() (w When) {
	if p.accept("NOT", "MATCHED", "BY", "SOURCE") {
		w.Match = NotMatchedBySource
	} else if p.accept("NOT", "MATCHED") {
		w.Match = NotMatched
		p.accept("BY", "TARGET")
	} else {
		p.expect("MATCHED")
	}
	if p.accept("AND") {
		w.Condition = p.span("a condition", "THEN")
	}
	p.expect("THEN")
	switch w.Action = p.acceptAny(DoUpdate, DoDelete, DoInsert, DoError); w.Action {
	case DoUpdate:
		if p.accept("SET", "*") {
			w.FromSource = true
		} else if p.accept("SET") {
			w.Set = p.assignments("WHEN", "RETURNING")
		} else {
			w.FromSource, w.ByName = true, p.byName()
		}
	case DoInsert:
		p.mergeInsert(&w)
	case DoError:
		w.Message = p.until("WHEN", "RETURNING")
	case "":
		p.expect("DO", DoNothing)
		w.Action = DoNothing
	}
	return w
}

func (p *parser) mergeInsert(w *When) {
	if p.accept("DEFAULT", "VALUES") {
		return
	}
	var columns []Name
	if p.peek("(") {
		p.each(func(p *parser) { columns = append(columns, p.name()) })
	}
	if columns == nil && !p.peek("VALUES") {
		w.FromSource, w.ByName = true, p.byName()
		p.accept("*")
		return
	}
	p.expect("VALUES")
	w.Set = p.pairUp(columns, p.group().Split(","))
}

func (p *parser) copy() Statement {
	s := &Copy{}
	if p.peek("FROM", "DATABASE") {
		return nil
	}
	if p.peek("(") {
		s.Query = p.group()
	} else if s.Table = p.name(); p.peek("(") {
		s.Columns = p.identifiers()
	}
	if s.From = p.accept("FROM"); !s.From {
		p.expect("TO")
	}
	if p.peek("(") {
		s.Path = p.take(p.rest.Closing(0) + 1)
	} else {
		s.Path = p.take(1)
	}
	if p.accept("WITH"); p.peek("(") {
		s.Options = p.options()
	}
	for p.more() { // The older spelling: DELIMITER ';' CSV HEADER
		option := Option{Name: strings.ToLower(p.value())}
		if p.accept("AS"); p.rest.At(0).Kind == String {
			option.Value = p.take(1)
		}
		if option.Name == "csv" {
			option = Option{"format", Tokens{{Kind: Word, Text: "csv", Value: "csv"}}}
		}
		s.Options = append(s.Options, option)
	}
	return s
}
