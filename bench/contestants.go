package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/syntax"
)

// hold keeps a process until the work ends.
func (b *bench) hold(p *peer.Process, err error) *peer.Process {
	check(err)
	b.atEnd(p.Close)
	return p
}

func (b *bench) eider(lake string) *peer.Process { return b.hold(b.host.Eider(b.ctx, "--lake", lake)) }

func (b *bench) bare() *peer.Process {
	b.build(peer.Bare)
	return b.hold(b.host.Bare(b.ctx))
}

func (b *bench) python() string { return b.setting("", "PEERS_PYTHON") }

func (b *bench) pyiceberg(lake string) *peer.Process {
	return b.hold(b.host.Pyiceberg(b.ctx, b.python(), "--lake", lake))
}

// trino returns a session in a new schema, in which the tables are registered by their metadata files.
func (b *bench) trino(metadata map[string]string) *peer.Process {
	schema := "bench_" + strings.ToLower(rand.Text())
	p := b.hold(b.host.Eider(b.ctx, "--engine", b.trinoAddress(schema)))
	sql(p, "CREATE SCHEMA %s", schema)
	b.atEnd(func() { _, _ = p.SQL("DROP SCHEMA " + schema) }) // Trino may have died, which the report says.
	for table, file := range metadata {
		folder, name, _ := strings.Cut(file, "/metadata/")
		sql(p, "CALL system.register_table('%s', '%s', %s, %s)", schema, table, syntax.Quote(folder), syntax.Quote(name))
		b.atEnd(func() { _, _ = p.SQL(fmt.Sprintf("CALL system.unregister_table('%s', '%s')", schema, table)) })
	}
	return p
}

func (b *bench) trinoAddress(schema string) string {
	return fmt.Sprintf("trino://%s@%s/%s/%s",
		b.setting(trino, "TRINO_USER"), strings.TrimPrefix(b.setting(trino, "TRINO_URL"), "http://"), b.setting(trino, "TRINO_CATALOG"), schema)
}

func sql(p *peer.Process, format string, args ...any) peer.Rows {
	return must(p.SQL(fmt.Sprintf(format, args...)))
}

// metadataFiles returns the current metadata file of each table.
func metadataFiles(session *peer.Process, tables ...string) map[string]string {
	files := map[string]string{}
	for _, table := range tables {
		var information struct{ MetadataLocation string }
		check(json.Unmarshal([]byte(sql(session, "SELECT SYSTEM$GET_ICEBERG_TABLE_INFORMATION('%s')", table)[0][0]), &information))
		files[table] = information.MetadataLocation
	}
	return files
}

// parquetOf returns a table's data files as a table function of DuckDB's.
func parquetOf(session *peer.Process, table string) string {
	var paths []string
	for _, row := range sql(session, `SELECT file_path FROM "%s$files" WHERE content = 0 ORDER BY file_size_in_bytes DESC`, table) {
		paths = append(paths, syntax.Quote(row[0]))
	}
	return "read_parquet([" + strings.Join(paths, ", ") + "])"
}

// asText wraps a query for bare DuckDB, which passes on nothing but text.
func asText(query string) string { return "SELECT COLUMNS(*)::VARCHAR FROM (" + query + ")" }
