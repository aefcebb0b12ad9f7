package maintain_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/faulty"
	"github.com/eider-lake/eider/internal/testenv"
)

// wear makes the table t by small commits of ten rows each, and then deletes single rows, a commit each.
func (l lake) wear(commits, deletes int, clauses string) {
	l.run("CREATE TABLE t (id BIGINT, name VARCHAR, price DOUBLE) " + clauses)
	for i := range commits {
		l.run(fmt.Sprintf("INSERT INTO t SELECT range, md5(range::VARCHAR), range / 7 FROM range(%d, %d)", 10*i, 10*i+10))
	}
	for i := range deletes {
		l.want(fmt.Sprint("DELETE FROM t WHERE id = ", 10*(i*commits/deletes)+i%10), "1")
	}
}

func (l lake) size(folder string) (bytes int64) {
	for _, file := range l.files(folder) {
		info, err := os.Stat(file)
		must(l, err)
		bytes += info.Size()
	}
	return bytes
}

const digest = "SELECT count(*), sum(hash(t)) FROM t"

func TestAWornTableBecomesAsSmallAsAFreshOne(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	commits, deletes := testenv.Scale(120, 500), testenv.Scale(12, 50)
	l.wear(commits, deletes, "WITH ('history.expire.max-snapshot-age-ms' = 0)")
	rows, worn := l.run(digest), l.size("{t}")
	report := l.maintain("t", maintain.Options{})
	l.want(digest, rows)
	l.want(`SELECT count(*) <= 3, count(*) FILTER (content > 0) FROM "t$files"`, "true|0")
	l.sound("t")
	l.run("CREATE TABLE fresh AS FROM t")
	size, fresh := l.size("{t}"), l.size("{root}/lake/default/fresh")
	t.Logf("%d bytes became %d; a fresh table has %d", worn, size, fresh)
	if !strings.HasPrefix(rows, fmt.Sprint(10*commits-deletes, "|")) || float64(size) > 1.2*float64(fresh)+100_000 {
		t.Errorf("the rows are %s, and the folder is too large", rows)
	}
	before := maintain.Measures{DataFiles: int64(commits), DeleteFiles: int64(deletes), Snapshots: int64(commits + deletes), Bytes: worn}
	before.DataBytes, before.Manifests, before.Files = report.Before.DataBytes, report.Before.Manifests, report.Before.Files
	if report.Before != before || report.After.Bytes != size || report.After.Files != int64(len(l.files("{t}"))) {
		t.Errorf("the report is %+v", report)
	}
	if again := l.maintain("t", maintain.Options{}); again.Actions(false) != "nothing to do" {
		t.Errorf("a second run %s", again.Actions(false))
	}
}

// BenchmarkScanAfterMaintenance reports the time of a scan as a multiple of that of a fresh table.
func BenchmarkScanAfterMaintenance(b *testing.B) {
	l := newLake(b)
	l.wear(500, 50, "")
	l.run("CREATE TABLE fresh AS FROM t")
	ratio := func(rounds func() bool) float64 {
		var times [2][]time.Duration
		for rounds() {
			for i, name := range []string{"t", "fresh"} {
				start := time.Now()
				l.run("SELECT max(id), max(name), sum(price) FROM " + name)
				times[i] = append(times[i], time.Since(start))
			}
		}
		slices.Sort(times[0])
		slices.Sort(times[1])
		return float64(times[0][len(times[0])/2]) / float64(times[1][len(times[1])/2])
	}
	left := 9
	before := ratio(func() bool { left--; return left >= 0 })
	l.maintain("t", keepNothing)
	b.ReportMetric(ratio(b.Loop), "after/fresh")
	b.ReportMetric(before, "before/fresh")
}

func TestOldMetadataFilesGoWithTheRetention(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.wear(6, 0, "WITH ('write.metadata.previous-versions-max' = 2, 'write.metadata.delete-after-commit.enabled' = false)")
	const count = "SELECT count(*) FROM glob('{t}/metadata/*.metadata.json')"
	l.maintain("t", maintain.Options{})
	l.want(count, "9")
	l.maintain("t", maintain.Options{Retain: new(time.Millisecond), RetainLast: 2})
	l.want(count, "1")
	l.want(`SELECT (SELECT count(*) FROM "t$metadata_log_entries"), count(*) FROM iceberg_scan('{t}')`, "1|60")
	l.want(`SELECT count(*) FROM "t$snapshots"`, "2")
}

// watching passes every call of an engine's store to a function.
type watching func(op, path string) error

func (w watching) Store(s storage.Store) storage.Store     { return faulty.Wrap(s, w) }
func (watching) Catalog(c catalog.Catalog) catalog.Catalog { return c }

// managed stands in for S3 Tables, whose catalog takes only updates, and whose files no client may list or delete.
type managed struct{ catalog.Catalog }

