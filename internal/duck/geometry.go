package duck

import (
	"cmp"
	"fmt"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/syntax"
)

// knownCRS reports whether a type can be spelled with the coordinate system. Without its spatial extension, DuckDB knows no others.
func knownCRS(crs string) bool { return crs == iceberg.DefaultCRS || crs == "OGC:CRS83" }

// castGeometry labels a value with the type's coordinate system, and fails if it is labeled with another. DuckDB's cast would drop that label.
func castGeometry(x string, t iceberg.Type) string {
	cast := "CAST(CAST(" + x + " AS GEOMETRY) AS " + TypeSQL(t) + ")"
	if t.CRS != "" && !knownCRS(t.CRS) {
		cast = "st_setcrs(" + cast + ", " + syntax.Quote(iceberg.CRSName(t.CRS)) + ")"
	}
	allowed := syntax.QuoteTexts(iceberg.CRSNames(t.CRS))
	refusal := Raise(failure.Invalid, "'a geometry in the coordinate system ' || eider_crs || "+
		syntax.Quote(" cannot be stored in a column in "+iceberg.CRSName(cmp.Or(t.CRS, iceberg.DefaultCRS))))
	return fmt.Sprintf("CASE WHEN list_transform(%s, lambda eider_crs: CASE WHEN upper(eider_crs) NOT IN ('', %s) THEN %s ELSE true END)[1] THEN %s END",
		crsNameOf(x), commaJoin(allowed), refusal, cast)
}

// crsNameOf is a constant list of one name: iceberg.CRSName of the label of an expression's type, which may be empty.
func crsNameOf(x string) string {
	label := "replace(regexp_extract(typeof(" + x + `), '(?s)^GEOMETRY\(.(.*).\)$', 1), '''''', '''')`
	id := func(member string) string {
		return "json_extract_string(TRY_CAST(eider_label AS JSON), '$.id." + member + "')"
	}
	return "list_transform([" + label + "], lambda eider_label: coalesce(" + id("authority") + " || ':' || " + id("code") + ", eider_label))"
}

// Misplaced says why a column's coordinates would mean something else as a geometry of the type, or returns "".
func Misplaced(t iceberg.Type, c *parquet.Column) string {
	switch {
	case t.Kind != iceberg.Geometry:
	case c.Geography:
		return "is a geography, whose edges a geometry would straighten"
	case c.CRS != "" && !iceberg.SameCRS(c.CRS, t.CRS):
		return fmt.Sprintf("is in the coordinate system %.80s, not in %.80s", iceberg.CRSName(c.CRS), iceberg.CRSName(cmp.Or(t.CRS, iceberg.DefaultCRS)))
	}
	return ""
}

// checkMeaning refuses to adopt a column that engines would misread as the type.
func checkMeaning(t iceberg.Type, c *parquet.Column) error {
	if why := Misplaced(t, c); why != "" {
		return fmt.Errorf("its column %s %s", c.Name, why)
	} else if c.Meaning == parquet.Date && t.TicksPerSecond() > 0 {
		return fmt.Errorf("its column %s holds dates, which other engines cannot read as timestamps; load it with INSERT instead", c.Name)
	}
	return nil
}
