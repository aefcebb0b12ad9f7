package syntax

import (
	"strings"
	"testing"
)

func spell(r Reference) string {
	text := r.Name.String()
	if r.Call {
		text += "()"
	}
	if r.Travel != nil {
		text += "@" + r.Travel.Unit + "[" + strings.TrimSpace(r.Travel.Value.String()) + "]"
	}
	if r.Alias != "" {
		text += "=" + r.Alias
	}
	return text
}

func TestReferences(t *testing.T) {
	for text, want := range map[string]string{
		`FROM a.b."c d" x, default.e AS y JOIN f USING (k, l), g`:             "a.b.c d=x default.e=y f g",
		"SELECT a, b FROM t WHERE c IN (SELECT d FROM u) ORDER BY e, f":       "t u",
		"FROM (a JOIN b ON g(x, y)), (SELECT p, q FROM c), (VALUES (1), (z))": "a b c",
		"SELECT extract(year FROM d), a IS DISTINCT FROM b, s.from FROM t":    "t",
		"SELECT trim(BOTH 'x' FROM (SELECT s FROM t))":                        "t",
		"WITH t AS (FROM t), u(a) AS MATERIALIZED (FROM t) FROM t, u, s.t":    "t s.t",
		"WITH RECURSIVE r AS (FROM t UNION ALL FROM r) FROM r":                "t",
		"FROM (WITH c AS (SELECT 1) FROM c), c":                               "c",
		"FROM 'f.csv', read_json('g') j, LATERAL (FROM t), x: u":              "f.csv read_json()=j t u=x",
		"FROM t SELECT a, b":                                       "t",
		"SUMMARIZE t":                                              "t",
		"PIVOT t ON a, b USING sum(c)":                             "t",
		"FROM t ASOF JOIN u ON a > b ORDER BY 1 DESC":              "t u",
		"FROM t AT (VERSION => f(1)) x":                            "t@VERSION[f(1)]=x",
		"FROM t x AT (timestamp => now())":                         "t@TIMESTAMP[now()]=x",
		"FROM t FOR SYSTEM_TIME AS OF now() - INTERVAL 1 DAY x, u": "t@TIMESTAMP[now() - INTERVAL 1 DAY]=x u",
		"FROM t VERSION AS OF 'tag' WHERE a":                       "t@VERSION['tag']",
		"FROM t TIMESTAMP AS OF TIMESTAMP '2024-01-01' AS x":       "t@TIMESTAMP[TIMESTAMP '2024-01-01']=x",
		"WITH a AS (SELECT 1) TABLE t":                             "t",
		"SELECT 1 UNION BY NAME TABLE t":                           "t",
		"FROM t JOIN u ON t.a = 1 AND u.offset = 2, v":             "t u v",
		"SELECT 1 AS from, a FROM t":                               "t",
	} {
		var got []string
		for _, r := range References(tokenize(t, text)) {
			got = append(got, spell(r))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\n got %s\nwant %s", text, strings.Join(got, " "), want)
		}
	}
}

func FuzzReferences(f *testing.F) {
	f.Add("WITH RECURSIVE c(a) USING KEY (a) AS (FROM x: t AT (VERSION => 1)) SELECT *, c.* EXCLUDE (b) FROM c, f(1) y(z) UNION TABLE u")
	f.Add("FROM t FOR TIMESTAMP AS OF -INTERVAL '1' DAY + TIMESTAMP WITH TIME ZONE 'x' AT TIME ZONE 'UTC' AS a")
	f.Fuzz(func(t *testing.T, text string) {
		tokens, _ := Tokenize(text)
		for _, r := range References(tokens) {
			if len(r.Name) == 0 || r.Start >= r.End || r.End > len(tokens) || r.Travel != nil && (r.Travel.Start < r.End || r.Travel.End > len(tokens)) {
				t.Fatalf("among %d tokens: %+v", len(tokens), r)
			}
			start, end := tokens.Core(r.Start)
			tokens.Apply(tokens.Hide(start, end, []Hidden{{r.Name.Last(), "filename"}}))
		}
	})
}
