package peers

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
)

type options = map[string]any

func (l lake) readers() client {
	python := testenv.Readers(l.t)
	return started(l.t, func() (*peer.Process, error) { return l.host.Readers(context.Background(), python) })
}

// commitsOf lists those that eider log shows of a folder, newest first.
func (l lake) commitsOf(folder string) (ids []string) {
	out, err := l.host.Command(l.t.Context(), peer.Eider, "log", "--format=csv", folder).Output()
	check(l.t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(out)), "\n")[1:] {
		id, _, _ := strings.Cut(line, ",")
		ids = append(ids, id)
	}
	return ids
}

func TestHudisOwnReaderAgreesAtEveryCommit(t *testing.T) {
	t.Parallel()
	l, compared := inSQLite(t), 0
	hudi := l.readers()
	for name, folder := range testenv.SharedTables(t, "hudi-tables/*/*.zip") {
		for _, instant := range l.commitsOf(folder) {
			for _, optimized := range []bool{false, true}[:1+strings.Count(name, "mor/")] {
				scan, file := fmt.Sprintf("FROM hudi_scan(%s, timestamp = '%s', read_optimized = %t)", syntax.Quote(folder), instant, optimized), filepath.Join(t.TempDir(), "rows.parquet")
				if _, err := l.owner.try(scan); err != nil && strings.HasPrefix(name, "mor/") && !optimized && strings.Contains(err.Error(), "log files") {
					continue
				}
				hudi.run(peer.Call{"call": "hudi_copy", "folder": folder, "instant": instant, "optimized": optimized, "to": file})
				if strings.HasSuffix(name, "no_metafields") { // It leaves out Hudi's own columns, which are NULL there.
					scan = "SELECT COLUMNS(lambda name: NOT starts_with(name, '_hoodie_')) " + scan
				}
				l.owner.expect(testenv.Difference(scan, "FROM "+syntax.Quote(file)), "0")
				compared++
			}
		}
	}
	if compared < 60 {
		t.Errorf("only %d states were compared", compared)
	}
}

// expectSkippingKeepsRows tries filters on the latest version, and on a copy that has no statistics.
func (l lake) expectSkippingKeepsRows(scan string, random *rand.Rand) {
	l.t.Helper()
	l.owner.run("CREATE OR REPLACE TEMP TABLE whole AS " + scan)
	for _, column := range l.owner.run("SELECT column_name FROM (DESCRIBE whole) WHERE column_type NOT SIMILAR TO '.*(STRUCT|MAP|\\[).*'") {
		values := l.owner.run("SELECT DISTINCT " + column + " FROM whole WHERE " + column + " IS NOT NULL")
		conditions := []string{" IS NULL", " IS NOT NULL"}
		for _, op := range []string{" = ", " < ", " >= ", " > "}[:min(4, 4*len(values))] {
			conditions = append(conditions, op+syntax.Quote(values[random.IntN(len(values))]))
		}
		for _, condition := range conditions {
			l.owner.expect(testenv.Difference(scan+" WHERE "+column+condition, "FROM whole WHERE "+column+condition), "0")
		}
	}
}

