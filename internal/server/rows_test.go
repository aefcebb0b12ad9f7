package server

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
)

const (
	postRows  = "POST /eider/v1/namespaces/default/tables/events/rows"
	jsonLines = "application/x-ndjson"
)

func (f fixture) withEvents() fixture {
	f.sql("CREATE TABLE events (id BIGINT NOT NULL, word VARCHAR DEFAULT 'none', price DECIMAL(9, 2))")
	return f.with("Content-Type", jsonLines)
}

func gzipped(t *testing.T, text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	check(t, errors.Join(err, w.Close()))
	return packed.String()
}

func TestRowsAreLoadedByTheLoadersRules(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{}).withEvents()
	f.call(200, postRows, `{"id": 1, "WORD": "007"}`+"\n\n"+`{"id": 2, "word": "'); --", "price": 1.5}`)
	f.with("Content-Type", "application/json; charset=utf-8", "Content-Encoding", "gzip").call(200, postRows, gzipped(t, `[{"id": 3}]`))
	last := f.with("Content-Type", "text/csv").call(200, postRows, "Today's events\nprice;id\n2.25;4\n")
	f.expectRows("FROM events AT (VERSION => "+last.text("snapshot-id")+") ORDER BY id", "1|007|NULL", "2|'); --|1.50", "3|none|NULL", "4|none|2.25")
	if got := last.text("rows") + last.text("notices"); got != `1["the load skipped 1 title row"]` {
		t.Errorf("got %s", last.body)
	}
	if empty := f.call(200, postRows); empty.text("rows") != "0" || !bytes.Contains(empty.body, []byte(`"snapshot-id":null`)) {
		t.Errorf("for no rows: %s", empty.body)
	}

	const good = `{"id": 5}` + "\n"
	for _, c := range []struct {
		status     int
		body, want string
		headers    []string
	}{
		{400, good + `{"id": 6, "price": 1.234}`, "the request, line 2", nil},
		{400, good + `{"id": 6, "colour": 1}`, "colour", nil},
		{400, good + `{"id": `, "line 2", nil},
		{400, good + `{"word": "x"}`, "id", nil},
		{400, "id,price\n1,\"1,234\"\n", "send the rows as JSON", []string{"Content-Type", "text/csv"}},
		{400, "id,colour\n1,red\n", "the table's names", []string{"Content-Type", "text/csv"}},
		{400, gzipped(t, good), "the request", nil},
		{400, good, "cannot unpack", []string{"Content-Encoding", "gzip"}},
		{400, good, "at most 255", []string{"Idempotency-Key", strings.Repeat("k", 256)}},
		{413, gzipped(t, strings.Repeat("\n", maxRowsBytes+1)), "unpacks to more", []string{"Content-Encoding", "gzip"}},
		{415, good, "gzip or none", []string{"Content-Encoding", "br"}},
		{415, good, "text/csv", []string{"Content-Type", "application/x-www-form-urlencoded"}},
	} {
		if message := f.with(c.headers...).call(c.status, postRows, c.body).text("error", "message"); !strings.Contains(message, c.want) || strings.Contains(message, "COPY") || strings.Contains(message, f.server.engine.CacheFolder()) {
			t.Errorf("%.40q: got %s", c.body, message)
		}
	}
	f.call(404, strings.Replace(postRows, "events", "other", 1), good)
	f.expectRows(`SELECT count(*), (SELECT count(*) FROM "events$snapshots") FROM events`, "4|3")
}

