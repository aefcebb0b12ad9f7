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
		if first.Kind != End || l.unclosed != "" {
			return strings.TrimSpace(text[l.start:]), nil
		}
		if err != nil {
			return "", err
		}
	}
}

// Line is the line on which the statement just returned starts.
func (s *Script) Line() int { return s.line }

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

// HoldsSecret reports whether text may set a key, password or token.
func HoldsSecret(text string) bool {
	tokens, _ := Tokenize(text)
	for i, t := range tokens {
		if t.Kind == String && (hasPassword(t.Value) || strings.Contains(t.Value, "X-Amz-Signature=")) {
			return true
		}
		if t.Is("EXTRA_HTTP_HEADERS") || t.Is("SECRET") && tokens.At(i-1).Is("CREATE", "REPLACE", "PERSISTENT", "TEMPORARY") {
			return true
		}
		if t.Is("CATALOG") && tokens.At(i-1).Is("CREATE") { // Trino's, whose properties hold keys under many names.
			return true
		}
		if t.Is("SECRET", "KEY_ID", "SESSION_TOKEN", "PASSWORD") && tokens.At(i+1).Kind == String { // The statement may be misspelled.
			return true
		}
		if i == 1 && tokens[0].Is("SET") && strings.HasPrefix(strings.ToLower(t.Text), "s3_") && strings.Contains(strings.ToLower(t.Text), "key") {
			return true
		}
		if t.Is("s3_access_key_id", "s3_secret_access_key", "s3_session_token", "http_proxy_password",
			"TOKEN", "REFRESH_TOKEN", "CLIENT_SECRET", "AWS_SECRET_KEY", "ENCRYPTION_KEY") && (tokens.At(i+1).Is("=", "TO") || tokens.At(i+1).Kind == String) {
			return true
		}
	}
	return false
}

func hasPassword(text string) bool {
	_, rest, isURL := strings.Cut(text, "://")
	authority, _, _ := strings.Cut(rest, "/")
	user, _, hasUser := strings.Cut(authority, "@")
	return isURL && hasUser && strings.Contains(user, ":") || strings.Contains(text, "password=")
}
