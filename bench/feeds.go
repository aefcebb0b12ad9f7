package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

func (b *bench) kafka() {
	messages, broker, lake := b.count(5_000_000), b.setting("kafka", "KAFKA_BROKER"), b.scratch("lake")
	topic, session := b.topicOfEvents(broker, messages), b.eider(lake)
	sql(session, createEvents, "first")
	contestants := []contestant{filling(eider, session, messages, func(table string) error {
		sql(session, "CREATE PIPE %s_pipe FROM 'kafka://%s/%s' INTO %[1]s", table, broker, topic)
		_, err := session.SQL("REFRESH PIPE " + table + "_pipe")
		return err
	})}
	if b.wants(spark) {
		p := b.spark(lake)
		contestants = append(contestants, filling(spark, session, messages, func(table string) error {
			_, err := p.Send(peer.Call{"call": "stream_json", "broker": broker, "topic": topic, "target": "lake.default." + table, "checkpoint": b.scratch(table)})
			return err
		}))
	}
	results, _ := b.race("a Kafka topic", contestants...)
	work := "A Kafka topic of " + spell.Count(int64(messages), "JSON message")
	b.report.note(work, fmt.Sprintf("%.0f a second", float64(messages)/results[eider].median.Seconds()))
	b.report.faster(work, results[eider], results[spark], 2)
}

// topicOfEvents makes one with four partitions, which lasts as long as the work.
func (b *bench) topicOfEvents(broker string, messages int) string {
	topic := "bench-" + rand.Text()
	producer := must(kgo.NewClient(kgo.SeedBrokers(broker), kgo.DisableClientMetrics(), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.RoundRobinPartitioner())))
	b.atEnd(producer.Close)
	admin := kadm.NewClient(producer)
	must(admin.CreateTopic(b.ctx, 4, 1, nil, topic))
	b.atEnd(func() { must(admin.DeleteTopic(context.WithoutCancel(b.ctx), topic)) })
	sent := kgo.AbortingFirstErrPromise(producer)
	for id := range messages {
		producer.Produce(b.ctx, kgo.SliceRecord(eventAsJSON(nil, id)), sent.Promise())
	}
	check(sent.Err())
	return topic
}

// mirror takes the lag as a reader sees it: the age of the newest row in the copy of pgbench's history.
func (b *bench) mirror() {
	seconds, address := max(6, b.count(300)), b.newDatabase()
	origin, source := b.connect(address), must(url.Parse(address))
	password, _ := source.User.Password()
	source.User, b.host = url.User(source.User.Username()), b.host.With("PGPASSWORD="+password)
	pgbench := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(b.ctx, filepath.Join(filepath.Dir(b.setting("", "PEERS_PSQL")), "pgbench"), append(args, source.String())...)
		cmd.Env = append(cmd.Environ(), "PGPASSWORD="+password, "PGTZ=UTC")
		return cmd
	}
	check(pgbench("--initialize", "--quiet", fmt.Sprint("--scale=", b.count(10))).Run())
	must(b.ask(origin, "ALTER TABLE pgbench_history ADD COLUMN id bigserial PRIMARY KEY"))

	_, session, _ := b.liveServer("lake")
	sql(session, "CREATE MIRROR m FROM %s TABLES (pgbench_accounts, pgbench_branches, pgbench_tellers, pgbench_history) INTO SCHEMA copy", syntax.Quote(source.String()))
	b.atEnd(func() { sql(session, "DROP MIRROR m") })

	var printed bytes.Buffer
	load := pgbench("--no-vacuum", "--client=4", "--jobs=2", fmt.Sprint("--time=", seconds))
	load.Stdout = &printed
	check(load.Start())
	var lags []time.Duration
	for start := time.Now(); time.Since(start) < time.Duration(seconds-1)*time.Second; {
		time.Sleep(730 * time.Millisecond) // out of step with the mirror's commits
		newest := sql(session, "SELECT coalesce(epoch_us(max(mtime)), %d) FROM copy.pgbench_history", start.UnixMicro())
		lags = append(lags, time.Since(time.UnixMicro(must(strconv.ParseInt(newest[0][0], 10, 64)))))
	}
	check(load.Wait())

	const totals = "SELECT count(*), sum(delta), (SELECT sum(abalance) FROM %s.pgbench_accounts) FROM %[1]s.pgbench_history"
	sql(session, "REFRESH MIRROR m")
	expectSame("the mirror and its source", sql(session, totals, "copy"), must(b.ask(origin, fmt.Sprintf(totals, "public"))))

	work, third := fmt.Sprintf("A mirror under %d s of pgbench", seconds), len(lags)/3
	rate := regexp.MustCompile(`tps = (\d+)`).FindStringSubmatch(printed.String())[1]
	b.report.note(work, fmt.Sprintf("%s transactions a second; the longest lag %s", rate, result{median: slices.Max(lags)}))
	b.report.atMost(work+": its lag in the last third", result{median: median(lags[len(lags)-third:])}, result{name: "in the first", median: median(lags[:third])}, 1.25)
}
