package textfile

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// Objects turns messages into JSON lines. Its zero value is ready.
type Objects struct{ records Records }

// AppendLine adds a message, with no line break in it or after it, or says why it is not just one JSON object.
func (o *Objects) AppendLine(lines, message []byte) ([]byte, error) {
	text := strings.TrimSpace(strings.TrimPrefix(string(message), "\ufeff"))
	switch {
	case text == "":
		return lines, errors.New("it is empty")
	case !utf8.ValidString(text):
		return lines, errors.New("it is not UTF-8")
	case text[0] != '{':
		return lines, errors.New("it is not a JSON object")
	}
	if _, err := o.records.Only(text); err != nil {
		return lines, err
	}
	return append(lines, strings.ReplaceAll(text, "\n", " ")...), nil
}

// Only is Next for a text that is one record. The zero Records can do this, again and again.
func (r *Records) Only(text string) (Value, error) {
	r.ahead, r.ended, r.bare = text, io.EOF, true
	v, err := r.Next()
	if err == nil && strings.TrimSpace(r.ahead) != "" {
		err = errors.New("it has more than one JSON object")
	}
	return v, err
}

// Member returns an object's, or a null.
func (v Value) Member(key string) Value {
	if i := slices.Index(v.Keys, key); i >= 0 {
		return v.Members[i]
	}
	return Value{}
}
