package duck

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/eider-lake/eider/internal/syntax"
)

// Resolver returns the query that stands for a call of eider_sql. A nil argument is NULL.
type Resolver func(arguments []*string) (string, error)

// Conn is a connection, for one goroutine at a time.
type Conn struct {
	db       *DB
	conn     capi.Connection
	id       uint64
	cell     cell
	resolver atomic.Pointer[Resolver]
	// caster turns results into text in the same time zone, while the connection itself is busy streaming them.
	caster *Conn
}

// Connect opens a connection.
func (db *DB) Connect() (*Conn, error) {
	c := &Conn{db: db}
	if capi.Connect(db.db, &c.conn) == capi.StateError {
		return nil, errors.New("cannot connect to DuckDB")
	}
	var client capi.ClientContext
	capi.ConnectionGetClientContext(c.conn, &client)
	c.id, c.cell = uint64(capi.ClientContextGetConnectionId(client)), newCell(c)
	capi.DestroyClientContext(&client)
	db.mutex.Lock()
	db.conns[c.id] = c
	db.mutex.Unlock()
	if err := c.Exec(context.Background(), "SET errors_as_json = true"); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close closes the connection, and rolls back its transaction.
func (c *Conn) Close() {
	if c.caster != nil {
		c.caster.Close()
	}
	capi.Disconnect(&c.conn)
	c.db.mutex.Lock()
	delete(c.db.conns, c.id)
	c.db.mutex.Unlock()
	c.cell.free()
}

// Resolve says who answers eider_sql from now on.
func (c *Conn) Resolve(r Resolver) { c.resolver.Store(&r) }

// TrackProgress makes Progress work.
func (c *Conn) TrackProgress(ctx context.Context) error {
	return c.Exec(ctx, "SET enable_progress_bar_print = false; SET enable_progress_bar = true")
}

// Progress is the fraction of the running query that is done, or negative. Any goroutine may call it.
func (c *Conn) Progress() float64 {
	progress := capi.QueryProgress(c.conn)
	percentage, _, _ := capi.QueryProgressTypeMembers(&progress)
	return percentage / 100
}

func (c *Conn) textConn() (*Conn, error) {
	var err error
	if c.caster == nil {
		c.caster, err = c.db.Connect()
	}
	return c.caster, err
}

// ZoneChanged must be called after the connection's time zone or calendar was set. It returns the two.
func (c *Conn) ZoneChanged(ctx context.Context) ([]any, error) {
	caster, err := c.textConn()
	if err != nil {
		return nil, err
	}
	settings, err := c.Table(ctx, "SELECT current_setting('TimeZone'), current_setting('Calendar')", nil)
	if err != nil {
		return nil, err
	}
	return settings[0], caster.Exec(ctx, "SET TimeZone = "+syntax.Quote(settings[0][0].(string))+"; SET Calendar = "+syntax.Quote(settings[0][1].(string)))
}

// Exec runs statements that have no parameters, and drops their results.
func (c *Conn) Exec(ctx context.Context, sql string) error {
	var result capi.Result
	defer capi.DestroyResult(&result)
	return c.execute(ctx, sql, &result)
}

func (c *Conn) execute(ctx context.Context, sql string, result *capi.Result) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer c.watch(ctx)()
	if capi.Query(c.conn, sql, result) == capi.StateError {
		return newError(ctx, capi.ResultError(result), sql)
	}
	return nil
}

// direct is Query without a prepared statement, which costs a step more, and a second binding for an EXPLAIN or a scan of Parquet.
func (c *Conn) direct(ctx context.Context, sql string) (*Rows, error) {
	r := &Rows{ctx: context.WithoutCancel(ctx), conn: c, sql: sql, result: new(capi.Result)}
	if err := c.execute(ctx, sql, r.result); err != nil {
		r.Close()
		return nil, err
	}
	r.describe()
	return r, nil
}

// once is Table, by way of direct if it can be.
func (c *Conn) once(ctx context.Context, sql string, parameters Parameters) ([][]any, error) {
	if len(parameters) > 0 {
		return c.Table(ctx, sql, parameters)
	}
	rows, err := c.direct(ctx, sql)
	if err != nil {
		return nil, err
	}
	return rows.All()
}

// Query runs one statement to its end.
func (c *Conn) Query(ctx context.Context, sql string, parameters Parameters) (*Rows, error) {
	s, err := c.Prepare(ctx, sql, parameters)
	if err != nil {
		return nil, err
	}
	return s.Run(ctx, false)
}

// stream runs a query whose rows are made as they are read. The connection is busy until they are closed.
func (c *Conn) stream(ctx context.Context, sql string) (*Rows, error) {
	s, err := c.Prepare(ctx, sql, nil)
	if err != nil {
		return nil, err
	}
	return s.Run(ctx, true)
}

// Table runs a query and returns all its rows.
func (c *Conn) Table(ctx context.Context, sql string, parameters Parameters) ([][]any, error) {
	rows, err := c.Query(ctx, sql, parameters)
	if err != nil {
		return nil, err
	}
	return rows.All()
}

// Columns binds a query, and returns its columns.
func (c *Conn) Columns(ctx context.Context, query string, parameters Parameters) ([]Column, error) {
	rows, err := c.Query(ctx, "FROM ("+query+") LIMIT 0", parameters)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return rows.Columns()
}

// Setting returns the value of one as text, or "".
func (c *Conn) Setting(ctx context.Context, name string) (value string) {
	if rows, _ := c.once(ctx, "SELECT CAST(current_setting("+syntax.Quote(name)+") AS VARCHAR)", nil); len(rows) > 0 {
		value, _ = rows[0][0].(string)
	}
	return value
}

// IsUTC reports whether the days of a session with some settings are those of Iceberg's transforms.
func IsUTC(setting func(name string) string) bool {
	zone := setting("TimeZone")
	return (zone == "UTC" || zone == "Etc/UTC") && setting("Calendar") == "gregorian"
}

// inUTC asks that of the connection, at most once.
func (c *Conn) inUTC(ctx context.Context) func() bool {
	return sync.OnceValue(func() bool { return IsUTC(func(name string) string { return c.Setting(ctx, name) }) })
}
