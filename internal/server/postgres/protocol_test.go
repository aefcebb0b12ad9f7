package postgres

import (
	"bytes"
	"crypto/tls"
	"database/sql"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/testenv"
)

// sameValues have one spelling and one type in eider and in PostgreSQL.
var sameValues = []string{
	"true", "(-32768)::SMALLINT", "2147483647", "(-9223372036854775807)::BIGINT", "1.5::REAL", "1234567::REAL", "0.1::FLOAT8", "1e100::FLOAT8", "1e-5::FLOAT8", "123456789012345::FLOAT8",
	"'-Infinity'::FLOAT8", "'NaN'::FLOAT8", "0::DECIMAL(5,2)", "(-0.001)::DECIMAL(9,3)", "10000::DECIMAL(18,0)", "0.00005::DECIMAL(18,9)", "'12345678901234567890.123456789'::DECIMAL(38,10)",
	"'é\\ \t\"x\",'::TEXT", "''::TEXT", `'\x00ff5c'::bytea`, "'f79c3e09-677c-4bbd-a479-3f349cb785e7'::UUID", "'2024-02-29'::DATE", "'infinity'::DATE", "'-infinity'::DATE", "'0001-01-01'::DATE - 1",
	"'23:59:59.5'::TIME", "'1969-12-31 23:59:59.999999'::TIMESTAMP", "'-infinity'::TIMESTAMP", "'2024-06-01 12:00:00+00'::TIMESTAMPTZ",
	"'1 year 2 months 3 days 04:05:06.7'::INTERVAL", "'-1 day 2 hours'::INTERVAL", "'0 seconds'::INTERVAL", "'-25 hours'::INTERVAL", `'{"a": [1]}'::JSON`,
	"ARRAY[1, NULL]", "ARRAY['a b', '', 'NULL', NULL, 'x\"y', 'q''\\']", "ARRAY[]::INTEGER[]", "ARRAY[1.50::DECIMAL(5,2)]", "ARRAY['2024-01-01 10:00:00'::TIMESTAMP]", `ARRAY['\x01'::bytea]`, "NULL::INTEGER",
}

func TestValuesAreSentAsPostgreSQLSendsThem(t *testing.T) {
	f := newFixture(t, server.Options{})
	theirs, err := f.dial(testenv.Postgres(t))
	check(t, err)
	ours := f.connect("ana", "")
	for _, c := range []client{ours, theirs} {
		c.run("SET TIME ZONE 'Asia/Kolkata'")
	}
	for _, value := range sameValues {
		for format := range int16(2) {
			got := ours.PgConn().ExecParams(t.Context(), "SELECT "+value, nil, nil, nil, []int16{format}).Read()
			want := theirs.PgConn().ExecParams(t.Context(), "SELECT "+value, nil, nil, nil, []int16{format}).Read()
			check(t, want.Err)
			oid := want.FieldDescriptions[0].DataTypeOID
			if value == "'NaN'::FLOAT8" && format == 1 { // It has many patterns of bits.
				continue
			}
			if got.Err != nil || !reflect.DeepEqual(got.Rows, want.Rows) || got.FieldDescriptions[0].DataTypeOID != oid {
				t.Errorf("%s in format %d: got %q, %v; want %q", value, format, got.Rows, got.Err, want.Rows)
			}
			back := ours.PgConn().ExecParams(t.Context(), "SELECT ($1 IS NOT DISTINCT FROM "+value+")", want.Rows[0], []uint32{oid}, []int16{format}, nil).Read()
			if (back.Err != nil || string(back.Rows[0][0]) != "t") && !strings.HasSuffix(value, "JSON") {
				t.Errorf("%s as a parameter in format %d: got %q, %v", value, format, back.Rows, back.Err)
			}
		}
	}
}

func TestTypesThatPostgreSQLLacks(t *testing.T) {
	c := newFixture(t, server.Options{}).connect("ana", "")
	c.expect(`SELECT {'a': [1.5, NULL]}, MAP {'k': 'v'}, [[1], []], 170141183460469231731687303715884105727, 18446744073709551615::UBIGINT,
		'2024-01-01 00:00:00.123456789'::TIMESTAMP_NS, 'b'::ENUM('a', 'b'), '101'::BIT, {'v': 1}::VARIANT, [1, 2]::INTEGER[2], '2024-01-01 00:00:01'::TIMESTAMP_S`,
		`{"a":[1.5,null]}|{"k":"v"}|[[1],[]]|170141183460469231731687303715884105727|18446744073709551615|2024-01-01 00:00:00.123456789|b|101|{"v":1}|{1,2}|2024-01-01 00:00:01`)
}

