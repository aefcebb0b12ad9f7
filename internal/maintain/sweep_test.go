package maintain_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/faulty"
	"github.com/eider-lake/eider/internal/testenv"
)

// deleter is one of the ways in which files of the table t are deleted, with every limit of age lifted.
type deleter struct {
	name string
	run  func(lake) error
}

func bySQL(statements ...string) func(lake) error {
	return func(l lake) (err error) {
		for i := 0; i < len(statements) && err == nil; i++ {
			_, err = l.try(statements[i])
		}
		return err
	}
}

var (
	expiry   = deleter{"expiry", bySQL("CALL expire_snapshots('t', {later})")}
	orphans  = deleter{"orphans", bySQL("CALL remove_orphan_files('t', {later})")}
	purge    = deleter{"purge", bySQL("DROP TABLE t PURGE")}
	routine  = deleter{"maintain", func(l lake) error { _, err := l.MaintainNamed(l.Context(), "t", keepNothing); return err }}
	keeping  = []deleter{expiry, orphans, routine}
	deleters = []deleter{expiry, orphans, routine, purge}
)

func each(t *testing.T, deleters []deleter, test func(l lake, d deleter)) {
	t.Parallel()
	for _, d := range deleters {
		t.Run(d.name, func(t *testing.T) { test(newLake(t), d) })
	}
}

// litter gives t a file that only an old snapshot has, and an orphan. It returns a check that d has deleted what is its to delete.
func (l lake) litter(d deleter) (gone func()) {
	old := l.run("INSERT INTO t VALUES (-1)", "SELECT filename FROM t WHERE n = -1")
	l.run("DELETE FROM t WHERE n = -1")
	stray := l.plant("{t}/stray.parquet", 0)
	return func() {
		l.Helper()
		l.wantThere(d.name == "orphans", old)
		l.wantThere(d.name == "expiry" || d.name == "purge", stray)
	}
}

func TestAKeptFileStaysHoweverItIsSpelled(t *testing.T) {
	each(t, keeping, func(l lake, d deleter) {
		l.run("CREATE TABLE t (n INTEGER)", "INSERT INTO t VALUES (0)")
		must(l, os.Symlink(l.t, l.root+"/link"))
		for _, spelling := range []string{"file:{t}/data", "file://{t}/data", "file://localhost{t}/data", "{t}//data", "{t}/metadata/../data", "{root}/link/data"} {
			l.writeDataAt(spelling)
			l.run("INSERT INTO t VALUES (1)")
			l.want(`SELECT count(*) > 0 FROM "t$files" WHERE starts_with(file_path, '`+spelling+"/')", "true")
		}
		// The tag has each file under an odd spelling, and a snapshot that is not kept has it under the plain one.
		l.run("ALTER TABLE t RESET ('write.data.path')", "ALTER TABLE t CREATE TAG v", "TRUNCATE t", "CALL add_files('t', '{t}/data')", "TRUNCATE t")
		if d.name == "orphans" {
			must(l, expiry.run(l))
		}
		gone := l.litter(d)
		must(l, d.run(l))
		l.want("SELECT count(*), sum(n) FROM t AT (VERSION => 'v')", "7|6")
		gone()
		l.sound("t")
	})
}

func TestAFileStaysThatALinkLeadsTo(t *testing.T) {
	each(t, keeping, func(l lake, d deleter) {
		file := l.run("CREATE TABLE t AS SELECT 1 AS n", "SELECT filename FROM t")
		must(l, os.Rename(file, l.t+"/data/target"))
		must(l, os.Symlink(l.t+"/data/target", file))
		outside := l.plant("{root}/elsewhere/precious", 9*day)
		must(l, os.Symlink(outside, l.t+"/data/to-a-file"))
		must(l, os.Symlink(l.root+"/elsewhere", l.t+"/data/to-a-folder"))
		must(l, d.run(l))
		l.want("FROM t", "1")
		l.wantThere(true, outside, file)
	})
}

