package adbc

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// parametersOf returns the names of a statement's, in lower case: first the numbers, and then the others as they come.
func parametersOf(tokens syntax.Tokens) (names []string) {
	if tokens.HasPrefix("PREPARE") {
		return nil
	}
	count := tokens.NumberParameters()
	for _, t := range tokens {
		if _, err := strconv.Atoi(t.Value); t.Kind == syntax.Parameter && err != nil && !slices.Contains(names, strings.ToLower(t.Value)) {
			names = append(names, strings.ToLower(t.Value))
		}
	}
	numbers := make([]string, min(count-len(names), maxParameters+1))
	for i := range numbers {
		numbers[i] = strconv.Itoa(i + 1)
	}
	return append(numbers, names...)
}

const maxParameters = 1 << 16

// columnsFor says which column gives each parameter: that of its name if every column is named like one, and otherwise that in its place.
func columnsFor(parameters []string, given *source) (map[string]int, error) {
	names, columns := given.Names(), map[string]int{}
	if len(names) != len(parameters) {
		return nil, outOfOrder(fmt.Sprintf("the statement has %d parameters, but %d values were given", len(parameters), len(names)))
	}
	for i, name := range names {
		columns[strings.ToLower(name)] = i
	}
	missing := slices.IndexFunc(parameters, func(name string) bool {
		_, found := columns[name]
		return !found
	})
	if missing < 0 {
		return columns, nil
	}
	// A name is no position, or a mistyped one would give a value to another parameter.
	isNumber := func(name string) bool { return strings.Trim(name, "0123456789") == "" }
	if !isNumber(parameters[missing]) && slices.ContainsFunc(names, func(name string) bool { return !isNumber(name) }) {
		return nil, failure.Invalid.Errorf("no value was given for the parameter $%s", parameters[missing])
	}
	clear(columns)
	for i, name := range parameters {
		columns[name] = i
	}
	return columns, nil
}

// arguments returns each row of values.
func (c *connection) arguments(ctx context.Context, given *source, columns map[string]int) (rows [][]engine.Arg, err error) {
	add := func(value func(column int) any) {
		var row []engine.Arg
		for name, column := range columns {
			row = append(row, engine.Arg{Name: name, Value: value(column)})
		}
		rows = append(rows, row)
	}
	// Go's nil has no type, and the results of several rows must agree in theirs.
	if given.Rows() <= 1 && !slices.ContainsFunc(given.schema.Fields(), func(f arrow.Field) bool { return plainValues[f.Type.ID()] == nil || f.HasMetadata() }) {
		for _, batch := range given.batches {
			for row := range int(batch.NumRows()) {
				add(func(column int) any { return plainValue(batch.Column(column), row) })
			}
		}
		return rows, nil
	}
	borrowed, err := c.readable(given)
	if err != nil {
		return nil, err
	}
	defer borrowed.Close()
	structs, err := borrowed.Values(ctx)
	for _, row := range structs {
		add(func(column int) any { return row.Member(column) })
	}
	return rows, err
}

// plainValues read the commonest types, for which asking DuckDB would take longer than a short query does.
var plainValues = map[arrow.Type]func(arrow.Array, int) any{
	arrow.NULL:    func(arrow.Array, int) any { return nil },
	arrow.BOOL:    func(a arrow.Array, i int) any { return a.(*array.Boolean).Value(i) },
	arrow.INT64:   func(a arrow.Array, i int) any { return a.(*array.Int64).Value(i) },
	arrow.FLOAT64: func(a arrow.Array, i int) any { return a.(*array.Float64).Value(i) },
	arrow.STRING:  func(a arrow.Array, i int) any { return a.(*array.String).Value(i) },
}

func plainValue(a arrow.Array, row int) any {
	if a.IsNull(row) {
		return nil
	}
	return plainValues[a.DataType().ID()](a, row)
}

// asOneInsert respells an INSERT of one row of parameters so that it takes them all from a table, and so makes one file and not one each.
// It returns "" for any other statement, and for one in which a row could depend on those before it.
func asOneInsert(tokens syntax.Tokens, columns map[string]int, table string) string {
	parsed, _ := syntax.Parse(tokens)
	s, inserts := parsed.(*syntax.Insert)
	if !inserts || !s.IsPlainValues() || s.Query.Closing(1) != len(s.Query)-1 || s.Query.Mentions("DEFAULT") {
		return ""
	}
	values := s.Query[2 : len(s.Query)-1].Clone()
	for i, t := range values {
		if t.Kind == syntax.Parameter {
			values[i].Text = fmt.Sprint(" given.c", columns[strings.ToLower(t.Value)])
		}
	}
	return tokens[:len(tokens)-len(s.Query)].String() + " SELECT " + values.String() + " FROM " + table + " AS given"
}
