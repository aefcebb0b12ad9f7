package duck_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage/cache"
	"github.com/eider-lake/eider/internal/storage/local"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// typed reads the name of an Iceberg type.
func typed(name string) iceberg.Type {
	t, err := iceberg.ParsePrimitive(name)
	if err != nil {
		panic(err)
	}
	return t
}

func field(id int, name, kind string) iceberg.Field {
	return iceberg.Field{ID: id, Name: name, Type: typed(kind)}
}

func nested(id int, name string, kind iceberg.Kind, members ...iceberg.Field) iceberg.Field {
	return iceberg.Field{ID: id, Name: name, Type: iceberg.Type{Kind: kind, Fields: members}}
}

func required(f iceberg.Field) iceberg.Field {
	f.Required = true
	return f
}

// bench is a DuckDB instance with one connection. Its time zone is far from UTC, on which nothing may depend.
type bench struct {
	*testing.T
	db   *duck.DB
	conn *duck.Conn
}

func newBench(t *testing.T) bench {
	folder := t.TempDir()
	db, err := duck.Open(duck.Config{Threads: 2, SpillDir: filepath.Join(folder, "spill"), Cache: cache.New(folder, 1<<30)})
	must(t, err)
	t.Cleanup(db.Close)
	conn, err := db.Connect()
	must(t, err)
	t.Cleanup(conn.Close)
	must(t, conn.Exec(t.Context(), "SET TimeZone = 'Asia/Kathmandu'"))
	_, err = conn.ZoneChanged(t.Context())
	must(t, err)
	return bench{t, db, conn}
}

// try returns a query's rows in their order, with "|" between cells and "; " between rows.
func (b bench) try(sql string) (string, error) {
	table, err := b.conn.Table(b.Context(), "SELECT concat_ws('|', *COLUMNS(*)) FROM (SELECT coalesce(COLUMNS(*)::VARCHAR, 'NULL') FROM ("+sql+"))", nil)
	var rows []string
	for _, row := range table {
		rows = append(rows, fmt.Sprint(row[0]))
	}
	return strings.Join(rows, "; "), err
}

func (b bench) rows(sql string) string {
	b.Helper()
	rows, err := b.try(sql)
	must(b.T, err)
	return rows
}

func (b bench) tryWrite(layout scan.Layout, query string) ([]scan.Written, error) {
	layout.Table, layout.Codec = "t", "zstd"
	w := duck.Writer{Layout: layout, Folder: b.TempDir()}
	rows, err := b.conn.Query(b.Context(), w.SQL(query), nil)
	if err != nil {
		return nil, err
	}
	return w.Collect(b.Context(), rows)
}

func (b bench) write(layout scan.Layout, query string) []scan.Written {
	b.Helper()
	files, err := b.tryWrite(layout, query)
	must(b.T, err)
	return files
}

func planned(w scan.Written) *scan.File {
	return &scan.File{Path: w.Path, Name: w.Path, Size: w.Size, Rows: w.Rows}
}

// file writes a query's rows as one file.
func (b bench) file(query string, columns ...iceberg.Field) *scan.File {
	b.Helper()
	return planned(b.write(scan.Layout{Columns: columns}, query)[0])
}

func scanOf(columns []iceberg.Field, files ...*scan.File) *duck.Scan {
	return &duck.Scan{Plan: &scan.Plan{Table: "t", Columns: columns, Files: files}, Store: local.Store{}, Columns: columns, Names: duck.Names(columns)}
}

// tryScan runs a query in which t is the scan.
func (b bench) tryScan(q *duck.Scan, query string) (string, error) {
	scope := b.db.NewScope()
	defer scope.Close()
	sql, err := scope.Select(b.Context(), q)
	if err != nil {
		return "", err
	}
	rows, err := b.try("WITH t AS (" + sql + ") " + query)
	return rows, scope.Explain(b.Context(), err)
}

func (b bench) wantScan(q *duck.Scan, query, want string) {
	b.Helper()
	if got, err := b.tryScan(q, query); got != want || err != nil {
		b.Errorf("%s\n got %s, %v\nwant %s", query, got, err, want)
	}
}
