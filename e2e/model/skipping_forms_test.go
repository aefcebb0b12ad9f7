package model

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

var filesKept = regexp.MustCompile(`files: (\d+) kept`)

// kept is the number of data files that a statement would read, by EXPLAIN.
func (c *client) kept(sql string, arguments ...any) (files int64) {
	c.t.Helper()
	for _, row := range c.table("EXPLAIN "+sql, arguments...) {
		if row[0] != "iceberg_scan" {
			continue
		}
		if strings.Contains(row[1], "nothing was skipped") {
			c.t.Errorf("%s\n%s", sql, row[1])
		}
		files += c.number(filesKept.FindStringSubmatch(row[1])[1])
	}
	return files
}

// tenFiles makes a table whose file i holds n from 10i to 10i+9, and one day of March 2024 in every three.
func tenFiles(c *client) {
	const rows = `SELECT n::INTEGER AS n, -n AS big, n / 4 AS f, (n / 4)::FLOAT AS single, (n / 100)::DECIMAL(9,2) AS price, 'k' || lpad(n::VARCHAR, 2, '0') AS s,
		DATE '2024-03-01' + 3 * (n // 10)::INTEGER AS d, d + INTERVAL 12 HOUR AS ts, ts::TIMESTAMPTZ AS tz, ts::TIMESTAMP_NS AS ns,
		make_time(n // 10, 0, 0) AS clock, now() - INTERVAL (n // 10 * 5) DAY AS recent, if(n < 10, NULL, n) AS holes, n >= 90 AS flag, s::BLOB AS bytes, {a: n, b: {c: s}} AS nest FROM range(%d, %d) r(n)`
	c.exec("CREATE TABLE t WITH ('format-version' = '3') AS " + fmt.Sprintf(rows, 0, 10))
	for i := 10; i < 100; i += 10 {
		c.exec("INSERT INTO t " + fmt.Sprintf(rows, i, i+10))
	}
}

