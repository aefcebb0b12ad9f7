package peers

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// shareViews has each of the two read, replace and drop the other's views.
func shareViews(_ lake, eider, spark client) {
	eider.run("CREATE TABLE sales.base AS SELECT 0 AS gone, 7 AS id, 'a' AS s", "CREATE VIEW sales.ours (next) AS SELECT id + 1 FROM sales.base",
		`CREATE VIEW sales.ours_quoted AS SELECT "s", 'it''s' AS text FROM sales.base`, "CREATE VIEW sales.ours_alone AS SELECT id // 2 AS half FROM sales.base",
		"USE sales", "CREATE VIEW ours_starred AS SELECT * FROM base", "USE lake.default")
	spark.run("CREATE VIEW sales.theirs (next) AS SELECT next + 1 FROM sales.ours", "CREATE VIEW sales.theirs_quoted AS SELECT \"s\" AS text, `s` FROM sales.base",
		"CREATE VIEW sales.theirs_alone AS SELECT concat(s, NULL) AS s FROM sales.base", "USE sales", "CREATE VIEW theirs_near AS SELECT id FROM base", "USE lake")
	for _, c := range []client{eider, spark} {
		for view, row := range map[string]string{"ours": "8", "ours_quoted": "a|it's", "ours_starred": "0|7|a", "theirs_quoted": "s|a", "theirs_near": "7"} {
			c.expect("SELECT * FROM sales."+view, row)
		}
		c.expect("SELECT next FROM sales.theirs", "9")
	}
	spark.refuse("SELECT count(*) FROM sales.ours_alone WHERE half = 3", "only eider can read this view: the function //")
	eider.refuse("FROM sales.theirs_alone", "is in spark's dialect, and cannot be read: the function concat")

	eider.run("CREATE OR REPLACE VIEW sales.theirs AS SELECT 1 AS one", "DROP VIEW sales.theirs_alone", "ALTER TABLE sales.base DROP COLUMN gone", "ALTER TABLE sales.base ADD COLUMN n VARCHAR")
	spark.expect("SELECT * FROM sales.theirs", "1")
	spark.refuse("SELECT * FROM sales.theirs_alone", "cannot be found")
	spark.refuse("SELECT gone FROM sales.ours_starred", "`gone` cannot be resolved")
	spark.run("ALTER VIEW sales.ours RENAME TO sales.renamed", "DROP VIEW sales.ours_alone")
	eider.expect("FROM sales.renamed", "8")
	eider.refuse("FROM sales.ours_alone", "does not exist")
}

// shareQueries makes a view of each listed query in each engine that takes it. The other must give the same rows, or the listed reason.
func shareQueries(l lake, eider, spark client) {
	listed, err := os.ReadFile("../../internal/query/portable/testdata/queries.txt")
	check(l.t, err)
	eider.run("CREATE SCHEMA q", "USE q", "CREATE TABLE t (id INT, n BIGINT, amount DECIMAL(9, 2), x DOUBLE, s VARCHAR, due DATE, seen TIMESTAMP, ok BOOLEAN, p STRUCT(a INT))",
		`INSERT INTO t VALUES (1, -7, -12.55, 0.5, 'banana', '1500-03-01', '1969-12-31 23:59:59.999999', true, {a: 1}), (2, 0, 15.25, 8, 'é🦆a', '2026-02-28', '2026-01-05 09:00:00', false, {a: NULL}),
			(4, 3, 0.05, -1.25, 'a', '1970-01-01', '2026-12-31 23:59:00', true, NULL), (8, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`,
		"CREATE TABLE u AS FROM (VALUES (1, 'one'), (3, 'three'), (4, NULL)) v (id, label)")
	spark.run("USE q")
	defer spark.run("USE lake")
	for i, line := range strings.FieldsFunc(string(listed), func(r rune) bool { return r == '\n' })[1:] {
		text, reason, refused := strings.Cut(line, " => ")
		for turn, pair := range [][2]client{{eider, spark}, {spark, eider}} {
			view := fmt.Sprintf("v%d_%d", i, turn)
			if _, err := pair[0].try("CREATE VIEW " + view + " AS " + text + "\n"); err != nil {
				if !refused {
					l.t.Errorf("%s\n%v", text, err)
				}
				continue
			}
			theirs, err := pair[1].try("SELECT * FROM " + view)
			if refused && !strings.Contains(fmt.Sprint(err), reason) && (turn == 0 || !strings.Contains(fmt.Sprint(err), "cannot be read")) || !refused && err != nil {
				l.t.Errorf("%s\ngave %v", line, err)
			} else if !refused {
				if got, want := plainly(theirs.Lines()), plainly(pair[0].run("SELECT * FROM "+view)); !slices.Equal(got, want) {
					l.t.Errorf("%s\n got %q\nwant %q", text, got, want)
				}
			}
		}
	}
}

// plainly leaves aside the order of rows, and how a struct is printed.
func plainly(rows []string) []string {
	for i, row := range rows {
		rows[i] = strings.NewReplacer("'a': ", "", "null", "NULL").Replace(row)
	}
	return slices.Sorted(slices.Values(rows))
}
