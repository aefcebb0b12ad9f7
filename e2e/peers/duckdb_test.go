package peers

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/testenv"
)

func (l lake) bareDuckDB() client {
	l.t.Helper()
	python := testenv.DuckDB(l.t)
	return started(l.t, func() (*peer.Process, error) { return l.host.DuckDB(context.Background(), python) })
}

// duckDB runs the script that eider connect prints, its placeholders filled in.
func (l lake) duckDB() client {
	l.t.Helper()
	script, err := l.host.Connect(l.t.Context(), "duckdb", l.flags()...)
	check(l.t, err)
	id, secret, _ := strings.Cut(l.credential, ":")
	duck := l.bareDuckDB()
	duck.run(strings.NewReplacer("<client_id>", id, "<client_secret>", secret).Replace(script))
	return duck
}

var duckDBSQL = plainSQL.and(dialect{
	"read past": "FROM {t} AT (VERSION => {version})",
	"partition": "ALTER TABLE {t} {all}",
	// The extensions take one UPDATE or DELETE in a MERGE.
	"merge": `DELETE FROM {t} WHERE id IN (SELECT id FROM (VALUES {keys}) v (id, amount) WHERE amount < 0);` +
		strings.Replace(plainSQL["merge"], "WHEN MATCHED AND s.amount < 0 THEN DELETE", "", 1),
})

func TestDuckDBThroughTheServer(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+max(*seeds, testenv.Scale(2, 8)); seed++ {
		version, open := 2+seed%2, []func(*testing.T) lake{servedFromDisk, servedWithUsers}[(seed+seed/2)%2]
		t.Run(fmt.Sprintf("seed %d, version %d", seed, version), func(t *testing.T) {
			t.Parallel()
			l := open(t)
			eider, duck := l.eider(), l.duckDB()
			duck.run("SET unsafe_iceberg_ignore_sort_order = true") // It cannot sort what it updates.
			[]client{eider, duck}[seed/4%2].run(fmt.Sprintf("CREATE TABLE lake.sales.t %s WITH ('format-version' = '%d')", historyColumns, version))
			h := newHistory(t, uint64(seed), player{eider, "eider", "sales.t", eiderOnIceberg},
				player{duck, "DuckDB", "lake.sales.t", duckDBSQL.and(dialect{"lineage": sparkSQL["lineage"]})})
			if version == 3 {
				h.rowIDs, h.careless = map[string]string{}, "DuckDB"
			}
			h.play(*steps)
			l.expectSound("sales.t")
			raceWith(eider, duck, "lake.sales.raced", "Conflict_409")
		})
	}
}

func TestDuckDBSharesEveryType(t *testing.T) {
	t.Parallel()
	l := servedFromDisk(t)
	shareTypes(l, l.duckDB(), forDuckDB)
}

// DuckDB goes on counting the deletion vectors that it replaces, which in a long list of manifests looks like damage.
func TestEiderReadsWhatDuckDBWrote(t *testing.T) {
	t.Parallel()
	l := servedFromDisk(t)
	eider, duck := l.eider(), l.duckDB()
	duck.run("CREATE SCHEMA lake.made", "CREATE TABLE lake.made.t WITH ('format-version' = '3') AS SELECT range AS id FROM range(4)")
	for id := range 21 {
		duck.run(fmt.Sprintf("INSERT INTO lake.made.t VALUES (%d)", 10+id))
	}
	duck.run("DELETE FROM lake.made.t WHERE id = 1", "DELETE FROM lake.made.t WHERE id = 2", "ALTER TABLE lake.made.t RENAME TO u")
	eider.expect("FROM made.u WHERE id < 11", "0", "10", "3")
	l.expectSound("made.u")
	duck.run("DROP TABLE lake.made.u", "DROP SCHEMA lake.made")
	eider.refuse("FROM made.u", "does not exist")
}

func TestDuckDBKeepsTheDeletionVectorsThatItDoesNotReplace(t *testing.T) {
	t.Parallel()
	l := servedFromDisk(t)
	eider, duck := l.eider(), l.duckDB()
	eider.run("CREATE TABLE sales.t WITH ('format-version' = '3') AS SELECT range AS id FROM range(3)", "INSERT INTO sales.t FROM range(10, 13)", "DELETE FROM sales.t WHERE id IN (0, 10)")
	duck.run("DELETE FROM lake.sales.t WHERE id = 11")
	eider.expect("FROM sales.t", "1", "12", "2")
}

func TestTheServerKeepsDuckDBFromDroppingSparksVectors(t *testing.T) {
	testenv.FullOnly(t)
	t.Parallel()
	l := servedFromDisk(t)
	eider, duck := l.eider(), l.duckDB()
	eider.run("CREATE TABLE sales.t WITH ('format-version' = '3') AS SELECT range AS id FROM range(3)", "INSERT INTO sales.t FROM range(10, 13)")
	l.spark().run("DELETE FROM lake.sales.t WHERE id IN (0, 10)")
	eider.expect(`SELECT count(*), count(DISTINCT file_path) FROM sales."t$files" WHERE content > 0`, "2|1")
	duck.refuse("DELETE FROM lake.sales.t WHERE id = 11", "would bring deleted rows")
	eider.expect("FROM sales.t", "1", "11", "12", "2")
	l.owner.run("CREATE TABLE sales.twin CLONE sales.t")
	duck.refuse("DELETE FROM lake.sales.twin WHERE id = 11", "would bring deleted rows")
	eider.run("CALL rewrite_data_files('sales.t', options => {'rewrite-all': true})")
	duck.run("DELETE FROM lake.sales.t WHERE id = 11")
	eider.expect("FROM sales.t", "1", "12", "2")
}
