package inspect

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/spell"
)

// Record is a decoded thing, with its members in order.
type Record []Member

// Member is a named value: a string, bool or integer, a Record, a []Record (shown as a table),
// a []any, or one of the types below. A nil value is left out.
type Member struct {
	Name  string
	Value any
}

type (
	// blocks are records that are too many to hold, or too large for the rows of a table.
	blocks iter.Seq[Record]
	// literal is spelled alike in text and in JSON.
	literal string
	// quoted is a user's string, whose ends must show.
	quoted string
	// byteSize is a number of bytes.
	byteSize int64
)

// FormatTime is how all of this package writes an instant.
func FormatTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func instant(milliseconds int64) string { return FormatTime(time.UnixMilli(milliseconds)) }

// known is nil for a count that its writer left out.
func known(n int64) any {
	if n < 0 {
		return nil
	}
	return n
}

func optional[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}

func unlessZero[T comparable](v T) any {
	if v == *new(T) {
		return nil
	}
	return v
}

func each[T, R any](items []T, describe func(T) R) []R {
	described := make([]R, len(items))
	for i, item := range items {
		described[i] = describe(item)
	}
	return described
}

// list is nil if there are no items.
func list[T any](items []T) any {
	if len(items) == 0 {
		return nil
	}
	return each(items, func(item T) any { return item })
}

func eachBlock[T any](items []T, describe func(T) Record) blocks {
	return func(yield func(Record) bool) {
		for _, item := range items {
			if !yield(describe(item)) {
				return
			}
		}
	}
}

func sorted[V any](members map[string]V) Record {
	return each(slices.Sorted(maps.Keys(members)), func(name string) Member { return Member{name, members[name]} })
}

// fromJSON turns JSON that has no decoder of its own into a member's value.
func fromJSON(data []byte) any {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var tree any
	if decoder.Decode(&tree) != nil {
		return nil
	}
	return fromTree(tree)
}

func fromTree(tree any) any {
	switch tree := tree.(type) {
	case json.Number:
		return literal(tree)
	case map[string]any:
		return Record(each(sorted(tree), func(m Member) Member { return Member{m.Name, fromTree(m.Value)} }))
	case []any:
		items := each(tree, fromTree)
		if len(items) == 0 || slices.ContainsFunc(items, func(item any) bool { _, is := item.(Record); return !is }) {
			return items
		}
		return eachBlock(items, func(item any) Record { return item.(Record) })
	}
	return tree
}

// WriteJSON writes the record as one indented object, as it is produced.
func (r Record) WriteJSON(w io.Writer) error {
	out := jsonWriter{bufio.NewWriter(w)}
	out.value(r, "\n")
	out.text("\n")
	return out.Flush()
}

type jsonWriter struct{ *bufio.Writer }

func (w jsonWriter) text(s string) { _, _ = w.WriteString(s) } // Flush reports an error.

func (w jsonWriter) value(v any, indent string) {
	switch v := v.(type) {
	case Record:
		members := slices.DeleteFunc(slices.Clone(v), func(m Member) bool { return m.Value == nil })
		writeItems(w, "{}", indent, slices.Values(members))
	case Member:
		w.text(jsonString(v.Name) + ": ")
		w.value(v.Value, indent)
	case []Record:
		writeItems(w, "[]", indent, slices.Values(v))
	case blocks:
		writeItems(w, "[]", indent, iter.Seq[Record](v))
	case []any:
		writeItems(w, "[]", indent, slices.Values(v))
	case string:
		w.text(jsonString(v))
	case quoted:
		w.text(jsonString(string(v)))
	case nil:
		w.text("null")
	default:
		fmt.Fprint(w, v)
	}
}

func writeItems[T any](w jsonWriter, brackets, indent string, items iter.Seq[T]) {
	w.text(brackets[:1])
	inner, separator := indent+"  ", ""
	for item := range items {
		w.text(separator + inner)
		w.value(item, inner)
		separator = ","
	}
	if separator != "" {
		w.text(indent)
	}
	w.text(brackets[1:])
}

// jsonString also escapes the control characters that JSON would let through to a terminal.
func jsonString(text string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range text {
		switch {
		case spell.IsControl(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
	}
	return b.String() + `"`
}
