package eider

import (
	"database/sql/driver"
	"fmt"
	"io"
	"strings"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
)

type rows struct {
	result  *engine.Result
	columns []engine.Column
}

var _ interface {
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypePrecisionScale
} = (*rows)(nil)

func (r *rows) Columns() []string {
	names := make([]string, len(r.columns))
	for i, column := range r.columns {
		names[i] = column.Name
	}
	return names
}

func (r *rows) Next(row []driver.Value) error {
	values, err := r.result.NextValues()
	if isEnd(err) {
		return io.EOF
	}
	if err != nil {
		return failure.Classify(err)
	}
	for i, value := range values {
		row[i] = value
	}
	return nil
}

// isEnd does not unwrap: a connection that broke can leave io.EOF inside a real error.
func isEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // See above.
}

func (r *rows) Close() error { return failure.Classify(r.result.Close()) }

func (r *rows) ColumnTypeDatabaseTypeName(i int) string { return r.columns[i].Type }

func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	typeName := r.columns[i].Type
	if _, err := fmt.Sscanf(typeName, "DECIMAL(%d,%d)", &precision, &scale); err != nil || strings.HasSuffix(typeName, "]") {
		return 0, 0, false
	}
	return precision, scale, true
}
