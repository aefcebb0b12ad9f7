package worksheet

import (
	"io"
	"strings"

	"github.com/eider-lake/eider/internal/output"
	"github.com/eider-lake/eider/internal/workbook"
)

// FileName says so if the rows are not all that the statement had.
func (r *Result) FileName(extension string) string {
	if !r.summary().Whole {
		return "incomplete-result." + extension
	}
	return "result." + extension
}

// WriteCSV writes the rows as the command line does.
// For a spreadsheet it adds a byte-order mark, without which Excel does not read UTF-8, and keeps text from being taken for a formula.
func (r *Result) WriteCSV(w io.Writer, forSpreadsheet bool) error {
	columns := make([]output.Column, len(r.columns))
	for i, c := range r.columns {
		if columns[i].Name = c.Name; forSpreadsheet {
			columns[i].Name = inert(c.Name)
		}
	}
	return r.Read(0, func(rows output.Rows) error {
		if forSpreadsheet {
			if _, err := io.WriteString(w, "\ufeff"); err != nil {
				return err
			}
			rows = r.inertRows(rows)
		}
		return output.Printer{Format: output.CSV}.Print(w, columns, rows)
	})
}

func (r *Result) inertRows(rows output.Rows) output.Rows {
	return func() ([]*string, error) {
		row, err := rows()
		for i, value := range row {
			if value != nil && !r.columns[i].Numeric {
				*value = inert(*value)
			}
		}
		return row, err
	}
}

// inert puts an apostrophe before what could start a formula. Where the list separator is a semicolon or a tab, a cell starts after that too.
func inert(text string) string {
	var safe strings.Builder
	for starts := true; text != ""; text = text[1:] {
		if starts && strings.IndexByte("=+-@", text[0]) >= 0 {
			safe.WriteByte('\'')
		}
		starts = strings.IndexByte(";\t\r\n", text[0]) >= 0 || starts && strings.IndexByte(` "`, text[0]) >= 0
		safe.WriteByte(text[0])
	}
	return safe.String()
}

// WriteWorkbook writes the rows for Excel. It writes nothing unless a sheet can hold them all.
func (r *Result) WriteWorkbook(w io.Writer) error {
	columns := make([]workbook.Column, len(r.columns))
	for i, c := range r.columns {
		columns[i] = workbook.Column(c)
	}
	return r.Read(0, func(rows output.Rows) error {
		_, err := workbook.Write(w, "Result", columns, true, rows)
		return err
	})
}