func TestAKeptFileStaysOnS3(t *testing.T) {
	each(t, keeping, func(l lake, d deleter) {
		s3 := testenv.NewS3(l)
		l.run(strings.Split(strings.TrimSpace(s3.SQL()), "\n")...)
		data := strings.TrimPrefix(s3.URL(), "s3") + "/t/data"
		l.run("CREATE TABLE t (n INTEGER) WITH ('location' = '" + s3.URL() + "/t')")
		for _, scheme := range []string{"s3a", "s3n"} {
			l.writeDataAt(scheme + data)
			l.run("INSERT INTO t VALUES (1)")
		}
		l.run("ALTER TABLE t CREATE TAG v", "TRUNCATE t", "CALL add_files('t', 's3"+data+"')", "TRUNCATE t", "COPY (SELECT 1) TO 's3"+data+"/stray.parquet'")
		must(l, d.run(l))
		l.sound("t")
		l.want("SELECT count(*) FROM glob('s3"+data+"/*')", map[bool]string{true: "3", false: "2"}[d.name == "expiry"])
	})
}

func TestSpellingsOfOneFile(t *testing.T) {
	for _, spelling := range []string{"s3a://b/t/data/x", "S3N://b/t//data/x", "s3://b//t/data///x", "gs://b/t/data/x"} {
		if got, want := table.FileKey(spelling), table.FileKey("s3://b/t/data/x"); got != want {
			t.Errorf("%s has the key %s, want %s", spelling, got, want)
		}
	}
	if table.FileKey("s3://b/t/x") == table.FileKey("s3://c/t/x") || table.FileKey("s3://b/t/x") == table.FileKey("/b/t/x") {
		t.Error("different files have one key")
	}
}

// A second mount of the folder is stood in for by hard links, which no path shows to be the same files.
func TestAKeptFileStaysUnderASpellingThatWeDoNotKnow(t *testing.T) {
	each(t, keeping, func(l lake, d deleter) {
		file := l.run("CREATE TABLE t AS SELECT 1 AS n", "SELECT filename FROM t")
		must(l, os.Mkdir(l.root+"/mount", 0o777))
		must(l, os.Link(file, l.root+"/mount"+strings.TrimPrefix(file, l.t+"/data")))
		l.run("TRUNCATE t", "CALL add_files('t', '{root}/mount')")
		must(l, expiry.run(l))
		must(l, d.run(l))
		l.wantThere(true, file)
	})
}

func TestAnotherTablesFilesStay(t *testing.T) {
	for name, statements := range map[string][]string{
		"same folder":      {"CREATE TABLE u WITH ('location' = '{t}') AS SELECT 1 AS n"},
		"nested":           {"CREATE TABLE u WITH ('location' = '{t}/data/u') AS SELECT 1 AS n"},
		"around":           {"CREATE TABLE u WITH ('location' = '{root}/lake/default', 'write.data.path' = '{t}/data') AS SELECT 1 AS n"},
		"registered twice": {"CALL register_table('u', '{t}')"},
		"added":            {"CREATE TABLE u (n INTEGER)", "CALL add_files('u', '{t}/data')"},
		"other catalog":    {"ATTACH '{root}/other' AS o (TYPE iceberg)", "CALL register_table('o.default.u', '{t}')", "CREATE TEMP VIEW u AS FROM o.default.u"},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, deleters, func(l lake, d deleter) {
				l.run("CREATE TABLE t AS SELECT 1 AS n")
				l.run(statements...)
				l.run("TRUNCATE t")
				if d.name == "orphans" {
					must(l, expiry.run(l))
				}
				gone := l.litter(d)
				must(l, d.run(l))
				l.want("FROM u", "1")
				gone()
			})
		})
	}
}

func TestANestedTablesStrayFilesAreItsOwn(t *testing.T) {
	each(t, []deleter{orphans, routine}, func(l lake, d deleter) {
		l.run("CREATE TABLE t AS SELECT 1 AS n", "CREATE TABLE u (n INTEGER) WITH ('write.data.path' = '{t}/u')")
		theirs := l.plant("{t}/u/being-written.parquet", 0)
		must(l, d.run(l))
		l.wantThere(true, theirs)
	})
}

// hiding is a catalog that does not list the table u, as one with access rules may not.
type hiding struct{ catalog.Catalog }

type hider struct{}

