package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/spell"
)

// Each table has two writers, one on each server.
const loadClients, loadTables = 32, 16

// load has clients load tables, then commit to them, and then go on committing while one server is killed.
func (b *bench) load() {
	flags := []string{"--catalog", b.newDatabase(), "--warehouse", b.scratch("warehouse")}
	session := b.hold(b.host.Eider(b.ctx, flags...))
	for i := range loadTables {
		sql(session, "CREATE TABLE t%d AS SELECT range AS id, 'row ' || range AS name FROM range(100)", i)
	}
	credential := must(session.NewUser("writer", "SELECT, MODIFY ON CATALOG"))
	var servers [2]*peer.Server
	for i := range servers {
		servers[i] = must(b.host.Serve(b.ctx, flags...))
		b.atEnd(servers[i].Kill)
	}
	clients := make([]*restClient, loadClients)
	for i := range clients {
		clients[i] = &restClient{server: servers[i%2].URL, table: fmt.Sprint("t", i/2)}
		check(clients[i].signIn(b.ctx, credential))
	}

	const title = "32 clients on two servers over one PostgreSQL: "
	loads, commits := b.count(20_000), max(4*loadClients, b.count(2000))
	rate := b.share(clients, loads, func(ctx context.Context, c *restClient, _ int) error {
		_, err := c.load(ctx)
		return err
	})
	b.report.note(title+spell.Count(int64(loads), "table load"), rate)
	rate = b.share(clients, commits, func(ctx context.Context, c *restClient, _ int) error { return c.commit(ctx) })
	b.report.note(title+spell.Count(int64(commits), "commit")+", each after a load, two clients to a table", rate)

	var brokenOff atomic.Int64
	rate = b.share(clients, commits, func(ctx context.Context, c *restClient, n int) error {
		if n == commits/2 {
			servers[0].Kill()
		}
		err := c.commit(ctx)
		if _, unanswered := errors.AsType[*url.Error](err); unanswered && c.server == servers[0].URL {
			brokenOff.Add(1)
			c.server = servers[1].URL
			return c.commit(ctx)
		}
		return err
	})
	if brokenOff.Load() == 0 {
		check(errors.New("no client noticed that the server was killed"))
	}
	acknowledged, lost := b.countLost(clients, servers[1])
	b.report.note("The same, with one server killed midway", rate)
	b.report.add("Acknowledged commits that are lost", fmt.Sprintf("%d of %s", lost, spell.Number(acknowledged)), "", "", "none", lost == 0)
	if lost > 0 || acknowledged != int64(2*commits) {
		check(fmt.Errorf("of %d commits, %d were acknowledged, and %d of those are lost", 2*commits, acknowledged, lost))
	}
	for i := range loadTables {
		expectSame("a table and its first rows", sql(session, "SELECT count(*) FROM t%d", i), peer.Rows{{"100"}})
	}
}

// share has all clients at once do a number of requests between them, and returns the rate.
func (b *bench) share(clients []*restClient, requests int, do func(ctx context.Context, c *restClient, n int) error) string {
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(b.ctx)
	start := time.Now()
	for _, c := range clients {
		group.Go(func() error {
			for n := int(taken.Add(1)); n <= requests; n = int(taken.Add(1)) {
				if err := do(ctx, c, n); err != nil {
					return err
				}
			}
			return nil
		})
	}
	check(group.Wait())
	return spell.Number(int64(float64(requests)/time.Since(start).Seconds())) + " a second"
}

// countLost looks for each acknowledged snapshot among the ancestors of its table's current one.
func (b *bench) countLost(clients []*restClient, server *peer.Server) (acknowledged, lost int64) {
	for _, c := range clients {
		c.server = server.URL
		table := must(iceberg.ParseMetadata(must(c.load(b.ctx))))
		for _, id := range c.acknowledged {
			if acknowledged++; !table.IsAncestor(id, table.Head(iceberg.MainBranch)) {
				lost++
			}
		}
	}
	return acknowledged, lost
}

// newDatabase returns the URL of an empty database, which goes when the work ends.
func (b *bench) newDatabase() string {
	server, name := b.setting("postgres", "POSTGRES_URL"), "bench_"+strings.ToLower(rand.Text())
	ctx := context.WithoutCancel(b.ctx)
	conn := must(pgx.Connect(ctx, server))
	b.atEnd(func() { check(conn.Close(ctx)) })
	must(conn.Exec(ctx, "CREATE DATABASE "+name+" TEMPLATE template0"))
	b.atEnd(func() { must(conn.Exec(ctx, "DROP DATABASE "+name+" WITH (FORCE)")) })
	address := must(url.Parse(server))
	address.Path = name
	return address.String()
}
