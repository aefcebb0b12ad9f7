package pipeline_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
	"github.com/eider-lake/eider/internal/testenv/scripted"
)

// mirrored is a lake with a mirror m of some tables into the schema copy, and the source attached as live.
type mirrored struct {
	*scripted.Lake
	source *testenv.Source
}

func newMirror(t *testing.T, tables string, statements ...string) mirrored {
	m := mirrored{scripted.New(t), testenv.NewSource(t, statements...)}
	m.Must("ATTACH "+syntax.Quote(m.source.URL)+" AS live (TYPE postgres)", m.definition(tables))
	return m
}

func (m mirrored) definition(tables string) string {
	return "CREATE OR REPLACE MIRROR m FROM " + syntax.Quote(m.source.Address) + " TABLES (" + tables + ") INTO SCHEMA copy"
}

// after runs statements at the source, and expects the table t to be the same in both places after a refresh, whose result it returns.
func (m mirrored) after(statements ...string) string {
	m.source.Run(statements...)
	result := m.Must("REFRESH MIRROR m")
	m.Expect("FROM copy.t ORDER BY ALL", m.Must("FROM live.t ORDER BY ALL"))
	return result
}

func (m mirrored) slots() string {
	return m.source.Run("SELECT (SELECT count(*) FROM pg_replication_slots WHERE database = current_database() AND NOT temporary), (SELECT count(*) FROM pg_publication)")[0]
}

func expectText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("got %q, want %q in it", got, part)
		}
	}
}

const large = "(SELECT string_agg(md5(n::text || random()), '') FROM generate_series(1, 100) AS n)"

func TestAMirrorFollowsAnyHistory(t *testing.T) {
	for version, identity := range map[int]string{2: "DEFAULT", 3: "FULL"} {
		t.Run(identity, func(t *testing.T) {
			m := mirrored{scripted.New(t), testenv.NewSource(t, "CREATE TABLE t (a int, b text, n numeric(9, 2), body text, tags text[], PRIMARY KEY (a, b))",
				"ALTER TABLE t ALTER body SET STORAGE EXTERNAL, REPLICA IDENTITY "+identity, "INSERT INTO t SELECT i, 'x', i, "+large+" || i FROM generate_series(0, 5) AS i",
				"INSERT INTO t (a, b) SELECT i, 'x' FROM generate_series(100, 150) AS i")}
			m.Must("ATTACH "+syntax.Quote(m.source.URL)+" AS live (TYPE postgres)", fmt.Sprint("SET iceberg_default_format_version = ", version), m.definition("t"))
			random := rand.New(rand.NewPCG(uint64(version), 0))
			for range 12 {
				var batch []string
				for range 25 {
					a, other := random.IntN(10), random.IntN(10)
					batch = append(batch, []string{
						fmt.Sprintf("INSERT INTO t VALUES (%d, 'x', 0, %s, ARRAY['', NULL]) ON CONFLICT DO NOTHING", a, large),
						fmt.Sprintf("INSERT INTO t VALUES (%d, 'x', NULL, '') ON CONFLICT (a, b) DO UPDATE SET body = %s", a, large),
						fmt.Sprintf("UPDATE t SET n = coalesce(n, 0) + 0.25 WHERE a <= %d", a),
						fmt.Sprintf("UPDATE t SET a = %d WHERE a = %d AND NOT EXISTS (SELECT FROM t WHERE a = %[1]d)", a, other),
						fmt.Sprintf("UPDATE t SET a = %d WHERE a = %d AND NOT EXISTS (SELECT FROM t WHERE a = %[1]d)", other, a),
						fmt.Sprintf("DELETE FROM t WHERE a = %d", a),
						"BEGIN; DELETE FROM t; ROLLBACK",
					}[random.IntN(7)])
				}
				m.after(append(batch, "DELETE FROM t WHERE a = (SELECT max(a) FROM t)")...)
			}
			m.Expect(`SELECT count(*) FILTER (content = 2), count(*) FILTER (content = 0) > 0 FROM copy."t$files"`, "0 | true")
			m.Expect(`SELECT count(*) > 6 FROM copy."t$snapshots" WHERE summary['added-position-deletes'] IS NOT NULL`, "true")
		})
	}
}