func (hider) Store(s storage.Store) storage.Store       { return s }
func (hider) Catalog(c catalog.Catalog) catalog.Catalog { return hiding{c} }

func (h hiding) List(ctx context.Context, namespace string) ([]catalog.Object, error) {
	objects, err := h.Catalog.List(ctx, namespace)
	return slices.DeleteFunc(objects, func(o catalog.Object) bool { return o.Name == "u" }), err
}

func TestTheFilesOfAHiddenTableAreNoOrphans(t *testing.T) {
	for name, c := range map[string]struct {
		statements []string
		refused    bool
	}{
		"nested":      {[]string{"CREATE TABLE u WITH ('location' = '{t}/u') AS SELECT 2 AS n"}, false},
		"same folder": {[]string{"CREATE TABLE u WITH ('location' = '{t}') AS SELECT 2 AS n"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, []deleter{orphans, routine}, func(l lake, d deleter) {
				l.run("CREATE TABLE t AS SELECT 1 AS n")
				l.run(c.statements...)
				stray, blind := l.plant("{t}/stray.parquet", 9*day), openLake(l, l.root, engine.Options{Intercept: hider{}})
				if err := d.run(blind); failure.Is(err, failure.Denied) != c.refused {
					l.Errorf("the outcome is %v", err)
				}
				l.want("FROM u", "2")
				l.sound("u")
				l.wantThere(c.refused, stray)
			})
		})
	}
}

func TestNothingGoesOfATableThatGoesOnInAnotherCatalog(t *testing.T) {
	for name, meanwhile := range map[string]func(owner, other lake){
		"with the hint": func(owner, _ lake) { owner.run("INSERT INTO t VALUES (3)") },
		"with two commits": func(owner, other lake) {
			owner.run("ALTER TABLE t SET ('a' = 'b')", "INSERT INTO t VALUES (3)")
			other.run("TRUNCATE t")
		},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, deleters, func(l lake, d deleter) {
				l.run("CREATE TABLE t AS SELECT 1 AS n", "INSERT INTO t VALUES (2)")
				other := newLake(l)
				other.run("CALL register_table('t', '" + l.t + "')")
				meanwhile(l, other)
				files := l.files("{t}")
				if err := d.run(other); !failure.Is(err, failure.Denied) || !strings.Contains(err.Error(), "CALL claim_table('lake.default.t')") {
					l.Errorf("the outcome is %v", err)
				}
				l.wantFiles("{t}", files)
			})
		})
	}
}

func TestAYoungFileStays(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]func(lake){
		"orphans":  func(l lake) { l.want("CALL remove_orphan_files('t')", l.t+"/data/old|0|5") },
		"maintain": func(l lake) { l.maintain("t", maintain.Options{Retain: keepNothing.Retain}) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			l.run("CREATE TABLE t AS SELECT 1 AS n")
			young, old := l.plant("{t}/data/young", 3*day-time.Hour), l.plant("{t}/data/old", 3*day+time.Hour)
			writer := openLake(t, l.root, engine.Options{})
			writer.run("BEGIN", "INSERT INTO t VALUES (2)")
			run(l)
			writer.run("COMMIT")
			l.want("SELECT sum(n) FROM t", "3")
			l.wantThere(true, young)
			l.wantThere(false, old)
			l.maintain("t", maintain.Options{Grace: new(2 * day)})
			l.wantThere(false, young)
		})
	}
}

func TestByDefaultAYoungTableLosesNoFile(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	first := l.run("CREATE TABLE t AS SELECT 1 AS n", "SELECT snapshot_id FROM iceberg_snapshots('t')")
	l.run("INSERT INTO t VALUES (2)", "CALL rollback_to_snapshot('t', "+first+")")
	l.litter(routine)
	files := l.files("{t}")
	l.run("CALL expire_snapshots('t')", "CALL remove_orphan_files('t')")
	l.maintain("t", maintain.Options{})
	l.wantThere(true, files...)
}

