package textfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/iceberg"
)

// Profile gathers what all the values of a column can be read as. Its zero value has seen none.
type Profile struct {
	count   int
	example string // the first value
	comma   string // the first with a comma
	dotted  bool   // a value has a point

	// What some value is not.
	notBoolean, notPlain, notPoint, notComma, notMoment bool
	// coded is set by a number that only text gives back, as with a zero or a plus before it.
	coded bool

	whole, plain, point, decimalComma numbers // whole ones are the same in every spelling
	moments                           moments
	dates                             []dateSpelling
}

// moments is what some values in ISO 8601 need of a type.
type moments struct{ dates, clocks, timestamps, zoned, beyondMicros bool }

// Add takes a value. It keeps no part of the string, which may be changed afterwards.
func (p *Profile) Add(value string) {
	if value = strings.TrimSpace(value); value == "" {
		return
	}
	if p.count++; p.count == 1 {
		p.example, p.dates = strings.Clone(value), slices.Clone(dateSpellings)
	}
	p.notBoolean = p.notBoolean || !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false")
	if !p.notPlain || !p.notPoint || !p.notComma {
		p.addNumber(value)
	}
	if !p.notMoment {
		p.addMoment(value)
	}
	if len(p.dates) > 0 {
		p.dates = slices.DeleteFunc(p.dates, func(s dateSpelling) bool { return !s.fits(value) })
	}
}

// IsText reports whether no further value can make the column anything but text.
func (p *Profile) IsText() bool {
	return p.notBoolean && p.notPlain && p.notPoint && p.notComma && p.notMoment && len(p.dates) == 0
}

func (p *Profile) addNumber(value string) {
	n, isPlain := parseNumeral(value)
	padded := len(value) > 1 && value[0] == '0' && digitsAt(value) > 1 || n.sign == '-' && len(n.whole) > 1 && n.whole[0] == '0'
	if p.coded = p.coded || padded; isPlain && !n.point && n.exponent == "" {
		p.coded = p.coded || n.sign == '+' || value == "-0"
		p.whole.add(n, value)
		return
	}
	p.dotted = p.dotted || strings.Contains(value, ".")
	if p.comma == "" && strings.Contains(value, ",") {
		p.comma = strings.Clone(value)
	}
	switch {
	case isPlain:
		p.coded = p.coded || !n.point && digitsAt(n.exponent) > 0 // 12E3 is as likely a code.
		p.plain.add(n, value)
	case isNotFinite(value):
		p.plain.notFinite = true
	default:
		p.notPlain = true
	}
	if isPlain && n.exponent == "" && n.whole != "" && n.fraction != "" {
		p.point.add(n, value)
	} else {
		p.notPoint = p.notPoint || !addSpelled(&p.point, pointSpelling, value)
	}
	p.notComma = p.notComma || !addSpelled(&p.decimalComma, commaSpelling, value)
}

func addSpelled(to *numbers, spelling *NumberSpelling, value string) bool {
	value = spelling.plain(value)
	n, fits := parseNumeral(value)
	if fits {
		to.add(n, value)
	}
	return fits
}

func (p *Profile) addMoment(value string) {
	m, valid := parseMoment(value)
	p.notMoment = !valid
	p.moments = p.moments.with(moments{
		dates: m.clock == "", clocks: m.date == "", timestamps: m.date != "" && m.clock != "" && m.zone == "", zoned: m.zone != "",
		beyondMicros: len(strings.TrimRight(m.fraction, "0")) > 6,
	})
}

func (m moments) with(other moments) moments {
	return moments{m.dates || other.dates, m.clocks || other.clocks, m.timestamps || other.timestamps, m.zoned || other.zoned, m.beyondMicros || other.beyondMicros}
}

func (m moments) exactType() iceberg.Type {
	switch local := m.dates || m.timestamps; {
	case m.beyondMicros, m.clocks && (local || m.zoned), m.zoned && local:
		return textType
	case m.clocks:
		return iceberg.Type{Kind: iceberg.Time}
	case m.zoned:
		return iceberg.Type{Kind: iceberg.TimestampTZ}
	case m.timestamps:
		return iceberg.Type{Kind: iceberg.Timestamp}
	}
	return iceberg.Type{Kind: iceberg.Date}
}

// NeedsDecimalComma reports whether the values can only be numbers with one.
func (p *Profile) NeedsDecimalComma() bool {
	return p.count > 0 && !p.notComma && p.notPoint && p.notPlain
}

// Spelling is how a column's values are written, where that is not as in SQL.
type Spelling struct {
	Number     *NumberSpelling
	DateFormat string // for strptime
}

