package textfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/iceberg"
)

// Misfit says why a value cannot be stored, as the end of a sentence: "holds 7.75, which …".
type Misfit string

func (m Misfit) Error() string { return string(m) }

const (
	wouldRound Misfit = "it would round"
	wouldCut   Misfit = "it would keep only in part"
	// Unreadable is for a value that is none of the type.
	Unreadable Misfit = "it cannot hold"
)

// Exact returns a Misfit if DuckDB's cast of the text to the type would give another value, and not an error.
func (s Spelling) Exact(t iceberg.Type, value string) error {
	switch value = strings.TrimSpace(value); {
	case IsNumeric(t):
		if s.Number != nil {
			if value = s.Number.plain(value); value == "" {
				return Misfit("is not spelled like its other numbers; correct it, or load it into a VARCHAR column")
			}
		}
		return exactNumber(t, strings.ReplaceAll(value, "_", ""))
	case s.DateFormat == "" && (IsDated(t) || t.Kind == iceberg.Time):
		return exactMoment(t, value)
	}
	return nil
}

func exactNumber(t iceberg.Type, value string) error {
	n, isNumeral := parseNumeral(value)
	if !isNumeral || !t.Floating() && n.exponent == "" && len(n.fraction) <= t.Scale {
		return nil
	}
	if !t.Floating() {
		if digits, places := n.significant(); len(digits)-places > t.Scale {
			return wouldRound
		}
		return nil
	}
	// A float is near a fraction at best, but a whole number may be a key.
	bits := map[bool]int{true: 64, false: 32}[t.Kind == iceberg.Double]
	if n.exponent == "" && strings.Trim(n.fraction, "0") == "" && !n.survives(value, bits) {
		return wouldRound
	} else if n.exponent != "" || len(value) > maxDigits {
		f, err := strconv.ParseFloat(value, bits)
		if digits, _ := n.significant(); err != nil || f == 0 && digits != "" {
			return Unreadable
		}
	}
	return nil
}

var (
	shortYear = regexp.MustCompile(`^-?\d{1,3}[-/ \\.]`)
	// lenientMoment takes apart what DuckDB's casts accept beyond ISO 8601.
	lenientMoment = regexp.MustCompile(`^(-?\d+[-/ \\]\d+[-/ \\]\d+(?: \(BC\))?)?[ T]*(\d+:\d*(?::\d*)?)?(?:\.(\d*))?\s*(.*)$`)
)

func exactMoment(t iceberg.Type, value string) error {
	m, valid := parseMoment(value)
	if !valid {
		if shortYear.MatchString(value) {
			return Misfit("does not start with a year of four digits; write it as in 2026-01-31" + OrInACopy + "give its spelling with the option DATEFORMAT, or TIMESTAMPFORMAT")
		}
		parts := lenientMoment.FindStringSubmatch(value)
		if parts == nil || parts[1]+parts[2] == "" { // such as infinity
			return nil
		}
		m = moment{parts[1], parts[2], parts[3], parts[4]}
	}
	places := 6
	if t.TicksPerSecond() == 1e9 || t.Native == "TIME_NS" {
		places = 9
	} else if t.Native == "TIMESTAMP_S" || t.Native == "TIMESTAMP_MS" {
		places = map[bool]int{true: 0, false: 3}[t.Native == "TIMESTAMP_S"]
	}
	keepsZone := t.Zoned() || strings.Contains(t.Native, "TZ") || strings.Contains(t.Native, "ZONE")
	switch {
	case t.Kind == iceberg.Date && strings.Trim(m.clock+m.fraction, "0:") != "", t.Kind == iceberg.Time && m.date != "":
		return wouldCut
	case !keepsZone && !slices.Contains([]string{"", "Z", "UTC"}, strings.Trim(m.zone, " +-0:")):
		return Misfit("has a time zone that the column would lose; make that a TIMESTAMPTZ")
	case len(strings.TrimRight(m.fraction, "0")) > places:
		return wouldRound
	}
	return nil
}

// Describe words a value's misfit.
func Describe(column, typeName, value string, misfit error) string {
	const longest = 60
	if m, _ := errors.AsType[Misfit](misfit); strings.HasPrefix(string(m), "it ") {
		misfit = Misfit(typeName + strings.TrimPrefix(string(m), "it"))
	}
	return fmt.Sprintf("column %s holds %.*q, which %s", column, longest, value, misfit)
}
