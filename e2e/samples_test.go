package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// sampleColumn has three values in ascending order. In a sample table they are
// in the rows with id 0, 1 and 2, and row 3 is all null.
type sampleColumn struct {
	name, ourType, trinoType string
	values                   [3]string
	transforms               string // those that apply, besides identity
}

// The values lie at edges: below zero, before 1970, and longer than a bound may be.
var sampleColumns = []sampleColumn{
	{"i", "INTEGER", "integer", [3]string{"-2147483001", "-1", "2147483647"}, "bucket truncate"},
	{"l", "BIGINT", "bigint", [3]string{"-9007199254740993", "0", "9223372036854775807"}, "bucket truncate"},
	{"f", "FLOAT", "real", [3]string{"-1.5", "0.25", "16777216"}, ""},
	{"d", "DOUBLE", "double", [3]string{"-1e300", "0.1", "1e300"}, ""},
	{"d9", "DECIMAL(9,2)", "decimal(9,2)", [3]string{"-1234567.89", "-0.01", "1.28"}, "bucket truncate"},
	{"d18", "DECIMAL(18,4)", "decimal(18,4)", [3]string{"-0.0129", "0.0000", "99999999999999.9999"}, "bucket truncate"},
	{"d38", "DECIMAL(38,2)", "decimal(38,2)", [3]string{"-12345678901234567890123.45", "-1.28", "12345678901234567890123.45"}, "bucket truncate"},
	{"s", "VARCHAR", "varchar", [3]string{"", "abcdefghijklmno€ and more", "日本語🦆 is longer than sixteen characters"}, "bucket truncate"},
	{"b", "BLOB", "varbinary", [3]string{"a", "more than sixteen bytes", "zzzzzzzzzzzzzzzzzzzz"}, "bucket truncate"},
	{"u", "UUID", "uuid", [3]string{"00000000-0000-0000-0000-000000000001", "179c3e09-677c-4bbd-a479-3f349cb785e7", "f79c3e09-677c-4bbd-a479-3f349cb785e7"}, "bucket"},
	{"dt", "DATE", "date", [3]string{"1969-12-31", "1970-01-01", "2024-02-29"}, "bucket year month day"},
	{"tm", "TIME", "time(6)", [3]string{"00:00:00", "12:30:00.000001", "23:59:59.999999"}, "bucket"},
	{"ts", "TIMESTAMP", "timestamp(6)", [3]string{"1969-12-31 23:59:59.999999", "1970-01-01 00:00:00", "2024-02-29 13:14:15.123456"}, "bucket year month day hour"},
	{"tz", "TIMESTAMPTZ", "timestamp(6) with time zone", [3]string{"1969-12-31 23:30:00+00:00", "2024-03-01 05:00:00+09:00", "2024-12-31 23:59:59.999999+00:00"}, "bucket year month day hour"},
}

// sampleTransforms holds how eider and Trino spell each transform of a column.
var sampleTransforms = []struct{ name, ours, trinos string }{
	{"identity", "%s", "%s"},
	{"bucket", "bucket(16, %s)", "bucket(%s, 16)"},
	{"truncate", "truncate(3, %s)", "truncate(%s, 3)"},
	{"year", "year(%s)", "year(%s)"},
	{"month", "month(%s)", "month(%s)"},
	{"day", "day(%s)", "day(%s)"},
	{"hour", "hour(%s)", "hour(%s)"},
}

// sample is a choice of columns.
type sample []sampleColumn

func sampleFor(transform string) sample {
	return slices.DeleteFunc(slices.Clone(sampleColumns), func(c sampleColumn) bool {
		return transform != "identity" && !slices.Contains(strings.Fields(c.transforms), transform)
	})
}

func (s sample) without(names ...string) sample {
	return slices.DeleteFunc(slices.Clone(s), func(c sampleColumn) bool { return slices.Contains(names, c.name) })
}

func (s sample) list(item func(sampleColumn) string) string {
	items := make([]string, len(s))
	for i, c := range s {
		items[i] = item(c)
	}
	return strings.Join(items, ", ")
}

