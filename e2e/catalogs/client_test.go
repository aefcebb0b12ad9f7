package catalogs

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv/standin"
)

// client is one session of an engine of its own.
type client struct {
	t    *testing.T
	conn *sql.Conn
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, options eider.Options) client {
	t.Helper()
	options.Lake, options.CacheDir, options.Threads = t.TempDir(), t.TempDir(), 1
	connector, err := eider.NewConnector(options)
	check(t, err)
	db := sql.OpenDB(connector)
	conn, err := db.Conn(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(conn.Close(), db.Close())) })
	c := client{t, conn}
	c.run("SET http_retry_wait_ms = 1")
	return c
}

// onREST starts a stand-in, and a client whose catalog it is.
func onREST(t *testing.T, options standin.RESTOptions) (*standin.REST, client) {
	server := standin.NewREST(t, options)
	return server, open(t, eider.Options{Catalog: server.URL, Credential: map[bool]string{true: credential}[options.TokenLife > 0]})
}

const credential = standin.ClientID + ":" + standin.ClientSecret

// try runs statements, and returns the rows of the last, each with its values joined by |.
func (c client) try(script string) (lines []string, err error) {
	statement := ""
	for _, part := range strings.SplitAfter(script+";", ";") {
		if statement += part; syntax.Complete(statement) && strings.Trim(statement, "; \n\t") != "" {
			if lines, err = c.query(statement); err != nil {
				return nil, err
			}
			statement = ""
		}
	}
	return lines, nil
}

func (c client) query(statement string) (lines []string, err error) {
	rows, err := c.conn.QueryContext(c.t.Context(), statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		values, into, cells := make([]any, len(columns)), make([]any, len(columns)), make([]string, len(columns))
		for i := range values {
			into[i] = &values[i]
		}
		err = rows.Scan(into...)
		for i, value := range values {
			cells[i] = fmt.Sprint(value)
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines, errors.Join(err, rows.Err())
}

func (c client) run(script string) []string {
	c.t.Helper()
	lines, err := c.try(script)
	if err != nil {
		c.t.Fatalf("%s\n%v", script, err)
	}
	return lines
}

func (c client) expect(script string, want ...string) {
	c.t.Helper()
	if got := c.run(script); !slices.Equal(got, want) {
		c.t.Errorf("%s\n got %q\nwant %q", script, got, want)
	}
}

// refuse checks the error of one statement. No error may hold the word hunter2, which stands for any secret.
func (c client) refuse(statement string, kind error, words string) {
	c.t.Helper()
	if _, err := c.query(statement); !errors.Is(err, kind) || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter2") {
		c.t.Errorf("%s\ngave the error %v, want %v with %q", statement, err, kind, words)
	}
}

// everyday runs each kind of statement that any catalog must take, in a schema that exists and is empty.
func (c client) everyday(schema string) {
	c.t.Helper()
	c.run("USE " + schema + `;
		CREATE TABLE t PARTITIONED BY (bucket(2, id)) SORTED BY (name) AS SELECT range AS id, 'n' || range AS name FROM range(4);
		CREATE TABLE IF NOT EXISTS t (other INTEGER);
		INSERT INTO t VALUES (4, 'n4');
		ALTER TABLE t CREATE TAG five;
		UPDATE t SET name = 'changed' WHERE id = 1;
		DELETE FROM t WHERE id = 2;
		ALTER TABLE t ADD COLUMN s STRUCT(a INTEGER, b VARCHAR[]);
		ALTER TABLE t SET PARTITIONED BY (truncate(1, name));
		ALTER TABLE t SET SORTED BY (id DESC);
		BEGIN;
		MERGE INTO t USING (VALUES (3), (5)) new (id) ON t.id = new.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (new.id, 'merged', {a: 1, b: ['x']});
		DELETE FROM T WHERE id = 0;
		COMMIT;
		CALL rewrite_data_files('t', options => MAP {'rewrite-all': 'true'})`)
	c.expect("SELECT id, name, s.b[1] FROM t ORDER BY id", "1|changed|<nil>", "4|n4|<nil>", "5|merged|x")
	c.expect("SELECT count(*) FROM t AT (VERSION => 'five')", "5")
	c.expect("CREATE OR REPLACE TABLE t AS SELECT 'anew' AS only_column; FROM t", "anew")
	c.expect("CREATE TABLE u (n INTEGER); SHOW TABLES", "t", "u")
	c.expect("DROP TABLE u; DROP TABLE IF EXISTS u; CREATE TABLE v (n INTEGER); SHOW TABLES", "t", "v")
}

// stored lists a namespace as the server has it.
func stored(t *testing.T, server *standin.REST, namespace string) (names []string) {
	objects, err := server.Catalog.List(t.Context(), namespace)
	check(t, err)
	for _, o := range objects {
		names = append(names, o.Name)
	}
	return names
}

// dataFiles counts those under a stand-in's warehouse on disk.
func dataFiles(t *testing.T, c catalog.Catalog) (count int) {
	check(t, filepath.WalkDir(c.Warehouse(), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".parquet") {
			count++
		}
		return err
	}))
	return count
}

func want[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