func TestRowsAreUnderGrantsAndPolicies(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{}).withEvents()
	reader, writer := f.as("reader", "SELECT ON events"), f.as("writer", "SELECT, MODIFY ON events")
	f.call(401, postRows, `{"id": 1}`)
	reader.call(403, postRows, `{"id": 1}`)
	f.sql("CREATE ROW ACCESS POLICY p AS (id BIGINT) RETURNS BOOLEAN -> false", "ALTER TABLE events ADD ROW ACCESS POLICY p ON (id)")
	snapshot := writer.call(200, postRows, `{"id": 1}`).text("snapshot-id")
	f.expectRows("SELECT principal, snapshot_id FROM eider_audit_log() WHERE action = 'add_rows' AND principal <> '' ORDER BY ALL", "reader|NULL", "writer|"+snapshot)

	f.sql("ALTER TABLE events ADD PRIMARY KEY (id)") // A duplicate would tell of the hidden row.
	writer.call(403, postRows, `{"id": 1}`)
	file := filepath.Join(f.server.engine.CacheFolder(), "rows.csv")
	check(t, os.WriteFile(file, []byte("id\n1\n"), 0o600))
	if _, err := f.sqlUser("copier", "SELECT, MODIFY ON events").Run(t.Context(), Statement{Text: "COPY events FROM '" + file + "'", File: file}); !failure.Is(err, failure.Denied) {
		t.Errorf("COPY: %v", err)
	}
}

func TestARepeatedKeyAddsNothingOnAnyServer(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		const keys, twins = 12, 4
		f = f.withEvents()
		servers, replies := []fixture{f, f.another()}, [keys][twins]reply{}
		var senders sync.WaitGroup
		for key := range keys {
			for twin := range twins {
				body := strings.Repeat(fmt.Sprintf(`{"id": %d}`+"\n", key), key+1) + map[int]string{5: `{"id": "bad"}`}[key]
				senders.Go(func() {
					replies[key][twin] = servers[twin%2].with("Idempotency-Key", fmt.Sprint("k", key)).send(postRows, body)
				})
			}
		}
		senders.Wait()
		for key, same := range replies {
			for _, r := range same {
				if key == 5 && r.status != 400 || key != 5 && (r.text("rows") != strconv.Itoa(key+1) || !bytes.Equal(r.body, same[0].body)) {
					f.t.Errorf("key %d: got %d %s, and first %s", key, r.status, r.body, same[0].body)
				}
			}
		}
		f.expectRows("SELECT count(*), bool_and(n = id + 1) FROM (SELECT id, count(*) AS n FROM events GROUP BY id)", fmt.Sprint(keys-1, "|true"))
		f.with("Idempotency-Key", "k1").call(400, postRows, `{"id": 100}`)
		f.with("Idempotency-Key", "k5").call(200, postRows, `{"id": 5}`)
	})
}

func TestAKeyEndsWithItsTable(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		for _, id := range []string{"1", "1", "2"} {
			keyed := f.withEvents().with("Idempotency-Key", "k")
			first := keyed.call(200, postRows, `{"id": `+id+`}`)
			keyed.call(200, postRows, `{"id": `+id+`}`).expect(string(first.body))
			f.expectRows("SELECT id FROM events", id)
			f.sql("DROP TABLE events")
		}
	})
}

func TestWaitingRowsShareAFileAndAFullBacklogIsRefused(t *testing.T) {
	t.Parallel()
	const requests = 6
	f := newFixture(t, Options{SQL: Limits{Statements: 1}}).withEvents()
	check(t, f.server.room.enter(t.Context()))
	var senders sync.WaitGroup
	for id := range requests {
		senders.Go(func() { f.send(postRows, fmt.Sprintf(`{"id": %d}`, id)) })
	}
	eventually(t, "all the requests are waiting", func() bool {
		f.server.intake.mutex.Lock()
		defer f.server.intake.mutex.Unlock()
		return f.server.intake.requests == requests
	})
	f.server.intake.hold(maxBacklogBytes, 0)
	if wait := f.call(429, postRows, `{"id": 100}`).header.Get("Retry-After"); wait != "1" {
		t.Errorf("Retry-After is %q", wait)
	}
	f.server.intake.hold(-maxBacklogBytes, 0)
	f.server.room.leave()
	senders.Wait()
	f.expectRows("SELECT count(*), count(DISTINCT filename) < count(*) FROM events", fmt.Sprint(requests, "|true"))
}
