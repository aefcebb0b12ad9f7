package main

import (
	"bufio"
	"errors"
	"os/exec"

	"github.com/eider-lake/eider/bench/peer"
)

// start times a new process up to its answer, not up to its end.
func (b *bench) start() {
	lake := b.tpchLake()
	b.build(peer.Bare)
	pointQuery := func(table string) string {
		return "SELECT o_totalprice::VARCHAR FROM " + table + " WHERE o_orderkey = 4711"
	}
	starting := func(name, program string, args ...string) contestant {
		var cmd *exec.Cmd
		return contestant{
			name:   name,
			before: func() { cmd = b.host.Command(b.ctx, program, args...) },
			run: func(int) (peer.Rows, error) {
				out, err := cmd.StdoutPipe()
				check(errors.Join(err, cmd.Start()))
				return peer.ParseAnswer(must(bufio.NewReader(out).ReadBytes('\n')))
			},
			after: func() { check(cmd.Wait()) },
		}
	}
	const work = "From process start to the answer of a point query"
	contestants := []contestant{
		starting(eider, peer.Eider, "--lake", lake, "--format=results", "-c", pointQuery("orders")),
		starting(duckDB, peer.Bare, pointQuery(parquetOf(b.eider(lake), "orders"))),
	}
	for _, e := range b.engines(b.eider(lake), lake, lake, spark) {
		var p *peer.Process
		contestants = append(contestants, contestant{name: e.name, after: func() { p.Close() }, run: func(int) (peer.Rows, error) {
			p = must(e.start())
			return p.SQL(pointQuery("orders"))
		}})
	}
	results, answer := b.race(work, contestants...)
	if len(answer) != 1 {
		check(errors.New("the point query found no row"))
	}
	b.report.atMost(work, results[eider], results[duckDB], 1.5)
	b.report.againstEngines(work, results[eider], results, 1)
}
