package adbc

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	spec "github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// connection is a session.
type connection struct {
	options
	db *database

	turn    chan struct{} // is held for each use of what follows
	session *engine.Session
	readers sync.Map // those that are open, as keys
	views   views

	autocommit, readOnly bool
	isolation            spec.OptionIsolationLevel

	pulling atomic.Bool  // the turn's holder is reading a stream of the caller's
	closing sync.RWMutex // lets Progress be asked during another's turn
	closed  bool
}

func newConnection(db *database, session *engine.Session) *connection {
	c := &connection{db: db, turn: make(chan struct{}, 1), session: session, autocommit: true, isolation: spec.LevelDefault}
	c.views = views{map[string]loan{}, map[string][]loan{}}
	c.options = options{
		spec.OptionKeyAutoCommit: flagWith(&c.autocommit, c.setAutocommit), spec.OptionKeyReadOnly: flag(&c.readOnly),
		spec.OptionKeyIsolationLevel: {func() (string, error) { return string(c.isolation), nil }, c.setIsolation},
		spec.OptionKeyCurrentCatalog: {c.placePart(0), func(name string) error { return c.use(syntax.Name{name}) }},
		spec.OptionKeyCurrentDbSchema: {c.placePart(1), func(name string) error {
			catalog, err := c.placePart(0)()
			if err != nil {
				return err
			}
			return c.use(syntax.Name{catalog, name})
		}},
		OptionInTransaction: {get: c.inTransaction},
	}
	return c
}

// OptionInTransaction is a connection's, and is true while one is open, however it was begun.
const OptionInTransaction = "eider.in_transaction"

// with runs do in its turn. A result that is still being made is first read into memory.
func (c *connection) with(ctx context.Context, do func() error) error {
	return c.inTurn(ctx, func() error {
		for r := range c.readers.Range {
			r.(*reader).buffer()
		}
		c.sweep()
		return do()
	})
}

func (c *connection) inTurn(ctx context.Context, do func() error) (err error) {
	defer func() {
		if problem := recover(); problem != nil { // After one that reached it, the C interface would refuse every call.
			err = reported(failure.Invalid.Errorf("internal error: %v", problem))
		}
	}()
	if c.pulling.Load() { // If this call comes from that stream, it would wait for ever.
		return outOfOrder("the connection is busy loading a stream; use another until that is done")
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return reported(failure.Canceled.Errorf("the statement was canceled while it waited for another"))
	}
	if c.closed {
		return outOfOrder("the connection is closed")
	}
	return reported(do())
}

// exec runs a statement to its end, and returns how many rows it changed, or -1.
func (c *connection) exec(ctx context.Context, text string) (changed int64, notices []string, err error) {
	result, err := c.session.Run(ctx, text)
	if err != nil {
		return -1, nil, err
	}
	defer result.Close()
	for err == nil { // A query can fail in any row.
		_, err = result.Next()
	}
	if !failure.IsEnd(err) {
		return -1, nil, err
	}
	return changedBy(result), result.Notices(), nil
}

func (c *connection) do(ctx context.Context, text string) error {
	_, _, err := c.exec(ctx, text)
	return err
}

func changedBy(result *engine.Result) int64 {
	if n, isCount := result.RowsAffected(); isCount {
		return n
	}
	return -1
}

