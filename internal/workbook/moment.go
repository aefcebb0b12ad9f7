package workbook

import (
	"math"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"
)

// Excel counts days, and keeps times to the millisecond. Only a cell's format says that its number is a date.

const (
	lastDay     = 2_958_466 // the end of the year 9999
	exactDigits = 15
	dayMS       = 24 * 60 * 60 * 1000
)

// dayZero holds from March 1900 on. Before that Excel counts a leap day that never was.
var dayZero = time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)

// moment is what a format shows. It is zero for a number, and for a length of time.
type moment struct{ date, clock bool }

func momentOf(book *excelize.File, id int) (m moment) {
	style, err := book.GetStyle(id)
	if err != nil {
		return m
	} else if n := style.NumFmt; style.CustomNumFmt == nil { // Those from 27 on are East Asia's.
		m.clock = n >= 18 && n <= 22 || n == 45 || n == 47 || n == 32 || n == 33
		m.date = n >= 14 && n <= 17 || n == 22 || (n >= 27 && n <= 36 || n >= 50 && n <= 58) && !m.clock
		return m
	}
	parser, letters := nfp.NumberFormatParser(), ""
	for _, section := range parser.Parse(*style.CustomNumFmt) {
		for _, token := range section.Items {
			switch token.TType {
			case nfp.TokenTypeElapsedDateTimes:
				return m
			case nfp.TokenTypeDateTimes:
				letters += strings.ToLower(token.TValue)
			}
		}
	}
	m.clock = strings.ContainsAny(letters, "hs")
	m.date = strings.ContainsAny(letters, "yd") || letters != "" && !m.clock
	return m
}

// spell also gives the part that the format hides.
func (m moment) spell(days float64, from1904 bool) string {
	ms := int64(math.Round(days * dayMS))
	at := time.UnixMilli(dayZero.UnixMilli() + ms).UTC()
	if !m.date && days < 1 {
		return at.Format("15:04:05.999")
	} else if from1904 {
		at = at.AddDate(0, 0, 1462)
	} else if days < 60 {
		at = at.AddDate(0, 0, 1)
	}
	if !m.clock && ms%dayMS == 0 {
		return at.Format(time.DateOnly)
	}
	return at.Format("2006-01-02 15:04:05.999")
}

// daysOf reads a date or a timestamp as DuckDB spells it, if a cell can hold it exactly.
func daysOf(layout, text string) (days float64, fits bool) {
	at, err := time.Parse(layout, text)
	days = float64(at.UnixMilli()-dayZero.UnixMilli()) / dayMS
	return days, err == nil && days >= 61 && at.Nanosecond()%int(time.Millisecond) == 0
}
