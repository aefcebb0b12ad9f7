package textfile

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/eider-lake/eider/internal/spell"
)

// Layout is where a CSV file's cells are.
type Layout struct {
	Delimiter rune
	Skip      int      // the lines before the header, or before the first row
	Titles    int      // how many of those were taken for titles
	Header    []string // nil if there is none
	Width     int
	Rows      []Row // a sample, without empty ones
	// HeaderByShape says that the header does not have the table's names, and is known only by standing above numbers.
	HeaderByShape bool
}

// Row is one record of a sample.
type Row struct {
	Line  int
	Cells []string
}

func (r Row) filled() (n int) {
	for _, cell := range r.Cells {
		if strings.TrimSpace(cell) != "" {
			n++
		}
	}
	return n
}

// Hints are what is known of a file beforehand.
type Hints struct {
	Delimiter rune  // 0 if not known
	Skip      *int  // lines
	Header    *bool // whether there is one
	// Names are the columns of the table that the file is loaded into, if it exists.
	Names []string
	Null  string // how the file spells a missing value, if that is known
}

// FindLayout examines the start of a file in UTF-8. cut says that the file goes on.
func FindLayout(sample string, cut bool, hints Hints) (Layout, error) {
	sample = strings.ReplaceAll(strings.ReplaceAll(strings.TrimPrefix(sample, "\ufeff"), "\r\n", "\n"), "\r", "\n")
	delimiters, skip := []rune{',', ';', '\t', '|'}, 0
	if first, _, _ := strings.Cut(sample, "\n"); len(first) == len("sep=;") && strings.EqualFold(first[:4], "sep=") { // Excel's hint
		delimiters, skip = []rune{rune(first[4])}, 1
	}
	if hints.Delimiter != 0 {
		delimiters = []rune{hints.Delimiter}
	}
	if hints.Skip != nil {
		skip = *hints.Skip
	}
	var best Layout
	bestScore := -1
	for _, delimiter := range delimiters {
		l := Layout{Delimiter: delimiter, Skip: skip, Rows: readRows(sample, delimiter, skip, cut)}
		if score := l.measure(hints.Names); score > bestScore {
			best, bestScore = l, score
		}
	}
	err := best.findHeader(hints)
	return best, err
}

func readRows(sample string, delimiter rune, skip int, cut bool) (rows []Row) {
	lines := strings.SplitAfterN(sample, "\n", skip+1)
	if len(lines) <= skip {
		return nil
	}
	r := csv.NewReader(strings.NewReader(lines[skip]))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes = delimiter, -1, true
	for cells, err := r.Read(); err == nil; cells, err = r.Read() {
		if line, _ := r.FieldPos(0); (Row{Cells: cells}).filled() > 0 {
			rows = append(rows, Row{skip + line, cells})
		}
	}
	if cut && len(rows) > 1 {
		rows = rows[:len(rows)-1]
	}
	return rows
}

// measure sets the width, and says how well the delimiter fits: by how many rows share a width, and then by that width.
func (l *Layout) measure(names []string) (score int) {
	counts := map[int]int{}
	for _, row := range l.Rows {
		counts[len(row.Cells)]++
		if width := len(row.Cells); l.Width <= 1 && counts[width]*2 > min(len(l.Rows), 2) || width > 1 && counts[width] >= counts[l.Width] {
			l.Width = width
		}
	}
	if l.Width = max(l.Width, 1); l.Width > 1 && (len(names) != 1 || len(l.Rows[0].Cells) > 1 && namesColumns(l.Rows[0], names)) && counts[l.Width]*4 >= len(l.Rows) {
		return counts[l.Width]*1000 + min(l.Width, 999)
	}
	if counts[1] == len(l.Rows) || len(names) == 1 && counts[1] > 0 {
		l.Width = 1
		return 1 + counts[1]/max(len(l.Rows), 1) // In a single column, a comma is part of the value.
	}
	return 0
}

// Ragged returns a Doubt for the first row whose cells do not fit the header, or the other rows.
func (l Layout) Ragged() error {
	width, model := l.Width, "other rows have"
	if l.Header != nil {
		width, model = len(l.Header), "the header has"
	}
	for _, row := range l.Rows {
		cause := fmt.Sprintf("it has %s, but %s %d", spell.Count(int64(len(row.Cells)), "cell"), model, width)
		switch {
		case len(row.Cells) < width:
			return &Doubt{row.Line, cause, "null_padding", "true", ""}
		case Row{Cells: row.Cells[width:]}.filled() == 0:
		case width == 1:
			return &Doubt{row.Line, cause, "delim", "';' if it is one column (with decimal_separator = ',' for numbers), or skip = 1 if it has a title", ""}
		default:
			return &Doubt{row.Line, cause, "null_padding", "true, or quote the values that hold a delimiter", ""}
		}
	}
	return nil
}

