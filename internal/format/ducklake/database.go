package ducklake

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// Database is where a catalog's tables are.
type Database interface {
	// Connect lends a connection. A database without locks of its own lets only one have write at a time.
	Connect(ctx context.Context, write bool) (Connection, error)
	Dialect() Dialect
	Close() error
}

// Connection runs one statement at a time. Values come as nil, int64, bool, string or []byte.
type Connection interface {
	Run(ctx context.Context, sql string) ([][]any, error)
	// Close gives the connection back. One that is broken may be inside a transaction, and must not be used again.
	Close(broken bool)
}

// Dialect names a kind of database.
type Dialect string

// The databases that can hold a catalog.
const (
	SQLite   Dialect = "sqlite"
	Postgres Dialect = "postgres"
	DuckDB   Dialect = "duckdb"
)

// session is a SQL transaction. After its first error it does nothing, so that callers need check only once.
type session struct {
	ctx        context.Context
	connection Connection
	dialect    Dialect
	err        error
}

// transact runs use in a SQL transaction that sees one state of the database, or with write, has its write lock.
func (c *Catalog) transact(ctx context.Context, write bool, use func(*session)) error {
	connection, err := c.db.Connect(ctx, write)
	if err != nil {
		return c.explain(err)
	}
	s := &session{ctx: ctx, connection: connection, dialect: c.db.Dialect()}
	s.begin(write, c.options.Schema)
	if s.err == nil {
		use(s)
	}
	s.ctx = context.WithoutCancel(ctx)
	s.query("COMMIT")
	if s.err != nil {
		_, err = connection.Run(s.ctx, "ROLLBACK")
	}
	connection.Close(err != nil)
	return c.explain(s.err)
}

func (s *session) begin(write bool, schema string) {
	switch {
	case s.dialect == SQLite && write:
		s.query("BEGIN IMMEDIATE")
	case s.dialect == Postgres && write: // Once it has the lock, it must see what the last holder committed.
		s.query("BEGIN ISOLATION LEVEL READ COMMITTED")
	case s.dialect == Postgres:
		s.query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
	default:
		s.query("BEGIN")
	}
	if schema != "" && s.dialect == Postgres {
		s.query("SET LOCAL search_path = %s", identifier(schema))
	}
}

// lockSnapshots keeps other writers from adding a snapshot. In the other databases the transaction itself does.
func (s *session) lockSnapshots() {
	if s.dialect == Postgres {
		s.query("LOCK TABLE ducklake_snapshot IN EXCLUSIVE MODE")
	}
}

func (s *session) fail(err error) { s.err = cmp.Or(s.err, err) }

// raw is SQL of our own among a statement's arguments.
type raw string

func identifier(name string) raw { return raw(syntax.ForceQuote(name)) }

// visible is the condition that a row is part of a snapshot.
func visible(snapshot int64) raw {
	return raw(fmt.Sprintf("begin_snapshot <= %[1]d AND (end_snapshot IS NULL OR end_snapshot > %[1]d)", snapshot))
}

// literal spells a value in a way that all three databases take for any type of column.
func literal(value any) string {
	switch v := value.(type) {
	case raw:
		return string(v)
	case string:
		return "'" + strings.ReplaceAll(v, "'", "''") + "'"
	case int, int64, bool:
		return fmt.Sprint(v)
	case *string, *int64, *bool:
		if pointer := reflect.ValueOf(v); !pointer.IsNil() {
			return literal(pointer.Elem().Interface())
		}
	}
	return "NULL"
}

func list[T any](values []T) raw {
	items := make([]string, len(values))
	for i, v := range values {
		items[i] = literal(v)
	}
	return raw("(" + strings.Join(items, ", ") + ")")
}

// query runs a statement in which each %s stands for the literal of an argument.
func (s *session) query(format string, arguments ...any) []row {
	literals := make([]any, len(arguments))
	for i, argument := range arguments {
		literals[i] = literal(argument)
	}
	sql := fmt.Sprintf(format, literals...)
	if strings.ContainsRune(sql, 0) {
		s.fail(failure.Invalid.Errorf("it cannot store text with a NUL character"))
	}
	if s.err != nil {
		return nil
	}
	values, err := s.connection.Run(s.ctx, sql)
	if s.err = err; err != nil {
		return nil
	}
	rows := make([]row, len(values))
	for i := range values {
		rows[i] = values[i]
	}
	return rows
}

// rowsPerStatement keeps statements within every database's limits.
const rowsPerStatement = 500

// insert adds rows that have all the columns of one of the catalog's tables, in the specification's order.
func (s *session) insert(table string, rows ...[]any) {
	for batch := range slices.Chunk(rows, rowsPerStatement) {
		tuples := make([]string, len(batch))
		for i, values := range batch {
			tuples[i] = string(list(values))
		}
		s.query("INSERT INTO ducklake_%s VALUES %s", raw(table), raw(strings.Join(tuples, ", ")))
	}
}

func (s *session) hasTable(name string) bool {
	return len(s.query(map[Dialect]string{
		SQLite:   "SELECT 1 FROM sqlite_master WHERE name = %s",
		Postgres: "SELECT 1 WHERE to_regclass(%s) IS NOT NULL",
		DuckDB:   "SELECT 1 FROM duckdb_tables() WHERE database_name = current_database() AND schema_name = current_schema() AND table_name = %s",
	}[s.dialect], name)) > 0
}

// row reads values leniently, since SQLite holds booleans as numbers.
type row []any

func (r row) text(i int) string {
	switch v := r[i].(type) {
	case nil:
		return ""
	case []byte:
		return string(v)
	}
	return fmt.Sprint(r[i])
}

func (r row) number(i int) int64 {
	n, isNumber := r[i].(int64)
	if !isNumber {
		n, _ = strconv.ParseInt(r.text(i), 10, 64)
	}
	return n
}

func (r row) flag(i int) bool {
	on, _ := strconv.ParseBool(r.text(i))
	return on
}

// nullable reads a value with one of row's methods, unless it is NULL.
func nullable[T any](r row, i int, read func(row, int) T) *T {
	if r[i] == nil {
		return nil
	}
	return new(read(r, i))
}

// endOf reads an end_snapshot, which is NULL while the row is live.
func endOf(r row, i int) int64 { return *cmp.Or(nullable(r, i, row.number), new(int64(never))) }
