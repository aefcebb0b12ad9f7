package postgres

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
)

const denied = "42501"

func (f fixture) withSecrets() fixture {
	f.sql("CREATE SCHEMA sales", "CREATE SCHEMA hr", "CREATE TABLE sales.orders AS SELECT 1 AS id", "CREATE TABLE sales.margins AS SELECT 1 AS id", "CREATE TABLE hr.pay AS SELECT 99 AS amount")
	return f
}

func TestStatementsRunUnderTheirUsersGrants(t *testing.T) { onBothDatabases(t, testGrants) }

func testGrants(f fixture) {
	f.withSecrets().sql("CREATE VIEW sales.leak AS FROM hr.pay")
	ana := f.as("ana", "SELECT ON TABLE sales.orders", "SELECT ON VIEW sales.leak")
	ana.expect("FROM sales.orders", "1")
	ana.expect("SELECT table_name FROM information_schema.tables UNION ALL SELECT relname FROM pg_catalog.pg_class ORDER BY 1", "leak", "leak", "orders", "orders")
	ana.expect("SELECT schema_name FROM information_schema.schemata WHERE catalog_name = 'lake' ORDER BY 1", "default", "sales")
	ana.refuse(denied, "FROM hr.pay", "FROM hr.nothing", "FROM sales.margins", "FROM sales.leak", "DESCRIBE hr.pay", "FROM iceberg_snapshots('hr.pay')", `FROM hr."pay$files"`,
		"INSERT INTO sales.orders VALUES (2)", "DELETE FROM sales.orders", "DROP TABLE sales.orders", "ALTER TABLE sales.orders ADD COLUMN x INTEGER", "OPTIMIZE sales.orders",
		"CREATE TABLE sales.mine (a INTEGER)", "CREATE TABLE mine (a INTEGER)", "CREATE VIEW sales.mine AS SELECT 1", "CREATE SCHEMA mine", "DROP SCHEMA sales CASCADE",
		"CREATE USER bo", "GRANT SELECT ON CATALOG TO ana", "FROM eider_audit_log()")

	bo := f.as("bo", "CREATE ON SCHEMA sales")
	bo.run("BEGIN; CREATE TABLE sales.draft AS SELECT 1 AS id; CREATE VIEW sales.v AS FROM sales.draft; ALTER TABLE sales.draft RENAME TO mine; COMMIT",
		"UPDATE sales.mine SET id = 2", "CREATE OR REPLACE VIEW sales.v AS FROM sales.mine", "ALTER VIEW sales.v RENAME TO w")
	bo.expect("FROM sales.w", "2")
	bo.refuse("42P07", "CREATE OR REPLACE TABLE sales.margins AS SELECT 0 AS id", "ALTER TABLE sales.mine RENAME TO margins")
	bo.refuse("42P01", "FROM sales.nothing")

	f.sql("GRANT MODIFY ON TABLE sales.orders TO ana")
	ana.run("BEGIN", "INSERT INTO sales.orders VALUES (2)")
	f.sql("REVOKE MODIFY ON TABLE sales.orders FROM ana")
	ana.refuse(denied, "COMMIT")
	f.sql("REVOKE SELECT ON TABLE sales.orders FROM ana")
	ana.refuse(denied, "FROM sales.orders")
	if rows := f.sql("SELECT (SELECT count(*) FROM sales.orders), (FROM sales.margins)"); rows[0] != "1|1" {
		f.t.Errorf("the tables hold %s", rows)
	}
}

func TestEveryStatementIsOnTheRecord(t *testing.T) { onBothDatabases(t, testRecords) }

func testRecords(f fixture) {
	f.withSecrets()
	ana, admin := f.as("ana", "SELECT ON SCHEMA sales"), f.as("admin", "ALL ON CATALOG")
	ana.run("FROM sales.orders", "SET application_name = 'x'")
	ana.refuse(denied, "FROM hr.pay", "CREATE SECRET s (TYPE s3, SECRET 'hunter22')")
	admin.run("SELECT 'admin'")
	own := []string{"FROM sales.orders|1|t|ok", "SET application_name = 'x'|0|f|ok", "FROM hr.pay|0|f|denied", "CREATE SECRET s (TYPE s3, SECRET '***')|0|f|denied"}
	ana.expect("SELECT text, rows, bytes > 0, outcome FROM eider_query_history()", own...)
	admin.expect("SELECT principal, count(*) FROM eider_query_history() GROUP BY 1 ORDER BY 1", "admin|1", "ana|5")
	admin.expect("SELECT action, object, allowed, snapshot_id IS NOT NULL FROM eider_audit_log() WHERE principal = 'ana' LIMIT 5",
		"sign_in||t|f", "query|FROM sales.orders|t|f", "load_table|sales.orders|t|t", "query|SET application_name = 'x'|t|f", "query|FROM hr.pay|f|f")
}