// table returns all the rows of a query.
func (c *connection) table(ctx context.Context, text string, args ...engine.Arg) (rows [][]any, err error) {
	result, err := c.session.Run(ctx, text, args...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for {
		row, err := result.NextValues()
		if failure.IsEnd(err) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
}

func (c *connection) beginning() string {
	begin := "BEGIN TRANSACTION"
	if c.isolation != spec.LevelDefault && c.isolation != spec.LevelSerializable {
		begin += " ISOLATION LEVEL SNAPSHOT"
	}
	if c.readOnly {
		begin += " READ ONLY"
	}
	return begin
}

// ready begins a transaction if the caller is to end it.
func (c *connection) ready(ctx context.Context) error {
	if c.autocommit || c.session.InTransaction() {
		return nil
	}
	return c.do(ctx, c.beginning())
}

// guarded runs the caller's own statements as the connection's options ask.
func (c *connection) guarded(ctx context.Context, onlyReads bool, do func() error) error {
	if c.readOnly && !onlyReads {
		return failure.Denied.Errorf("the connection is read-only, and runs only single queries")
	} else if err := c.ready(ctx); err != nil {
		return err
	}
	return do()
}

// together makes what do runs one transaction, unless it is part of one.
func (c *connection) together(ctx context.Context, do func() error) error {
	if c.session.InTransaction() {
		return do()
	}
	err := c.do(ctx, c.beginning())
	if err == nil {
		err = do()
	}
	if err == nil {
		return c.end(ctx, "COMMIT")
	}
	return cmp.Or(err, c.end(context.WithoutCancel(ctx), "ROLLBACK"))
}

func (c *connection) end(ctx context.Context, verb string) error {
	if !c.session.InTransaction() {
		return nil
	}
	err := c.do(ctx, verb)
	if err != nil && c.session.InTransaction() { // It was canceled before it began.
		err = errors.Join(err, c.do(context.WithoutCancel(ctx), "ROLLBACK"))
	}
	return err
}

func (c *connection) endManual(ctx context.Context, verb string) error {
	return c.with(ctx, func() error {
		if c.autocommit {
			return outOfOrder("each statement commits by itself until autocommit is turned off")
		}
		return c.end(ctx, verb)
	})
}

func (c *connection) Commit(ctx context.Context) error   { return c.endManual(ctx, "COMMIT") }
func (c *connection) Rollback(ctx context.Context) error { return c.endManual(ctx, "ROLLBACK") }

func (c *connection) setAutocommit(on bool) error {
	return c.with(context.Background(), func() error {
		was := c.autocommit
		if c.autocommit = on; on && !was {
			return c.end(context.Background(), "COMMIT")
		}
		return nil
	})
}

func (c *connection) setIsolation(value string) error {
	switch level := spec.OptionIsolationLevel(value); level {
	case spec.LevelDefault, spec.LevelSerializable, spec.LevelSnapshot, spec.LevelRepeatableRead, spec.LevelReadCommitted, spec.LevelReadUncommitted:
		c.isolation = level
		return nil
	}
	return failure.Unsupported.Errorf("the isolation level %s is not supported; the strongest is serializable", value)
}

func (c *connection) inTransaction() (answer string, err error) {
	err = c.inTurn(context.Background(), func() error {
		answer = map[bool]string{true: spec.OptionValueEnabled, false: spec.OptionValueDisabled}[c.session.InTransaction()]
		return nil
	})
	return answer, err
}

func (c *connection) placePart(i int) func() (string, error) {
	return func() (name string, err error) {
		err = c.inTurn(context.Background(), func() error {
			name = c.session.Place()[i]
			return nil
		})
		return name, err
	}
}

func (c *connection) use(place syntax.Name) error {
	return c.with(context.Background(), func() error { return c.do(context.Background(), "USE "+place.SQL()) })
}

func (c *connection) progress() (phase string, fraction float64) {
	c.closing.RLock()
	defer c.closing.RUnlock()
	if c.closed {
		return "", -1
	}
	return c.session.Progress()
}

func (c *connection) NewStatement() (spec.Statement, error) { return newStatement(c), nil }

func (c *connection) ReadPartition(context.Context, []byte) (array.RecordReader, error) {
	return nil, unsupported("partitioned results")
}

// Close rolls back an open transaction.
func (c *connection) Close() error {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.closing.Lock()
	defer c.closing.Unlock()
	if c.closed {
		return outOfOrder("the connection is closed")
	}
	c.closed = true
	for r := range c.readers.Range {
		r.(*reader).close(outOfOrder("the connection was closed before the result had been read"))
	}
	err := c.session.Close()
	c.views.close()
	return reported(errors.Join(err, c.db.leave()))
}
