package textfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// NumberSpelling is a way to write numbers other than SQL's.
type NumberSpelling struct {
	Point    string
	Grouping []string // what may stand between thousands
	// Fractions says whether any value of the sample has one.
	Fractions bool
}

var (
	plainNumber    = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	pointNumber    = regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}([,' \x{a0}\x{202f}]\d{3})+)(\.\d+)?$`)
	commaNumber    = regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}([.' \x{a0}\x{202f}]\d{3})+)(,\d+)?$`)
	otherGroupings = []string{"'", " ", "\u00a0", "\u202f"}
)

func all(cells []Cell, holds func(string) bool) bool {
	return !slices.ContainsFunc(cells, func(c Cell) bool { return !holds(c.Text) })
}

// DecimalComma reports whether some column can only be numbers with a decimal comma.
func (l Layout) DecimalComma() bool {
	for i := range l.Width {
		if cells := l.Column(i); all(cells, commaNumber.MatchString) && !all(cells, pointNumber.MatchString) {
			return true
		}
	}
	return false
}

// Numbers returns nil unless the cells are all numbers, and not all in SQL's spelling.
// decimalComma says that the file is known to use one.
func Numbers(cells []Cell, decimalComma bool) (*NumberSpelling, error) {
	point, comma := all(cells, pointNumber.MatchString), all(cells, commaNumber.MatchString)
	holding := func(text string) int {
		return slices.IndexFunc(cells, func(c Cell) bool { return strings.Contains(c.Text, text) })
	}
	switch {
	case all(cells, plainNumber.MatchString) && (!decimalComma || !comma || holding(".") < 0):
		return nil, nil
	case comma && (decimalComma || !point):
		return &NumberSpelling{",", append([]string{"."}, otherGroupings...), holding(",") >= 0}, nil
	case comma && holding(",") >= 0:
		c := cells[holding(",")]
		return nil, &Doubt{c.Line, fmt.Sprintf("the comma in %q may be a decimal one, or part thousands", c.Text), "decimal_separator", "',' or thousands ','"}
	case point:
		return &NumberSpelling{".", append([]string{","}, otherGroupings...), holding(".") >= 0}, nil
	}
	return nil, nil
}

// maxDigits is the precision of the widest DECIMAL.
const maxDigits = 38

var fixedNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// Inexact reports whether text is a number that would lose digits as a BIGINT or a DOUBLE.
func Inexact(text string) bool {
	if len(text) <= ExactDigits || !fixedNumber.MatchString(text) {
		return false
	}
	_, fraction, hasPoint := strings.Cut(text, ".")
	if !hasPoint {
		_, err := strconv.ParseInt(text, 10, 64)
		return err != nil
	}
	f, _ := strconv.ParseFloat(text, 64) // Too large a number gives infinity, which differs.
	return strconv.FormatFloat(f, 'f', len(fraction), 64) != text && strconv.FormatFloat(f, 'f', -1, 64) != strings.TrimRight(strings.TrimRight(text, "0"), ".")
}

// LongNumbers reports whether a cell is Inexact. scale is that of a DECIMAL(38) that holds all the cells, or -1.
func LongNumbers(cells []Cell) (scale int, long bool) {
	if !slices.ContainsFunc(cells, func(c Cell) bool { return Inexact(c.Text) }) {
		return -1, false
	}
	digits := 0
	for _, c := range cells {
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(c.Text, "-"), ".")
		digits, scale = max(digits, len(whole)), max(scale, len(fraction))
	}
	if digits+scale > maxDigits || !all(cells, fixedNumber.MatchString) {
		return -1, true
	}
	return scale, true
}

// DateSpelling is a way to write dates other than ISO 8601.
type DateSpelling struct {
	Format  string // for strptime
	HasTime bool
}

var (
	dayFormats = []string{
		"%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%y", "%d/%m/%y", "%m/%d/%y",
		"%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y",
	}
	timeFormats = []string{"", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"}
	goLayout    = strings.NewReplacer("%d", "2", "%m", "1", "%Y", "2006", "%y", "06", "%b", "Jan", "%B", "January", "%H", "15", "%I", "3", "%M", "04", "%S", "05", "%p", "PM")
)

// Dates returns nil unless the cells are all dates in one spelling other than ISO 8601.
func Dates(cells []Cell) (*DateSpelling, error) {
	var found *DateSpelling
	for _, day := range dayFormats {
		for _, clock := range timeFormats {
			layout := goLayout.Replace(day + clock)
			if len(cells) == 0 || !all(cells, func(text string) bool { return parses(layout, text) }) {
				continue
			}
			if found == nil {
				found = &DateSpelling{day + clock, clock != ""}
			} else if day[1] == 'm' && found.Format[1] == 'd' {
				c, option := cells[0], "dateformat"
				if clock != "" {
					option = "timestampformat"
				}
				return nil, &Doubt{c.Line, fmt.Sprintf("%q may give the day or the month first", c.Text), option, fmt.Sprintf("'%s' or '%s'", found.Format, day+clock)}
			}
		}
	}
	return found, nil
}

func parses(layout, text string) bool {
	_, err := time.Parse(layout, text)
	return err == nil
}

// Pattern is a regular expression for numbers in the spelling.
func (s *NumberSpelling) Pattern(withFractions bool) string {
	pattern := `[-+]?(\d+|[1-9]\d{0,2}([` + strings.Join(s.Grouping, "") + `]\d{3})+)`
	if withFractions {
		pattern += `([` + s.Point + `]\d+)?`
	}
	return pattern
}
