package model

import (
	"fmt"
	"testing"

	"github.com/eider-lake/eider/internal/testenv"
)

// followedQueries each refresh from their tables' changes alone. A later one may read an earlier, as v and its index.
var followedQueries = []string{
	"SELECT id, k, n + 1 AS m FROM a WHERE n % 3 <> 0",
	"SELECT k, s FROM a",
	"SELECT k, n FROM a UNION ALL SELECT k, w FROM b WHERE w > 2",
	"SELECT a.id, b.w FROM a JOIN b ON a.k = b.k",
	"SELECT a.id, a.k, b.w FROM a LEFT JOIN b ON a.k = b.k AND b.w > 1",
	"SELECT x.id, y.id AS other FROM a x JOIN a y ON x.n = y.k",
	"SELECT DISTINCT k, s FROM a",
	"SELECT k, count(*) AS c, count(n) AS cn, sum(n) AS total, avg(n) AS mean, min(n) AS low, max(s) AS high FROM a GROUP BY k",
	"SELECT count(*) AS c, sum(d) AS total, round(avg(d), 6) AS mean, max(n) AS high FROM a",
	"SELECT sum(d * n) AS total, sum(n / 4) AS quarters, count(*) FILTER (n > 4) AS big FROM a GROUP BY s, k % 2",
	"SELECT b.w, count(a.id) AS c, min(a.d) AS low FROM b LEFT JOIN a USING (k) GROUP BY ALL",
	"SELECT k, sum(n) AS total FROM a GROUP BY k HAVING count(*) > 1",
	"WITH t AS (SELECT k, sum(w) AS w FROM b GROUP BY k) SELECT a.id, t.w FROM a LEFT JOIN t USING (k)",
	"SELECT k FROM a UNION SELECT w FROM b",
	"SELECT a.id, b.w, c.w AS w2 FROM a LEFT JOIN b ON a.k = b.k LEFT JOIN b c ON b.w = c.k",
	"SELECT c, count(*) AS groups, max(total) AS most FROM v7 GROUP BY c",
	"SELECT DISTINCT v4.w, v7.c FROM v4 JOIN v7 USING (k)",
}

const (
	rowsOfA = `SELECT (hash(range, %d) %% 1000)::INT AS id, nullif(hash(range, 1, %[1]d) %% 6, 5)::INT AS k, nullif(hash(range, 2, %[1]d) %% 9, 8)::INT AS n,
		nullif('s' || hash(range, 3, %[1]d) %% 3, 's2') AS s, (hash(range, 4, %[1]d) %% 500 / 100)::DECIMAL(9, 2) AS d FROM range(%d), range(%d) twins(twin)`
	rowsOfB = "SELECT nullif(hash(range, %d) %% 7, 6)::INT AS k, (hash(range, 1, %[1]d) %% 5)::INT AS w FROM range(%d)"
)

func randomChange(r random) string {
	table := []string{"a", "a", "b"}[r.IntN(3)]
	value := map[string]string{"a": "n", "b": "w"}[table]
	some := fmt.Sprintf("hash(k, %s, %d) %% 3 = 0", value, r.IntN(1000))
	changes := []string{
		"INSERT INTO a " + fmt.Sprintf(rowsOfA, r.IntN(1000), 1+r.IntN(8), 1+r.IntN(2)),
		"INSERT INTO b " + fmt.Sprintf(rowsOfB, r.IntN(1000), 1+r.IntN(4)),
		"DELETE FROM " + table + " WHERE " + some,
		"DELETE FROM " + table + " WHERE k = " + fmt.Sprint(r.IntN(5)),
		fmt.Sprintf("UPDATE %s SET %s = %[2]s + 1 WHERE %s", table, value, some),
		fmt.Sprintf("UPDATE %s SET k = nullif((k + 1) %% 6, 5) WHERE %s", table, some),
		"MERGE INTO b USING (SELECT DISTINCT k FROM a) USING (k) WHEN MATCHED AND w > 2 THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (k, 3)",
		fmt.Sprintf("INSERT OVERWRITE %s FROM %[1]s WHERE NOT %s", table, some),
		"CALL rewrite_data_files('" + table + "', options => MAP {'rewrite-all': 'true'})",
		fmt.Sprintf("CALL rewrite_data_files('v%d', options => MAP {'rewrite-all': 'true'})", r.IntN(len(followedQueries))),
		"CALL expire_snapshots('" + table + "', older_than => now() + INTERVAL 1 DAY)",
		"RESTORE " + table + " TO VERSION AS OF 'start'",
	}
	return changes[r.IntN(len(changes))]
}

// After every step each view has its query's rows, and a table that is fed by a stream has those of the stream's table.
func TestViewsAndStreamsFollowTheirTables(t *testing.T) {
	eachSeed(t, 12, []int{0, 1}, func(t *testing.T, seed int, r random) {
		c := newLake(t)
		layout := []string{"", "PARTITIONED BY (k) WITH ('format-version' = '3')", "WITH ('write.delete.mode' = 'copy-on-write', 'write.update.mode' = 'copy-on-write')"}[seed%3]
		c.exec("CREATE TABLE a "+layout+" AS "+fmt.Sprintf(rowsOfA, seed, 20, 1), "CREATE TABLE b "+layout+" AS "+fmt.Sprintf(rowsOfB, seed, 5),
			"ALTER TABLE a CREATE TAG start", "ALTER TABLE b CREATE TAG start",
			"CREATE STREAM s ON TABLE a SHOW_INITIAL_ROWS = TRUE", "CREATE TABLE fed AS FROM s")
		for i, query := range followedQueries {
			c.exec(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", i, query))
		}
		for range testenv.Scale(6, 25) {
			for range 1 + r.IntN(3) {
				change := randomChange(r)
				t.Log(change)
				c.exec(change)
			}
			for i, query := range followedQueries {
				if outcome := c.table(fmt.Sprint("REFRESH MATERIALIZED VIEW v", i))[0]; outcome[0] == "full" {
					t.Errorf("%s was refreshed in full: %s", query, outcome[1])
				}
				c.want(fmt.Sprint("FROM v", i, " ORDER BY ALL"), c.rows("FROM ("+query+") ORDER BY ALL")...)
			}
			c.exec("INSERT INTO fed FROM s")
			const side = "SELECT * EXCLUDE (_change_type) FROM fed WHERE _change_type = "
			c.want("FROM ("+side+"'INSERT' EXCEPT ALL "+side+"'DELETE') ORDER BY ALL", c.rows("FROM a ORDER BY ALL")...)
			if t.Failed() {
				return
			}
		}
	})
}