func TestHistoriesThatDeltalakeWrites(t *testing.T) {
	t.Parallel()
	l := inSQLite(t)
	deltalake := l.readers()
	for seed := range max(*seeds, testenv.Scale(2, 10)) {
		random, folder, file := rand.New(rand.NewPCG(uint64(seed), 0)), t.TempDir(), filepath.Join(t.TempDir(), "rows.parquet")
		scan, extra, version := "FROM delta_scan("+syntax.Quote(folder), "", 0
		write := func(how options) {
			l.owner.run(fmt.Sprintf(`COPY (SELECT range + %d AS id, ['a b', 'x/y', 'é%%', NULL][range %% 4 + 1] AS part, repeat('n', 70) || range AS name, (id / 7)::DECIMAL(20, 3) AS amount, id / 3 AS ratio,
				TIMESTAMP '2026-01-01' + to_microseconds(id * 1234567) AS seen, {'n': id, 'tags': [name]} AS nested%s FROM range(%d)) TO %s`, random.IntN(1000), extra, 1+random.IntN(20), syntax.Quote(file)))
			deltalake.run(peer.Call{"call": "delta_write", "folder": folder, "file": file, "options": how})
		}
		do := func(method string, how options) {
			version, _ = strconv.Atoi(deltalake.run(peer.Call{"call": "delta_do", "folder": folder, "method": method, "options": how})[0])
		}
		write(options{"partition_by": []string{"part"}[:seed%2]})
		convert := fmt.Sprintf("CALL delta_to_iceberg(%s, 'sales.t%d')", syntax.Quote(folder), seed)
		for step := range *steps {
			switch random.IntN(9) {
			case 0:
				do("delete", options{"predicate": fmt.Sprint("id % 5 = ", step%5)})
			case 1:
				do("update", options{"updates": options{"name": "'changed'"}, "predicate": fmt.Sprint("id % 3 = ", step%3)})
			case 2:
				do("optimize.compact", options{})
			case 3:
				do("create_checkpoint", options{})
			case 4:
				extra += fmt.Sprintf(", id::INTEGER AS added%d", step)
				write(options{"mode": "append", "schema_mode": "merge"})
			case 5:
				extra = fmt.Sprintf(", %s AS retyped", []string{"id", "id::VARCHAR"}[step%2])
				write(options{"mode": "overwrite", "schema_mode": "overwrite"})
			case 6:
				l.owner.run(convert)
			default:
				write(options{"mode": "append"})
			}
		}
		do("version", options{})
		for v := range version + 1 {
			deltalake.run(peer.Call{"call": "delta_copy", "folder": folder, "version": v, "to": file})
			l.owner.expect(testenv.Difference(fmt.Sprint(scan, ", version = ", v, ")"), "FROM "+syntax.Quote(file)), "0")
		}
		l.expectSkippingKeepsRows(scan+")", random)
		l.owner.run(convert)
		l.expectConverted(fmt.Sprint("sales.t", seed), scan)
	}
}

// expectConverted compares each snapshot of a table with the version of its source, whose scan lacks its last bracket.
func (l lake) expectConverted(table, scan string) {
	l.t.Helper()
	l.owner.expect(testenv.Difference("FROM "+table, scan+")"), "0")
	for _, row := range l.owner.run("SELECT snapshot_id, summary['delta-commit'] FROM " + table + ".snapshots") {
		snapshot, version, _ := strings.Cut(row, "|")
		l.owner.expect(testenv.Difference("FROM "+table+" AT (VERSION => "+snapshot+")", scan+", version = "+version+")"), "0")
	}
	l.expectSound(table)
}

func TestHistoriesThatSparkWritesInDeltaLake(t *testing.T) {
	t.Parallel()
	testenv.FullOnly(t)
	l := inSQLite(t)
	spark := l.spark("spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension", "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog",
		"spark.databricks.delta.snapshotPartitions=1")
	for seed, properties := range []string{
		"'delta.columnMapping.mode' = 'name', 'delta.checkpointPolicy' = 'v2', 'delta.enableInCommitTimestamps' = 'true'",
		"'delta.columnMapping.mode' = 'id', 'delta.checkpoint.writeStatsAsJson' = 'false', 'delta.checkpoint.writeStatsAsStruct' = 'true'",
	} {
		random, folder := rand.New(rand.NewPCG(uint64(seed), 1)), t.TempDir()
		table, scan := "spark_catalog.delta.`"+folder+"`", "FROM delta_scan("+syntax.Quote(folder)
		spark.run("CREATE TABLE " + table + " (id INT, part STRING, n SMALLINT, ratio FLOAT, amount DECIMAL(6, 1), seen TIMESTAMP_NTZ, stamp TIMESTAMP, day DATE, note STRING) USING delta PARTITIONED BY (part) " +
			"TBLPROPERTIES ('delta.enableDeletionVectors' = 'true', 'delta.enableTypeWidening' = 'true', 'delta.checkpointInterval' = '4', " + properties + ")")
		changes := []string{
			"ALTER TABLE {t} ALTER COLUMN id TYPE BIGINT", "ALTER TABLE {t} ALTER COLUMN n TYPE DOUBLE", "ALTER TABLE {t} ALTER COLUMN ratio TYPE DOUBLE", "ALTER TABLE {t} ALTER COLUMN amount TYPE DECIMAL(12, 3)",
			"ALTER TABLE {t} RENAME COLUMN note TO remark", "ALTER TABLE {t} ADD COLUMN tags ARRAY<STRING>", "DELETE FROM {t} WHERE id % 5 = 1", "DELETE FROM {t} WHERE id % 7 = 2",
			"UPDATE {t} SET n = n + 1 WHERE id % 3 = 0", "OPTIMIZE {t}",
		}
		random.Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
		for step, change := range changes {
			if step%3 == 0 {
				spark.run(fmt.Sprintf(`INSERT INTO %s (id, part, n, ratio, amount, seen, stamp, day) SELECT int(id), element_at(array('a b', 'x/y', NULL), int(id %% 3 + 1)), smallint(id), float(id / 10), cast(id / 2 AS DECIMAL(6, 1)),
					cast(timestamp_micros(id * 1234567) AS TIMESTAMP_NTZ), timestamp_micros(id * 7654321), date_from_unix_date(int(id)) FROM range(%d, %[2]d + 30, 1, 1)`, table, random.IntN(1000)))
			}
			spark.run(strings.Replace(change, "{t}", table, 1))
		}
		for _, version := range l.commitsOf(folder) {
			rows := filepath.Join(t.TempDir(), "rows")
			spark.run("INSERT OVERWRITE DIRECTORY " + syntax.Quote(rows) + " USING parquet SELECT * FROM " + table + " VERSION AS OF " + version)
			l.owner.expect(testenv.Difference(scan+", version = "+version+")", "FROM "+syntax.Quote(rows+"/*.parquet")), "0")
		}
		l.expectSkippingKeepsRows(scan+")", random)
		converted := fmt.Sprint("sales.t", seed)
		l.owner.run("CALL delta_to_iceberg(" + syntax.Quote(folder) + ", '" + converted + "')")
		l.expectConverted(converted, scan)
		spark.expect("SELECT * FROM lake."+converted, spark.run("SELECT * FROM "+table)...)
	}
}

