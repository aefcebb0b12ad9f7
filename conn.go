package eider

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
)

// conn is one session. With no ExecContext or QueryContext of its own,
// database/sql sends everything through a stmt, which costs nothing to make.
type conn struct {
	connector *connector
	session   *engine.Session
}

var _ interface {
	driver.ConnBeginTx
	driver.NamedValueChecker
	driver.SessionResetter
	driver.Validator
} = (*conn)(nil)

// IsValid keeps a connection that was left inside a transaction out of the
// pool, where its next user's writes would never be committed.
func (c *conn) IsValid() bool { return !c.session.InTransaction() }

// ResetSession has nothing to do, but without it database/sql would close a
// connection whose transaction's context ended.
func (c *conn) ResetSession(context.Context) error { return nil }

func (c *conn) Close() error {
	return failure.Classify(errors.Join(c.session.Close(), c.connector.dropConnection()))
}

// exec runs one statement to its end, and returns how many rows it changed.
func (c *conn) exec(ctx context.Context, statement string, args ...engine.Arg) (int64, error) {
	result, err := c.session.Run(ctx, statement, args...)
	if err != nil {
		return 0, failure.Classify(err)
	}
	defer result.Close()
	for err == nil { // A query can fail in any row.
		_, err = result.NextValues()
	}
	if !failure.IsEnd(err) {
		return 0, failure.Classify(err)
	}
	changed, _ := result.RowsAffected()
	return changed, nil
}

type tx struct {
	conn *conn
	// ctx lasts until the commit, as database/sql promises.
	ctx context.Context
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	begin := "BEGIN TRANSACTION"
	switch level := sql.IsolationLevel(options.Isolation); {
	case level > sql.LevelSerializable:
		return nil, failure.Unsupported.Errorf("isolation level %s is not supported; the strongest is Serializable", level)
	case level != sql.LevelDefault && level != sql.LevelSerializable:
		begin += " ISOLATION LEVEL SNAPSHOT"
	}
	if options.ReadOnly {
		begin += " READ ONLY"
	}
	if _, err := c.exec(ctx, begin); err != nil {
		return nil, err
	}
	return &tx{conn: c, ctx: ctx}, nil
}

func (t *tx) Commit() error {
	_, err := t.conn.exec(t.ctx, "COMMIT")
	if err != nil {
		// After Commit, database/sql lets nobody roll back.
		return failure.Classify(errors.Join(err, t.Rollback()))
	}
	return nil
}

func (t *tx) Rollback() error {
	if !t.conn.session.InTransaction() {
		return nil
	}
	_, err := t.conn.exec(context.WithoutCancel(t.ctx), "ROLLBACK")
	return err
}
