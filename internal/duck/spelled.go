package duck

import (
	"strconv"
	"strings"
	"time"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// spelled returns a value as DuckDB's CAST(x AS VARCHAR) does, if that is plain to see. Asking DuckDB takes a query for each chunk.
func (v vector) spelled(row int) (text string, known bool) {
	const firstDay, lastDay = -719162, 2932896 // of the years 1 and 9999
	switch v.t.id {
	case capi.TypeVarchar:
		return string(v.bytes(row)), true
	case capi.TypeBoolean:
		return strconv.FormatBool(v.integer(row) != 0), true
	case capi.TypeDate:
		day := v.integer(row)
		return time.Unix(day*secondsPerDay, 0).UTC().Format(time.DateOnly), day >= firstDay && day <= lastDay
	case capi.TypeHugeInt, capi.TypeDecimal:
		if v.t.stored != capi.TypeHugeInt {
			return withScale(v.integer(row), v.t.scale), v.t.scale < v.t.width
		}
		halves := at[[2]int64](v.data, row)
		return withScale(halves[0], v.t.scale), halves[1] == halves[0]>>63 && (v.t.scale == 0 || v.t.scale < v.t.width)
	}
	if v.t.smallInteger() {
		return strconv.FormatInt(v.integer(row), 10), true
	}
	return "", false
}

// withScale has a digit before the point, as DuckDB has if the type leaves room for one.
func withScale(unscaled int64, scale int) string {
	digits := strconv.FormatInt(unscaled, 10)
	if scale == 0 {
		return digits
	}
	sign := ""
	if unscaled < 0 {
		sign, digits = "-", digits[1:]
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}
