package portable_test

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query/portable"
	"github.com/eider-lake/eider/internal/syntax"
)

const tables = `WITH t AS (SELECT NULL::INT AS id, NULL::BIGINT AS n, NULL::DECIMAL(9, 2) AS amount, NULL::DOUBLE AS x, NULL::VARCHAR AS s, NULL::DATE AS due,
	NULL::TIMESTAMP AS seen, NULL::BOOLEAN AS ok, NULL::STRUCT(a INT) AS p), u AS (SELECT NULL::INT AS id, NULL::VARCHAR AS label) `

func judge(t *testing.T, db *duck.DB, text string) error {
	q, err := portable.FromDuckDB(text)
	if err != nil {
		return err
	}
	text = syntax.Tokens(q).String()
	tree, errTree := db.Tree(t.Context(), text)
	if err := cmp.Or(errTree, q.CheckTree(tree)); err != nil {
		return err
	}
	text = tables + "FROM (" + text + ")"
	plan, err := db.Plan(t.Context(), text)
	return cmp.Or(err, portable.CheckPlan(text, plan))
}

func TestWhatIsShared(t *testing.T) {
	db, errOpen := duck.Open(duck.Config{})
	queries, errRead := os.ReadFile("testdata/queries.txt")
	if err := cmp.Or(errOpen, errRead); err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for _, line := range strings.FieldsFunc(string(queries), func(r rune) bool { return r == '\n' })[1:] {
		text, reason, refused := strings.Cut(line, " => ")
		if err := judge(t, db, text); (err != nil) != refused || refused && !strings.Contains(err.Error(), reason) {
			t.Errorf("%s\ngave %v", line, err)
		}
	}
}

func TestSpelling(t *testing.T) {
	columns := []iceberg.Field{{Name: "a b", Type: iceberg.Type{Kind: iceberg.String}}}
	for text, want := range map[string]string{
		`SELECT "s", 'it''s', id::VARCHAR /* x */ FROM t`: "SELECT `s`, 'it\\'s', id::STRING FROM t",
		`SELECT t.* FROM "a` + "`" + `b" t`:               "SELECT `a b` FROM (SELECT t.* FROM `a``b` t) AS v",
	} {
		if q, err := portable.FromDuckDB(text); err != nil || q.ForSpark(columns) != want {
			t.Errorf("%s gave %s, %v", text, q.ForSpark(columns), err)
		}
	}
	const want = `SELECT CAST(column_1 AS VARCHAR) AS "a b" FROM (SELECT 'it''s' || "x""y" FROM t ) AS v (column_1)`
	if q, err := portable.FromSpark("SELECT \"it's\" || `x\"y` FROM t"); err != nil || q.ForDuckDB(columns).String() != want {
		t.Errorf("got %s, %v", q.ForDuckDB(columns), err)
	}
	for _, text := range []string{"SELECT 'a''b'", "SELECT 'a' 'b'", "SELECT 1 /* a /* b */ */", "SELECT 'a", "SELECT '${x}'", "SELECT 1.D"} {
		if q, err := portable.FromSpark(text); err == nil {
			t.Errorf("%s was read as %s", text, syntax.Tokens(q))
		}
	}
}
