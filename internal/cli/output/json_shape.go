package output

import (
	"slices"
	"strings"
)

// shape is what JSON needs to know of a DuckDB type.
type shape struct {
	kind kind
	// parts holds a list's element, a map's key and value, or the fields of a struct or tuple.
	parts []shape
}

type kind int

const (
	stringKind kind = iota
	numberKind
	booleanKind
	jsonKind
	listKind
	structKind
	tupleKind
	mapKind
	// opaqueKind has text that cannot be taken apart with certainty: that of a
	// UNION or a VARIANT does not say which type it holds.
	opaqueKind
)

var numberTypes = []string{
	"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT", "UHUGEINT",
	"BIGNUM", "FLOAT", "DOUBLE", "DECIMAL",
}

// shapeOf reads a type as DuckDB spells it.
func shapeOf(typeName string) shape {
	if open := strings.LastIndexByte(typeName, '['); open > 0 && strings.HasSuffix(typeName, "]") {
		return nested(listKind, shapeOf(typeName[:open]))
	}
	name, rest, _ := strings.Cut(typeName, "(")
	arguments := splitOutsideNesting(strings.TrimSuffix(rest, ")"), ',')
	switch {
	case name == "BOOLEAN":
		return shape{kind: booleanKind}
	case name == "JSON":
		return shape{kind: jsonKind}
	case slices.Contains(numberTypes, name):
		return shape{kind: numberKind}
	case name == "UNION" || name == "VARIANT":
		return shape{kind: opaqueKind}
	case name == "MAP" && len(arguments) == 2:
		return nested(mapKind, shapeOf(arguments[0]), shapeOf(arguments[1]))
	case name == "STRUCT" || name == "TUPLE":
		return structShape(arguments)
	}
	return shape{kind: stringKind}
}

func structShape(fields []string) shape {
	kind, parts := structKind, make([]shape, len(fields))
	for i, field := range fields {
		words := splitOutsideNesting(field, ' ')
		// The only types of several words are the two WITH TIME ZONE.
		if len(words) < 2 || words[1] == "WITH" {
			kind, parts[i] = tupleKind, shapeOf(field)
		} else {
			parts[i] = shapeOf(strings.Join(words[1:], " "))
		}
	}
	return nested(kind, parts...)
}

func nested(kind kind, parts ...shape) shape {
	if slices.ContainsFunc(parts, func(part shape) bool { return part.kind == opaqueKind }) {
		return shape{kind: opaqueKind}
	}
	return shape{kind: kind, parts: parts}
}

// splitOutsideNesting splits text at the separators outside quotes and parentheses.
func splitOutsideNesting(text string, separator byte) []string {
	var (
		pieces       []string
		quote        byte
		start, depth int
	)
	for i := range len(text) {
		switch c := text[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == separator && depth == 0:
			pieces, start = append(pieces, strings.TrimSpace(text[start:i])), i+1
		}
	}
	if start < len(text) {
		pieces = append(pieces, strings.TrimSpace(text[start:]))
	}
	return pieces
}
