//go:build unix

package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/output"
)

const (
	endlessInsert = "INSERT INTO t SELECT max(hash(range)) % 9 FROM range(1_000_000_000_000_000_000);"
	endlessRows   = "FROM range(1_000_000_000_000_000_000);"
)

// command is eider as a process. It is killed if it hangs.
func command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env = append(os.Environ(), runAsEider+"=1")
	return cmd
}

// pipedProcess has run part of its script, whose end it has not seen.
type pipedProcess struct {
	*exec.Cmd
	stdout io.Closer
	stderr strings.Builder
}

// startScript returns once the script has printed a line.
func startScript(t *testing.T, script string, args ...string) *pipedProcess {
	t.Helper()
	p := &pipedProcess{Cmd: command(t, append(args, "--format=csv")...)}
	p.Stderr = &p.stderr
	stdin, err := p.StdinPipe()
	check(t, err)
	stdout, err := p.StdoutPipe()
	check(t, err)
	p.stdout = stdout
	check(t, p.Start())
	_, err = io.WriteString(stdin, script)
	check(t, err)
	_, err = bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	return p
}

func (p *pipedProcess) wait() outcome {
	_ = p.Wait() // The status says how it ended.
	return outcome{status: p.ProcessState.ExitCode(), stderr: p.stderr.String()}
}

func TestSignalStopsAScript(t *testing.T) {
	for name, script := range map[string]string{
		"running a statement":    "SELECT 1;" + endlessInsert + "INSERT INTO t VALUES (1);",
		"held up in DuckDB":      "SELECT 1; INSERT INTO t SELECT levenshtein(repeat('a', 3000000), repeat('b', 3000000));",
		"waiting for input":      "BEGIN; INSERT INTO t VALUES (1);",
		"writing to a full pipe": endlessRows + "INSERT INTO t VALUES (1);",
	} {
		for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
			t.Run(name+" "+signal.String(), func(t *testing.T) {
				isolate(t)
				eider("CREATE TABLE t (i INTEGER)").expect(t, 0, "")
				p := startScript(t, script, "--keep-going")
				// The outcome is the same without the pause, which only lets the process get to where the name says.
				time.Sleep(200 * time.Millisecond)
				check(t, p.Process.Signal(signal))
				if o := p.wait(); o.status != 1 || o.stderr == "" {
					t.Errorf("got %+v", o)
				}
				expectRowCount(t, "0")
			})
		}
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	isolate(t)
	p := startScript(t, "", "-c", endlessRows)
	p.stdout.Close()
	p.wait().expect(t, 0, "")
}

func TestInterruptAfterTheCommitSaysSo(t *testing.T) {
	for name, clause := range map[string]string{"count": "", "many rows": "RETURNING i"} {
		t.Run(name, func(t *testing.T) { interruptWhilePrinting(t, "INSERT INTO t FROM range(100000) "+clause) })
	}
}

func interruptWhilePrinting(t *testing.T, insert string) {
	isolate(t)
	eider("CREATE TABLE t (i INTEGER)").expect(t, 0, "")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var stderr strings.Builder
	std := streams{err: &stderr, out: writerFunc(func(p []byte) (int, error) {
		interrupt()
		return len(p), nil
	})}
	script := source{reader: strings.NewReader(insert + "; DELETE FROM t")}
	err := runStatements(ctx, std, settings{format: output.CSV, keepGoing: true}, []source{script})
	if !errors.Is(err, statusFailed) || !strings.Contains(stderr.String(), "is committed") {
		t.Errorf("got %v and %q", err, &stderr)
	}
	expectRowCount(t, "100000")
}
