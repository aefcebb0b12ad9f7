package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/eider-lake/eider/internal/testenv"
)

// pyiceberg is a running testdata/pyiceberg_peer.py, whose functions it calls.
type pyiceberg struct {
	t        *testing.T
	requests *json.Encoder
	answers  *json.Decoder
}

type arguments map[string]string

func startPyiceberg(t *testing.T) pyiceberg {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Python(t), "testdata/pyiceberg_peer.py")
	// An empty home keeps the user's .pyiceberg.yaml out.
	cmd.Env, cmd.Stderr = append(os.Environ(), "HOME="+t.TempDir()), os.Stderr
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return pyiceberg{t, json.NewEncoder(stdin), json.NewDecoder(stdout)}
}

func (p pyiceberg) in(t *testing.T) pyiceberg {
	p.t = t
	return p
}

func (p pyiceberg) call(function string, args arguments) []string {
	p.t.Helper()
	check(p.t, p.requests.Encode(map[string]any{"call": function, "arguments": args}))
	var answer result
	check(p.t, p.answers.Decode(&answer))
	if answer.Error != "" {
		p.t.Fatalf("pyiceberg failed in %s(%v):\n%s", function, args, answer.Error)
	}
	return answer.lines()
}

// expect checks a query over the current snapshot of a metadata file, whose rows it knows as t.
func (p pyiceberg) expect(metadata, sql string, want ...string) {
	p.t.Helper()
	p.expectAt(metadata, "", sql, want...)
}

func (p pyiceberg) expectAt(metadata, snapshot, sql string, want ...string) {
	p.t.Helper()
	got := p.call("scan", arguments{"metadata": metadata, "snapshot": snapshot, "sql": sql})
	expectRows(p.t, "pyiceberg: "+sql, got, want)
}
