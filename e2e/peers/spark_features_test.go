package peers

import (
	"testing"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/testenv"
)

func TestSparkOnDisk(t *testing.T) {
	testenv.FullOnly(t)
	t.Parallel()
	l := servedFromDisk(t)
	spark := l.spark()
	sparkHistories(l, spark, 10, 1)
	shareTypes(l, spark, forSpark)
	for name, test := range map[string]func(l lake, eider, spark client){
		"defaults": sparkDefaults, "streaming": sparkStreams, "changelog": sparkChangelog, "newer types": sparkNewerTypes, "queries": shareQueries, "tables": sparkTables,
	} {
		l.beside(spark, name, test)
	}
}

func sparkDefaults(_ lake, eider, spark client) {
	eider.run("CREATE TABLE sales.d WITH ('format-version' = '3') AS SELECT 1 AS id", "ALTER TABLE sales.d ADD COLUMN s VARCHAR DEFAULT 'old'",
		"ALTER TABLE sales.d ADD COLUMN a DECIMAL(9, 2) DEFAULT 1.5", "ALTER TABLE sales.d ALTER s SET DEFAULT 'new'")
	spark.run("INSERT INTO sales.d (id) VALUES (2)")
	for _, c := range []client{eider, spark} {
		c.expect("SELECT * FROM sales.d", "1|old|1.50", "2|new|1.50")
	}
	spark.run("UPDATE sales.d SET id = 3 WHERE id = 1")
	eider.expect("FROM sales.d WHERE s = 'old'", "3|old|1.50")
}

func sparkStreams(l lake, eider, spark client) {
	stream := peer.Call{"call": "stream", "source": "sales.source", "target": "sales.sink", "checkpoint": l.t.TempDir(), "options": map[string]string{}}
	eider.run("CREATE TABLE sales.source AS SELECT 1 AS id", "INSERT INTO sales.source VALUES (2), (3)", "CREATE TABLE sales.sink (id INT)")
	spark.run(stream)
	eider.expect("FROM sales.sink", "1", "2", "3")
	eider.run("OPTIMIZE sales.source", "INSERT INTO sales.source VALUES (4)", "CALL rewrite_manifests('sales.source')", "INSERT INTO sales.source VALUES (5)",
		"DELETE FROM sales.sink WHERE id = 1", "OPTIMIZE sales.sink")
	spark.run(stream)
	eider.expect("FROM sales.sink", "2", "3", "4", "5")
	eider.run("MERGE INTO sales.source USING (VALUES (5), (6)) s (id) USING (id) WHEN NOT MATCHED THEN INSERT")
	spark.run(stream)
	eider.expect("FROM sales.sink", "2", "3", "4", "5", "6")
	eider.run("UPDATE sales.source SET id = -id WHERE id = 1")
	spark.refuse(stream, "cannot process overwrite snapshot")
}

// Spark's changelog takes no delete files.
func sparkChangelog(_ lake, eider, spark client) {
	eider.run("CREATE TABLE sales.c WITH "+icebergProperties(2, "copy-on-write")+" AS SELECT range AS id, 'a' AS s FROM range(4)", "UPDATE sales.c SET s = 'b' WHERE id = 1")
	spark.run("DELETE FROM sales.c WHERE id = 2", "INSERT INTO sales.c VALUES (9, 'z')")
	eider.run("OPTIMIZE sales.c", "DELETE FROM sales.c WHERE id = 0")
	spark.run("CALL system.create_changelog_view(table => 'sales.c', changelog_view => 'changes')")
	const changes = "SELECT id, s, _change_type, _change_ordinal, _commit_snapshot_id FROM "
	eider.expect("SELECT count(*) FROM iceberg_changes('sales.c')", "9")
	spark.expect(changes+"changes", eider.run(changes+"iceberg_changes('sales.c')")...)
}

func sparkTables(_ lake, eider, spark client) {
	spark.run("CREATE NAMESPACE staging", "CREATE TABLE staging.t PARTITIONED BY (part) AS SELECT id, id % 2 AS part FROM range(4)")
	eider.run("DELETE FROM staging.t WHERE id = 0")
	spark.run("INSERT OVERWRITE staging.t PARTITION (part = 1) VALUES (7)", "CALL system.compute_partition_stats('staging.t')")
	eider.expect("FROM staging.t", "2|0", "7|1")
	eider.run("INSERT INTO staging.t VALUES (8, 0)", "CALL remove_orphan_files('staging.t')")
	spark.run("CALL system.compute_partition_stats('staging.t')", "REPLACE TABLE staging.t AS SELECT 'x' AS s", "ALTER TABLE staging.t RENAME TO staging.u")
	eider.expect("FROM staging.u", "x")
	eider.run("CREATE OR REPLACE TABLE staging.u AS SELECT 1 AS id", "ALTER TABLE staging.u SET ('write.wap.enabled' = 'true')")
	spark.run("SET spark.wap.id = audit", "INSERT INTO staging.u VALUES (2)", "RESET spark.wap.id")
	eider.run("INSERT INTO staging.u VALUES (3)")
	eider.expect("FROM staging.u", "1", "3")
	spark.run("CALL system.publish_changes('staging.u', 'audit')")
	eider.expect("FROM staging.u", "1", "2", "3")
	spark.run("DROP TABLE staging.u PURGE", "DROP NAMESPACE staging")
	eider.refuse("FROM staging.u", "does not exist")
}

func sparkVariants(_ lake, eider, spark client) {
	eider.run("CREATE TABLE sales.v (id INT, v VARIANT) WITH ('format-version' = '3')")
	for _, shredded := range []string{"false", "true"} {
		eider.run("ALTER TABLE sales.v SET ('write.parquet.shred-variants' = '"+shredded+"')", "TRUNCATE sales.v",
			`INSERT INTO sales.v VALUES (1, '{"a": [1, "x", null], "b": 2}'::JSON::VARIANT), (2, '{"b": -3, "c": 1.5}'::JSON::VARIANT), (3, NULL)`)
		spark.run(`INSERT INTO sales.v VALUES (4, parse_json('{"b": 4}')), (5, parse_json('null'))`)
		spark.expect("SELECT id, v IS NULL, to_json(v) FROM sales.v", `1|false|{"a":[1,"x",null],"b":2}`, `2|false|{"b":-3,"c":1.5}`, "3|true|NULL", `4|false|{"b":4}`, "5|false|null")
		eider.expect("SELECT id, v IS NULL, v.b::INT FROM sales.v", "1|false|2", "2|false|-3", "3|true|NULL", "4|false|4", "5|false|NULL")
	}
}

func sparkNewerTypes(_ lake, eider, spark client) {
	const point = "0101000000000000000000F03F0000000000000040"
	eider.run("CREATE TABLE sales.g WITH ('format-version' = '3') AS SELECT 1 AS id, NULL AS nothing, 'POINT (1 2)'::GEOMETRY AS g")
	spark.run("SET spark.sql.geospatial.enabled = true", "INSERT INTO sales.g SELECT 2, NULL, g FROM sales.g")
	spark.expect("SELECT id, nothing, hex(st_asbinary(g)) FROM sales.g", "1|NULL|"+point, "2|NULL|"+point)
	eider.expect("FROM sales.g", "1|NULL|POINT (1 2)", "2|NULL|POINT (1 2)")
}
