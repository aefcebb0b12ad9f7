package adbc

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	spec "github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// client fails its test if the driver keeps any of the rows that it was given.
type client struct {
	*connection
	t      *testing.T
	memory memory.Allocator
}

func newClient(t *testing.T) client {
	checked := memory.NewCheckedAllocator(memory.DefaultAllocator)
	t.Cleanup(func() { checked.AssertSize(t, 0) })
	db, err := Driver{checked}.NewDatabase(map[string]string{"uri": t.TempDir(), "cache_dir": t.TempDir()})
	check(t, err)
	first := client{t: t, memory: checked}.on(db)
	t.Cleanup(func() { check(t, db.Close()) }) // Before the connection, which must keep the engine.
	return first
}

func (c client) on(db spec.Database) client {
	opened, err := db.Open(c.t.Context())
	check(c.t, err)
	c.connection = opened.(*connection)
	c.t.Cleanup(func() { _ = c.Close() })
	return c
}

// batch has columns that are BIGINT, unless their name is s.
func (c client) batch(names, rows string) arrow.RecordBatch {
	var fields []arrow.Field
	for name := range strings.FieldsSeq(names) {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64, Nullable: true})
		if name == "s" {
			fields[len(fields)-1].Type = arrow.BinaryTypes.String
		}
	}
	batch, _, err := array.RecordFromJSON(c.memory, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	check(c.t, err)
	c.t.Cleanup(batch.Release)
	return batch
}

func (c client) statement(text string, bound ...arrow.RecordBatch) *statement {
	s := newStatement(c.connection)
	c.t.Cleanup(func() { _ = s.Close() })
	check(c.t, s.SetSqlQuery(text))
	for _, values := range bound {
		check(c.t, s.Bind(c.t.Context(), values))
	}
	return s
}

// spelled has a line for each row, with its values between bars.
func spelled(r array.RecordReader, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer r.Release()
	var lines []string
	for r.Next() {
		for row := range int(r.RecordBatch().NumRows()) {
			var cells []string
			for _, column := range r.RecordBatch().Columns() {
				cells = append(cells, strings.Clone(column.ValueStr(row)))
			}
			lines = append(lines, strings.Join(cells, "|"))
		}
	}
	return strings.Join(lines, "\n"), r.Err()
}

func (c client) try(text string, bound ...arrow.RecordBatch) (string, error) {
	r, _, err := c.statement(text, bound...).ExecuteQuery(c.t.Context())
	return spelled(r, err)
}

func (c client) expect(text, want string, bound ...arrow.RecordBatch) {
	c.t.Helper()
	if got, err := c.try(text, bound...); got != want || err != nil {
		c.t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
	}
}

func expectStatus(t *testing.T, err error, status spec.Status, words string) {
	t.Helper()
	if e, _ := errors.AsType[spec.Error](err); e.Code != status || !strings.Contains(e.Msg, words) {
		t.Errorf("got %v, want %v with %q", err, status, words)
	}
}

