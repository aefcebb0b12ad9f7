package postgres

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/eider-lake/eider/internal/syntax"
)

var innerEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func inner(text string) string { return "'" + innerEscapes.Replace(text) + "'" }

// ownText returns a value that a client has sent as text which DuckDB casts to the column's type.
func ownText(c column, data []byte, binary bool) (string, error) {
	if c.oid == pgtype.JSONOID && c.spelled && json.Valid(data) {
		return fromJSON(data, syntax.Words(c.whole))
	}
	if c.element != 0 && !binary && strings.HasPrefix(string(data), "[") { // It is eider's spelling already.
		return string(data), nil
	}
	texts, err := textsOf(c.oid, data, binary)
	b, _ := baseOf(c.oid)
	items := make([]string, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		if items[i] = "NULL"; texts[i] == nil {
			continue
		}
		if items[i] = ownSpelling(b, *texts[i]); b.oid == pgtype.ByteaOID {
			var blob []byte
			blob, err = byteaOf(items[i])
			items[i] = blobText(blob)
		} else if !utf8.ValidString(items[i]) {
			err = errors.New("it is not UTF-8")
		}
		if c.element != 0 {
			items[i] = inner(items[i])
		}
	}
	if c.element != 0 || err != nil {
		return "[" + strings.Join(items, ", ") + "]", err
	}
	return items[0], nil
}

// fromJSON follows a type as DuckDB spells it, which alone tells a map from a struct.
func fromJSON(data json.RawMessage, t syntax.Tokens) (text string, err error) {
	var items []string
	add := func(label string, value json.RawMessage, t syntax.Tokens) {
		text, misfit := fromJSON(value, t)
		items, err = append(items, label+text), errors.Join(err, misfit)
	}
	switch data = bytes.TrimSpace(data); {
	case string(data) == "null":
		return "NULL", nil
	case t[len(t)-1].Is("]"):
		var elements []json.RawMessage
		err = json.Unmarshal(data, &elements)
		for _, element := range elements {
			add("", element, t[:len(t)-map[bool]int{true: 2, false: 3}[t[len(t)-2].Is("[")]])
		}
		return "[" + strings.Join(items, ", ") + "]", err
	case t[0].Is("VARIANT"):
		return "", errors.New("COPY cannot fill a VARIANT; use INSERT")
	case !t[0].Is("STRUCT", "MAP"):
		if text = string(data); data[0] == '"' {
			err = json.Unmarshal(data, &text)
		}
		return inner(text), err
	case data[0] != '{':
		return "", fmt.Errorf("%.60s is no JSON object", data)
	}
	members, decoder := t[2:len(t)-1].Split(","), json.NewDecoder(bytes.NewReader(data))
	for _, _ = decoder.Token(); decoder.More() && err == nil; { // It is valid JSON, and its members keep their order.
		var value json.RawMessage
		key, _ := decoder.Token()
		_ = decoder.Decode(&value)
		member := slices.IndexFunc(members, func(m syntax.Tokens) bool { return m[0].Names(key.(string)) })
		switch {
		case t[0].Is("MAP"):
			add(inner(key.(string))+"=", value, members[1])
		case member < 0:
			err = fmt.Errorf("it has no field %q", key)
		default:
			add(inner(key.(string))+": ", value, members[member][1:])
		}
	}
	return "{" + strings.Join(items, ", ") + "}", err
}
