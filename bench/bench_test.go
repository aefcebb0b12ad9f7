package main

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/testenv"
)

func runAtTinyScale(t *testing.T, dir string, works ...string) string {
	t.Helper()
	var out, log strings.Builder
	args := []string{"-scale=0.01", "-rounds=1", "-queries=15", "-work", strings.Join(works, ","), "-dir", dir}
	if err := run(t.Context(), args, &out, &log); err != nil {
		t.Fatalf("%v\n%s", err, log.String())
	}
	return out.String()
}

func TestAtATinyScale(t *testing.T) {
	dir := t.TempDir() // shared, so that the programs are built once
	t.Run("no acknowledged commit is lost with a server", func(t *testing.T) { testLoad(t, dir) })
	t.Run("every race runs", func(t *testing.T) { testRaces(t, dir) })
}

func testLoad(t *testing.T, dir string) {
	testenv.Need(t, "POSTGRES_URL")
	if table := runAtTinyScale(t, dir, "load"); !strings.Contains(table, "| 0 of 256 |") || strings.Count(table, " a second |") != 3 {
		t.Errorf("got\n%s", table)
	}
}

func testRaces(t *testing.T, dir string) {
	testenv.FullOnly(t)
	for _, variable := range []string{"PEERS_PYTHON", "S3_ENDPOINT", "KAFKA_BROKER", "TRINO_URL"} {
		testenv.Need(t, variable)
	}
	var names []string
	for _, w := range works {
		if w.name != "load" {
			names = append(names, w.name)
		}
	}
	table := runAtTinyScale(t, dir, names...)
	for text, want := range map[string]int{"failed": 0, "| bare DuckDB: ": 12, "| deltalake: ": 2, "| pyiceberg: ": 9, "| the duckdb module: ": 2, "| iceberg-go: ": 2, "| trino: ": 4, "| in process: ": 1, "| PostgreSQL: ": 1, "| duckdb_iceberg: ": 14, "| ducklake: ": 11, "| spark: ": 11,
		"| polars: ": 2, "| clickhouse: ": 2, "| written at once: ": 2, "| in the first: ": 1, "under 1 GB": 1, "| CPU time of ": len(growingJobs)} {
		if got := strings.Count(table, text); got != want {
			t.Errorf("%q comes %d times, want %d:\n%s", text, got, want, table)
		}
	}
}

func answering(name, value string, err error) contestant {
	return contestant{name: name, run: func(int) (peer.Rows, error) { return peer.Rows{{"a", value}}, err }}
}

func TestAnswersMustAgree(t *testing.T) {
	b := &bench{ctx: t.Context(), log: io.Discard, options: options{rounds: 1, rivals: []string{trino}}}
	for _, c := range []struct {
		ours, theirs string
		agree        bool
	}{
		{"25.522005853257337", "25.52", true}, {"380456.00", "380456", true}, {"1e+20", "1.0000000000001e20", true},
		{"25.527", "25.52", false}, {"380456.01", "380456.02", false}, {"4711", "4712", false}, {"7.4", "7", false}, {"NULL", "0", false}, {"x", "y", false},
	} {
		err := catch(func() { b.race("Q", answering(eider, c.ours, nil), answering(trino, c.theirs, nil)) })
		if (err == nil) != c.agree {
			t.Errorf("%s against %s gave %v", c.ours, c.theirs, err)
		}
	}

	broken := errors.New("out of memory")
	if results, _ := b.race("Q", answering(eider, "1", nil), answering(trino, "", broken)); !errors.Is(results[trino].err, broken) {
		t.Errorf("a rival's failure gave %v", results)
	}
	if err := catch(func() { b.race("Q", answering(eider, "", broken)) }); err == nil {
		t.Error("eider's failure passed")
	}
}

func TestReport(t *testing.T) {
	var (
		r   report
		out strings.Builder
	)
	ours := result{median: median([]time.Duration{time.Hour, 100 * time.Millisecond, 300 * time.Millisecond, time.Millisecond})}
	r.atMost("A", ours, result{name: duckDB, median: 100 * time.Millisecond}, 1.1)
	r.faster("B", ours, result{name: trino, median: time.Second}, 5)
	r.faster("C", ours, result{name: trino, err: errors.New("a|b\nc")}, 1)
	r.faster("D", ours, result{}, 1)
	r.print(&out, options{})
	want := `
| A | 200.0 ms | bare DuckDB: 100.0 ms | 2.00 × | at most 1.1 × | **no** |
| B | 200.0 ms | trino: 1.00 s | 5.0 × faster | at least 5 × faster | yes |
| C | 200.0 ms | trino failed: a b |  | ahead | not known |

`
	if !strings.Contains(out.String(), want) {
		t.Errorf("got\n%s\nwant%s", out.String(), want)
	}
}
