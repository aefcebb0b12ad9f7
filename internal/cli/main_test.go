package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
)

// runAsEider makes the test binary act as the program, for tests that need a process.
const runAsEider = "EIDER_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(runAsEider) != "" {
		os.Exit(Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// isolate moves the test to an empty folder, away from the user's lake, cache and history.
func isolate(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	home := t.TempDir()
	for _, name := range []string{"HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_STATE_HOME"} {
		t.Setenv(name, home)
	}
	for _, name := range []string{"EIDER_LAKE", "EIDER_CATALOG", "EIDER_WAREHOUSE"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o600))
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

type outcome struct {
	status         int
	stdout, stderr string
}

func eider(stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	status := Main(args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// expect compares standard output exactly. Standard error must hold each of
// the messages once, or be empty if there are none.
func (o outcome) expect(t *testing.T, status int, stdout string, messages ...string) {
	t.Helper()
	matches := o.status == status && o.stdout == stdout && (len(messages) > 0 || o.stderr == "")
	for _, message := range messages {
		matches = matches && strings.Count(o.stderr, message) == 1
	}
	if !matches {
		t.Errorf("got status %d, output %q and errors %q\nwant status %d, output %q and errors with %q",
			o.status, o.stdout, o.stderr, status, stdout, messages)
	}
}

func expectRowCount(t *testing.T, want string) {
	t.Helper()
	eider("", "--format=csv", "-c", "SELECT count(*) AS n FROM t").expect(t, 0, "n\n"+want+"\n")
}

func TestVersion(t *testing.T) {
	if o := eider("", "--version"); o.status != 0 || !strings.HasPrefix(o.stdout, "eider "+engine.Version+" (DuckDB v") {
		t.Errorf("got %+v", o)
	}
}

func TestWrongCallRunsNothing(t *testing.T) {
	isolate(t)
	writeFile(t, "plain", "")
	for message, args := range map[string][]string{
		"did you mean --version?": {"version"},
		"unknown flag: --nope":    {"--nope"},
		`unknown format "xml"`:    {"--format", "xml"},
		"absent.sql":              {"-f", "absent.sql"},
		"is a folder":             {"-f", "."},
		"the name is empty":       {"-f", ""},
		"from 1 to 4096":          {"--threads", "0"},
		`"99999999999" for`:       {"--threads", "99999999999"},
		"a file, not a folder":    {"--cache-dir", "plain"},
		"--cache-size":            {"--cache-size", "lots"},
		"plenty":                  {"--memory-limit", "plenty"},
		"--lake is empty":         {"--lake", ""},
		"did you mean demo?":      {"dmeo"},
		"give SQL with -c":        {"SELECT 1"},
		"needs an argument: 'c' ": {"-c"},
	} {
		eider("", append([]string{"-c", "CREATE TABLE t (i INTEGER)"}, args...)...).expect(t, 2, "", message)
	}
	if exists("lake") {
		t.Error("a statement ran")
	}
}

func TestFlagsOverruleTheEnvironment(t *testing.T) {
	isolate(t)
	const create = "CREATE TABLE t (i INTEGER)"
	t.Setenv("EIDER_LAKE", "variable")
	eider(create).expect(t, 0, "")
	eider(create, "--lake", "flag").expect(t, 0, "")

	t.Setenv("EIDER_CATALOG", "sqlite:other.db")
	t.Setenv("EIDER_WAREHOUSE", "warehouse")
	eider(create).expect(t, 0, "")
	for _, path := range []string{"variable/default/t", "flag/default/t", "other.db", "warehouse/default/t"} {
		if !exists(path) {
			t.Errorf("%s is missing", path)
		}
	}
	eider("DROP TABLE t").expect(t, 0, "")
	eider("FROM t", "--lake", "flag", "--format=csv").expect(t, 0, "i\n")
}

func TestEngineFlags(t *testing.T) {
	isolate(t)
	eider("SELECT current_setting('threads') AS n, current_setting('memory_limit') AS m",
		"--format=csv", "--threads=3", "--memory-limit=512MiB").expect(t, 0, "n,m\n3,512.0 MiB\n")
}

func TestUnknownOutcomeHasItsOwnStatus(t *testing.T) {
	if status := statusOf(fmt.Errorf("insert: %w", failure.OutcomeUnknown.Errorf("timeout"))); status != 3 {
		t.Errorf("got %d", status)
	}
}