func TestPreparedStatementsLearnTheirTypes(t *testing.T) {
	c := newFixture(t, server.Options{}).connect("ana", "")
	ctx, day := t.Context(), time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
	c.run("CREATE TABLE t (id BIGINT, name VARCHAR, day DATE, price DECIMAL(9,2), tags VARCHAR[], place STRUCT(x INTEGER))")
	var id int64
	check(t, c.QueryRow(ctx, "INSERT INTO t VALUES ($1 + 1, $2, $3, $4, $5, $6) RETURNING id", 6, "ana", day, 1.25, []string{"a"}, map[string]int{"x": 1}).Scan(&id))
	tag, err := c.Exec(ctx, "UPDATE t SET price = price + $1, day = $2 WHERE id = $3", 1, day.AddDate(0, 0, 1), id)
	check(t, err)
	var row string
	check(t, c.QueryRow(ctx, "SELECT t::VARCHAR FROM t WHERE id = ANY($1) AND day > $2 AND name LIKE $3 LIMIT $4", []int{7}, day, "a%", 1).Scan(&row))
	if want := "{'id': 7, 'name': ana, 'day': 2024-03-01, 'price': 2.25, 'tags': [a], 'place': {'x': 1}}"; row != want || tag.String() != "UPDATE 1" {
		t.Errorf("got %s after %s, want %s", row, tag, want)
	}
	var matches int
	check(t, c.QueryRow(ctx, "SELECT count(*) FROM t WHERE price = $1", 2.251).Scan(&matches))
	if matches != 0 {
		t.Error("the parameter was rounded to the column's scale")
	}
	_, err = c.Prepare(ctx, "all", "SELECT * FROM t")
	check(t, err)
	c.run("ALTER TABLE t DROP COLUMN name")
	expectState(t, c.PgConn().ExecPrepared(ctx, "all", nil, nil, nil).Read().Err, "0A000")
}

func TestErrorsHaveTheirStates(t *testing.T) {
	f := newFixture(t, server.Options{})
	c, other := f.connect("ana", ""), f.connect("bo", "")
	c.run("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER NOT NULL)", "INSERT INTO t VALUES (1, 1)")
	for statement, state := range map[string]string{
		"FROM nothing": "42P01", "SELECT nothing FROM t": "42703", "SELECT nothing()": "42883", "USE nothing": "3F000", "SELEC 1": "42601", "SELECT 'a": "42601",
		"CREATE TABLE t (a INTEGER)": "42P07", "INSERT INTO t VALUES (1, 1)": "23505", "INSERT INTO t VALUES (2, NULL)": "23502", "SELECT 'x'::INTEGER": "22P02",
		"SELECT '" + strings.Repeat("x", server.MaxStatementBytes) + "'": "54000",
	} {
		c.refuse(state, statement)
	}
	c.run("BEGIN", "UPDATE t SET n = n + 1")
	other.run("UPDATE t SET n = 10")
	c.refuse("40001", "COMMIT")
	c.run("BEGIN", "DELETE FROM t")
	c.refuse("42P01", "FROM nothing")
	c.refuse("25P02", "SELECT 1")
	c.expect("COMMIT; FROM t", "1|10")
}

func TestStatementsThatComeTogetherAreOneTransaction(t *testing.T) {
	f := newFixture(t, server.Options{})
	c := f.connect("ana", "")
	c.run("CREATE TABLE t (id INTEGER NOT NULL)")
	c.refuse("23502", "INSERT INTO t VALUES (1); INSERT INTO t VALUES (NULL)")
	send := func(last any) error {
		batch := &pgx.Batch{}
		for i := range 500 {
			batch.Queue("INSERT INTO t VALUES ($1)", i)
		}
		batch.Queue("INSERT INTO t VALUES ($1)", last)
		return c.SendBatch(t.Context(), batch).Close()
	}
	expectState(t, send(nil), "23502")
	c.expect("SELECT count(*) FROM t", "0")
	check(t, send(500))
	c.expect(`SELECT count(*), sum(id), (SELECT count(*) FROM "t$files") FROM t`, "501|125250|1")
}