func TestEachTableFunctionIsDeniedUnlessListed(t *testing.T) {
	f := newFixture(t, server.Options{})
	admin := f.as("admin", "ALL ON CATALOG")
	names := f.sql("SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type IN ('table', 'table_macro')")
	for _, name := range names {
		if call := syntax.ForceQuote(name) + "('x')"; !slices.Contains(query.GuestTableFunctions, name) {
			admin.refuse(denied, "FROM "+call, "CALL system.main."+call)
		}
	}
	for _, name := range query.GuestTableFunctions {
		if !slices.Contains(names, name) {
			t.Errorf("%s is listed, but DuckDB has no such function", name)
		}
	}
	for _, name := range f.sql("SELECT view_name FROM system.main.duckdb_views() WHERE database_name = 'system' AND schema_name = 'main'") {
		if !slices.Contains(query.GuestTableFunctions, name) {
			admin.refuse(denied, "FROM "+name)
		}
	}
}

// A function that is not pure, or a macro that reads a table, may tell of the process. Each new one must be judged.
func TestEachImpureFunctionHasBeenJudged(t *testing.T) {
	f := newFixture(t, server.Options{})
	admin := f.as("admin", "ALL ON CATALOG")
	harmless := strings.Fields(`current_connection_id current_database current_date current_query_id current_schema current_schemas current_transaction_id currval error
		gen_random_uuid get_current_time get_current_timestamp getvariable in_search_path nextval now random setseed setval sleep_ms today transaction_timestamp txid_current
		uuid uuidv4 uuidv7 format_type pg_get_constraintdef pg_get_viewdef`)
	for _, name := range f.sql(`SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type = 'scalar' AND (stability <> 'CONSISTENT' OR has_side_effects)
		OR function_type = 'macro' AND regexp_matches(macro_definition, '(?i)duckdb_|pragma_|setting|read_|query')`) {
		if !slices.Contains(harmless, name) {
			admin.refuse(denied, "SELECT "+name+"('x')", "SELECT 'x'."+name+"()", "CREATE TEMP TABLE d (a VARCHAR DEFAULT "+name+"('x'))")
		}
	}
}

func TestEachKindOfStatementIsDeniedUnlessListed(t *testing.T) {
	f := newFixture(t, server.Options{}).withSecrets()
	admin := f.as("admin", "ALL ON CATALOG")
	listed := strings.Fields(`abort alter begin call commit copy create deallocate delete desc describe drop end execute explain from grant insert merge pivot pivot_longer pivot_wider
		prepare release reset revoke rollback savepoint select set show start summarize table truncate unpivot update use values with declare fetch listen notify lock refresh cache`)
	for _, word := range f.sql("SELECT keyword_name FROM duckdb_keywords()") {
		if _, err := admin.try(word + " x"); !slices.Contains(listed, word) && stateIn(err) != denied && stateIn(err) != "42601" {
			t.Errorf("%s x: got %v", word, err)
		}
	}
	admin.refuse(denied, "ATTACH ':memory:' AS m", "DETACH lake", "INSTALL httpfs", "LOAD json", "CREATE SECRET s (TYPE s3)", "DROP SECRET s", "EXPORT DATABASE 'x'", "IMPORT DATABASE 'x'",
		"CHECKPOINT", "PRAGMA database_list", "PRAGMA threads = 1", "SET threads = 1", "SET GLOBAL Calendar = 'japanese'", "RESET memory_limit", "SET s3_endpoint = 'x'", "SET enable_external_access = true",
		"COPY FROM DATABASE lake TO memory", "CREATE TYPE e AS ENUM ('a')", "CREATE TEMP SEQUENCE s", "CREATE SCHEMA memory.s", "CREATE EXTERNAL VOLUME v STORAGE_BASE_URL = '/'",
		"DROP TABLE hr.pay PURGE", "CALL expire_snapshots('hr.pay')", "CALL register_table('t', 'x')", "FROM add_files('hr.pay', 'x')", "CALL iceberg_to_ducklake('lake', 'x')",
		"PREPARE p AS ATTACH 'x'", "EXPLAIN ANALYZE COPY hr.pay TO 'x'", "CREATE TEMP MACRO lower(x) AS x", "CREATE TEMP MACRO eider_live(a, b, c) AS true")
	admin.refuse("3F000", "USE memory", "CREATE TABLE memory.main.t (a INTEGER)")
}

