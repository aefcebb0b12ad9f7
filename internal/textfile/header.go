package textfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxTitles is how many rows as wide as the table may stand above its column names.
const maxTitles = 10

// findHeader skips title rows only on the way to a header, so that no row of data is taken for one.
func (l *Layout) findHeader(hints Hints) (err error) {
	if len(l.Rows) == 0 {
		return nil
	}
	at := 0
	if hints.Skip == nil {
		if at, err = l.titles(hints); err != nil {
			return err
		}
	}
	first := l.Rows[at]
	l.Titles = at
	named := l.isHeader(at, hints.Names) || namesInPlace(first, hints.Names) || len(first.Cells) == 1 && NewFinder(hints.Names).Find(first.Cells[0]) >= 0
	has := named || l.typedBelow(at) && !l.lacksNumbers(at, hints)
	l.HeaderByShape = has && !named && hints.Names != nil && hints.Header == nil
	if hints.Header != nil {
		has = *hints.Header
	} else if n, _ := l.periods(at); !has && (n > 1 || n == 1 && hints.Names == nil) {
		return &Doubt{first.Line, l.quote(first) + " may be a header, or a row of data", "header", "true or false", ""}
	}
	if l.Skip, l.Rows = first.Line-1, l.Rows[at:]; has {
		l.Header, l.Rows = first.Cells, l.Rows[1:]
	}
	return nil
}

func (l *Layout) isHeader(at int, names []string) bool {
	if _, series := l.periods(at); series {
		return true
	} else if names != nil {
		return namesColumns(l.Rows[at], names)
	}
	return !slices.ContainsFunc(l.Rows[at].Cells, startsLikeNumber)
}

// titles counts the rows above the header.
func (l *Layout) titles(hints Hints) (int, error) {
	if hints.Header == nil || *hints.Header {
		at := slices.IndexFunc(l.Rows[:min(len(l.Rows), maxTitles+1)], func(row Row) bool { return namesColumns(row, hints.Names) })
		switch {
		case at == 1 && l.Width == 1: // A single name may as well be a value.
			return 0, l.titleDoubt(at)
		case at >= 0 && len(hints.Names) > 1:
			if slices.ContainsFunc(l.Rows[:at], func(row Row) bool { return likeData(row, l.Rows[at+1:]) }) {
				return 0, l.titleDoubt(at)
			}
			return at, nil
		}
	}
	width := l.Width
	for width > 1 && len(l.Column(width-1)) == 0 { // Lines end in a delimiter, but the header need not.
		width--
	}
	at := 0
	for width > 1 && at+1 < len(l.Rows) && (len(l.Rows[at].Cells) < width || l.Rows[at].filled() == 1) && !namesColumns(l.Rows[at], hints.Names) {
		at++
	}
	if below := l.headerBelowGap(at); below > 0 && hints.Names == nil {
		return below, nil
	}
	if at == 0 && hints.Names == nil && hints.Header == nil && l.isHeader(0, nil) && l.headsNumbers(1) {
		return 0, l.titleDoubt(1)
	}
	if at == 0 || !l.isHeader(at, hints.Names) {
		return 0, nil
	}
	title, header := l.Rows[at-1], l.Rows[at]
	if _, series := l.periods(at); series || hints.Names != nil || l.typedBelow(at) || header.Line > title.Line+1 {
		return at, nil
	}
	// All is text, so only its shape tells a title from a header that lacks a name, or from that of one column with commas in it.
	if title.filled() > 1 || width == 2 && len(title.Cells) > 1 || (Layout{Header: header.Cells}).spaced() {
		return 0, l.titleDoubt(at)
	}
	return at, nil
}

// headerBelowGap finds a row of words over numbers that follows an empty line, and has more cells than any row above it; or returns 0.
// Those may be titles of several cells, such as "Printed" and a date.
func (l *Layout) headerBelowGap(from int) int {
	for at := from + 1; at <= maxTitles && at+1 < len(l.Rows); at++ {
		header := l.Rows[at]
		if header.Line > l.Rows[at-1].Line+1 && l.isHeader(at, nil) && l.typedBelow(at) &&
			!slices.ContainsFunc(l.Rows[:at], func(row Row) bool { return row.filled() >= header.filled() || likeData(row, l.Rows[at+1:]) }) {
			return at
		}
	}
	return 0
}

