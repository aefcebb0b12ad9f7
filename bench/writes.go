package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

func (b *bench) createTableAs() {
	source := parquetOf(b.eider(b.tpchLake()), "lineitem")
	lake := b.scratch("lake")
	session, bare, file := b.eider(lake), b.bare(), b.scratch("copy.parquet")
	sql(session, "CREATE TABLE first (id INT)") // It makes the schema.
	want := checksum(session, source)
	ours := runs(eider, session, "CREATE TABLE copied AS FROM "+source)
	ours.after = func() {
		expectSame("eider's copy and its source", checksum(session, "copied"), want)
		sql(session, "DROP TABLE copied PURGE")
	}
	contestants := []contestant{ours, {
		name: duckDB, answerless: true,
		run: func(int) (peer.Rows, error) {
			_, err := bare.Send("COPY (FROM " + source + ") TO " + syntax.Quote(file) + " (FORMAT parquet, COMPRESSION zstd)")
			return nil, errors.Join(err, makeDurable(file), makeDurable(filepath.Dir(file)))
		},
		after: func() {
			expectSame("DuckDB's copy and its source", checksum(session, syntax.Quote(file)), want)
			check(os.Remove(file))
		},
	}}
	for _, e := range b.engines(session, lake, lake) {
		from := source
		if e.name == spark {
			from = "parquet.`" + filepath.Join(b.tpchLake(), "default", "lineitem", "data") + "`"
		}
		p := b.session(e)
		c := changing(e.name, p, func(int) string { return "CREATE TABLE copied AS SELECT * FROM " + from })
		c.after = func() {
			expectSame(e.name+"'s copy and its source", checksum(session, e.catalog+".copied"), want)
			sql(p, "DROP TABLE copied")
		}
		contestants = append(contestants, c)
	}
	work := fmt.Sprintf("CREATE TABLE AS of SF%g `lineitem`", b.scale)
	results, _ := b.race(work, contestants...)
	b.report.atMost(work, results[eider], results[duckDB], 1.15)
	b.report.againstEngines(work, results[eider], results, 1)
}

