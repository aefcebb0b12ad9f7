package textfile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// Value is a JSON value, with its numbers as they were written.
type Value struct {
	Kind    ValueKind
	Line    int
	Text    string   // of a string, a number or a boolean
	Keys    []string // of an object
	Members []Value  // of an object or an array
}

// ValueKind is a kind of JSON value.
type ValueKind uint8

// The kinds.
const (
	Null ValueKind = iota
	Boolean
	Number
	String
	Array
	Object
)

// LineError is a fault at a place in a file.
type LineError struct {
	Line  int
	Cause string
}

func (e *LineError) Error() string { return e.Cause }

const (
	maxJSONDepth = 1000
	// MaxRecordSize is the most bytes that one JSON record may have.
	MaxRecordSize = 256 << 20
)

// Records reads JSON values one after another, or the elements of an array of them. The standard library's decoders
// know no line numbers, and refuse the NaN and the trailing commas that DuckDB and Python take.
type Records struct {
	in      *bufio.Reader
	line    int
	size    int
	inArray bool
	bare    bool // a record has stood outside an array
	text    []byte
	keys    map[string]string

	sawRecord, oneLine, lineBound bool // for NextInLine
}

// NewRecords starts reading.
func NewRecords(in io.Reader) *Records {
	return &Records{in: bufio.NewReaderSize(in, 256<<10), line: 1, keys: map[string]string{}}
}

// Next returns the next record, or io.EOF.
func (r *Records) Next() (Value, error) {
	for r.size = 0; ; {
		b, err := r.peek()
		switch {
		case errors.Is(err, io.EOF) && r.inArray:
			return Value{}, r.fault("it ends inside an array")
		case err != nil:
			return Value{}, err
		case b == '[' && !r.inArray && r.holdsRecords(), b == ']' && r.inArray:
			r.inArray = !r.inArray
		case b != ',' || !r.inArray:
			r.bare = r.bare || !r.inArray
			return r.value(0)
		}
		_, _ = r.in.Discard(1) // It has been peeked at.
	}
}

// NextInLine is Next for a caller that goes on after a fault. Where the first record had a line to itself, none may go on in another:
// one that was cut short would take the next with it.
func (r *Records) NextInLine() (Value, error) {
	r.lineBound = r.oneLine && !r.inArray
	v, err := r.Next()
	if r.lineBound = false; err == nil && !r.sawRecord {
		r.sawRecord, r.oneLine = true, v.Line == r.line
	}
	return v, err
}

// holdsRecords tells the array that comes next from one that is a record itself, on a line among others.
func (r *Records) holdsRecords() bool {
	if r.bare {
		return false
	}
	ahead, _ := r.in.Peek(r.in.Buffered())
	if bytes.HasPrefix(bytes.TrimSpace(ahead[1:]), []byte("{")) {
		return true
	}
	line, rest, _ := bytes.Cut(ahead, []byte("\n"))
	return len(bytes.TrimSpace(rest)) == 0 || !json.Valid(line)
}

// SkipLine goes on after a fault.
func (r *Records) SkipLine() {
	for _, err := r.in.ReadSlice('\n'); errors.Is(err, bufio.ErrBufferFull); {
		_, err = r.in.ReadSlice('\n')
	}
	r.line++
}

// InArray reports whether the records are the elements of one.
func (r *Records) InArray() bool { return r.inArray }

func (r *Records) fault(format string, args ...any) error {
	return &LineError{r.line, fmt.Sprintf(format, args...)}
}

// peek returns the next byte that is not blank.
func (r *Records) peek() (byte, error) {
	for {
		b, err := r.in.ReadByte()
		if b == '\n' {
			r.line++
		} else if err != nil {
			return 0, err
		} else if b != ' ' && b != '\t' && b != '\r' {
			return b, r.in.UnreadByte()
		}
	}
}

// within is peek, inside a record.
func (r *Records) within() (byte, error) {
	for r.lineBound {
		if ahead, _ := r.in.Peek(1); string(ahead) == "\n" {
			return 0, r.fault("its line ends inside a record")
		} else if len(ahead) == 0 || ahead[0] > ' ' || ahead[0] == 0 {
			break
		}
		_, _ = r.in.Discard(1) // It has been peeked at.
	}
	b, err := r.peek()
	if errors.Is(err, io.EOF) {
		err = r.fault("it ends inside a record")
	}
	return b, err
}

func (r *Records) value(depth int) (v Value, err error) {
	b, err := r.within()
	switch v.Line, r.size = r.line, r.size+1; {
	case err != nil:
	case depth > maxJSONDepth || r.size > MaxRecordSize:
		err = r.fault("a record nests more than %d deep, or has more than %d MiB", maxJSONDepth, MaxRecordSize>>20)
	case b == '"':
		var text []byte
		text, err = r.quoted()
		v.Kind, v.Text = String, string(text)
	case b == '[':
		v.Kind, err = Array, r.members(&v, ']', depth)
	case b == '{':
		v.Kind, err = Object, r.members(&v, '}', depth)
	default:
		err = r.word(&v)
	}
	return v, err
}