func (c sampleColumn) ourLiteral(id int) string {
	if id >= len(c.values) {
		return "NULL::" + c.ourType
	}
	return quote(c.values[id]) + "::" + c.ourType
}

func (c sampleColumn) trinoLiteral(id int) string {
	if id >= len(c.values) {
		return "CAST(NULL AS " + c.trinoType + ")"
	}
	return "CAST(" + quote(c.values[id]) + " AS " + c.trinoType + ")"
}

// query selects the rows with the ids, with literals in one dialect or the other.
func (s sample) query(literal func(sampleColumn, int) string, ids ...int) string {
	rows := make([]string, len(ids))
	for i, id := range ids {
		rows[i] = fmt.Sprintf("SELECT %d AS id, %s", id, s.list(func(c sampleColumn) string { return literal(c, id) + " AS " + c.name }))
	}
	return strings.Join(rows, " UNION ALL ")
}

// sampleFilter keeps exactly the row with one id.
type sampleFilter struct {
	column   sampleColumn
	operator string
	operand  int // the id of the row with the value
	keeps    int
}

func (s sample) filters() (filters []sampleFilter) {
	for _, c := range s {
		filters = append(filters,
			sampleFilter{c, "=", 0, 0}, sampleFilter{c, "=", 1, 1}, sampleFilter{c, "=", 2, 2},
			sampleFilter{c, "<", 1, 0}, sampleFilter{c, ">", 1, 2}, sampleFilter{c, "IS NULL", 3, 3})
	}
	return filters
}

func (f sampleFilter) sql(literal func(sampleColumn, int) string) string {
	if f.operator == "IS NULL" {
		return f.column.name + " IS NULL"
	}
	return f.column.name + " " + f.operator + " " + literal(f.column, f.operand)
}

// expectFilters gives each filter a statement of its own, since a
// table that is scanned twice in one statement is pruned by the OR of the filters.
func (l lake) expectFilters(table string, s sample) {
	l.t.Helper()
	var script strings.Builder
	for _, f := range s.filters() {
		fmt.Fprintf(&script, "SELECT id FROM %s WHERE %s;\n", table, f.sql(sampleColumn.ourLiteral))
	}
	results := l.start(script.String()).succeed()
	for i, f := range s.filters() {
		expectRows(l.t, f.sql(sampleColumn.ourLiteral), results[i].lines(), []string{fmt.Sprint(f.keeps)})
	}
}

func (p pyiceberg) expectFilters(metadata string, s sample) {
	p.t.Helper()
	for _, f := range s.filters() {
		got := p.call("matching_ids", arguments{"metadata": metadata, "column": f.column.name, "operator": f.operator, "value": f.column.ourLiteral(f.operand)})
		expectRows(p.t, "pyiceberg: "+f.sql(sampleColumn.ourLiteral), got, []string{fmt.Sprint(f.keeps)})
	}
}

// expectFilters sends many filters in one query, because each query costs Trino a good part of a second.
func (c trino) expectFilters(table string, s sample) {
	c.t.Helper()
	for filters := range slices.Chunk(s.filters(), 42) {
		var branches, want []string
		for _, f := range filters {
			condition := f.sql(sampleColumn.trinoLiteral)
			branches = append(branches, fmt.Sprintf("SELECT %s, id FROM %s WHERE %s", quote(condition), table, condition))
			want = append(want, fmt.Sprint(condition, "|", f.keeps))
		}
		expectSameSet(c.t, "Trino's filters", c.run(strings.Join(branches, " UNION ALL ")), want)
	}
}

func expectSameSet(t *testing.T, what string, got, want []string) {
	t.Helper()
	without := func(all, some []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(row string) bool { return slices.Contains(some, row) })
	}
	if missing, extra := without(want, got), without(got, want); len(missing)+len(extra) > 0 || len(got) != len(want) {
		t.Errorf("%s: %d rows, want %d\nmissing %q\nextra %q", what, len(got), len(want), missing, extra)
	}
}
