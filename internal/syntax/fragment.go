package syntax

import (
	"slices"

	"github.com/eider-lake/eider/internal/failure"
)

// fragment reads part of a statement that was given as a string. It cannot close what encloses it.
func fragment(what, text string) (Tokens, error) {
	tokens, err := Tokenize(text)
	if err != nil {
		return nil, err
	}
	depth := 0
	for _, t := range tokens {
		if t.opens() {
			depth++
		} else if t.closes() {
			depth--
		}
		if depth < 0 || t.Is(";") {
			return nil, failure.Syntax.Errorf("syntax error at or near %q in the %s", t.Text, what)
		}
	}
	if len(tokens) == 0 || depth > 0 {
		return nil, failure.Syntax.Errorf("the %s is not complete", what)
	}
	tokens[0].Space = " "
	return tokens, nil
}

// ParseCondition reads what could follow WHERE.
func ParseCondition(text string) (Tokens, error) { return fragment("condition", text) }

// ParseSortOrder reads what could stand in SORTED BY (…), or zorder(…) of some columns.
func ParseSortOrder(text string) (terms []Term, interleaved bool, err error) {
	tokens, err := fragment("sort order", text)
	if err != nil {
		return nil, false, err
	}
	parentheses, _ := Tokenize("()")
	p := &parser{rest: slices.Concat(parentheses[:1], tokens, parentheses[1:])}
	if interleaved = tokens.HasPrefix("ZORDER", "("); !interleaved {
		terms = p.terms((*parser).sortTerm)
		return terms, false, p.err
	}
	p.rest = tokens[1:]
	terms = p.terms(func(p *parser) Term { return Term{Transform: "identity", Column: p.name()} })
	if p.err == nil && len(terms) == 0 {
		return nil, false, failure.Syntax.Errorf("a Z-order needs columns, as in zorder(a, b)")
	} else if p.err == nil && len(p.rest) > 0 {
		return nil, false, failure.Unsupported.Errorf("zorder(…) must be the whole sort order")
	}
	return terms, true, p.err
}
