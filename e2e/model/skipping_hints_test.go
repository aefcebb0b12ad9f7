package model

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// hinted is tenFiles and some small tables, in a lake and in DuckDB's memory.
type hinted struct{ lake, copied *client }

func newHinted(t *testing.T) hinted {
	h := hinted{lake: newLake(t)}
	tenFiles(h.lake)
	h.copied = h.lake.connect(t)
	h.copied.exec("CREATE TABLE memory.t AS FROM t", "USE memory")
	h.exec("CREATE TABLE flagged AS FROM (VALUES (15, 'open'), (17, 'open'), (95, 'open'), (55, 'shut'), (NULL, 'open')) v(n, state)",
		"CREATE TEMP TABLE days AS SELECT DATE '2024-03-01' + i::INTEGER AS day, i IN (3, 9) AS holiday FROM range(30) r(i)",
		"CREATE TEMP TABLE words (exact VARCHAR, loose VARCHAR COLLATE nocase)", "INSERT INTO words VALUES ('k15', 'K15')",
		"CREATE VIEW open AS SELECT n AS k FROM flagged WHERE state = 'open'", "CREATE VIEW newest AS SELECT max(ts) AS ts, count(*) FROM t")
	return h
}

func (h hinted) exec(statements ...string) {
	h.lake.exec(statements...)
	h.copied.exec(statements...)
}

// check compares a query's answer, and the number of files that it reads of t.
func (h hinted) check(sql string, files int64, arguments ...any) {
	h.lake.t.Helper()
	if got, explained := h.filesRead(sql, arguments...); got != files {
		h.lake.t.Errorf("%s\nreads %d files, want %d\n%s", sql, got, files, explained)
	}
	if problem := difference(h.lake.rows(sql, arguments...), h.copied.rows(sql, arguments...)); problem != "" {
		h.lake.t.Errorf("%s\n%s", sql, problem)
	}
}

func (h hinted) filesRead(sql string, arguments ...any) (files int64, explained string) {
	for _, row := range h.lake.table("EXPLAIN "+sql, arguments...) {
		if strings.HasPrefix(row[1], "lake.default.t,") {
			files, explained = files+h.lake.number(filesKept.FindStringSubmatch(row[1])[1]), explained+row[1]+"\n"
		}
	}
	return files, explained
}

func (h hinted) checkAll(files map[string]int64) {
	h.lake.t.Helper()
	for _, sql := range slices.Sorted(maps.Keys(files)) {
		h.check(sql, files[sql])
	}
}

