package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/spell"
)

// prunable is a query that metadata can answer, or spare most of a table.
type prunable struct {
	name, text string
	columns    string  // the ids of those of events that it names
	mostBytes  float64 // as a share of those columns'
}

var prunables = []prunable{
	{"count", "SELECT count(*) FROM events", "[1]", 0.01},
	{"least and greatest", "SELECT min(ts), max(ts) FROM events", "[2]", 0.01},
	{"newest ten", "SELECT * FROM events ORDER BY ts DESC LIMIT 10", "[1, 2, 3, 4]", 0.01},
	{"join on a key", "SELECT count(*), sum(amount) FROM events JOIN flagged USING (id) WHERE flagged.state = 'open'", "[1, 4]", 0.01},
	{"join on a day", "SELECT count(*), sum(amount) FROM events JOIN days ON CAST(ts AS DATE) = d WHERE holiday", "[2, 4]", 0.01},
	{"last hour", "SELECT count(*), sum(amount) FROM events WHERE ts >= (SELECT max(ts) FROM events) - INTERVAL '1 hour'", "[2, 4]", 0.02},
}

var prunedTables = []string{"events", "flagged", "days"}

// makeEvents writes a file for each day. The open flags lie in one of them, and two days are holidays.
func makeEvents(session *peer.Process, rows, days int) {
	perDay := rows / days
	sql(session, `CREATE TABLE events PARTITIONED BY (day(ts)) AS SELECT id, TIMESTAMP '2020-01-01' + to_microseconds(id * (86_400_000_000 // %d) + (hash(id) %% 1000)::BIGINT) AS ts,
		'kind ' || hash(id + 1) %% 20 AS kind, (hash(id + 2) %% 100_000)::BIGINT AS amount FROM range(%d) r(id)`, perDay, perDay*days)
	sql(session, `CREATE TABLE flagged AS SELECT %d + 7 * n AS id, 'open' AS state FROM range(50) r(n)
		UNION ALL SELECT (hash(n) %% %d)::BIGINT, 'closed' FROM range(950) r(n)`, days/2*perDay+perDay/4, perDay*days)
	sql(session, "CREATE TABLE days AS SELECT DATE '2020-01-01' + n::INTEGER AS d, n IN (1, %d) AS holiday FROM range(%d) r(n)", days-2, days)
}

func (b *bench) pruning() {
	days := max(20, b.count(2000))
	lake := b.kept(fmt.Sprint("events-", days), func(dir string) { makeEvents(b.hold(b.host.Eider(b.ctx, "--lake", dir)), 5000*days, days) })
	session, bare := b.eider(lake), b.bare()
	for _, table := range prunedTables {
		must(bare.Send("CREATE VIEW " + table + " AS FROM " + parquetOf(session, table)))
	}
	entrants := []entrant{running(eider, session, unchanged), func(q query) contestant { return sends(duckDB, bare, asText(q.text)) }}
	entrants = append(entrants, b.queriesOn(b.engines(b.eider(lake), lake, lake, duckLake, spark))...)
	var queries []query
	for _, p := range prunables {
		queries = append(queries, query{name: p.name, text: p.text})
	}
	work, product := fmt.Sprintf("%s in %s", spell.Count(int64(5000*days), "row"), spell.Count(int64(days), "local file")), 1.0
	totals := b.raceQueries(queries, entrants, func(q query, results map[string]result, _ peer.Rows) {
		b.report.faster(work+": "+q.name, results[eider], results[duckDB], 0)
		product *= results[duckDB].median.Seconds() / results[eider].median.Seconds()
	})
	mean := math.Pow(product, 1/float64(len(queries)))
	b.report.add(work+": the geometric mean", "", duckDB, leadOf(mean), "at least 10 × faster", mean >= 10)
	b.report.againstEngines(work+": all six", totals[eider], totals, 1)
	b.raceReaders(work, session, queries, prunedTables)
}

