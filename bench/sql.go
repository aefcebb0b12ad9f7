package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/bench/peer"
)

func (b *bench) sqlServer() *peer.Server {
	s := must(b.host.Serve(b.ctx, "--lake", b.tpchLake(), "--postgres", "127.0.0.1:0"))
	b.atEnd(s.Kill)
	return s
}

func (b *bench) connect(url string) *pgconn.PgConn {
	conn := must(pgconn.Connect(b.ctx, url))
	b.atEnd(func() { _ = conn.Close(context.WithoutCancel(b.ctx)) }) // The server may have gone first.
	return conn
}

func (b *bench) ask(conn *pgconn.PgConn, query string) (rows peer.Rows, err error) {
	result := conn.ExecParams(b.ctx, query, nil, nil, nil, nil).Read()
	for _, values := range result.Rows {
		row := make([]string, len(values))
		for i, value := range values {
			if row[i] = string(value); value == nil {
				row[i] = "NULL"
			}
		}
		rows = append(rows, row)
	}
	return rows, result.Err
}

func (b *bench) sqlOverTheNetwork() {
	const inProcess = "in process"
	session, conn := b.eider(b.tpchLake()), b.connect(b.sqlServer().SQL)
	overProtocol := func(q query) contestant {
		return contestant{name: eider, run: func(int) (peer.Rows, error) { return b.ask(conn, q.text) }}
	}
	totals := b.raceQueries(b.tpchQueries(session), []entrant{overProtocol, running(inProcess, session, unchanged)}, checkPublishedAnswer)
	b.report.atMost(b.tpchTitle()+" through the protocol", totals[eider], totals[inProcess], 1.10)
}

func (b *bench) rowsIntoArrow() {
	const rival = "PostgreSQL"
	ours, theirs := b.sqlServer().SQL, b.newDatabase()
	from, to := b.connect(ours), b.connect(theirs)
	columns := must(b.ask(from, "SELECT string_agg(column_name || ' ' || data_type, ', ' ORDER BY ordinal_position) FROM information_schema.columns WHERE table_name = 'lineitem'"))
	must(b.ask(to, "CREATE UNLOGGED TABLE lineitem ("+columns[0][0]+")"))
	in, out := io.Pipe()
	go func() {
		_, err := from.CopyTo(b.ctx, out, "COPY lineitem TO STDOUT (FORMAT binary)")
		out.CloseWithError(err)
	}()
	must(to.CopyFrom(b.ctx, in, "COPY lineitem FROM STDIN (FORMAT binary)"))
	client := b.hold(b.host.ADBC(b.ctx, b.setting("", "PEERS_CLIENTS")))
	fetch := func(name, url string) contestant {
		return sends(name, client, peer.Call{"call": "fetch", "url": strings.Replace(url, "postgres:", "postgresql:", 1), "query": "SELECT * FROM lineitem"})
	}
	results, answer := b.race("lineitem", fetch(eider, ours), fetch(rival, theirs))
	b.report.atMost(answer[0][0]+" rows of `lineitem` into ADBC", results[eider], results[rival], 1)
}

// shortQueries has each of some clients look up customers, all at once. Its answer is their names.
func shortQueries(name string, each int, clients []func(string) (peer.Rows, error)) contestant {
	return contestant{name: name, run: func(round int) (peer.Rows, error) {
		var all errgroup.Group
		answers := make(peer.Rows, len(clients))
		for i, ask := range clients {
			all.Go(func() error {
				for n := range each {
					rows, err := ask(fmt.Sprint("SELECT c_name FROM customer WHERE c_custkey = ", 1+(round*997+i*each+n)%1500))
					if answers[i] = append(answers[i], rows.Lines()...); err != nil {
						return err
					}
				}
				return nil
			})
		}
		return answers, all.Wait()
	}}
}

func (b *bench) manyClients() {
	const clients = 32
	server, each := b.sqlServer(), b.count(10)
	var ours, theirs []func(string) (peer.Rows, error)
	for range clients {
		conn := b.connect(server.SQL)
		ours = append(ours, func(query string) (peer.Rows, error) { return b.ask(conn, query) })
	}
	contestants := []contestant{shortQueries(eider, each, ours)}
	if b.wants(trino) {
		first := b.trino(metadataFiles(b.eider(b.tpchLake()), "customer"))
		address := b.trinoAddress(sql(first, "SELECT current_schema")[0][0])
		for range clients {
			theirs = append(theirs, b.hold(b.host.Eider(b.ctx, "--engine", address)).SQL)
		}
		contestants = append(contestants, shortQueries(trino, each, theirs))
	}
	results, _ := b.race("short queries", contestants...)
	work := fmt.Sprintf("%d short queries from each of %d clients", each, clients)
	b.report.note(work, fmt.Sprintf("%.0f a second", float64(each*clients)/results[eider].median.Seconds()))
	b.report.faster(work, results[eider], results[trino], 10)
	b.idleConnections()
}

// idleConnections measures them just after each has run a query, when they take the most.
func (b *bench) idleConnections() {
	const connections, limit = 200, 200e6
	server := b.sqlServer()
	use := func() { must(b.ask(b.connect(server.SQL), "SELECT count(*) FROM nation")) }
	use()
	before := must(server.Memory())
	for range b.count(connections) {
		use()
	}
	more := float64(must(server.Memory()) - before)
	b.report.add(fmt.Sprint(b.count(connections), " idle connections"), fmt.Sprintf("%.0f MB more", more/1e6), "", "", "at most 200 MB more", more <= limit)
}