// headsNumbers reports whether a row of words has different ones over several columns of numbers, as a row of missing values would not.
func (l *Layout) headsNumbers(at int) bool {
	if at+1 >= len(l.Rows) || l.Rows[at].filled() < l.Width || !l.isHeader(at, nil) {
		return false
	}
	words := map[string]bool{}
	for i, cell := range l.Rows[at].Cells {
		below := column(l.Rows[at+1:], i)
		if len(below) > 0 && !slices.ContainsFunc(below, func(c Cell) bool { return !startsLikeNumber(c.Text) }) {
			words[strings.ToLower(strings.TrimSpace(cell))] = true
		}
	}
	return len(words) > 1
}

func (l *Layout) titleDoubt(header int) error {
	return &Doubt{l.Rows[0].Line, l.quote(l.Rows[0]) + " may be a title, or part of the table", "skip",
		fmt.Sprintf("%d if the header is line %d, or 0", l.Rows[header].Line-1, l.Rows[header].Line), ""}
}

func (l *Layout) quote(row Row) string {
	return fmt.Sprintf("%.60q", strings.Join(row.Cells, string(l.Delimiter)))
}

// likeData reports whether a row is as wide as those below, and has numbers just where they do.
func likeData(row Row, below []Row) bool {
	return len(below) > 0 && slices.ContainsFunc(row.Cells, startsLikeNumber) &&
		slices.EqualFunc(row.Cells, below[0].Cells, func(a, b string) bool { return startsLikeNumber(a) == startsLikeNumber(b) })
}

// namesInPlace reports whether each cell is empty, or the name of the table's column at its position.
func namesInPlace(row Row, names []string) bool {
	return slices.EqualFunc(row.Cells, names, func(cell, name string) bool { return strings.TrimSpace(cell) == "" || SameName(name, cell) })
}

var period = regexp.MustCompile(`^(19|20)\d\d(-\d\d){0,2}$`)

// periods counts a row's years, months or days, if they are its only numbers and stand over values of another kind.
// series says that they are more than chance would put in a row of data.
func (l *Layout) periods(at int) (n int, series bool) {
	previous, series := 0, true
	for i, cell := range l.Rows[at].Cells {
		if cell = strings.TrimSpace(cell); !startsLikeNumber(cell) {
			continue
		}
		if !period.MatchString(cell) {
			return 0, false
		}
		below := column(l.Rows[at+1:], i)
		others := slices.DeleteFunc(slices.Clone(below), func(c Cell) bool { return period.MatchString(c.Text) })
		if len(others)*2 <= len(below) {
			continue
		}
		year, err := strconv.Atoi(cell)
		if err != nil && slices.ContainsFunc(others, func(c Cell) bool { return pointSpelling.plain(c.Text)+commaSpelling.plain(c.Text) == "" }) {
			return 0, false
		}
		series = series && (err != nil || n == 0 || year == previous+1 || year == previous-1)
		n, previous = n+1, year
	}
	return n, series && n > 1
}

var missingValues = []string{"n/a", "na", "#n/a", "none", "nil", "unknown", "missing", "-", "--", "?", `\n`}

// lacksNumbers reports whether a row has the mark of a missing value above a column of numbers, and so is data for an existing table.
func (l *Layout) lacksNumbers(at int, hints Hints) bool {
	for i, cell := range l.Rows[at].Cells {
		cell = strings.TrimSpace(cell)
		missing := slices.Contains(missingValues, strings.ToLower(cell)) || cell != "" && cell == hints.Null
		if below := column(l.Rows[at+1:], i); hints.Names != nil && missing && len(below) > 0 && startsLikeNumber(below[0].Text) {
			return true
		}
	}
	return false
}

var wordGaps = strings.NewReplacer(" ", "", "_", "", "-", "", "\u00a0", "")

func plainName(name string) string { return strings.ToLower(wordGaps.Replace(name)) }

// SameName reports whether a header names a column, whatever its case and however its words are parted.
func SameName(column, header string) bool { return plainName(column) == plainName(header) }

// Finder finds the column that a file names. The closest spelling wins.
type Finder struct{ exact, lower, plain map[string]int }

// NewFinder takes the names of the columns.
func NewFinder(names []string) *Finder {
	f := &Finder{map[string]int{}, map[string]int{}, map[string]int{}}
	for i, name := range slices.Backward(names) {
		f.exact[name], f.lower[strings.ToLower(name)], f.plain[plainName(name)] = i, i, i
	}
	return f
}

// Find returns the column's index, or -1.
func (f *Finder) Find(name string) int {
	if i, found := f.exact[name]; found {
		return i
	} else if i, found := f.lower[strings.ToLower(name)]; found {
		return i
	} else if i, found := f.lower[strings.ToLower(strings.TrimSpace(name))]; found {
		return i
	} else if i, found := f.plain[plainName(name)]; found {
		return i
	}
	return -1
}
