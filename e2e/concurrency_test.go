package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestNoCommitIsLostBetweenProcesses(t *testing.T) {
	const writers, commits, peerAppends = 8, 25, 5
	peer, l := startPyiceberg(t), newLake(t)
	// The row of writer -1 is the counter that all of them update.
	l.run("CREATE TABLE t (writer INTEGER, n INTEGER); INSERT INTO t VALUES (-1, 0)")
	table := arguments{"lake": l.dir, "table": "default.t"}
	peer.call("locate", table) // Python is slow to start, and would miss the race.

	var processes []*process
	var want []string
	updates := 0
	for writer := range writers {
		var script strings.Builder
		for n := range commits {
			if (writer+n)%2 == 0 {
				script.WriteString("UPDATE t SET n = n + 1 WHERE writer = -1;\n")
				updates++
			} else {
				fmt.Fprintf(&script, "INSERT INTO t VALUES (%d, %d);\n", writer, n)
				want = append(want, fmt.Sprint(writer, "|", n))
			}
		}
		processes = append(processes, l.with("--threads", "1").start(script.String()))
	}
	for n := range peerAppends {
		peer.call("append", arguments{"lake": l.dir, "table": "default.t", "sql": fmt.Sprintf("SELECT %d AS writer, %d AS n", writers, n)})
		want = append(want, fmt.Sprint(writers, "|", n))
	}
	for _, p := range processes {
		for _, r := range p.succeed() {
			expectRows(t, "the rows that a statement changed", r.lines(), []string{"1"})
		}
	}

	want = append([]string{fmt.Sprint("-1|", updates)}, want...)
	l.expect("FROM t ORDER BY ALL", want...)
	peer.expect(peer.call("locate", table)[0], "FROM t ORDER BY ALL", want...)
	l.expect("SELECT count(*) FROM iceberg_snapshots('t')", fmt.Sprint(1+writers*commits+peerAppends))
}

func TestProcessesRaceToMakeTheLake(t *testing.T) {
	l := newLake(t)
	var processes []*process
	for writer := range 6 {
		processes = append(processes, l.start(fmt.Sprintf("CREATE TABLE IF NOT EXISTS t (writer INTEGER); INSERT INTO t VALUES (%d)", writer)))
	}
	for _, p := range processes {
		p.succeed()
	}
	l.expect("SELECT list(writer ORDER BY writer) FROM t", "[0, 1, 2, 3, 4, 5]")
}
