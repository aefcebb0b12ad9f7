package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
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

func (b *bench) liveServer() (lake string, session *peer.Process, server *peer.Server) {
	lake = b.scratch("lake")
	session = b.eider(lake)
	sql(session, createEvents, "first")
	server = must(b.host.Serve(b.ctx, "--lake", lake, "--postgres", "127.0.0.1:0"))
	b.atEnd(server.Kill)
	return lake, session, server
}

// concurrentInserts compares times for one row, since the others would take long for as many.
func (b *bench) concurrentInserts() {
	const clients, alone = 64, "one client"
	lake, session, server := b.liveServer()
	var conns []*pgconn.PgConn
	for range clients {
		conns = append(conns, b.connect(server.SQL))
	}
	rows := map[string]int{eider: clients * b.count(100), alone: b.count(200), pyiceberg: b.count(50)}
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
	results, _ := b.race("concurrent INSERTs", contestants...)
	for name, r := range results {
		r.median /= time.Duration(rows[name])
		results[name] = r
	}
	work := fmt.Sprintf("A row of one-row INSERTs from %d clients", clients)
	b.report.note(work, fmt.Sprintf("%.0f a second", 1/results[eider].median.Seconds()))
	b.report.faster(work, results[eider], results[alone], 20)
	b.report.faster(work, results[eider], results[pyiceberg], 100)
}

func (b *bench) rowsOverHTTP() {
	const clients, perBatch, copied = 16, 1000, "one COPY"
	_, session, server := b.liveServer()
	each := b.count(64)
	batches, file := make([][]byte, clients*each), b.scratch("rows.jsonl")
	for id := range len(batches) * perBatch {
		batches[id/perBatch] = fmt.Appendf(batches[id/perBatch], `{"id": %d, "name": "event %d"}`+"\n", id, id%1000)
	}
	check(os.WriteFile(file, bytes.Join(batches, nil), 0o600))
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	post := func(table string, batch []byte) error {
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
