package e2e

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/testenv"
)

var updateManual = flag.Bool("update", false, "write the real output of the manual's examples into its pages")

// volatile matches what differs from run to run: times with a zone, ids, sizes, and the padding around them.
var volatile = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|\+00)|[0-9a-f]{8}[0-9a-f…-]*|[\d.,]+ [kMG]?B\b|[ ─]+`)

func sameOutput(shown, printed string) bool {
	mask := func(text string) string { return volatile.ReplaceAllString(strings.TrimSpace(text), " ") }
	return slices.Equal(strings.Fields(mask(shown)), strings.Fields(mask(printed)))
}

func TestManualExamples(t *testing.T) {
	check(t, dependOnSources())
	for _, page := range readManual(t) {
		if slices.ContainsFunc(page.blocks, manualBlock.isExample) {
			t.Run(strings.TrimSuffix(strings.TrimPrefix(page.path, "docs/"), ".md"), func(t *testing.T) {
				t.Parallel()
				runPage(t, page)
			})
		}
	}
}

func runPage(t *testing.T, page manualPage) {
	d, lines := newDesk(t), slices.Clone(page.lines)
	defer func() { // This also runs if a missing peer skips the rest of the page.
		if !slices.Equal(lines, page.lines) {
			check(t, os.WriteFile(filepath.Join("..", page.path), []byte(strings.Join(lines, "")), 0o644))
		}
	}()
	if strings.Contains(page.prose, "[sample tables](") {
		_, err := d.sql(readFile(t, "examples/sample.sql"))
		check(t, err)
	}
	for i, block := range page.blocks {
		place := fmt.Sprintf("%s:%d", page.path, block.first)
		if block.language == "output" && (i == 0 || !page.blocks[i-1].isExample() || page.blocks[i-1].notRun()) {
			t.Errorf("%s: this is the output of nothing that is run", place)
		}
		if !block.isExample() {
			continue
		}
		printed, err := d.run(block)
		if (err != nil) != (block.mark == "fails") {
			t.Fatalf("%s: got the error %v from\n%s\n%s", place, err, block.text, printed)
		}
		if i+1 == len(page.blocks) || page.blocks[i+1].language != "output" {
			continue
		}
		if shown := page.blocks[i+1]; !sameOutput(shown.text, printed) && *updateManual {
			clear(lines[shown.first:shown.end])
			lines[shown.first-1] += strings.TrimRight(printed, "\n") + "\n"
		} else if !sameOutput(shown.text, printed) {
			t.Errorf("%s: the page shows\n%sbut the example printed\n%s", place, shown.text, printed)
		}
	}
}

func (b manualBlock) notRun() bool { return strings.HasPrefix(b.mark, "not-run: ") }

// desk is where a reader follows one page: an empty folder, a terminal, and one session of eider.
type desk struct {
	t        *testing.T
	ctx      context.Context
	dir      string
	env      []string
	standIns [][2]string // what the page says, and what stands in for it here
	session  *exec.Cmd
	input    io.WriteCloser
	output   *bufio.Reader
}

func newDesk(t *testing.T) *desk {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	home := t.TempDir()
	d := &desk{t: t, ctx: ctx, dir: t.TempDir()}
	d.env = []string{"PATH=" + filepath.Dir(builtBinary) + ":" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home, "TZ=UTC", "LC_ALL=C.UTF-8", "AWS_EC2_METADATA_DISABLED=true"}
	d.standIns = [][2]string{{"/srv/work", d.dir}}
	t.Cleanup(d.endSession)
	return d
}

// manualPeers gives the real thing for each address or program that an example may name.
var manualPeers = map[string]func(*desk) string{
	"s3://bucket": func(d *desk) string {
		s3 := testenv.NewS3(d.t)
		d.setEnv(append(d.env, "AWS_ENDPOINT_URL="+s3.Endpoint, "AWS_REGION="+s3.Region, "AWS_ACCESS_KEY_ID="+s3.AccessKey, "AWS_SECRET_ACCESS_KEY="+s3.SecretKey))
		return s3.URL()
	},
	"postgres://etl@db/shop":       newDatabase,
	"postgres://eider@db/lake":     newDatabase,
	"postgres://eider@db/restored": newDatabase,
	"kafka://broker:9092/clicks": func(d *desk) string {
		topic := testenv.NewTopic(d.t, 1)
		topic.Send(0, `{"id": 1, "kind": "view"}`, `{"id": 2, "kind": "buy"}`, `{"id": "three", "kind": "view"}`)
		return topic.Address
	},
	"psql ":    func(d *desk) string { return testenv.Psql(d.t) + " -X " },
	"pg_dump ": func(d *desk) string { return filepath.Join(filepath.Dir(testenv.Psql(d.t)), "pg_dump ") },
}

func newDatabase(d *desk) string { return testenv.NewSource(d.t).Address }

var exampleAddress = regexp.MustCompile(`\w+://[^\s'"]*`)

