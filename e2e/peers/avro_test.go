package peers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/testenv"
)

func TestSparkWritesAvro(t *testing.T) {
	testenv.FullOnly(t)
	t.Parallel()
	l := inPostgres(1)(t)
	spark := l.spark()
	l.beside(spark, "types", func(l lake, eider, spark client) {
		var columns, ours, theirs []string
		for i, s := range samples {
			if value := forSpark(&s); value != absent {
				columns, ours, theirs = append(columns, fmt.Sprintf(`"c %d" %s`, i, s.typ)), append(ours, s.value), append(theirs, value)
			}
		}
		const table = "lake.sales.types"
		eider.run("CREATE TABLE " + table + " (id INT, " + strings.Join(columns, ", ") + ") WITH ('format-version' = '3')")
		nulls := strings.Repeat(", NULL", len(columns))
		eider.run("INSERT INTO "+table+" VALUES (1, "+strings.Join(ours, ", ")+")", "INSERT INTO "+table+" VALUES (2"+nulls+")")
		want := eider.run("FROM " + table)
		eider.run("DELETE FROM " + table)
		spark.run("ALTER TABLE "+table+" SET TBLPROPERTIES ('write.format.default' = 'avro')",
			"INSERT INTO "+table+" VALUES (1, "+strings.Join(theirs, ", ")+")", "INSERT INTO "+table+" VALUES (2"+nulls+")")
		eider.expect("SELECT DISTINCT file_format FROM "+table+".files", "AVRO")
		eider.expect("FROM "+table, want...)
		l.expectSound(table)
	})
	l.beside(spark, "changes", func(l lake, eider, spark client) {
		const table = "lake.sales.changed"
		spark.run("CREATE TABLE "+table+" (id INT, part INT, note STRING) PARTITIONED BY (part) TBLPROPERTIES "+icebergProperties(2, "merge-on-read"),
			"ALTER TABLE "+table+" SET TBLPROPERTIES ('write.format.default' = 'avro')")
		for i, codec := range []string{"uncompressed", "gzip", "snappy", "zstd"} {
			spark.run("ALTER TABLE "+table+" SET TBLPROPERTIES ('write.avro.compression-codec' = '"+codec+"')",
				fmt.Sprintf("INSERT INTO %s SELECT id, id %% 2, 'n' || id FROM range(%d, %d)", table, 10*i, 10*i+10))
		}
		spark.run("DELETE FROM "+table+" WHERE id % 3 = 0", "ALTER TABLE "+table+" RENAME COLUMN note TO remark", "ALTER TABLE "+table+" ALTER COLUMN id TYPE BIGINT")
		eider.expect("SELECT DISTINCT content, file_format FROM "+table+".files", "0|AVRO", "1|AVRO")
		erase := l.host.Command(t.Context(), peer.Eider, append(l.flags(), "erase", table, "--where", "id = 1", "--yes")...)
		if output, err := erase.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		for _, change := range []string{"UPDATE " + table + " SET remark = 'new' WHERE id % 5 = 0", "DELETE FROM " + table + " WHERE id % 7 = 0", "OPTIMIZE " + table} {
			eider.run(change)
			spark.run("REFRESH TABLE " + table)
			eider.expect("FROM "+table, spark.run("SELECT * FROM "+table)...)
			l.expectSound(table)
		}
		eider.expect("SELECT count(*) FROM "+table, "21")
	})
}

func TestTheRefusalOfORCGivesACommandThatWorks(t *testing.T) {
	testenv.FullOnly(t)
	t.Parallel()
	l := inPostgres(1)(t)
	trino, eider := l.trino(), l.eider()
	for version := 1; version <= 2; version++ {
		table := fmt.Sprint("sales.orc", version)
		// Each file is alone in its partition, which Trino's optimize would pass over.
		trino.run(fmt.Sprintf(`CREATE TABLE %s WITH (format = 'ORC', format_version = %d, partitioning = ARRAY['part'])
			AS SELECT * FROM (VALUES (1, 'a'), (2, 'a'), (3, 'b'), (NULL, 'c')) t ("the id", part)`, table, version))
		if version == 2 {
			trino.run("DELETE FROM " + table + ` WHERE "the id" = 2`)
		}
		want := trino.run("SELECT * FROM " + table)
		_, err := eider.try("FROM " + table)
		_, quoted, found := strings.Cut(fmt.Sprint(err), `eider --engine trino://HOST:PORT/CATALOG -c `)
		if !found {
			t.Fatalf("the error gives no command: %v", err)
		}
		engine := testenv.Trino(t) + "/" + trino.run("SELECT current_catalog")[0]
		command := l.host.Command(t.Context(), peer.Eider)
		command.Path, command.Args = "/bin/sh", []string{"sh", "-c", `"$0" --engine "$1" -c ` + quoted, command.Path, engine}
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s\n%v: %s", quoted, err, output)
		}
		eider.expect("FROM "+table, want...)
		eider.expect("SELECT DISTINCT file_format FROM "+table+".files", "PARQUET")
		l.expectSound(table)
	}
}