func TestNothingGoesWithoutGarbageCollection(t *testing.T) {
	each(t, deleters, func(l lake, d deleter) {
		l.run("CREATE TABLE t WITH ('gc.enabled' = 'false') AS SELECT 1 AS n")
		l.litter(d)
		files := l.files("{t}")
		if err := d.run(l); d.name != "maintain" && !failure.Is(err, failure.Denied) || d.name == "maintain" && err != nil {
			l.Errorf("the outcome is %v", err)
		}
		l.wantThere(true, files...)
		l.sound("t")
	})
}

func TestNoMetadataFileGoesWithoutGarbageCollection(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("CREATE TABLE t (n INTEGER) WITH ('gc.enabled' = false, 'write.metadata.previous-versions-max' = 1)")
	first := l.open("t").File
	l.run("INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)", "INSERT INTO t VALUES (3)")
	l.wantThere(true, first)
}

func TestAnUnreadableListOfSharedFilesCountsOnlyIfItIsThere(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("CREATE TABLE t AS SELECT 1 AS n")
	refusing := l.open("t").Uncached()
	refusing.Store = faulty.Wrap(refusing.Store, func(op, _ string) error {
		if op == "Read" {
			return failure.Denied.Errorf("access is denied")
		}
		return nil
	})
	if names, err := refusing.SharedNames(t.Context()); err != nil || len(names) > 0 {
		t.Errorf("with no list, the outcome is %v, %v", names, err)
	}
	must(t, l.open("t").MarkShared(t.Context(), []string{"x.parquet"}))
	if _, err := refusing.SharedNames(t.Context()); !failure.Is(err, failure.Denied) {
		t.Errorf("with a list, the outcome is %v", err)
	}
}

func TestNothingGoesIfAManifestIsUnreadable(t *testing.T) {
	for name, query := range map[string]string{
		"an old list":           "SELECT manifest_list FROM iceberg_snapshots('t') WHERE sequence_number = 2",
		"an old manifest":       "SELECT manifest_path FROM iceberg_metadata('t', snapshot_from_id = getvariable('second')) WHERE manifest_sequence_number = 2",
		"a current manifest":    `SELECT path FROM "t$manifests" WHERE added_data_files_count = 1`,
		"a neighbour's":         `SELECT path FROM "u$manifests"`,
		"a neighbour's current": "SELECT metadata_location FROM iceberg_load_table_response('u')",
	} {
		t.Run(name, func(t *testing.T) {
			each(t, deleters, func(l lake, d deleter) {
				l.run("CREATE TABLE t AS SELECT 1 AS n", "CREATE TABLE u WITH ('location' = '{t}') AS SELECT 1 AS n")
				l.litter(d)
				damaged := l.run("SET VARIABLE second = (SELECT snapshot_id FROM iceberg_snapshots('t') WHERE sequence_number = 2)", query)
				must(l, os.Truncate(strings.TrimPrefix(damaged, "file://"), 100))
				files := l.files("{t}")
				if err := d.run(openLake(l, l.root, engine.Options{})); !failure.Is(err, failure.Corrupt) || !strings.Contains(err.Error(), damaged) {
					l.Errorf("the outcome is %v", err)
				}
				l.wantThere(true, files...)
			})
		})
	}
}

func TestADamagedTableElsewhereStopsNothing(t *testing.T) {
	each(t, deleters, func(l lake, d deleter) {
		must(l, os.Truncate(l.run("CREATE TABLE t (n INTEGER)", "CREATE TABLE u AS SELECT 1 AS n", `SELECT path FROM "u$manifests"`), 100))
		gone := l.litter(d)
		must(l, d.run(l))
		gone()
	})
}

func TestADamagedSnapshotCanBeExpiredByItsID(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	id, list, _ := strings.Cut(l.run("CREATE TABLE t AS SELECT 1 AS n", "SELECT snapshot_id, manifest_list FROM iceberg_snapshots('t')"), "|")
	l.run("INSERT OVERWRITE INTO t VALUES (2)")
	must(t, os.Remove(list))
	l.want("CALL expire_snapshots('t', snapshot_ids => ["+id+"])", "0|0|0|0|0|0|0|0")
	l.sound("t")
}

