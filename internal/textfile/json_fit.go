package textfile

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/eider-lake/eider/internal/iceberg"
)

// Fitter turns JSON records into lines that DuckDB reads without a guess: each has its line's number under "line", its columns
// under c0, c1 and so on, and every value as text. What a column's type would not keep is refused.
type Fitter struct {
	Columns []iceberg.Field
	// Picks says that keys which are no column's are left out on purpose.
	Picks bool
	// Formatted says that the user has given the spelling of dates.
	Formatted bool
	// TypeName and Names spell a type, and the members of a struct, for DuckDB.
	TypeName func(iceberg.Type) string
	Names    func([]iceberg.Field) []string

	// Defaulted lists the columns that have a default. A record that lacks one of them gets a true under d0, d1 and so on.
	Defaulted []int

	// Given is set for each column that some record has.
	Given   []bool
	structs map[*iceberg.Field]*members
}

type members struct {
	*Finder
	names []string
	seen  []int // the last object that had each
	count int
	last  []foundKey // in the last object, by position. The next most often has the same.
}

type foundKey struct {
	key   string
	field int
}

func (m *members) findAt(position int, key string) int {
	if position == len(m.last) {
		m.last = append(m.last, foundKey{key, m.Find(key)})
	} else if m.last[position].key != key {
		m.last[position] = foundKey{key, m.Find(key)}
	}
	return m.last[position].field
}

func (f *Fitter) membersOf(fields []iceberg.Field) *members {
	if m := f.structs[&fields[0]]; m != nil {
		return m
	} else if f.structs == nil {
		f.structs = map[*iceberg.Field]*members{}
	}
	var names []string
	for _, field := range fields {
		names = append(names, field.Name)
	}
	f.structs[&fields[0]] = &members{Finder: NewFinder(names), names: f.Names(fields), seen: make([]int, len(fields))}
	return f.structs[&fields[0]]
}

// Append adds the line for a record.
func (f *Fitter) Append(out []byte, record Value) (_ []byte, err error) {
	if f.Given == nil {
		f.Given = make([]bool, len(f.Columns))
	}
	if whole := len(f.Columns) == 1 && f.Columns[0].Name == WholeRecord; whole && (record.Kind != Object || !slices.Equal(record.Keys, []string{WholeRecord})) {
		record = Value{Kind: Object, Line: record.Line, Keys: []string{WholeRecord}, Members: []Value{record}}
	} else if record.Kind != Object && record.Kind != Null {
		return nil, &LineError{record.Line, "a record is not an object"}
	}
	out = strconv.AppendInt(append(out, `{"line":`...), int64(record.Line), 10)
	err = f.eachMember(f.Columns, record, "", func(i int, v Value) error {
		f.Given[i], out = true, append(strconv.AppendInt(append(out, `,"c`...), int64(i), 10), `":`...)
		out, err = f.appendValue(out, f.Columns[i].Type, v, f.Columns[i].Name)
		return err
	})
	for _, i := range f.Defaulted {
		if m := f.membersOf(f.Columns); m.seen[i] != m.count && record.Kind == Object {
			out = append(strconv.AppendInt(append(out, `,"d`...), int64(i), 10), `":true`...)
		}
	}
	return append(out, "}\n"...), err
}

func (f *Fitter) eachMember(fields []iceberg.Field, object Value, path string, visit func(field int, v Value) error) error {
	m := f.membersOf(fields)
	m.count++
	for position, key := range object.Keys {
		v := object.Members[position]
		switch i := m.findAt(position, key); {
		case i < 0 && path == "" && f.Picks:
		case i < 0 && path == "":
			return &LineError{v.Line, fmt.Sprintf("its key %q matches no column of the table; add the column"+OrInACopy+"list the columns to load", key)}
		case i < 0:
			return &LineError{v.Line, fmt.Sprintf("its key %q matches no field of column %s; add that to the table", key, path)}
		case m.seen[i] == m.count:
			return &LineError{v.Line, fmt.Sprintf("a record has two keys for the column %s; remove one, or use INSERT … SELECT with read_json", fields[i].Name)}
		default:
			m.seen[i] = m.count
			if err := visit(i, v); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Fitter) appendValue(out []byte, t iceberg.Type, v Value, path string) (_ []byte, err error) {
	refuse := func(misfit error) error {
		text := v.Text
		if v.Kind >= Array {
			text = string(v.AppendJSON(nil))
		}
		return &LineError{v.Line, Describe(path, f.TypeName(t), text, misfit)}
	}
	switch {
	case v.Kind == Null:
		return append(out, "null"...), nil
	case t.Kind == iceberg.Variant && v.holdsLongNumber():
		return nil, refuse(wouldRound)
	case t.Kind == iceberg.Variant || t.Native == RawJSON || t.Kind == iceberg.String && v.Kind >= Array:
		return appendQuoted(out, string(v.AppendJSON(nil))), nil
	case t.Nested() != (v.Kind >= Array), t.Nested() && (t.Kind == iceberg.List) != (v.Kind == Array):
		return nil, refuse(Unreadable)
	case !t.Nested():
		var spelling Spelling
		if f.Formatted && t.Kind != iceberg.Time {
			spelling.DateFormat = "given"
		}
		if misfit := spelling.Exact(t, v.Text); misfit != nil {
			return nil, refuse(misfit)
		}
		return appendQuoted(out, v.Text), nil
	}
	start := len(out)
	member := func(name *string, t iceberg.Type, v Value, path string) error {
		if out = append(out, ','); name != nil {
			out = append(appendQuoted(out, *name), ':')
		}
		out, err = f.appendValue(out, t, v, path)
		return err
	}
	if t.Kind == iceberg.Struct {
		err = f.eachMember(t.Fields, v, path, func(i int, v Value) error {
			return member(&f.membersOf(t.Fields).names[i], t.Fields[i].Type, v, path+"."+t.Fields[i].Name)
		})
	}
	for i := 0; i < len(v.Members) && t.Kind != iceberg.Struct && err == nil; i++ {
		if t.Kind == iceberg.List {
			err = member(nil, t.Fields[0].Type, v.Members[i], path)
		} else if misfit := (Spelling{}).Exact(t.Fields[0].Type, v.Keys[i]); misfit != nil {
			return nil, refuse(misfit)
		} else {
			err = member(&v.Keys[i], t.Fields[1].Type, v.Members[i], path)
		}
	}
	if err != nil {
		return nil, err
	}
	brackets := map[bool]string{true: "[]", false: "{}"}[t.Kind == iceberg.List]
	if len(out) == start {
		return append(out, brackets...), nil
	}
	out[start] = brackets[0] // It was the first comma.
	return append(out, brackets[1]), nil
}

// holdsLongNumber reports whether the value has a number that neither a BIGINT nor a DOUBLE keeps.
func (v Value) holdsLongNumber() bool {
	var s numbers
	if n, ok := parseNumeral(v.Text); ok && v.Kind == Number {
		s.add(n, v.Text)
	}
	return s.beyondBigint || s.fractions && s.beyondDouble || slices.ContainsFunc(v.Members, Value.holdsLongNumber)
}