func (managed) Abilities(context.Context) (catalog.Abilities, error) {
	return catalog.Abilities{KeepsFiles: true}, nil
}

func (managed) NamespacesIn(context.Context, string) ([]string, error) {
	return []string{"default"}, nil
}

type managing struct{ watching }

func (managing) Catalog(c catalog.Catalog) catalog.Catalog { return managed{c} }

func TestAServiceThatKeepsItsFilesIsLeftToDeleteThem(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.wear(3, 1, "")
	rows, files := l.run(digest), l.files("{t}")
	client := openLake(t, l.root, engine.Options{Intercept: managing{func(op, path string) error {
		if op == "List" || op == "Delete" {
			return failure.Unsupported.Errorf("no client may do that to %s", path)
		}
		return nil
	}}})
	if report := client.maintain("t", keepNothing); report.After.DataFiles != 1 || len(report.Notes) != 1 {
		t.Errorf("the report is %+v", report)
	}
	client.want("CALL expire_snapshots('t', {later})", "0|0|0|0|0|0|0|0")
	if err := orphans.run(client); !failure.Is(err, failure.Unsupported) {
		t.Errorf("the outcome is %v", err)
	}
	l.want(`SELECT count(*) FROM "t$snapshots"`, "1")
	l.want(digest, rows)
	l.wantThere(true, files...)
}

func TestAnOldTagIsReportedThoughNoSnapshotExpires(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("CREATE TABLE t AS SELECT 1 AS i", "ALTER TABLE t CREATE TAG v1", "ALTER TABLE t SET ('history.expire.max-ref-age-ms' = '1')")
	time.Sleep(time.Until(time.UnixMilli(l.open("t").Metadata.LastUpdatedMS + 2)))
	if actions := l.maintain("t", maintain.Options{DryRun: true}).Actions(true); actions != "would remove 1 old ref (v1)" {
		t.Errorf("a dry run says: %s", actions)
	}
	if actions := l.maintain("t", maintain.Options{}).Actions(false); actions != "removed 1 old ref (v1)" {
		t.Errorf("the run says: %s", actions)
	}
	l.want(`SELECT name FROM "t$refs"`, "main")
}

func TestADryRunChangesNothing(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.wear(3, 1, "")
	l.run("INSERT OVERWRITE INTO t FROM t")
	l.plant("{t}/data/stray", 9*day)
	files, dry := l.files("{root}/lake/default"), keepNothing
	dry.DryRun = true
	reader := openLake(t, l.root, engine.Options{Intercept: watching(func(op, path string) error {
		if slices.Contains([]string{"Write", "Put", "Delete"}, op) {
			t.Errorf("%s %s", op, path)
		}
		return nil
	})})
	planned := reader.maintain("t", dry)
	l.wantFiles("{root}/lake/default", files)
	// Rewriting the manifests makes one more snapshot to expire, with its list, its metadata file and its manifests.
	if done := l.maintain("t", keepNothing); planned.Expired != 4 || planned.Orphans != 1 || planned.Regrouped != done.Regrouped ||
		planned.Deleted+planned.Regrouped+2 != done.Deleted || planned.After != planned.Before {
		t.Errorf("planned %+v\n    did %+v", planned, done)
	}
}

func TestATableThatIsInNoCatalogIsOnlyCompacted(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.wear(3, 1, "")
	first, err := l.copy(nil)
	must(t, err)
	rows := l.run("INSERT INTO t VALUES (-1, '', 0)", digest)
	_, err = l.copy(nil)
	must(t, err)
	l.plant(replica+"/data/stray", 9*day)
	loose, files, stranger := l.expand(replica), l.files(replica), newLake(t)
	if _, err := stranger.MaintainNamed(t.Context(), first.MetadataFile, keepNothing); !failure.Is(err, failure.Invalid) {
		t.Errorf("from an old metadata file, the outcome is %v", err)
	}
	l.wantFiles(replica, files)
	if report := stranger.maintain(loose, keepNothing); report.After.DataFiles != 1 || report.Deleted+report.Expired > 0 {
		t.Errorf("the report is %+v", report)
	}
	l.wantThere(true, files...)
	stranger.want(strings.Replace(digest, "FROM t", "FROM iceberg_scan('"+loose+"') t", 1), rows)
	stranger.want("SELECT count(DISTINCT filename) FROM iceberg_scan('"+loose+"')", "1")
}

func TestNothingIsWrittenBehindACatalogsBack(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.wear(3, 1, "")
	l.run("CREATE TABLE outside WITH ('location' = '{root}/outside') AS SELECT 1 AS n", "INSERT INTO outside VALUES (2)")
	for _, folder := range []string{l.t, l.root + "/outside"} {
		files := l.files(folder)
		if _, err := newLake(t).MaintainNamed(t.Context(), folder, keepNothing); !failure.Is(err, failure.Denied) || !strings.Contains(err.Error(), "--lake") {
			t.Errorf("for %s, the outcome is %v", folder, err)
		}
		l.wantFiles(folder, files)
	}
}

