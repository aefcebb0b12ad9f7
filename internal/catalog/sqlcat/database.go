package sqlcat

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/eider-lake/eider/internal/failure"
)

// dialect is what differs between the databases. Its String names the database, with no secret.
type dialect interface {
	fmt.Stringer
	// open returns nil if there is no database, unless it is to create one.
	open(create bool) (*sql.DB, error)
	// spell translates a statement, whose parameters are ?1, ?2 and so on.
	spell(text string) string
	// layoutQuery counts the JDBC catalog's tables, the layouts of our own, and the iceberg_type columns.
	layoutQuery() string
	// lockStatement keeps out other transactions that run it. It is empty where one always does.
	lockStatement() string
	kindOf(err error, committing bool) failure.Kind
	// instance tells the database from its copies.
	instance(context.Context, rowReader) (string, error)
}

type rowReader interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

type database struct {
	*sql.DB
	dialect
	layout atomic.Int32
	typed  atomic.Bool // iceberg_tables has the iceberg_type column
}

func (db *database) has() layout { return layout(db.layout.Load()) }

// expand spells {views}, and {tables}, which leaves out the views among the tables.
func (db *database) expand(text string) string {
	tables := "iceberg_tables AS t"
	if db.typed.Load() {
		tables = "(SELECT * FROM iceberg_tables WHERE iceberg_type IS NULL OR iceberg_type = 'TABLE') AS t"
	}
	return db.spell(strings.ReplaceAll(strings.ReplaceAll(text, "{tables}", tables), "{views}", db.views()))
}

func (db *database) inspect(ctx context.Context) error {
	var jdbc, own, typed int
	err := db.QueryRowContext(ctx, db.layoutQuery()).Scan(&jdbc, &own, &typed)
	if err == nil && jdbc == 2 {
		db.typed.Store(typed > 0)
		db.layout.Store(int32(jdbcTables) + int32(own))
	}
	return err
}

// connect returns nil if the database, or the part that is needed, has not been made and is not to be.
func (c *Catalog) connect(ctx context.Context, needs layout, create bool) (*database, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.db == nil {
		db, err := c.dialect.open(create)
		if db == nil {
			return nil, c.explain(err)
		}
		c.db = &database{DB: db, dialect: c.dialect}
	}
	var err error
	if c.db.has() < needs {
		err = c.db.inspect(ctx)
	}
	if err == nil && c.db.has() < needs && create {
		err = c.migrate(ctx)
	}
	if err != nil || c.db.has() < needs {
		return nil, c.explain(err)
	}
	return c.db, nil
}

// Query reads the tables that the packages above keep here. It returns rows
// of text, and none before the first write. ?1 is the catalog's name.
func (c *Catalog) Query(ctx context.Context, text string, args ...any) ([][]string, error) {
	return c.query(ctx, serverTables, text, args...)
}

// QuerySessions is Query for the tables that SQL sessions need, which an earlier release did not make.
func (c *Catalog) QuerySessions(ctx context.Context, text string, args ...any) ([][]string, error) {
	return c.query(ctx, sessionTables, text, args...)
}

// QueryPipelines is the same for the tables of pipelines.
func (c *Catalog) QueryPipelines(ctx context.Context, text string, args ...any) ([][]string, error) {
	return c.query(ctx, pipelineTables, text, args...)
}

// QueryPeople is the same for the tables of single sign-on.
func (c *Catalog) QueryPeople(ctx context.Context, text string, args ...any) ([][]string, error) {
	return c.query(ctx, peopleTables, text, args...)
}

func (c *Catalog) query(ctx context.Context, needs layout, text string, args ...any) ([][]string, error) {
	db, err := c.connect(ctx, needs, false)
	if db == nil {
		return nil, err
	}
	table, err := readText(db.QueryContext(ctx, db.expand(text), c.arguments(args)...))
	return table, c.explain(err)
}

// each is query for a result that may be too long to hold. The row is reused.
func (c *Catalog) each(ctx context.Context, text string, args []any, row []any, visit func()) error {
	db, err := c.connect(ctx, pipelineTables, false)
	if db == nil {
		return err
	}
	rows, err := db.QueryContext(ctx, db.expand(text), c.arguments(args)...)
	if err != nil {
		return c.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(row...); err != nil {
			return c.explain(err)
		}
		visit()
	}
	return c.explain(rows.Err())
}

func (c *Catalog) arguments(args []any) []any {
	all := append([]any{c.config.Name}, args...)
	for i, arg := range all {
		if flag, isFlag := arg.(bool); isFlag { // The columns are integers.
			if all[i] = 0; flag {
				all[i] = 1
			}
		}
	}
	return all
}

func readText(rows *sql.Rows, err error) ([][]string, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	var table [][]string
	for err == nil && rows.Next() {
		cells, into, row := make([]sql.NullString, len(columns)), make([]any, len(columns)), make([]string, len(columns))
		for i := range cells {
			into[i] = &cells[i]
		}
		err = rows.Scan(into...)
		for i, cell := range cells {
			row[i] = cell.String
		}
		table = append(table, row)
	}
	if err != nil {
		return nil, err
	}
	return table, rows.Err()
}

func (c *Catalog) explain(err error) error {
	if err == nil {
		return nil
	}
	kind := c.dialect.kindOf(err, false)
	if failure.Is(err, failure.Canceled) {
		return err
	} else if errors.Is(err, failure.Invalid) {
		kind = failure.Invalid
	}
	return c.failed(kind, err)
}

func (c *Catalog) failed(kind failure.Kind, err error) error {
	if kind == failure.Conflict {
		err = raced{err}
	}
	return kind.Errorf("catalog %s: %w", c.dialect, oneLine{err})
}

// oneLine joins the lines in which the PostgreSQL driver reports each address that it tried.
type oneLine struct{ error }

func (e oneLine) Error() string {
	lines := strings.Split(e.error.Error(), "\n")
	cause, answered := errors.AsType[*pgconn.PgError](e.error)
	if answered { // The driver went on without TLS, so that is not the cause.
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasSuffix(line, "server refused TLS connection") })
	}
	if answered && cause.Code == "28P01" {
		lines = append(lines, "(a password that is not in the address comes from PGPASSWORD or ~/.pgpass)")
	}
	return strings.Join(strings.Fields(strings.Join(lines, " ")), " ")
}

func (e oneLine) Unwrap() error { return e.error }