func TestEachFormOfFilterSkips(t *testing.T) {
	t.Parallel()
	lake := newLake(t)
	tenFiles(lake)
	setup := []string{"CREATE VIEW v AS SELECT n AS big, big AS n FROM t", "CREATE TEMP TABLE keys AS FROM range(100) r(k)"}
	copied := lake.connect(t)
	copied.exec("CREATE TABLE memory.t AS FROM t", "USE memory")
	lake.exec(setup...)
	copied.exec(setup...)
	check := func(sql string, files int64, arguments ...any) {
		t.Helper()
		if got := lake.kept(sql, arguments...); got != files {
			t.Errorf("%s\nreads %d files, want %d", sql, got, files)
		}
		if problem := difference(lake.rows(sql, arguments...), copied.rows(sql, arguments...)); problem != "" {
			t.Errorf("%s\n%s", sql, problem)
		}
	}
	longList := "10" + strings.Repeat(", 12, 95", 200)
	for where, files := range map[string]int64{
		"n = 15": 1, "15 = n": 1, "n < 20": 2, "n <= 20": 3, "n > 89": 1, "n BETWEEN 25 AND 35": 2, "n NOT BETWEEN 10 AND 89": 2, "big < -89": 1, "n = 500": 0,
		"n IN (5, 95)": 2, "n IN (5, NULL)": 1, "n IN (1, 3, 5, 7, 9, 91, 93)": 2, "n IN (" + longList + ")": 2, "n IS NOT DISTINCT FROM 5": 1,
		"n IN [5, 95]": 2, "n = 5 OR n = 95": 2, "n = 5 OR big = -95": 2, "n > 40 AND big > -60": 2, "(n < 10 AND s > 'k') OR (n > 89 AND f > 1)": 2,
		"NOT (n >= 10)": 1, "NOT (n >= 10 AND big > -90)": 2, "NOT (n < 50 OR big < -59)": 1, "d <> '2024-03-01'": 9, "d NOT IN ('2024-03-01', '2024-03-04')": 8,
		"holes IS NULL": 1, "holes IS NOT NULL": 9, "holes IS NULL OR n = 95": 2, "flag": 1, "NOT flag": 9, "flag = true": 1, "flag IS TRUE": 1,
		"n = 5 + 10": 1, "n + 1 = 16": 1, "n = 15::BIGINT": 1, "n > 89.5": 1, "n = '15'": 1, "false": 0, "n = NULL": 0, "n < 5 AND n > 95": 0,
		"f < 2.5": 1, "single < 2.5": 1, "single < 2.5::DOUBLE": 1, "f > 22.4": 1, "f = 'nan'": 0, "price = 0.15": 1, "price < 0.095": 1, "price > 1": 0,
		"s = 'k15'": 1, "s LIKE 'k1%'": 1, "s LIKE 'k1_'": 1, "s LIKE 'k1%5'": 1, "starts_with(s, 'k1')": 1, "s ^@ 'k1'": 1, "s LIKE 'k1%' OR s LIKE 'k9%'": 2, "s > 'k9'": 1,
		"s IN ('k15', 'it''s', 'a, b')": 1, "bytes = 'k15'": 1, "clock > '08:30:00'": 1,
		"d = '2024-03-04'": 1, "d < TIMESTAMP '2024-03-03 12:00:00'": 1, "ts < '2024-03-04'": 1, "ts < DATE '2024-03-04'": 1, "tz < '2024-03-04 00:00:00+09'": 1,
		"ns < '2024-03-04'": 1, "ts < TIMESTAMPTZ '2024-03-03 00:00:00+00'": 1, "tz < DATE '2024-03-04'": 1, "d < TIMESTAMPTZ '2024-03-02 12:00:00+00'": 1,
		"CAST(ts AS DATE) = '2024-03-04'": 1, "CAST(tz AS DATE) = '2024-03-04'": 1, "CAST(ns AS DATE) = '2024-03-04'": 1, "tz::DATE BETWEEN '2024-03-04' AND '2024-03-07'": 2,
		"ts::DATE IN ('2024-03-04', '2024-03-10')": 2, "ts::DATE > '2024-03-25'": 1, "date_trunc('day', ts) = '2024-03-04'": 1, "year(d) = 2023": 0, "year(ts) = 2023": 0,
		"recent > now() - INTERVAL 1 DAY": 1, "recent >= current_date - 1": 1, "ts > now() - INTERVAL 1 DAY": 0, "d > now() - INTERVAL 1 DAY": 0,
		"nest.a = 15": 1, "nest.b.c = 'k15'": 1, "nest.a IN (5, 95)": 2, "nest.a = 5 OR n = 95": 2, "nest.b.c LIKE 'k1%'": 1,
	} {
		check("SELECT n FROM t WHERE "+where, files)
	}
	for sql, files := range map[string]int64{
		"FROM v WHERE big = 15":                                                                                             1,
		"SELECT big FROM t AS swapped(big, n) WHERE big = 15":                                                               1,
		"WITH c AS (SELECT n FROM t) FROM c WHERE n = 15":                                                                   1,
		"WITH c AS (SELECT n FROM t) FROM c WHERE n = 15 UNION ALL FROM c WHERE n = 95":                                     2,
		"SELECT n FROM t WHERE n = 15 UNION ALL SELECT big FROM t WHERE s = 'k95'":                                          2,
		"SELECT n FROM t WHERE n = 15 UNION ALL SELECT big FROM t":                                                          10,
		"SELECT n FROM t JOIN keys ON n = k WHERE k = 15":                                                                   1,
		"SELECT n FROM keys LEFT JOIN t ON n = k AND s < 'k1'":                                                              1,
		"SELECT n FROM t LEFT JOIN keys ON n = k AND s < 'k1'":                                                              10,
		"SELECT k FROM keys WHERE k IN (SELECT n FROM t WHERE big = -15)":                                                   1,
		"SELECT n, count(*) FROM t GROUP BY n HAVING n = 15":                                                                1,
		"SELECT n FROM (SELECT n FROM t ORDER BY n DESC LIMIT 30) WHERE n < 80":                                             3,
		"SELECT r FROM (SELECT n, row_number() OVER (ORDER BY n) AS r FROM t) WHERE n = 15":                                 10,
		"SELECT a.n FROM t a JOIN t b ON a.n = b.n + 80 WHERE a.s LIKE 'k9%' AND b.price < 0.2":                             3,
		"SELECT n FROM (FROM t) WHERE n IN (1, 2, 3, 5, 7, 8, 9) OR s = 'k95'":                                              2,
		"SELECT a.* FROM t a JOIN keys ON n = k WHERE a.TZ::DATE = '2024-03-04'":                                            1,
		"SELECT n FROM (SELECT n, recent AS tz, tz AS recent FROM t) WHERE recent::DATE = '2024-03-04' AND tz IS NOT NULL":  10,
		"SELECT n FROM (SELECT n, tz, recent FROM t) u(n, recent, tz) WHERE recent::DATE = '2024-03-04' AND tz IS NOT NULL": 10,
		"FROM (SELECT recent, tz FROM t WHERE false UNION ALL SELECT tz, recent FROM t) WHERE recent::DATE = '2024-03-04'":  10,
		"SELECT COLUMNS('^tz$')::DATE FROM t WHERE tz::DATE = '2024-03-04'":                                                 10,
	} {
		check(sql, files)
	}
	check("SELECT n FROM t WHERE n = ?", 1, 15)
	check("SELECT n FROM t WHERE n BETWEEN $1 AND $1 + 10 OR s = $2", 3, int64(15), "k95")
	check("SELECT n FROM t WHERE s LIKE ?", 1, "k1%")
	check("SELECT n FROM t WHERE n < ?", 1, 9.5)
	check("SELECT n FROM t WHERE tz < ?", 1, time.Date(2024, 3, 3, 0, 0, 0, 0, time.UTC))
	for _, zone := range zones {
		lake.exec("SET TimeZone = " + quote(zone))
		copied.exec("SET TimeZone = " + quote(zone))
		check("SELECT n FROM t WHERE tz::DATE BETWEEN '2024-03-04' AND '2024-03-05'", 1)
		check("SELECT n FROM t WHERE tz < '2024-03-03 00:00:00'", 1)
		check("SELECT n FROM t WHERE recent > now() - INTERVAL 1 DAY", 1)
	}
	for _, change := range []string{
		"DELETE FROM t WHERE n = 15", "UPDATE t SET f = 0 WHERE s LIKE 'k1%'", "UPDATE t SET f = k FROM keys WHERE n = k AND n < 10",
		"MERGE INTO t USING keys ON n = k AND n < 10 WHEN MATCHED THEN DELETE",
	} {
		if got := lake.kept(change); got != 1 {
			t.Errorf("%s\nreads %d files, want 1", change, got)
		}
	}
}