func TestStatisticsAnswerAggregates(t *testing.T) {
	t.Parallel()
	h := newHinted(t)
	h.checkAll(map[string]int64{
		"SELECT count(*) FROM t": 0,
		"SELECT min(ts), max(ts), min(n), max(price), max(s), min(tz), max(ns), max(f), min(clock), max(flag), count(1), count(holes) FROM t": 0,
		"SELECT min(f) FROM t":                                                                          1, // It is zero, whose sign no bound keeps.
		"SELECT count(*), max(big) FROM t WHERE n >= 20":                                                0,
		"SELECT count(*), min(n) FROM t WHERE n >= 25":                                                  1,
		"SELECT count(*) FROM t WHERE n < 20 OR ts::DATE = '2024-03-28'":                                0,
		"SELECT count(*) FROM t WHERE n % 2 = 0":                                                        10,
		"SELECT count(*) FROM t WHERE n >= 20 AND s LIKE '%5'":                                          8,
		"SELECT count(*) FROM t WHERE n NOT IN (500, NULL) OR n < 0":                                    10,
		"SELECT count(*), min(n) FROM t WHERE n > 500":                                                  0,
		"SELECT max(n) FROM t WHERE n % 7 = 0":                                                          1,
		"SELECT d, count(*), max(n) FROM t GROUP BY d HAVING count(*) > 1 ORDER BY count(*), d":         0,
		"SELECT date_trunc('month', ts), tz::DATE, count(*) + 1 FROM t GROUP BY ALL ORDER BY ALL":       0,
		"SELECT flag, year(d), count(*) FROM t GROUP BY ROLLUP (flag, year(d))":                         0,
		"SELECT n // 50, count(*) FROM t GROUP BY 1":                                                    10,
		"SELECT DISTINCT d FROM t":                                                                      0,
		"SELECT count(DISTINCT d) FROM t":                                                               0,
		"SELECT count(*), sum(n) FROM t":                                                                10,
		"SELECT count(*) FILTER (n > 3) FROM t":                                                         10,
		"SELECT count(t), max(t) FROM t":                                                                10,
		"SELECT max(n) FROM t AS swapped(big, n)":                                                       0,
		`SELECT "count_star()" FROM (SELECT count(*) FROM t)`:                                           0,
		"SELECT d, count(*) FROM t GROUP BY d UNION ALL SELECT NULL, count(*) FROM t ORDER BY count(*)": 10,
		"SELECT struct_pack(count(*), max(n)) FROM t":                                                   10,
		"SELECT len(ARRAY(SELECT count(DISTINCT v) FROM t)) FROM range(2) r(v)":                         10,
		"FROM newest": 0,
		"SELECT (SELECT count(*) FROM t), sum(n) FROM t WHERE n < 10":              1,
		"SELECT n, (SELECT count(*) FROM t WHERE t.big = -flagged.n) FROM flagged": 10,
	})
	h.check("SELECT count(*) FROM t WHERE n >= ?", 0, 20)
	h.check("SELECT count(*) FROM t WHERE tz::DATE BETWEEN '2024-03-05' AND '2024-03-07'", 0)
	h.exec("DELETE FROM t WHERE n IN (0, 41, 99)", "SET TimeZone = 'Pacific/Kiritimati'")
	h.checkAll(map[string]int64{
		"SELECT count(*), count(n), min(d) FROM t":      0,
		"SELECT count(*), min(n), max(n) FROM t":        2,
		"SELECT tz::DATE, count(*) FROM t GROUP BY 1":   0,
		"SELECT recent::DATE, max(n) FROM t GROUP BY 1": 3,
	})
	h.exec("INSERT INTO t (n, f, s) VALUES (100, 'nan', 'Z'), (101, 1, repeat('z', 500))")
	h.checkAll(map[string]int64{"SELECT max(f) FROM t": 2, "SELECT max(s) FROM t": 2})
	h.exec("SET default_collation = nocase")
	h.check("SELECT min(s) FROM t", 11)
}

func TestOnlyTheFirstRowsAreRead(t *testing.T) {
	t.Parallel()
	h := newHinted(t)
	h.checkAll(map[string]int64{
		"FROM t ORDER BY n DESC LIMIT 10":                                            1,
		"FROM t ORDER BY n DESC LIMIT 10 OFFSET 1":                                   2,
		"SELECT s, n + 1 FROM t ORDER BY 1 LIMIT 3":                                  1,
		"SELECT big AS n FROM t ORDER BY n LIMIT 3":                                  1,
		"SELECT n FROM t ORDER BY holes NULLS FIRST, n LIMIT 3":                      2,
		"SELECT n FROM t WHERE n < 55 ORDER BY ts DESC, n LIMIT 8":                   2,
		"SELECT n FROM t WHERE n % 4 = 0 ORDER BY n DESC LIMIT 4":                    2,
		"SELECT n FROM t WHERE n % 100 = 0 ORDER BY n DESC LIMIT 1":                  10,
		"SELECT * REPLACE (-n AS n) FROM t ORDER BY n LIMIT 3":                       10,
		"SELECT -n AS n FROM t ORDER BY n LIMIT 3":                                   10,
		"SELECT n, count(*) OVER () FROM t ORDER BY n LIMIT 3":                       10,
		"SELECT unnest(range(n // 50)) FROM t ORDER BY n LIMIT 3":                    10,
		"SELECT DISTINCT ON (flag) n FROM t ORDER BY n LIMIT 2":                      10,
		"SELECT n FROM t ORDER BY n LIMIT 30%":                                       10,
		"SELECT n FROM t UNION ALL (SELECT n FROM t ORDER BY n LIMIT 1)":             11,
		"SELECT n FROM t JOIN days ON day = d WHERE NOT holiday ORDER BY n LIMIT 11": 8,
	})
	h.check("SELECT n FROM t ORDER BY n LIMIT ?", 1, 5)
	h.exec("DELETE FROM t WHERE n BETWEEN 91 AND 99", "SET default_order = 'desc'")
	h.check("SELECT n FROM t ORDER BY n LIMIT 2", 2)
}

