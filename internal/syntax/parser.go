package syntax

import (
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
)

// Statement is one of this package's statement types, or nil for a statement that is DuckDB's alone.
type Statement any

// Target is the table that a statement works on.
type Target struct{ Table Name }

// TargetTable returns the table's name, which is nil if it could not be read.
func (t Target) TargetTable() Name { return t.Table }

// TargetOf returns the name of the table that a statement acts on, or nil if it has none or that could not be read.
func TargetOf(s Statement) Name {
	if targeted, is := s.(interface{ TargetTable() Name }); is {
		return targeted.TargetTable()
	}
	return nil
}

// Parse reads one statement. With an error it still returns as much as it
// read: if the target turns out to be one of DuckDB's own tables, the error
// does not count, since DuckDB's grammar is wider than ours.
func Parse(tokens Tokens) (Statement, error) {
	p := &parser{rest: tokens}
	statement := p.statement()
	if statement == nil {
		return nil, nil
	}
	p.end()
	return statement, p.err
}

func (p *parser) statement() Statement {
	if s := p.access(); s != nil {
		return s
	}
	if s := p.foreign(); s != nil {
		return s
	}
	var with Tokens
	if p.peek("WITH") {
		with = p.until("INSERT", "UPDATE", "DELETE", "MERGE", "SELECT", "FROM")
	}
	switch {
	case p.accept("INSERT"):
		return p.insert(with)
	case p.accept("UPDATE"):
		return p.update(with)
	case p.accept("DELETE", "FROM"):
		return p.delete(with)
	case p.accept("MERGE", "INTO"):
		return p.merge(with)
	case with != nil:
		return nil
	case p.accept("TRUNCATE"):
		return p.truncate()
	case p.accept("COPY", "INTO"):
		return p.copyInto()
	case p.accept("REFRESH"):
		return p.refresh()
	case p.accept("UNDROP"):
		return p.undrop()
	case p.accept("COPY"):
		return p.copy()
	case p.accept("CREATE"):
		return p.create()
	case p.accept("DROP"):
		return p.drop()
	case p.accept("ALTER"):
		return p.alter()
	case p.accept("COMMENT", "ON"):
		return p.comment()
	}
	return p.sessionStatement()
}

// parser consumes tokens from the front. After an error it has none left, so every loop ends.
type parser struct {
	rest Tokens
	err  error
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.rest = nil
}

func (p *parser) expected(what string) {
	next := p.rest.At(0)
	where := "or near " + strconv.Quote(next.Value)
	switch next.Kind {
	case End:
		where = "end of input"
	case String: // It may be a secret.
		where = "a string"
	}
	p.fail(unexpected{failure.Syntax.Errorf("syntax error at %s: expected %s", where, what), next.Place})
}

func (p *parser) unsupported(format string, args ...any) {
	p.fail(failure.Unsupported.Errorf(format, args...))
}

func (p *parser) more() bool { return len(p.rest) > 0 }

func (p *parser) end() {
	if p.more() {
		p.expected("nothing more")
	}
}

func (p *parser) take(n int) Tokens {
	n = min(n, len(p.rest))
	taken := p.rest[:n:n]
	p.rest = p.rest[n:]
	return taken
}

func (p *parser) all() Tokens { return p.take(len(p.rest)) }

func (p *parser) peek(texts ...string) bool { return p.rest.HasPrefix(texts...) }

// accept consumes the sequence of keywords or symbols, if all of it is there.
func (p *parser) accept(texts ...string) bool {
	if !p.peek(texts...) {
		return false
	}
	p.take(len(texts))
	return true
}

// acceptAny consumes one of the keywords and returns it, or returns "".
func (p *parser) acceptAny(texts ...string) string {
	for _, text := range texts {
		if p.accept(text) {
			return text
		}
	}
	return ""
}

func (p *parser) expect(texts ...string) {
	if !p.accept(texts...) {
		p.expected(strings.Join(texts, " "))
	}
}

func (p *parser) until(texts ...string) Tokens { return p.take(p.rest.Index(texts...)) }

// span is until, for what may not be empty.
func (p *parser) span(what string, texts ...string) Tokens {
	if p.rest.Index(texts...) == 0 {
		p.expected(what)
	}
	return p.until(texts...)
}

func (p *parser) name() Name {
	if t := p.rest.At(0); t.Kind == String || t.Is("default") && !p.rest.At(1).Is(".") {
		return Name{p.take(1)[0].Value}
	}
	name, end := p.rest.NameAt(0)
	if name == nil {
		p.expected("a name")
	}
	p.take(end)
	return name
}

func (p *parser) identifier() string {
	if !p.rest.At(0).IsName() {
		p.expected("a name")
	}
	return p.take(1).At(0).Value
}

// value reads a string, a signed number or a word.
func (p *parser) value() string {
	sign := p.acceptAny("-")
	if kind := p.rest.At(0).Kind; kind == End || kind == Symbol || kind == Parameter {
		p.expected("a value")
	}
	return sign + p.take(1).At(0).Value
}

func (p *parser) count() int64 {
	n, err := strconv.ParseInt(p.rest.At(0).Text, 10, 32)
	if err != nil || n <= 0 {
		p.expected("a positive whole number")
	}
	p.take(1)
	return n
}

// group reads a pair of parentheses and returns what is inside.
func (p *parser) group() Tokens {
	closing := p.rest.Closing(0)
	if !p.peek("(") {
		p.expected(`"("`)
		return nil
	}
	if !p.rest.At(closing).Is(")") {
		p.take(closing)
		p.expected(`")"`)
		return nil
	}
	return p.take(closing + 1)[1:closing]
}

// within parses the whole of another run.
func (p *parser) within(tokens Tokens, parse func(*parser)) {
	inner := &parser{rest: tokens}
	parse(inner)
	if inner.end(); inner.err != nil {
		p.fail(inner.err)
	}
}

// each parses every item of a list in parentheses.
func (p *parser) each(parse func(*parser)) {
	for _, item := range p.group().Split(",") {
		p.within(item, parse)
	}
}

func (p *parser) identifiers() (names []string) {
	p.each(func(p *parser) { names = append(names, p.identifier()) })
	return names
}

func (p *parser) startsQuery(at int) bool {
	for p.rest.At(at).Is("(") {
		at++
	}
	return p.rest.At(at).Is("SELECT", "WITH", "FROM", "TABLE", "PIVOT", "UNPIVOT", "DESCRIBE", "SUMMARIZE", "SHOW") ||
		p.rest.At(at).Is("VALUES") && p.rest.At(at+1).Is("(")
}

// options reads (name value, name = value, …).
func (p *parser) options() (options []Option) {
	p.each(func(p *parser) {
		name := p.value()
		for p.accept(".") {
			name += "." + p.value()
		}
		p.acceptAny("=", "=>", ":=")
		options = append(options, Option{name, p.all()})
	})
	return options
}