// With no column statistics, only partition values can skip.
func TestEachTransformSkips(t *testing.T) {
	t.Parallel()
	lake := newLake(t)
	for _, c := range []struct {
		term, where string
		files       int64
	}{
		{"n", "n IN (-3, 4)", 2},
		{"bucket(4, n)", "n = -3", 1},
		{"bucket(4, s)", "s = 'k-3'", 1},
		{"truncate(5, n)", "n < -5", 1},
		{"truncate(2, s)", "s LIKE 'k-%'", 1},
		{"year(ts)", "ts >= '1970-01-01'", 1},
		{"month(ts)", "ts::DATE = '1970-01-02'", 1},
		{"day(ts)", "ts::DATE = '1970-01-02'", 1},
		{"hour(ts)", "ts BETWEEN '1970-01-01 12:00' AND '1970-01-01 12:30'", 1},
	} {
		lake.exec("CREATE OR REPLACE TABLE t PARTITIONED BY (" + c.term + ") WITH ('write.metadata.metrics.default' = 'none') AS " +
			"SELECT n, 'k' || n AS s, TIMESTAMP '1970-01-01' + INTERVAL (12 * n) HOUR AS ts FROM range(-10, 10) r(n)")
		if got := lake.kept("FROM t WHERE " + c.where); got != c.files {
			t.Errorf("partitioned by %s, %s reads %d files, want %d", c.term, c.where, got, c.files)
		}
	}
}

// If the probe and the query saw different times, the probe would skip the one file that the query wants.
func TestProbeAndQueryAgreeOnNow(t *testing.T) {
	t.Parallel()
	lake := newLake(t)
	lake.exec("CREATE TABLE t PARTITIONED BY (n) AS FROM range(16) r(n)")
	const sql = "SELECT count(n + 1) FROM t WHERE n = epoch_us(now()) % 16"
	if got := lake.kept(sql); got != 1 {
		t.Fatalf("%s\nreads %d files, want 1", sql, got)
	}
	for range 10 {
		lake.want(sql, "1")
	}
}

func TestTheTwoZerosKeepTheirSigns(t *testing.T) {
	t.Parallel()
	lake := newLake(t)
	for _, layout := range []string{"", "PARTITIONED BY (x)", "SORTED BY (x)"} {
		lake.exec("CREATE OR REPLACE TABLE t " + layout + " AS SELECT n, if(n % 2 = 0, '0.0', '-0.0')::DOUBLE AS x FROM range(100) r(n)")
		lake.want("SELECT n % 2, signbit(x), count(*) FROM t WHERE x = 0 GROUP BY ALL", "0|false|50", "1|true|50")
	}
}
