package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/testenv"
)

// keepAll stops a server from thinning a table's snapshots, which these tests count and read.
const keepAll = "('eider.live.snapshots-to-keep' = '1000000')"

// repeat calls a function, with pauses, until stop or the end of the test. stop waits for the last call.
func repeat(t *testing.T, pause time.Duration, do func()) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var loop sync.WaitGroup
	loop.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(pause) {
			do()
		}
	})
	t.Cleanup(loop.Wait)
	return func() {
		cancel()
		loop.Wait()
	}
}

// awaitRise returns once a number is greater than it is now. Its pauses leave the processor to whoever is to raise it.
func awaitRise(t *testing.T, what string, number func() int64) {
	t.Helper()
	before := number()
	await(t, what, func() bool {
		time.Sleep(50 * time.Millisecond)
		return number() > before
	})
}

// killFollowers kills the processes that run a feed, each at a random moment after it has made a commit, and returns how many.
// loaded is a query that counts the rows in the lake, and between must return only once the source has more.
//
// A dead server's lease keeps the next server waiting for ten seconds. REFRESH needs no lease, so its kills fill that time.
func (l lake) killFollowers(refresh, loaded string, random *rand.Rand, between func()) (kills int) {
	l.t.Helper()
	for round := range testenv.Scale(2, 6) {
		for range min(round, 1) * 10 {
			between()
			l.killDuring(refresh, random)
			kills++
		}
		before := l.number(loaded)
		server, _ := l.serve()
		await(l.t, "the server has made a commit", func() bool {
			time.Sleep(200 * time.Millisecond)
			return l.number(loaded) > before
		})
		time.Sleep(time.Duration(random.IntN(1500)) * time.Millisecond) // It commits about once a second.
		check(l.t, server.Process.Kill())
		if _ = server.Wait(); server.ProcessState.Exited() || strings.Contains(server.stderr.String(), "a feed has stopped") {
			l.t.Errorf("the server failed: %s", server)
		}
		kills++
	}
	return kills
}

// expectManyRows is expectRows for more than can be printed.
func expectManyRows(t *testing.T, what string, got, want []string) {
	t.Helper()
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	expectRows(t, fmt.Sprintf("%s: %d rows for %d, from row %d on", what, len(got), len(want), same), got[same:min(same+3, len(got))], want[same:min(same+3, len(want))])
}

func TestAPipeLoadsEachMessageOnceThoughKilled(t *testing.T) {
	t.Parallel()
	const partitions, batch = 4, 20
	topic, l := testenv.NewTopic(t, partitions), newLake(t)
	l.run("CREATE TABLE t (id INTEGER, day DATE) WITH " + keepAll + "; CREATE PIPE p FROM " + quote(topic.Address) + " INTO t")

	var good, bad []string
	var batches atomic.Int64
	stop := repeat(t, 10*time.Millisecond, func() {
		messages := make([]string, batch)
		for i := range messages {
			id := len(good) + len(bad)
			if id%211 == 0 {
				messages[i] = fmt.Sprintf([]string{`{"id": %d`, `{"id": %d, "day": "soon"}`, `number %d`}[id%3], id)
				bad = append(bad, messages[i])
			} else {
				messages[i] = fmt.Sprintf(`{"id": %d, "day": "2026-01-31"}`, id)
				good = append(good, fmt.Sprint(id, "|2026-01-31"))
			}
		}
		topic.Send(int32(batches.Load()%partitions), messages...)
		batches.Add(1)
	})
	kills := l.killFollowers("REFRESH PIPE p;", "SELECT count(*) FROM t", rand.New(rand.NewPCG(1, 2)), func() {
		sent := batches.Load() + 1 // The broker may have had this one for a while.
		await(t, "more messages are sent", func() bool { return batches.Load() > sent })
	})
	stop()

	l.expect("REFRESH PIPE p; REFRESH PIPE p", "0|0")
	expectManyRows(t, "the good messages", l.run("FROM t ORDER BY id"), good)
	slices.Sort(bad)
	expectManyRows(t, "the bad messages", l.run(`SELECT rejected_row FROM "t$loads" WHERE rejected_row IS NOT NULL ORDER BY 1`), bad)
	commits := l.number(`SELECT count(*) FROM "t$snapshots" WHERE operation = 'append'`)
	if t.Logf("%d good and %d bad messages, %d commits, %d kills", len(good), len(bad), commits, kills); commits < int64(kills) {
		t.Error("some process was killed before it had made a commit")
	}
	l.command(0, "check", "--deep", "t")
}

