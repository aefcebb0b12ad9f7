package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
)

// CreateTable is CREATE TABLE, in DuckDB's, Spark's and Snowflake's spellings.
type CreateTable struct {
	Target
	Replace, IfNotExists bool
	Iceberg              bool // the statement says ICEBERG
	Columns              []Column
	PrimaryKey           []string
	NotEnforced          bool
	Partitioning         []Term
	Sorting              []Term
	Properties           []Option
	// Clauses holds Snowflake's NAME = value clauses, by their names in upper case.
	Clauses map[string]string
	Like    Name
	Clone   Name
	CloneAt *Travel
	Query   Tokens
	NoData  bool
}

// EvolutionProperty is Iceberg's name for Snowflake's ENABLE_SCHEMA_EVOLUTION.
const EvolutionProperty = "write.spark.accept-any-schema"

// Column defines a column. In CREATE TABLE … AS it may have no type.
type Column struct {
	Name             Name
	Type             Tokens
	NotNull          bool
	Default          Tokens
	Comment          string
	Key, NotEnforced bool
}

// Term is a column or a transform of one, as a partition field or a sort key.
type Term struct {
	Transform  string // in lower case; "identity" for a bare column
	Width      int
	Column     Name
	Alias      string
	Descending bool
	NullsFirst bool
}

func (p *parser) createTable(replace, iceberg bool) *CreateTable {
	s := &CreateTable{Replace: replace, Iceberg: iceberg, Clauses: map[string]string{}}
	s.IfNotExists = p.accept("IF", "NOT", "EXISTS")
	s.Table = p.name()
	if s.Replace && s.IfNotExists {
		p.fail(failure.Syntax.Errorf("OR REPLACE and IF NOT EXISTS cannot both be given"))
	}
	if p.accept("SHALLOW", "CLONE") || p.accept("CLONE") {
		s.Clone, s.CloneAt = p.name(), p.travel()
		return s
	}
	for p.more() && !p.accept("AS") {
		p.tableClause(s)
		p.accept(",")
	}
	if n := len(p.rest); n > 3 && p.rest[n-3:].HasPrefix("WITH", "NO", "DATA") {
		s.NoData, p.rest = true, p.rest[:n-3]
	} else if n > 2 && p.rest[n-2:].HasPrefix("WITH", "DATA") {
		p.rest = p.rest[:n-2]
	}
	if s.Query = p.all(); len(s.Query) == 0 {
		s.Query = nil
		if s.Columns == nil && s.Like == nil {
			p.expected("a list of columns, or AS and a query")
		}
	}
	if s.Like != nil && (s.Columns != nil || s.Query != nil) {
		p.fail(failure.Syntax.Errorf("LIKE cannot be given with a list of columns or a query"))
	}
	return s
}

func (p *parser) tableClause(s *CreateTable) {
	switch {
	case p.peek("(") && s.Columns == nil:
		p.within(withoutAngles(p.take(p.rest.Closing(0)+1)), func(p *parser) { p.each(func(p *parser) { p.tableElement(s) }) })
	case p.accept("LIKE"):
		s.Like = p.name()
	case p.accept("PARTITIONED", "BY"), p.accept("PARTITION", "BY"):
		s.Partitioning = p.terms((*parser).partitionTerm)
	case p.accept("SORTED", "BY"), p.accept("CLUSTER", "BY"):
		s.Sorting = p.terms((*parser).sortTerm)
	case p.peek("WITH", "("), p.peek("TBLPROPERTIES"):
		p.take(1)
		s.Properties = append(s.Properties, p.options()...)
	case p.accept("USING", "ICEBERG"):
		s.Iceberg = true
	case p.protection():
	case p.peek("COMMENT"), p.peek("LOCATION"), p.rest.At(0).Kind == Word && p.rest.At(1).Is("="):
		name := strings.ToUpper(p.value())
		p.accept("=")
		s.Clauses[name] = p.value()
	default:
		p.expected("a table clause, or AS and a query")
	}
}

// protection refuses the clauses that would guard data, since ignoring one would expose it.
func (p *parser) protection() bool {
	for _, clause := range []string{"MASKING POLICY", "PROJECTION POLICY", "ROW ACCESS POLICY", "AGGREGATION POLICY", "JOIN POLICY", "TAG"} {
		words := strings.Fields(clause)
		if p.peek(words...) || p.peek("WITH") && p.rest[1:].HasPrefix(words...) {
			advice := map[bool]string{true: " here; make the table, and then add it with ALTER TABLE", false: ": eider could not enforce it"}
			p.unsupported("%s is not supported%s", clause, advice[words[0] == "MASKING" || words[0] == "ROW"])
			return true
		}
	}
	return false
}