func TestSharedAndAdoptedFilesStay(t *testing.T) {
	each(t, deleters, func(l lake, d deleter) {
		shared := l.run("CREATE TABLE t AS SELECT 1 AS n", "SELECT filename FROM t")
		must(l, l.open("t").MarkShared(l.Context(), []string{shared}))
		l.run("COPY (SELECT 2 AS n) TO '{root}/adopted.parquet'", "CALL add_files('t', '{root}/adopted.parquet')", "TRUNCATE t")
		must(l, expiry.run(l))
		gone := l.litter(d)
		must(l, d.run(l))
		l.wantThere(true, shared, "{root}/adopted.parquet")
		gone()
	})
}

func TestWhatOtherToolsKeepInTheFolderStays(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	name := strings.TrimPrefix(l.run("CREATE TABLE t AS SELECT 1 AS n", "SELECT filename FROM t"), l.t+"/data/")
	stay := []string{"_delta_log/0.json", "_SUCCESS", ".git/config", "data/ducklake-1.parquet", "data/." + name + ".crc", "inner/catalog.db", "inner/a/b.parquet"}
	leave := []string{"data/.staging-1/a.parquet", "metadata/.tmp-1", "data/.gone.parquet.crc", "data/_x=1/a.parquet", "metadata/00009-cut.metadata.json"}
	for _, files := range [][]string{stay, leave} {
		for i := range files {
			files[i] = l.plant("{t}/"+files[i], 9*day)
		}
	}
	l.run("CALL remove_orphan_files('t')")
	l.wantThere(true, stay...)
	l.wantThere(false, leave...)
}

func TestNoOrphanIsSoughtInAFolderThatHoldsTheWarehouse(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("CREATE TABLE t WITH ('location' = '{root}') AS SELECT 1 AS n")
	notes := l.plant("{root}/notes.txt", 9*day)
	if err := orphans.run(l); !failure.Is(err, failure.Denied) {
		t.Errorf("the outcome is %v", err)
	}
	l.maintain("t", keepNothing)
	l.wantThere(true, notes)
}

func TestPurgeLeavesNoFolder(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("CREATE TABLE t (n INTEGER) WITH ('write.metadata.previous-versions-max' = 1, 'write.metadata.delete-after-commit.enabled' = false)",
		"INSERT INTO t VALUES (1), (2)", "DELETE FROM t WHERE n = 1", "OPTIMIZE t", "DROP TABLE t PURGE")
	l.wantThere(false, "{t}")
}

func TestAMovedLakeIsCleanedWhereItIs(t *testing.T) {
	each(t, deleters, func(l lake, d deleter) {
		l.run("CREATE TABLE t AS SELECT 1 AS n")
		l.litter(d)
		files, copied := l.files("{t}"), newLake(l)
		must(l, os.CopyFS(copied.root+"/lake", os.DirFS(l.root+"/lake")))
		must(l, d.run(copied))
		l.wantFiles("{t}", files)
		if d.name != "purge" {
			copied.sound("t")
		}
	})
}

func TestACommitKeepsTheMetadataFileOfASecondRegistration(t *testing.T) {
	l := newLake(t)
	l.run("CREATE TABLE t WITH ('write.metadata.previous-versions-max' = '1') AS SELECT 1 AS id", "INSERT INTO t VALUES (2)")
	registered := l.open("t")
	l.run("CALL register_table('again', '"+registered.File+"')", "INSERT INTO t VALUES (3)")
	later := l.open("t").File
	l.run("INSERT INTO t VALUES (4)", "INSERT INTO t VALUES (5)")
	l.want("SELECT sum(id) FROM again", "3")
	l.wantThere(false, later)
}

func TestAFileOnAzureOrHDFSHasOneKey(t *testing.T) {
	for _, spellings := range [][]string{
		{"abfss://c@one.dfs.core.windows.net/t/x", "wasbs://c@one.blob.core.windows.net/t/x", "az://c/t/x", "azure://one.blob.core.windows.net/c/t//x"},
		{"hdfs://main/t/x", "hdfs://node:8020/t/x", "hdfs:///t/x", "hdfs:/t/x"},
	} {
		for _, spelling := range spellings {
			if table.FileKey(spelling) != table.FileKey(spellings[0]) {
				t.Errorf("%s is not taken for %s", spelling, spellings[0])
			}
		}
	}
}
