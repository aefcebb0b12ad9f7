package e2e

import (
	"archive/tar"
	"compress/gzip"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/mattn/go-sqlite3"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/testenv"
)

// releasedRoot is where testdata/released/make had version 0.1.0 write the lakes, whose metadata says so.
const releasedRoot = "/tmp/eider-released"

// releasedLake is one of those lakes, with its DuckLake attached as shop.
type releasedLake struct {
	lake
	folder  string
	catalog *sql.DB
}

// unpackReleased has the folder to itself until the test ends, whatever other runs of the tests there are.
func unpackReleased(t *testing.T) {
	lock, err := os.OpenFile(releasedRoot+".lock", os.O_CREATE|os.O_RDONLY, 0o666)
	check(t, err)
	check(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	t.Cleanup(func() { check(t, errors.Join(os.RemoveAll(releasedRoot), lock.Close())) })
	check(t, os.RemoveAll(releasedRoot))

	packed, err := os.Open("testdata/released/released.tar.gz")
	check(t, err)
	defer packed.Close()
	plain, err := gzip.NewReader(packed)
	check(t, err)
	for archive := tar.NewReader(plain); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		check(t, err)
		if path := filepath.Join(releasedRoot, entry.Name); entry.Typeflag == tar.TypeDir {
			check(t, os.MkdirAll(path, 0o777))
		} else {
			content, err := io.ReadAll(archive)
			check(t, errors.Join(err, os.WriteFile(path, content, 0o666)))
		}
	}
}

