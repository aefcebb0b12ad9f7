package cli

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	prompt = "lake.default> "
	ctrlC  = "\x03"
	ctrlD  = "\x04"
	up     = "\x1b[A"
	left   = "\x1b[D"
)

// terminal runs the shell on a pseudo-terminal that answers no query.
type terminal struct {
	t        *testing.T
	process  *exec.Cmd
	keyboard *os.File
	// shown is everything printed; expect has matched it up to seen.
	shown string
	seen  int
}

func startShell(t *testing.T, termName string, args ...string) *terminal {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)
	t.Cleanup(func() { keyboard.Close() })
	check(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	check(t, unix.IoctlSetWinsize(int(keyboard.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 100}))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	check(t, err)
	device, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)
	defer device.Close()

	process := command(t, append(args, "--format=jsonl")...)
	process.Env = append(process.Env, "TERM="+termName, "INPUTRC="+os.DevNull)
	process.Stdin, process.Stdout, process.Stderr = device, device, device
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	check(t, process.Start())
	term := &terminal{t: t, process: process, keyboard: keyboard}
	term.expect(prompt)
	return term
}

// send types keys, and then waits for each text in turn.
func (term *terminal) send(keys string, texts ...string) {
	term.t.Helper()
	_, err := term.keyboard.WriteString(keys)
	check(term.t, err)
	for _, text := range texts {
		term.expect(text)
	}
}

func (term *terminal) expect(text string) {
	term.t.Helper()
	for buffer := make([]byte, 4096); !strings.Contains(term.shown[term.seen:], text); {
		n, err := term.keyboard.Read(buffer)
		if err != nil {
			term.t.Fatalf("%q never came; the last output was %q", text, term.shown[max(0, len(term.shown)-2000):])
		}
		term.shown += string(buffer[:n])
	}
	term.seen += strings.Index(term.shown[term.seen:], text) + len(text)
}

func (term *terminal) expectExit(status int) {
	term.t.Helper()
	go io.Copy(io.Discard, term.keyboard) //nolint:errcheck // It ends with an error when the terminal closes.
	if err := term.process.Wait(); term.process.ProcessState.ExitCode() != status {
		term.t.Errorf("ended with %v, want status %d", err, status)
	}
}

func TestShellOnEachTerminal(t *testing.T) {
	for _, termName := range []string{"xterm", "dumb"} {
		t.Run(termName, func(t *testing.T) {
			isolate(t)
			term := startShell(t, termName)
			term.send("CREATE TABLE t AS\rSELECT 'é;\r語' AS s;\r", `{"Count":1}`, prompt)
			term.send("FROM absent;\r", "Error: ", prompt)
			term.send("FROM t; SELECT 2 AS b;\r.tables\r", `{"s":"é;\n語"}`, `{"b":2}`, `{"name":"t"}`, prompt)
			term.send(".nope\r", "unknown command", prompt)
			term.send("\\dt\r", "unknown command", prompt)
			term.send("eider log t\r", "in another terminal", prompt)
			term.send(".format csv\r.timer on\rSELECT 3 AS c;\r", "c\r\n3\r\n", "Time: ", prompt)
			term.send("BEGIN; DELETE FROM t;\r", "lake.default*> ")
			term.send(ctrlD, "rolled back")
			term.expectExit(0)
			expectRowCount(t, "1")
			if termName == "dumb" && strings.Contains(term.shown, "\x1b") {
				t.Errorf("escape sequences in %q", term.shown)
			}
		})
	}
}

func TestShellCommandsOnTables(t *testing.T) {
	isolate(t)
	check(t, os.WriteFile("Two Steps.sql", []byte("CREATE TABLE t AS SELECT 1 AS n;\nINSERT INTO t VALUES (2), (3);\nFROM absent;\nDELETE FROM t;"), 0o666))
	term := startShell(t, "dumb")
	term.send(".read Two Steps.sql\r", `{"Count":2}`, "Two Steps.sql:3: ", "was not run", prompt)
	term.send(".schema t\r", "CREATE TABLE", prompt)
	term.send(".log t;\r", "append", prompt)
	term.send(".undo\r", "needs a name", prompt)
	term.send(".UNDO t\r", "+2 rows", "CALL set_current_snapshot('t', ", prompt)
	term.send(ctrlD)
	term.expectExit(0)
	expectRowCount(t, "1")
}

func TestCtrlCDropsWhatIsTyped(t *testing.T) {
	for termName, echo := range map[string]string{"xterm": "unfinished", "dumb": "...> "} {
		isolate(t)
		term := startShell(t, termName)
		term.send("SELECT 'unfinished\r", echo)
		term.send(ctrlC, "^C", prompt)
		term.send("SELECT 1 AS a;\r", `{"a":1}`, prompt)
		term.send("quit\r")
		term.expectExit(0)
	}
}

