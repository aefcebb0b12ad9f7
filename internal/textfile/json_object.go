package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"
)

// Objects turns messages into JSON lines. Its zero value is ready.
type Objects struct{ records *Records }

// AppendLine adds a message, with no line break in it or after it, or says why it is not just one JSON object.
func (o *Objects) AppendLine(lines, message []byte) ([]byte, error) {
	switch message = bytes.TrimSpace(bytes.TrimPrefix(message, []byte("\ufeff"))); {
	case len(message) == 0:
		return lines, errors.New("it is empty")
	case !utf8.Valid(message):
		return lines, errors.New("it is not UTF-8")
	case message[0] != '{':
		return lines, errors.New("it is not a JSON object")
	case !json.Valid(message): // Records takes a little more, such as NaN, but is slower.
		if err := o.read(message); err != nil {
			return lines, err
		}
	}
	start := len(lines)
	for lines = append(lines, message...); ; {
		i := bytes.IndexByte(lines[start:], '\n')
		if i < 0 {
			return lines, nil
		}
		start += i
		lines[start] = ' '
	}
}

func (o *Objects) read(message []byte) error {
	if o.records == nil {
		o.records = NewRecords(nil)
	}
	o.records.in.Reset(bytes.NewReader(message))
	if _, err := o.records.Next(); err != nil {
		return err
	} else if _, err := o.records.peek(); err == nil {
		return errors.New("it has more than one JSON object")
	}
	return nil
}
