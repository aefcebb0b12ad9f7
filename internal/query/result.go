package query

import (
	"io"
	"strconv"
	"unsafe"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
)

// Result is what a statement gives back.
type Result struct {
	columns []duck.Column
	rows    *duck.Rows

	count           int64
	isCount, passed bool

	streaming bool
	notices   []string
	end       func(error) error // ends the statement, once its rows have been made
	failure   error             // what cut the rows short
}

// NoResult is that of a statement that gives nothing back.
var NoResult = &Result{}

// CountResult says how many rows a statement changed.
func CountResult(n int64) *Result {
	return &Result{columns: []duck.Column{{Name: "Count", Type: "BIGINT", Numeric: true}}, count: n, isCount: true}
}

// NewResult takes over the rows of a query.
func NewResult(rows *duck.Rows, err error) (*Result, error) {
	switch {
	case err != nil:
		return nil, err
	case rows.IsNothing():
		rows.Close()
		return NoResult, nil
	case rows.IsCount():
		table, err := rows.All()
		if len(table) == 0 {
			return CountResult(0), err
		}
		n, _ := table[0][0].(int64)
		return CountResult(n), nil
	}
	columns, err := rows.Columns()
	if err != nil {
		rows.Close()
		return nil, err
	}
	return &Result{columns: columns, rows: rows}, nil
}

// Columns is empty for a statement that has no result.
func (r *Result) Columns() []duck.Column { return r.columns }

// Notices says what a user should know of how the statement went, such as the rows that a load left out.
func (r *Result) Notices() []string { return r.notices }

// RowsAffected returns the number of rows changed, if that is what the result is.
func (r *Result) RowsAffected() (n int64, isCount bool) { return r.count, r.isCount }

// NextText returns the next row as DuckDB's CAST(x AS VARCHAR), with nil for NULL; or io.EOF. The slice is reused.
func (r *Result) NextText() ([]*string, error) {
	if r.rows == nil {
		return []*string{new(strconv.FormatInt(r.count, 10))}, r.passCount()
	}
	row, err := r.rows.NextText()
	return row, r.ended(err)
}

// Drain reads a result to its end. It returns the first value as text, and the number of rows.
func (r *Result) Drain() (first string, rows int64, err error) {
	for ; len(r.columns) > 0; rows++ {
		row, err := r.NextText()
		if failure.IsEnd(err) {
			break
		} else if err != nil {
			return "", rows, err
		} else if rows == 0 && row[0] != nil {
			first = *row[0]
		}
	}
	return first, rows, nil
}

// NextJSON is like NextText, but gives each value as JSON.
func (r *Result) NextJSON() ([]*string, error) {
	if r.rows == nil {
		return r.NextText()
	}
	row, err := r.rows.NextJSON()
	return row, r.ended(err)
}

// NextValues returns the next row as Go values, or io.EOF.
func (r *Result) NextValues() ([]any, error) {
	if r.rows == nil {
		return []any{r.count}, r.passCount()
	}
	row, err := r.rows.NextValues()
	return row, r.ended(err)
}

// Next moves to the next row of a query, and returns the rows from which to read its values; or io.EOF.
func (r *Result) Next() (*duck.Rows, error) {
	if r.rows == nil {
		return nil, io.EOF
	}
	return r.rows, r.ended(r.rows.Next())
}

// ArrowSchema fills a struct ArrowSchema. The result must have columns, and be no count.
func (r *Result) ArrowSchema(schema unsafe.Pointer) error { return r.rows.ArrowSchema(schema) }

// NextArrow fills a struct ArrowArray of that schema with the next rows, or returns io.EOF.
func (r *Result) NextArrow(array unsafe.Pointer) error { return r.ended(r.rows.NextArrow(array)) }

func (r *Result) passCount() error {
	if !r.isCount || r.passed {
		return io.EOF
	}
	r.passed = true
	return nil
}

func (r *Result) ended(err error) error {
	if err == nil {
		return nil
	}
	if r.finish(err); r.failure != nil {
		return r.failure
	}
	return err
}

// finish ends the statement once its query has stopped.
func (r *Result) finish(err error) {
	if end := r.end; end != nil {
		if r.end = nil; failure.IsEnd(err) {
			err = nil
		}
		r.failure = end(err)
	}
}

// EndWith has a statement ended when its rows have all been made, and reports whether they have not been yet.
func (r *Result) EndWith(end func(error) error) bool {
	if r.streaming {
		r.end = end
	}
	return r.streaming
}

// WithNotices returns the result with what a user should know of how the statement went.
func (r *Result) WithNotices(notices []string) *Result {
	if notices == nil {
		return r
	}
	noted := *r // It may be NoResult.
	noted.notices = notices
	return &noted
}

// Buffer frees the session for another statement.
func (r *Result) Buffer() {
	if r.end != nil {
		r.finish(r.rows.Buffer())
	}
}

// Close frees the result, and stops its query.
func (r *Result) Close() error {
	if r != nil && r.rows != nil {
		r.rows.Close()
		r.finish(nil)
	}
	return nil
}
