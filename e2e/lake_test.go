package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/testenv"
)

// lake says how to start eider. Each use starts a new process, and each method
// that returns a lake returns a changed copy.
type lake struct {
	t        *testing.T
	dir      string
	cache    string
	home     string   // also the working folder
	program  []string // the binary, after any wrapper
	flags    []string
	env      []string
	settings string // SET statements, one a line, that run first
}

func newLake(t *testing.T) lake {
	check(t, dependOnSources())
	root := t.TempDir()
	return lake{t: t, dir: filepath.Join(root, "lake"), cache: filepath.Join(root, "cache"), home: t.TempDir(), program: []string{builtBinary}}
}

// newS3Lake returns a lake whose catalog is local and whose tables are on S3.
func newS3Lake(t *testing.T, s3 testenv.S3) lake {
	return newLake(t).reaching(s3).with("--warehouse", s3.URL())
}

func (l lake) in(t *testing.T) lake {
	l.t = t
	return l
}

func (l lake) at(dir string) lake {
	l.dir = dir
	return l
}

func (l lake) with(flags ...string) lake {
	l.flags = slices.Concat(l.flags, flags)
	return l
}

func (l lake) withEnv(variables ...string) lake {
	l.env = slices.Concat(l.env, variables)
	return l
}

func (l lake) withEmptyCache() lake {
	l.cache = l.t.TempDir()
	return l
}

func (l lake) reaching(s3 testenv.S3) lake {
	l.settings = s3.SQL()
	return l
}

func (l lake) wrappedIn(wrapper ...string) lake {
	l.program = slices.Concat(wrapper, l.program)
	return l
}

// process is a running eider.
type process struct {
	*exec.Cmd
	lake           lake
	sql            string
	stdout, stderr bytes.Buffer
}

// prepare returns a process that has yet to start, and that ends with the test at the latest.
func (l lake) prepare(sql string) *process {
	args := slices.Concat(l.program, []string{"--format", "results", "--lake", l.dir, "--cache-dir", l.cache}, l.flags)
	p := &process{Cmd: exec.CommandContext(l.t.Context(), args[0], args[1:]...), lake: l, sql: sql}
	p.Dir = l.home
	p.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.home, "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true"}, l.env...)
	p.Stdin, p.Stdout, p.Stderr = strings.NewReader(l.settings+sql), &p.stdout, &p.stderr
	return p
}

func (l lake) start(sql string) *process {
	l.t.Helper()
	p := l.prepare(sql)
	check(l.t, p.Start())
	return p
}

// result is one line of --format results.
type result struct {
	Rows  [][]*string `json:"rows"`
	Error string      `json:"error"`
	Code  string      `json:"code"`
}

// lines returns each row as its values joined by |.
func (r result) lines() []string {
	lines := make([]string, len(r.Rows))
	for i, row := range r.Rows {
		values := make([]string, len(row))
		for j, value := range row {
			if values[j] = "NULL"; value != nil {
				values[j] = *value
			}
		}
		lines[i] = strings.Join(values, "|")
	}
	return lines
}

// wait returns the results that the process printed, however it ended, without those of the settings.
func (p *process) wait() (results []result) {
	t := p.lake.t
	t.Helper()
	if err := p.Wait(); p.ProcessState == nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(p.stdout.String()) {
		var r result
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatalf("eider printed %q: %v", line, err)
		}
		results = append(results, r)
	}
	return results[min(len(results), strings.Count(p.lake.settings, "\n")):]
}

// serve starts a server, which ends with the test.
func (l lake) serve() (server *process, address string) {
	server = l.prepareCommand("serve", "--listen", "127.0.0.1:0")
	server.Stdout = nil
	stdout, err := server.StdoutPipe()
	check(l.t, err)
	check(l.t, server.Start())
	l.t.Cleanup(func() { _ = server.Wait() })
	greeting, err := bufio.NewReader(stdout).ReadString('\n')
	check(l.t, err)
	words := strings.Fields(greeting)
	return server, words[len(words)-1]
}

func (p *process) String() string {
	return fmt.Sprintf("%s\n%s\n%s%s", tail(p.sql), p.ProcessState, tail(p.stdout.String()), p.stderr.String())
}

func tail(text string) string { return text[max(0, len(text)-1500):] }

// succeed waits for the results of a process that must not fail.
func (p *process) succeed() []result {
	p.lake.t.Helper()
	results := p.wait()
	if !p.ProcessState.Success() || len(results) == 0 {
		p.lake.t.Fatalf("eider failed: %s", p)
	}
	return results
}

// rows returns the rows of the last statement.
func (p *process) rows() []string {
	p.lake.t.Helper()
	results := p.succeed()
	return results[len(results)-1].lines()
}

// run returns the rows of the last statement.
func (l lake) run(sql string) []string {
	l.t.Helper()
	return l.start(sql).rows()
}

func (l lake) row(sql string) string {
	l.t.Helper()
	rows := l.run(sql)
	if len(rows) != 1 {
		l.t.Fatalf("%s\ngave %q, want one row", sql, rows)
	}
	return rows[0]
}

func (l lake) expect(sql string, want ...string) {
	l.t.Helper()
	expectRows(l.t, sql, l.run(sql), want)
}

// metadataFile returns the table's current metadata file.
func (l lake) metadataFile(table string) string {
	l.t.Helper()
	var information struct{ MetadataLocation string }
	check(l.t, json.Unmarshal([]byte(l.row("SELECT SYSTEM$GET_ICEBERG_TABLE_INFORMATION("+quote(table)+")")), &information))
	return information.MetadataLocation
}

// files returns the paths of the table's live data and delete files.
func (l lake) files(table string) []string {
	l.t.Helper()
	return l.run("SELECT file_path FROM iceberg_metadata(" + quote(table) + ") WHERE status <> 'DELETED' ORDER BY 1")
}

// snapshots returns the table's snapshot ids, oldest first.
func (l lake) snapshots(table string) []string {
	l.t.Helper()
	return l.run("SELECT snapshot_id FROM iceberg_snapshots(" + quote(table) + ") ORDER BY sequence_number, timestamp_ms")
}

func expectRows(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s\n got %q\nwant %q", what, got, want)
	}
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// onDiskAndS3 runs a test in a lake folder, and again with the tables on S3.
func onDiskAndS3(t *testing.T, test func(*testing.T, lake)) {
	t.Run("disk", func(t *testing.T) { test(t, newLake(t)) })
	t.Run("s3", func(t *testing.T) { test(t, newS3Lake(t, testenv.NewS3(t))) })
}
