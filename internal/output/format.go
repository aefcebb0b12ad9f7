// Package output prints the result of a statement in each of the command
// line's formats.
//
// Every value arrives spelled by its engine, as text or as JSON, and is never parsed
// here, so no digit is lost on the way. No format holds a whole result in memory.
package output

import (
	"bufio"
	"io"

	"github.com/eider-lake/eider/internal/failure"
)

// Format is a way to print results.
type Format string

// The formats.
const (
	Table    Format = "table"
	CSV      Format = "csv"
	JSON     Format = "json"
	JSONL    Format = "jsonl"
	Markdown Format = "markdown"
	Results  Format = "results"
	Vertical Format = "vertical"
)

// Formats lists the name of every format.
var Formats = []string{string(Table), string(CSV), string(JSON), string(JSONL), string(Markdown), string(Vertical), string(Results)}

// TakesJSON reports whether the format needs each value as JSON, and not as text.
func (f Format) TakesJSON() bool { return f == JSON || f == JSONL }

// Column describes a column of a result.
type Column struct {
	Name, Type string
	Numeric    bool
	// Verbatim marks a text of several lines, which the table format prints as it is.
	Verbatim bool
}

// Rows returns a result's next row, with nil for NULL, or io.EOF after the
// last. It may reuse the row.
type Rows func() ([]*string, error)

// Printer prints results.
type Printer struct {
	Format Format
	// ScreenWidth, unless zero, is the width of the terminal that a table must fit.
	ScreenWidth int
}

// Print writes one result. If rows fails, the table and results formats print
// nothing, and the others keep the whole rows that came before.
func (p Printer) Print(w io.Writer, columns []Column, rows Rows) error {
	if len(columns) == 0 {
		if p.Format != Results {
			return nil
		}
		rows = func() ([]*string, error) { return nil, io.EOF }
	}
	rows, err := rows.prefetch()
	if err != nil {
		return err
	}
	// It keeps its first error for Flush, so a format checks only its writes of rows, to stop early.
	out := bufio.NewWriterSize(w, 64<<10)
	switch p.Format {
	case CSV:
		err = printCSV(out, columns, rows)
	case JSON:
		err = printJSON(out, columns, rows)
	case JSONL:
		err = printJSONL(out, columns, rows)
	case Markdown:
		err = printMarkdown(out, columns, rows)
	case Vertical:
		err = printVertical(out, columns, rows)
	case Results:
		err = printResults(out, columns, rows)
	default:
		err = printTable(out, columns, rows, p.ScreenWidth)
	}
	if flushErr := out.Flush(); err == nil {
		err = flushErr
	}
	return err
}

// prefetch reads the first row early, so that a query that fails at once prints no header.
func (r Rows) prefetch() (Rows, error) {
	first, err := r()
	if err != nil && !failure.IsEnd(err) {
		return nil, err
	}
	pending := true
	return func() ([]*string, error) {
		if pending {
			pending = false
			return first, err
		}
		return r()
	}, nil
}

func (r Rows) each(visit func(row []*string) error) error {
	for {
		row, err := r()
		if failure.IsEnd(err) {
			return nil
		}
		if err == nil {
			err = visit(row)
		}
		if err != nil {
			return err
		}
	}
}

// write appends each row to a reused buffer, and sends that to w.
func (r Rows) write(w io.Writer, appendRow func(line []byte, row []*string) []byte) error {
	var line []byte
	return r.each(func(row []*string) error {
		line = appendRow(line[:0], row)
		_, err := w.Write(line)
		return err
	})
}

func names(columns []Column) []*string {
	row := make([]*string, len(columns))
	for i := range columns {
		row[i] = &columns[i].Name
	}
	return row
}
