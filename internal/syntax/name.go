package syntax

import (
	"slices"
	"strings"
)

// reserved holds the words that DuckDB does not take as a bare table name or alias.
var reserved = wordSet(`all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check
	collate collation column concurrently constraint create cross default deferrable desc describe distinct do else end except
	false fetch for foreign freeze from full glob group having ilike in initially inner intersect into is isnull join lambda
	lateral leading left like limit natural not notnull null offset on only or order outer overlaps pivot pivot_longer
	pivot_wider placing positional primary qualify references returning right select semi show similar some summarize symmetric
	table tablesample then to trailing true union unique unpack unpivot using variadic verbose when where window with`)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// Name is a dotted name, such as catalog.schema.table.
type Name []string

// Last is the name without its qualifiers.
func (n Name) Last() string { return n[len(n)-1] }

// Qualifier is the name without its last part.
func (n Name) Qualifier() Name { return slices.Clip(n[:len(n)-1]) }

// String joins the parts as a catalog does the levels of a namespace.
func (n Name) String() string { return strings.Join(n, ".") }

// Quoted spells the name so that a statement reads it back as the same name. Every printed name goes through it.
func (n Name) Quoted() string {
	parts := make([]string, len(n))
	for i, part := range n {
		if parts[i] = QuoteName(part); part == "default" && len(n) > 1 {
			parts[i] = part
		}
	}
	return strings.Join(parts, ".")
}

// SQL spells the name for DuckDB.
func (n Name) SQL() string { return strings.Join(QuoteAll(n), ".") }

// Same reports whether two names differ at most in case.
func (n Name) Same(other Name) bool { return slices.EqualFunc(n, other, strings.EqualFold) }

// ParseName reads a name from a string, as given to a function. What is not a
// well-formed name is split at its dots.
func ParseName(text string) Name {
	if tokens, err := Tokenize(text); err == nil {
		if name, end := tokens.NameAt(0); name != nil && end == len(tokens) {
			return name
		}
	}
	return strings.Split(text, ".")
}

// NameAt reads the dotted name that starts at i, if any, and returns the index after it.
func (ts Tokens) NameAt(i int) (Name, int) {
	first := ts.At(i)
	if !first.IsName() && (!first.Is("default") || !ts.At(i+1).Is(".")) {
		return nil, i
	}
	name := Name{first.Value}
	for i++; ts.At(i).Is(".") && (ts.At(i+1).Kind == Word || ts.At(i+1).Kind == QuotedName); i += 2 {
		name = append(name, ts[i+1].Value)
	}
	return name, i
}

// Quote makes a constant that holds the text.
func Quote(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, "\x00") {
		return "(" + strings.ReplaceAll(quoted, "\x00", "' || chr(0) || '") + ")"
	}
	return quoted
}

// QuoteTexts makes a constant of each text.
func QuoteTexts(texts []string) []string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = Quote(text)
	}
	return quoted
}

// ForceQuote makes a quoted identifier.
func ForceQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteName makes an identifier, quoted only if it must be.
func QuoteName(name string) string {
	plain := name != "" && !isDigit(rune(name[0])) && !reserved[strings.ToLower(name)] &&
		!strings.ContainsFunc(name, func(r rune) bool { return r > 'z' || !isWordPart(r) })
	if plain {
		return name
	}
	return ForceQuote(name)
}

// QuoteAll makes a quoted identifier of each name.
func QuoteAll(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = ForceQuote(name)
	}
	return quoted
}

// EndsTableName reports whether the name that ends at i follows the FROM or a JOIN of a subquery. An expression has FROMs of its own.
func (ts Tokens) EndsTableName(i int) bool {
	for ts.At(i - 1).Is(".") {
		i -= 2
	}
	if !ts.At(i-1).Is("FROM", "JOIN") || ts.isDistinctFrom(i-1) {
		return false
	}
	for depth := 0; i > 0; {
		if i--; ts[i].closes() {
			depth++
		} else if ts[i].opens() && depth == 0 {
			return ts[i+1].Is("SELECT", "FROM", "WITH") || ts.At(i-1).Is("FROM", "JOIN")
		} else if ts[i].opens() {
			depth--
		}
	}
	return false
}
