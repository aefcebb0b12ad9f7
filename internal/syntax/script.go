package syntax

import (
	"bufio"
	"errors"
	"io"
	"strings"
)

// Script reads the statements of a stream one at a time.
type Script struct {
	reader     *bufio.Reader
	line, read int // where the last statement starts; the line ends read so far
	start, end int // the byte at which the last statement starts; the bytes read so far
}

// NewScript starts reading statements from r.
func NewScript(r io.Reader) *Script { return &Script{reader: bufio.NewReader(r)} }

// Next returns the next statement without its semicolon, as soon as that has
// been read. The last statement needs none. At the end it returns io.EOF.
func (s *Script) Next() (string, error) {
	for {
		text, err := s.throughSemicolon()
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		l := lexer{text: text}
		first := l.next()
		s.line = s.read + 1 + strings.Count(text[:l.start], "\n")
		s.read += strings.Count(text, "\n")
		s.start, s.end = s.end+l.start, s.end+len(text)+len(";")
		if first.Kind != End || l.unclosed != "" {
			statement := strings.TrimSpace(text[l.start:])
			s.start += strings.Index(text[l.start:], statement)
			return statement, nil
		}
		if err != nil {
			return "", err
		}
	}
}

// Line is the line on which the statement just returned starts.
func (s *Script) Line() int { return s.line }

// Offset is the byte at which it does.
func (s *Script) Offset() int { return s.start }

// Statements splits a text as a Script would.
func Statements(text string) (statements []string) {
	script := NewScript(strings.NewReader(text))
	for statement, err := script.Next(); err == nil; statement, err = script.Next() { // Reading a string fails only at its end.
		statements = append(statements, statement)
	}
	return statements
}

func (s *Script) throughSemicolon() (string, error) {
	var text strings.Builder
	for resume := 0; ; {
		part, err := s.reader.ReadString(';')
		text.WriteString(part)
		if err != nil {
			return text.String(), err
		}
		l := lexer{text: text.String(), pos: resume, start: resume}
		for t := l.next(); t.Kind != End; t = l.next() {
			if t.Is(";") {
				return l.text[:l.start], nil
			}
		}
		resume = l.start // The semicolon is inside the string or comment that starts here.
	}
}

// Complete reports whether text ends with a semicolon outside strings and comments.
func Complete(text string) bool {
	l := lexer{text: text}
	var last Token
	for t := l.next(); t.Kind != End; t = l.next() {
		last = t
	}
	return l.unclosed == "" && last.Is(";")
}
