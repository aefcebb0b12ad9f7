package foreign

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

func TestAFolderOfParquetMovesIn(t *testing.T) {
	t.Parallel()
	s, folder := newSession(t), filepath.Join(t.TempDir(), "zone=outside")
	write := func(name, query string) {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o777))
		s.run("COPY (" + query + ") TO " + syntax.Quote(filepath.Join(folder, name)) + " (FORMAT parquet)")
	}
	call := "CALL hive_to_iceberg(" + syntax.Quote(folder) + ", 't')"
	s.fails(call, failure.NotFound, "has no files")
	write("Day=2026-01-31/code=007/n=1/000000_0", "SELECT 1 AS id, {'a': 1} AS s, [1.5::FLOAT] AS l")
	write("Day=__HIVE_DEFAULT_PARTITION__/code=a%2Fb/n=-2/000000_0", "SELECT 2::BIGINT AS ID, {'b': 'x'} AS s")
	write("_temporary/0/part.parquet", "SELECT 99 AS id")
	check(t, os.WriteFile(filepath.Join(folder, "_SUCCESS"), []byte("{}"), 0o666))
	s.gives(call, "lake.default.t|1|2|0|0|NULL")
	s.gives("SELECT column_name, column_type FROM (DESCRIBE t)", "id|BIGINT; s|STRUCT(a INTEGER, b VARCHAR); l|FLOAT[]; Day|DATE; code|VARCHAR; n|BIGINT")
	s.gives("FROM t ORDER BY id", "1|{'a': 1, 'b': NULL}|[1.5]|2026-01-31|007|1; 2|{'a': NULL, 'b': x}|NULL|NULL|a/b|-2")
	s.gives(`SELECT count(*) FROM "t$partitions"`, "2")
	s.gives(call, "lake.default.t|0|0|0|0|NULL")

	write("Day=2026-01-01/code=x/n=3/a.parquet", "SELECT 'first' AS note, 3 AS id")
	check(t, os.RemoveAll(filepath.Join(folder, "Day=2026-01-31")))
	s.gives(call, "lake.default.t|1|1|0|0|NULL")
	s.gives("SELECT id, note, n FROM t ORDER BY id", "2|NULL|-2; 3|first|3")

	for _, c := range [][3]string{
		{"Day=2026-01-01/code=x/n=3/b.parquet", "SELECT 'text' AS id", "column id: it is of type string here"}, {"loose.parquet", "SELECT 1 AS id", "not partitioned by the same columns"},
		{"_delta_log/1.checkpoint.parquet", "SELECT 1", "use delta_to_iceberg"}, {"Day=2026-01-01/code=x/n=3/a.parquet", "SELECT 'again' AS note, 3 AS id FROM range(2)", "has been written anew"},
	} {
		write(c[0], c[1])
		s.fails(call, failure.Invalid, c[2])
		check(t, os.Remove(filepath.Join(folder, c[0])))
	}
}

func TestAFolderThatWouldGiveWrongRowsIsRefused(t *testing.T) {
	t.Parallel()
	s, root := newSession(t), t.TempDir()
	write := func(name, query string) {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
		s.run("COPY (" + query + ") TO " + syntax.Quote(filepath.Join(root, name)) + " (FORMAT parquet)")
	}
	call := func(folder string) string {
		return "CALL hive_to_iceberg(" + syntax.Quote(filepath.Join(root, folder)) + ", '" + filepath.Base(folder) + "')"
	}
	write("alike/k=1/s=a/p", "SELECT 7 AS id, 1 AS k, 'a' AS s")
	write("alike/k=NULL/s=b/p", "SELECT 8 AS id, NULL::INTEGER AS k, 'b' AS s")
	s.gives(call("alike"), "lake.default.alike|1|2|0|0|NULL")
	s.gives("SELECT id FROM alike WHERE k = 1 AND s = 'a'", "7")

	write("other/k=1/p", "SELECT 5 AS k")
	s.fails(call("other"), failure.Invalid, "column k too")
	write("hours/ts=2026-03-01/p", "SELECT TIMESTAMP '2026-03-01' + to_hours(range) AS ts FROM range(2)")
	s.fails(call("hours"), failure.Invalid, "column ts too")

	write("linked/k=1/p", "SELECT 1 AS id")
	check(t, os.Symlink(filepath.Join(root, "other/k=1"), filepath.Join(root, "linked/k=2")))
	s.fails(call("linked"), failure.Unsupported, "k=2 is a symbolic link")

	write("delta/_delta_log/0.checkpoint.parquet", "SELECT 1")
	write("delta/part/p", "SELECT 1 AS id")
	s.fails(call("delta/part"), failure.Invalid, "inside the table at")

	overwrite := func(name, query string) {
		write(name, query)
		check(t, os.Chtimes(filepath.Join(root, name), time.Time{}, time.Now().Add(time.Second)))
	}
	overwrite("alike/k=1/s=a/p", "SELECT 9 AS id, 1 AS k, 'a' AS s")
	s.fails(call("alike"), failure.Invalid, "has been written anew")
	write("older/p", "SELECT 1 AS id")
	s.run(call("older"))
	write("older/p", "SELECT 2 AS id")
	check(t, os.Chtimes(filepath.Join(root, "older/p"), time.Time{}, time.Now().Add(-time.Hour)))
	s.fails(call("older"), failure.Invalid, "has been written anew")
	write("unsigned/p", "SELECT 1::UINTEGER AS id")
	s.run(call("unsigned"))
	overwrite("unsigned/p", "SELECT 9::UINTEGER AS id")
	s.run(call("unsigned"))
	s.gives("FROM unsigned", "9")
}

func TestNoLoadPassesOverALinkedFolder(t *testing.T) {
	t.Parallel()
	s, root := newSession(t), t.TempDir()
	for _, folder := range []string{"top/plain", "far"} {
		check(t, os.MkdirAll(filepath.Join(root, folder), 0o777))
		s.run("COPY (SELECT 1 AS id) TO " + syntax.Quote(filepath.Join(root, folder, "a.parquet")))
	}
	s.run("COPY (SELECT 1 AS id) TO " + syntax.Quote(root+"/top/plain/a.csv"))
	check(t, os.Symlink("../far", root+"/top/link"))
	s.run("CREATE TABLE t (id INT)")
	in := func(sql string) string { return strings.ReplaceAll(sql, "{}", root+"/top") }
	for _, sql := range []string{
		"CALL add_files('t', '{}')", "COPY INTO t FROM '{}'", "COPY INTO t FROM '{}/*/*.parquet'", "COPY t FROM '{}/**/*.parquet'", "CREATE TABLE u AS FROM '{}/**/a.parquet'",
	} {
		s.fails(in(sql), failure.Unsupported, "top/link is a symbolic link")
	}
	for sql, rows := range map[string]string{"COPY t FROM '{}/**/*.csv'": "1", "COPY t FROM '{}/*/*.parquet'": "2", "COPY t FROM '{}/link/**/*.parquet'": "1"} {
		s.gives(in(sql), rows)
	}
}