func TestASmallSideSkips(t *testing.T) {
	t.Parallel()
	h := newHinted(t)
	h.checkAll(map[string]int64{
		"SELECT s FROM t JOIN flagged USING (n) WHERE flagged.state = 'open'":                            2,
		"SELECT s FROM t, flagged f WHERE f.n = t.n AND state = 'shut'":                                  1,
		"SELECT s FROM t JOIN flagged USING (n) WHERE state = 'lost'":                                    0,
		"SELECT s FROM t JOIN open ON big = -k":                                                          2,
		"WITH a AS (FROM open), b AS (FROM a WHERE k < 50) SELECT s FROM t JOIN b ON n = k":              1,
		"SELECT n FROM t JOIN days ON ts::DATE = day WHERE holiday":                                      2,
		"SELECT n FROM t JOIN days ON ts BETWEEN day AND day + 1 WHERE holiday":                          3,
		"SELECT n FROM t WHERE ts >= (SELECT max(ts) FROM t) - INTERVAL 1 HOUR":                          1,
		"SELECT n FROM t WHERE d > (SELECT max(d) FROM t) - INTERVAL 4 DAY":                              2,
		"SELECT n FROM t WHERE d = (SELECT d FROM t WHERE n = 15)":                                       2,
		"SELECT n FROM t WHERE n IN (FROM open)":                                                         2,
		"SELECT n FROM t WHERE n NOT IN (FROM open WHERE k > 0)":                                         10,
		"SELECT n FROM t WHERE n < (SELECT 'infinity'::DATE) - d OR ts < (SELECT 'infinity'::TIMESTAMP)": 10,
		"SELECT n FROM t WHERE ts < (SELECT 'infinity'::TIMESTAMP)":                                      10,
		"SELECT n FROM t WHERE EXISTS (FROM open WHERE k = n)":                                           2,
		"SELECT n FROM t WHERE EXISTS (FROM flagged WHERE flagged.n = n)":                                10,
		"SELECT n FROM t WHERE EXISTS (SELECT count(*) FROM open WHERE k = n)":                           10,
		"SELECT k FROM open WHERE NOT EXISTS (FROM t WHERE n = k)":                                       2,
		"SELECT k, s FROM open LEFT JOIN t ON n = k":                                                     2,
		"SELECT k, s FROM t LEFT JOIN open ON n = k":                                                     10,
		"SELECT k, s FROM t FULL JOIN open ON n = k":                                                     10,
		"SELECT s FROM t ANTI JOIN open ON n = k":                                                        10,
		"SELECT k, s FROM open ASOF JOIN t ON k > n":                                                     10,
		"SELECT s FROM days LEFT JOIN open ON false JOIN t ON n = coalesce(k, 33)":                       10,
		"SELECT n FROM t JOIN days ON date_trunc('day', ts) = day WHERE holiday":                         2,
		"SELECT n FROM t JOIN words ON s BETWEEN loose AND upper(exact)":                                 10,
		"SELECT n FROM t JOIN (SELECT 15 AS lo, 16::FLOAT AS hi) ON n BETWEEN lo AND hi":                 10,
		"SELECT n FROM t JOIN open ON k BETWEEN n AND n":                                                 9,
		"SELECT n FROM t JOIN words ON s = exact":                                                        1,
		"SELECT n FROM t JOIN words ON s = loose":                                                        10,
		"SELECT n FROM t JOIN words ON s <= loose":                                                       10,
		"SELECT count(*) FROM t WHERE n = (SELECT (random() * 99)::INTEGER)":                             10,
		"SELECT count(*) FROM t WHERE n IN (FROM open WHERE k > 0 LIMIT 1)":                              10,
		"SELECT s FROM t JOIN flagged USING (n) WHERE state = 'shut' AND random() < 2":                   1,
	})
	h.check("SELECT n FROM t JOIN days ON tz::DATE = day + 1 WHERE holiday", 0) // In some other zone, those days would have rows.
	h.check("SELECT s FROM t JOIN flagged USING (n) WHERE big < ? AND state = ?", 1, 0, "shut")
	for _, change := range []string{
		"UPDATE t SET f = k FROM open WHERE n = k",
		"UPDATE t SET s = 'x' WHERE n IN (FROM open)",
		"MERGE INTO t USING (FROM open UNION ALL SELECT 500) ON n = k WHEN MATCHED THEN UPDATE SET big = 1 WHEN NOT MATCHED THEN INSERT (n) VALUES (k)",
		"DELETE FROM t WHERE EXISTS (FROM open WHERE k = t.n)",
	} {
		if files, explained := h.filesRead(change); files > 5 {
			t.Errorf("%s\n%s", change, explained)
		}
		h.exec(change)
		if problem := difference(h.lake.rows("FROM t"), h.copied.rows("FROM t")); problem != "" {
			t.Errorf("%s\n%s", change, problem)
		}
	}
}

