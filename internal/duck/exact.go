package duck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// ExactCast converts a column's value, and fails unless a condition holds: by default, that the cast back restores it.
// place is an expression for where it comes from.
func ExactCast(cell string, c Column, to, exact, place string) string {
	value := "CAST(" + cell + " AS " + to + ")"
	if c.Type == to {
		return cell
	} else if to == "VARCHAR" || slices.ContainsFunc([]string{"VARIANT", "GEOMETRY", "JSON", `"NULL"`}, func(loose string) bool { return strings.Contains(c.Type+to, loose) }) {
		return value
	}
	message := place + " || " + syntax.Quote(": column "+c.Name+` holds "`) +
		" || left(CAST(" + cell + " AS VARCHAR), 60) || " + syntax.Quote(`", which `+to+" cannot hold exactly; to convert it, SELECT it with a cast")
	return "CASE WHEN " + cmp.Or(exact, "TRY(CAST("+value+" AS "+c.Type+")) IS NOT DISTINCT FROM "+cell) + " THEN " + value + " ELSE " + Raise(failure.Invalid, message) + " END"
}
