package maintain_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/faulty"
	"github.com/eider-lake/eider/internal/storage/routing"
)

const replica = "{root}/replica"

func (l lake) copy(store storage.Store) (*maintain.Copied, error) {
	return l.Copy(l.Context(), l.open("t"), l.expand(replica), store)
}

// history returns the rows of every snapshot of a table, with their lineage.
func (l lake) history(table string) (history []string) {
	for id := range strings.SplitSeq(l.run("SELECT snapshot_id FROM iceberg_snapshots('"+table+"') ORDER BY timestamp_ms"), "; ") {
		history = append(history, id+": "+l.run("SELECT *, _row_id, _last_updated_sequence_number FROM iceberg_scan('"+table+"', snapshot_from_id = "+id+") ORDER BY ALL"))
	}
	return history
}

func (l lake) wantReplica(want []string) {
	l.Helper()
	if got := l.history(replica); !slices.Equal(got, want) {
		l.Errorf("the replica has\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func eachVersion(t *testing.T, versions []int, test func(l lake)) {
	t.Parallel()
	for _, version := range versions {
		t.Run(fmt.Sprint("version ", version), func(t *testing.T) {
			l := newLake(t)
			l.run(fmt.Sprintf("CREATE TABLE t PARTITIONED BY (bucket(2, n)) WITH ('format-version' = %d) AS SELECT range AS n FROM range(8)", version), "DELETE FROM t WHERE n IN (1, 3)")
			test(l)
		})
	}
}

func TestAReplicaNeedsNothingOfItsSource(t *testing.T) {
	eachVersion(t, []int{1, 2, 3}, func(l lake) {
		l.run("COPY (SELECT 20::BIGINT AS n UNION ALL SELECT 21) TO '{root}/outside.parquet'", "ALTER TABLE t RESET PARTITIONED BY", "CALL add_files('t', '{root}/outside.parquet')",
			"ALTER TABLE t CREATE BRANCH b", "INSERT INTO t.branch_b VALUES (30)")
		l.writeDataAt("{t}/../../elsewhere")
		l.run("UPDATE t SET n = -n WHERE n IN (4, 20)", "ALTER TABLE t CREATE TAG v", "ALTER TABLE t ADD COLUMN s VARCHAR", "OPTIMIZE t")
		history := l.history("t")
		_, err := l.copy(nil)
		must(l, err)
		must(l, os.RemoveAll(l.root+"/lake/default"))
		must(l, os.RemoveAll(l.root+"/lake/elsewhere"))
		must(l, os.Remove(l.root+"/outside.parquet"))
		l.wantReplica(history)
		l.sound(replica)
		for _, file := range l.files(replica) { // Manifests and Parquet files are compressed, but would have failed above.
			if data, _ := os.ReadFile(file); bytes.Contains(data, []byte(l.root+"/lake")) || bytes.Contains(data, []byte("outside.parquet")) {
				l.Errorf("%s names the source", file)
			}
		}
		l.run("CALL register_table('r', '"+replica+"')", "INSERT INTO r.branch_b (n) VALUES (31)")
		l.want("SELECT (SELECT sum(n) FROM r.branch_b), (SELECT sum(n) FROM r.tag_v)", "126|17")
		l.wantThere(false, "{root}/lake/elsewhere")
	})
}

func TestACopyMovesOnlyWhatIsNew(t *testing.T) {
	eachVersion(t, []int{2, 3}, func(l lake) {
		var writes atomic.Int64
		counting := faulty.Wrap(routing.New(), func(op, _ string) error {
			if op == "Write" || op == "Put" {
				writes.Add(1)
			}
			return nil
		})
		all := int64(len(l.files("{t}"))) - 3 // but for two metadata files and the hint
		for _, step := range []struct {
			statement     string
			files, writes int64 // the writes count the metadata file, the hint and at first the owner's mark
		}{
			{"SELECT 1", all, all + 3},
			{"SELECT 1", 0, 0},
			{"INSERT INTO t VALUES (9)", 3, 5},
			{"ALTER TABLE t CREATE TAG v", 0, 2},
			{"CALL expire_snapshots('t', {later})", 0, 2},
		} {
			l.run(step.statement)
			writes.Store(0)
			copied, err := l.copy(counting)
			if must(l, err); copied.Files != step.files || writes.Load() != step.writes {
				l.Errorf("after %s, %d writes gave %+v", step.statement, writes.Load(), copied)
			}
			l.wantReplica(l.history("t"))
		}
		for _, file := range l.files(replica + "/data") {
			must(l, os.Remove(file))
		}
		_, err := l.copy(nil)
		must(l, err)
		l.sound(replica)
	})
}

func TestAnInterruptedCopyResumes(t *testing.T) {
	eachVersion(t, []int{2, 3}, func(l lake) {
		var published []string
		for _, change := range []string{"SELECT 1", "UPDATE t SET n = n + 10 WHERE n IN (0, 6)"} {
			l.run(change)
			// Each attempt gets one write further, so it would never end if it began anew.
			for attempt := 0; ; attempt++ {
				var writes atomic.Int64
				_, err := l.copy(faulty.Wrap(routing.New(), func(op, _ string) error {
					if (op == "Write" || op == "Put") && writes.Add(1) > 1 {
						return failure.IO.Errorf("the line is down")
					}
					return nil
				}))
				if err == nil {
					break
				} else if !failure.Is(err, failure.IO) || attempt > 30 {
					l.Fatalf("attempt %d: %v", attempt, err)
				}
				if published != nil {
					l.wantReplica(published)
				} else if _, err := l.try("FROM iceberg_scan('" + replica + "')"); !failure.Is(err, failure.NotFound) {
					l.Fatalf("a first copy that is not complete gives %v", err)
				}
				for _, file := range l.files(replica) { // A reader may also take the newest file.
					if strings.HasSuffix(file, ".metadata.json") {
						l.sound(file)
					}
				}
			}
			published = l.history("t")
			l.wantReplica(published)
		}
	})
}

func TestAMovedTableCanBeCopiedBackToItsPlace(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("CREATE TABLE t AS SELECT range AS n FROM range(3)", "DELETE FROM t WHERE n = 1")
	must(t, os.Rename(l.t, l.root+"/backup"))
	moved, err := l.BrowseTable(t.Context(), l.root+"/backup")
	must(t, err)
	_, err = l.Copy(t.Context(), moved.Table, l.t, nil)
	must(t, errors.Join(err, os.RemoveAll(l.root+"/backup")))
	l.run("DROP TABLE t", "CALL register_table('t', '{t}')")
	l.want("FROM t ORDER BY n", "0; 2")
}

func TestAReplicaIsMaintainedOnlyIfItIsNamed(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("CREATE TABLE t AS SELECT 1 AS n", "INSERT INTO t VALUES (2)")
	_, err := l.copy(nil)
	must(t, err)
	l.run("CALL register_table('r', '" + replica + "')")
	id, files := catalog.Ident{Namespace: "default", Name: "r"}, l.files(replica)
	report, err := l.Maintain(t.Context(), id, keepNothing)
	if must(t, err); len(report.Notes) != 1 || !strings.Contains(report.Notes[0], "replica") {
		t.Errorf("a round over all tables reports %+v", report)
	}
	l.wantFiles(replica, files)
	l.run("CALL claim_table('r')")
	if report = l.maintain("r", keepNothing); report.Rewritten != 2 || len(report.Notes) != 1 {
		t.Errorf("maintaining it by name reports %+v", report)
	}
	l.run("INSERT INTO r VALUES (3)")
	if report, err = l.Maintain(t.Context(), id, keepNothing); err != nil || report.Rewritten != 2 || len(report.Notes) > 0 {
		t.Errorf("once it has commits of its own, a round reports %+v, %v", report, err)
	}
}

func TestALargeFileIsCopiedInPieces(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	file := l.run("CREATE TABLE t WITH ('write.parquet.compression-codec' = 'uncompressed') AS SELECT repeat(md5(range::VARCHAR), 32) AS s FROM range(20000)",
		`SELECT file_path FROM "t$files" WHERE file_size_in_bytes > 16 << 20`)
	_, err := l.copy(nil)
	must(t, err)
	original, _ := os.ReadFile(file)
	if copied, err := os.ReadFile(strings.Replace(file, l.t, l.expand(replica), 1)); err != nil || !bytes.Equal(original, copied) {
		t.Errorf("the copy has %d bytes of %d: %v", len(copied), len(original), err)
	}
}

func TestACopyOverwritesNoOtherState(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("CREATE TABLE t AS SELECT 1 AS n", "CREATE TABLE u AS SELECT 2 AS n")
	refused := func(source, dest string, kind failure.Kind) {
		t.Helper()
		files := l.files("{root}/lake/default")
		if _, err := l.Copy(t.Context(), l.open(source), l.expand(dest), nil); !failure.Is(err, kind) {
			t.Errorf("from %s to %s, the outcome is %v", source, dest, err)
		}
		l.wantFiles("{root}/lake/default", files)
	}
	old := l.open("t").File
	l.run("INSERT INTO t VALUES (3)")
	_, err := l.copy(nil)
	must(t, err)
	refused("t", "{t}", failure.Invalid)
	refused("t", "{t}/data/copy", failure.Invalid)
	refused("t", "{root}/lake/default", failure.Invalid)
	refused("t", "{root}/lake/", failure.Invalid)
	refused("u", "{t}", failure.Exists)
	refused("u", replica, failure.Exists)
	l.run("CREATE TABLE v WITH ('location' = '{root}/shelf/v') AS SELECT 1 AS n")
	refused("t", "{root}/shelf", failure.Exists)
	refused(replica, "{t}", failure.Exists)
	refused(old, replica, failure.Conflict)
	l.run("CALL register_table('r', '"+replica+"')", "INSERT INTO r VALUES (4)", "INSERT INTO t VALUES (5)")
	refused("t", replica, failure.Conflict)
	l.want("SELECT sum(n) FROM iceberg_scan('"+replica+"')", "8")
	must(t, os.Remove(l.run("SELECT filename FROM u")))
	refused("u", "{root}/other", failure.Corrupt)
	l.wantFiles("{root}/other", nil)
}