// run returns what an example printed, in the page's own names.
func (d *desk) run(b manualBlock) (printed string, err error) {
	if b.notRun() {
		return "", d.parse(b)
	}
	for name, provide := range manualPeers {
		if strings.Contains(b.text, name) && !slices.ContainsFunc(d.standIns, func(s [2]string) bool { return s[0] == name }) {
			d.standIns = append(d.standIns, [2]string{name, provide(d)})
		}
	}
	for _, address := range exampleAddress.FindAllString(b.text, -1) {
		if !slices.ContainsFunc(d.standIns, func(s [2]string) bool {
			return strings.HasPrefix(address, s[0]) || strings.Contains(address, "127.0.0.1:"+s[0])
		}) {
			d.t.Fatalf("nothing stands in for %s, so the example must be marked not-run", address)
		}
	}
	switch text := d.translate(b.text, 0, 1); {
	case b.mark == "background":
		printed, err = d.serve(text)
	case b.mark != "" && b.mark != "fails":
		d.t.Fatalf("line %d: %q is no mark", b.first, b.mark)
	case b.language == "sql":
		printed, err = d.sql(text)
	default:
		printed, err = d.shell(text)
	}
	return d.translate(printed, 1, 0), err
}

// translate exchanges whole words only, since a port's number may occur inside an id.
func (d *desk) translate(text string, from, to int) string {
	for _, s := range d.standIns {
		pattern := regexp.QuoteMeta(s[from])
		if strings.Trim(s[from], "0123456789") == "" {
			pattern = `\b` + pattern + `\b`
		}
		text = regexp.MustCompile(pattern).ReplaceAllLiteralString(text, s[to])
	}
	return text
}

// parse checks as much as can be checked of an example that cannot be run.
func (d *desk) parse(b manualBlock) error {
	if b.language == "sh" {
		return d.command("bash", "-n", "-c", b.text).Run()
	}
	for _, statement := range splitStatements(b.text) {
		if _, err := parseStatement(statement); err != nil {
			return err
		}
	}
	return nil
}

func (d *desk) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(d.ctx, program, args...)
	command.Dir, command.Env = d.dir, d.env
	return command
}

// setEnv ends the session if the variables have changed, so that the next one sees them.
func (d *desk) setEnv(env []string) {
	own := func(env []string) []string {
		return slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(env), regexp.MustCompile(`^(_|PWD|OLDPWD|SHLVL)=|^$`).MatchString)))
	}
	if !slices.Equal(own(env), own(d.env)) {
		d.endSession()
		d.env = own(env)
	}
}

// shell runs commands up to the first that fails, and keeps the variables that they export.
func (d *desk) shell(script string) (string, error) {
	exported := filepath.Join(d.t.TempDir(), "env")
	printed, err := d.command("bash", "-e", "-o", "pipefail", "-c", script+`env -0 >"$0"`, exported).CombinedOutput()
	if env, readErr := os.ReadFile(exported); readErr == nil {
		d.setEnv(strings.Split(string(env), "\x00"))
	}
	return string(printed), err
}

// serve starts eider serve on free ports, which stand in for 8181 and 5433 until the end of the page.
func (d *desk) serve(line string) (printed string, err error) {
	ports := []string{"8181"}
	if strings.Contains(line, ":5433") {
		ports = append(ports, "5433")
	}
	server := d.command("bash", "-c", "exec "+strings.ReplaceAll(strings.TrimSpace(line), ":5433", ":0")+" --listen 127.0.0.1:0")
	var log strings.Builder
	server.Stderr = &log
	stdout, err := server.StdoutPipe()
	check(d.t, err)
	check(d.t, server.Start())
	d.t.Cleanup(func() { _ = server.Wait() }) // The end of the test has killed it.
	greetings := bufio.NewReader(stdout)
	for _, port := range ports {
		greeting, err := greetings.ReadString('\n')
		if err != nil {
			err = server.Wait()
			return log.String(), fmt.Errorf("the server ended: %w", err)
		}
		d.standIns = append(d.standIns, [2]string{port, regexp.MustCompile(`127\.0\.0\.1:(\d+)`).FindStringSubmatch(greeting)[1]})
		printed += greeting
	}
	return printed, nil
}

// sql runs statements in the page's session, and returns what the last one printed. Only that one may fail.
func (d *desk) sql(script string) (printed string, err error) {
	if d.session == nil {
		d.session = d.command(builtBinary, "--keep-going")
		d.input, err = d.session.StdinPipe()
		check(d.t, err)
		stdout, err := d.session.StdoutPipe()
		check(d.t, err)
		d.session.Stderr, d.output = d.session.Stdout, bufio.NewReader(stdout)
		check(d.t, d.session.Start())
	}
	for _, statement := range splitStatements(script) {
		if err != nil {
			d.t.Fatalf("%v\n%s", err, printed)
		}
		printed, err = d.statement(statement)
	}
	return printed, err
}

var scriptError = regexp.MustCompile(`^Error: stdin:\d+: `)

func (d *desk) statement(text string) (printed string, failed error) {
	const end = "end of the statement\n" // Columns of these names are printed as a plan is, with no box.
	_, err := fmt.Fprintf(d.input, "%s\n;SELECT '' AS explain_key, '%s' AS explain_value;\n", text, end)
	check(d.t, err)
	for {
		line, err := d.output.ReadString('\n')
		switch {
		case err != nil:
			d.t.Fatalf("the session ended at %s\n%s", text, printed)
		case line == end:
			return printed, failed
		case scriptError.MatchString(line) && failed != nil:
			d.t.Fatalf("%s has failed a transaction, which no example may do\n%s", text, printed)
		case scriptError.MatchString(line):
			line, failed = scriptError.ReplaceAllString(line, "Error: "), fmt.Errorf("%s has failed", text)
		}
		printed += line
	}
}

func (d *desk) endSession() {
	if d.session != nil {
		_ = d.input.Close()
		_ = d.session.Wait() // Its status only repeats the failures that the examples have shown.
		d.session = nil
	}
}