func TestOptionsAreChecked(t *testing.T) {
	for name, c := range map[string][2]string{
		"memory_limt": {"1GB", "did you mean memory_limit"}, "lake": {"", "is empty"}, "uri": {"s3://bucket", "local folder"}, "threads": {"0", "from 1 to"}, "cache_size": {"big", "cache_size"},
	} {
		if _, err := (Driver{}).NewDatabase(map[string]string{name: c[0]}); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestRowsOfParameters(t *testing.T) {
	c := newClient(t)
	c.expect("CREATE TABLE t (n BIGINT NOT NULL, s VARCHAR)", "")
	c.expect("INSERT INTO t (s, n) VALUES (upper($s), $n + 1)", "", c.batch("n s", `[{"n": 1, "s": "a"}, {"n": 2}, {"n": 3, "s": "c"}]`))
	c.expect(`SELECT count(*) FROM "t$files"`, "1")
	changed, err := c.statement("UPDATE t SET s = ? WHERE n >= ?", c.batch("s x", `[{"s": "x", "x": 3}, {"s": "y", "x": 4}]`)).ExecuteUpdate(t.Context())
	if changed != 3 || err != nil {
		t.Errorf("got %d, %v", changed, err)
	}
	_, err = c.try("UPDATE t SET n = ?", c.batch("n", `[{"n": 7}, {}]`))
	expectStatus(t, err, spec.StatusIntegrity, "NULL")
	c.expect("SELECT s FROM t WHERE n = ?", "y\nA\nx", c.batch("n", `[{"n": 4}, {"n": 2}, {"n": 9}, {"n": 3}]`))
	c.expect("DELETE FROM t WHERE n = ? OR true", "", c.batch("n", `[]`))
	c.expect("SELECT count(*) FROM t", "3")
	_, err = c.try("SELECT $low, $high", c.batch("high lwo", `[{}]`))
	expectStatus(t, err, spec.StatusInvalidArgument, "$low")
}

func TestTransactions(t *testing.T) {
	c := newClient(t)
	other := c.on(c.db)
	c.expect("CREATE TABLE t AS SELECT 1 AS n", "")
	check(t, c.SetOption(spec.OptionKeyAutoCommit, "false"))
	c.expect("INSERT INTO t VALUES (2)", "")
	check(t, c.Rollback(t.Context()))
	c.expect("UPDATE t SET n = 3", "")
	other.expect("UPDATE t SET n = 4; FROM t", "4")
	if e, _ := errors.AsType[spec.Error](c.Commit(t.Context())); string(e.SqlState[:]) != "40001" {
		t.Errorf("got %v, want a conflict", e)
	}
	c.expect("UPDATE t SET n = n + 1", "")
	other.expect("FROM t", "4")
	check(t, c.SetOption(spec.OptionKeyAutoCommit, "true"))
	other.expect("FROM t", "5")

	check(t, c.SetOption(spec.OptionKeyReadOnly, "true"))
	for _, text := range []string{"DELETE FROM t", "SELECT 1; DROP TABLE t", "WITH gone AS (DELETE FROM t RETURNING n) FROM gone", "FROM rewrite_data_files('t')"} {
		_, err := c.try(text)
		expectStatus(t, err, spec.StatusUnauthorized, "read-only")
	}
	c.expect("FROM t", "5")
}

func TestAResultOutlastsTheNextStatementButNotItsOwn(t *testing.T) {
	c := newClient(t)
	const rows = "FROM range(1000000)"
	s := c.statement(rows)
	first, _, err := s.ExecuteQuery(t.Context())
	check(t, err)
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() { c.expect("SELECT count(*) "+rows, "1000000") })
	}
	if text, err := spelled(first, nil); strings.Count(text, "\n") != 999_999 || err != nil {
		t.Errorf("got %d rows, %v", strings.Count(text, "\n")+1, err)
	}
	readers.Wait()
	endsEarly := func(from *statement, end func() error, words string) {
		r, _, err := from.ExecuteQuery(t.Context())
		check(t, errors.Join(err, end()))
		_, err = spelled(r, nil)
		expectStatus(t, err, spec.StatusInvalidState, words)
	}
	other := c.on(c.db)
	endsEarly(s, s.Close, "statement was closed")
	endsEarly(other.statement(rows), other.Close, "connection was closed")
	_, err = c.try("SELECT if(range < 5000000, range, error('100% late')) FROM range(6000000) WHERE range % 100 = 0")
	expectStatus(t, err, spec.StatusInvalidArgument, "100% late")
}

func TestCancelAndProgress(t *testing.T) {
	c := newClient(t)
	s := c.statement("CREATE TABLE t AS SELECT count(*) AS n FROM range(10000000000) WHERE hash(range::VARCHAR) = 0")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for fraction := 0.0; fraction == 0 && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			fraction, _ = s.GetOptionDouble(spec.OptionKeyProgress)
		}
	}()
	_, err := s.ExecuteUpdate(ctx)
	expectStatus(t, err, spec.StatusCancelled, "canceled")
	c.expect("SHOW TABLES", "")
}

// failing gives its batches, and then an error.
type failing struct{ array.RecordReader }

func (failing) Err() error { return errors.New("the producer failed") }