func TestCtrlCCancelsAStatementAndErasesProgress(t *testing.T) {
	isolate(t)
	eider("CREATE TABLE t (i INTEGER)").expect(t, 0, "")
	term := startShell(t, "xterm")
	term.send(endlessInsert+" INSERT INTO t VALUES (1);\r", " s  ")
	term.send(ctrlC, "\r"+eraseToLineEnd+"Error: ", prompt)
	term.send("SELECT count(*) AS n FROM t;\r", `{"n":0}`, prompt)
	term.send("exit\r")
	term.expectExit(0)
}

func TestEditing(t *testing.T) {
	isolate(t)
	eider("CREATE TABLE sightings AS SELECT 4 AS flock_size, 5 AS größe", "--format=csv").expect(t, 0, "Count\n1\n")
	term := startShell(t, "xterm")
	term.send("sele\t * from sight\t where floc\t + grö\t = 9;\r", `{"flock_size":4,"größe":5}`, prompt)
	term.send("CREATE SCHEMA coast; CREATE TABLE coast.nests AS SELECT 6 AS eggs;\r", `{"Count":1}`, prompt)
	term.send("from coas\t n where n.eg\t = 6;\r", `{"eggs":6}`, prompt)
	term.send("SELECT 'xy' AS a;"+strings.Repeat(left, 8)+"語e\u0301!\r", `{"a":"x語`+"e\u0301"+`!y"}`, prompt)
	term.send("SELECT 1\rAS a;"+up+"\x05+ 1\r", `{"a":2}`, prompt)
	term.send("\x1b[200~SELECT\t1 AS a;\r.format csv\rSELECT 2\rAS b;\x1b[201~\r", `{"a":1}`, "b\r\n2\r\n", prompt)
	term.send(".quit\r")
	term.expectExit(0)
}

func TestHistoryOutlivesTheShell(t *testing.T) {
	isolate(t)
	term := startShell(t, "xterm")
	term.send("SELECT 6 *\r7 AS a;\r", `{"a":42}`, prompt)
	term.send("SET s3_secret_access_key = 'hidden'; SELECT 1 AS b;\r", `{"b":1}`, prompt)
	term.send(ctrlD)
	term.expectExit(0)

	term = startShell(t, "xterm")
	term.send(up+"\r", `{"a":42}`, prompt)
	term.send(ctrlD)
	term.expectExit(0)
	history, err := os.ReadFile(filepath.Join(os.Getenv("XDG_STATE_HOME"), "eider", "history"))
	if err != nil || strings.Contains(string(history), "hidden") {
		t.Errorf("history %q, %v", history, err)
	}
}

func TestTerminationRestoresTheTerminal(t *testing.T) {
	isolate(t)
	term := startShell(t, "xterm")
	check(t, term.process.Process.Signal(syscall.SIGTERM))
	term.expectExit(1)
	modes, err := unix.IoctlGetTermios(int(term.keyboard.Fd()), unix.TCGETS)
	if check(t, err); modes.Lflag&unix.ECHO == 0 {
		t.Error("the terminal is still raw")
	}
}

func TestHelpOutputAndEdit(t *testing.T) {
	isolate(t)
	t.Setenv("VISUAL", "sed -i s/41/42/")
	term := startShell(t, "dumb")
	term.send(".help Copy Into\r", "COPY INTO (docs/reference/pipelines.md)", "COPY INTO orders FROM", "(docs/reference/loading.md)", prompt)
	term.send(".help topics\r", "docs/reference/procedures.md", "expire_snapshots", prompt)
	term.send(".help ducklake_\r", "these come close", "ducklake_snapshots", prompt)
	term.send(".help levitate\r", `there is no help on "levitate"`, prompt)
	term.send("SELECT 41 AS a, NULL AS long;\r", `"a":41`, prompt)
	term.send(".format vertical\r.output My Rows.txt\r.edit\r.output\rSELECT 7 AS b;\r", "b: 7", prompt)
	term.send(ctrlD)
	term.expectExit(0)
	if got, err := os.ReadFile("My Rows.txt"); string(got) != "-- row 1\n   a: 42\nlong: NULL\n" {
		t.Errorf("the file has %q: %v", got, err)
	}
}

func TestTabCompletesProceduresAndPaths(t *testing.T) {
	isolate(t)
	check(t, os.Mkdir("raw data", 0o777))
	writeFile(t, "raw data/day one.csv", "n\n5\n")
	term := startShell(t, "xterm")
	term.send("FROM 'raw\t\t';\r", `{"n":5}`, prompt)
	term.send("CALL publ\t('b');\r", "has a branch b", prompt)
	term.send(ctrlD)
	term.expectExit(0)
}