func (p *parser) tableElement(s *CreateTable) {
	if p.accept("CONSTRAINT") {
		p.identifier()
	}
	var key []string
	switch {
	case p.accept("PRIMARY", "KEY"):
		key = p.identifiers()
		s.NotEnforced = p.notEnforced()
	case p.rest.At(0).Is("UNIQUE", "CHECK", "FOREIGN"):
		p.refuseConstraint()
	default:
		column := p.column()
		if s.Columns = append(s.Columns, column); column.Key {
			key, s.NotEnforced = column.Name, column.NotEnforced
		}
	}
	if key != nil && s.PrimaryKey != nil {
		p.fail(failure.Invalid.Errorf("table %s has more than one primary key", s.Table))
	} else if key != nil {
		s.PrimaryKey = key
	}
}

// notEnforced reads what may follow a primary key.
func (p *parser) notEnforced() bool { return !p.accept("ENFORCED") && p.accept("NOT", "ENFORCED") }

func (p *parser) refuseConstraint() {
	p.unsupported("%s is not supported on Iceberg or DuckLake tables, which can enforce only NOT NULL and a PRIMARY KEY", strings.ToUpper(p.rest[0].Text))
}

var columnOptions = []string{
	"NOT", "NULL", "DEFAULT", "PRIMARY", "UNIQUE", "CHECK", "REFERENCES", "COLLATE", "COMMENT", "GENERATED", "AS",
	"CONSTRAINT", "MASKING", "PROJECTION", "TAG", "FIRST", "AFTER", "AUTOINCREMENT", "IDENTITY",
}

func (p *parser) column() Column {
	c := Column{Name: p.name()}
	end := p.rest.Index(columnOptions...)
	if p.rest.At(end - 1).Is("WITH") {
		end--
	}
	c.Type = p.take(end)
	for p.more() && !p.rest.At(0).Is("FIRST", "AFTER") {
		switch {
		case p.accept("NOT", "NULL"):
			c.NotNull = true
		case p.accept("NULL"):
		case p.accept("DEFAULT"):
			if !p.more() {
				p.expected("a value")
				break
			}
			end := p.rest.Index(columnOptions...)
			if end == 0 { // DEFAULT NULL
				end = 1 + p.rest[1:].Index(columnOptions...)
			}
			c.Default = p.take(end)
		case p.accept("PRIMARY", "KEY"):
			c.Key, c.NotEnforced = true, p.notEnforced()
		case p.accept("COMMENT"):
			c.Comment = p.value()
		case p.accept("CONSTRAINT"):
			p.identifier()
		case p.protection():
		default:
			p.refuseConstraint()
		}
	}
	return c
}

func (p *parser) terms(read func(*parser) Term) []Term {
	terms := []Term{}
	p.each(func(p *parser) { terms = append(terms, read(p)) })
	return terms
}

func (p *parser) sortTerm() Term {
	term := p.term()
	term.Descending = p.acceptAny("ASC", "DESC") == "DESC"
	term.NullsFirst = !p.accept("NULLS", "LAST") && p.accept("NULLS", "FIRST")
	return term
}

func (p *parser) partitionTerm() Term {
	term := p.term()
	if p.accept("AS") {
		term.Alias = p.identifier()
	}
	return term
}

func (p *parser) term() Term {
	if !p.rest.At(1).Is("(") {
		return Term{Transform: "identity", Column: p.name()}
	}
	term := Term{Transform: strings.ToLower(p.value())}
	p.each(func(p *parser) {
		if p.rest.At(0).Kind != Number && !p.peek("-") {
			if term.Column != nil {
				p.expected("one column")
			}
			term.Column = p.name()
			return
		}
		text := p.value()
		width, err := strconv.ParseInt(text, 10, 32)
		if term.Width = int(width); err != nil || width <= 0 {
			p.fail(failure.Invalid.Errorf("%s needs a positive whole number, not %s", term.Transform, text))
		}
	})
	if term.Column == nil {
		p.fail(failure.Syntax.Errorf("%s(…) needs a column", term.Transform))
	}
	return term
}

// withoutAngles spells Spark's map<string, int> with parentheses, so that its comma parts no list.
func withoutAngles(tokens Tokens) Tokens {
	tokens, depth := slices.Clone(tokens), 0
	for i, t := range tokens {
		if t.Is("<") && tokens.At(i-1).Is("ARRAY", "MAP", "STRUCT") {
			tokens[i].Text, depth = "(", depth+1
		} else if t.Is(">") && depth > 0 {
			tokens[i].Text, depth = ")", depth-1
		}
	}
	return tokens
}