func TestASessionReachesNothingThatIsNotItsOwn(t *testing.T) {
	f := newFixture(t, server.Options{}).withSecrets()
	path := f.sql(`SELECT file_path FROM hr."pay$files"`)[0]
	file, folder := syntax.Quote(path), syntax.Quote(filepath.Dir(filepath.Dir(path)))
	f.sql("CREATE VIEW sales.stored AS FROM read_parquet("+file+")", "CREATE MACRO sales.peek() AS TABLE FROM "+file)
	ana := f.as("ana", "ALL ON SCHEMA sales")
	for _, source := range []string{
		file, syntax.ForceQuote(path), "read_parquet(" + file + ")", "READ_PARQUET/**/(" + file + ")", "iceberg_scan(" + folder + ")", "query('FROM hr.pay')", "query_table(" + file + ")",
		"histogram(" + file + ", amount)", "sales.stored", "sales.peek()", "'https://127.0.0.1:1/x.csv'", "duckdb_settings()", `"eider$source"(0)`,
	} {
		for _, form := range []string{
			"FROM %s", "SUMMARIZE FROM %s", "SELECT (SELECT 1 FROM %s)", "WITH x AS (FROM %s) FROM x", "FROM range(1), %s", "PIVOT (FROM %s) ON amount", "EXPLAIN ANALYZE FROM %s",
			"CREATE TABLE sales.t AS FROM %s", "CREATE TEMP VIEW v AS FROM %s", "CREATE TEMP MACRO m() AS TABLE FROM %s", "INSERT INTO sales.orders FROM %s",
			"UPDATE sales.orders SET id = (SELECT 1 FROM %s)", "DELETE FROM sales.orders USING %s", "MERGE INTO sales.orders USING %s ON true WHEN MATCHED THEN DELETE",
			"FROM sales.orders AT (VERSION => (FROM %s))", "CREATE TABLE sales.t WITH ('p' = (FROM %s)) AS SELECT 1", "SET VARIABLE v = (FROM %s)", "COPY (FROM %s) TO STDOUT",
			"CALL rollback_to_snapshot('sales.orders', (FROM %s))", "OPTIMIZE sales.orders WHERE id IN (FROM %s)",
		} {
			if statement := fmt.Sprintf(form, source); !strings.HasPrefix(source, "iceberg_scan") || !strings.Contains(form, "MACRO") {
				ana.refuse(denied, statement)
			}
		}
	}
	outside := filepath.Join(t.TempDir(), "out")
	ana.refuse(denied, "DESCRIBE "+file, "TABLE "+syntax.ForceQuote(path), "DELETE FROM "+file, "COPY sales.orders FROM "+file, "COPY sales.orders TO "+syntax.Quote(outside),
		"WITH x AS (COPY (SELECT 1) TO "+syntax.Quote(f.lake+"/out")+") FROM x", "SHOW temp_directory", "SELECT current_setting('temp_' || 'directory')", "SELECT current_setting('s3_secret_access_key')",
		"SELECT eider_sql('table', 'name', 'hr.pay')", "SELECT stats(id) FROM sales.orders", "CREATE TABLE sales.t (a INTEGER) LOCATION "+folder, "CREATE TABLE sales.t LOCATION "+syntax.Quote(outside)+" AS SELECT 1",
		"ALTER TABLE sales.orders SET ('write.data.path' = "+folder+")", "BEGIN; ALTER TABLE sales.orders SET ('write.data.path' = "+syntax.Quote(outside)+"); INSERT INTO sales.orders VALUES (1)")
	if _, err := os.Stat(outside); err == nil {
		t.Errorf("%s was written", outside)
	}
	ana.run("ROLLBACK", "CREATE TEMP TABLE own AS SELECT 1; SET VARIABLE v = 1; CREATE TEMP MACRO m() AS 1", "CREATE TABLE sales.stats (summary INTEGER)", "INSERT INTO sales.stats (summary) VALUES (1)")
	ana.expect(`CREATE TABLE sales."q[1]" AS SELECT 1; CREATE TABLE sales.duckdb_logs AS FROM sales."q[1]"; CREATE TEMP MACRO g(v) AS TABLE FROM sales.duckdb_logs WHERE v; FROM g(true)`, "1")
	other := f.as("admin", "ALL ON CATALOG")
	other.refuse("42P01", "FROM own")
	other.refuse("42883", "SELECT m()")
	other.expect("SELECT getvariable('v')", "NULL")
}

