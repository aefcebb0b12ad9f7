package hint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/duck/hint"
	"github.com/eider-lake/eider/internal/iceberg"
)

// known has a large table, big(id, ts, é), and a small one, few(id, k, É).
type known struct {
	*testing.T
	db  *duck.DB
	big *hint.Table
}

func tableOf(names ...string) *hint.Table {
	scan := &duck.Scan{Names: names}
	for i, name := range names {
		scan.Columns = append(scan.Columns, iceberg.Field{ID: i + 1, Name: name, Type: iceberg.Type{Kind: []iceberg.Kind{iceberg.Long, iceberg.Timestamp, iceberg.Long}[i]}})
	}
	return &hint.Table{Scan: scan}
}

func (k known) Table(item ast.Node) *hint.Table {
	return map[string]*hint.Table{"big": k.big, "few": tableOf("id", "k", "É")}[item.Text("table_name")]
}

func (known) Columns(ast.Node) []string { return nil }
func (known) Parameter(string) any      { return nil }

func (known) Setting(name string) string {
	return map[string]string{"default_order": "ASCENDING", "default_null_order": "NULLS_LAST"}[name]
}

func (k known) Nature(function string) duck.Nature {
	natures, _ := k.db.Natures(k.Context())
	return natures[function]
}

func (k known) describe() (lines []string) {
	if m := k.big.Summary; m != nil {
		lines = append(lines, fmt.Sprintf("%d keys, %d extremes, %d counts", len(m.Keys), len(m.Extremes), len(k.big.Counts)))
	}
	for _, top := range k.big.Tops {
		lines = append(lines, fmt.Sprintf("first %d by %s, descending %t", top.Rows, top.Column.Name, top.Descending))
	}
	for _, m := range k.big.Matches {
		sql, err := k.db.Spell(k.Context(), ast.Node{"node": m.Values()})
		if err != nil {
			k.Fatal(err)
		}
		lines = append(lines, m.Column.Name+" in "+sql)
	}
	return lines
}

func TestHints(t *testing.T) {
	db, err := duck.Open(duck.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for query, want := range map[string]string{
		"SELECT ts::DATE, count(*), count(id), max(id) FROM big GROUP BY 1": "1 keys, 1 extremes, 2 counts",
		"SELECT min(ts) FROM big WHERE id > 1":                              "0 keys, 1 extremes, 0 counts; first 1 by ts, descending false",
		"SELECT count(*) FROM big WHERE id = outer_column":                  "",
		"SELECT count(*) FROM big USING SAMPLE 5":                           "",
		"SELECT count(*), geomean(id) FROM big":                             "",
		"SELECT id AS ts FROM big ORDER BY ts DESC LIMIT 3 OFFSET 2":        "first 5 by id, descending true",
		"SELECT s.ts FROM big ORDER BY ts LIMIT 3":                          "",
		"SELECT generate_subscripts([], 1) FROM big ORDER BY ts LIMIT 3":    "",
		"FROM big JOIN few USING (id) WHERE k > 1 AND random() < k":         "id in SELECT id FROM few WHERE COALESCE(TRY(COALESCE((NOT (NOT (k > 1))), false)), true)",
		"FROM few LEFT JOIN big ON ts = k AND few.id = 1":                   "ts in SELECT k FROM few WHERE COALESCE(TRY(COALESCE((NOT (NOT (few.id = 1))), false)), true)",
		"FROM big JOIN few ON ts = k RIGHT JOIN other ON true WHERE k = 1":  "ts in SELECT k FROM few",
		"FROM big JOIN few ON É = k":                                        "",
		"FROM big JOIN few USING (id) JOIN other USING (id)":                "",
		"FROM big POSITIONAL JOIN few WHERE ts = k":                         "",
		"FROM big WHERE EXISTS (FROM few WHERE id = k)":                     "",
		"FROM big WHERE ts IN (FROM few) OR true":                           "",

		"WITH a AS (FROM few), b AS (FROM a), c AS (FROM b) FROM big WHERE id = (FROM b)": "id in WITH a AS (SELECT * FROM few), b AS (SELECT * FROM a) SELECT (SELECT * FROM b)",
	} {
		root, err := db.Tree(t.Context(), query)
		if err != nil {
			t.Fatal(err)
		}
		k := known{t, db, tableOf("id", "ts", "é")}
		k.big.Wanted = true
		hint.Find(root, k)
		if got := strings.Join(k.describe(), "; "); got != want {
			t.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
}
