package peers

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/testenv"
)

func (l lake) command(arguments ...string) string {
	l.t.Helper()
	out, err := l.host.Command(l.t.Context(), peer.Eider, append(l.flags(), arguments...)...).CombinedOutput()
	if err != nil {
		l.t.Fatalf("eider %s: %v\n%s", strings.Join(arguments, " "), err, out)
	}
	return string(out)
}

// The columns that every history keeps, in a form that no widening changes.
const lastingColumns = "id, region, amount::DOUBLE, seen, due"

// expectFeed holds both spellings of the feed, and the log, to the difference between the snapshots. It returns the snapshots that changed rows.
func expectFeed(l lake, eider client) (changing []int) {
	l.t.Helper()
	counts := map[string]string{}
	for line := range strings.Lines(l.command("log", "--format=csv", "t")) {
		if cells := strings.Split(line, ","); cells[4] != "replace" {
			counts[cells[0]] = cells[5] + " " + cells[6]
		}
	}
	last, _ := strconv.Atoi(eider.run("FROM shop.current_snapshot()")[0])
	for s := 2; s <= last; s++ {
		at := func(s int) string { return fmt.Sprintf("SELECT %s FROM shop.t AT (VERSION => %d)", lastingColumns, s) }
		labelled := func(kinds string) string {
			return fmt.Sprintf("SELECT %s FROM shop.table_changes('t', %d, %[2]d) WHERE change_type IN (%s)", lastingColumns, s, kinds)
		}
		net := func(kind string) string {
			return fmt.Sprintf("SELECT %s FROM iceberg_changes('shop.t', %d, %d) WHERE _change_type = '%s'", lastingColumns, s-1, s, kind)
		}
		came, went := labelled("'insert', 'update_postimage'"), labelled("'delete', 'update_preimage'")
		for _, sides := range [][2]string{{came, went}, {net("INSERT"), net("DELETE")}} {
			eider.expect(at(s-1)+" UNION ALL "+sides[0], eider.run(at(s)+" UNION ALL "+sides[1])...)
		}
		added, removed := len(eider.run(came)), len(eider.run(went))
		if logged := counts[strconv.Itoa(s)]; added+removed > 0 {
			if changing = append(changing, s); logged != fmt.Sprint(added, removed) {
				l.t.Errorf("the log has %q for snapshot %d, and the feed %d and %d", logged, s, added, removed)
			}
		}
	}
	return changing
}

// expectSameFeed leaves out the compactions, whose rows the extension reports as updated.
func expectSameFeed(eider, duck client, snapshots []int) {
	duck.t.Helper()
	for _, s := range snapshots {
		query := fmt.Sprintf("FROM ducklake_table_changes('shop', 'main', 't', %d, %[1]d)", s)
		eider.expect(query, duck.run(query)...)
	}
}

func TestTheFeedOfDuckDBsHistories(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+max(*seeds, testenv.Scale(1, 2)); seed++ {
		database := duckLakeDatabases[seed%2]
		t.Run(fmt.Sprintf("seed %d, %s", seed, database), func(t *testing.T) {
			t.Parallel()
			l, eider, duck := commandingDuckLake(t, database, true)
			duck.run("CREATE TABLE shop.t " + historyColumns)
			onlyReads := dialect{"read": plainSQL["read"], "read past alone": duckDBSQL["read past"], "version": eiderOnDuckLake["version"], "versions": eiderOnDuckLake["versions"]}
			h := newHistory(t, uint64(seed), player{eider, "eider", "shop.t", onlyReads}, player{duck, "DuckDB", "shop.t", extensionOnDuckLake.and(dialect{"expire": "", "flush": "", "compact deletes": ""})})
			h.transforms = []string{"region", "day(seen)"}
			h.play(testenv.Scale(4, 20))
			expectSameFeed(eider, duck, expectFeed(l, eider))

			// That moves the history into files of several snapshots. It sometimes loses deletes on the way, so only those are the measure.
			duck.run(extensionOnDuckLake["compact deletes"], extensionOnDuckLake["compact"])
			expectFeed(l, eider)
			l.command("check", "--deep", "t")
		})
	}
}

func TestDuckDBGoesOnAfterUndoAndMaintenance(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+max(*seeds, testenv.Scale(1, 3)); seed++ {
		database := duckLakeDatabases[seed%3]
		t.Run(fmt.Sprintf("seed %d, %s", seed, database), func(t *testing.T) {
			t.Parallel()
			l, eider, duck := commandingDuckLake(t, database, seed%2 == 0)
			duck.run("CREATE TABLE shop.t "+historyColumns, "CREATE TABLE shop.gone AS FROM range(20)", "INSERT INTO shop.gone VALUES (1)", "DROP TABLE shop.gone")
			eider.run("CALL claim_catalog('shop')")
			h := newHistory(t, uint64(seed), player{eider, "eider", "shop.t", eiderOnDuckLake}, player{duck, "DuckDB", "shop.t", extensionOnDuckLake})
			h.rowIDs, h.transforms, h.careless = map[string]string{}, []string{"region", "n", "bucket(3, id)", "month(due)"}, "DuckDB"
			for range testenv.Scale(1, 2) {
				h.play(testenv.Scale(4, 10))

				ids := eider.run("SELECT id, _row_id FROM shop.t")
				changes := []string{"INSERT INTO shop.t (id) SELECT -1 - range FROM range(30)", "INSERT INTO shop.t (id) VALUES (-50)",
					"UPDATE shop.t SET amount = 7 WHERE id % 2 = 0", "DELETE FROM shop.t WHERE id IN (-50, -3, 1)", "DELETE FROM shop.t"}
				var states [][]string
				for _, change := range changes {
					states = append(states, eider.run("FROM shop.t"))
					pick(h, eider, duck, duck).run(change)
				}
				for _, state := range slices.Backward(states) {
					l.command("undo", "t")
					duck.expect("FROM shop.t", state...)
				}
				duck.expect("SELECT id, rowid FROM shop.t", ids...)
				h.compare()

				l.command("maintain")
				h.compare()
				l.command("check", "--deep", "t")
				l.command("maintain", "--retain", "0", "--grace", "0")
				h.compare()
				duck.expect("SELECT count(*) FROM shop.snapshots()", "1")
				duck.expect("CALL ducklake_delete_orphaned_files('shop', cleanup_all => true, dry_run => true)")
				duck.expect("CALL ducklake_cleanup_old_files('shop', cleanup_all => true, dry_run => true)")
				duck.expect("SELECT id, rowid FROM shop.t", ids...)
			}
			duck.run("DELETE FROM shop.t WHERE id % 2 = 0")
			l.command("undo", "t")
			duck.run(extensionOnDuckLake["compact"], extensionOnDuckLake["expire"], extensionOnDuckLake["remove orphans"])
			h.compare()
			l.command("check", "--deep", "t")
		})
	}
}