// namesColumns reports whether a row names all of the table's columns, or mostly holds their names.
func namesColumns(row Row, names []string) bool {
	matches, columns := 0, NewFinder(names)
	for _, cell := range row.Cells {
		if columns.Find(cell) >= 0 {
			matches++
		}
	}
	return matches > 0 && matches == len(names) || matches > 1 && matches*2 > row.filled()
}

// typedBelow reports whether the row has words in every column where the rows below it have numbers or dates.
func (l *Layout) typedBelow(at int) bool {
	typed := false
	for i, cell := range l.Rows[at].Cells {
		values := column(l.Rows[at+1:], i)
		if len(values) == 0 || slices.ContainsFunc(values, func(v Cell) bool { return !startsLikeNumber(v.Text) }) {
			continue
		}
		if typed = true; startsLikeNumber(cell) || strings.TrimSpace(cell) == "" && i > 0 || slices.Contains([]string{"nan", "inf", "-inf", "null"}, strings.ToLower(cell)) {
			return false
		}
	}
	return typed
}

func startsLikeNumber(cell string) bool {
	digits := strings.TrimLeft(cell, " +-.")
	return digits != "" && digits[0] >= '0' && digits[0] <= '9' && strings.Trim(digits, "0123456789 +-.,:/'eETZ") == ""
}

// Cell is a value of a sample that is not empty.
type Cell struct {
	Line int
	Text string
}

// Column returns the sample's values in one column.
func (l Layout) Column(i int) []Cell { return column(l.Rows, i) }

func column(rows []Row, i int) (cells []Cell) {
	for _, row := range rows {
		if i < len(row.Cells) && strings.TrimSpace(row.Cells[i]) != "" {
			cells = append(cells, Cell{row.Line, strings.TrimSpace(row.Cells[i])})
		}
	}
	return cells
}

// LineOf returns the first line on which a column has the value, or 0.
func (l Layout) LineOf(file io.Reader, column int, value string) int {
	r := csv.NewReader(file)
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord = l.Delimiter, -1, true, true
	for cells, err := r.Read(); err == nil; cells, err = r.Read() {
		line, _ := r.FieldPos(0)
		if isRow := line > l.Skip+1 || line > l.Skip && l.Header == nil; isRow && column < len(cells) && strings.TrimSpace(cells[column]) == strings.TrimSpace(value) {
			line, _ = r.FieldPos(column)
			return line
		}
	}
	return 0
}

// LineWhere returns the first line of the first row that matches, or 0. In a file of one column, an empty line is a row.
func (l Layout) LineWhere(file io.Reader, matches func(cells []string, quoted func(column int) bool) bool) int {
	var unread bytes.Buffer
	r := csv.NewReader(io.TeeReader(file, &unread))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord = l.Delimiter, -1, true, true
	above := l.Skip + min(1, len(l.Header))
	for first, offset := 1, int64(0); ; {
		cells, err := r.Read()
		raw := unread.Next(int(r.InputOffset() - offset)) // The row, and any empty lines before it.
		empty := bytes.Count(raw[:len(raw)-len(bytes.TrimLeft(raw, "\r\n"))], []byte("\n"))
		if line := max(first, above+1); line < first+empty && max(l.Width, len(l.Header)) == 1 && matches(nil, nil) {
			return line
		}
		quoted := func(column int) bool {
			line, at := r.FieldPos(column)
			return bytes.HasPrefix(bytes.Split(raw, []byte("\n"))[line-first][at-1:], []byte(`"`))
		}
		if err != nil {
			return 0
		} else if first+empty > above && matches(cells, quoted) {
			return first + empty
		}
		first, offset = first+bytes.Count(raw, []byte("\n")), r.InputOffset()
	}
}

// Misshapen counts the rows that do not have as many cells as the file has columns, or are not UTF-8.
func (l Layout) Misshapen(file io.Reader, width int, padded bool) (count int64) {
	r := csv.NewReader(file)
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord = l.Delimiter, -1, true, true
	for cells, err := r.Read(); err == nil; cells, err = r.Read() {
		line, _ := r.FieldPos(0)
		misfit := len(cells) < width && !padded || len(cells) > width && Row{Cells: cells[width:]}.filled() > 0 ||
			slices.ContainsFunc(cells, func(cell string) bool { return !utf8.ValidString(cell) })
		if misfit && (line > l.Skip+1 || line > l.Skip && l.Header == nil) {
			count++
		}
	}
	return count
}