func (r *Records) members(v *Value, end byte, depth int) error {
	for _, _ = r.in.Discard(1); ; {
		b, err := r.within()
		if err != nil || b == end {
			_, _ = r.in.Discard(1)
			return err
		}
		if end == '}' {
			key, err := r.key(b)
			if err != nil {
				return err
			}
			v.Keys = append(v.Keys, key)
		}
		member, err := r.value(depth + 1)
		if v.Members = append(v.Members, member); err == nil {
			b, err = r.within()
		}
		if err == nil && b == ',' {
			_, _ = r.in.Discard(1)
		} else if err != nil || b != end {
			return cmp.Or(err, r.fault("it is not JSON: a comma or %c is missing before %q", end, b))
		}
	}
}

func (r *Records) key(first byte) (string, error) {
	const mostKeptKeys = 10_000
	if first != '"' {
		return "", r.fault("it is not JSON: a key in double quotes is missing before %q", first)
	}
	text, err := r.quoted()
	key, known := r.keys[string(text)]
	if !known {
		if key = string(text); len(r.keys) < mostKeptKeys {
			r.keys[key] = key
		}
	}
	if err != nil {
		return "", err
	}
	if b, err := r.within(); err != nil || b != ':' {
		return "", cmp.Or(err, r.fault("it is not JSON: a colon is missing after the key %q", key))
	}
	_, err = r.in.Discard(1)
	return key, err
}

// quoted returns a string's content, which is good until the next call.
func (r *Records) quoted() ([]byte, error) {
	_, _ = r.in.Discard(1)
	escapes := false
	for r.text = append(r.text[:0], '"'); ; {
		b, err := r.in.ReadByte()
		if b == '\\' {
			r.text, escapes = append(r.text, b), true
			b, err = r.in.ReadByte()
		} else if b == '"' {
			break
		}
		if b == '\n' {
			_ = r.in.UnreadByte()
		}
		if r.text = append(r.text, b); errors.Is(err, io.EOF) || b == '\n' || r.size+len(r.text) > MaxRecordSize {
			return nil, r.fault("it is not JSON: a string has no end")
		} else if err != nil {
			return nil, err
		}
	}
	if r.size += len(r.text); !utf8.Valid(r.text) {
		return nil, &Doubt{Line: r.line, Cause: "it is not UTF-8", Option: "encoding", Values: "'windows-1252', or the like"}
	} else if !escapes {
		return r.text[1:], nil
	}
	var text string
	if json.Unmarshal(append(r.text, '"'), &text) != nil || strings.Count(text, "\ufffd") > bytes.Count(r.text, []byte("\ufffd"))+bytes.Count(bytes.ToLower(r.text), []byte(`\ufffd`)) {
		return nil, r.fault("it is not JSON: a string has an escape that stands for no character")
	}
	return []byte(text), nil
}

func (r *Records) word(v *Value) error {
	const longest = 4096
	for r.text = r.text[:0]; len(r.text) < longest; {
		b, err := r.in.ReadByte()
		if err != nil {
			break
		} else if b <= ' ' || b == ',' || b == ']' || b == '}' {
			_ = r.in.UnreadByte()
			break
		}
		r.text = append(r.text, b)
	}
	v.Text, r.size = string(r.text), r.size+len(r.text)
	switch n, isNumber := parseNumeral(v.Text); {
	case isNumber && n.sign != '+' && n.whole != "" && (len(n.whole) == 1 || n.whole[0] != '0') && len(v.Text) < longest, !isNumber && isNotFinite(v.Text):
		v.Kind = Number
	case v.Text == "true" || v.Text == "false":
		v.Kind = Boolean
	case v.Text != "null":
		return r.fault("it is not JSON: %.40q is no value", v.Text)
	}
	return nil
}

// AppendJSON spells the value as it was written, but for blanks and escapes.
func (v Value) AppendJSON(out []byte) []byte {
	switch v.Kind {
	case String:
		return appendQuoted(out, v.Text)
	case Array, Object:
		brackets := map[ValueKind]string{Array: "[]", Object: "{}"}[v.Kind]
		out = append(out, brackets[0])
		for i, member := range v.Members {
			if i > 0 {
				out = append(out, ',')
			}
			if v.Kind == Object {
				out = append(appendQuoted(out, v.Keys[i]), ':')
			}
			out = member.AppendJSON(out)
		}
		return append(out, brackets[1])
	}
	return append(out, v.Text...)
}

func appendQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	for i := range len(text) {
		switch b := text[i]; {
		case b == '"' || b == '\\':
			out = append(out, '\\', b)
		case b == '\n':
			out = append(out, `\n`...)
		case b < ' ':
			out = fmt.Appendf(out, `\u%04x`, b)
		default:
			out = append(out, b)
		}
	}
	return append(out, '"')
}
