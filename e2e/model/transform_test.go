package model

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/iceberg"
)

// transformed returns each of the values and what the SQL of a transform makes of it.
func (c *client) transformed(transform iceberg.Transform, source iceberg.Type, literals ...string) (pairs [][2]any) {
	c.t.Helper()
	result := transform.ResultType(source)
	if transform.Temporal() {
		result = iceberg.Type{Kind: iceberg.Long}
	}
	for _, row := range c.table(fmt.Sprintf("SELECT %s, %s FROM (VALUES (%s)) v(x)",
		duck.ToWire(source, "x"), duck.ToWire(result, duck.TransformSQL(transform, source, "x")), strings.Join(literals, "), ("))) {
		pairs = append(pairs, [2]any{c.parse(source, row[0]), c.parse(result, row[1])})
	}
	return pairs
}

func TestTransformsInSQLEqualThoseInGo(t *testing.T) {
	t.Parallel()
	lake := newLake(t)
	transforms := []iceberg.Transform{
		{Name: iceberg.Identity}, {Name: iceberg.Void}, {Name: iceberg.Bucket, Width: 7}, {Name: iceberg.Bucket, Width: math.MaxInt32},
		{Name: iceberg.Truncate, Width: 1}, {Name: iceberg.Truncate, Width: 2}, {Name: iceberg.Truncate, Width: 10},
		{Name: iceberg.Year}, {Name: iceberg.Month}, {Name: iceberg.Day}, {Name: iceberg.Hour},
	}
	columns := make([]string, len(primitiveKinds))
	for i, k := range primitiveKinds {
		columns[i] = fmt.Sprint("c", i, " ", k.sql)
	}
	lake.exec("CREATE TABLE t ("+strings.Join(columns, ", ")+") WITH ('format-version' = '3')", "SET TimeZone = 'Pacific/Kiritimati'")
	for i, f := range loadStored(lake, "t").Metadata.CurrentSchema().Fields {
		k := primitiveKinds[i]
		literals := []string{"NULL"}
		for _, text := range k.values {
			literals = append(literals, k.literal(text))
		}
		for _, transform := range transforms {
			if !transform.Accepts(f.Type) {
				continue
			}
			for _, pair := range lake.transformed(transform, f.Type, literals...) {
				if want := transform.Apply(f.Type, pair[0]); compareKeys(pair[1], want, iceberg.SortField{}) != 0 {
					t.Errorf("%s of the %s %v is %v in SQL, and %v in Go", transform, f.Type, pair[0], pair[1], want)
				}
			}
		}
	}
}

func TestBucketsInSQLFollowTheSpecification(t *testing.T) {
	t.Parallel()
	lake := newLake(t)
	for _, c := range []struct {
		source, value string
		hash          int32
	}{
		{"int", "34", 2017239379},
		{"long", "34", 2017239379},
		{"decimal(9,2)", "14.20", -500754589},
		{"date", "2017-11-16", -653330422},
		{"time", "22:31:08", -662762989},
		{"timestamp", "2017-11-16 22:31:08", -2047944441},
		{"timestamp", "2017-11-16 22:31:08.000001", -1207196810},
		{"timestamptz", "2017-11-16 14:31:08-08:00", -2047944441},
		{"timestamp_ns", "2017-11-16 22:31:08.000001001", -1207196810},
		{"timestamptz_ns", "2017-11-16 14:31:08.000001001-08:00", -1207196810},
		{"string", "iceberg", 1210000089},
		{"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
		{"fixed[4]", `\x00\x01\x02\x03`, -188683207},
		{"binary", `\x00\x01\x02\x03`, -188683207},
	} {
		source, err := iceberg.ParsePrimitive(c.source)
		if err != nil {
			t.Fatal(err)
		}
		got := lake.transformed(iceberg.Transform{Name: iceberg.Bucket, Width: math.MaxInt32}, source, duck.Cast(quote(c.value), source))[0][1]
		if want := int64(c.hash & math.MaxInt32); got != want {
			t.Errorf("the bucket of the %s %s is %v, want %d", c.source, c.value, got, want)
		}
	}
}

// Truncating the lowest value of a type gives one that the type cannot hold.
func TestTheLowestValuesAreStoredOrRefused(t *testing.T) {
	t.Parallel()
	lake := newLake(t)
	for sqlType, lowest := range map[string]string{"INTEGER": "-2147483648", "BIGINT": "-9223372036854775808", "DECIMAL(4,2)": "-99.99"} {
		lake.exec("CREATE OR REPLACE TABLE t (x "+sqlType+") PARTITIONED BY (truncate(10, x))", "INSERT INTO t VALUES (1), (20)")
		var want []string
		if _, err := lake.try("INSERT INTO t VALUES (" + lowest + ")"); err == nil {
			want = []string{lowest}
		}
		lake.want("FROM t WHERE x < 0", want...)
		lake.want("FROM t WHERE x = "+lowest, want...)
	}
}
