package syntax

import (
	"slices"
	"strconv"
	"strings"
)

// Kind is a kind of token.
type Kind uint8

// The kinds of token. The zero Token stands for the end of the text.
const (
	End Kind = iota
	Word
	QuotedName
	String
	Number
	Parameter
	Symbol
	// Generated is SQL of our own, put in the place of other tokens.
	Generated
)

// Token is one word, literal or symbol.
type Token struct {
	Kind  Kind
	Place int32  // from 1, in the run that Numbered made; 0 for any other token
	Text  string // as written
	Value string // without quotes and escapes
	Space string // the blanks and comments before it
}

// Is reports whether the token is one of the keywords or symbols.
func (t Token) Is(texts ...string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && slices.ContainsFunc(texts, func(text string) bool {
		return len(text) == len(t.Text) && strings.EqualFold(text, t.Text)
	})
}

// IsName reports whether the token can name a table, column or alias.
func (t Token) IsName() bool {
	return t.Kind == QuotedName || t.Kind == Word && !reserved[strings.ToLower(t.Text)]
}

// Names reports whether the token spells the name, in any case.
func (t Token) Names(name string) bool {
	return (t.Kind == Word || t.Kind == QuotedName) && strings.EqualFold(t.Value, name)
}

func (t Token) opens() bool  { return t.Kind == Symbol && strings.Contains("([{", t.Text) }
func (t Token) closes() bool { return t.Kind == Symbol && strings.Contains(")]}", t.Text) }

// Tokens is a run of SQL.
type Tokens []Token

// SQL makes a run of generated text.
func SQL(text string) Tokens { return Tokens{{Kind: Generated, Text: text, Space: " "}} }

// Literal makes a string that holds the text.
func Literal(text string) Tokens {
	return Tokens{{Kind: String, Text: Quote(text), Value: text, Space: " "}}
}

// Words makes tokens of text of our own, for where its keywords and names must be seen.
func Words(text string) Tokens {
	tokens, _ := Tokenize(" " + text)
	return tokens
}

func (ts Tokens) String() string {
	var b strings.Builder
	for i, t := range ts {
		if i > 0 {
			b.WriteString(t.Space)
		}
		b.WriteString(t.Text)
	}
	return b.String()
}

// At returns the token at i, or the zero Token outside the run.
func (ts Tokens) At(i int) Token {
	if i < 0 || i >= len(ts) {
		return Token{}
	}
	return ts[i]
}

// HasPrefix reports whether the run starts with the keywords or symbols.
func (ts Tokens) HasPrefix(texts ...string) bool {
	for i, text := range texts {
		if !ts.At(i).Is(text) {
			return false
		}
	}
	return true
}

// Verb names a statement's kind in upper case, as in UPDATE or CREATE TABLE.
func (ts Tokens) Verb() string {
	verb := strings.ToUpper(ts.At(0).Text)
	if !ts.At(0).Is("CREATE", "DROP", "ALTER") {
		return verb
	}
	what := 1
	for ts.At(what).Is("OR", "REPLACE", "LOCAL", "GLOBAL", "TEMP", "TEMPORARY", "PERSISTENT", "ICEBERG", "RECURSIVE", "SECURE", "UNIQUE") {
		what++
	}
	if ts.At(what).Is("MATERIALIZED", "DYNAMIC") {
		return verb + " MATERIALIZED VIEW"
	}
	return strings.TrimSpace(verb + " " + strings.ToUpper(ts.At(what).Text))
}

// Mentions reports whether any token spells one of the names.
func (ts Tokens) Mentions(names ...string) bool {
	return slices.ContainsFunc(ts, func(t Token) bool { return slices.ContainsFunc(names, t.Names) })
}

