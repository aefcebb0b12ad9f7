package load

import (
	"cmp"
	"io"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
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

// holdsText reports whether a column of a workbook has a text cell below its header.
func (f *csvFile) holdsText(column int) bool {
	above := f.layout.Skip + strings.Count(strings.Join(f.layout.Header, ""), "\n") + min(1, len(f.layout.Header))
	return f.sheet != nil && f.sheet.LastText[column] > above
}

// holdsNumbers reports whether it has a number cell, in whose spelling there is no doubt.
func (f *csvFile) holdsNumbers(column int) bool { return f.sheet != nil && f.sheet.Numbers[column] }

// loadWorkbook stands in for read_xlsx, which DuckDB lacks.
func (ld *Loader) loadWorkbook(s query.Site) (*query.Replacement, error) {
	r, err := ld.loadFiles(s, ld.loadSourceOf(s.Table))
	if r == nil && err == nil {
		err = failure.Invalid.Errorf("read_xlsx takes the files, and then only constants for %s; WITH ORDINALITY cannot follow it", strings.Join(layoutOptions["xlsx"], ", "))
	}
	return r, err
}
