package peers

import (
	"fmt"
	"slices"
	"testing"

	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
)

var (
	duckLakeDatabases = []string{"sqlite", "postgres", "duckdb"}

	eiderOnDuckLake = duckDBSQL.and(dialect{
		"merge":           plainSQL["merge"],
		"read past alone": duckDBSQL["read past"],
		"version":         "FROM shop.current_snapshot()",
		"versions":        "SELECT snapshot_id FROM shop.snapshots()",
		"lineage":         "SELECT id, _row_id FROM {t}",
		"sort":            "ALTER TABLE {t} SET SORTED BY ({order})",
		// The extension skips the files that lack a bucket, also when it has added that itself.
		"fill buckets": duckDBSQL["partition"],
	})
	extensionOnDuckLake = eiderOnDuckLake.and(dialect{
		"merge":           duckDBSQL["merge"],
		"read past alone": "",
		"lineage":         "SELECT id, rowid FROM {t}",
		"flush":           "CALL ducklake_flush_inlined_data('shop')",
		"compact":         "CALL ducklake_merge_adjacent_files('shop')",
		// It fails on inlined rows that lack a column, and leaves statistics that make its own filters miss rows.
		"compact deletes": "SET disabled_optimizers = 'statistics_propagation'; CALL ducklake_flush_inlined_data('shop'); CALL ducklake_rewrite_data_files('shop', delete_threshold => 0.01)",
		"expire":          "CALL ducklake_expire_snapshots('shop', older_than => now()); CALL ducklake_cleanup_old_files('shop', cleanup_all => true)",
		"remove orphans":  "CALL ducklake_delete_orphaned_files('shop', cleanup_all => true)",
	})
)

// sharingDuckLake returns eider and DuckDB, which both know one new DuckLake as shop. The one named makes it.
func sharingDuckLake(t *testing.T, database string, duckDBFirst bool) (eider, duck client) {
	t.Helper()
	_, eider, duck = commandingDuckLake(t, database, duckDBFirst)
	return eider, duck
}

// commandingDuckLake also returns the lake, for eider's commands.
func commandingDuckLake(t *testing.T, database string, duckDBFirst bool) (_ lake, eider, duck client) {
	t.Helper()
	l, where := lake{t: t, host: newHost(t)}, t.TempDir()+"/catalog.db"
	if database == "postgres" {
		where = testenv.Postgres(t)
	}
	attach := fmt.Sprintf("ATTACH %s AS shop (DATA_PATH %s)", syntax.Quote("ducklake:"+database+":"+where), syntax.Quote(t.TempDir()))
	eider, duck = l.eider(), l.bareDuckDB()
	order := []*client{&eider, &duck}
	if duckDBFirst {
		order = []*client{&duck, &eider}
	}
	for _, c := range order {
		if database == "duckdb" { // Only one process may have the file open.
			c.before, c.after = attach, "DETACH shop"
			c.run("SELECT 1")
		} else {
			c.run(attach)
		}
	}
	l.catalog = "ducklake:" + database + ":" + where
	return l, eider, duck
}

func TestDuckDBTakesTurnsOnADuckLake(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+max(*seeds, testenv.Scale(3, 9)); seed++ {
		database := duckLakeDatabases[seed%3]
		t.Run(fmt.Sprintf("seed %d, %s", seed, database), func(t *testing.T) {
			t.Parallel()
			eider, duck := sharingDuckLake(t, database, seed%2 == 0)
			[]client{eider, duck}[seed/2%2].run("CREATE TABLE shop.t " + historyColumns)
			h := newHistory(t, uint64(seed), player{eider, "eider", "shop.t", eiderOnDuckLake}, player{duck, "DuckDB", "shop.t", extensionOnDuckLake})
			h.rowIDs, h.transforms = map[string]string{}, []string{"region", "n", "bucket(3, id)", "day(seen)", "month(due)", "year(due)"}
			h.careless = "DuckDB"
			h.play(*steps)

			eider.run("CALL ducklake_to_iceberg('shop.t', 'lake')")
			rows := h.say(h.model, "read", "{filter}", "true")
			eider.expect("FROM lake.default.t", rows...)
			duck.expect("FROM iceberg_scan("+syntax.Quote(eider.metadataFile("t"))+")", rows...)
			if database != "duckdb" {
				raceWith(eider, duck, "shop.raced", "Failed to commit DuckLake transaction")
			}
		})
	}
}

