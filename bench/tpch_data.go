package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/syntax"
)

const tpchQueryCount = 22

var tpchTables = []string{"region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"}

// tpchLake returns the folder of a lake with the TPC-H tables, which nothing may change.
func (b *bench) tpchLake() string { return b.generated("tpch", "dbgen") }

// generated returns the folder of a lake with the tables that one of DuckDB's generators makes.
func (b *bench) generated(name, generator string) string {
	return b.kept(fmt.Sprintf("%s-%g", name, b.scale), func(dir string) {
		session := must(b.host.Eider(b.ctx, "--lake", dir))
		defer session.Close()
		generated := b.scratch("generated.duckdb") // A large scale would not fit in memory.
		sql(session, "ATTACH %s AS generated", syntax.Quote(generated))
		sql(session, "CALL %s(sf = %g, catalog = 'generated', schema = 'main')", generator, b.scale)
		for _, table := range sql(session, "SELECT table_name FROM duckdb_tables() WHERE database_name = 'generated'") {
			sql(session, "CREATE TABLE %s AS FROM generated.main.%[1]s", table[0])
		}
		sql(session, "DETACH generated")
		check(os.Remove(generated))
	})
}

// scanOf returns a table of the TPC-H lake as a table function that works in any lake.
func (b *bench) scanOf(table string) string {
	return "iceberg_scan(" + syntax.Quote(filepath.Join(b.tpchLake(), "default", table)) + ")"
}

// query is one of TPC-H's.
type query struct {
	name, text string
	columns    map[string][]string // that it reads, by table
	answer     peer.Rows           // nil at a scale for which DuckDB knows none
}

func (b *bench) tpchQueries(session *peer.Process) (queries []query) {
	columns := sql(session, "SELECT table_name, column_name FROM information_schema.columns WHERE table_catalog = 'lake' AND table_name IN ('%s')", strings.Join(tpchTables, "', '"))
	for _, row := range sql(session, `SELECT query_nr, query, answer FROM tpch_queries()
		LEFT JOIN (FROM tpch_answers() WHERE scale_factor = %g) USING (query_nr) ORDER BY query_nr`, b.scale) {
		if !slices.Contains(b.queries, row[0]) {
			continue
		}
		q := query{name: "Q" + row[0], text: strings.TrimRight(row[1], "; \n"), columns: map[string][]string{}, answer: parseAnswer(row[2])}
		tokens := must(syntax.Tokenize(q.text))
		for _, column := range columns {
			if tokens.Mentions(column[1]) {
				q.columns[column[0]] = append(q.columns[column[0]], column[1])
			}
		}
		queries = append(queries, q)
	}
	return queries
}

func (b *bench) tpchTitle() string {
	if len(b.queries) < tpchQueryCount {
		return fmt.Sprintf("TPC-H SF%g, only Q%s", b.scale, strings.Join(b.queries, ", Q"))
	}
	return fmt.Sprintf("TPC-H SF%g", b.scale)
}

// parseAnswer reads a header, and then rows whose values are set apart by |.
func parseAnswer(text string) peer.Rows {
	if text == "NULL" {
		return nil
	}
	rows := peer.Rows{}
	for _, line := range slices.Collect(strings.Lines(text))[1:] {
		row := strings.Split(strings.TrimSuffix(line, "\n"), "|")
		if slices.Equal(row, []string{""}) {
			row[0] = "NULL"
		}
		rows = append(rows, row)
	}
	return rows
}

var average, aliasInGroupBy = regexp.MustCompile(`avg\((\w+)\)`), regexp.MustCompile(`GROUP BY\s+supplier_no`)

// withDoubleAverages takes averages as DuckDB does. Trino and Spark would round them, and so choose other rows.
// Nor can Trino group by an alias, as Q15 does.
func (q query) withDoubleAverages() string {
	return aliasInGroupBy.ReplaceAllString(average.ReplaceAllString(q.text, "avg(CAST($1 AS double))"), "GROUP BY l_suppkey")
}

func (q query) forPyiceberg() peer.Call {
	columns := map[string][]string{}
	for table, names := range q.columns {
		columns["default."+table] = names
	}
	return peer.Call{"call": "query", "sql": q.text, "columns": columns}
}

func (q query) forIcebergGo(metadata map[string]string) peer.Call {
	columns := map[string][]string{}
	for table, names := range q.columns {
		columns[metadata[table]] = names
	}
	return peer.Call{"call": "scan", "columns_by_file": columns}
}
