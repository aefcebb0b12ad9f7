package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/storage/routing"
	"github.com/eider-lake/eider/internal/testenv"
)

// onEveryKindOfLake adds a catalog in PostgreSQL to onDiskAndS3, and gives the keys by the environment.
func onEveryKindOfLake(t *testing.T, test func(*testing.T, lake)) {
	t.Run("disk", func(t *testing.T) { test(t, newLake(t)) })
	t.Run("s3 and postgres", func(t *testing.T) {
		s3 := testenv.NewS3(t)
		test(t, newLake(t).withAWS(s3).with("--catalog", testenv.Postgres(t), "--warehouse", s3.URL()))
	})
}

func TestThePipelineExample(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("../examples/pipeline/run")
	check(t, err)
	onEveryKindOfLake(t, func(t *testing.T, l lake) {
		example := l.withEnv("EIDER=" + builtBinary)
		example.program = []string{script}
		expectMentions(t, example.command(0), `column amount holds "free"`, "history lost", "Erased")
		l.expect("FROM 'daily.xlsx' ORDER BY day", "2026-01-01|2|14.25", "2026-01-02|2|19.0", "2026-01-03|1|9.5")
		l.expect("SELECT list(id ORDER BY id), max(coupon) FROM orders", "[1, 3, 4, 6, 7]|007")
		l.expect("SELECT count(*), sum(amount), (SELECT count(*) FROM order_changes) FROM ledger", "7|71.25|0")
		l.command(0, "check", "--deep", "orders")
	})
}

// Loads overlap, and are killed at any moment, while files arrive.
func TestEachFileIsLoadedOnce(t *testing.T) {
	t.Parallel()
	onEveryKindOfLake(t, func(t *testing.T, l lake) {
		inbox, store, files := l.home+"/inbox", routing.New(), 0
		if slices.Contains(l.flags, "--warehouse") {
			s3 := testenv.NewS3(t)
			for _, setting := range s3.Settings() {
				_, err := store.Set(setting[0], setting[1])
				check(t, err)
			}
			inbox = s3.URL()
		}
		l.run("CREATE TABLE t (file INTEGER, n INTEGER); CREATE STREAM s ON TABLE t; CREATE TABLE fed (file INTEGER, n INTEGER)")
		round := "COPY INTO t FROM " + quote(inbox) + "; INSERT INTO fed SELECT file, n FROM s;"
		random, span := rand.New(rand.NewPCG(1, 2)), time.Second
		for range testenv.Scale(4, 20) {
			for range 3 {
				files++
				check(t, store.Write(t.Context(), fmt.Sprint(inbox, "/", files, ".csv"), fmt.Appendf(nil, "file,n\n%d,1\n%[1]d,2\n", files)))
			}
			began, killed, first, second := time.Now(), l.start(round), l.start(round), l.start(round)
			time.Sleep(time.Duration(random.Float64() * float64(span)))
			_ = killed.Process.Kill() // It may have ended.
			killed.wait()
			first.succeed()
			second.succeed()
			span = min(span, time.Since(began))
		}
		want := fmt.Sprint(2*files, "|", 2*files)
		l.expect(round+"SELECT count(*), count(DISTINCT (file, n)) FROM t UNION ALL SELECT count(*), count(DISTINCT (file, n)) FROM fed", want, want)
	})
}

func TestErasureEmptiesTheCache(t *testing.T) {
	t.Parallel()
	const secret = "c42@example.com"
	s3 := testenv.NewS3(t)
	l := newLake(t).withAWS(s3).with("--warehouse", s3.URL())
	cached := func() (found bool) {
		files, err := filepath.Glob(l.cache + "/files/*")
		check(t, err)
		return slices.ContainsFunc(files, func(path string) bool {
			content, err := os.ReadFile(path)
			check(t, err)
			return strings.Contains(string(content), secret)
		})
	}
	l.run("CREATE TABLE t AS FROM (VALUES (41, 'a'), (42, '" + secret + "')) v(id, email); FROM t")
	expectMentions(t, l.command(0, "erase", "t", "--where", "id = 42"), "the main branch loses 1 row", "replicas", "Nothing was changed")
	if !cached() {
		t.Fatal("the row was never cached")
	}
	if l.command(0, "erase", "t", "--where", "id = 42", "--yes"); cached() {
		t.Error("the row is still in the cache")
	}
	l.expect("FROM read_parquet("+quote(s3.URL()+"/**/*.parquet")+")", "41|a")
	expectMentions(t, l.command(2, "erase", "t"), "either --where or --column")
}

func TestPyicebergFeedsAViewAndReadsItAndAClone(t *testing.T) {
	t.Parallel()
	l, p := newLake(t), startPyiceberg(t)
	l.run("CREATE TABLE t AS SELECT range % 2 AS k, range AS n FROM range(4); CREATE MATERIALIZED VIEW m AS SELECT k, avg(n) AS mean FROM t GROUP BY k")
	p.call("append", arguments{"lake": l.dir, "table": "default.t", "sql": "SELECT 1::BIGINT AS k, 8::BIGINT AS n"})
	l.expect("REFRESH MATERIALIZED VIEW m", "incremental|read 1 changed row|1|1")
	p.expect(l.metadataFile("m"), "FROM t ORDER BY k", "0|1.0", "1|4.0")
	l.run("DELETE FROM t WHERE n = 0; CREATE TABLE c CLONE t; INSERT INTO c VALUES (0, 100)")
	p.expect(l.metadataFile("c"), "SELECT sum(n) FROM t", "114")
}

func TestTrinoFeedsAViewAndReadsItAndAClone(t *testing.T) {
	t.Parallel()
	c, l := newTrino(t), newLake(t)
	l.run("CREATE TABLE t AS SELECT range % 2 AS k, range AS n FROM range(6); CREATE MATERIALIZED VIEW m AS SELECT k, count(*) AS c, max(n) AS top FROM t GROUP BY k")
	theirs := c.register(l.metadataFile("t"))
	for _, statement := range []string{"DELETE FROM %s WHERE n = 5", "ALTER TABLE %s EXECUTE optimize", "UPDATE %s SET k = 2 WHERE n = 0"} {
		c.run(fmt.Sprintf(statement, theirs))
	}
	files, err := filepath.Glob(l.dir + "/default/t/metadata/[0-9]*.metadata.json")
	check(t, err)
	l.expect("DROP TABLE t; CALL register_table('t', "+quote(slices.Max(files))+"); REFRESH MATERIALIZED VIEW m", "incremental|read 3 changed rows|3|2")
	c.expect("SELECT * FROM "+c.register(l.metadataFile("m"))+" ORDER BY k", "0|2|4", "1|2|3", "2|1|0")
	l.run("CREATE TABLE twin CLONE m")
	c.expect("SELECT sum(c) FROM "+c.register(l.metadataFile("twin")), "5")
}
