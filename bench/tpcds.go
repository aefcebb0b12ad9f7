package main

import (
	"fmt"
	"strings"

	"github.com/eider-lake/eider/bench/peer"
)

func (b *bench) tpcds() {
	lake := b.generated("tpcds", "dsdgen")
	session, bare := b.eider(lake), b.bare()
	for _, table := range sql(session, "SHOW TABLES") {
		must(bare.Send("CREATE VIEW " + table[0] + " AS FROM " + parquetOf(session, table[0])))
	}
	var queries []query
	for _, row := range sql(session, "SELECT query_nr, query FROM tpcds_queries() ORDER BY 1 LIMIT %d", b.count(99)) {
		queries = append(queries, query{name: "Q" + row[0], text: strings.TrimRight(row[1], "; \n")})
	}
	entrants := []entrant{running(eider, session, unchanged), func(q query) contestant { return sends(duckDB, bare, asText(q.text)) }}
	for _, enter := range b.queriesOn(b.engines(b.eider(lake), lake, lake, duckLake, spark)) {
		entrants = append(entrants, func(q query) contestant {
			c := enter(q)
			c.answerless = true // Its older DuckDB breaks the ties under a LIMIT otherwise.
			return c
		})
	}
	totals := b.raceQueries(queries, entrants, func(query, map[string]result, peer.Rows) {})
	work := fmt.Sprintf("TPC-DS SF%g, %d queries", b.scale, len(queries))
	b.report.atMost(work, totals[eider], totals[duckDB], 1.05)
	b.report.againstEngines(work, totals[eider], totals, 1)
}
