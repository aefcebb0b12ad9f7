package peers

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/testenv"
)

// spark starts Spark with what eider connect prints, its placeholders filled in.
func (l lake) spark(more ...string) client {
	t := l.t
	t.Helper()
	python, jars := testenv.Spark(t)
	settings, err := l.host.Connect(t.Context(), "spark", l.flags()...)
	check(t, err)
	settings = strings.NewReplacer("<client_id>:<client_secret>", l.credential, "<password>", os.Getenv("POSTGRES_PASSWORD")).Replace(settings)
	settings += "spark.driver.extraJavaOptions=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n" // A short run is over before more would pay.
	settings += "spark.testing=true\n"                                                     // It lets Spark remove young orphans.
	settings += strings.Join(more, "\n")
	return started(t, func() (*peer.Process, error) { return l.host.Spark(context.Background(), python, jars, settings) })
}

// sparkSQL is what eider takes in Spark's spelling.
var sparkSQL = plainSQL.and(dialect{
	"overwrite":         "INSERT OVERWRITE TABLE {t} SELECT * FROM {t} WHERE id % 4 <> 1",
	"remove orphans":    "CALL system.remove_orphan_files(table => '{t}', older_than => TIMESTAMP '{now}')",
	"read past":         "SELECT * FROM {t} FOR VERSION AS OF {version}",
	"read tag":          "SELECT * FROM {t} FOR VERSION AS OF '{name}'",
	"lineage":           "SELECT id, _row_id, _last_updated_sequence_number FROM {t}",
	"partition":         "ALTER TABLE {t} {one}",
	"sort":              "ALTER TABLE {t} WRITE ORDERED BY {order}",
	"tag":               "ALTER TABLE {t} CREATE TAG {name}",
	"branch":            "ALTER TABLE {t} CREATE BRANCH {name}",
	"insert in branch":  "INSERT INTO {t}.branch_{name} (id, n, region, amount, seen, due) VALUES {rows}",
	"publish":           "CALL system.fast_forward('{t}', 'main', '{name}')",
	"roll back":         "CALL system.rollback_to_snapshot('{t}', {version})",
	"compact":           "CALL system.rewrite_data_files(table => '{t}', options => map('rewrite-all', 'true'))",
	"compact manifests": "CALL system.rewrite_manifests('{t}')",
	"expire":            "CALL system.expire_snapshots(table => '{t}', older_than => TIMESTAMP '2200-01-01 00:00:00', retain_last => 3)",
})

var eiderOnIceberg = sparkSQL.and(dialect{
	"version":  "SELECT snapshot_id FROM {t}.refs WHERE name = 'main'",
	"versions": "SELECT snapshot_id FROM {t}.snapshots",
})

var sparkAlone = dialect{
	"compact deletes": "CALL system.rewrite_position_delete_files(table => '{t}', options => map('rewrite-all', 'true'))",
	"remove orphans":  "CALL system.remove_orphan_files(table => '{t}', older_than => TIMESTAMP '{now}', prefix_listing => true)",
	"analyze":         "CALL system.compute_table_stats('{t}')",
}

func icebergProperties(version int, mode string) string {
	return fmt.Sprintf("('format-version' = '%d', 'write.delete.mode' = '%s', 'write.update.mode' = '%[2]s', 'write.merge.mode' = '%[2]s')", version, mode)
}

// sparkHistory has one of the two make a table, and both take turns on it.
func sparkHistory(l lake, spark client, seed, version int, mode string) {
	l.beside(spark, fmt.Sprintf("seed %d, version %d, %s", seed, version, mode), func(l lake, eider, spark client) {
		table := fmt.Sprint("sales.history", seed)
		if seed%2 == 0 {
			eider.run("CREATE TABLE " + table + historyColumns + " WITH " + icebergProperties(version, mode))
		} else {
			columns := strings.NewReplacer("VARCHAR", "STRING", "TIMESTAMP", "TIMESTAMP_NTZ").Replace(historyColumns)
			spark.run("CREATE TABLE " + table + columns + " TBLPROPERTIES " + icebergProperties(version, mode))
		}
		h := newHistory(l.t, uint64(seed), player{eider, "eider", table, eiderOnIceberg}, player{spark, "Spark", table, sparkSQL.and(sparkAlone)})
		if version == 3 {
			h.rowIDs = map[string]string{}
		}
		h.play(*steps)
		l.expectSound(table)
	})
}

// sparkHistories go through both format versions and both write modes in every four.
func sparkHistories(l lake, spark client, first, count int) {
	for seed := *firstSeed + first; seed < *firstSeed+first+max(*seeds, count); seed++ {
		sparkHistory(l, spark, seed, 3-seed/2%2, []string{"merge-on-read", "copy-on-write"}[(seed+seed/4)%2])
	}
}

// Each Spark takes long to start, so one serves all the tests of its kind of catalog.
func TestSparkThroughTheServer(t *testing.T) {
	t.Parallel()
	l := servedWithUsers(t)
	spark := l.spark()
	sparkHistories(l, spark, 0, testenv.Scale(1, 4))
	l.beside(spark, "grants", sparkUnderGrants)
	l.beside(spark, "views", shareViews)
	l.beside(spark, "variants", sparkVariants)
	l.beside(spark, "racing", func(_ lake, eider, spark client) { raceWith(eider, spark, "sales.raced", "ValidationException") })
}

func TestSparkSharesTheCatalog(t *testing.T) {
	testenv.FullOnly(t)
	t.Parallel()
	for i, open := range []func(*testing.T) lake{inPostgres(1), inPostgresOnDisk, inSQLite} {
		t.Run([]string{"PostgreSQL and S3", "PostgreSQL and disk", "SQLite"}[i], func(t *testing.T) {
			l := open(t)
			spark := l.spark()
			sparkHistories(l, spark, 4+2*i, 2-i/2)
			l.beside(spark, "racing", func(_ lake, eider, spark client) { raceWith(eider, spark, "sales.raced", "ValidationException") })
			if strings.HasPrefix(l.catalog, "postgres") {
				l.beside(spark, "views", shareViews)
			}
		})
	}
}

func sparkUnderGrants(l lake, _, spark client) {
	l.owner.run("CREATE SCHEMA hr", "CREATE TABLE hr.pay AS SELECT 1 AS id")
	spark.refuse("SELECT * FROM hr.pay", "ana has no select privilege")
	l.owner.run("GRANT SELECT ON TABLE hr.pay TO ana")
	spark.refuse("INSERT INTO hr.pay VALUES (2)", "access denied")
	spark.refuse("ALTER TABLE hr.pay ADD COLUMN n INT", "ana has no modify privilege")
	spark.refuse("CREATE TABLE hr.more (id INT)", "forbidden")
	spark.expect("SELECT * FROM hr.pay", "1")
	spark.expect("SELECT count(*) FROM hr.pay.snapshots", "1")
}