// Closing returns the index of the bracket that closes the one at open, or len(ts).
func (ts Tokens) Closing(open int) int {
	depth := 0
	for i := open; i < len(ts); i++ {
		if ts[i].opens() {
			depth++
		} else if ts[i].closes() {
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(ts)
}

// Nests reports whether the token at an index is inside brackets.
func (ts Tokens) Nests(at int) bool {
	for i := 0; i < at; i++ {
		if ts[i].opens() {
			if i = ts.Closing(i); i > at {
				return true
			}
		}
	}
	return false
}

// Index finds the first of the keywords or symbols outside brackets and CASE, or returns len(ts).
func (ts Tokens) Index(texts ...string) int {
	cases := 0
	for i := 0; i < len(ts); i++ {
		switch t := ts[i]; {
		case t.Kind == Word && ts.isLabel(i):
		case cases == 0 && t.Is(texts...) && !ts.isDistinctFrom(i):
			return i
		case t.opens():
			i = ts.Closing(i)
		case t.Is("CASE"):
			cases++
		case t.Is("END") && cases > 0:
			cases--
		}
	}
	return len(ts)
}

// isLabel reports whether the word at i is a column's name, whatever it spells.
func (ts Tokens) isLabel(i int) bool {
	return ts.At(i-1).Is(".") || ts.At(i-1).Is("AS") && (i+1 == len(ts) || ts.At(i+1).Is(",", ")") || ts.At(i+1).Is("FROM") && !ts[i].Is("SELECT"))
}

func (ts Tokens) isDistinctFrom(i int) bool {
	return ts[i].Is("FROM") && ts.At(i-1).Is("DISTINCT") && ts.At(i-2).Is("IS", "NOT")
}

// Split cuts the run at each separator outside brackets. A trailing separator is allowed.
func (ts Tokens) Split(separator string) []Tokens {
	var parts []Tokens
	for len(ts) > 0 {
		i := ts.Index(separator)
		parts = append(parts, ts[:i])
		ts = ts[min(i+1, len(ts)):]
	}
	return parts
}

// Unwrap removes the parentheses around the whole run, if any.
func (ts Tokens) Unwrap() Tokens {
	for ts.HasPrefix("(") && ts.Closing(0) == len(ts)-1 {
		ts = ts[1 : len(ts)-1]
	}
	return ts
}

var queryWords = []string{"SELECT", "FROM", "WITH", "VALUES", "(", "TABLE", "PIVOT", "PIVOT_WIDER", "UNPIVOT", "PIVOT_LONGER", "SUMMARIZE", "SHOW", "DESCRIBE", "DESC", "EXPLAIN"}

// StartsQuery reports whether a statement that begins with the token gives rows.
func (t Token) StartsQuery() bool { return t.Is(queryWords...) }

// Clone copies the run in parts. Go cannot preempt the one long copy of slices.Clone, and while the
// garbage collector waits for that, Ctrl-C goes unheard.
func (ts Tokens) Clone() Tokens {
	return make(Tokens, 0, len(ts)).followedBy(ts)
}

func (ts Tokens) followedBy(more Tokens) Tokens {
	for part := range slices.Chunk(more, 1<<14) {
		ts = append(ts, part...)
	}
	return ts
}

// Edit replaces the tokens from Start up to End.
type Edit struct {
	Start, End int
	With       Tokens
}

// Apply returns the run with the edits made. They must be in order; one that overlaps the one before is left out.
func (ts Tokens) Apply(edits []Edit) Tokens {
	if len(edits) == 0 {
		return ts
	}
	most := len(ts)
	for _, e := range edits {
		most += max(len(e.With), 1)
	}
	edited, done := make(Tokens, 0, most), 0
	for _, e := range edits {
		if e.Start < done {
			continue
		}
		edited = edited.followedBy(ts[done:e.Start])
		first := len(edited)
		if edited = edited.followedBy(e.With); len(e.With) == 0 {
			edited = append(edited, Token{Kind: Generated}) // It keeps its neighbours apart.
		}
		edited[first].Space, done = ts.At(e.Start).Space+" ", e.End
	}
	return slices.Clip(edited.followedBy(ts[done:]))
}

// NumberParameters spells each ? as $1, $2 and so on, so that any part of the statement can be run alone.
func (ts Tokens) NumberParameters() (count int) {
	named := map[string]bool{}
	for i, t := range ts {
		if t.Kind != Parameter {
			continue
		}
		if t.Value == "" {
			t.Value = strconv.Itoa(count + 1)
		}
		if n, err := strconv.Atoi(t.Value); err == nil {
			count = max(count, n)
		} else {
			named[strings.ToLower(t.Value)] = true
		}
		ts[i].Value, ts[i].Text = t.Value, "$"+t.Value
	}
	return count + len(named)
}

// Numbered returns a copy whose tokens know their places, so that they can be found again in what is made of them.
func (ts Tokens) Numbered() Tokens {
	numbered := ts.Clone()
	for i := range numbered {
		numbered[i].Place = int32(i + 1)
	}
	return numbered
}

// Locator returns a function that finds the token at a byte of the run's text.
func (ts Tokens) Locator() func(offset int) Token {
	ends, end := make([]int, len(ts)), 0
	for i, t := range ts {
		if end += len(t.Text); i > 0 {
			end += len(t.Space)
		}
		ends[i] = end
	}
	return func(offset int) Token {
		i, _ := slices.BinarySearch(ends, offset+1)
		return ts.At(i)
	}
}

// Opening returns the index of the last of the keywords before i that is not inside closed brackets, or -1.
func (ts Tokens) Opening(i int, texts ...string) int {
	for depth := 0; i > 0; {
		switch i--; {
		case ts[i].closes():
			depth++
		case ts[i].opens():
			depth = max(0, depth-1)
		case depth == 0 && ts[i].Is(texts...) && !ts.isLabel(i) && !ts.isDistinctFrom(i):
			return i
		}
	}
	return -1
}
