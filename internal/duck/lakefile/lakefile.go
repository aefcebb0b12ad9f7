// Package lakefile keeps a DuckLake's catalog in a file of DuckDB's.
//
// A file is open once in the process, in an instance of its own, and has one writer at a time.
package lakefile

import (
	"context"
	"os"
	"sync"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/ducklake"
	"github.com/eider-lake/eider/internal/syntax"
)

// duckDBFile is a DuckDB database that holds a DuckLake's catalog. It has an instance of its own, out of statements' reach.
type duckDBFile struct {
	path     string
	db       *duck.DB
	readOnly bool
	writing  chan struct{} // holds a token while a connection may write
	users    int
}

// duckDBFiles has each open file once for the whole process: DuckDB's lock keeps only other processes out.
var duckDBFiles = struct {
	sync.Mutex
	open map[string]*duckDBFile
}{open: map[string]*duckDBFile{}}

// Open opens or makes a file that holds a DuckLake's catalog.
func Open(ctx context.Context, path string, readOnly bool) (ducklake.Database, error) {
	duckDBFiles.Lock()
	defer duckDBFiles.Unlock()
	f := duckDBFiles.open[path]
	if f == nil {
		f = &duckDBFile{path: path, readOnly: readOnly, writing: make(chan struct{}, 1)}
		if err := f.open(ctx); err != nil && isSQLite(path) {
			return nil, failure.Invalid.Errorf("%s is a SQLite file, and not DuckDB's; write ducklake:sqlite:%[1]s", path)
		} else if err != nil {
			return nil, failure.KindOf(err).Errorf("cannot open the DuckLake %s: %s", path, err)
		}
		duckDBFiles.open[path] = f
	} else if f.readOnly && !readOnly {
		return nil, failure.Denied.Errorf("the DuckLake %s is attached read-only already; detach that first", path)
	}
	f.users++
	return f, nil
}

func (f *duckDBFile) open(ctx context.Context) (err error) {
	if f.db, err = duck.Open(duck.Config{Threads: 1}); err != nil {
		return err
	}
	options := "TYPE duckdb"
	if _, err := os.Stat(f.path); err != nil { // DuckLake 1.0 came with this version, which must be able to open the file.
		options += ", STORAGE_VERSION 'v1.5.0'"
	} else if f.readOnly {
		options += ", READ_ONLY"
	}
	if err = f.db.Exec(ctx, "SET GLOBAL TimeZone = 'UTC'; ATTACH "+syntax.Quote(f.path)+" AS ducklake ("+options+")"); err != nil {
		f.db.Close()
	}
	return err
}

func isSQLite(path string) bool {
	const magic = "SQLite format 3"
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(magic))
	_, err = file.ReadAt(start, 0)
	return err == nil && string(start) == magic
}

func (*duckDBFile) Dialect() ducklake.Dialect { return ducklake.DuckDB }

func (f *duckDBFile) Close() error {
	duckDBFiles.Lock()
	defer duckDBFiles.Unlock()
	if f.users--; f.users == 0 {
		delete(duckDBFiles.open, f.path)
		f.db.Close()
	}
	return nil
}

func (f *duckDBFile) Connect(ctx context.Context, write bool) (ducklake.Connection, error) {
	conn, err := f.db.Connect()
	if err != nil {
		return nil, err
	}
	c := &duckDBConnection{conn: conn}
	if err = conn.Exec(ctx, "USE ducklake"); err == nil && write {
		select {
		case f.writing <- struct{}{}:
			c.writing = f.writing
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

type duckDBConnection struct {
	conn    *duck.Conn
	writing chan struct{} // nil unless it has the token
}

func (c *duckDBConnection) Run(ctx context.Context, sql string) ([][]any, error) {
	rows, err := c.conn.Table(ctx, sql, nil)
	if failure.Is(err, failure.NotFound) { // It is not the user's table that is missing.
		return nil, failure.Corrupt.Errorf("%s", err)
	}
	return rows, err
}

func (c *duckDBConnection) Close(bool) {
	if c.conn.Close(); c.writing != nil {
		<-c.writing
	}
}
