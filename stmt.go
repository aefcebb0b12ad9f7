package eider

import (
	"context"
	"database/sql/driver"
	"errors"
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
	s := &stmt{conn: c}
	for script := syntax.NewScript(strings.NewReader(text)); ; {
		statement, err := script.Next()
		if errors.Is(err, io.EOF) {
			return s, nil
		}
		if err != nil {
			return nil, failure.Classify(err)
		}
		s.statements = append(s.statements, statement)
	}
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
