package iceberg

import "time"

// DuckLake's tables are described in this package's values too. What follows is what they have and Iceberg's never do.

// nativeTypes holds DuckDB's types that Iceberg lacks. The Kind of each is one that holds all its values:
// String, for those that Go handles only as text.
var nativeTypes = map[string]Type{
	"TINYINT": {Kind: Int}, "SMALLINT": {Kind: Int}, "UTINYINT": {Kind: Int}, "USMALLINT": {Kind: Int}, "UINTEGER": {Kind: Long},
	"UBIGINT": {Kind: Decimal, Precision: 20}, "TIMESTAMP_S": {Kind: Timestamp}, "TIMESTAMP_MS": {Kind: Timestamp},
	"HUGEINT": {Kind: String}, "UHUGEINT": {Kind: String}, "INTERVAL": {Kind: String}, "JSON": {Kind: String},
	"TIME WITH TIME ZONE": {Kind: String}, "TIME_NS": {Kind: String},
}

// NativeType returns the type that DuckDB spells so, if Iceberg lacks it and DuckLake has it.
func NativeType(name string) (t Type, found bool) {
	t, found = nativeTypes[name]
	t.Native = name
	return t, found
}

// Opaque reports whether the type's values are known to Go only by their text, which has no order.
func (t Type) Opaque() bool { return t.Native != "" && t.Kind == String }

// integerBits holds the bits of each integer type, negative for a signed one.
var integerBits = map[string]int{
	"tinyint": -8, "smallint": -16, string(Int): -32, string(Long): -64, "utinyint": 8, "usmallint": 16, "uinteger": 32, "ubigint": 64,
}

// widensNatively is PromotesTo where either type is native: to an integer type that holds every value.
func (t Type) widensNatively(wider Type) bool {
	from, to := integerBits[t.String()], integerBits[wider.String()]
	return from < 0 && to < from || from > 0 && max(to, -to) > from
}

// calendarPart is Apply for a Calendar transform, in UTC.
func (t Transform) calendarPart(source Type, v int64) int64 {
	seconds := v * secondsPerDay
	if source.Kind != Date {
		seconds = floorDiv(v, source.TicksPerSecond())
	}
	at := time.Unix(seconds, 0).UTC()
	return int64(map[string]int{Year: at.Year(), Month: int(at.Month()), Day: at.Day(), Hour: at.Hour()}[t.Name])
}
