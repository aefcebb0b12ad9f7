package duck

import (
	"fmt"

	"github.com/eider-lake/eider/internal/iceberg"
)

// Distinction is an expression that tells apart the values of a column which SQL takes for equal, as it does 0.0 and -0.0. It is "" if there are none.
func Distinction(column string, t iceberg.Type) string {
	if t.Floating() {
		return "(" + column + " = 0 AND signbit(" + column + "))"
	}
	for path := range iceberg.Walk([]iceberg.Field{{Type: t}}) {
		if leaf := path.Leaf().Type; leaf.Floating() || leaf.Kind == iceberg.Variant {
			return "CAST(" + column + " AS VARCHAR)"
		}
	}
	return ""
}

// Except is EXCEPT ALL of two queries for some columns, under which rows are the same only if all their values are.
func Except(rows, others string, columns []iceberg.Field) string {
	names, items := QuotedNames(columns), "*"
	for i, f := range columns {
		if distinction := Distinction(names[i], f.Type); distinction != "" {
			items += fmt.Sprintf(`, %s AS "eider$distinction%d"`, distinction, i)
		}
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT %s FROM (%s) EXCEPT ALL SELECT %[2]s FROM (%[4]s))", commaJoin(names), items, rows, others)
}