func openDatabase(t *testing.T, driver, address string) *sql.DB {
	db, err := sql.Open(driver, address)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

func releasedOnSQLite(t *testing.T) releasedLake {
	unpackReleased(t)
	folder := releasedRoot + "/sqlite"
	l := newLake(t).at(folder + "/lake")
	l.settings = "ATTACH 'ducklake:sqlite:" + folder + "/shop.sqlite' AS shop;\n"
	return releasedLake{l, folder, openDatabase(t, "sqlite3", folder+"/lake/catalog.db")}
}

func releasedOnPostgres(t *testing.T) releasedLake {
	database, folder := testenv.Postgres(t), releasedRoot+"/postgres"
	unpackReleased(t)
	l := releasedLake{newLake(t).with("--catalog", database, "--warehouse", folder+"/lake"), folder, openDatabase(t, "pgx", database)}
	l.settings = "ATTACH " + quote("ducklake:postgres:"+database) + " AS shop;\n"
	l.inCatalog(l.text("catalog.sql") + "; RESET ALL")
	return l
}

func (l releasedLake) text(file string) string {
	content, err := os.ReadFile(filepath.Join(l.folder, file))
	check(l.t, err)
	return strings.TrimSpace(string(content))
}

func (l releasedLake) inCatalog(statements string) {
	l.t.Helper()
	_, err := l.catalog.Exec(statements)
	check(l.t, err)
}

func (l releasedLake) count(query string) (n int) {
	l.t.Helper()
	check(l.t, l.catalog.QueryRow(query).Scan(&n))
	return n
}

func (l releasedLake) expectWhole() {
	l.t.Helper()
	for query, want := range map[string]string{
		"FROM sales.two ORDER BY id":                                             "1|1.50|none; 3|3.50|none",
		"FROM sales.two.tag_first ORDER BY id":                                   "1|1.50|none; 2|2.50|none; 3|3.50|none",
		"FROM sales.two.branch_trial ORDER BY id":                                "1|1.50|none; 2|2.50|none; 3|3.50|none; 9|9.50|trial",
		"SELECT *, _row_id FROM sales.three WHERE d >= '2024-01-01' ORDER BY id": "1|2024-01-01 00:00:00|POINT (1 2)|{'a': 1}|0; 20|2024-01-02 00:00:00|NULL|NULL|1",
		"FROM sales.dear":                                                        "3",
		"FROM renamed":                                                           "1",
		"SELECT list(n ORDER BY n), (SELECT list(n ORDER BY n) FROM items), (SELECT count(*) FROM shop.items AT (VERSION => 1)) FROM shop.items": "[0, 2]|[0, 2]|3",
	} {
		l.expect(query, strings.Split(want, "; ")...)
	}
	expectMentions(l.t, l.row("SHOW EXTERNAL VOLUMES"), "vol", l.folder+"/volume")
	logged := strings.Split(strings.ReplaceAll(l.text("audit.csv"), `"`, ""), "\n")[1:]
	expectRows(l.t, "the audit log", l.run("SELECT concat_ws(',', principal, action, object) FROM eider_audit_log() ORDER BY time")[:len(logged)], logged)
	for _, table := range []string{"sales.two", "sales.three", "renamed", "items"} {
		l.command(0, "check", "--deep", table)
	}
}

// expectItsUser has ana sign in with the secret that she was given.
func (l releasedLake) expectItsUser() {
	l.t.Helper()
	server, err := peer.Host{Bin: sharedDir, Home: l.home}.Serve(l.t.Context(), append([]string{"--lake", l.dir}, l.flags...)...)
	check(l.t, err)
	defer server.Kill()
	ana := newLake(l.t).with("--catalog", server.URL, "--credential", l.text("credential"), "--keep-going")
	var outcomes []string
	for _, r := range ana.start("SELECT count(*) FROM sales.two; UPDATE sales.three SET id = id; INSERT INTO sales.two (id) VALUES (0); FROM renamed;").wait() {
		outcomes = append(outcomes, r.Code+strings.Join(r.lines(), ""))
	}
	expectRows(l.t, "what ana may do", outcomes, []string{"2", "2", "denied", "denied"})
}

func (l releasedLake) expectWrites() {
	l.t.Helper()
	l.expect(`INSERT INTO sales.two (id, price) VALUES (7, 7.5), (7, 0); DELETE FROM sales.two WHERE price = 0;
		SELECT count(*) FROM sales."two$files" WHERE content = 1`, "2")
	l.expect("SELECT DISTINCT value FROM iceberg_table_properties('sales.two') WHERE key LIKE 'write.%.mode'", "merge-on-read")
	l.expect(`ALTER TABLE sales.two ADD COLUMN late INTEGER; INSERT INTO sales.two.branch_trial (id) VALUES (10);
		SELECT id, note FROM sales.two.branch_trial WHERE id > 3 ORDER BY id`, "9|trial", "10|none")
	l.expect("INSERT INTO sales.three VALUES (3, '2024-01-03 12:00', 'POINT (3 4)', NULL); SELECT g FROM sales.three WHERE g IS NOT NULL ORDER BY id", "POINT (1 2)", "POINT (3 4)")
	l.expect("INSERT INTO shop.items VALUES (7); CALL ducklake_to_iceberg('shop.items', 'lake'); FROM items ORDER BY n", "0", "2", "7")
	l.expect("CREATE ICEBERG TABLE next EXTERNAL_VOLUME = 'vol' AS SELECT 1 AS n; SELECT filename LIKE '"+l.folder+"/volume/%' FROM next", "true")
	l.expect("CREATE OR REPLACE VIEW sales.dear AS SELECT max(id) FROM sales.two; FROM sales.dear", "7")
}

func (l releasedLake) parquetFiles(folder string) (files []string) {
	err := filepath.WalkDir(filepath.Join(l.folder, folder), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".parquet") {
			files = append(files, path)
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		check(l.t, err)
	}
	return files
}

func (l releasedLake) expectCleanUp() {
	l.t.Helper()
	orphan, longAgo := l.folder+"/lake/sales/three/data/left-by-a-crash.parquet", time.Now().AddDate(-1, 0, 0)
	check(l.t, errors.Join(os.WriteFile(orphan, nil, 0o666), os.Chtimes(orphan, longAgo, longAgo)))
	l.command(0, "maintain", "--retain", "0")
	expectRows(l.t, "the files of sales.three", l.parquetFiles("lake/sales/three"), l.files("sales.three"))
	l.expect("SELECT (SELECT count(*) FROM sales.three), (SELECT count(*) FROM sales.two.tag_first), count(*) FROM sales.two.branch_trial", "3|3|5")
	// Version 0.1.0 left no sign of whether a folder that the user chose was empty before the table.
	expectMentions(l.t, l.command(1, "-c", "DROP TABLE renamed PURGE"), "may have been there before the table", "CALL claim_table('lake.default.renamed')")
	l.expect("FROM renamed", "1")
	l.run("CALL claim_table('renamed')")
	l.expect("DROP TABLE sales.two PURGE; DROP TABLE sales.three PURGE; DROP TABLE renamed PURGE; DROP TABLE items PURGE; FROM shop.items ORDER BY n", "0", "2", "7")
	expectRows(l.t, "the files of purged tables", append(l.parquetFiles("lake"), l.parquetFiles("volume/placed")...), nil)
}

// expectPipelines also drops a table as version 0.1.0 did, by its row alone. Nothing may collect that.
func (l releasedLake) expectPipelines() {
	l.t.Helper()
	l.expect("CREATE MATERIALIZED VIEW m AS SELECT count(*) AS n FROM sales.two; DROP TABLE m; UNDROP TABLE m; SELECT n = (SELECT count(*) FROM sales.two) FROM m", "true")
	l.run("DROP TABLE m PURGE; CREATE TABLE old AS SELECT 1 AS n")
	files := l.files("old")
	l.inCatalog("DELETE FROM iceberg_tables WHERE table_name = 'old'")
	l.command(0, "maintain", "--retain", "0", "--grace", "0")
	expectRows(l.t, "the files of the dropped table", l.parquetFiles("lake/default/old"), files)
	check(l.t, os.RemoveAll(l.folder+"/lake/default/old"))
}

func TestAReleasedLakeIsWholeAndCanBeUsed(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) releasedLake{"SQLite": releasedOnSQLite, "PostgreSQL": releasedOnPostgres} {
		t.Run(name, func(t *testing.T) {
			l := open(t)
			l.expectWhole()
			l.expectItsUser()
			l.expectWrites()
			l.expectPipelines()
			l.expectCleanUp()
		})
	}
}

