package textfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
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
	in      io.Reader
	buffer  []byte
	ahead   string // what has been read and not yet taken. Values are parts of it, which saves a copy of each.
	ended   error  // why in has no more
	line    int
	size    int
	inArray bool
	bare    bool  // a record has stood outside an array
	record  Value // the last one, whose room the next takes

	sawRecord, oneLine, lineBound bool // for NextInLine
}

// NewRecords starts reading.
func NewRecords(in io.Reader) *Records { return &Records{in: in, line: 1} }

// more adds to what lies ahead, if it can. It doubles that, so a long value is copied only a few times.
func (r *Records) more() bool {
	if r.ended != nil {
		return false
	} else if size := max(32<<10, len(r.ahead)); size > len(r.buffer) {
		r.buffer = make([]byte, size)
	}
	n := 0
	for n < len(r.buffer) && r.ended == nil {
		var read int
		read, r.ended = r.in.Read(r.buffer[n:])
		n += read
	}
	r.ahead += string(r.buffer[:n])
	return n > 0
}

// Next returns the next record, or io.EOF. Its keys and members are good until the next call.
func (r *Records) Next() (Value, error) {
	for r.size = 0; ; r.ahead = r.ahead[1:] {
		b, err := r.peek()
		switch {
		case err != nil && errors.Is(err, io.EOF) && r.inArray:
			return Value{}, r.fault("it ends inside an array")
		case err != nil:
			return Value{}, err
		case b == '[' && !r.inArray && r.holdsRecords(), b == ']' && r.inArray:
			r.inArray = !r.inArray
		case b != ',' || !r.inArray:
			r.bare = r.bare || !r.inArray
			err = r.value(&r.record, 0)
			return r.record, err
		}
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
	const lookAhead = 256 << 10
	if r.bare {
		return false
	}
	for len(r.ahead) < lookAhead && r.more() {
	}
	if strings.HasPrefix(strings.TrimSpace(r.ahead[1:]), "{") {
		return true
	}
	line, rest, _ := strings.Cut(r.ahead, "\n")
	return strings.TrimSpace(rest) == "" || !json.Valid([]byte(line))
}

// SkipLine goes on after a fault.
func (r *Records) SkipLine() {
	for found := false; !found && (r.ahead != "" || r.more()); {
		_, r.ahead, found = strings.Cut(r.ahead, "\n")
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
	for ; r.ahead != "" || r.more(); r.ahead = r.ahead[1:] {
		if b := r.ahead[0]; b == '\n' {
			r.line++
		} else if !isBlank(b) {
			return b, nil
		}
	}
	return 0, r.ended
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' || b == '\r' }

// within is peek, inside a record.
func (r *Records) within() (byte, error) {
	for ; r.ahead != "" || r.more(); r.ahead = r.ahead[1:] {
		switch b := r.ahead[0]; {
		case b != '\n' && !isBlank(b):
			return b, nil
		case b == '\n' && r.lineBound:
			return 0, r.fault("its line ends inside a record")
		case b == '\n':
			r.line++
		}
	}
	return 0, r.cutShort("it ends inside a record")
}

// cutShort is a fault if the input has ended, and otherwise the error that has stopped it.
func (r *Records) cutShort(cause string) error {
	if errors.Is(r.ended, io.EOF) {
		return r.fault("%s", cause)
	}
	return r.ended
}

// value reads one into the room of what v was before.
func (r *Records) value(v *Value, depth int) error {
	b, err := r.within()
	*v = Value{Line: r.line, Keys: v.Keys[:0], Members: v.Members[:0]}
	switch r.size++; {
	case err != nil:
	case depth > maxJSONDepth || r.size > MaxRecordSize:
		err = r.fault("a record nests more than %d deep, or has more than %d MiB", maxJSONDepth, MaxRecordSize>>20)
	case b == '"':
		v.Kind = String
		v.Text, err = r.quoted()
	case b == '[':
		v.Kind, err = Array, r.members(v, ']', depth)
	case b == '{':
		v.Kind, err = Object, r.members(v, '}', depth)
	default:
		err = r.word(v)
	}
	return err
}

func (r *Records) members(v *Value, end byte, depth int) error {
	for r.ahead = r.ahead[1:]; ; {
		b, err := r.within()
		if err != nil {
			return err
		} else if b == end {
			r.ahead = r.ahead[1:]
			return nil
		}
		if end == '}' {
			key, err := r.key(b)
			if err != nil {
				return err
			}
			v.Keys = append(v.Keys, key)
		}
		v.Members = slices.Grow(v.Members, 1)[:len(v.Members)+1]
		if err = r.value(&v.Members[len(v.Members)-1], depth+1); err == nil {
			b, err = r.within()
		}
		if err == nil && b == ',' {
			r.ahead = r.ahead[1:]
		} else if err != nil || b != end {
			return cmp.Or(err, r.fault("it is not JSON: a comma or %c is missing before %q", end, b))
		}
	}
}

func (r *Records) key(first byte) (string, error) {
	if first != '"' {
		return "", r.fault("it is not JSON: a key in double quotes is missing before %q", first)
	}
	key, err := r.quoted()
	if err != nil {
		return "", err
	}
	if b, err := r.within(); err != nil || b != ':' {
		return "", cmp.Or(err, r.fault("it is not JSON: a colon is missing after the key %q", key))
	}
	r.ahead = r.ahead[1:]
	return key, nil
}

// quoted returns a string's content.
func (r *Records) quoted() (string, error) {
	const endless = "it is not JSON: a string has no end"
	end, escapes := 1, false
	for escaped := false; ; end++ {
		if end == len(r.ahead) && r.size+end <= MaxRecordSize && !r.more() {
			return "", r.cutShort(endless)
		} else if end == len(r.ahead) || r.ahead[end] == '\n' {
			return "", r.fault(endless)
		} else if r.ahead[end] == '"' && !escaped {
			break
		}
		escaped = r.ahead[end] == '\\' && !escaped
		escapes = escapes || escaped
	}
	spelled := r.ahead[:end+1]
	switch r.ahead, r.size = r.ahead[end+1:], r.size+end; {
	case r.size > MaxRecordSize:
		return "", r.fault(endless)
	case !utf8.ValidString(spelled):
		return "", &Doubt{Line: r.line, Cause: "it is not UTF-8", Option: "encoding", Values: "'windows-1252', or the like"}
	case escapes:
		return r.unescape(spelled)
	}
	return spelled[1:end], nil
}

func (r *Records) unescape(spelled string) (string, error) {
	var text string
	if json.Unmarshal([]byte(spelled), &text) != nil || strings.Count(text, "\ufffd") > strings.Count(spelled, "\ufffd")+strings.Count(strings.ToLower(spelled), `\ufffd`) {
		return "", r.fault("it is not JSON: a string has an escape that stands for no character")
	}
	return text, nil
}

func (r *Records) word(v *Value) error {
	const longest = 4096
	end := 0
	for ; end < longest && (end < len(r.ahead) || r.more()); end++ {
		if b := r.ahead[end]; b <= ' ' || b == ',' || b == ']' || b == '}' {
			break
		}
	}
	v.Text, r.ahead, r.size = r.ahead[:end], r.ahead[end:], r.size+end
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
	plain := 0
	for i := range len(text) {
		b := text[i]
		if b >= ' ' && b != '"' && b != '\\' {
			continue
		}
		switch out, plain = append(out, text[plain:i]...), i+1; {
		case b == '\n':
			out = append(out, `\n`...)
		case b < ' ':
			out = fmt.Appendf(out, `\u%04x`, b)
		default:
			out = append(out, '\\', b)
		}
	}
	return append(append(out, text[plain:]...), '"')
}
