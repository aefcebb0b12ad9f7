package sqlcat

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/mattn/go-sqlite3"

	"github.com/eider-lake/eider/internal/failure"
)

// layout says how much of the schema a database has.
type layout int32

const (
	jdbcTables layout = iota + 1
	ownTables
)

const schema = `
CREATE TABLE IF NOT EXISTS iceberg_tables (
	catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
	metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5),
	PRIMARY KEY (catalog_name, table_namespace, table_name));
CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
	catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL,
	property_value VARCHAR(1000) NOT NULL,
	PRIMARY KEY (catalog_name, namespace, property_key));
CREATE TABLE IF NOT EXISTS eider_views (
	catalog_name VARCHAR(255) NOT NULL, view_namespace VARCHAR(255) NOT NULL, view_name VARCHAR(255) NOT NULL,
	metadata_location VARCHAR(1000) NOT NULL,
	PRIMARY KEY (catalog_name, view_namespace, view_name));
CREATE TABLE IF NOT EXISTS eider_volumes (
	catalog_name VARCHAR(255) NOT NULL, volume_name VARCHAR(255) NOT NULL, location VARCHAR(1000) NOT NULL, read_only INTEGER NOT NULL,
	PRIMARY KEY (catalog_name, volume_name));
CREATE TABLE IF NOT EXISTS eider_places (
	catalog_name VARCHAR(255) NOT NULL, folder VARCHAR(1000) NOT NULL,
	PRIMARY KEY (catalog_name, folder));`

type database struct {
	*sql.DB
	layout layout
	typed  atomic.Bool // iceberg_tables has the iceberg_type column
}

// expand spells {tables}, which leaves out the views that other clients keep among the tables.
func (db *database) expand(text string) string {
	tables := "iceberg_tables"
	if db.typed.Load() {
		tables = "(SELECT * FROM iceberg_tables WHERE iceberg_type IS NULL OR iceberg_type = 'TABLE') AS t"
	}
	return strings.ReplaceAll(text, "{tables}", tables)
}

func (db *database) inspect(ctx context.Context) error {
	var jdbc, own int
	var typed bool
	err := db.QueryRowContext(ctx, `SELECT
		(SELECT count(*) FROM sqlite_master WHERE name IN ('iceberg_tables', 'iceberg_namespace_properties')),
		(SELECT count(*) FROM sqlite_master WHERE name = 'eider_places'),
		(SELECT count(*) FROM pragma_table_info('iceberg_tables') WHERE name = 'iceberg_type')`).Scan(&jdbc, &own, &typed)
	if db.typed.Store(typed); jdbc == 2 {
		db.layout = jdbcTables + layout(own)
	}
	return err
}

func (c *Catalog) open() error {
	if c.db != nil {
		return nil
	}
	// EXTRA makes a commit durable with a rollback journal, which keeps the catalog in one file that is safe to copy.
	name := url.URL{Scheme: "file", Path: c.config.Path, RawQuery: "_busy_timeout=60000&_sync=EXTRA&_txlock=immediate"}
	db, err := sql.Open("sqlite3", name.String())
	c.db = &database{DB: db}
	return err
}

// forReading returns nil if the database, or the part that is needed, has not been made yet.
func (c *Catalog) forReading(ctx context.Context, needs layout) (*database, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.db == nil {
		if _, err := os.Stat(c.config.Path); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, c.explain(err)
		}
	}
	err := c.open()
	if err == nil && c.db.layout < needs {
		err = c.db.inspect(ctx)
	}
	if err != nil || c.db.layout < needs {
		return nil, c.explain(err)
	}
	return c.db, nil
}

func (c *Catalog) forWriting(ctx context.Context) (*database, error) {
	if db, err := c.forReading(ctx, ownTables); db != nil || err != nil {
		return db, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if err := errors.Join(os.MkdirAll(filepath.Dir(c.config.Path), 0o777), c.open()); err != nil {
		return nil, c.explain(err)
	}
	tx, err := c.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, c.explain(err)
	}
	defer tx.Rollback() //nolint:errcheck // It fails once committed.
	if _, err = tx.ExecContext(ctx, schema); err == nil {
		err = tx.Commit()
	}
	if err == nil {
		err = c.db.inspect(ctx)
	}
	return c.db, c.explain(err)
}

// writer runs the statements of one transaction, and keeps the first error.
type writer struct {
	ctx     context.Context
	tx      *sql.Tx
	db      *database
	catalog *Catalog
	err     error
}

// write runs one transaction. Once begun it is not cancelled, so that its outcome is known.
func (c *Catalog) write(ctx context.Context, statements func(*writer)) error {
	db, err := c.forWriting(ctx)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	w := &writer{ctx: context.WithoutCancel(ctx), db: db, catalog: c}
	if w.tx, err = db.BeginTx(w.ctx, nil); err != nil {
		return c.explain(err)
	}
	defer w.tx.Rollback() //nolint:errcheck // It fails once committed.
	if c.config.Root != "" {
		w.exec(`INSERT INTO eider_places VALUES (?1, ?2) ON CONFLICT DO NOTHING`, c.config.Root)
	}
	if statements(w); w.err != nil {
		return w.err
	}
	err = w.tx.Commit()
	if cause, ok := errors.AsType[sqlite3.Error](err); ok && cause.Code == sqlite3.ErrIoErr {
		return failure.OutcomeUnknown.Errorf("%w", c.explain(err))
	}
	return c.explain(err)
}

// exec returns the number of rows changed. ?1 is the catalog's name.
func (w *writer) exec(text string, args ...any) int64 {
	if w.err != nil {
		return 0
	}
	result, err := w.tx.ExecContext(w.ctx, text, append([]any{w.catalog.config.Name}, args...)...)
	var changed int64
	if err == nil {
		changed, err = result.RowsAffected()
	}
	w.err = w.catalog.explain(err)
	return changed
}

func (w *writer) exists(query string, args ...any) (found bool) {
	if w.err == nil {
		row := w.tx.QueryRowContext(w.ctx, "SELECT EXISTS ("+query+")", append([]any{w.catalog.config.Name}, args...)...)
		w.err = w.catalog.explain(row.Scan(&found))
	}
	return found
}

// require fails the transaction with a conflict unless the condition holds.
func (w *writer) require(holds bool, format string, args ...any) {
	if !holds && w.err == nil {
		w.err = failure.Conflict.Errorf(format, args...)
	}
}

func (c *Catalog) explain(err error) error {
	if err == nil || failure.Is(err, failure.Canceled) {
		return err
	}
	kind := failure.IO
	if cause, ok := errors.AsType[sqlite3.Error](err); ok {
		switch cause.Code {
		case sqlite3.ErrNotADB, sqlite3.ErrCorrupt:
			kind = failure.Corrupt
		case sqlite3.ErrReadonly, sqlite3.ErrPerm:
			kind = failure.Denied
		}
	} else if errors.Is(err, fs.ErrPermission) {
		kind = failure.Denied
	}
	return kind.Errorf("catalog %s: %w", c.config.Path, err)
}