// pgbenchTables each have a column to which every transaction adds the same amount.
var pgbenchTables = []struct{ name, amount, columns string }{
	{"pgbench_accounts", "abalance", "aid, bid, abalance, trim(filler)"},
	{"pgbench_branches", "bbalance", "bid, bbalance, coalesce(filler, 'none')"},
	{"pgbench_tellers", "tbalance", "tid, bid, tbalance, coalesce(filler, 'none')"},
	{"pgbench_history", "delta", "id, tid, bid, aid, delta, mtime, coalesce(filler, 'none')"},
}

// startPgbench fills a database, and keeps changing it. stop returns once the last transaction has ended.
func startPgbench(t *testing.T, source *testenv.Source) (stop func()) {
	program := filepath.Join(filepath.Dir(testenv.Need(t, "PEERS_PSQL")), "pgbench")
	if output, err := exec.CommandContext(t.Context(), program, "--initialize", "--quiet", source.Address).CombinedOutput(); err != nil {
		t.Fatalf("pgbench: %v\n%s", err, output)
	}
	source.Run("ALTER TABLE pgbench_history ADD COLUMN id bigserial PRIMARY KEY")
	var output bytes.Buffer
	load := exec.CommandContext(t.Context(), program, "--no-vacuum", "--client=4", "--time=3600", fmt.Sprint("--rate=", testenv.Scale(200, 1000)), source.Address)
	load.Stdout, load.Stderr = &output, &output
	check(t, load.Start())
	t.Cleanup(func() { _ = load.Wait() })
	return func() {
		check(t, load.Process.Kill())
		if _ = load.Wait(); load.ProcessState.Exited() {
			t.Fatalf("pgbench ended by itself: %s", &output)
		}
		await(t, "pgbench's sessions have ended", func() bool {
			return source.Run("SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'pgbench'") == nil
		})
	}
}

// keepAsking has one process answer a query again and again. stop returns the rows of all the answers.
func (l lake) keepAsking(query string) (answers *lineCounter, stop func() []string) {
	p, answers := l.prepare(""), &lineCounter{}
	p.Stdin, p.Stdout = nil, io.MultiWriter(p.Stdout, answers)
	stdin, err := p.StdinPipe()
	check(l.t, err)
	check(l.t, p.Start())
	var asked int64
	stopAsking := repeat(l.t, 50*time.Millisecond, func() {
		if asked == answers.Load() {
			asked++
			fmt.Fprintln(stdin, query+";")
		}
	})
	return answers, func() (rows []string) {
		stopAsking()
		check(l.t, stdin.Close())
		for _, r := range p.succeed() {
			rows = append(rows, r.lines()...)
		}
		return rows
	}
}

// sumsByPosition returns, for each position in the source's log that the mirror has committed, each table's sums there.
// A snapshot that only joins files stores no position, and must have the sum of the one before it.
func (l lake) sumsByPosition() map[string]map[string][]string {
	var queries strings.Builder
	for _, table := range pgbenchTables {
		for _, row := range l.run(`SELECT snapshot_id, last_value(summary['eider.mirror.position'] IGNORE NULLS) OVER (ORDER BY committed_at) FROM copy."` + table.name + `$snapshots"`) {
			snapshot, position, _ := strings.Cut(row, "|")
			fmt.Fprintf(&queries, "SELECT %s, '%s', sum(%s) FROM copy.%[2]s AT (VERSION => %[4]s);\n", quote(position), table.name, table.amount, snapshot)
		}
	}
	sums := map[string]map[string][]string{}
	for _, r := range l.start(queries.String()).succeed() {
		position, table, sum := *r.Rows[0][0], *r.Rows[0][1], *r.Rows[0][2]
		if sums[position] == nil {
			sums[position] = map[string][]string{}
		}
		sums[position][table] = append(sums[position][table], sum)
	}
	return sums
}

