package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/spell"
)

const createEvents = "CREATE TABLE %s (id BIGINT, name STRING)"

func insertion(table string, id int) string {
	return fmt.Sprintf("INSERT INTO %s VALUES (%d, 'event')", table, id)
}

func insertEvent(session *peer.Process, table string, id int) error {
	_, err := session.SQL(insertion(table, id))
	return err
}

// expectEvents checks that each event has come, in a snapshot of its own that is still there.
func expectEvents(session *peer.Process, table string, count int) {
	n := strconv.Itoa(count)
	expectSame(table+" and what was inserted", sql(session, `SELECT count(*), count(DISTINCT id), (SELECT count(*) FROM "%s$snapshots") FROM %[1]s`, table), peer.Rows{{n, n, n}})
}

func (b *bench) inserts() {
	lake, count := b.scratch("lake"), b.count(200)
	session := b.eider(lake)
	inserting := func(name, catalog string, insert func(table string, id int) error) contestant {
		var (
			table  string
			tables int
			err    error
		)
		return contestant{
			name: name,
			before: func() {
				table, tables = fmt.Sprint(name, "_", tables), tables+1
				sql(session, createEvents, catalog+"."+table)
			},
			run: func(int) (peer.Rows, error) {
				for id := 0; id < count && err == nil; id++ {
					err = insert(table, id)
				}
				return nil, err
			},
			after: func() {
				if n := strconv.Itoa(count); err == nil && catalog != "lake" { // A DuckLake's snapshots are not a table's.
					expectSame(table+" and what was inserted", sql(session, "SELECT count(*), count(DISTINCT id) FROM %s.%s", catalog, table), peer.Rows{{n, n}})
				} else if err == nil {
					expectEvents(session, table, count)
				}
			},
		}
	}
	contestants := []contestant{inserting(eider, "lake", func(table string, id int) error { return insertEvent(session, table, id) })}
	if b.wants(pyiceberg) {
		p := b.pyiceberg(lake)
		contestants = append(contestants, inserting(pyiceberg, "lake", func(table string, id int) error {
			_, err := p.Send(peer.Call{"call": "append", "table": "default." + table, "rows": []any{map[string]any{"id": id, "name": "event"}}, "hold": true})
			return err
		}))
	}
	sql(session, createEvents, "first") // It makes the schema.
	for _, e := range b.engines(session, lake, lake) {
		p := b.session(e)
		contestants = append(contestants, inserting(e.name, e.catalog, func(table string, id int) error { return insertEvent(p, table, id) }))
	}
	work := spell.Count(int64(count), "one-row INSERT")
	results, _ := b.race(work, contestants...)
	b.report.faster(work, results[eider], results[pyiceberg], 15)
	b.report.againstEngines(work, results[eider], results, 3)
}

// longHistory lets the commits around the 2,000th of one table take turns with those around the 20th of another.
func (b *bench) longHistory() {
	const early, around = 20, 10
	lake := b.scratch("lake")
	late, session := max(early, b.count(2000)), b.eider(lake)
	tables := map[string]int{"young": early, "aged": late}
	for table, commits := range tables {
		sql(session, createEvents, table)
		for id := range commits - around - 1 {
			check(insertEvent(session, table, id))
		}
	}
	times := map[string][]time.Duration{}
	for offset := -around - 1; offset < around; offset++ {
		for table, commits := range tables {
			start := time.Now()
			check(insertEvent(session, table, commits+offset))
			times[table] = append(times[table], time.Since(start))
		}
	}
	expectEvents(session, "aged", late+around)
	b.report.atMost("Commit number "+spell.Number(int64(late))+", all snapshots kept",
		result{median: median(times["aged"])}, result{name: "number 20", median: median(times["young"])}, 3)

	oneMore := func(round int) string { return insertion("aged", late+around+round) }
	contestants := []contestant{changing(eider, session, oneMore)}
	for _, e := range b.engines(session, lake, lake) {
		contestants = append(contestants, changing(e.name, b.session(e), oneMore))
	}
	work := "One more commit to that table"
	results, _ := b.race(work, contestants...)
	b.report.againstEngines(work, results[eider], results, 3)
}
