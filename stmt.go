package eider

import (
	"context"
	"database/sql/driver"
	"fmt"
	"io"
	"strings"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// stmt is a text of any number of statements. They are planned at each run,
// because which files to read depends on the arguments and the newest snapshot.
type stmt struct {
	conn       *conn
	statements []string
}

var _ interface {
	driver.StmtExecContext
	driver.StmtQueryContext
} = (*stmt)(nil)

func (c *conn) Prepare(text string) (driver.Stmt, error) {
	return &stmt{c, syntax.Statements(text)}, nil
}

// NumInput leaves the count to the engine, whose error has a kind.
func (s *stmt) NumInput() int { return -1 }

func (s *stmt) Close() error { return nil }

func (s *stmt) ExecContext(ctx context.Context, values []driver.NamedValue) (driver.Result, error) {
	args, err := shareArguments(s.statements, values)
	if err != nil {
		return nil, err
	}
	changed, err := s.execFirst(ctx, len(s.statements), args)
	if err != nil {
		return nil, err
	}
	return driver.RowsAffected(changed), nil
}

// QueryContext returns the rows of the last statement.
func (s *stmt) QueryContext(ctx context.Context, values []driver.NamedValue) (driver.Rows, error) {
	last := len(s.statements) - 1
	if last < 0 {
		return nil, failure.Syntax.Errorf("the query holds no statement")
	}
	args, err := shareArguments(s.statements, values)
	if err != nil {
		return nil, err
	}
	if _, err := s.execFirst(ctx, last, args); err != nil {
		return nil, err
	}
	result, err := s.conn.session.Run(ctx, s.statements[last], args[last]...)
	if err != nil {
		return nil, failure.Classify(err)
	}
	return &rows{result: result, columns: result.Columns()}, nil
}

func (s *stmt) execFirst(ctx context.Context, n int, args [][]engine.Arg) (total int64, err error) {
	for i, statement := range s.statements[:n] {
		changed, err := s.conn.exec(ctx, statement, args[i]...)
		if err != nil {
			return 0, err
		}
		total += changed
	}
	return total, nil
}

func (s *stmt) Exec(values []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), byPosition(values))
}

func (s *stmt) Query(values []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), byPosition(values))
}

func byPosition(values []driver.Value) []driver.NamedValue {
	named := make([]driver.NamedValue, len(values))
	for i, value := range values {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
	}
	return named
}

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
	if failure.IsEnd(err) {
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

func (r *rows) Close() error { return failure.Classify(r.result.Close()) }

func (r *rows) ColumnTypeDatabaseTypeName(i int) string { return r.columns[i].Type }

func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	typeName := r.columns[i].Type
	if _, err := fmt.Sscanf(typeName, "DECIMAL(%d,%d)", &precision, &scale); err != nil || strings.HasSuffix(typeName, "]") {
		return 0, 0, false
	}
	return precision, scale, true
}
