package cli

import (
	"os"
	"strings"
	"testing"
)

func TestCommandsOnADuckLake(t *testing.T) {
	isolate(t)
	t.Setenv("EIDER_CATALOG", "ducklake:sqlite:shop.db")
	if eider("", "log", "t").expect(t, 1, "", "there is no DuckLake at"); exists("shop.db") {
		t.Error("a command that only looks has made a catalog")
	}
	lastLine(t, `CREATE TABLE t PARTITIONED BY (year(d)) AS SELECT range AS n, DATE '2024-05-06' AS d FROM range(1, 4); CREATE TABLE gone AS SELECT 1; DROP TABLE gone;
		SET commit_message = 'not two'; DELETE FROM t WHERE n = 2`)
	expectText(t, printed(t, "tree", "t"), `
lake.main.t, snapshot 4: delete at _

catalog DuckLake
├─ = table ducklake_data_file (1 file kept)
│ └─ = data _ (d_year=2024, 3 rows, _)
└─ = table ducklake_delete_file (1 file added)
 └─ + position deletes _ (d_year=2024, 1 delete, _)

+ 1 delete file added: 1 delete, _
= 1 data file kept: 3 rows, _`)
	for want, args := range map[string][]string{
		"not two": {"log", "t"}, "snapshot 1: append": {"tree", "t", "--snapshot", "3"}, `"catalog_tables"`: {"tree", "t", "--format=json"}, "ducklake_data_file": {"tree", "t", "--svg", "-"},
		"no faults; read 2 snapshots, 1 data file and 1 delete file\n\ndelete load": {"check", "--deep", "t"},
	} {
		if got := printed(t, args...); !strings.Contains(got, want) {
			t.Errorf("%q printed %s, want %s in it", args, got, want)
		}
	}
	undone := printed(t, "undo", "t")
	expectNumbers(t, "t", "1 2 3")
	redo(t, undone)
	expectNumbers(t, "t", "1 3")

	check(t, os.Mkdir("copy", 0o700))
	data, err := os.ReadFile("shop.db")
	check(t, err)
	writeFile(t, "copy/shop.db", string(data))
	eider("", "maintain", "t", "--catalog", "ducklake:sqlite:copy/shop.db").expect(t, 1, "", "shop.db.files/ belongs to the catalog")
	for _, args := range [][]string{{"inspect", "t"}, {"copy", "t", "replica"}} {
		eider("", args...).expect(t, 1, "", "works only on Iceberg")
	}
	eider("", "log", "t", "--catalog", "ducklake:shop.db").expect(t, 2, "", "write ducklake:sqlite:")
	eider("", "serve", "--listen", "0.0.0.0:0").expect(t, 1, "", "on loopback only")

	printed(t, "maintain", "--retain", "0")
	onlyMatch(t, "shop.db.files/main/*/*.parquet")
	expectNumbers(t, "t", "1 3")
	lastLine(t, "DROP TABLE t")
	if got := printed(t, "maintain", "--retain", "0"); !strings.HasPrefix(got, "lake: expired 1 snapshot, deleted 1 file") {
		t.Errorf("with no table left, got %s", got)
	}
}