func (b *bench) pruningOnS3() {
	days := max(20, b.count(365))
	store := b.s3Store()
	lake := b.kept(store.unique(fmt.Sprint("events-", days)), func(dir string) {
		makeEvents(b.hold(b.host.Eider(b.ctx, "--lake", dir, "--warehouse", store.folder(fmt.Sprint("events-", days)))), 5480*days, days)
	})
	session, proxy := b.eider(lake), b.behindProxy(store, 0)
	for i, p := range prunables {
		whole := must(strconv.ParseFloat(sql(session, `SELECT sum(list_sum([column_sizes[id] FOR id IN %s])) FROM "events$files"`, p.columns)[0][0], 64))
		before := proxy.parquetBytes.Load()
		answer := sql(b.hold(b.host.Eider(b.ctx, "--lake", lake, "--cache-dir", b.scratch(fmt.Sprint("cold-", i)))), "%s", p.text)
		fetched := proxy.parquetBytes.Load() - before
		expectSame(p.name+": with skipping and without", answer, withoutSkipping(session, p.text))
		share := float64(fetched) / whole
		b.report.add(fmt.Sprintf("%s over %d days, cold on S3: %s", spell.Count(int64(5480*days), "row"), days, p.name), spell.Size(fetched), "its columns: "+spell.Size(int64(whole)),
			fmt.Sprintf("%.2f%%", 100*share), fmt.Sprintf("at most %g%%", 100*p.mostBytes), share <= p.mostBytes)
	}
}

func withoutSkipping(session *peer.Process, query string) peer.Rows {
	sql(session, "SET eider_skipping = false")
	defer sql(session, "RESET eider_skipping")
	return sql(session, "%s", query)
}

// zOrder counts the files that a filter on either column reads: one of a value, and one of a fiftieth of the values.
func (b *bench) zOrder() {
	const files, filters = 256, 50
	rows, session := max(256_000, b.count(5_000_000)), b.eider(b.scratch("lake"))
	sql(session, `CREATE TABLE t AS SELECT (hash(id) %% 1_000_000)::BIGINT AS a, (pow(hash(id + %d) %% 1_000_000 / 1e6, 3) * 1e9)::BIGINT AS b, md5(id::VARCHAR) AS note
		FROM range(%[1]d) r(id)`, rows)
	sql(session, "OPTIMIZE t ZORDER BY (a, b)") // It gives the size of the rows in that order.
	size := must(strconv.ParseInt(sql(session, `SELECT sum(file_size_in_bytes) FROM "t$files"`)[0][0], 10, 64))
	sql(session, "ALTER TABLE t SET TBLPROPERTIES ('write.target-file-size-bytes' = '%d')", size/files)
	sql(session, "OPTIMIZE t ZORDER BY (a, b)")
	total := must(strconv.Atoi(sql(session, `SELECT count(*) FROM "t$files"`)[0][0]))
	for _, column := range []string{"a", "b"} {
		ends := sql(session, "SELECT min(%s), max(%[1]s) FROM (SELECT %[1]s, ntile(%d) OVER (ORDER BY %[1]s) AS part FROM t) GROUP BY part", column, filters)
		for _, form := range []struct{ name, condition string }{{"one value", "%[1]s = %[2]s"}, {"2% of the values", "%s BETWEEN %s AND %s"}} {
			kept := 0
			for _, end := range ends {
				explained := sql(session, "EXPLAIN FROM t WHERE "+form.condition, column, end[0], end[1])
				_, count, _ := strings.Cut(explained[len(explained)-1][1], "  files: ")
				kept += must(strconv.Atoi(strings.Fields(count)[0]))
			}
			share := float64(kept) / float64(len(ends)*total)
			b.report.add(fmt.Sprintf("After Z-order, a filter for %s of %s, on average", form.name, column), fmt.Sprintf("%.1f files", float64(kept)/float64(len(ends))),
				spell.Count(int64(total), "file"), fmt.Sprintf("%.1f%%", 100*share), "at most 15%", share <= 0.15)
		}
	}
}