func TestCopyGoesBothWaysInEachFormat(t *testing.T) {
	f := newFixture(t, server.Options{})
	c := f.connect("ana", "")
	var items []string
	for i, value := range sameValues {
		if !strings.Contains(value, "INTERVAL") && !strings.Contains(value, "infinity") && !strings.Contains(value, "JSON") {
			items = append(items, fmt.Sprintf("%s AS c%d", value, i))
		}
	}
	c.run("CREATE TABLE source AS SELECT "+strings.Join(items, ", ")+`, {'a': 'x, "y"' || chr(10), 'b': [[1], NULL]} AS s, MAP {'k': 1} AS m, 'two' || chr(10) || 'lines' AS l`, "INSERT INTO source (c0) VALUES (NULL)")
	for i, options := range []string{"", "(FORMAT csv, HEADER)", "(FORMAT csv, DELIMITER ';', NULL 'n/a', QUOTE '''', ESCAPE '\\')", "(FORMAT binary)"} {
		var data bytes.Buffer
		_, err := c.PgConn().CopyTo(t.Context(), &data, "COPY source TO STDOUT "+options)
		check(t, err)
		copied := fmt.Sprint("copied", i)
		c.run("CREATE " + map[bool]string{true: "TEMP"}[i == 0] + " TABLE " + copied + " AS FROM source LIMIT 0")
		if tag, err := c.PgConn().CopyFrom(t.Context(), &data, "COPY "+copied+" FROM STDIN "+options); err != nil || tag.RowsAffected() != 2 {
			t.Errorf("%s: %s, %v", options, tag, err)
		}
		c.expect("FROM source EXCEPT FROM " + copied)
	}
	c.run("CREATE TABLE t (id INTEGER, name VARCHAR)")
	for data, cause := range map[string]string{"1,a\n2;b\n": "row 2 of the COPY: it has 1 columns", "1,\"a\n": "not closed", "1,a\n1.5,b\n": "1.5", "1,\xff\n": "UTF-8"} {
		if _, err := c.PgConn().CopyFrom(t.Context(), strings.NewReader(data), "COPY t FROM STDIN CSV"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", data, err, cause)
		}
	}
	c.expect("FROM t")
}

func TestAnArrayThatIsCutShortFailsItsCopy(t *testing.T) {
	c := newFixture(t, server.Options{}).connect("ana", "")
	c.run("CREATE TABLE t (list INTEGER[])")
	if tag, err := c.PgConn().CopyFrom(t.Context(), strings.NewReader("{1}\n{2,3\n{4}\n"), "COPY t FROM STDIN"); err == nil || !strings.Contains(err.Error(), "row 2 of the COPY") {
		t.Errorf("got %s, %v", tag, err)
	}
	c.expect("FROM t")
}

// exchange sends messages, and names the answers up to ReadyForQuery.
func (c client) exchange(messages ...pgproto3.FrontendMessage) string {
	c.t.Helper()
	frontend := c.PgConn().Frontend()
	for _, m := range append(messages, &pgproto3.Sync{}) {
		frontend.Send(m)
	}
	check(c.t, frontend.Flush())
	for answers := []string{}; ; {
		message, err := c.PgConn().ReceiveMessage(c.t.Context())
		check(c.t, err)
		switch m := message.(type) {
		case *pgproto3.DataRow:
			answers = append(answers, string(m.Values[0]))
		case *pgproto3.PortalSuspended:
			answers = append(answers, "…")
		case *pgproto3.CommandComplete:
			answers = append(answers, string(m.CommandTag))
		case *pgproto3.ErrorResponse:
			answers = append(answers, m.Code)
		case *pgproto3.ReadyForQuery:
			return strings.Join(answers, " ")
		}
	}
}

func (c client) expectExchange(want string, messages ...pgproto3.FrontendMessage) {
	c.t.Helper()
	if got := c.exchange(messages...); got != want {
		c.t.Errorf("got %.200q, want %q", got, want)
	}
}

func opening(query string, rows uint32) []pgproto3.FrontendMessage {
	return []pgproto3.FrontendMessage{&pgproto3.Parse{Query: query}, &pgproto3.Bind{DestinationPortal: "p"}, &pgproto3.Execute{Portal: "p", MaxRows: rows}}
}

func TestAPortalGivesItsRowsInParts(t *testing.T) {
	c := newFixture(t, server.Options{}).connect("ana", "")
	c.expectExchange("0 1 …", opening("FROM range(1000000000000)", 2)...) // Only a stream can begin this.
	c.run("BEGIN")
	c.expectExchange("0 1 …", opening("FROM range(200000)", 2)...)
	c.expect("SELECT 'between'", "between")
	c.expectExchange("2 3 4 …", &pgproto3.Execute{Portal: "p", MaxRows: 3})
	if rest := c.exchange(&pgproto3.Execute{Portal: "p"}); !strings.HasSuffix(rest, "199999 SELECT 199995") {
		t.Errorf("the rest ends in %q", rest[max(0, len(rest)-50):])
	}
	c.expectExchange("0 …", append([]pgproto3.FrontendMessage{&pgproto3.Close{ObjectType: 'P', Name: "p"}}, opening("FROM range(1000000000000)", 1)...)...)
	c.expectExchange("", &pgproto3.Close{ObjectType: 'P', Name: "p"})
	c.expect("CREATE TABLE t AS SELECT 1 AS id; COMMIT; FROM t", "1")
	c.expectExchange("34000", &pgproto3.Execute{Portal: "p"})
}

const endless = "SELECT sum(hash(range)) FROM range(1000000000000000)"

