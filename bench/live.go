package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// atOnce has each of some clients do a work a number of times. The ids that it is given differ.
func atOnce(clients, each int, do func(client, id int) error) error {
	var all errgroup.Group
	for client := range clients {
		all.Go(func() (err error) {
			for n := 0; n < each && err == nil; n++ {
				err = do(client, client*each+n)
			}
			return err
		})
	}
	return all.Wait()
}

// filling is a contestant that fills a new table in each round, with a number of rows.
func filling(name string, session *peer.Process, rows int, fill func(table string) error) contestant {
	table, tables := "", 0
	return contestant{
		name: name,
		before: func() {
			table, tables = fmt.Sprint(strings.ReplaceAll(name, " ", "_"), "_", tables), tables+1
			sql(session, createEvents, table)
		},
		run: func(int) (peer.Rows, error) { return nil, fill(table) },
		after: func() {
			n := strconv.Itoa(rows)
			expectSame(table+" and what was sent", sql(session, "SELECT count(*), count(DISTINCT id) FROM %s", table), peer.Rows{{n, n}})
		},
	}
}

func (b *bench) liveServer(name string) (lake string, session *peer.Process, server *peer.Server) {
	lake = b.scratch(name)
	session = b.eider(lake)
	sql(session, createEvents, "first")
	server = must(b.host.Serve(b.ctx, "--lake", lake, "--postgres", "127.0.0.1:0"))
	b.atEnd(server.Kill)
	return lake, session, server
}

const sqlClients = 64

func (b *bench) connectMany(server *peer.Server, clients int) (conns []*pgconn.PgConn) {
	for range clients {
		conns = append(conns, b.connect(server.SQL))
	}
	return conns
}

// concurrentInserts compares times for one row, since the others would take long for as many.
func (b *bench) concurrentInserts() {
	const clients, alone = sqlClients, "one client"
	lake, session, server := b.liveServer("lake")
	conns := b.connectMany(server, clients)
	rows := map[string]int{eider: clients * b.count(100), alone: b.count(200), pyiceberg: b.count(50), duckLake: b.count(500)}
	inserting := func(name string, clients int) contestant {
		return filling(name, session, rows[name], func(table string) error {
			return atOnce(clients, rows[name]/clients, func(client, id int) error {
				_, err := b.ask(conns[client], insertion(table, id))
				return err
			})
		})
	}
	contestants := []contestant{inserting(eider, clients), inserting(alone, 1)}
	if b.wants(pyiceberg) {
		p := b.pyiceberg(lake)
		contestants = append(contestants, filling(pyiceberg, session, rows[pyiceberg], func(table string) error {
			return atOnce(1, rows[pyiceberg], func(_, id int) error {
				_, err := p.Send(peer.Call{"call": "append", "table": "default." + table, "rows": []any{map[string]any{"id": id, "name": "event"}}, "hold": true})
				return err
			})
		}))
	}
	if b.wants(duckLake) {
		contestants = append(contestants, b.inliningDuckLake(rows[duckLake]))
	}
	results, _ := b.race("concurrent INSERTs", contestants...)
	for name, r := range results {
		r.median /= time.Duration(rows[name])
		results[name] = r
	}
	work := fmt.Sprintf("A row of one-row INSERTs from %d clients", clients)
	b.report.note(work, fmt.Sprintf("%.0f a second", 1/results[eider].median.Seconds()))
	b.report.faster(work, results[eider], results[alone], 20)
	b.report.faster(work, results[eider], results[pyiceberg], 100)
	b.report.faster(work, results[eider], results[duckLake], 1)
}

// inliningDuckLake has one client and its catalog in a DuckDB file, which is its fastest: commits that meet are retried.
func (b *bench) inliningDuckLake(rows int) contestant {
	p := b.hold(b.duckDB(fmt.Sprintf("ATTACH %s AS inlining (DATA_INLINING_ROW_LIMIT 10); USE inlining", syntax.Quote("ducklake:"+b.scratch("inlining.ducklake"))))())
	return filling(duckLake, p, rows, func(table string) error {
		script := make([]string, rows)
		for id := range script {
			script[id] = insertion(table, id)
		}
		_, err := p.SQL(strings.Join(script, "; "))
		return err
	})
}

