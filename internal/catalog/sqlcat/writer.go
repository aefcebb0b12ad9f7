package sqlcat

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

// writeTimeout ends a transaction whose database has stopped answering.
const writeTimeout = 2 * time.Minute

// Writer runs the statements of one transaction, and keeps the first error. In them ?1 is the catalog's name.
type Writer struct {
	ctx     context.Context
	tx      *sql.Tx
	db      *database
	catalog *Catalog
	locked  bool
	err     error
}

// Write runs one transaction. Once begun it is not cancelled, so that its outcome is known.
func (c *Catalog) Write(ctx context.Context, statements func(*Writer)) error {
	db, err := c.connect(ctx, liveTables, true)
	if err != nil {
		return err
	}
	select {
	case c.turns <- struct{}{}:
		defer func() { <-c.turns }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	w := &Writer{ctx: ctx, db: db, catalog: c}
	if w.tx, err = db.BeginTx(ctx, nil); err != nil {
		return c.explain(err)
	}
	defer w.tx.Rollback() //nolint:errcheck // It fails once committed.
	if c.config.Root != "" {
		w.Exec(`INSERT INTO eider_places VALUES (?1, ?2) ON CONFLICT DO NOTHING`, c.config.Root)
	}
	if statements(w); w.err != nil {
		return w.err
	}
	if err := w.tx.Commit(); err != nil {
		return c.failed(db.kindOf(err, true), err)
	}
	return nil
}

// Lock makes the transaction run alone among those that call it. It must come before any change that they could wait for.
func (w *Writer) Lock() {
	if statement := w.db.lockStatement(); statement != "" && !w.locked && w.err == nil {
		_, err := w.tx.ExecContext(w.ctx, statement)
		w.locked, w.err = true, w.catalog.explain(err)
	}
}

// Exec returns the number of rows changed.
func (w *Writer) Exec(text string, args ...any) int64 {
	if w.err != nil {
		return 0
	}
	result, err := w.tx.ExecContext(w.ctx, w.db.expand(text), w.catalog.arguments(args)...)
	var changed int64
	if err == nil {
		changed, err = result.RowsAffected()
	}
	w.err = w.catalog.explain(err)
	return changed
}

// Query returns rows of text.
func (w *Writer) Query(text string, args ...any) [][]string {
	if w.err != nil {
		return nil
	}
	rows, err := readText(w.tx.QueryContext(w.ctx, w.db.expand(text), w.catalog.arguments(args)...))
	w.err = w.catalog.explain(err)
	return rows
}

// Exists reports whether a query has a row.
func (w *Writer) Exists(query string, args ...any) bool {
	return len(w.Query(query+" LIMIT 1", args...)) > 0
}

// Fail ends the transaction with err, unless that is nil or it has failed already.
func (w *Writer) Fail(err error) { w.err = cmp.Or(w.err, err) }

// require fails the transaction with a conflict unless the condition holds.
func (w *Writer) require(holds bool, format string, args ...any) {
	if !holds {
		w.Fail(failure.Conflict.Errorf("%w", raced{fmt.Errorf(format, args...)}))
	}
}

type raced struct{ error }

// Raced tells a conflict in the database, after which the same commit may yet succeed, from a requirement that does not hold.
func Raced(err error) bool {
	_, is := errors.AsType[raced](err)
	return is
}