func TestIngest(t *testing.T) {
	c := newClient(t)
	ingest := func(mode string, rows arrow.RecordBatch, to spec.IngestStreamOptions, fails bool) (int64, error) {
		stream, err := array.NewRecordReader(rows.Schema(), []arrow.RecordBatch{rows, rows})
		check(t, err)
		defer stream.Release()
		if fails {
			stream = failing{stream}
		}
		return spec.IngestStream(t.Context(), c.connection, stream, `a "b"`, "adbc.ingest.mode."+mode, to)
	}
	rows, sales := c.batch("n s", `[{"n": 1, "s": "a"}]`), spec.IngestStreamOptions{DBSchema: "sales"}
	c.expect("CREATE SCHEMA sales", "")
	for _, mode := range []string{"create", "create_append", "replace"} {
		_, err := ingest(mode, rows, sales, true)
		expectStatus(t, err, spec.StatusIO, "the producer failed")
	}
	c.expect("SHOW ALL TABLES", "")
	for _, step := range []struct{ mode, count string }{{"create_append", "2"}, {"create_append", "4"}, {"replace", "2"}, {"append", "4"}} {
		if n, err := ingest(step.mode, rows, sales, false); n != 2 || err != nil {
			t.Errorf("%s: got %d, %v", step.mode, n, err)
		}
		c.expect(`SELECT count(*) FROM sales."a ""b"""`, step.count)
	}
	_, err := ingest("append", c.batch("s n", `[{"n": 5, "s": "by name"}]`), sales, false)
	check(t, err)
	c.expect(`SELECT DISTINCT s FROM sales."a ""b""" WHERE n = 5`, "by name")
	_, err = ingest("create", rows, sales, false)
	expectStatus(t, err, spec.StatusAlreadyExists, "exists")
	_, err = ingest("append", c.batch("other", `[{}]`), sales, false)
	expectStatus(t, err, spec.StatusNotFound, "other")
	_, err = ingest("create", c.batch("n N", `[]`), spec.IngestStreamOptions{}, false)
	expectStatus(t, err, spec.StatusInvalidArgument, "two columns")
	for _, mode := range []string{"create", "create_append", "replace", "append"} {
		_, err = ingest(mode, rows, spec.IngestStreamOptions{Temporary: true}, false)
		check(t, err)
	}
	c.expect(`SELECT count(*) FROM temp."a ""b"""`, "4")
}

func TestRegisteredRowsFollowATransaction(t *testing.T) {
	c := newClient(t)
	register := func(bound ...arrow.RecordBatch) error {
		s := c.statement("", bound...)
		check(t, s.SetOption(OptionRegister, "Fresh"))
		_, err := s.ExecuteUpdate(t.Context())
		return err
	}
	check(t, register(c.batch("n", `[{"n": 1}, {"n": 2}]`)))
	c.expect("SELECT count(*) FROM fresh AS a, fresh AS b", "4")
	c.expect("BEGIN", "")
	check(t, errors.Join(register(c.batch("n", `[{"n": 3}]`)), register(), register(c.batch("n", `[{"n": 4}]`))))
	c.expect("FROM fresh", "4")
	c.expect("ROLLBACK", "")
	c.expect("FROM fresh", "1\n2")
	check(t, register())
	expectStatus(t, register(), spec.StatusNotFound, "Fresh")
	if len(c.views.byName)+len(c.views.retired) > 0 {
		t.Errorf("rows are still held: %v", c.views)
	}
}

func TestGetObjects(t *testing.T) {
	c := newClient(t)
	c.expect("CREATE SCHEMA bare; CREATE SCHEMA sales; CREATE TABLE sales.t (id INT PRIMARY KEY, price DECIMAL(9, 2) COMMENT 'net'); CREATE VIEW sales.v AS FROM sales.t", "")
	ask := func(depth spec.ObjectDepth, schema, column *string, types ...string) string {
		r, err := c.GetObjects(t.Context(), depth, new("la%"), schema, nil, column, types)
		check(t, err)
		defer r.Release()
		r.Next()
		data, err := json.Marshal(r.RecordBatch())
		check(t, err)
		return string(data)
	}
	for i, c := range []struct {
		got          string
		has, hasNone []string
	}{
		{ask(spec.ObjectDepthCatalogs, nil, nil), []string{`"catalog_db_schemas":null`}, []string{"memory"}},
		{ask(spec.ObjectDepthDBSchemas, new("none"), nil), []string{`"catalog_db_schemas":[]`}, nil},
		{ask(spec.ObjectDepthTables, nil, nil, "VIEW"), []string{`"bare","db_schema_tables":[]`, `"table_columns":null`, `"v"`}, []string{`"t"`}},
		{ask(spec.ObjectDepthAll, new("s_les"), new("p%")), []string{`"remarks":"net"`, `"DECIMAL(9,2)"`, `"constraint_column_names":["id"]`}, []string{"bare", `"column_name":"id"`}},
	} {
		for _, part := range append(c.has, c.hasNone...) {
			if strings.Contains(c.got, part) != slices.Contains(c.has, part) {
				t.Errorf("case %d, %s: %s", i, part, c.got)
			}
		}
	}
}
