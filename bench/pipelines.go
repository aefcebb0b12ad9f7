package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// The views are TPC-H's Q1 and Q3, without their order and limit.
var views = [][2]string{
	{"Q1", `SELECT l_returnflag, l_linestatus, sum(l_quantity) AS sum_qty, sum(l_extendedprice) AS sum_base_price, sum(l_extendedprice * (1 - l_discount)) AS sum_disc_price,
		sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS sum_charge, avg(l_quantity) AS avg_qty, avg(l_extendedprice) AS avg_price, avg(l_discount) AS avg_disc, count(*) AS count_order
		FROM lineitem WHERE l_shipdate <= DATE '1998-09-02' GROUP BY l_returnflag, l_linestatus`},
	{"Q3", `SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority FROM customer, orders, lineitem
		WHERE c_mktsegment = 'BUILDING' AND c_custkey = o_custkey AND l_orderkey = o_orderkey AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
		GROUP BY l_orderkey, o_orderdate, o_shippriority`},
}

// refresh changes the tables as TPC-H's own refresh functions do: the oldest 0.1% of the orders go, with their items, and as many new ones come.
func (b *bench) refresh() {
	session := b.eider(b.scratch("lake"))
	for _, table := range []string{"customer", "orders", "lineitem"} {
		sql(session, "CREATE TABLE %s AS FROM %s", table, b.scanOf(table))
	}
	keys, changes := int64(6_000_000*b.scale), int64(0)
	renew := func() {
		changes++
		for table, key := range map[string]string{"orders": "o_orderkey", "lineitem": "l_orderkey"} {
			sql(session, "UPDATE %s SET %s = %[2]s + %d WHERE %[2]s <= %[4]d", table, key, keys, changes*keys/1000)
		}
	}
	for _, view := range views {
		refreshing := func(name, statement string) contestant {
			return contestant{name: name, run: func(int) (peer.Rows, error) {
				outcome, err := session.SQL(statement)
				if err == nil && outcome[0][0] != name {
					err = fmt.Errorf("the refresh of %s was not %s: %q", view[0], name, outcome[0])
				}
				return nil, err
			}}
		}
		sql(session, "CREATE MATERIALIZED VIEW %s AS %s", view[0], view[1])
		sql(session, "CREATE MATERIALIZED VIEW whole_%s AS %s", view[0], view[1])
		ours := refreshing("incremental", "REFRESH MATERIALIZED VIEW "+view[0])
		ours.before = renew
		ours.after = func() {
			expectSame(view[0]+" and its view", sql(session, "FROM %s", view[0]), sql(session, "%s", view[1]))
		}
		work := fmt.Sprintf("Refresh %s at SF%g, after 0.1%% of the rows changed", view[0], b.scale)
		results, _ := b.race(work, ours, refreshing("full", "REFRESH MATERIALIZED VIEW whole_"+view[0]+" FULL"))
		b.report.faster(work, results["incremental"], results["full"], 10)
	}
}

func (b *bench) copyInto() {
	const fresh, rowsInFresh, other = 10, 1000, "listing, and loading those"
	session, folder, loaded := b.eider(b.scratch("lake")), b.scratch("raw"), b.count(100_000)
	check(os.Mkdir(folder, 0o755))
	written := 0
	add := func(files, rows int) (paths []string) {
		for range files {
			written++
			path := fmt.Sprintf("%s/%07d.csv", folder, written)
			check(os.WriteFile(path, []byte("id,name\n"+repeated(rows, "%[1]d,event\n", "")), 0o644))
			paths = append(paths, syntax.Quote(path))
		}
		return paths
	}
	add(loaded, 1)
	sql(session, createEvents, "once")
	sql(session, createEvents, "plain")
	statement := "COPY INTO once FROM " + syntax.Quote(folder)
	sql(session, "%s", statement)
	var latest []string
	ours := contestant{name: eider, before: func() { latest = add(fresh, rowsInFresh) }, run: func(int) (peer.Rows, error) {
		files, err := session.SQL(statement)
		return peer.Rows{{strconv.Itoa(len(files) * rowsInFresh)}}, err
	}}
	work := fmt.Sprintf("COPY INTO of %d new files, with %s loaded", fresh, spell.Number(int64(loaded)))
	results, _ := b.race(work, ours, contestant{name: other, run: func(int) (peer.Rows, error) {
		sql(session, "SELECT count(*) FROM glob(%s)", syntax.Quote(folder+"/**"))
		return session.SQL("INSERT INTO plain FROM read_csv([" + strings.Join(latest, ", ") + "])")
	}})
	b.report.atMost(work, results[eider], results[other], 2)
}

func (b *bench) clone() {
	const other = "a one-row INSERT"
	lake, files := b.scratch("lake"), b.count(100_000)
	b.claimFiles(lake, files)
	session, metadata := b.eider(lake), filepath.Join(lake, "default", "t", "metadata", manyName)
	check(os.Rename(filepath.Join(lake, manyName), metadata))
	sql(session, "DROP TABLE t")
	sql(session, "CALL register_table('many', %s)", syntax.Quote(metadata))
	sql(session, "CALL claim_table('many')")
	sql(session, createEvents, "events")
	work := "Clone a table of " + spell.Count(int64(files), "file")
	results, _ := b.race(work,
		changing(eider, session, func(round int) string { return fmt.Sprintf("CREATE TABLE clone_%d CLONE many", round) }),
		changing(other, session, func(round int) string { return insertion("events", round) }))
	expectSame("a clone's files and its original's", sql(session, `SELECT count(*) FROM "clone_0$files"`), peer.Rows{{strconv.Itoa(files)}})
	b.report.atMost(work, results[eider], results[other], 3)
}
