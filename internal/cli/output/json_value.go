package output

import (
	"bytes"
	"encoding/json"
	"strings"
)

// appendJSONValue turns DuckDB's text of a value into JSON. What JSON cannot
// hold, such as NaN, becomes a string.
func appendJSONValue(line []byte, s shape, text string) []byte {
	switch s.kind {
	case booleanKind:
		return append(line, text...)
	case numberKind:
		return appendJSONNumber(line, text)
	case jsonKind:
		if compact := bytes.NewBuffer(line); json.Compact(compact, []byte(text)) == nil {
			return compact.Bytes()
		}
	case listKind, structKind, tupleKind, mapKind:
		parser := nestedParser{rest: text, out: line}
		if parser.value(s) && parser.rest == "" {
			return parser.out
		}
	}
	return appendJSONString(line, text)
}

func appendJSONNumber(line []byte, text string) []byte {
	digits, negative := strings.CutPrefix(text, "-")
	if digits == "" || !strings.Contains(".0123456789", digits[:1]) {
		return appendJSONString(line, text)
	}
	if negative {
		line = append(line, '-')
	}
	if digits[0] == '.' { // A DECIMAL(2,2) is written as .50.
		line = append(line, '0')
	}
	return append(line, digits...)
}

// nestedParser rewrites text such as {'a': [1, NULL], 'b': {k='x, y'}} as JSON.
// Its methods report whether the text was as expected.
type nestedParser struct {
	rest string
	out  []byte
}

func (p *nestedParser) value(s shape) bool {
	switch s.kind {
	case listKind:
		return p.null() || p.sequence("[]", "[]", func(int) bool { return p.element(s.parts[0]) })
	case tupleKind:
		return p.null() || p.sequence("()", "[]", func(i int) bool { return i < len(s.parts) && p.value(s.parts[i]) })
	case structKind:
		return p.null() || p.sequence("{}", "{}", func(i int) bool {
			return i < len(s.parts) && p.key(shape{}, ": ") && p.value(s.parts[i])
		})
	case mapKind:
		return p.null() || p.sequence("{}", "{}", func(int) bool { return p.key(s.parts[0], "=") && p.value(s.parts[1]) })
	}
	text, quoted := p.scalar()
	if text == nullText && !quoted {
		p.out = append(p.out, "null"...)
	} else {
		p.out = appendJSONValue(p.out, s, text)
	}
	return true
}

// element reads a member of a list, where DuckDB leaves JSON unquoted.
func (p *nestedParser) element(s shape) bool {
	if s.kind != jsonKind || strings.HasPrefix(p.rest, "'") {
		return p.value(s)
	}
	if p.null() {
		return true
	}
	var raw json.RawMessage
	decoder := json.NewDecoder(strings.NewReader(p.rest))
	if decoder.Decode(&raw) != nil {
		return false
	}
	p.out = appendJSONValue(p.out, s, string(raw))
	p.rest = strings.TrimLeft(p.rest[decoder.InputOffset():], " \t\r\n")
	return true
}

// sequence reads items between one pair of brackets, and writes them between another.
func (p *nestedParser) sequence(from, to string, item func(i int) bool) bool {
	if !p.skip(from[:1]) {
		return false
	}
	p.out = append(p.out, to[0])
	// A tuple of one ends with a comma.
	for i := 0; !p.skip(from[1:]) && !p.skip(","+from[1:]); i++ {
		if i > 0 {
			if !p.skip(", ") {
				return false
			}
			p.out = append(p.out, ',')
		}
		if !item(i) {
			return false
		}
	}
	p.out = append(p.out, to[1])
	return true
}

// key writes a value as a string, the only kind of key that JSON has.
func (p *nestedParser) key(s shape, separator string) bool {
	start := len(p.out)
	if !p.value(s) {
		return false
	}
	if p.out[start] != '"' {
		p.out = appendJSONString(p.out[:start], string(p.out[start:]))
	}
	p.out = append(p.out, ':')
	return p.skip(separator)
}

func (p *nestedParser) scalar() (text string, quoted bool) {
	if !p.skip("'") {
		end := strings.IndexAny(p.rest, ",=]})")
		if end < 0 {
			end = len(p.rest)
		}
		text, p.rest = p.rest[:end], p.rest[end:]
		return text, false
	}
	var unescaped strings.Builder
	for p.rest != "" && !p.skip("'") {
		if len(p.rest) > 1 {
			p.skip(`\`)
		}
		unescaped.WriteByte(p.rest[0])
		p.rest = p.rest[1:]
	}
	return unescaped.String(), true
}

func (p *nestedParser) null() bool {
	found := p.skip(nullText)
	if found {
		p.out = append(p.out, "null"...)
	}
	return found
}

func (p *nestedParser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}
