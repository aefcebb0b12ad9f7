package duck

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

const (
	secondsPerDay      = 24 * 60 * 60
	microsecondsPerDay = secondsPerDay * 1_000_000
	epochDate          = "DATE '1970-01-01'"
)

// Values cross between Go and SQL as text that no setting can change: dates
// and times as the format's integers, bytes in hexadecimal.

func isTemporal(t iceberg.Type) bool {
	return t.Kind == iceberg.Date || t.Kind == iceberg.Time || t.TicksPerSecond() > 0
}

// Wire returns a value's text for FromWire; nil for NULL.
func Wire(t iceberg.Type, v any) *string {
	switch v := v.(type) {
	case nil:
		return nil
	case int64:
		return new(strconv.FormatInt(v, 10))
	}
	return new(iceberg.FormatValue(t, v))
}

// ParseWire reads the text that an expression from ToWire gives.
func ParseWire(t iceberg.Type, text string) (any, error) {
	switch {
	case isTemporal(t):
		t = iceberg.Type{Kind: iceberg.Long}
	case t.Floating() && text == "-nan":
		text = "nan"
	}
	return iceberg.ParseValue(t, text)
}

// ToWire converts an expression of a primitive type to one whose text ParseWire reads.
func ToWire(t iceberg.Type, x string) string {
	switch {
	case t.Kind == iceberg.Date:
		return "(" + x + " - " + epochDate + ")"
	case t.TicksPerSecond() == 1e9:
		return "epoch_ns(" + x + ")"
	case isTemporal(t):
		return "epoch_us(" + x + ")"
	case t.Kind == iceberg.Binary || t.Kind == iceberg.Fixed:
		return "hex(" + x + ")"
	case t.Floating(): // As numbers, the two zeros would be one.
		return "CAST(" + x + " AS VARCHAR)"
	}
	return x
}

// FromWire converts an expression that gives wire text, or the integer of a date or time.
func FromWire(t iceberg.Type, x string) string {
	integer := "CAST(" + x + " AS BIGINT)"
	switch t.Kind {
	case iceberg.Date:
		return "(" + epochDate + " + CAST(" + x + " AS INTEGER))"
	case iceberg.Time:
		return "CAST(make_timestamp(" + integer + ") AS TIME)"
	case iceberg.Timestamp:
		return "make_timestamp(" + integer + ")"
	case iceberg.TimestampTZ:
		return "make_timestamptz(" + integer + ")"
	case iceberg.TimestampNS:
		return "make_timestamp_ns(" + integer + ")"
	case iceberg.TimestampTZNS:
		return Cast("CAST(make_timestamp_ns("+integer+") AS VARCHAR) || '+00'", t)
	case iceberg.Binary, iceberg.Fixed:
		return "unhex(" + x + ")"
	}
	return Cast(x, t)
}

// Literal is a constant expression with a primitive value.
func Literal(t iceberg.Type, v any) string {
	if v == nil {
		return Null(t)
	}
	return FromWire(t, syntax.Quote(*Wire(t, v)))
}

// defaultSQL is a constant expression for the default that choose picks from a field.
func defaultSQL(f iceberg.Field, choose func(iceberg.Field) json.RawMessage) (string, error) {
	v, err := iceberg.ParseJSONValue(f.Type, choose(f))
	if err != nil {
		return "", failure.Corrupt.Errorf("the default of column %s cannot be read: %w", f.Name, err)
	}
	return nestedLiteral(f.Type, v, choose)
}

// WriteDefault is an expression for the value of a field that an insert leaves out.
func WriteDefault(f iceberg.Field) (string, error) {
	if f.DefaultSQL != "" {
		return Cast("("+f.DefaultSQL+")", f.Type), nil
	}
	return defaultSQL(f, func(f iceberg.Field) json.RawMessage { return f.WriteDefault })
}

