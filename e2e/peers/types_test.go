package peers

import (
	"cmp"
	"fmt"
	"strings"
)

// sample is a value of a type, as DuckDB spells it and, where that differs, as Spark does.
type sample struct {
	typ, value, sparkValue string
	// transforms are those to partition by, with c for the column.
	transforms []string
	neverNull  bool
}

const absent = "Spark has no such type"

var (
	hashed    = []string{"c", "bucket(5, c)"}
	truncated = []string{"c", "bucket(5, c)", "truncate(3, c)"}
	timed     = []string{"c", "bucket(5, c)", "hour(c)"}
	samples   = []sample{
		{typ: "BOOLEAN", value: "true", transforms: []string{"c"}},
		{typ: "INTEGER", value: "-2147483640", transforms: truncated},
		{typ: "BIGINT", value: "9223372036854775807", transforms: truncated},
		{typ: "FLOAT", value: "CAST(-0.1 AS FLOAT)", transforms: []string{"c"}},
		{typ: "DOUBLE", value: "CAST('NaN' AS DOUBLE)", transforms: []string{"c"}},
		{typ: "DECIMAL(9, 2)", value: "-0.01", transforms: truncated},
		{typ: "DECIMAL(18, 0)", value: "999999999999999990", transforms: truncated},
		{typ: "DECIMAL(20, 2)", value: "-123456789012345678.90", transforms: truncated},
		{typ: "DECIMAL(38, 10)", value: "1234567890123456789012345678.0123456789", transforms: truncated},
		{typ: "DATE", value: "DATE '1500-03-01'", transforms: []string{"c", "bucket(5, c)", "month(c)"}},
		{typ: "TIMESTAMP", value: "TIMESTAMP '1969-12-31 23:59:59.999999'", sparkValue: "TIMESTAMP_NTZ '1969-12-31 23:59:59.999999'", transforms: timed},
		{typ: "TIMESTAMPTZ", value: "TIMESTAMPTZ '1500-03-01 01:02:03.000004+05:30'", sparkValue: "TIMESTAMP '1500-03-01 01:02:03.000004+05:30'", transforms: timed},
		{typ: "VARCHAR", value: "'é🦆/a b=c% and more than sixteen letters'", transforms: truncated},
		{typ: "BLOB", value: `'\x00\xFF\x80\x01'::BLOB`, sparkValue: "X'00FF8001'", transforms: truncated},
		{typ: "FIXED(2)", value: `'\x00\xFF'::BLOB`, sparkValue: "X'00FF'"},
		{typ: "UUID", value: "'f79c3e09-677c-4bbd-a479-3f349cb785e7'"},
		{typ: "TIME", value: "TIME '23:59:59.999999'", sparkValue: absent, transforms: hashed},
		{typ: "INTEGER[][]", value: "[[1, NULL], NULL, []]", sparkValue: "array(array(1, NULL), NULL, array())"},
		{typ: "STRUCT(a DECIMAL(20, 2), b STRUCT(c VARCHAR)[])", value: "{a: 1.5, b: [{c: NULL}, NULL]}", sparkValue: "named_struct('a', 1.5, 'b', array(named_struct('c', NULL), NULL))"},
		{typ: "MAP(VARCHAR, DATE)", value: "MAP {'a': NULL, 'b': DATE '2026-01-05'}", sparkValue: "map('a', NULL, 'b', DATE '2026-01-05')"},
		{typ: "VARIANT", value: `'{"a": [1, "x", null]}'::JSON::VARIANT`, sparkValue: `parse_json('{"a": [1, "x", null]}')`},
		{typ: "TIMESTAMP_NS", value: "TIMESTAMP_NS '1969-12-31 23:59:59.999999999'", sparkValue: absent},
	}
)

// adaptation gives an engine's spelling of a sample, and takes from the sample what that engine gets wrong even on its own tables.
type adaptation func(*sample) string

func forSpark(s *sample) string { return cmp.Or(s.sparkValue, s.value) }

func forDuckDB(s *sample) string {
	switch {
	case strings.HasPrefix(s.typ, "DECIMAL"): // Its filters miss the rows of a truncated decimal.
		s.transforms = hashed
	case s.typ == "BLOB": // It takes a partition's bytes for text.
		s.transforms = []string{"bucket(5, c)"}
	case s.typ == "DOUBLE": // It leaves a NaN out of a manifest's summary, which eider check finds.
		s.value = "1e300"
	case s.typ == "VARIANT": // It writes SQL's NULL as a variant that is null.
		s.neverNull = true
	}
	return s.value
}

// shareTypes has each engine write each sample. Both must then take the two for the same, and find them by a filter.
func shareTypes(l lake, other client, adapt adaptation) {
	for i, s := range samples {
		theirs := adapt(&s)
		if theirs == absent {
			continue
		}
		l.beside(other, s.typ, func(l lake, eider, other client) {
			table, partitioning := fmt.Sprint("lake.sales.type", i), ""
			if s.transforms != nil {
				partitioning = "PARTITIONED BY (" + strings.Join(s.transforms, ", ") + ")"
			}
			eider.run(fmt.Sprintf("CREATE TABLE %s (id INT, c %s) %s WITH ('format-version' = '3')", table, s.typ, partitioning))
			s.share(table, eider, other, theirs)
			if s.transforms != nil {
				eider.expect("SELECT count(*) FROM "+table+".partitions", "2")
			}
			l.expectSound(table)
		})
	}
}

func (s sample) share(table string, eider, other client, theirs string) {
	eider.t.Helper()
	eider.run("INSERT INTO "+table+" VALUES (1, "+s.value+")", "INSERT INTO "+table+" VALUES (2, NULL)")
	other.run("INSERT INTO " + table + " VALUES (3, " + theirs + ")")
	nulls := []string{"2"}
	if !s.neverNull {
		nulls = append(nulls, "4")
		other.run("INSERT INTO " + table + " VALUES (4, NULL)")
	}
	for i, c := range []client{eider, other} {
		if rows := c.run("SELECT c FROM " + table + " WHERE id IN (1, 3)"); len(rows) != 2 || rows[0] != rows[1] || rows[0] == "NULL" {
			c.t.Errorf("%s finds that the two wrote %q", c.Name(), rows)
		}
		c.expect("SELECT id FROM "+table+" WHERE c IS NULL", nulls...)
		if s.transforms != nil || s.typ == "UUID" {
			c.expect("SELECT id FROM "+table+" WHERE c = "+[]string{s.value, theirs}[i], "1", "3")
		}
	}
}