func TestAScoutFailsOnlyWhereItsStatementDoes(t *testing.T) {
	t.Parallel()
	h := newHinted(t)
	h.exec("CREATE TABLE given AS FROM (VALUES (5, '15'), (55, 'many'), (95, '1')) v(k, word)")
	for _, begin := range []string{"SELECT 1", "BEGIN"} {
		h.lake.exec(begin)
		h.check("SELECT s FROM t JOIN given ON n = k WHERE word = 'many' OR word::INTEGER > 5", 2)
		h.lake.want("SELECT s FROM t JOIN (SELECT word::INTEGER AS q, word FROM given) ON n = q WHERE (word = '15' AND flag IS FALSE) OR (word = '1' AND flag)", "k15")
		h.check("SELECT n FROM t WHERE ts >= (SELECT max(ts) FROM t) - INTERVAL 1 HOUR", 1)
	}
	h.lake.exec("COMMIT")
	if _, err := h.lake.try("MERGE INTO t USING (SELECT '5x' AS v) ON n = v::INTEGER WHEN NOT MATCHED THEN INSERT (s) VALUES (v)"); err == nil || !isOverflow(err) {
		t.Errorf("got %v", err)
	}
}

func TestTheFirstRowsOfOneFileWithDeletes(t *testing.T) {
	t.Parallel()
	h := newHinted(t)
	h.exec("DELETE FROM t WHERE n = 98", "CREATE TABLE one AS SELECT n, s, d FROM t ORDER BY n", "DELETE FROM one WHERE n = 97")
	h.check("FROM t ORDER BY n DESC LIMIT 3", 1)
	for _, sql := range []string{"FROM one ORDER BY n DESC LIMIT 3", "FROM one LIMIT 2 OFFSET 96", "FROM one QUALIFY row_number() OVER (PARTITION BY d ORDER BY abs(n - 97), n) = 1",
		"SELECT count(DISTINCT (n, s, d)) FROM (FROM one USING SAMPLE 98)", "FROM one WHERE s <> 'k97' AND 1 // (n - 97) > 0"} {
		h.check(sql, 0)
	}
}

func TestExplainSaysWhyFilesAreSkipped(t *testing.T) {
	t.Parallel()
	h := newHinted(t)
	for sql, want := range map[string]string{
		"SELECT max(n), count(*) FROM t":             "statistics answer for 10 files, with 1 footer read",
		"FROM t ORDER BY n LIMIT 5":                  "9 files cannot hold the first 5 rows by n",
		"FROM t WHERE n IN (FROM open)":              "a join or subquery leaves 3 values of n",
		"FROM t WHERE n > (SELECT max(k) FROM open)": "a join or subquery leaves a range of n",
	} {
		if _, explained := h.filesRead(sql); !strings.Contains(explained, want) {
			t.Errorf("%s\n%swant %s", sql, explained, want)
		}
	}
}
