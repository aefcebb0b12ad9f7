package syntax

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/eider-lake/eider/internal/failure"
)

// MaxNesting is how deep brackets may nest. It is DuckDB's own limit for expressions.
const MaxNesting = 1000

// Tokenize cuts text into tokens by DuckDB's rules.
func Tokenize(text string) (Tokens, error) {
	// Counting first spares a long run the copies of growing: see Clone.
	count, depth := 0, 0
	for counter := (lexer{text: text}); depth <= MaxNesting; count++ {
		t := counter.next()
		if t.Kind == End {
			break
		} else if t.opens() {
			depth++
		} else if t.closes() {
			depth--
		}
	}
	l, tokens := lexer{text: text}, make(Tokens, count)
	for i := range tokens {
		tokens[i] = l.next()
	}
	if depth > MaxNesting {
		return tokens, failure.Syntax.Errorf("the statement's brackets nest more than %d deep", MaxNesting)
	}
	l.next() // An unclosed comment may follow the last token.
	switch {
	case l.unclosed != "":
		return tokens, failure.At(failure.Syntax.Errorf("unterminated %s at or near %s", l.unclosed, excerpt(text[l.start:])), failure.Place{From: l.start, To: len(text)})
	case strings.IndexByte(text, 0) >= 0:
		return tokens, failure.Syntax.Errorf("the statement holds a NUL byte; write chr(0) instead")
	case !utf8.ValidString(text):
		return tokens, failure.Syntax.Errorf("the statement is not valid UTF-8")
	}
	return tokens, nil
}

func excerpt(text string) string {
	// Only the opening is shown: the rest may be a secret.
	first, _ := utf8.DecodeRuneInString(text)
	return strconv.Quote(string(first))
}

type lexer struct {
	text     string
	pos      int
	start    int    // of the last token or comment
	unclosed string // what the text ended in the middle of
}

var longSymbols = []string{"->>", "!~~", "~~*", "=>", ":=", "::", "<=", ">=", "<>", "!=", "==", "->", "~~", "||", "^@"}

func (l *lexer) next() Token {
	from := l.pos
	l.skipSpace()
	if l.pos == len(l.text) {
		return Token{}
	}
	l.start = l.pos
	kind, value := l.scan()
	if l.unclosed != "" {
		l.pos = len(l.text)
		return Token{}
	}
	t := Token{Kind: kind, Text: l.text[l.start:l.pos], Value: value, Space: l.text[from:l.start]}
	if kind == Word || kind == Number || kind == Symbol {
		t.Value = t.Text
	}
	return t
}

func (l *lexer) scan() (Kind, string) {
	rest := l.text[l.pos:]
	switch c := rest[0]; {
	case c == '\'':
		return String, l.quoted("'", "string")
	case c == '"':
		return QuotedName, l.quoted(`"`, "quoted name")
	case (c == 'e' || c == 'E') && strings.HasPrefix(rest[1:], "'"):
		return String, l.escaped()
	case isDigit(rune(c)) || c == '.' && len(rest) > 1 && isDigit(rune(rest[1])):
		l.number()
		return Number, ""
	case c == '?':
		l.pos++
		return Parameter, l.while(isDigit)
	case c == '$':
		return l.dollar()
	}
	if l.while(func(r rune) bool { return isWordPart(r) || r == '$' }) != "" {
		return Word, ""
	}
	for _, symbol := range longSymbols {
		if strings.HasPrefix(rest, symbol) {
			l.pos += len(symbol)
			return Symbol, ""
		}
	}
	l.pos++
	return Symbol, ""
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func isSpace(r rune) bool {
	return unicode.IsSpace(r) || r >= '\u200b' && r <= '\u200f' || r == '\u2060' || r == '\ufeff'
}

func isWordPart(r rune) bool {
	return r == '_' || isDigit(r) || r|0x20 >= 'a' && r|0x20 <= 'z' || r >= utf8.RuneSelf && !isSpace(r)
}

func (l *lexer) while(accepts func(rune) bool) string {
	from := l.pos
	for l.pos < len(l.text) {
		r, size := utf8.DecodeRuneInString(l.text[l.pos:])
		if !accepts(r) {
			break
		}
		l.pos += size
	}
	return l.text[from:l.pos]
}

func (l *lexer) skipSpace() {
	for {
		l.while(isSpace)
		switch rest := l.text[l.pos:]; {
		case strings.HasPrefix(rest, "--"):
			l.start = l.pos
			l.while(func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(rest, "/*"):
			l.blockComment()
		default:
			return
		}
	}
}

func (l *lexer) blockComment() {
	l.start = l.pos
	for depth := 0; l.pos < len(l.text); {
		switch rest := l.text[l.pos:]; {
		case strings.HasPrefix(rest, "/*"):
			depth, l.pos = depth+1, l.pos+2
		case strings.HasPrefix(rest, "*/"):
			if depth, l.pos = depth-1, l.pos+2; depth == 0 {
				return
			}
		default:
			l.pos++
		}
	}
	l.unclosed = "comment"
}

func (l *lexer) quoted(quote, what string) string {
	for l.pos++; ; l.pos++ {
		i := strings.Index(l.text[l.pos:], quote)
		if i < 0 {
			l.unclosed = what
			return ""
		}
		if l.pos += i + 1; !strings.HasPrefix(l.text[l.pos:], quote) {
			return strings.ReplaceAll(l.text[l.start+1:l.pos-1], quote+quote, quote)
		}
	}
}

func (l *lexer) escaped() string {
	var value strings.Builder
	for l.pos += 2; l.pos < len(l.text); {
		switch rest := l.text[l.pos:]; {
		case strings.HasPrefix(rest, "''"):
			value.WriteByte('\'')
			l.pos += 2
		case rest[0] == '\'':
			l.pos++
			return value.String()
		case rest[0] == '\\' && len(rest) > 1:
			r, _, tail, err := strconv.UnquoteChar(rest, '\'')
			if err != nil {
				r, tail = rune(rest[1]), rest[2:]
			}
			value.WriteRune(r)
			l.pos = len(l.text) - len(tail)
		default:
			value.WriteByte(rest[0])
			l.pos++
		}
	}
	l.unclosed = "string"
	return ""
}

func (l *lexer) number() {
	l.while(func(r rune) bool { return isDigit(r) || r == '_' || r == '.' })
	rest := l.text[l.pos:]
	if exponent := strings.TrimLeft(rest[min(1, len(rest)):min(3, len(rest))], "+-"); exponent != "" && rest[0]|0x20 == 'e' && isDigit(rune(exponent[0])) {
		l.pos += 2
		l.while(isDigit)
	}
}

// dollar reads $1, $name or $tag$text$tag$.
func (l *lexer) dollar() (Kind, string) {
	l.pos++
	if digits := l.while(isDigit); digits != "" {
		return Parameter, digits
	}
	name := l.while(isWordPart)
	if !strings.HasPrefix(l.text[l.pos:], "$") {
		if name == "" {
			return Symbol, ""
		}
		return Parameter, name
	}
	l.pos++
	tag := l.text[l.start:l.pos]
	value, _, found := strings.Cut(l.text[l.pos:], tag)
	if !found {
		l.unclosed = "dollar-quoted string"
	}
	l.pos += len(value) + len(tag)
	return String, value
}
