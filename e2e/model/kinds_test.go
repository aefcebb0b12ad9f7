package model

import (
	"fmt"
	"slices"
	"strings"
)

// kind is a column type, with the values on which skipping tends to go wrong.
type kind struct {
	sql        string
	values     []string // as text to cast, in order, so that neighbours make narrow bounds
	transforms []string // with %s for the column
	wider      *kind
	version    int // the first format version that has it
	nested     bool
}

func (k *kind) literal(text string) string { return quote(text) + "::" + k.sql }

func (k *kind) value(r random) string { return k.literal(pick(r, k.values...)) }

func (k *kind) valueOrNull(r random) string {
	if r.oneIn(6) {
		return "NULL::" + k.sql
	}
	return k.value(r)
}

func (k *kind) term(r random, column string) string {
	return fmt.Sprintf(pick(r, k.transforms...), column)
}

var (
	identityOnly   = []string{"%s"}
	hashed         = []string{"%s", "bucket(3, %s)"}
	truncated      = []string{"%s", "bucket(3, %s)", "truncate(10, %s)", "truncate(2, %s)"}
	dated          = []string{"%s", "bucket(3, %s)", "year(%s)", "month(%s)", "day(%s)"}
	timed          = append(slices.Clone(dated), "hour(%s)")
	smallIntegers  = []string{"-2147483640", "-11", "-10", "-9", "-1", "0", "1", "9", "10", "11", "16777217", "2147483647"}
	smallDecimals  = []string{"-9999999.90", "-10.05", "-0.11", "-0.10", "-0.01", "0", "0.01", "0.10", "10.65", "9999999.99"}
	floatingPoints = []string{"-inf", "-3.4028235e38", "-1.1", "-1e-45", "-0.0", "0.0", "1e-45", "0.1", "1.1", "16777216", "3.4028235e38", "inf", "nan"}
	nearbyTimes    = []string{
		"1883-11-18 19:00:00", "1968-12-31 23:59:59", "1969-12-31 00:00:00", "1969-12-31 23:00:00", "1969-12-31 23:59:59.999999", "1970-01-01 00:00:00",
		"1970-01-01 00:00:00.000001", "2024-02-29 09:59:59", "2024-02-29 23:59:59.999999", "2024-03-01 00:00:00", "2024-03-01 11:00:00", "2024-03-01 20:00:00", "2024-11-03 06:30:00",
	}
	times     = slices.Concat([]string{"0044-03-15 (BC) 12:00:00", "0001-01-01 00:00:00"}, nearbyTimes, []string{"9999-12-31 23:59:59.999999", "12345-06-07 08:09:10"})
	nanoTimes = slices.Concat([]string{"1700-01-01 00:00:00.000000001", "1969-12-31 23:59:59.999999999"}, nearbyTimes, []string{"2024-02-29 23:59:59.999999999", "2262-01-01 00:00:00"})

	integers = &kind{sql: "INTEGER", values: smallIntegers, transforms: truncated, wider: longs}
	longs    = &kind{sql: "BIGINT", transforms: truncated, values: slices.Concat(
		[]string{"-9223372036854775800", "-2147483649"}, smallIntegers, []string{"2147483648", "9007199254740993", "9223372036854775807"})}
	decimals     = &kind{sql: "DECIMAL(9,2)", values: smallDecimals, transforms: truncated, wider: wideDecimals}
	wideDecimals = &kind{sql: "DECIMAL(30,2)", transforms: truncated, values: slices.Concat(
		[]string{"-1234567890123456789012345678.90"}, smallDecimals, []string{"9999999999999999999999999999.99"})}
	floats  = &kind{sql: "FLOAT", values: floatingPoints, transforms: identityOnly, wider: doubles}
	doubles = &kind{sql: "DOUBLE", transforms: identityOnly, values: slices.Concat(
		[]string{"-1.7976931348623157e308", "5e-324", "0.10000000149011612", "0.30000000000000004"}, floatingPoints)}
	texts = &kind{sql: "VARCHAR", transforms: truncated, values: []string{
		"", "\t", "\n", " ", "%", "'", "''", "')", "' OR 'a", "-1", "A", `\`, `\0`, `\n`, `\x41`, "_", "a", "a\nb", "a\r\n", "a ", "a AND b", `a"b`, "a'b", "a, b", "a/b", `a\b`, "ab",
		"abcdefghijklmnop", "abcdefghijklmnopq", "abcdefghijklmnopz", "abcdefghijklmno€uro", "b", "null", strings.Repeat("long", 100) + "a", strings.Repeat("long", 100) + "b",
		"\x7f", "e\u0301", "é", "\ud7ff", "\ue000", "\ufffd", "😀", "\U0010ffff", strings.Repeat("\U0010ffff", 20),
	}}
	blobs = &kind{sql: "BLOB", transforms: truncated, values: []string{
		"", `\x00`, `\x00\x00`, `\x0A`, `\x27`, `\x5C`, `\x5Cx41`, "a", "abcdefghijklmnopq", `\x7F`, `\x80`, `\xFF`, strings.Repeat(`\xFF`, 20),
	}}
	dates = &kind{sql: "DATE", transforms: dated, values: []string{
		"0044-03-15 (BC)", "0001-01-01", "1883-11-18", "1968-12-31", "1969-01-01", "1969-12-30", "1969-12-31", "1970-01-01", "2024-02-28", "2024-02-29", "2024-03-01", "2024-03-02", "9999-12-31", "12345-06-07",
	}}
	timestamps     = &kind{sql: "TIMESTAMP", values: times, transforms: timed}
	instants       = &kind{sql: "TIMESTAMPTZ", values: inUTC(times), transforms: timed}
	nanoTimestamps = &kind{sql: "TIMESTAMP_NS", values: nanoTimes, transforms: timed, version: 3}
	nanoInstants   = &kind{sql: "TIMESTAMPTZ_NS", values: inUTC(nanoTimes), transforms: timed, version: 3}
	timesOfDay     = &kind{sql: "TIME", values: []string{"00:00:00", "00:00:00.000001", "12:00:00", "22:31:08.5", "23:59:59.999999"}, transforms: hashed}
	booleans       = &kind{sql: "BOOLEAN", values: []string{"false", "true"}, transforms: identityOnly}
	uuids          = &kind{sql: "UUID", transforms: hashed, values: []string{
		"00000000-0000-0000-0000-000000000000", "00000000-0000-0000-8000-000000000000", "7fffffff-ffff-ffff-ffff-ffffffffffff",
		"80000000-0000-0000-0000-000000000000", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "ffffffff-ffff-ffff-ffff-ffffffffffff",
	}}
	structs  = &kind{sql: "STRUCT(a INTEGER, b VARCHAR)", values: []string{"{a: 1, b: x}", "{a: NULL, b: NULL}", "{a: -5, b: y}"}, nested: true}
	lists    = &kind{sql: "INTEGER[]", values: []string{"[]", "[1, NULL]", "[3, 2, 1]"}, nested: true}
	mappings = &kind{sql: "MAP(VARCHAR, DOUBLE)", values: []string{"{}", "{a=1.5}", "{a=NULL, b=nan}"}, nested: true}

	primitiveKinds = []*kind{
		integers, longs, decimals, wideDecimals, floats, doubles, texts, blobs, dates, timestamps, instants,
		nanoTimestamps, nanoInstants, timesOfDay, booleans, uuids,
	}
	allKinds = append(slices.Clone(primitiveKinds), structs, lists, mappings)
)

func inUTC(times []string) (instants []string) {
	for _, text := range times {
		instants = append(instants, text+"+00")
	}
	return instants
}
