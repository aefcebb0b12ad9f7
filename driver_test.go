package eider_test

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/eider-lake/eider"
)

// querier is a DB, a Conn or a Tx.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openLake(t *testing.T, lake string) *sql.DB {
	t.Helper()
	db, err := sql.Open("eider", lake)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

// openWithTable opens a new lake that holds the empty table t.
func openWithTable(t *testing.T) *sql.DB {
	t.Helper()
	db := openLake(t, t.TempDir())
	exec(t, db, "CREATE TABLE t (id INTEGER NOT NULL, name VARCHAR)")
	return db
}

func exec(t *testing.T, q querier, text string, args ...any) (changed int64) {
	t.Helper()
	result, err := q.ExecContext(t.Context(), text, args...)
	check(t, err)
	changed, err = result.RowsAffected()
	check(t, err)
	return changed
}

func expectValue(t *testing.T, q querier, want any, query string, args ...any) {
	t.Helper()
	var got any
	if err := q.QueryRowContext(t.Context(), query, args...).Scan(&got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s with %v: got %#v, %v; want %#v", query, args, got, err, want)
	}
}

func expectRowCount(t *testing.T, q querier, want int64) {
	t.Helper()
	expectValue(t, q, want, "SELECT count(*) FROM t")
}

func expectKind(t *testing.T, err, want error) {
	t.Helper()
	for _, kind := range []error{
		eider.ErrNotFound, eider.ErrExists, eider.ErrConflict, eider.ErrOutcomeUnknown, eider.ErrDenied, eider.ErrUnsupported,
		eider.ErrCorrupt, eider.ErrSyntax, eider.ErrInvalid, eider.ErrConstraint, eider.ErrIO, eider.ErrCanceled,
	} {
		if is := errors.Is(err, kind); is != errors.Is(want, kind) {
			t.Errorf("errors.Is(%v, %v) is %t", err, kind, is)
		}
	}
}

func TestNameIsALiteralFolder(t *testing.T) {
	lake := filepath.Join(t.TempDir(), "a lake?threads=1#%20")
	exec(t, openLake(t, lake), "CREATE TABLE t AS FROM range(3)")
	_, err := os.Stat(filepath.Join(lake, "catalog.db"))
	check(t, err)
	expectRowCount(t, openLake(t, lake), 3)
}

func TestOptions(t *testing.T) {
	warehouse := t.TempDir()
	connector, err := eider.NewConnector(eider.Options{Lake: t.TempDir(), Warehouse: warehouse, Threads: 3})
	check(t, err)
	db := sql.OpenDB(connector)
	defer db.Close()
	expectValue(t, db, int64(3), "SELECT current_setting('threads')")
	exec(t, db, "CREATE TABLE t (id INTEGER)")
	_, err = os.Stat(filepath.Join(warehouse, "default", "t", "metadata"))
	check(t, err)

	_, err = eider.NewConnector(eider.Options{MemoryLimit: "plenty"})
	expectKind(t, err, eider.ErrInvalid)
}

func TestErrorValues(t *testing.T) {
	db := openWithTable(t)
	for statement, want := range map[string]error{
		"FROM absent":                      eider.ErrNotFound,
		"CREATE TABLE t (id INTEGER)":      eider.ErrExists,
		"SELEC 1":                          eider.ErrSyntax,
		"INSERT INTO t VALUES (NULL, 'a')": eider.ErrConstraint,
		"INSERT INTO t VALUES ('x', 'a')":  eider.ErrInvalid,
		"SELECT if(range < 900000, range, error('late')) FROM range(1000000)": eider.ErrInvalid,
	} {
		_, err := db.Exec(statement)
		expectKind(t, err, want)
	}
	expectRowCount(t, db, 0)
}

func TestCancellation(t *testing.T) {
	db := openWithTable(t)
	conn, err := db.Conn(t.Context())
	check(t, err)
	defer conn.Close()

	// The statement would take years, so only the deadline can end it.
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err = conn.ExecContext(ctx, "INSERT INTO t SELECT 1, max(hash(range)) FROM range(1_000_000_000_000_000_000)")
	expectKind(t, err, eider.ErrCanceled)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%v is not the context's error", err)
	}
	expectRowCount(t, conn, 0)
}

func TestConnectionsShareOneEngine(t *testing.T) {
	db := openWithTable(t)
	exec(t, db, "CREATE TABLE memory.main.ids AS SELECT 7 AS id")
	db.SetMaxIdleConns(0)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			if _, err := db.Exec("INSERT INTO t (id) FROM memory.main.ids"); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	expectRowCount(t, db, 4)
}

func TestConnectionOutlivesItsDatabase(t *testing.T) {
	lake := t.TempDir()
	db := openLake(t, lake)
	tx, err := db.Begin()
	check(t, err)
	check(t, db.Close())
	exec(t, tx, "CREATE TABLE t AS FROM range(2)")
	check(t, tx.Commit())
	expectRowCount(t, openLake(t, lake), 2)
}
