package main

import (
	"fmt"

	"github.com/eider-lake/eider/bench/peer"
)

// The rivals that read Iceberg tables by their metadata files, and run only some queries.
const (
	polars     = "polars"
	clickhouse = "clickhouse"
)

// raceReaders races each of them on those queries to which it gives eider's answer.
func (b *bench) raceReaders(work string, session *peer.Process, queries []query, tables []string) {
	for _, name := range []string{polars, clickhouse} {
		if !b.wants(name) {
			continue
		}
		metadata, rival := metadataFiles(session, tables...), b.hold(b.readers())
		call := func(q query) peer.Call {
			return peer.Call{"call": name + "_query", "sql": q.withDoubleAverages(), "metadata": metadata}
		}
		var able []query
		for _, q := range queries {
			if err := catch(func() { expectSame(name, sql(session, "%s", q.text), must(rival.Send(call(q)))) }); err == nil {
				able = append(able, q)
			} else {
				fmt.Fprintf(b.log, "%s: %s %s\n", q.name, name, result{err: err})
			}
		}
		entrants := []entrant{running(eider, session, unchanged), func(q query) contestant { return sends(name, rival, call(q)) }}
		totals := b.raceQueries(able, entrants, func(query, map[string]result, peer.Rows) {})
		b.report.faster(fmt.Sprintf("%s: the %d of %d queries that the rival answers", work, len(able), len(queries)), totals[eider], totals[name], 0)
	}
}
