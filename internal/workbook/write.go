package workbook

import (
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/eider-lake/eider/internal/failure"
)

// Column is one of a result.
type Column struct {
	Name, Type string // the type as DuckDB spells it
	Numeric    bool
}

// Written counts what went into a workbook.
type Written struct {
	Rows    int64
	Rounded int64 // the DOUBLE values that have more digits than a cell
}

// Write makes a workbook of one sheet. next gives each row as text, with nil for NULL, and then io.EOF.
func Write(to io.Writer, sheet string, columns []Column, header bool, next func() ([]*string, error)) (Written, error) {
	book := excelize.NewFile()
	defer book.Close()
	if err := book.SetSheetName(book.GetSheetName(0), sheet); err != nil {
		return Written{}, failure.Invalid.Errorf("a sheet cannot be called '%s': %w", sheet, err)
	}
	w, err := newWriter(book, sheet, columns)
	if err != nil {
		return Written{}, err
	} else if header {
		err = w.addHeader()
	}
	for ; err == nil; w.Rows++ {
		var row []*string
		if row, err = next(); failure.IsEnd(err) {
			if err = w.stream.Flush(); err == nil {
				err = book.Write(to)
			}
			break
		} else if err == nil {
			err = w.add(row, w.cell)
		}
	}
	return w.Written, err
}

type writer struct {
	Written
	stream  *excelize.StreamWriter
	columns []Column
	styles  map[string]int
	row     int
}

func newWriter(book *excelize.File, sheet string, columns []Column) (w *writer, err error) {
	const textFormat, width = 49, 20
	if len(columns) > excelize.MaxColumns {
		return nil, failure.Invalid.Errorf("a sheet has at most 16,384 columns")
	}
	w = &writer{columns: columns, styles: map[string]int{}}
	for name, style := range map[string]*excelize.Style{
		"text": {NumFmt: textFormat}, "header": {NumFmt: textFormat, Font: &excelize.Font{Bold: true}},
		time.DateOnly: {CustomNumFmt: new("yyyy-mm-dd")}, time.DateTime: {CustomNumFmt: new("yyyy-mm-dd hh:mm:ss")},
	} {
		if w.styles[name], err = book.NewStyle(style); err != nil {
			return nil, err
		}
	}
	if w.stream, err = book.NewStreamWriter(sheet); err != nil {
		return nil, err
	}
	return w, w.stream.SetColWidth(1, max(1, len(columns)), width)
}

func (w *writer) addHeader() error {
	names := make([]*string, len(w.columns))
	for i := range names {
		names[i] = &w.columns[i].Name
	}
	return w.add(names, func(_ Column, name string) any { return excelize.Cell{StyleID: w.styles["header"], Value: name} })
}

func (w *writer) add(row []*string, cell func(Column, string) any) error {
	if w.row++; w.row > excelize.TotalRows {
		return failure.Invalid.Errorf("a sheet has at most 1,048,576 rows; write CSV or Parquet instead")
	}
	cells := make([]any, len(row))
	for i, text := range row {
		if text == nil {
			continue
		} else if fault := unfit(*text); fault != "" {
			return failure.Invalid.Errorf("row %d of column %s has %s, which a cell cannot hold", w.row, w.columns[i].Name, fault)
		}
		cells[i] = cell(w.columns[i], *text)
	}
	return w.stream.SetRow("A"+strconv.Itoa(w.row), cells)
}

// unfit names what the library would silently cut off or replace.
func unfit(text string) string {
	if len(text) > excelize.TotalCellChars && len(utf16.Encode([]rune(text))) > excelize.TotalCellChars {
		return "more than 32,767 characters"
	} else if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\n\r", r) || r == 0xfffe || r == 0xffff }) {
		return "a control character"
	}
	return ""
}

var layouts = map[string]string{"DATE": time.DateOnly, "TIMESTAMP": time.DateTime, "TIMESTAMP_S": time.DateTime, "TIMESTAMP_MS": time.DateTime, "TIMESTAMP_NS": time.DateTime}

func (w *writer) cell(c Column, text string) any {
	switch layout := layouts[c.Type]; {
	case c.Type == "BOOLEAN":
		return text == "true"
	case layout != "":
		if days, fits := daysOf(layout, text); fits {
			return excelize.Cell{StyleID: w.styles[layout], Value: days}
		}
	case c.Numeric:
		digits := strings.Trim(strings.Replace(text, ".", "", 1), "-0")
		if n, err := strconv.ParseFloat(text, 64); err == nil && !math.IsInf(n, 0) && !math.IsNaN(n) && (len(digits) <= exactDigits || c.Type == "DOUBLE" && math.Abs(n) < 1e15) {
			held := rounded(n) // The library would cut the last digits off.
			if held != n {
				w.Rounded++
			}
			return held
		}
	}
	return excelize.Cell{StyleID: w.styles["text"], Value: text}
}
