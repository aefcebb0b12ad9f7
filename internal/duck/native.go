package duck

import (
	"encoding/binary"
	"math/big"
	"slices"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
)

// nativeNames leaves out the 128-bit integers: DuckDB writes them as doubles, while a DECIMAL keeps their digits.
var nativeNames = map[capi.Type]string{
	capi.TypeTinyInt: "TINYINT", capi.TypeSmallInt: "SMALLINT", capi.TypeUTinyInt: "UTINYINT", capi.TypeUSmallInt: "USMALLINT",
	capi.TypeUInteger: "UINTEGER", capi.TypeUBigInt: "UBIGINT", capi.TypeTimestampS: "TIMESTAMP_S", capi.TypeTimestampMS: "TIMESTAMP_MS",
	capi.TypeInterval: "INTERVAL", capi.TypeTimeTZ: "TIME WITH TIME ZONE", capi.TypeTimeNS: "TIME_NS",
}

// readsNatively reports whether a cast turns the column into values of a type that only DuckLake has.
func readsNatively(t iceberg.Type, c *parquet.Column) bool {
	integer := holdsIntegers(c)
	switch t.Native {
	case "UBIGINT":
		return integer
	case "HUGEINT", "UHUGEINT":
		return integer || c.Meaning == parquet.String || c.Meaning == parquet.Plain && c.Physical == parquet.Double
	case "INTERVAL":
		return c.Meaning == parquet.String || c.Meaning == parquet.Plain && c.Length == 12
	case "TIME WITH TIME ZONE", "TIME_NS":
		return c.Meaning == parquet.String || c.Meaning == parquet.Time
	}
	return false
}

// nativeBound reads a footer's bound that is stored otherwise than an Iceberg type's would be; or returns nil.
func nativeBound(t iceberg.Type, c *parquet.Column, data []byte) any {
	var padded [8]byte
	copy(padded[:], data)
	switch n := binary.LittleEndian.Uint64(padded[:]); {
	case c.Meaning == parquet.Unsigned && t.Kind == iceberg.Decimal:
		return new(big.Int).SetUint64(n)
	case c.Meaning == parquet.Unsigned:
		return int64(n)
	case c.TicksPerSecond == 1e3 && abs(int64(n)) < 1<<53:
		return int64(n) * 1000
	}
	return nil
}

// rounded is a condition on a value of the type that a Parquet file would not hold exactly, or "".
func rounded(t iceberg.Type, x string) string {
	switch t.Native {
	case "HUGEINT", "UHUGEINT":
		return "TRY_CAST(CAST(" + x + " AS DOUBLE) AS " + t.Native + ") IS DISTINCT FROM " + x
	case "INTERVAL":
		return "microsecond(" + x + ") % 1000 <> 0"
	case "TIME WITH TIME ZONE":
		return "date_part('timezone', " + x + ") <> 0"
	}
	return ""
}

// whyRounded explains what rounded finds.
func whyRounded(t iceberg.Type) string {
	if t.Native == "TIME WITH TIME ZONE" {
		return "Parquet keeps no offset; store it AT TIME ZONE 'UTC'"
	}
	return "Parquet would round this " + t.Native
}

// byName returns a file's columns without their ids, so that only a name mapping finds them.
func byName(schema *parquet.Schema) *parquet.Schema {
	bare := *schema
	bare.HasIDs, bare.Columns = false, withoutIDs(schema.Columns)
	return &bare
}

func withoutIDs(columns []*parquet.Column) []*parquet.Column {
	columns = slices.Clone(columns)
	for i, c := range columns {
		bare := *c
		bare.ID, bare.Children, columns[i] = parquet.NoID, withoutIDs(c.Children), &bare
	}
	return columns
}