func TestAMirrorFollowsChangesOfItsTablesDefinitions(t *testing.T) {
	m := newMirror(t, "t, public.other", "CREATE TABLE t (id int PRIMARY KEY, name text)", "INSERT INTO t VALUES (1, 'a'), (2, 'b')", "CREATE TABLE other (id int PRIMARY KEY)")
	for i, c := range [][2]string{
		{"SELECT 1", "0 | 0"},
		{"INSERT INTO t VALUES (3, 'c'); ALTER TABLE t ADD COLUMN note text; INSERT INTO t VALUES (4, 'd', 'new')", "2 | 0"},
		{"ALTER TABLE t ADD COLUMN unused int", "0 | 0"},
		{"ALTER TABLE t ADD COLUMN five int DEFAULT 5", "4 | 4"},
		{"ALTER TABLE t ADD COLUMN chance float8 DEFAULT random()", "4 | 4"},
		{"ALTER TABLE t DROP COLUMN note; UPDATE t SET name = 'z' WHERE id = 1; ALTER TABLE t ADD COLUMN note text", "4 | 4"},
		{"ALTER TABLE t RENAME name TO label; UPDATE t SET label = 'y' WHERE id = 2; ALTER TABLE t RENAME label TO name", "4 | 4"},
		{"ALTER TABLE t ALTER five TYPE int USING five + 1", "4 | 4"},
		{"ALTER TABLE t ALTER id TYPE bigint", "4 | 4"},
		{"TRUNCATE t; INSERT INTO t VALUES (9, 'last')", "1 | 4"},
		{"DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10); INSERT INTO t VALUES (1)", "1 | 1"},
		{"UPDATE t SET id = 2", "1 | 1"},
		{"TRUNCATE low", "0 | 1"},
	} {
		m.source.Run(fmt.Sprintf("INSERT INTO other VALUES (%d)", i))
		var added, removed int
		_, _ = fmt.Sscanf(m.after(c[0]), "%d | %d", &added, &removed)
		if got := fmt.Sprint(added-1, " | ", removed); got != c[1] {
			t.Errorf("%s: got %s, want %s", c[0], got, c[1])
		}
		m.Expect("SELECT count(*) FROM copy.other", strconv.Itoa(i+1))
	}
}

func TestAMirrorMakesGoodWhatTheLogDoesNotTell(t *testing.T) {
	m := newMirror(t, "t, other", "CREATE TYPE mood AS ENUM ('sad', 'fine')", "CREATE TABLE t (id int PRIMARY KEY, feels mood, felt mood[])",
		"INSERT INTO t VALUES (1, 'fine', '{fine}')", "CREATE TABLE other (id int PRIMARY KEY)", "INSERT INTO other VALUES (7)")
	m.after("ALTER TYPE mood RENAME VALUE 'fine' TO 'glad'")
	m.Expect("SELECT feels, felt FROM copy.t", "glad | [glad]")
	for i, loss := range []string{"DROP TABLE copy.t", "ALTER TABLE copy.t RENAME TO former", "DROP SCHEMA copy CASCADE"} {
		m.after(fmt.Sprintf("INSERT INTO t VALUES (%d)", i+2))
		m.Must(loss)
		m.after()
		m.Expect("SELECT (SELECT count(*) FROM copy.t), id FROM copy.other", fmt.Sprint(i+2, " | 7"))
	}
}

