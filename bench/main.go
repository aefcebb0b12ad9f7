// Command bench runs eider beside its rivals on the same tables, checks that the
// answers agree, and prints medians and ratios against the targets as a Markdown table.
//
//	go run ./bench -work tpch,deletes -scale 10
//
// Rivals take turns within each round, so that a slow minute harms them alike.
// Tables are made once for each scale, and kept in the folder of -dir.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

type work struct {
	name string
	run  func(*bench)
}

var works = []work{
	{"tpch", (*bench).tpch},
	{"tpcds", (*bench).tpcds},
	{"pruning", (*bench).pruning},
	{"pruning-s3", (*bench).pruningOnS3},
	{"zorder", (*bench).zOrder},
	{"checksums", (*bench).checksums},
	{"deletes", (*bench).tpchWithDeletes},
	{"s3", (*bench).tpchOnS3},
	{"s3-load", (*bench).loadToS3},
	{"s3-column", (*bench).columnOnS3},
	{"ctas", (*bench).createTableAs},
	{"update", (*bench).updateOneRow},
	{"merge", (*bench).merge},
	{"plan", (*bench).plan},
	{"plan-million", (*bench).planMillion},
	{"inserts", (*bench).inserts},
	{"history", (*bench).longHistory},
	{"start", (*bench).start},
	{"growth", (*bench).growth},
	{"interrupt", (*bench).interrupts},
	{"sql", (*bench).sqlOverTheNetwork},
	{"sql-arrow", (*bench).rowsIntoArrow},
	{"sql-clients", (*bench).manyClients},
	{"python", (*bench).fromPython},
	{"refresh", (*bench).refresh},
	{"copy-into", (*bench).copyInto},
	{"clone", (*bench).clone},
	{"delta", (*bench).tpchOnDelta},
	{"delta-plan", (*bench).planDelta},
	{"live-inserts", (*bench).concurrentInserts},
	{"live-http", (*bench).rowsOverHTTP},
	{"live-query", (*bench).queryAfterWrites},
	{"kafka", (*bench).kafka},
	{"mirror", (*bench).mirror},
	{"load", (*bench).load},
}

// options are the command's flags.
type options struct {
	works, rivals, queries []string
	scale                  float64
	rounds                 int
	dir, peersDir          string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, log io.Writer) error {
	o, err := parseOptions(args, log)
	if err != nil {
		return err
	}
	b := &bench{options: o, ctx: ctx, log: log, built: map[string]bool{}}
	defer b.stopPeers()
	for _, w := range works {
		if slices.Contains(o.works, w.name) && ctx.Err() == nil {
			if workErr := b.do(w); workErr != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", w.name, workErr))
			}
		}
	}
	b.report.print(out, o)
	return err
}

func parseOptions(args []string, log io.Writer) (o options, err error) {
	for _, w := range works {
		o.works = append(o.works, w.name)
	}
	o.rivals = []string{pyiceberg, icebergGo, trino, duckIceberg, duckLake, spark, deltalake, polars, clickhouse, "none"}
	for n := range tpchQueryCount {
		o.queries = append(o.queries, strconv.Itoa(n+1))
	}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(log)
	flags.Func("work", "a `list` out of "+strings.Join(o.works, ",")+" (default all)", chooseFrom(&o.works))
	flags.Func("rivals", "besides bare DuckDB, a `list` out of "+strings.Join(o.rivals, ",")+" (default all)", chooseFrom(&o.rivals))
	flags.Func("queries", "a `list` of TPC-H's numbers (default all)", chooseFrom(&o.queries))
	flags.Float64Var(&o.scale, "scale", 1, "the TPC-H scale `factor`; one below 1 also shrinks the counts of files, rows and commits")
	flags.IntVar(&o.rounds, "rounds", 5, "the `number` of timed rounds")
	flags.StringVar(&o.dir, "dir", filepath.Join(os.TempDir(), "eider-bench"), "the `folder` that keeps programs and tables")
	flags.StringVar(&o.peersDir, "peers", "", "the `folder` in which to install and start the peers that the environment does not name (default peers under -dir)")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 || !(o.scale >= 0.001) || o.rounds < 1 {
		return o, errors.New("it takes only flags, a scale of 0.001 or more, and at least one round")
	}
	o.dir, err = filepath.Abs(o.dir)
	return o, err
}

// chooseFrom returns a flag's function that narrows a list down.
func chooseFrom(list *[]string) func(string) error {
	known := *list
	return func(text string) error {
		*list = strings.Split(text, ",")
		for _, name := range *list {
			if !slices.Contains(known, name) {
				return fmt.Errorf("%q is not one of %s", name, strings.Join(known, ", "))
			}
		}
		return nil
	}
}