func TestAVolumeGivesItsFilesToThoseWhoHaveAGrant(t *testing.T) {
	f, volume := newFixture(t, server.Options{}).withSecrets(), t.TempDir()
	check(t, os.MkdirAll(volume+"/in", 0o755))
	check(t, os.WriteFile(volume+"/in/a.csv", []byte("id\n7\n"), 0o644))
	definition := "EXTERNAL VOLUME landing STORAGE_LOCATIONS = ((STORAGE_PROVIDER = 'LOCAL' STORAGE_BASE_URL = '" + volume + "'))"
	f.sql("CREATE "+definition, "CREATE TABLE hr.kept EXTERNAL_VOLUME = 'landing' AS SELECT 1 AS id")
	ana, files := f.as("ana", "ALL ON SCHEMA sales"), "'"+volume+"/in/*.csv'"
	ana.refuse(denied, "FROM "+files)
	f.sql("GRANT SELECT ON EXTERNAL VOLUME landing TO ana")
	ana.expect("SHOW GRANTS", "ana|ALL|SCHEMA|sales", "ana|SELECT|EXTERNAL VOLUME|landing")
	ana.expect("COPY sales.orders FROM "+files+"; INSERT INTO sales.orders FROM "+files+"; SELECT sum(id) FROM (FROM sales.orders UNION ALL FROM read_csv("+files+", header = true))", "22")
	ana.refuse(denied, "FROM '"+volume+"/**/*.parquet'", "FROM '"+volume+"/hr/kept/data/*.parquet'", "FROM '"+volume+"/in/../hr/*/*/*.parquet'", "FROM read_csv('"+volume+"/in/a' || '.csv')",
		"CREATE TEMP VIEW v AS FROM "+files, "FROM read_text("+files+")", "COPY sales.orders TO '"+volume+"/in/b.csv'")
	const avroFile = "Obj\x01\x02\x16avro.schema\x0a\"int\"\x00" + "a marker of 16 b" + "\x02\x02\x0e" + "a marker of 16 b"
	outside := t.TempDir() + "/a.avro"
	check(t, os.WriteFile(outside, []byte(avroFile), 0o644))
	check(t, os.WriteFile(volume+"/in/a.avro", []byte(avroFile), 0o644))
	ana.expect("FROM read_avro('"+volume+"/in/*.avro') UNION ALL FROM '"+volume+"/in/a.avro'", "7", "7")
	ana.refuse(denied, "FROM '"+outside+"'", "FROM read_avro('"+outside+"')", "FROM system.main.READ_AVRO('"+outside+"')", "FROM read_avro(['"+volume+"/in/a.avro', '"+outside+"'])",
		"FROM read_avro('"+volume+"/hr/kept/metadata/*.avro')", "FROM '"+volume+"/**/*.avro'", "COPY sales.orders FROM '"+outside+"'", "COPY INTO sales.orders FROM '"+outside+"'")
	f.sql("CREATE OR REPLACE " + definition)
	ana.refuse(denied, "FROM "+files)
}

func TestTablesAndVolumesOnS3(t *testing.T) {
	s3 := testenv.NewS3(t)
	for name, value := range map[string]string{"ENDPOINT_URL": s3.Endpoint, "ACCESS_KEY_ID": s3.AccessKey, "SECRET_ACCESS_KEY": s3.SecretKey, "REGION": s3.Region} {
		t.Setenv("AWS_"+name, value)
	}
	f, file := newFixture(t, server.Options{Engine: engine.Options{Warehouse: s3.URL() + "/lake"}}).withSecrets(), "'"+s3.URL()+"/in/a.csv'"
	f.sql("COPY (SELECT 7 AS id) TO "+file, "CREATE EXTERNAL VOLUME landing STORAGE_LOCATIONS = ((STORAGE_PROVIDER = 'S3' STORAGE_BASE_URL = '"+s3.URL()+"/in'))")
	ana := f.as("ana", "ALL ON SCHEMA sales", "SELECT ON EXTERNAL VOLUME landing")
	ana.expect("CREATE TABLE sales.t AS FROM "+file+"; INSERT INTO sales.t FROM sales.orders; DELETE FROM sales.t WHERE id = 1; FROM sales.t", "7")
	ana.refuse(denied, "FROM '"+s3.URL()+"/lake/hr/pay/data/*.parquet'", "FROM '"+s3.URL()+"/*/*/*/*/*.parquet'", "SELECT current_setting('s3_secret_access_key')")
}
