package load

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
	"github.com/eider-lake/eider/internal/workbook"
)

// unpack has a workbook read from a CSV of one of its sheets.
func (l *textFile) unpack() (err error) {
	point, _ := syntax.OptionText(l.options, "decimal_separator")
	if grouping, _ := syntax.OptionText(l.options, "thousands"); point == "" && grouping == "." {
		point = ","
	}
	how := workbook.Reading{Sheet: l.take("sheet"), Null: l.nullText(), Point: point}
	if l.has("delimiter", "delim", "sep", "quote", "escape", "encoding", "new_line") {
		return failure.Invalid.Errorf("a workbook has cells, so it takes no delimiter, quote or encoding")
	}
	l.options = append(l.options, syntax.Option{Name: "delim", Value: syntax.Literal(",")})
	if l.sheet = l.sheets[l.path]; l.sheet != nil { // It is a copy without its bad rows.
		return l.takeSample()
	}
	var unreadable error
	err = l.convert(func(to io.Writer, from io.Reader) error {
		l.sheet, unreadable = workbook.ToCSV(to, from, how)
		return unreadable
	})
	if err == nil && how.Sheet == "" && l.sheet.Others != nil {
		l.skipped.sheets.Add(1)
	}
	return cmp.Or(unreadable, err)
}

// misshapenSheet refuses a sheet that has no header, and not as many columns as are to be filled.
func (f *csvFile) misshapenSheet(width int) error {
	doubt := &textfile.Doubt{Line: f.layout.Skip + 1, Option: "skip", Values: "if the table starts lower down, or list the table's columns to fill",
		Cause: fmt.Sprintf("sheet %s has %s, but %d are to be filled", f.sheet.Name, spell.Count(int64(width), "column"), len(f.fields))}
	if f.sheet.Others != nil {
		doubt.Option, doubt.Values = "sheet", "to read another one: "+strings.Join(f.sheet.Others, ", ")
	}
	return doubt
}

// holdsText reports whether a column of a workbook has a text cell below its header.
func (f *csvFile) holdsText(column int) bool {
	above := f.layout.Skip + strings.Count(strings.Join(f.layout.Header, ""), "\n") + min(1, len(f.layout.Header))
	return f.sheet != nil && f.sheet.LastText[column] > above
}

// holdsNumbers reports whether it has a number cell, in whose spelling there is no doubt.
func (f *csvFile) holdsNumbers(column int) bool { return f.sheet != nil && f.sheet.Numbers[column] }

// loadWorkbook stands in for read_xlsx, which DuckDB lacks.
func (ld *Loader) loadWorkbook(s query.Site) (*query.Replacement, error) {
	r, err := ld.loadFiles(s, ld.filesOf(s.Table))
	if r == nil && err == nil {
		err = failure.Invalid.Errorf("read_xlsx takes the files, and then only constants for %s; WITH ORDINALITY cannot follow it", strings.Join(layoutOptions["xlsx"], ", "))
	}
	return r, err
}
