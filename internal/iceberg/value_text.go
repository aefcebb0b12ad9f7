package iceberg

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// FormatValue spells a non-null primitive value as the JSON form does, without quotes.
func FormatValue(t Type, v any) string {
	switch v := v.(type) {
	case int64:
		return formatInteger(t, v)
	case float64:
		if t.Kind == Float {
			return strconv.FormatFloat(v, 'g', -1, 32)
		}
		return strconv.FormatFloat(v, 'g', -1, 64)
	case *big.Int:
		return new(big.Rat).SetFrac(v, pow10(t.Scale)).FloatString(t.Scale)
	case []byte:
		if id, err := uuid.FromBytes(v); err == nil && t.Kind == UUID {
			return id.String()
		}
		return hex.EncodeToString(v)
	}
	return fmt.Sprint(v)
}

func formatInteger(t Type, n int64) string {
	switch t.Kind {
	case Date:
		return time.Unix(n*secondsPerDay, 0).UTC().Format(time.DateOnly)
	case Time:
		return time.UnixMicro(n).UTC().Format("15:04:05.999999")
	case Timestamp, TimestampTZ, TimestampNS, TimestampTZNS:
		instant, layout := time.UnixMicro(n), "2006-01-02T15:04:05.999999999"
		if t.TicksPerSecond() == 1e9 {
			instant = time.Unix(0, n)
		}
		if t.Zoned() {
			layout += "-07:00"
		}
		return instant.UTC().Format(layout)
	}
	return strconv.FormatInt(n, 10)
}

// ParseValue is the inverse of FormatValue. It never rounds, except to the nearest float.
func ParseValue(t Type, text string) (any, error) {
	v, ok := parseValue(t, text)
	if !ok {
		return nil, fmt.Errorf("%q is not a value of type %s", text, t)
	}
	return v, nil
}

func parseValue(t Type, text string) (v any, ok bool) {
	var err error
	switch t.Kind {
	case Boolean:
		v, err = strconv.ParseBool(text)
	case Int:
		v, err = strconv.ParseInt(text, 10, 32)
	case Long:
		v, err = strconv.ParseInt(text, 10, 64)
	case Float:
		v, err = strconv.ParseFloat(text, 32)
	case Double:
		v, err = strconv.ParseFloat(text, 64)
	case Decimal:
		return parseDecimal(text, t.Scale)
	case Date, Time, Timestamp, TimestampTZ, TimestampNS, TimestampTZNS:
		return parseTemporal(t, text)
	case String:
		v = text
	case UUID:
		id, err := uuid.Parse(text)
		return id[:], err == nil
	case Fixed, Binary:
		v, err = hex.DecodeString(text)
	default:
		return nil, false
	}
	return v, err == nil
}

func parseDecimal(text string, scale int) (any, bool) {
	// The size check keeps a huge exponent from being expanded.
	if f, err := strconv.ParseFloat(text, 64); err != nil || len(text) > 100 || f == 0 && strings.ContainsAny(text, "123456789") && !strings.HasPrefix(text, "0E") {
		return nil, false
	}
	r, ok := new(big.Rat).SetString(text)
	if !ok || !r.Mul(r, new(big.Rat).SetInt(pow10(scale))).IsInt() {
		return nil, false
	}
	return r.Num(), true
}

var temporalLayouts = []string{
	time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05Z07:00:00",
	"2006-01-02T15:04", "2006-01-02T15:04Z07:00",
}

func parseTemporal(t Type, text string) (any, bool) {
	if t.Kind == Time {
		text = "1970-01-01T" + text
	}
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range temporalLayouts {
		instant, err := time.Parse(layout, text)
		switch {
		case err != nil:
		case t.Kind == Date:
			return instant.Unix() / secondsPerDay, layout == time.DateOnly
		case t.TicksPerSecond() == 1e9:
			return instant.UnixNano(), time.Unix(0, instant.UnixNano()).Equal(instant)
		default:
			return instant.UnixMicro(), instant.Nanosecond()%1000 == 0
		}
	}
	return nil, false
}

// StructValue holds a struct's members by field id.
type StructValue map[int]any

// ListValue holds a list's elements.
type ListValue []any

// MapValue holds a map's entries.
type MapValue struct{ Keys, Values ListValue }

// ParseJSONValue reads a default value. A struct member that the value omits
// is absent from its StructValue, and takes its own default.
func ParseJSONValue(t Type, data json.RawMessage) (any, error) {
	if unlessNull(data) == nil {
		return nil, nil
	}
	switch t.Kind {
	case Struct:
		return parseJSONStruct(t, data)
	case List:
		return parseJSONList(t.Fields[0].Type, data)
	case Map:
		var entries struct{ Keys, Values json.RawMessage }
		if err := json.Unmarshal(data, &entries); err != nil {
			return nil, err
		}
		keys, err := parseJSONList(t.Fields[0].Type, entries.Keys)
		if err != nil {
			return nil, err
		}
		values, err := parseJSONList(t.Fields[1].Type, entries.Values)
		return MapValue{keys, values}, err
	}
	text := string(data)
	if data[0] == '"' {
		if err := json.Unmarshal(data, &text); err != nil {
			return nil, err
		}
	}
	if t.Kind == Geometry {
		return text, nil
	}
	return ParseValue(t, text)
}

func parseJSONStruct(t Type, data json.RawMessage) (StructValue, error) {
	var members map[int]json.RawMessage
	err := json.Unmarshal(data, &members)
	value := StructValue{}
	for _, f := range t.Fields {
		if member, ok := members[f.ID]; ok && err == nil {
			value[f.ID], err = ParseJSONValue(f.Type, member)
		}
	}
	return value, err
}

func parseJSONList(element Type, data json.RawMessage) (ListValue, error) {
	var elements []json.RawMessage
	err := json.Unmarshal(data, &elements)
	value := make(ListValue, len(elements))
	for i := 0; i < len(elements) && err == nil; i++ {
		value[i], err = ParseJSONValue(element, elements[i])
	}
	return value, err
}

// JSONValue encodes a primitive value as a default; nil for null.
func JSONValue(t Type, v any) (json.RawMessage, error) {
	if v == nil {
		return nil, nil
	}
	text := FormatValue(t, v)
	if f, ok := v.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return nil, fmt.Errorf("a default cannot be %s", text)
	}
	if _, err := ParseValue(t, text); err != nil {
		return nil, err
	}
	switch t.Kind {
	case Boolean, Int, Long:
		return json.RawMessage(text), nil
	case Float, Double:
		if !strings.ContainsAny(text, ".e") { // The Java library refuses a whole number here.
			text += ".0"
		}
		return json.RawMessage(text), nil
	}
	return json.Marshal(text)
}