func TestAStaleHintLeadsToTheCatalogsTable(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.wear(2, 0, "")
	hint, err := os.ReadFile(l.t + "/metadata/version-hint.text")
	must(t, err)
	rows := l.run("INSERT INTO t VALUES (-1, '', 0)", digest)
	must(t, os.WriteFile(l.t+"/metadata/version-hint.text", hint, 0o666))
	if report := l.maintain("{t}", keepNothing); report.Table != "lake.default.t" || report.After.Files != 5 {
		t.Errorf("the report is %+v", report)
	}
	l.want(digest, rows)
}

func TestCompactionReadsNoLocalFileThatTheStoreRefuses(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("CREATE TABLE t AS SELECT 1 AS n", "COPY (SELECT 2 AS n) TO '{root}/private.parquet'", "CALL add_files('t', '{root}/private.parquet')")
	files := l.files("{t}")
	confined := openLake(t, l.root, engine.Options{Intercept: watching(func(op, path string) error {
		if op == "Stat" && !strings.HasPrefix(path, l.t) {
			return failure.Denied.Errorf("%s is outside the table", path)
		}
		return nil
	})})
	if _, err := confined.MaintainNamed(t.Context(), "t", keepNothing); !failure.Is(err, failure.Denied) {
		t.Errorf("the outcome is %v", err)
	}
	l.wantFiles("{t}", files)
}

func TestFindingsAreMendedByTheirCommands(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("BEGIN")
	l.wear(110, 6, "WITH ('commit.manifest-merge.enabled' = false)")
	l.run("COMMIT")
	kinds := func() (findings []maintain.Finding, kinds []string) {
		findings, err := maintain.Findings(t.Context(), icebergformat.Of(l.open("t")))
		must(t, err)
		for _, f := range findings {
			kinds = append(kinds, f.Kind)
		}
		return findings, kinds
	}
	findings, before := kinds()
	if want := []string{"small files", "delete load", "manifests", "snapshot growth"}; !slices.Equal(before, want) {
		t.Fatalf("the findings are %+v", findings)
	}
	for _, f := range findings {
		l.run(strings.Trim(strings.TrimPrefix(f.Command, "eider -c "), `"`))
		if _, after := kinds(); slices.Contains(after, f.Kind) {
			t.Errorf("%s is not mended by %s", f.Kind, f.Command)
		}
	}
}

func TestASortGivesFilesWhoseRangesDoNotOverlap(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("CREATE TABLE t AS SELECT hash(range) % 1000000 AS n, md5(range::VARCHAR) AS s FROM range(60000)")
	rows := l.run(digest)
	l.run("CALL rewrite_data_files('t', 'sort', 'n DESC', {'target-file-size-bytes': '200kB'})")
	l.want(digest, rows)
	l.want(`SELECT count(*) > 2, bool_and(high <= next_low) FROM (SELECT max(n) AS high, lead(min(n)) OVER (ORDER BY min(n)) AS next_low FROM t GROUP BY filename)`, "true|true")
	l.want("SELECT bool_and(n >= next) FROM (SELECT n, lead(n) OVER (PARTITION BY filename ORDER BY file_row_number) AS next FROM t)", "true")
	l.want(`SELECT DISTINCT sort_order_id FROM "t$files"`, "NULL")
	l.run("ALTER TABLE t SET SORTED BY (s)", "CALL rewrite_data_files('t', 'sort')")
	l.want(`SELECT sort_order_id FROM "t$files"`, "1")
}

func TestPartialProgressCommitsEachGroup(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT range AS p FROM range(3)", "INSERT INTO t FROM t")
	size := l.run(`SELECT 2 * max(file_size_in_bytes) FROM "t$files"`)
	got := l.run("CALL rewrite_data_files('t', options => {'partial-progress.enabled': true, 'max-file-group-size-bytes': " + size + "})")
	if !strings.HasPrefix(got, "6|3|") {
		t.Errorf("the result is %s", got)
	}
	l.want(`SELECT count(*) FROM "t$snapshots" WHERE operation = 'replace'`, "3")
	l.want("SELECT list(p ORDER BY p) FROM t", "[0, 0, 1, 1, 2, 2]")
}

func TestExpiryCountsWhatItDeletes(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.wear(2, 1, "")
	l.run("OPTIMIZE t", "CALL rewrite_manifests('t')")
	before := l.size("{t}")
	got := l.run("CALL expire_snapshots('t', {later})")
	info, err := os.Stat(l.open("t").File)
	must(t, err)
	if want := fmt.Sprint("2|1|0|6|4|0|0|", before+info.Size()-l.size("{t}")); got != want {
		t.Errorf("the result is %s, want %s", got, want)
	}
}