// movedIn converts the shared tables of Delta Lake and Hudi, and a folder. It returns the new tables' names.
func (l lake) movedIn() (tables []string) {
	convert := func(format, name, folder string) {
		table := "sales." + format + "_" + strings.NewReplacer("/", "_", "-", "_", ".", "_").Replace(name)
		if _, err := l.owner.try(fmt.Sprintf("CALL %s_to_iceberg(%s, '%s')", format, syntax.Quote(folder), table)); err == nil { // Another test sees to those that are refused.
			tables = append(tables, table)
		}
	}
	for name, folder := range testenv.SharedTables(l.t, "delta-tables/*.tar.zst") {
		convert("delta", name, folder+"/delta")
	}
	for name, folder := range testenv.SharedTables(l.t, "hudi-tables/*/*.zip") {
		convert("hudi", name, folder)
	}
	folder := filepath.Join(l.t.TempDir(), "hive")
	l.owner.run("COPY (SELECT range AS id, DATE '2026-01-01' + (id % 2)::INTEGER AS day, ['a/b', NULL][id % 3] AS part, [{'n': id}] AS list FROM range(9)) TO " + syntax.Quote(folder) + " (FORMAT parquet, PARTITION_BY (day, part))")
	if convert("hive", "folder", folder); len(tables) != 42+13+1 {
		l.t.Errorf("%d tables were converted", len(tables))
	}
	return tables
}

func TestOtherEnginesReadWhatHasMovedIn(t *testing.T) {
	t.Parallel()
	l := inSQLite(t)
	tables := l.movedIn()
	t.Run("pyiceberg", func(t *testing.T) {
		l.t, l.owner.t = t, t
		readers, file := l.readers(), filepath.Join(t.TempDir(), "rows.parquet")
		for _, table := range tables {
			readers.run(peer.Call{"call": "pyiceberg_copy", "metadata": l.owner.metadataFile(table), "to": file})
			// pyiceberg reads a NULL list or map of structs as an empty one, in any table.
			const columns = "SELECT COLUMNS(lambda name: name NOT IN ('array_of_structs', 'map_of_rows')) FROM "
			l.owner.expect(testenv.Difference(columns+table, columns+syntax.Quote(file)), "0")
		}
	})
	t.Run("Spark", func(t *testing.T) {
		testenv.FullOnly(t)
		l.t, l.owner.t = t, t
		spark := l.spark()
		for _, table := range tables {
			l.owner.run("CREATE TABLE " + table + "_copy AS FROM " + table)
			spark.expect("SELECT * FROM lake."+table, spark.run("SELECT * FROM lake."+table+"_copy")...)
		}
	})
}
