package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/testenv"
)

// post reports whether a server has acknowledged a batch, whose rows are all of one id.
func post(t *testing.T, address string, id int) bool {
	rows := strings.Repeat(fmt.Sprintf(`{"id": %d}`+"\n", id), 3)
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, address+"/eider/v1/namespaces/default/tables/t/rows", strings.NewReader(rows))
	request.Header = http.Header{"Content-Type": {"application/x-ndjson"}, "Idempotency-Key": {strconv.Itoa(id)}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	if reply, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		t.Errorf("batch %d: %s %s", id, response.Status, reply)
	}
	return true
}

func TestRowsOverHTTPComeOnceThoughTheServerIsKilled(t *testing.T) {
	t.Parallel()
	t.Run("disk", func(t *testing.T) { postThroughKills(t, newLake(t)) })
	t.Run("s3", func(t *testing.T) {
		s3 := testenv.NewS3(t)
		postThroughKills(t, newS3Lake(t, s3).withAWS(s3))
	})
}

func postThroughKills(t *testing.T, l lake) {
	const clients, kills = 6, 5
	l.run("CREATE TABLE t (id INTEGER)")
	random, acknowledged := rand.New(rand.NewPCG(1, 2)), [clients]int{}
	for round := range kills + 1 {
		server, address := l.serve()
		var senders sync.WaitGroup
		first := make(chan struct{}, clients)
		for client := range clients {
			senders.Go(func() { // Each begins with the batch whose fate it does not know, and in the last round ends with that.
				for signal := sync.OnceFunc(func() { first <- struct{}{} }); post(t, address, acknowledged[client]*clients+client); signal() {
					if acknowledged[client]++; round == kills {
						return
					}
				}
			})
		}
		if round < kills {
			<-first
			time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
			check(t, server.Process.Kill())
		}
		senders.Wait()
	}
	l.expect("SELECT list(batches ORDER BY client)::VARCHAR, bool_and(whole) FROM (SELECT id % 6 AS client, count(*) AS batches, bool_and(n = 3) AS whole FROM (SELECT id, count(*) AS n FROM t GROUP BY id) GROUP BY ALL)",
		strings.ReplaceAll(fmt.Sprint(acknowledged), " ", ", ")+"|true")
	l.command(0, "check", "--deep", "t")
}

func TestTrinoSeesWhatAServerHasAcknowledged(t *testing.T) {
	t.Parallel()
	const clients, each = 8, 10
	trino, l := newTrino(t), newLake(t)
	l.run("CREATE TABLE t (id INTEGER) WITH ('eider.live.snapshots-to-keep' = '3')")
	_, address := l.serve()
	for round := range each {
		var senders sync.WaitGroup
		for client := range clients {
			senders.Go(func() { post(t, address, round*clients+client) })
		}
		senders.Wait()
		trino.expect("SELECT count(*) / 3, count(DISTINCT id) FROM "+trino.register(l.metadataFile("t")), fmt.Sprintf("%d|%[1]d", (round+1)*clients))
	}
	await(t, "the history is thinned", func() bool {
		return post(t, address, clients*each) && l.number(`SELECT count(*) FROM "t$snapshots"`) < each
	})
	trino.expect("SELECT count(*) / 3 FROM "+trino.register(l.metadataFile("t")), strconv.Itoa(clients*each+1))
}

func TestTrinoReadsAMirror(t *testing.T) {
	t.Parallel()
	trino, l := newTrino(t), newLake(t)
	source := testenv.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, name text)", "INSERT INTO t SELECT n, 'first' FROM generate_series(1, 9) AS n")
	l.run("CREATE MIRROR m FROM " + quote(source.Address) + " TABLES (t) INTO SCHEMA copy")
	source.Run("UPDATE t SET id = id + 100, name = 'moved' WHERE id % 3 = 0", "DELETE FROM t WHERE id = 1")
	l.run("REFRESH MIRROR m")
	trino.expect("SELECT * FROM "+trino.register(l.metadataFile("copy.t"))+" ORDER BY id", source.Run("SELECT * FROM t ORDER BY id")...)
}