const httpClients, perBatch = 16, 1000

func eventAsJSON(to []byte, id int) []byte {
	return fmt.Appendf(to, `{"id": %d, "name": "event %d"}`, id, id%1000)
}

// batchOfEvents returns JSON lines whose ids no other batch has.
func batchOfEvents(number int) (lines []byte) {
	for i := range perBatch {
		lines = append(eventAsJSON(lines, number*perBatch+i), '\n')
	}
	return lines
}

// poster returns a function that sends rows to a server's table.
func (b *bench) poster(server *peer.Server) func(table string, batch []byte) error {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: httpClients}}
	return func(table string, batch []byte) error {
		request := must(http.NewRequestWithContext(b.ctx, http.MethodPost, server.URL+"/eider/v1/namespaces/default/tables/"+table+"/rows", bytes.NewReader(batch)))
		request.Header = http.Header{"Content-Type": {"application/x-ndjson"}, "Idempotency-Key": {rand.Text()}}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		reply, err := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", response.Status, reply)
		}
		return err
	}
}

func (b *bench) rowsOverHTTP() {
	const clients, copied = httpClients, "one COPY"
	_, session, server := b.liveServer("lake")
	each, post := b.count(64), b.poster(server)
	batches, file := make([][]byte, clients*each), b.scratch("rows.jsonl")
	for i := range batches {
		batches[i] = batchOfEvents(i)
	}
	check(os.WriteFile(file, bytes.Join(batches, nil), 0o600))
	rows := len(batches) * perBatch
	results, _ := b.race("rows over HTTP",
		filling(eider, session, rows, func(table string) error {
			return atOnce(clients, each, func(_, i int) error { return post(table, batches[i]) })
		}),
		filling(copied, session, rows, func(table string) error {
			_, err := session.SQL("COPY " + table + " FROM " + syntax.Quote(file))
			return err
		}))
	b.report.atMost(fmt.Sprintf("%s over HTTP, in batches of 1,000 from %d clients", spell.Count(int64(rows), "JSON row"), clients), results[eider], results[copied], 2)
}

// queryAfterWrites kills the server with the last write, so that it tidies nothing up before the query.
func (b *bench) queryAfterWrites() {
	span := time.Duration(b.count(600)) * time.Second
	for _, way := range []struct {
		name    string
		clients int
	}{{"INSERTs", sqlClients}, {"batches over HTTP", httpClients}} {
		lake, session, server := b.liveServer(way.name)
		sql(session, createEvents, "live")
		post, conns := b.poster(server), b.connectMany(server, way.clients)
		var writes atomic.Int64
		end := time.Now().Add(span)
		check(atOnce(way.clients, 1, func(client, _ int) (err error) {
			for err == nil && time.Now().Before(end) {
				if number := int(writes.Add(1)); way.clients == httpClients {
					err = post("live", batchOfEvents(number))
				} else {
					_, err = b.ask(conns[client], insertion("live", number))
				}
			}
			return err
		}))
		server.Kill()
		sql(session, "CREATE TABLE at_once AS FROM live")
		asking := func(name, table string) contestant {
			return contestant{name: name, run: func(int) (peer.Rows, error) {
				return session.SQL("SELECT name, count(*), sum(id) FROM " + table + " GROUP BY name")
			}}
		}
		const once = "written at once"
		results, _ := b.race("a query after "+way.name, asking(eider, "live"), asking(once, "at_once"))
		work := fmt.Sprintf("after %s of %s from %d clients", span, way.name, way.clients)
		b.report.atMost("A query "+work, results[eider], results[once], 2)
		state := sql(session, `SELECT sum(record_count), count(*), (SELECT count(*) FROM "live$snapshots") FROM "live$files"`)[0]
		b.report.note("The table "+work, fmt.Sprintf("%s rows in %s files, %s snapshots, %.1f MB of metadata", state[0], state[1], state[2], metadataSize(lake, "live")/1e6))
	}
}

// metadataSize adds up a table's metadata folder, with the files that wait to be deleted.
func metadataSize(lake, table string) (bytes float64) {
	for _, file := range must(filepath.Glob(filepath.Join(lake, "*", table+"*", "metadata", "*"))) {
		bytes += float64(must(os.Stat(file)).Size())
	}
	return bytes
}
