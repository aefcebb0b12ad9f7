package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// The rivals that take eider's own statements, on the same files.
const (
	duckIceberg = "duckdb_iceberg"
	duckLake    = "ducklake"
	spark       = "spark"
)

var sqlEngines = []string{duckIceberg, duckLake, spark}

// engine is one of those, in a session that knows the lake's tables by their bare names.
type engine struct {
	name  string
	start func() (*peer.Process, error)
	// catalog is where eider's session finds what the engine has written.
	catalog string
}

// engines prepares those that are wanted, but for the ones named. The DuckLake is converted from the lake, and so has the same files.
func (b *bench) engines(session *peer.Process, lake, warehouse string, except ...string) (engines []engine) {
	for _, name := range sqlEngines {
		if !b.wants(name) || slices.Contains(except, name) {
			continue
		}
		e := engine{name: name, catalog: "lake"}
		switch name {
		case duckIceberg: // It writes only through a REST catalog.
			server := must(b.host.Serve(b.ctx, "--lake", lake, "--warehouse", warehouse))
			b.atEnd(server.Kill)
			e.start = b.duckDB(must(b.host.Connect(b.ctx, "duckdb", "--catalog", server.URL)) + `USE lake."default"`)
		case duckLake:
			attach := fmt.Sprintf("ATTACH %s AS converted (DATA_PATH %s)", syntax.Quote("ducklake:sqlite:"+b.scratch("ducklake.db")), syntax.Quote(storage.Join(warehouse, "ducklake")))
			sql(session, "%s", attach)
			sql(session, "CALL iceberg_to_ducklake('lake', 'converted')")
			keys, _, _ := strings.Cut(must(b.host.Connect(b.ctx, "duckdb", "--catalog", "http://127.0.0.1")), "ATTACH")
			e.start, e.catalog = b.duckDB(keys+attach+"; USE converted"), "converted"
		case spark:
			p := b.spark(lake)
			e.start = func() (*peer.Process, error) { return p, nil }
		}
		engines = append(engines, e)
	}
	return engines
}

// session is one that lasts as long as the work.
func (b *bench) session(e engine) *peer.Process { return b.hold(e.start()) }

func (b *bench) duckDBPython() string { return b.setting("", "PEERS_DUCKDB") }

// duckDB returns a function that starts DuckDB with its own extensions, and runs a script.
func (b *bench) duckDB(script string) func() (*peer.Process, error) {
	python := b.duckDBPython()
	return func() (*peer.Process, error) {
		p, err := b.host.DuckDB(b.ctx, python)
		if err == nil {
			_, err = p.SQL(script)
		}
		return p, err
	}
}

func (b *bench) spark(lake string) *peer.Process {
	p := b.hold(b.host.Spark(b.ctx, b.setting("", "PEERS_SPARK"), b.setting("", "PEERS_SPARK_JARS"), must(b.host.Connect(b.ctx, "spark", "--lake", lake))))
	sql(p, "CREATE NAMESPACE IF NOT EXISTS lake.default")
	sql(p, "USE lake.default")
	return p
}

// queriesOn enters each engine in a race of TPC-H's queries.
func (b *bench) queriesOn(engines []engine) (entrants []entrant) {
	for _, e := range engines {
		entrants = append(entrants, running(e.name, b.session(e), e.spelling()))
	}
	return entrants
}

func (e engine) spelling() func(query) string {
	if e.name == spark {
		return query.withDoubleAverages
	}
	return unchanged
}

// changing is a contestant whose outcome is in its table, since Spark does not count what it has changed.
func changing(name string, p *peer.Process, statement func(round int) string) contestant {
	return contestant{name: name, answerless: true, run: func(round int) (peer.Rows, error) { return p.SQL(statement(round)) }}
}

// againstEngines adds a row for each engine that has run. Only the lead over DuckDB's iceberg extension is a target.
func (r *report) againstEngines(work string, ours result, results map[string]result, lead float64) {
	r.faster(work, ours, results[duckIceberg], lead)
	r.faster(work, ours, results[duckLake], 0)
	r.faster(work, ours, results[spark], 0)
}
