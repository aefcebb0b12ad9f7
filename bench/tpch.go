package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/eider-lake/eider/bench/peer"
)

// entrant makes a contestant for each query.
type entrant func(q query) contestant

func running(name string, p *peer.Process, text func(query) string) entrant {
	return func(q query) contestant { return runs(name, p, text(q)) }
}

func runs(name string, p *peer.Process, statement string) contestant {
	return contestant{name: name, run: func(int) (peer.Rows, error) { return p.SQL(statement) }}
}

func sends(name string, p *peer.Process, request any) contestant {
	return contestant{name: name, run: func(int) (peer.Rows, error) { return p.Send(request) }}
}

func unchanged(q query) string { return q.text }

// raceQueries returns the sums of each entrant's medians. It shows each query's outcome to inspect.
func (b *bench) raceQueries(queries []query, entrants []entrant, inspect func(query, map[string]result, peer.Rows)) map[string]result {
	totals := map[string]result{}
	for _, q := range queries {
		var contestants []contestant
		for _, enter := range entrants {
			contestants = append(contestants, enter(q))
		}
		results, answer := b.race(q.name, contestants...)
		inspect(q, results, answer)
		for name, r := range results {
			totals[name] = result{name, totals[name].median + r.median, cmp.Or(totals[name].err, r.err)}
		}
	}
	return totals
}

func checkPublishedAnswer(q query, _ map[string]result, answer peer.Rows) {
	if q.answer != nil {
		expectSame(q.name+": eider and tpch_answers", answer, q.answer)
	}
}

// bareOver starts DuckDB with a view of each TPC-H table's files.
func (b *bench) bareOver(session *peer.Process) *peer.Process {
	bare := b.bare()
	for _, table := range tpchTables {
		must(bare.Send("CREATE VIEW " + table + " AS FROM " + parquetOf(session, table)))
	}
	return bare
}

func (b *bench) tpch() {
	lake := b.tpchLake()
	session := b.eider(lake)
	bare, metadata := b.bareOver(session), metadataFiles(session, tpchTables...)
	entrants := []entrant{running(eider, session, unchanged), func(q query) contestant { return sends(duckDB, bare, asText(q.text)) }}
	if b.wants(pyiceberg) {
		p := b.pyiceberg(lake)
		entrants = append(entrants, func(q query) contestant { return sends(pyiceberg, p, q.forPyiceberg()) })
	}
	if b.wants(icebergGo) {
		b.build(peer.IcebergGo)
		p := b.hold(b.host.IcebergGo(b.ctx))
		entrants = append(entrants, func(q query) contestant {
			c := sends(icebergGo, p, q.forIcebergGo(metadata))
			c.answerless = true
			return c
		})
	}
	if b.wants(trino) {
		entrants = append(entrants, running(trino, b.trino(metadata), query.withDoubleAverages))
	}
	entrants = append(entrants, b.queriesOn(b.engines(b.eider(lake), lake, lake))...)

	var worst worst
	totals := b.raceQueries(b.tpchQueries(session), entrants, func(q query, results map[string]result, answer peer.Rows) {
		checkPublishedAnswer(q, results, answer)
		worst.note(q, results[eider], results[duckDB], 20*time.Millisecond)
	})
	work := b.tpchTitle()
	b.report.atMost(work, totals[eider], totals[duckDB], 1.05)
	b.report.add("Its worst query, "+worst.name, worst.ours.String(), duckDB+": "+worst.other.String(),
		fmt.Sprintf("%.2f × plus 20 ms", worst.ratio), "at most 1.3 × plus 20 ms", worst.ratio <= 1.3)
	b.report.faster(work, totals[eider], totals[pyiceberg], 1)
	b.report.faster(work+"; the rival only reads the columns", totals[eider], totals[icebergGo], 1)
	b.report.faster(work, totals[eider], totals[trino], 1)
	b.report.againstEngines(work, totals[eider], totals, 1)
	b.raceReaders(work, session, b.tpchQueries(session), tpchTables)
}

// worst is the query on which eider is furthest behind another contestant.
type worst struct {
	name        string
	ours, other result
	ratio       float64
}

func (w *worst) note(q query, ours, other result, allowance time.Duration) {
	if ratio := (ours.median - allowance).Seconds() / other.median.Seconds(); w.name == "" || ratio > w.ratio {
		*w = worst{q.name, ours, other, ratio}
	}
}

// deleted picks one row in twenty of lineitem, from all over the table.
const deleted = "hash(l_orderkey, l_linenumber) % 20 = 0"

func (b *bench) tpchWithDeletes() {
	const clean = "the clean table"
	whole := b.eider(b.tpchLake())
	lake := b.kept(fmt.Sprintf("tpch-%g-deletes", b.scale), func(dir string) {
		session := b.copyTPCH("--lake", dir)
		sql(session, "DELETE FROM lineitem WHERE %s", deleted)
	})
	judge := b.bareOver(whole)
	must(judge.Send("CREATE OR REPLACE VIEW lineitem AS FROM " + parquetOf(whole, "lineitem") + " WHERE NOT " + deleted))
	entrants := []entrant{running(eider, b.eider(lake), unchanged), func(q query) contestant {
		c := runs(clean, whole, q.text)
		c.answerless = true
		return c
	}}
	entrants = append(entrants, b.queriesOn(b.engines(b.eider(lake), lake, lake))...)
	var worst worst
	totals := b.raceQueries(b.tpchQueries(whole), entrants, func(q query, results map[string]result, answer peer.Rows) {
		worst.note(q, results[eider], results[clean], 0)
		expectSame(q.name+": eider and "+duckDB, answer, must(judge.Send(asText(q.text))))
	})
	work := b.tpchTitle() + ", 5% of `lineitem` deleted"
	b.report.atMost(work, totals[eider], totals[clean], 1.20)
	b.report.atMost("Its worst query, "+worst.name, worst.ours, worst.other, 1.3)
	b.report.againstEngines(work, totals[eider], totals, 1)
}

// copyTPCH returns a session in another lake, to which it has copied the tables.
func (b *bench) copyTPCH(flags ...string) *peer.Process {
	session := b.hold(b.host.Eider(b.ctx, flags...))
	for _, table := range tpchTables {
		sql(session, "CREATE TABLE %s AS FROM %s", table, b.scanOf(table))
	}
	return session
}
