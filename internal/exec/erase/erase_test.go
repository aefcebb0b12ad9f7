package erase_test

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/exec/erase"
	"github.com/eider-lake/eider/internal/testenv/scripted"
)

const secret = "c42@example.com"

// uncompressed tables have their values in their files as they are.
const uncompressed = " WITH ('write.parquet.compression-codec' = 'uncompressed', 'format-version' = '%d') "

func run(t *testing.T, l *scripted.Lake, r erase.Request) *erase.Report {
	t.Helper()
	r.Grace = time.Hour
	report, err := l.Session.Erase(t.Context(), r)
	if err != nil {
		t.Fatalf("%v: %+v", err, report)
	}
	return report
}

// holders lists the lake's files that have a text in them.
func holders(t *testing.T, text string) (files []string) {
	t.Helper()
	err := filepath.WalkDir("lake", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if strings.HasSuffix(path, ".avro") && err == nil {
			content = inflated(content)
		}
		if bytes.Contains(content, []byte(text)) {
			files = append(files, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// inflated returns what the blocks of an Avro file hold. Each follows a marker, with which the file also ends, and two numbers.
func inflated(file []byte) (content []byte) {
	for _, block := range bytes.Split(file, file[len(file)-16:])[1:] {
		r := bytes.NewReader(block)
		_, _ = binary.ReadVarint(r) // The last is empty.
		_, _ = binary.ReadVarint(r)
		plain, _ := io.ReadAll(flate.NewReader(r))
		content = append(content, plain...)
	}
	return content
}

func withCustomers(t *testing.T, version int) *scripted.Lake {
	l := scripted.New(t)
	with := fmt.Sprintf(uncompressed, version)
	l.Save("raw/1.csv", "id,email\nbad,"+secret+"\n44,c44@example.com\n")
	l.Must("CREATE TABLE customers"+with+"AS SELECT 1 AS id, 'c1@example.com' AS email", "ALTER TABLE customers CREATE TAG clean",
		"INSERT INTO customers VALUES (42, '"+secret+"'), (43, 'c43@example.com')", "ALTER TABLE customers CREATE TAG early",
		"CREATE STREAM s ON TABLE customers", "CREATE TABLE twin CLONE customers", "CREATE TABLE gone CLONE customers", "DROP TABLE gone",
		"CREATE MATERIALIZED VIEW emails"+with+"AS SELECT id % 2 AS odd, max(email) AS last FROM customers GROUP BY ALL",
		"CREATE MATERIALIZED VIEW above"+with+"AS FROM emails",
		"USE BRANCH trial", "UPDATE customers SET id = 430 WHERE id = 43", "USE BRANCH main",
		"COPY INTO customers FROM 'raw/' ON_ERROR = CONTINUE", "DELETE FROM twin WHERE id = 42")
	return l
}

func TestErasedRowsAreInNoFile(t *testing.T) {
	for _, version := range []int{2, 3} {
		t.Run(fmt.Sprint("version ", version), func(t *testing.T) {
			l := withCustomers(t, version)
			request := erase.Request{Table: "customers", Where: "id = 42"}
			before := holders(t, secret)
			for _, kind := range []string{".parquet", ".avro", ".db"} {
				if !slices.ContainsFunc(before, func(path string) bool { return strings.HasSuffix(path, kind) }) {
					t.Fatalf("the search finds nothing in %s files: %v", kind, before)
				}
			}
			var told []string
			for _, h := range run(t, l, request).Holdings {
				told = append(told, fmt.Sprint(h.Table, " ", h.Kind, " ", h.Rows, " ", h.Lost, "/", h.Snapshots, " ", h.Rewritten))
			}
			if want := []string{
				"lake.default.customers table 1 3/4 [tag early branch main branch trial stream default.s]", "lake.default.twin clone 0 2/2 [branch main]",
				"lake.default.gone dropped table 1 1/1 []", "lake.default.emails materialized view 0 1/1 [branch main]", "lake.default.above materialized view 0 1/1 [branch main]",
			}; !slices.Equal(told, want) || !slices.Equal(holders(t, secret), before) {
				t.Errorf("a dry run changed something, or told %q", told)
			}

			request.Act = true
			if report := run(t, l, request); report.Checked == 0 || report.Quotations != 2 {
				t.Errorf("got the report %+v", report)
			}
			if left := holders(t, secret); left != nil {
				t.Errorf("the row is still in %v", left)
			}
			for table, want := range map[string]string{
				"customers": "[1, 43, 44]", "customers.tag_clean": "[1]", "customers.tag_early": "[1, 43]", "customers.branch_trial": "[1, 430]", "twin": "[1, 43]", "s": "[44]",
			} {
				l.Expect("SELECT list(id ORDER BY id) FROM "+table, want)
			}
			l.Expect("FROM above ORDER BY odd", "0 | c44@example.com\n1 | c43@example.com")
			l.Expect("UNDROP TABLE gone", "error not_found")
			l.Expect("COPY INTO customers FROM 'raw/' ON_ERROR = CONTINUE", "")

			l.Must("CALL publish_branch('trial')")
			l.Expect("SELECT list(id ORDER BY id) FROM customers", "[1, 44, 430]")
			if got := l.Must("REFRESH MATERIALIZED VIEW above"); !strings.HasPrefix(got, "incremental") {
				t.Errorf("the next refresh was %s", got)
			}
			l.Expect("FROM above ORDER BY odd", "0 | c44@example.com\n1 | c1@example.com")
		})
	}
}

func TestAnErasedColumnIsInNoFile(t *testing.T) {
	l := withCustomers(t, 2)
	request := erase.Request{Table: "customers", Column: "EMAIL", Act: true}
	if _, err := l.Session.Erase(t.Context(), request); err == nil || !strings.Contains(err.Error(), "replace or drop the view first") {
		t.Errorf("with a view that names the column: %v", err)
	}
	l.Must("DROP MATERIALIZED VIEW emails", "DROP MATERIALIZED VIEW above", "CREATE MATERIALIZED VIEW whole AS FROM customers",
		"ALTER TABLE twin RENAME email TO contact", "ALTER TABLE customers DROP COLUMN email")
	run(t, l, request)
	if left := holders(t, "@example."); left != nil {
		t.Errorf("the column is still in %v", left)
	}
	for table, want := range map[string]string{"customers": "1\n42\n43\n44", "customers.tag_early": "1\n42\n43", "twin": "1\n43", "whole": "1\n42\n43\n44"} {
		l.Expect("FROM "+table+" ORDER BY ALL", want)
	}
}

func TestTheBoundsOfAFileThatHasExpiredAreErased(t *testing.T) {
	l := scripted.New(t)
	l.Must("CREATE TABLE t AS SELECT 1 AS id, 'kept' AS email", "INSERT INTO t VALUES (42, '"+secret+"')", "DELETE FROM t WHERE id = 42",
		"CALL expire_snapshots('t', older_than => now() + INTERVAL 1 DAY)")
	if holders(t, secret) == nil {
		t.Fatal("no manifest has the bounds")
	}
	run(t, l, erase.Request{Table: "t", Where: "id = 42", Act: true})
	if left := holders(t, secret); left != nil {
		t.Errorf("the bounds are still in %v", left)
	}
	l.Expect("FROM t", "1 | kept")
}

func TestARenamedColumnIsNotTakenForItsNamesake(t *testing.T) {
	l := scripted.New(t)
	l.Must("CREATE TABLE t AS SELECT 1 AS id, 2 AS n", "ALTER TABLE t RENAME id TO former", "ALTER TABLE t ADD COLUMN id INTEGER", "INSERT INTO t VALUES (5, 6, 1)")
	run(t, l, erase.Request{Table: "t", Where: "id = 1", Act: true})
	l.Expect("FROM t", "1 | 2 | NULL")
}

func TestWhatCannotBeDeletedIsNamed(t *testing.T) {
	l := scripted.New(t)
	l.Save("raw/.keep", "")
	l.Must("COPY (SELECT 42 AS id) TO 'raw/1.parquet'", "CREATE TABLE t (id INTEGER)", "CALL add_files('t', 'raw')", "INSERT INTO t VALUES (1)", "COPY t TO 'lake/default/t/data/stray.parquet'")
	report, err := l.Session.Erase(t.Context(), erase.Request{Table: "t", Where: "id = 42", Act: true, Grace: time.Hour})
	if left := strings.Join(report.Left, "\n"); err == nil || !strings.Contains(left, "raw/1.parquet") || !strings.Contains(left, "stray.parquet") {
		t.Errorf("got %v, with %q left", err, left)
	}
	l.Expect("FROM t", "1")
}

func TestADroppedTableIsErasedByItsName(t *testing.T) {
	l := scripted.New(t)
	l.Must("CREATE TABLE t AS SELECT '"+secret+"' AS email", "DROP TABLE t", "CREATE TABLE t AS SELECT 'other' AS email", "DROP TABLE t")
	run(t, l, erase.Request{Table: "t", Where: "email LIKE 'c42%'", Act: true})
	if left := holders(t, secret); left != nil {
		t.Errorf("the row is still in %v", left)
	}
	l.Must("UNDROP TABLE t")
	l.Expect("FROM t", "other")
}

func TestAWrongRequestChangesNothing(t *testing.T) {
	l := withCustomers(t, 2)
	before := holders(t, secret)
	for want, r := range map[string]erase.Request{
		"does not exist":       {Table: "costumers", Where: "id = 42"},
		`"di" not found`:       {Table: "customers", Where: "di = 42"},
		"syntax error":         {Table: "customers", Where: "id = = 42"},
		"is not one condition": {Table: "customers", Where: "id = 42) OR (true"},
		"did you mean id":      {Table: "twin", Column: "ids"},
		"takes a whole table":  {Table: "emails", Where: "true"},
	} {
		r.Act = true
		if _, err := l.Session.Erase(t.Context(), r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", r, err, want)
		}
	}
	if after := holders(t, secret); !slices.Equal(after, before) {
		t.Errorf("the row is now in %v", after)
	}
}

func TestAViewThatOnceReadTheTableLosesItsHistory(t *testing.T) {
	for _, away := range []string{
		"ALTER TABLE c SWAP WITH o; ALTER TABLE c RENAME TO x; ALTER TABLE o RENAME TO c; CREATE OR REPLACE VIEW v AS FROM x; REFRESH MATERIALIZED VIEW m",
		"CREATE OR REPLACE VIEW v AS FROM o; REFRESH MATERIALIZED VIEW m; INSERT INTO o VALUES (7, 'c7'); REFRESH MATERIALIZED VIEW m",
		"CREATE OR REPLACE MATERIALIZED VIEW m AS SELECT 1 AS x; CREATE OR REPLACE MATERIALIZED VIEW m AS SELECT 2 AS y",
	} {
		t.Run(away[:24], func(t *testing.T) {
			l := scripted.New(t)
			l.Must("CREATE TABLE c AS SELECT 42 AS id, '"+secret+"' AS email", "CREATE TABLE o (id INTEGER, email VARCHAR)", "CREATE VIEW v AS FROM c", "CREATE MATERIALIZED VIEW m AS FROM v")
			l.Must(strings.Split(away, ";")...)
			run(t, l, erase.Request{Table: "c", Where: "id = 42", Act: true})
			if left := holders(t, secret); left != nil {
				t.Errorf("the row is still in %v", left)
			}
		})
	}
}

func TestAnErasureFailsWhileACloneOfAViewHasTheData(t *testing.T) {
	l, request := scripted.New(t), erase.Request{Table: "c", Where: "id = 42", Act: true}
	l.Must("CREATE TABLE c AS SELECT 42 AS id, '"+secret+"' AS email", "CREATE MATERIALIZED VIEW m AS FROM c", "CREATE TABLE mc CLONE m")
	for range 2 {
		if report, err := l.Session.Erase(t.Context(), request); err == nil || !strings.Contains(fmt.Sprint(report.Left), "default.mc") {
			t.Fatalf("got %v: %+v", err, report)
		}
	}
	l.Must("DROP TABLE mc")
	if _, err := l.Session.Erase(t.Context(), request); err != nil || holders(t, secret) != nil {
		t.Errorf("got %v, with the row in %v", err, holders(t, secret))
	}
}

func TestAViewThatCannotBeRebuilt(t *testing.T) {
	l, request := scripted.New(t), erase.Request{Table: "d", Where: "id = 42", Act: true, Grace: time.Hour}
	l.Must("CREATE TABLE c AS SELECT 42 AS id, '"+secret+"' AS email", "CREATE MATERIALIZED VIEW m AS FROM c", "ALTER TABLE c RENAME TO d")
	if _, err := l.Session.Erase(t.Context(), request); err == nil || !strings.Contains(err.Error(), "cannot be rebuilt") {
		t.Errorf("with a view that does not bind: %v", err)
	}
	l.Expect("SELECT id FROM d", "42")

	l.Must("CREATE OR REPLACE MATERIALIZED VIEW m AS SELECT CAST(coalesce(max(id)::VARCHAR, 'none') AS INTEGER) AS n FROM d")
	if report, err := l.Session.Erase(t.Context(), request); err == nil || !strings.Contains(fmt.Sprint(report.Left), "could not be rebuilt") {
		t.Errorf("with a view that fails on its rows: %v: %+v", err, report)
	}
	l.Must("DROP MATERIALIZED VIEW m")
	run(t, l, request)
	if left := holders(t, secret); left != nil {
		t.Errorf("the row is still in %v", left)
	}
}
