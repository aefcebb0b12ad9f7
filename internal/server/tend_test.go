package server

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/testenv"
)

// live gives a function that makes a number of live commits to t, with the ids that follow, and one that has the tender do a round at some time from now.
func (f fixture) live() (insert func(int), round func(time.Duration)) {
	f.sql("CREATE TABLE t (id INTEGER) WITH ('eider.live.snapshots-to-keep' = '4')")
	writer, next := f.sqlUser("writer", "ALL ON CATALOG"), 0
	insert = func(commits int) {
		for range commits {
			next++
			writer.run(fmt.Sprintf("INSERT INTO t VALUES (%d)", next))
		}
	}
	return insert, func(later time.Duration) {
		check(f.t, f.server.tenderOf(catalog.Ident{Namespace: "default", Name: "t"}).round(f.t.Context(), time.Now().Add(later)))
	}
}

func TestATableThatIsWrittenAllDayStaysSmall(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		insert, round := f.live()
		for range 3 {
			insert(joinAfter)
			round(0)
		}
		round(0)
		f.expectRows(`SELECT count(*), sum(id), (SELECT count(*) FROM "t$files"), (SELECT count(*) <= 8 FROM "t$snapshots"), (SELECT count(*) <= 3 FROM "t$manifests") FROM t`, "96|4656|1|true|true")
		files := func() string { return f.sql("SELECT count(*) FROM glob('" + f.warehouse + "/**/*.parquet')")[0] }
		if got := files(); sqlcat.Number(got) < 96 {
			f.t.Errorf("only %s files are left for the queries that are running", got)
		}
		round(2 * maintain.ReadingTime)
		if got := files(); sqlcat.Number(got) > 2*joinAfter {
			f.t.Errorf("%s files are left", got)
		}
		f.expectRows("CALL remove_orphan_files('t', older_than => now() + INTERVAL 1 HOUR, dry_run => true)")
		for _, id := range f.sql(`SELECT snapshot_id FROM "t$snapshots"`) {
			f.expectRows("SELECT count(*) = max(id) FROM t AT (VERSION => "+id+")", "true")
		}
	})
}

func TestThinningKeepsWhatIsPinnedAndGivesNoOtherState(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	insert, round := f.live()
	instant := func() string {
		time.Sleep(5 * time.Millisecond)
		defer time.Sleep(5 * time.Millisecond)
		return "TIMESTAMPTZ '" + time.Now().UTC().Format(time.RFC3339Nano) + "'"
	}
	f.sql("INSERT INTO t VALUES (0)")
	beforeAll := instant()
	insert(5)
	f.sql("ALTER TABLE t CREATE TAG five", "CREATE STREAM net ON TABLE t", "CREATE STREAM added ON TABLE t APPEND_ONLY = TRUE", "CREATE MATERIALIZED VIEW total AS SELECT sum(id) FROM t")
	insert(3)
	thinned := instant()
	insert(3)
	f.sql("ALTER TABLE t CREATE BRANCH side", "INSERT INTO t.branch_side VALUES (-1)")
	insert(3)
	f.sql("DELETE FROM t WHERE id = 7")
	insert(joinAfter)
	round(0)
	round(2 * maintain.ReadingTime)

	f.expectRows(`SELECT count(*) < 14 FROM "t$snapshots"`, "true")
	f.expectRows("SELECT count(*) FROM t AT (TIMESTAMP => "+beforeAll+")", "1")
	f.expectRows("SELECT count(*) FROM t AT (VERSION => 'five')", "6")
	if _, err := rowsOf(t, f.direct, "FROM t AT (TIMESTAMP => "+thinned+")"); !failure.Is(err, failure.NotFound) || !strings.Contains(err.Error(), "the nearest before it is") {
		t.Errorf("got %v", err)
	}
	f.expectRows("SELECT (SELECT count(*) FROM net), (SELECT count(*) FROM added)", "40|41")
	if refreshed := f.sql("REFRESH MATERIALIZED VIEW total")[0]; !strings.HasPrefix(refreshed, "incremental") {
		t.Errorf("got %s", refreshed)
	}
	f.expectRows("FROM total", "1074")
	f.sql("CALL publish_branch('side')")
	f.expectRows("SELECT count(*), sum(id) FROM t", "47|1073")

	const hourly = `SELECT count(*) > 0 FROM "t$refs" WHERE name LIKE 'live\_20%' ESCAPE '\'`
	f.sql("VACUUM t RETAIN 0 HOURS")
	f.expectRows(hourly, "true") // The streams keep a snapshot that is cut off.
	f.sql("DROP STREAM net", "DROP STREAM added", "DROP MATERIALIZED VIEW total", "ALTER TABLE t DROP TAG five", "VACUUM t RETAIN 0 HOURS")
	f.expectRows(hourly, "false")
	f.expectRows(`SELECT count(*), (SELECT sum(id) FROM t) FROM "t$snapshots"`, "1|1073")
}

func TestASlowReaderOfAStreamStillFindsItsSnapshot(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	insert, round := f.live()
	f.sql("CREATE TABLE copied (id INTEGER)", "CREATE STREAM s ON TABLE t")
	insert(3)
	f.sql("BEGIN", "INSERT INTO copied SELECT id FROM s")
	insert(10)
	round(0)
	f.sql("COMMIT")
	insert(10)
	round(0)
	f.expectRows("SELECT count(*), min(id) FROM s", "20|4")
	m, err := f.server.catalog.Load(t.Context(), catalog.Ident{Namespace: "default", Name: "t"})
	check(t, err)
	if reserved, err := f.server.catalog.Reserved(t.Context(), m.Metadata.UUID); len(reserved) > 0 || err != nil {
		t.Errorf("still reserved: %v, %v", reserved, err)
	}
}

func TestAnAppendOnlyStreamGetsTheRowsThatCameAndWent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	insert, round := f.live()
	insert(1)
	f.sql("ALTER TABLE t CREATE TAG start", "CREATE STREAM added ON TABLE t APPEND_ONLY = TRUE", "CREATE TABLE copied (id INTEGER)")
	for range 4 {
		insert(4)
		_, err := testenv.ReadRows(f.direct.Run(table.Live(t.Context()), "DELETE FROM t WHERE id % 2 = 0")) // as a mirror does
		check(t, err)
	}
	insert(8)
	round(0)
	f.expectRows("INSERT INTO copied SELECT id FROM added", "24")
	insert(4)
	round(0)
	f.expectRows(`SELECT count(*) < 10 FROM "t$snapshots"`, "true") // Once they are read, the deletes go too.

	_, err := testenv.ReadRows(f.direct.Run(table.Live(t.Context()), "DELETE FROM t WHERE id = 3"))
	check(t, err)
	if _, err := rowsOf(t, f.direct, "CREATE STREAM late ON TABLE t AT (VERSION => 'start') APPEND_ONLY = TRUE"); !failure.Is(err, failure.Unsupported) {
		t.Errorf("got %v", err)
	}
}
