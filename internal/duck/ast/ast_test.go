package ast_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/syntax"
)

func parser(t testing.TB) *duck.DB {
	db, err := duck.Open(duck.Config{Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return db
}

func parse(t *testing.T, db *duck.DB, text string) *ast.Tree {
	t.Helper()
	tree, err := ast.Parse(t.Context(), db, syntax.Words(text))
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return tree
}

// spell shows a table by its own tokens, so that a wrong place is seen too.
func spell(tree *ast.Tree, table *ast.Table) string {
	text := strings.ReplaceAll(tree.Tokens[table.Start:table.End].String(), `"`, "")
	if table.Travel != nil {
		text += "@" + table.Travel.Unit + "[" + strings.TrimSpace(table.Travel.Value.String()) + "]"
	}
	if table.Alias != "" {
		text += "=" + table.Alias
	}
	return text
}

func TestTables(t *testing.T) {
	db := parser(t)
	for text, want := range map[string]string{
		`FROM a.b."c d" x, s.e AS y JOIN f USING (k, l), g`:                    "a.b.c d=x s.e=y f g",
		"SELECT 'é', b FROM t WHERE c IN (SELECT d FROM u) ORDER BY e, f":      "t u",
		"FROM (a JOIN b ON g(x, y)), (SELECT p, q FROM c), (VALUES (1), (z))":  "a b c",
		"SELECT extract(year FROM d), a IS DISTINCT FROM b, s.from FROM t":     "t",
		"SELECT trim(BOTH 'x' FROM (SELECT s FROM t))":                         "t",
		"SELECT CASE (FROM t) WHEN 1 THEN 1 WHEN 2 THEN 2 END":                 "t",
		"WITH t AS (FROM t), u(a) AS MATERIALIZED (FROM t) FROM t, u, s.t":     "t s.t",
		"WITH a AS (FROM b), b AS (SELECT 1) FROM a":                           "b",
		"WITH RECURSIVE r AS (FROM t UNION ALL FROM r) FROM r":                 "t",
		"WITH RECURSIVE r AS (FROM r UNION ALL FROM r) FROM r":                 "r",
		"FROM (WITH c AS (SELECT 1) FROM c), c":                                "c",
		"FROM 'f.csv', read_json('g') j, LATERAL (FROM t), x: u, LATERAL f(1)": "'f.csv' read_json('g')=j t u=x f(1)",
		"FROM t SELECT a, b":                  "t",
		"SUMMARIZE t":                         "t",
		"FROM (DESCRIBE TABLE s.t), (SHOW u)": "s.t u",
		"PIVOT t ON a, b USING sum(c)":        "t",
		"PIVOT t ON a IN (SELECT a FROM u), b IN (1 AS one) GROUP BY c":  "t u",
		"FROM (PIVOT (FROM t) ON a), u PIVOT (sum(c) FOR a IN (FROM v))": "t u v",
		"UNPIVOT t ON a, b": "t",
		"FROM t ASOF JOIN u ON a > b ORDER BY 1 DESC NULLS LAST":   "t u",
		"FROM t AT (VERSION => f(1)) x":                            "t@VERSION[f(1)]=x",
		"FROM t x AT (timestamp => now())":                         "t@TIMESTAMP[now()]=x",
		"FROM t FOR SYSTEM_TIME AS OF now() - INTERVAL 1 DAY x, u": "t@TIMESTAMP[now() - INTERVAL 1 DAY]=x u",
		"FROM t VERSION AS OF 'tag' WHERE a":                       "t@VERSION['tag']",
		"FROM t TIMESTAMP AS OF TIMESTAMP '2024-01-01' AS x":       "t@TIMESTAMP[TIMESTAMP '2024-01-01']=x",
		"WITH a AS (SELECT 1) TABLE t":                             "t",
		"SELECT 1 UNION BY NAME TABLE t":                           "t",
		"SELECT 1 AS from, a FROM t":                               "t",

		"WITH c AS (FROM t) UPDATE own SET a = (FROM u) FROM c, v": "t u v",
		"DELETE FROM own USING t WHERE a IN (FROM u)":              "t u",
		"INSERT INTO own TABLE t":                                  "t",
		"WITH c AS (FROM t) MERGE INTO own USING c JOIN u ON true ON (FROM c) WHEN MATCHED THEN UPDATE SET a = (FROM v), b = DEFAULT": "t u v",
		"CREATE TEMP TABLE own AS FROM t WITH NO DATA":                                  "t",
		"CREATE TEMP VIEW own(a) AS SELECT a, b FROM t":                                 "t",
		"CREATE MACRO m(a, b := 1) AS TABLE SELECT a, b FROM t, u, (c) AS TABLE FROM v": "t u v",
		"CREATE MACRO m() AS (FROM t) + 1":                                              "t",
		"CREATE TYPE e AS ENUM (SELECT a FROM t)":                                       "t",
		"COPY (FROM t) TO 'f' (PARTITION_BY (a))":                                       "t",
		"SET VARIABLE v = (FROM t)":                                                     "t",
		"DROP TABLE own":                                                                "",
	} {
		tree := parse(t, db, text)
		var got []string
		for _, table := range tree.Tables {
			got = append(got, spell(tree, table))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\n got %s\nwant %s", text, strings.Join(got, " "), want)
		}
	}
}

func TestALongListIsThinnedButKeepsItsTables(t *testing.T) {
	constants := strings.Repeat("1, ", 5000)
	rows := strings.Repeat("(1, 'a'), ", 5000)
	tree := parse(t, parser(t), "FROM (VALUES "+rows+"((FROM t), 'b'), (2, 'c')) WHERE a IN ("+constants+"(FROM u), 2)")
	if len(tree.Tables) != 2 || spell(tree, tree.Tables[0])+spell(tree, tree.Tables[1]) != "tu" {
		t.Errorf("found %d tables", len(tree.Tables))
	}
}

func TestAColumnSeesTheNearestTables(t *testing.T) {
	tree := parse(t, parser(t), "WITH c AS (SELECT a) SELECT b, (SELECT d FROM u), (SELECT e) FROM t SEMI JOIN v ON true")
	var got []string
	for _, column := range tree.Columns {
		var names []string
		for _, table := range column.In.Nearest(func(table *ast.Table) bool { return !table.Concealed }) {
			names = append(names, table.Called())
		}
		got = append(got, fmt.Sprint(column.Name, names))
	}
	if want := []string{"a []", "b [t]", "d [u]", "e [t]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEditedExpressionKeepsItsName(t *testing.T) {
	db := parser(t)
	tree := parse(t, db, "SELECT DISTINCT ON (a, b) ((SELECT count(*) FROM t) + 1)::TIMESTAMP WITH TIME ZONE, (FROM t) AS named, a ORDER BY 1")
	var edits []syntax.Edit
	for _, table := range tree.Tables {
		edits = append(edits, syntax.Edit{Start: table.Start, End: table.End, With: syntax.SQL("other")})
	}
	aliases, err := tree.KeepNames(t.Context(), db, edits)
	got := tree.Tokens.Apply(aliases).String()
	if want := `ZONE AS "CAST(((SELECT count_star() FROM t) + 1) AS TIMESTAMP WITH TIME ZONE)" , (FROM t) AS named, a ORDER`; err != nil || !strings.Contains(got, want) {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("WITH RECURSIVE c(a) USING KEY (a) AS (FROM x: t AT (VERSION => 1)) SELECT *, c.* EXCLUDE (b) FROM c, f(1) y(z) UNION TABLE u")
	f.Add("FROM t FOR TIMESTAMP AS OF -INTERVAL '1' DAY + TIMESTAMP WITH TIME ZONE 'x' AT TIME ZONE 'UTC' AS a")
	f.Add("PIVOT t ON a IN (FROM u) USING sum(COLUMNS('b'))")
	f.Add("CREATE MACRO m(a) AS TABLE SELECT s.f(a) FROM t, (b) AS 1")
	db := parser(f)
	f.Fuzz(func(t *testing.T, text string) {
		tokens, err := syntax.Tokenize(text)
		if err != nil {
			return
		}
		tree, err := ast.Parse(t.Context(), db, tokens)
		if err != nil {
			return
		}
		for _, table := range tree.Tables {
			if table.Start >= table.End || table.End > len(tokens) || table.Travel != nil && (table.Travel.Start < table.End || table.Travel.End > len(tokens)) {
				t.Fatalf("among %d tokens: %+v", len(tokens), table)
			}
			for _, star := range table.In.Stars {
				tokens.Apply(tree.Exclude(star, []syntax.Name{{table.Called(), "filename"}}, table.Start))
			}
		}
	})
}
