package duck

import (
	"fmt"
	"math/big"

	"github.com/eider-lake/eider/internal/iceberg"
)

// TransformSQL applies a transform to an expression, in no time zone. A day comes as its number.
func TransformSQL(transform iceberg.Transform, source iceberg.Type, x string) string {
	floor := func(x, unit string) string {
		return fmt.Sprintf("(%s - (%s %% %s + %s) %% %s)", x, x, unit, unit, unit)
	}
	inUnits := func(seconds int64) string {
		unit := fmt.Sprint(source.TicksPerSecond() * seconds)
		return "(" + floor(ToWire(source, x), unit) + " // " + unit + ")"
	}
	days, date := ToWire(source, x), x
	if source.TicksPerSecond() > 0 {
		days = inUnits(secondsPerDay)
		date = FromWire(iceberg.Type{Kind: iceberg.Date}, days)
	}
	switch name, width := transform.Name, transform.Width; {
	case transform.Calendar && name == iceberg.Hour:
		return "((" + inUnits(60*60) + " % 24 + 24) % 24)"
	case transform.Calendar:
		return name + "(" + date + ")"
	case name == iceberg.Void:
		return Null(source)
	case name == iceberg.Bucket:
		return fmt.Sprintf("iceberg_bucket(%d, %s)", width, x)
	case name == iceberg.Year:
		return "(year(" + date + ") - 1970)"
	case name == iceberg.Month:
		return "((year(" + date + ") - 1970) * 12 + month(" + date + ") - 1)"
	case name == iceberg.Day:
		return days
	case name == iceberg.Hour:
		return inUnits(60 * 60)
	case name == iceberg.Truncate && source.Kind == iceberg.String:
		return fmt.Sprintf(`"left"(%s, %d)`, x, width)
	case name == iceberg.Truncate && source.Kind == iceberg.Binary:
		return fmt.Sprintf("array_slice(%s, 1, %d)", x, width)
	case name == iceberg.Truncate && source.Kind == iceberg.Decimal:
		wide := iceberg.Type{Kind: iceberg.Decimal, Precision: iceberg.MaxPrecision, Scale: source.Scale}
		return Cast(floor(Cast(x, wide), Literal(wide, big.NewInt(int64(width)))), source)
	case name == iceberg.Truncate:
		return Cast(floor(x, fmt.Sprintf("CAST(%d AS BIGINT)", width)), source)
	}
	return x
}