// killOnce kills a first write, which migrates the catalog, as soon as that is in the middle.
func (l releasedLake) killOnce(inTheMiddle func() bool) {
	l.t.Helper()
	p, ended := l.start("INSERT INTO renamed VALUES (2);"), make(chan struct{})
	go func() {
		_ = p.Wait()
		close(ended)
	}()
	for !inTheMiddle() {
		select {
		case <-ended:
			l.t.Fatalf("eider did not stop in the migration: %s", p)
		case <-time.After(10 * time.Millisecond):
		}
	}
	check(l.t, p.Process.Kill())
	<-ended
}

// expectMigratedAnew follows a kill. tables counts those of the catalog, of which there were a number before.
func (l releasedLake) expectMigratedAnew(tables string, before int) {
	l.t.Helper()
	if now := l.count(tables); now != before {
		l.t.Errorf("the catalog had %d tables, and has %d after the kill", before, now)
	}
	l.expectWhole()
	l.expect("INSERT INTO renamed VALUES (3); FROM renamed ORDER BY n", "1", "3")
	if ids, made := l.count("SELECT count(*) FROM eider_identity"), l.count("SELECT count(*) FROM eider_origins WHERE registered = 0"); ids != 1 || made != 4 {
		l.t.Errorf("the catalog has %d identities, and knows that it made %d tables", ids, made)
	}
}

func TestAKillInTheMigrationLeavesTheReleasedCatalog(t *testing.T) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) {
		const tables, ballast = "SELECT count(*) FROM sqlite_master WHERE type = 'table'", 8 << 20
		l := releasedOnSQLite(t)
		before := l.count(tables)
		// The migration's last step writes more than SQLite's cache holds, so that the file is half changed, and then never ends.
		l.inCatalog(`CREATE TABLE ballast (bytes); CREATE TABLE eider_origins (catalog_name, namespace, table_name, registered);
			CREATE TRIGGER stall AFTER INSERT ON eider_origins BEGIN
				INSERT INTO ballast VALUES (randomblob(16 << 20));
				SELECT count(*) FROM (WITH RECURSIVE forever (n) AS (SELECT 0 UNION ALL SELECT n FROM forever) SELECT n FROM forever);
			END`)
		l.killOnce(func() bool {
			file, err := os.Stat(l.dir + "/catalog.db")
			return err == nil && file.Size() > ballast
		})
		l.expect("FROM renamed", "1") // eider is the first to meet what the kill left.
		l.inCatalog("DROP TABLE eider_origins; DROP TABLE ballast")
		l.expectMigratedAnew(tables, before)
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		const tables = "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"
		l := releasedOnPostgres(t)
		before := l.count(tables)
		// The migration reads the audit log once it has added its tables.
		holder, err := l.catalog.Begin()
		check(t, err)
		_, err = holder.Exec("LOCK TABLE eider_audit")
		check(t, err)
		l.killOnce(func() bool {
			return l.count("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND backend_xid IS NOT NULL") > 0
		})
		check(t, holder.Rollback())
		l.expectMigratedAnew(tables, before)
	})
}