// The extension keeps each row of these in its database, which has types of its own, until it is told to write files.
func TestDuckDBSharesEveryTypeOfADuckLake(t *testing.T) {
	t.Parallel()
	own := [][2]string{
		{"TINYINT", "-128"}, {"USMALLINT", "65535"}, {"UBIGINT", "18446744073709551615"}, {"TIMESTAMP_S", "'1969-12-31 23:59:59'"}, {"TIMESTAMP_MS", "'2026-01-05 09:00:00.001'"},
		{"TIMETZ", "'01:02:03+00'"}, {"INTERVAL", "'1 month 2 days 3.004 seconds'"}, {"JSON", `'{"a": 1}'`}, {"DATE", "'infinity'"},
	}
	all := slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return s.typ == "FIXED(2)" })
	for _, s := range own {
		all = append(all, sample{typ: s[0], value: s[1]})
	}
	for _, database := range duckLakeDatabases[:testenv.Scale(2, 3)] {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			eider, duck := sharingDuckLake(t, database, true)
			for i, s := range all {
				if s.typ == "VARIANT" && database == "duckdb" { // The extension cannot inline this one there, even by itself.
					continue
				}
				t.Run(s.typ, func(t *testing.T) {
					eider, duck, table := eider, duck, fmt.Sprint("type", i)
					eider.t, duck.t, s.neverNull = t, t, s.typ == "VARIANT"
					[]client{eider, duck}[i%2].run("CREATE TABLE shop." + table + " (id INT, c " + s.typ + ")")
					s.share("shop."+table, eider, duck, s.value)
					before := eider.run("FROM shop." + table)
					duck.run("CALL ducklake_flush_inlined_data('shop', table_name => '" + table + "')")
					eider.expect("FROM shop."+table, before...)
				})
			}
		})
	}
}

func TestDuckDBReadsAConversionFromIceberg(t *testing.T) {
	t.Parallel()
	eider, duck := sharingDuckLake(t, "sqlite", false)
	eider.run("CREATE TABLE t (id INT, region VARCHAR, amount DECIMAL(20, 2), due DATE) PARTITIONED BY (region)")
	for _, change := range changes {
		eider.run(change, "CALL iceberg_to_ducklake('t', 'shop')")
		for _, where := range filters {
			duck.expect("FROM shop.t WHERE "+where, eider.run("FROM t WHERE "+where)...)
		}
	}
	duck.run("DELETE FROM shop.t WHERE id < 20", "INSERT INTO shop.t (id) VALUES (50)", "CHECKPOINT shop")
	eider.expect("SELECT count(*) > 20 FROM t", "true") // The clean-up has left the files that Iceberg still needs.
	eider.run("CALL ducklake_to_iceberg('shop.t', 'lake.default.back')")
	eider.expect("FROM back", duck.run("FROM shop.t")...)
}

func TestDuckDBSharesTheViewsOfADuckLake(t *testing.T) {
	t.Parallel()
	eider, duck := sharingDuckLake(t, "sqlite", true)
	eider.run("CREATE SCHEMA shop.s", "CREATE TABLE shop.s.t AS SELECT 7 AS id", "CREATE VIEW shop.s.ours (half) AS SELECT id // 2 FROM shop.s.t")
	duck.run("CREATE VIEW shop.theirs (less) AS SELECT half - 1 FROM shop.s.ours")
	for _, c := range []client{eider, duck} {
		c.expect("SELECT half, less FROM shop.s.ours, shop.theirs", "3|2")
	}
}
