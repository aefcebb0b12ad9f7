package foreign

import (
	"fmt"
	"math/big"
	"os"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

func TestStoredForms(t *testing.T) {
	t.Parallel()
	const julianDayOfEpoch = 2440588
	int96 := parquet.Int96Value(deprecated.Int96{1_234_567_891, 0, julianDayOfEpoch - 1})
	ancient := parquet.Int96Value(deprecated.Int96{0, 0, julianDayOfEpoch - 719162})
	id := []byte("\xf7\x9c\x3e\x09\x67\x7c\x4b\xbd\xa4\x79\x3f\x34\x9c\xb7\x85\xe7")
	point := []byte("\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\xf0\x3f\x00\x00\x00\x00\x00\x00\x00\x40")
	unscaled := func(size int) []byte { return iceberg.TwosComplement(big.NewInt(-1420), size) }
	long, fixed, binary := parquet.Int64Value, parquet.FixedLenByteArrayValue, parquet.ByteArrayValue
	for _, c := range []struct {
		name, column string
		stored       parquet.Node
		value        parquet.Value
		want         string
	}{
		{"decimal as int32", "decimal(9,2)", parquet.Decimal(2, 9, parquet.Int32Type), parquet.Int32Value(-1420), "-14.20"},
		{"decimal as int64", "decimal(20,2)", parquet.Decimal(2, 18, parquet.Int64Type), long(-1420), "-14.20"},
		{"short decimal as fixed", "decimal(9,2)", parquet.Decimal(2, 9, parquet.FixedLenByteArrayType(4)), fixed(unscaled(4)), "-14.20"},
		{"long decimal as fixed", "decimal(38,2)", parquet.Decimal(2, 38, parquet.FixedLenByteArrayType(16)), fixed(unscaled(16)), "-14.20"},
		{"decimal as binary", "decimal(25,2)", parquet.Encoded(parquet.Decimal(2, 25, parquet.ByteArrayType), &parquet.Plain), binary(unscaled(0)), "-14.20"},
		{"int96", "timestamp", parquet.Leaf(parquet.Int96Type), int96, "1969-12-31 00:00:01.234567"},
		{"int96 of year 1", "timestamp", parquet.Leaf(parquet.Int96Type), ancient, "0001-01-01 00:00:00"},
		{"int96 with zone", "timestamptz", parquet.Leaf(parquet.Int96Type), int96, "1969-12-31 09:00:01.234567+09"},
		{"int96 into nanoseconds", "timestamp_ns", parquet.Leaf(parquet.Int96Type), int96, "1969-12-31 00:00:01.234567891"},
		{"int96 into nanoseconds with zone", "timestamptz_ns", parquet.Leaf(parquet.Int96Type), int96, "1969-12-31 09:00:01.234567891+09"},
		{"nanoseconds", "timestamp_ns", parquet.TimestampAdjusted(parquet.Nanosecond, false), long(-1), "1969-12-31 23:59:59.999999999"},
		{"nanoseconds with zone", "timestamptz_ns", parquet.Timestamp(parquet.Nanosecond), long(-1), "1970-01-01 08:59:59.999999999+09"},
		{"nanoseconds marked as UTC", "timestamp_ns", parquet.Timestamp(parquet.Nanosecond), long(1), "1970-01-01 00:00:00.000000001"},
		{"nanoseconds not marked as UTC", "timestamptz_ns", parquet.TimestampAdjusted(parquet.Nanosecond, false), long(1), "1970-01-01 09:00:00.000000001+09"},
		{"milliseconds", "timestamptz", parquet.Timestamp(parquet.Millisecond), long(1), "1970-01-01 09:00:00.001+09"},
		{"microseconds marked as UTC", "timestamp", parquet.Timestamp(parquet.Microsecond), long(1), "1970-01-01 00:00:00.000001"},
		{"microseconds not marked as UTC", "timestamptz", parquet.TimestampAdjusted(parquet.Microsecond, false), long(1), "1970-01-01 09:00:00.000001+09"},
		{"date promoted", "timestamp_ns", parquet.Date(), parquet.Int32Value(-1), "1969-12-31 00:00:00"},
		{"time", "time", parquet.TimeAdjusted(parquet.Microsecond, false), long(3_600_000_001), "01:00:00.000001"},
		{"time marked as UTC", "time", parquet.Time(parquet.Microsecond), long(3_600_000_001), "01:00:00.000001"},
		{"time in milliseconds", "time", parquet.Time(parquet.Millisecond), parquet.Int32Value(1), "00:00:00.001"},
		{"time in nanoseconds", "time", parquet.TimeAdjusted(parquet.Nanosecond, false), long(1000), "00:00:00.000001"},
		{"uuid", "uuid", parquet.UUID(), fixed(id), "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
		{"uuid without annotation", "uuid", parquet.Leaf(parquet.FixedLenByteArrayType(16)), fixed(id), "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
		{"fixed", "fixed[3]", parquet.Leaf(parquet.FixedLenByteArrayType(3)), fixed([]byte{0, 'a', 0xff}), `\x00a\xFF`},
		{"string without annotation", "string", parquet.Leaf(parquet.ByteArrayType), binary([]byte(`é\x`)), `é\x`},
		{"string marked as JSON", "string", parquet.JSON(), binary([]byte(`"a"`)), `"a"`},
		{"binary marked as string", "binary", parquet.String(), binary([]byte("é")), `\xC3\xA9`},
		{"narrow integer", "int", parquet.Int(8), parquet.Int32Value(-3), "-3"},
		{"unsigned integer", "long", parquet.Uint(32), parquet.Int32Value(-1), "4294967295"},
		{"geometry without annotation", "geometry", parquet.Leaf(parquet.ByteArrayType), binary(point), "POINT (1 2)"},
		{"geometry", "geometry", parquet.Geometry(""), binary(point), "POINT (1 2)"},
		{"geometry with a CRS", "geometry(srid:3857)", parquet.Geometry("srid:3857"), binary(point), "POINT (1 2)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newTable(t, 3, "1:c "+c.column)
			b.run("SET TimeZone = 'Asia/Tokyo'")
			b.commit(b.rawFile(parquet.Optional(c.stored), parquet.Row{c.value.Level(0, 1, 0)}, parquet.Row{parquet.NullValue().Level(0, 0, 0)}))
			b.want("FROM {t}", c.want+"; NULL")
			b.want("SELECT count(*) FROM {t} WHERE c = '"+c.want+"'", "1")
		})
	}
}

func TestTwoLevelLists(t *testing.T) {
	t.Parallel()
	row := parquet.Row{parquet.Int32Value(7).Level(0, 2, 0), parquet.Int32Value(8).Level(1, 2, 0)}
	member := parquet.Group{"x": parquet.FieldID(parquet.Int(32), 3)}
	for _, c := range []struct {
		name, element string
		stored        parquet.Node
		want          string
	}{
		{"element", "long", parquet.Int(32), "[7, 8]"},
		{"array", "struct<3:y long>", member, "[{'y': 7}, {'y': 8}]"},
		{"c_tuple", "struct<3:y long>", member, "[{'y': 7}, {'y': 8}]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newTable(t, 2, "1:c list<2:element "+c.element+">")
			file := b.rawFile(parquet.Optional(parquet.Group{c.name: parquet.FieldID(parquet.Repeated(c.stored), 2)}),
				row, parquet.Row{parquet.NullValue().Level(0, 1, 0)}, parquet.Row{parquet.NullValue().Level(0, 0, 0)})
			b.commit(b.editFooter(file, func(f *format.FileMetaData) { f.Schema[1].ConvertedType = thrift.New(deprecated.List) }))
			b.want("FROM {t}", c.want+"; []; NULL")
			loose := t.TempDir() + "/list.parquet"
			check(t, os.Link(file.Path, loose))
			b.run("CREATE TABLE adopter AS SELECT " + strings.ReplaceAll(c.want, "y", "x") + " AS c")
			b.fails("CALL add_files('adopter', '"+loose+"')", failure.Invalid, "column c is a list in Parquet's two-level form")
		})
	}
	t.Run("bare repeated field", func(t *testing.T) {
		b := newTable(t, 2, "1:c list<2:element int>")
		b.commit(b.rawFile(parquet.Repeated(parquet.Int(32)), parquet.Row{row[0].Level(0, 1, 0), row[1].Level(1, 1, 0)}))
		b.holds("[7, 8]")
	})
}

func TestUnknown(t *testing.T) {
	t.Parallel()
	b := newTable(t, 3, "1:id int, 2:u unknown, 3:s struct<4:a int, 5:u unknown>")
	b.commit(b.file("1:id int, 3:s struct<4:a int>", "SELECT 1, {a: 2}"))
	b.want("FROM {t} WHERE u IS NULL", "1|NULL|{'a': 2, 'u': NULL}")
	b.evolve("1:id int, 2:u string")
	b.commit(b.data("SELECT 2, 'known'"))
	b.holds("1|NULL; 2|known")
}

func TestVariant(t *testing.T) {
	t.Parallel()
	b := newTable(t, 3, "1:id int, 2:v variant")
	const ids = ", FIELD_IDS {id: 1, v: 2}"
	b.commit(
		b.copy("SELECT 1 AS id, {a: 1, b: 'x'}::VARIANT AS v UNION ALL SELECT 2, NULL", ids),
		b.copy("SELECT 3 AS id, {a: 3, b: 'y'}::VARIANT AS v UNION ALL SELECT 4, {a: 'text'}::VARIANT", ids+", SHREDDING {v: 'STRUCT(a INTEGER)'}"),
		b.copy("SELECT 5 AS id, {a: 5, b: 'z'}::VARIANT AS v", ids+", SHREDDING {v: 'STRUCT(b VARCHAR)'}"),
	)
	b.want("SELECT id, v.a, v.b FROM {t} ORDER BY id", "1|1|x; 2|NULL|NULL; 3|3|y; 4|text|NULL; 5|5|z")
}

func TestColumnOfAnotherTypeIsRefused(t *testing.T) {
	t.Parallel()
	for column, stored := range map[string]string{"int": "string", "float": "double", "decimal(9,2)": "decimal(9,3)", "date": "timestamp"} {
		b := newTable(t, 2, "1:c "+column)
		file := b.file("1:c "+stored, "SELECT NULL")
		b.commit(file)
		b.refuses(failure.Corrupt, file.Path, "column c")
	}
}

func TestGeoParquetMetadata(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"V1", "V2", "BOTH", "NONE"} {
		b := newTable(t, 3, "1:g geometry")
		b.commit(b.copy("SELECT 'POINT (1 2)'::GEOMETRY AS g", ", FIELD_IDS {g: 1}, GEOPARQUET_VERSION '"+version+"'"))
		b.want("FROM {t}", "POINT (1 2)")
		b.evolve("1:g binary")
		b.want("SELECT hex(g) FROM {t}", "0101000000000000000000F03F0000000000000040")
	}
}

func TestDeepNesting(t *testing.T) {
	t.Parallel()
	before, after, value := "int", "long", "1"
	const depth = 24
	for id := range depth {
		before, after = fmt.Sprintf("struct<%d:old %s>", id+2, before), fmt.Sprintf("struct<%d:x %s>", id+2, after)
		value = "{old: " + value + "}"
	}
	b := newTable(t, 2, "1:s "+before)
	b.commit(b.data("SELECT " + value))
	b.evolve("1:s " + after)
	b.want("SELECT s"+strings.Repeat(".x", depth)+" FROM {t}", "1")
}