func TestAMirrorThatCannotGoOnSaysWhatToDo(t *testing.T) {
	m := newMirror(t, "t", "CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED)", "INSERT INTO t VALUES (1)",
		"CREATE TABLE keyless (n int)", "CREATE TABLE places (id int PRIMARY KEY, at point)", "CREATE VIEW v AS SELECT 1")
	for tables, want := range map[string]string{"t, keyless": "give it a primary key", "places": "has the type point", "v": "is a view", "nothing": "has no table", "t, T": "both be called"} {
		expectText(t, m.Run(m.definition(tables)), "error ", want)
	}
	expectText(t, m.Run("CREATE MIRROR n FROM "+syntax.Quote(m.source.URL)+" TABLES (t) INTO SCHEMA s"), "would put a password in the catalog")
	expectText(t, m.Run(strings.Replace(m.definition("t"), "MIRROR m", "MIRROR n", 1)), "is not this mirror's")
	expectText(t, m.Run("DELETE FROM copy.t"), "has its rows from the mirror")
	expectText(t, m.Run(`DROP SCHEMA "default" CASCADE`), "only DROP MIRROR frees")

	m.source.Run("ALTER TABLE t DROP COLUMN twice", "ALTER TABLE t ADD COLUMN at point")
	expectText(t, m.Run("REFRESH MIRROR m"), "mirror default.m: column at", "change that to text")
	m.Expect("SELECT state, error LIKE '%point%' FROM (SHOW MIRRORS)", "stopped | true")
	m.after("ALTER TABLE t ALTER at TYPE text")
	m.Expect("SELECT state, error, lag < INTERVAL 1 MINUTE FROM (SHOW MIRRORS)", "started | NULL | true")

	for _, loss := range []string{"pg_drop_replication_slot(slot_name)", "pg_replication_slot_advance(slot_name, pg_current_wal_flush_lsn())"} {
		m.source.Run("UPDATE t SET id = id + 1", "SELECT "+loss+" FROM pg_replication_slots WHERE database = current_database() AND NOT temporary")
		expectText(t, m.Run("REFRESH MIRROR m"), "changes may be missing; REFRESH MIRROR default.m FULL")
		m.Expect("REFRESH MIRROR m FULL", "1 | 1")
		m.after("UPDATE t SET id = id + 1")
	}
	m.after("ALTER TABLE t ADD COLUMN day date, ADD COLUMN price numeric(5, 2), ADD COLUMN list int[]")
	for column, value := range map[string]string{"day": "infinity", "price": "NaN", "list": "{{1}}"} {
		m.source.Run(fmt.Sprintf("UPDATE t SET %s = '%s'", column, value))
		expectText(t, m.Run("REFRESH MIRROR m"), "table public.t", "mend the row in PostgreSQL, and REFRESH MIRROR default.m FULL")
		m.source.Run(fmt.Sprintf("UPDATE t SET %s = NULL", column))
		m.Expect("REFRESH MIRROR m FULL", "1 | 1")
	}
	m.Must("CALL rollback_to_snapshot('copy.t', " + m.Must(`SELECT snapshot_id FROM copy."t$snapshots" ORDER BY committed_at LIMIT 1`) + ")")
	m.after()

	expectText(t, m.slots(), "1|1")
	m.Must("DROP MIRROR m", "DELETE FROM copy.t")
	expectText(t, m.slots(), "0|0")
	m.Expect("SELECT count(*) FROM (SHOW MIRRORS)", "0")
}

func TestAMirrorIsNotMadeForAUserWhoLacksARight(t *testing.T) {
	m := mirrored{scripted.New(t), testenv.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")}
	address, err := url.Parse(m.source.URL)
	check(t, err)
	password, _ := address.User.Password()
	user, database := fmt.Sprint("etl_", rand.Uint64()), strings.TrimPrefix(address.Path, "/")
	m.source.Run("CREATE ROLE " + user + " LOGIN PASSWORD " + syntax.Quote(password))
	definition := strings.Replace(m.definition("t"), "//"+address.User.Username()+"@", "//"+user+"@", 1)
	for _, step := range [][2]string{
		{"ALTER ROLE " + user + " REPLICATION", ""},
		{"GRANT CREATE ON DATABASE " + database + " TO " + user, ""},
		{"ALTER TABLE t OWNER TO " + user, "only the owner of table public.t"},
	} {
		expectText(t, m.Run(definition), "error denied", cmp.Or(step[1], "run "+step[0]))
		m.Expect("SELECT count(*) FROM (SHOW MIRRORS)", "0")
		m.source.Run(step[0])
	}
	m.Must(definition)
	m.Expect("FROM copy.t", "1")
	m.Must("DROP MIRROR m")
}
