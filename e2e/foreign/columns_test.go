package foreign

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// parseColumns reads "1:id int!, 2:s struct<3:a int = 7>": ids, names, types,
// "!" for required, and an initial default in JSON. An id of 0 stays out of Parquet files.
func parseColumns(t testing.TB, text string) (fields []iceberg.Field) {
	t.Helper()
	for _, column := range splitOutsideBrackets(text, ',') {
		var f iceberg.Field
		parts := splitOutsideBrackets(column, '=')
		if len(parts) > 1 {
			f.InitialDefault = json.RawMessage(parts[1])
		}
		id, rest, _ := strings.Cut(parts[0], ":")
		var err error
		f.ID, err = strconv.Atoi(id)
		check(t, err)
		f.Name, rest, _ = strings.Cut(rest, " ")
		rest, f.Required = strings.CutSuffix(rest, "!")
		if kind, members, nested := strings.Cut(rest, "<"); nested {
			f.Type = iceberg.Type{Kind: iceberg.Kind(kind), Fields: parseColumns(t, strings.TrimSuffix(members, ">"))}
		} else {
			f.Type, err = iceberg.ParsePrimitive(rest)
			check(t, err)
		}
		fields = append(fields, f)
	}
	return fields
}

func splitOutsideBrackets(text string, separator rune) (parts []string) {
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case strings.ContainsRune("<([{", r):
			depth++
		case strings.ContainsRune(">)]}", r):
			depth--
		case r == separator && depth == 0:
			parts, start = append(parts, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(parts, strings.TrimSpace(text[start:]))
}

// fieldIDs spells the inside of COPY's FIELD_IDS option.
func fieldIDs(fields []iceberg.Field) string {
	var items []string
	for _, f := range fields {
		if f.ID == 0 {
			continue
		}
		inner := fmt.Sprint("__duckdb_field_id: ", f.ID)
		if below := fieldIDs(f.Type.Fields); below != "" {
			inner += ", " + below
		}
		items = append(items, syntax.Quote(f.Name)+": {"+inner+"}")
	}
	return strings.Join(items, ", ")
}
