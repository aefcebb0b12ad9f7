package catalog

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/eider-lake/eider/internal/iceberg"
)

// HiveType spells a type for the catalogs that repeat a table's columns in Hive's terms.
// standIn, unless empty, takes the place of the types that have no counterpart there.
func HiveType(t iceberg.Type, standIn string) string {
	var inner []string
	for _, f := range t.Fields {
		if inner = append(inner, HiveType(f.Type, standIn)); t.Kind == iceberg.Struct {
			inner[len(inner)-1] = f.Name + ":" + inner[len(inner)-1]
		}
	}
	switch t.Kind {
	case iceberg.Long:
		return "bigint"
	case iceberg.Time, iceberg.UUID:
		return "string"
	case iceberg.Timestamp, iceberg.TimestampTZ, iceberg.TimestampNS, iceberg.TimestampTZNS:
		return "timestamp"
	case iceberg.Fixed:
		return "binary"
	case iceberg.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case iceberg.List:
		return "array<" + strings.Join(inner, ",") + ">"
	case iceberg.Struct, iceberg.Map:
		return string(t.Kind) + "<" + strings.Join(inner, ",") + ">"
	case iceberg.Unknown, iceberg.Variant, iceberg.Geometry, iceberg.Geography:
		return cmp.Or(standIn, string(t.Kind))
	}
	return string(t.Kind)
}