func allEqual(values []string) bool { return len(slices.Compact(slices.Clone(values))) == 1 }

func TestAMirrorsBalancesAlwaysAgreeThoughKilled(t *testing.T) {
	t.Parallel()
	source, l, random := testenv.NewSource(t), newLake(t), rand.New(rand.NewPCG(3, 4))
	stopLoad := startPgbench(t, source)
	awaitTransaction := func() {
		last := source.Run("SELECT count(*) FROM pgbench_history")[0]
		await(t, "pgbench commits", func() bool { return source.Run("SELECT count(*) FROM pgbench_history")[0] != last })
	}
	slots := func() []string {
		return source.Run("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()")
	}
	var names, sums []string
	settings := ""
	for _, table := range pgbenchTables {
		names, sums = append(names, table.name), append(sums, "(SELECT sum("+table.amount+") FROM copy."+table.name+")")
		settings += "ALTER TABLE copy." + table.name + " SET " + keepAll + ";"
	}

	// The first kill comes at about the time of the first copy.
	awaitTransaction()
	maker := l.start("CREATE MIRROR m FROM " + quote(source.Address) + " TABLES (" + strings.Join(names, ", ") + ") INTO SCHEMA copy;" + strings.Repeat("REFRESH MIRROR m;", 10000))
	await(t, "the mirror has a slot", func() bool { return slots() != nil })
	time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
	check(t, maker.Process.Kill())
	if maker.wait(); maker.ProcessState.Exited() {
		t.Fatalf("eider ended by itself: %s", maker)
	}
	l.run("REFRESH MIRROR m;" + settings)

	answers, stopReading := l.keepAsking("SELECT " + strings.Join(sums, ", "))
	kills := l.killFollowers("REFRESH MIRROR m;", "SELECT count(*) FROM copy.pgbench_history", random, func() {
		awaitRise(t, "the reader has an answer", answers.Load)
		awaitTransaction()
	})
	stopLoad()
	l.run("REFRESH MIRROR m")

	read := slices.Compact(stopReading())
	for _, row := range read {
		if !allEqual(strings.Split(row, "|")) {
			t.Errorf("a reader saw the sums %s", row)
		}
	}
	states := l.sumsByPosition()
	for position, tables := range states {
		var all []string
		for _, sums := range tables {
			all = append(all, sums...)
		}
		if len(tables) != len(pgbenchTables) || !allEqual(all) { // Each transaction changes every table, so each commit must.
			t.Errorf("at %s the sums are %v", position, tables)
		}
	}
	if t.Logf("%d commits, of which a reader saw %d, and %d kills", len(states), len(read), kills+1); len(states) <= kills || len(read) < 2 {
		t.Error("too few commits fell between the kills")
	}

	for _, table := range pgbenchTables {
		rows := "SELECT " + table.columns + " FROM %s" + table.name + " ORDER BY 1"
		expectManyRows(t, table.name, l.run(fmt.Sprintf(rows, "copy.")), source.Run(fmt.Sprintf(rows, "public.")))
		l.expect(`SELECT count(*) FROM copy."`+table.name+`$snapshots" WHERE summary['added-equality-deletes'] <> '0'`, "0")
		l.command(0, "check", "--deep", "copy."+table.name)
	}
	l.expect(`SELECT bool_or(summary['added-position-deletes'] <> '0') FROM copy."pgbench_accounts$snapshots"`, "true")

	l.run("DROP MIRROR m")
	expectRows(t, "the slots and publications that are left", append(slots(), source.Run("SELECT pubname FROM pg_publication")...), nil)
}
