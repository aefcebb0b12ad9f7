package textfile

import (
	"errors"
	"io"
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
	o.records.ahead, o.records.ended = text, io.EOF
	if _, err := o.records.Next(); err != nil {
		return lines, err
	} else if o.records.ahead != "" {
		return lines, errors.New("it has more than one JSON object")
	}
	return append(lines, strings.ReplaceAll(text, "\n", " ")...), nil
}