func makeDurable(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func checksum(session *peer.Process, table string) peer.Rows {
	// As a word, so that it is not compared as a number, with allowance for rounding.
	return sql(session, "SELECT count(*), 'hash ' || sum(hash(t)) FROM %s t", table)
}

// change is a work on a copy of a TPC-H table, different in each round.
type change struct {
	work, table string
	sources     func(session *peer.Process) (tables []string)
	statement   func(target string, round int) string
	call        func(target string, round int) peer.Call
	// The leads that the target asks for.
	overPyiceberg, overTrino, overDuckDB float64
}

// raceChange gives each contestant a copy of its own, and checks that all end up alike.
func (b *bench) raceChange(c change) {
	lake := b.scratch("lake")
	session := b.eider(lake)
	sources := c.sources(session)
	copyFor := func(name string) { sql(session, "CREATE TABLE %s AS FROM %s", name, b.scanOf(c.table)) }
	inSQL := func(name string, p *peer.Process) contestant {
		return contestant{name: name, run: func(round int) (peer.Rows, error) { return p.SQL(c.statement(name, round)) }}
	}
	copyFor(eider)
	contestants, outcomes := []contestant{inSQL(eider, session)}, map[string]func() string{}
	if b.wants(pyiceberg) {
		copyFor(pyiceberg)
		p := b.pyiceberg(lake)
		contestants = append(contestants, contestant{name: pyiceberg, run: func(round int) (peer.Rows, error) { return p.Send(c.call("default."+pyiceberg, round)) }})
		outcomes[pyiceberg] = func() string { return pyiceberg }
	}
	if b.wants(trino) {
		copyFor(trino)
		contestants = append(contestants, inSQL(trino, b.trino(metadataFiles(session, append(sources, trino)...))))
		outcomes[trino] = func() string { // Its commits went to its own catalog.
			files := must(filepath.Glob(filepath.Join(lake, "default", trino, "metadata", "[0-9]*.metadata.json")))
			return "iceberg_scan(" + syntax.Quote(files[len(files)-1]) + ")"
		}
	}
	for _, name := range sqlEngines {
		if b.wants(name) {
			copyFor(name)
		}
	}
	for _, e := range b.engines(session, lake, lake) {
		contestants = append(contestants, changing(e.name, b.session(e), func(round int) string { return c.statement(e.name, round) }))
		outcomes[e.name] = func() string { return e.catalog + "." + e.name }
	}
	results, _ := b.race(c.work, contestants...)
	for name, table := range outcomes {
		if results[name].err == nil {
			expectSame("the tables of eider and "+name, checksum(session, eider), checksum(session, table()))
		}
	}
	b.report.faster(c.work, results[eider], results[pyiceberg], c.overPyiceberg)
	b.report.faster(c.work, results[eider], results[trino], c.overTrino)
	b.report.againstEngines(c.work, results[eider], results, c.overDuckDB)
}

func (b *bench) updateOneRow() {
	var keys peer.Rows
	where := func(round int) string { return "l_orderkey = " + keys[round][0] + " AND l_linenumber = 1" }
	b.raceChange(change{
		work: fmt.Sprintf("Update one row of SF%g `lineitem`", b.scale), table: "lineitem", overPyiceberg: 30, overTrino: 5, overDuckDB: 3,
		sources: func(session *peer.Process) []string {
			keys = sql(session, "SELECT o_orderkey FROM %s ORDER BY hash(o_orderkey) LIMIT %d", b.scanOf("orders"), b.rounds+1)
			return nil
		},
		statement: func(target string, round int) string {
			return "UPDATE " + target + " SET l_comment = 'changed' WHERE " + where(round)
		},
		call: func(target string, round int) peer.Call {
			return peer.Call{"call": "update", "table": target, "where": where(round), "column": "l_comment", "value": "changed"}
		},
	})
}

const mergeOrders = `MERGE INTO %s t USING changes_%d s ON t.o_orderkey = s.o_orderkey
	WHEN MATCHED THEN UPDATE SET o_custkey = s.o_custkey, o_orderstatus = s.o_orderstatus, o_totalprice = s.o_totalprice, o_orderdate = s.o_orderdate,
		o_orderpriority = s.o_orderpriority, o_clerk = s.o_clerk, o_shippriority = s.o_shippriority, o_comment = s.o_comment
	WHEN NOT MATCHED THEN INSERT (o_orderkey, o_custkey, o_orderstatus, o_totalprice, o_orderdate, o_orderpriority, o_clerk, o_shippriority, o_comment)
	VALUES (s.o_orderkey, s.o_custkey, s.o_orderstatus, s.o_totalprice, s.o_orderdate,
		s.o_orderpriority, s.o_clerk, s.o_shippriority, s.o_comment)`

// merge changes orders from all over the table with half of its rows, and adds the other half.
func (b *bench) merge() {
	rows := b.count(100_000)
	b.raceChange(change{
		work: fmt.Sprintf("MERGE of %s into SF%g `orders`", spell.Count(int64(rows), "row"), b.scale), table: "orders", overPyiceberg: 25, overTrino: 5, overDuckDB: 1,
		sources: func(session *peer.Process) (tables []string) {
			for round := range b.rounds + 1 {
				sql(session, `CREATE TABLE changes_%d AS
					SELECT * REPLACE (o_orderkey + row_number() OVER () %% 2 * (%[1]d + 1) * 10_000_000_000 AS o_orderkey, 'round %[1]d' AS o_comment)
					FROM (FROM %s ORDER BY hash(o_orderkey + %[1]d) LIMIT %[3]d)`, round, b.scanOf("orders"), rows)
				tables = append(tables, fmt.Sprint("changes_", round))
			}
			return tables
		},
		statement: func(target string, round int) string { return fmt.Sprintf(mergeOrders, target, round) },
		call: func(target string, round int) peer.Call {
			return peer.Call{"call": "upsert", "table": target, "source": fmt.Sprint("default.changes_", round), "key": "o_orderkey"}
		},
	})
}