func TestAStatementEndsByCancelByTimeOrWithItsClient(t *testing.T) {
	f := newFixture(t, server.Options{SQL: server.Limits{Statements: 1}})
	c, done := f.connect("ana", ""), make(chan struct{})
	go func() {
		defer close(done)
		c.refuse("57014", endless)
	}()
	for running := true; running; {
		check(t, c.PgConn().CancelRequest(t.Context()))
		select {
		case <-done:
			running = false
		case <-time.After(50 * time.Millisecond):
		}
	}
	c.run("SET statement_timeout = '50ms'")
	c.refuse("57014", endless)
	c.run("RESET statement_timeout")
	vanishing := f.connect("bo", "")
	vanishing.PgConn().Exec(t.Context(), endless)
	check(t, vanishing.PgConn().Conn().Close())
	c.expect("SELECT 1", "1")
}

func TestAClientThatDoesNotReadHoldsNoSeat(t *testing.T) {
	f := newFixture(t, server.Options{SQL: server.Limits{Statements: 1}})
	rows, err := f.connect("ana", "").Query(t.Context(), "SELECT range, repeat('x', 100) FROM range(300000)")
	check(t, err)
	rows.Next()
	f.connect("bo", "").expect("SELECT 1", "1")
	next := int64(1)
	for n := next; rows.Next(); next++ {
		if err := rows.Scan(&n, nil); err != nil || n != next {
			t.Fatalf("row %d is %d, %v", next, n, err)
		}
	}
	if rows.Err() != nil || next != 300000 {
		t.Errorf("got %d rows, %v", next, rows.Err())
	}
}

func TestLimitsOfConnectionsIdlenessAndMemory(t *testing.T) {
	o := server.Options{SQL: server.Limits{Connections: 2, Statements: 2, IdleTime: time.Second}}
	o.Engine.MemoryLimit = "200MB"
	f := newFixture(t, o)
	c, idle := f.connect("ana", ""), f.connect("bo", "")
	_, err := f.dial(f.url("cy", ""))
	expectState(t, err, "53300")
	c.refuse("53200", "SELECT len(list(range)) FROM range(30000000)")
	c.run("CREATE TEMP TABLE kept AS SELECT hash(range) AS h FROM range(3000000)", "CREATE TABLE t (id INTEGER)")
	idle.run("BEGIN; INSERT INTO t VALUES (1)")
	_, err = idle.PgConn().ReceiveMessage(t.Context())
	expectState(t, err, "25P03")
	c.expect("SELECT count(h), (SELECT count(*) FROM t) FROM kept", "3000000|0")
}

func TestManySessionsKeepTheirSettingsWhileTheySleep(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.sql("CREATE SCHEMA s", "CREATE TABLE s.t AS SELECT 1 AS id")
	var last client
	for range 42 {
		last = f.connect("ana", "")
		last.run("USE s; SET TIME ZONE 'Asia/Tokyo'")
	}
	last.expect("SELECT id, hour(TIMESTAMPTZ '2024-01-01 00:00:00+00') FROM t", "1|9")
	last.run("DISCARD ALL")
	last.expect("SELECT current_schema(), hour(TIMESTAMPTZ '2024-01-01 00:00:00+00')", "default|0")
}

func TestSigningIn(t *testing.T) {
	https := httptest.NewTLSServer(nil)
	defer https.Close()
	f := newFixture(t, server.Options{}, &https.TLS.Certificates[0])
	early := f.connect("anyone", "")
	id, secret, _ := strings.Cut(f.sql("CREATE USER ana")[0], "|")
	early.refuse("28000", "SELECT 1")
	for _, wrong := range []string{f.url("ana", "guess"), f.url("bo", secret), f.url("bo", f.newUser("cy"))} {
		_, err := f.dial(wrong)
		expectState(t, err, "28P01")
	}
	token, err := access.Rules{Catalog: f.catalog}.SignIn(t.Context(), id, secret, time.Hour)
	check(t, err)
	byScram := func(password string) (client, error) {
		return f.dial(f.url("ANA", password) + "?sslmode=require&require_auth=scram-sha-256")
	}
	for _, password := range []string{secret, token} {
		c, err := byScram(password)
		check(t, err)
		if _, encrypted := c.PgConn().Conn().(*tls.Conn); !encrypted {
			t.Error("the connection is not encrypted")
		}
		c.expect("SELECT current_user", "ana")
	}

	db, err := sql.Open("sqlite3", filepath.Join(f.lake, "catalog.db")) // An earlier release kept only hashes.
	check(t, err)
	defer db.Close()
	_, err = db.Exec("DELETE FROM eider_verifiers; DELETE FROM eider_tokens")
	check(t, err)
	if _, err := byScram(secret); err == nil {
		t.Error("SCRAM worked with no verifier")
	}
	c := f.connect("ana", secret)
	_, err = byScram(secret)
	check(t, err)
	f.sql("ALTER USER ana RESET SECRET")
	c.refuse("28000", "SELECT 1")
}
