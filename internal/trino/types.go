package trino

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/syntax"
)

// signature is a type as the protocol gives it.
type signature struct {
	RawType   string
	Arguments []argument
}

// argument is a number, a type, or a type with a field's name.
type argument struct {
	number int
	field  string
	of     signature
}

func (a *argument) UnmarshalJSON(data []byte) error {
	var tagged struct {
		Kind  string
		Value json.RawMessage
	}
	if err := json.Unmarshal(data, &tagged); err != nil {
		return err
	}
	switch tagged.Kind {
	case "LONG":
		return json.Unmarshal(tagged.Value, &a.number)
	case "TYPE":
		return json.Unmarshal(tagged.Value, &a.of)
	case "NAMED_TYPE":
		var named struct {
			FieldName     struct{ Name string }
			TypeSignature signature
		}
		err := json.Unmarshal(tagged.Value, &named)
		a.field, a.of = named.FieldName.Name, named.TypeSignature
		return err
	}
	return nil
}

// valueType is a Trino type, with DuckDB's name for it.
type valueType struct {
	raw, name  string
	noIntegers bool        // of a decimal with no digit before the point
	parts      []valueType // an array's element, a map's key and value, or a row's fields
	fields     []string    // nil if a row's fields are not all named
}

var simpleTypes = map[string]string{
	"boolean": "BOOLEAN", "tinyint": "TINYINT", "smallint": "SMALLINT", "integer": "INTEGER", "bigint": "BIGINT", "real": "FLOAT", "double": "DOUBLE",
	"varbinary": "BLOB", "uuid": "UUID", "json": "JSON", "date": "DATE", "time": "TIME", "time with time zone": "TIME WITH TIME ZONE",
	"timestamp": "TIMESTAMP", "timestamp with time zone": "TIMESTAMP WITH TIME ZONE",
	"interval year to month": "INTERVAL", "interval day to second": "INTERVAL", "unknown": `"NULL"`,
}

var nanosecondTypes = map[string]string{"time": "TIME_NS", "timestamp": "TIMESTAMP_NS", "timestamp with time zone": "TIMESTAMPTZ_NS"}

// valueType takes what DuckDB has no type for, such as an IP address, as text.
func (s signature) valueType() valueType {
	t := valueType{raw: strings.ToLower(s.RawType), name: "VARCHAR"}
	switch arguments := s.Arguments; {
	case t.raw == "decimal" && len(arguments) == 2:
		t.name, t.noIntegers = fmt.Sprintf("DECIMAL(%d,%d)", arguments[0].number, arguments[1].number), arguments[0].number == arguments[1].number
	case t.raw == "array" && len(arguments) == 1:
		t.parts = []valueType{arguments[0].of.valueType()}
		t.name = t.parts[0].name + "[]"
	case t.raw == "map" && len(arguments) == 2:
		t.parts = []valueType{arguments[0].of.valueType(), arguments[1].of.valueType()}
		if len(t.parts[0].parts) > 0 { // The protocol gives such keys only as Trino prints them.
			t.parts[0] = valueType{name: "VARCHAR"}
		}
		t.name = "MAP(" + t.parts[0].name + ", " + t.parts[1].name + ")"
	case t.raw == "row":
		t.describeRow(arguments)
	case nanosecondTypes[t.raw] != "" && len(arguments) == 1 && arguments[0].number > 6:
		t.name = nanosecondTypes[t.raw]
	case simpleTypes[t.raw] != "":
		t.name = simpleTypes[t.raw]
	}
	return t
}

func (t *valueType) describeRow(fields []argument) {
	named := !slices.ContainsFunc(fields, func(field argument) bool { return field.field == "" })
	texts := make([]string, len(fields))
	for i, field := range fields {
		t.parts = append(t.parts, field.of.valueType())
		if texts[i] = t.parts[i].name; named {
			t.fields, texts[i] = append(t.fields, field.field), syntax.QuoteName(field.field)+" "+texts[i]
		}
	}
	if t.name = "TUPLE"; named {
		t.name = "STRUCT"
	}
	t.name += "(" + strings.Join(texts, ", ") + ")"
}

func (t valueType) numeric() bool {
	return slices.Contains([]string{"tinyint", "smallint", "integer", "bigint", "real", "double", "decimal"}, t.raw)
}