// NumberSpelling finds none unless the values are all numbers, and not all in SQL's spelling.
// decimalComma says that the file is known to use one.
func (p *Profile) NumberSpelling(decimalComma bool) (*NumberSpelling, error) {
	switch {
	case !p.notPlain && (!decimalComma || p.notComma || !p.dotted):
		return nil, nil
	case !p.notComma && (decimalComma || p.notPoint):
		return commaSpelling, nil
	case !p.notComma && p.comma != "":
		return nil, &Doubt{Value: p.comma, Cause: fmt.Sprintf("the comma in %q may be a decimal one, or part thousands", p.comma), Option: "decimal_separator", Values: "',' or thousands ','"}
	case !p.notPoint:
		return pointSpelling, nil
	}
	return nil, nil
}

// DateFormat is "" unless the values are all dates in one spelling other than ISO 8601.
func (p *Profile) DateFormat() (string, error) {
	if len(p.dates) == 0 || !p.notMoment {
		return "", nil
	}
	first := p.dates[0]
	for _, other := range p.dates {
		if other.order != first.order {
			option := map[bool]string{false: "dateformat", true: "timestampformat"}[first.hasTime]
			parts := map[byte]string{'d': "day", 'm': "month", 'y': "year"}
			return "", &Doubt{
				Value: p.example, Cause: fmt.Sprintf("%q may give the %s or the %s first", p.example, parts[first.order], parts[other.order]),
				Option: option, Values: fmt.Sprintf("'%s' or '%s'", first.format, other.format),
			}
		}
	}
	return first.format, nil
}

// Guess is what one or more columns can be stored as. Its zero value has no values.
type Guess struct {
	kinds   guessKinds
	numbers numbers
	moments moments
}

type guessKinds struct{ text, booleans, uuids, numbers, moments bool }

// Text is the guess for values that are known to be that.
var Text = Guess{kinds: guessKinds{text: true}}

// Guess reads the values in the one way that they allow.
func (p *Profile) Guess(decimalComma bool) (g Guess, s Spelling, err error) {
	if s.Number, err = p.NumberSpelling(decimalComma); err != nil && !p.coded {
		return g, s, err
	}
	if g.numbers = p.whole.with(p.plain); s.Number != nil {
		g.numbers = p.whole.with(map[*NumberSpelling]numbers{pointSpelling: p.point, commaSpelling: p.decimalComma}[s.Number])
	}
	switch {
	case p.count == 0:
	case !p.notBoolean:
		g.kinds.booleans = true
	case (!p.notPlain || s.Number != nil) && !p.coded && g.numbers.count > 0:
		g.kinds.numbers = true
	case !p.notMoment:
		g.kinds.moments, g.moments = true, p.moments
	default:
		// Three short numbers in two readings are as likely a code.
		if s.DateFormat, err = p.DateFormat(); err != nil && strings.Contains(p.dates[0].format, "%Y") {
			return g, s, err
		}
		if g.kinds.text, g.kinds.moments = s.DateFormat == "", s.DateFormat != ""; g.kinds.moments {
			g.moments = moments{dates: !p.dates[0].hasTime, timestamps: p.dates[0].hasTime}
		}
	}
	return g, s, nil
}

// With is the guess for the values of both.
func (g Guess) With(other Guess) Guess {
	a, b := g.kinds, other.kinds
	return Guess{
		guessKinds{a.text || b.text, a.booleans || b.booleans, a.uuids || b.uuids, a.numbers || b.numbers, a.moments || b.moments},
		g.numbers.with(other.numbers), g.moments.with(other.moments),
	}
}

// Type gives every value back.
func (g Guess) Type() iceberg.Type {
	switch g.kinds {
	case guessKinds{booleans: true}:
		return iceberg.Type{Kind: iceberg.Boolean}
	case guessKinds{uuids: true}:
		return iceberg.Type{Kind: iceberg.UUID}
	case guessKinds{numbers: true}:
		return g.numbers.exactType()
	case guessKinds{moments: true}:
		return g.moments.exactType()
	}
	return textType
}

// Profile gathers the sample's values in one column.
func (l Layout) Profile(i int) *Profile {
	p := new(Profile)
	for _, row := range l.Rows {
		if i < len(row.Cells) && !p.IsText() {
			p.Add(row.Cells[i])
		}
	}
	return p
}

// ProfileFor is Profile for a column of numbers or dates. It passes over a cell that is none in any spelling, so that one bad cell does not hide how the others are spelled.
func (l Layout) ProfileFor(i int, t iceberg.Type) *Profile {
	p := new(Profile)
	for _, cell := range l.Column(i) {
		var alone Profile
		alone.Add(cell.Text)
		if isDate := !alone.notMoment || len(alone.dates) > 0; IsDated(t) && isDate || IsNumeric(t) && (!alone.notPlain || !alone.notPoint || !alone.notComma) {
			p.Add(cell.Text)
		}
	}
	return p
}

// IsNumeric reports whether a type's values may be spelled with a decimal comma, or in groups.
func IsNumeric(t iceberg.Type) bool {
	return t.Floating() || t.Kind == iceberg.Int || t.Kind == iceberg.Long || t.Kind == iceberg.Decimal
}

// IsDated reports whether a type's values begin with a date.
func IsDated(t iceberg.Type) bool { return t.Kind == iceberg.Date || t.TicksPerSecond() > 0 }
