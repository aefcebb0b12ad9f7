package duck

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/iceberg"
)

func TestParseFilters(t *testing.T) {
	const (
		n = iota + 1
		price
		text
		stamp
		nest
		nested
	)
	columns := []iceberg.Field{
		{ID: n, Type: iceberg.Type{Kind: iceberg.Int}},
		{ID: price, Type: iceberg.Type{Kind: iceberg.Decimal, Precision: 9, Scale: 2}},
		{ID: text, Type: iceberg.Type{Kind: iceberg.String}},
		{ID: stamp, Type: iceberg.Type{Kind: iceberg.Timestamp}},
		{ID: nest, Type: iceberg.Type{Kind: iceberg.Struct, Fields: []iceberg.Field{{ID: nested, Name: "a", Type: iceberg.Type{Kind: iceberg.Long}}}}},
	}
	is, unknown := iceberg.Predicate, iceberg.Expr{}
	for plan, want := range map[string]iceberg.Expr{
		"(#1 = 5)\n(#3 IS NULL)":                    iceberg.And(is(iceberg.In, n, 5), is(iceberg.IsNull, text)),
		"(optional: (#1 >= 1) AND optional: #1<=2)": iceberg.And(is(iceberg.GreaterOrEqual, n, 1), is(iceberg.LessOrEqual, n, 2)),
		"(NOT ((#1 < 5) OR (abs(#1) = 7)))":         is(iceberg.GreaterOrEqual, n, 5),
		"(NOT ((#1 < 5) AND (abs(#1) = 7)))":        unknown,
		"((#1 < 5) OR (abs(#1) = 7))":               unknown,
		"(n = 5)":                                   unknown,
		"(#1 = #5.a)":                               unknown,
		"(#1 = 5 + #5.a)":                           unknown,
		"(#5.a = -5)":                               is(iceberg.In, nested, -5),
		"(struct_extract(#5, 'a') = 5)":             is(iceberg.In, nested, 5),
		"(struct_extract(f(#5), 'a') = 5)":          unknown,
		"(CAST(#1 AS DECIMAL(11,1)) >= -0.5)":       is(iceberg.Greater, n, -1),
		"(CAST(#2 AS DECIMAL(10,3)) < 0.095)":       is(iceberg.LessOrEqual, price, big.NewInt(9)),
		"(CAST(#2 AS DECIMAL(10,1)) = 0.1)":         unknown,
		"(CAST(#1 AS DOUBLE) < -0.25)":              is(iceberg.LessOrEqual, n, -1),
		"(CAST(#1 AS DOUBLE) = 9007199254740992.0)": unknown,
		"(CAST(#1 AS VARCHAR) < '5')":               unknown,
		"(CAST(#4 AS DATE) > '1970-01-01'::DATE)":   is(iceberg.GreaterOrEqual, stamp, microsecondsPerDay),
		"(#3 = 'a'' OR ''b')":                       is(iceberg.In, text, "a' OR 'b"),
		"(#3 = 'a\nb')":                             unknown,
		"prefix(#3, 'ab')":                          iceberg.And(is(iceberg.GreaterOrEqual, text, "ab"), is(iceberg.Less, text, "ac")),
		"(NOT prefix(#3, 'ab'))":                    unknown,
	} {
		if got := (&filterParser{columns: columns}).parse(strings.ReplaceAll(plan, "#", probeColumn)); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s\ngot  %v\nwant %v", plan, got, want)
		}
	}
}