func nestedLiteral(t iceberg.Type, v any, choose func(iceberg.Field) json.RawMessage) (_ string, err error) {
	switch v := v.(type) {
	case iceberg.ListValue:
		items := make([]string, len(v))
		for i := 0; i < len(v) && err == nil; i++ {
			items[i], err = nestedLiteral(t.Fields[0].Type, v[i], choose)
		}
		return Cast("["+commaJoin(items)+"]", t), err
	case iceberg.MapValue:
		keys, err := nestedLiteral(iceberg.Type{Kind: iceberg.List, Fields: t.Fields[:1]}, v.Keys, choose)
		if err != nil {
			return "", err
		}
		values, err := nestedLiteral(iceberg.Type{Kind: iceberg.List, Fields: t.Fields[1:]}, v.Values, choose)
		return "map(" + keys + ", " + values + ")", err
	case iceberg.StructValue:
		members := make([]string, len(t.Fields))
		for i := 0; i < len(members) && err == nil; i++ {
			if member, given := v[t.Fields[i].ID]; given {
				members[i], err = nestedLiteral(t.Fields[i].Type, member, choose)
			} else {
				members[i], err = defaultSQL(t.Fields[i], choose)
			}
		}
		return Pack(t.Fields, members), err
	}
	return Literal(t, v), nil
}

// Pack makes a struct from an expression for each field.
func Pack(fields []iceberg.Field, members []string) string {
	named := make([]string, len(members))
	for i, name := range Names(fields) {
		named[i] = syntax.ForceQuote(name) + " := " + members[i]
	}
	return "struct_pack(" + commaJoin(named) + ")"
}

// textList is a constant list. DuckDB binds one long string far more quickly than many short ones.
func textList(texts []*string) string {
	data, _ := json.Marshal(texts) // Strings always encode.
	return "from_json(" + syntax.Quote(string(data)) + `, '["VARCHAR"]')`
}

// byIndex is an expression that picks one of the values by a zero-based index.
func byIndex(t iceberg.Type, values []any, index string) string {
	texts := make([]*string, len(values))
	for i, v := range values {
		texts[i] = Wire(t, v)
	}
	if !slices.ContainsFunc(texts, func(text *string) bool {
		return (text == nil) != (texts[0] == nil) || text != nil && *text != *texts[0]
	}) {
		return Literal(t, values[0])
	}
	return fmt.Sprintf("list_transform(%s, lambda x: %s)[CAST(%s AS BIGINT) + 1]", textList(texts), FromWire(t, "x"), index)
}

// Values is a query that gives the rows, of which short ones end in NULLs. columns holds "name TYPE" for each.
func Values(columns []string, rows [][]any) string {
	names, types := make([]string, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		name, sqlType, _ := strings.Cut(column, " ")
		names[i], types[i] = fmt.Sprintf("r.c%d AS %s", i, syntax.ForceQuote(name)), fmt.Sprintf(`"c%d": %q`, i, sqlType)
	}
	objects := make([]map[string]any, len(rows))
	for i, row := range rows {
		objects[i] = make(map[string]any, len(columns))
		for j, v := range append(slices.Clip(row), make([]any, len(columns)-len(row))...) {
			objects[i]["c"+strconv.Itoa(j)] = v
		}
	}
	data, err := json.Marshal(objects)
	if err != nil {
		return "SELECT " + Raise(failure.Invalid, syntax.Quote(err.Error()))
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT unnest(from_json_strict(%s, %s)) AS r)",
		commaJoin(names), syntax.Quote(string(data)), syntax.Quote("[{"+commaJoin(types)+"}]"))
}

// NullIfEmpty is a cell for Values.
func NullIfEmpty(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// NullIfNegative is a cell for a count that may be unknown.
func NullIfNegative(n int64) any {
	if n < 0 {
		return nil
	}
	return n
}

// wireText is ToWire as text, for a value that may have none.
func wireText(t iceberg.Type, x string) string {
	return "CASE WHEN " + hasWire(t, x) + " THEN CAST(" + ToWire(t, x) + " AS VARCHAR) END"
}

// hasWire is false of an infinite date or timestamp, and of text that is not compared byte by byte.
func hasWire(t iceberg.Type, x string) string {
	switch {
	case t.Kind == iceberg.String: // A constant takes on the collation of what it is coalesced with.
		return fmt.Sprintf("NOT (coalesce('a', %[1]s) < 'B' OR coalesce('é', %[1]s) IN ('e', 'e\u0301'))", x)
	case t.Kind == iceberg.Date || t.TicksPerSecond() > 0:
		return "isfinite(" + x + ")"
	}
	return "true"
}

// wireValues reads cells of wireText, unless one has none.
func wireValues(t iceberg.Type, cells []any) (values []any, usable bool) {
	for _, cell := range cells {
		text, has := cell.(string)
		value, err := ParseWire(t, text)
		if !has || err != nil {
			return nil, false
		}
		values = append(values, value)
	}
	return values, true
}
