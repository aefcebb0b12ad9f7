package e2e

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/docs"
	"github.com/eider-lake/eider/internal/exec/convert"
	"github.com/eider-lake/eider/internal/exec/proc"
	"github.com/eider-lake/eider/internal/syntax"
)

// manualPage is a Markdown file. docs/internals/testing.md says how its examples are written.
type manualPage struct {
	path   string // from the repository's root
	lines  []string
	prose  string // all but the blocks
	blocks []manualBlock
}

// manualBlock is a fenced block, such as one that opens with "```sql fails".
type manualBlock struct {
	language, mark, text string
	first, end           int // the lines of its text
}

func (b manualBlock) isExample() bool { return b.language == "sql" || b.language == "sh" }

func readFile(t *testing.T, pathFromRoot string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", pathFromRoot))
	check(t, err)
	return string(text)
}

func readManual(t *testing.T) (pages []manualPage) {
	paths := []string{"README.md", "CHANGELOG.md"}
	check(t, fs.WalkDir(os.DirFS(".."), "docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			paths = append(paths, path)
		}
		return err
	}))
	for _, path := range paths {
		page := manualPage{path: path, lines: slices.Collect(strings.Lines(readFile(t, path)))}
		var open *manualBlock
		for i, line := range page.lines {
			switch info, isFence := strings.CutPrefix(line, "```"); {
			case isFence && open == nil:
				open = &manualBlock{first: i + 1}
				open.language, open.mark, _ = strings.Cut(strings.TrimSpace(info), " ")
			case isFence:
				open.end, open.text = i, strings.Join(page.lines[open.first:i], "")
				page.blocks, open = append(page.blocks, *open), nil
			case open == nil:
				page.prose += line
			}
		}
		if open != nil {
			t.Fatalf("%s:%d: the block is not closed", path, open.first)
		}
		pages = append(pages, page)
	}
	return pages
}

// anchors returns the names that GitHub gives to the page's headings.
func (p manualPage) anchors() (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN_ -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(p.prose, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestManualLinks(t *testing.T) {
	pages, anchors, inREADME := readManual(t), map[string][]string{}, map[string]bool{"README.md": true}
	for _, page := range pages {
		anchors[page.path] = page.anchors()
	}
	code, link := regexp.MustCompile("`[^`\n]*`"), regexp.MustCompile(`]\(([^)#]*)#?([^)]*)\)`)
	for _, page := range pages {
		for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(page.prose, ""), -1) {
			target, anchor := filepath.Join(filepath.Dir(page.path), found[1]), found[2]
			if strings.HasPrefix(found[1], "https://") {
				continue
			} else if found[1] == "" {
				target = page.path
			}
			if _, err := os.Stat(filepath.Join("..", target)); err != nil || anchor != "" && !slices.Contains(anchors[target], anchor) {
				t.Errorf("%s: the link %s leads nowhere", page.path, found[0][1:])
			}
			inREADME[target] = inREADME[target] || page.path == "README.md"
		}
	}
	for _, page := range pages {
		if !inREADME[page.path] {
			t.Errorf("the README does not list %s", page.path)
		}
	}
}

func splitStatements(script string) (statements []string) {
	for s := syntax.NewScript(strings.NewReader(script)); ; {
		statement, err := s.Next()
		if err != nil { // A string ends only with io.EOF.
			return statements
		}
		statements = append(statements, statement)
	}
}

func parseStatement(text string) (syntax.Statement, error) {
	tokens, err := syntax.Tokenize(text)
	if err != nil {
		return nil, err
	}
	return syntax.Parse(tokens)
}

// namesInSource returns what the first group of a pattern matches in some Go files, for lists that no package exports.
func namesInSource(t *testing.T, pattern string, pathsFromRoot ...string) (names []string) {
	t.Helper()
	for _, path := range pathsFromRoot {
		found := regexp.MustCompile(pattern).FindAllStringSubmatch(readFile(t, path), -1)
		if found == nil {
			t.Fatalf("nothing in %s matches %s any more", path, pattern)
		}
		for _, match := range found {
			names = append(names, match[1])
		}
	}
	return names
}

func TestManualHasAnEntryForEveryStatement(t *testing.T) {
	// These stand for statements that are refused, and for the interface of the pipelines' statements.
	shown := map[string]bool{"CreateOther": true, "Foreign": true, "Pipeline": true}
	for _, page := range readManual(t) {
		for _, block := range page.blocks {
			if block.language != "sql" || !strings.HasPrefix(page.path, "docs/reference/") {
				continue
			}
			for _, text := range splitStatements(block.text) {
				statement, err := parseStatement(text)
				if statement == nil || err != nil {
					continue
				}
				shown[reflect.TypeOf(statement).Elem().Name()] = true
				if access, is := statement.(*syntax.Access); is {
					shown[access.Verb] = true
				}
				if words := strings.Fields(strings.NewReplacer("OR REPLACE ", "", "ICEBERG ", "").Replace(text)); !hasEntryFor(words) {
					t.Errorf("%s:%d: .help has no entry for the first words of %s", page.path, block.first, text)
				}
			}
		}
	}
	for _, kind := range slices.Concat(
		namesInSource(t, `\*syntax\.(\w+)[:,)]`, "internal/engine/dispatch.go"),
		namesInSource(t, `(\w+) struct \{\s+pipeline\n`, "internal/syntax/pipeline.go"),
		namesInSource(t, `"((?:create|drop|set|unset|show|reset)_[a-z]+)"`, "internal/syntax/access.go", "internal/syntax/policy.go"),
	) {
		if !shown[kind] {
			t.Errorf("the reference has no example of the statement %s", kind)
		}
	}
}

// hasEntry reports whether an entry has just this name, and not only one like it.
func hasEntry(name string) bool {
	text, _ := docs.Help(name)
	heading, _, _ := strings.Cut(text, " (docs/")
	return slices.ContainsFunc(strings.Split(heading, ", "), func(n string) bool { return strings.EqualFold(strings.TrimPrefix(n, "eider "), name) })
}

func hasEntryFor(words []string) bool {
	for n := 1; n <= min(4, len(words)); n++ {
		if hasEntry(strings.Join(words[:n], " ")) {
			return true
		}
	}
	return false
}

func TestManualHasAnEntryForEveryFunction(t *testing.T) {
	for _, name := range slices.Concat(
		slices.Collect(maps.Keys(proc.BuiltIn())),
		slices.Collect(maps.Keys(convert.Procedures(nil))),
		namesInSource(t, `(?m)^\t"(\w+)": +\{`, "internal/exec/report/functions.go"),
		[]string{"read_avro", "read_xlsx", "iceberg_bucket", "iceberg_truncate"},
	) {
		if !hasEntry(name) {
			t.Errorf("the reference has no entry for %s", name)
		}
	}
}

func TestManualHasEveryCommandAndFlag(t *testing.T) {
	check(t, dependOnSources())
	usage := func(command ...string) string {
		text, err := exec.CommandContext(t.Context(), builtBinary, append(command, "--help")...).Output()
		check(t, err)
		return string(text)
	}
	flag, general := regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z0-9-]+)`), readFile(t, "docs/reference/command-line.md")
	expectFlags := func(usage, reference string) {
		for _, found := range flag.FindAllStringSubmatch(usage, -1) {
			if !regexp.MustCompile(found[1] + `[^a-z-]`).MatchString(reference) {
				t.Errorf("the reference lacks the flag %s of %.30q", found[1], usage)
			}
		}
	}
	expectFlags(usage(), general)
	_, list, _ := strings.Cut(usage(), "Available Commands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	if !strings.Contains(list, "maintain") {
		t.Fatalf("--help lists these commands: %q", list)
	}
	for line := range strings.Lines(list) {
		if command := strings.Fields(line)[0]; command != "help" {
			entry, err := docs.Help("eider " + command)
			check(t, err)
			expectFlags(usage(command), entry+general)
		}
	}
}

func TestManualEntryAsPlainText(t *testing.T) {
	text, err := docs.Help("Alter  TABLE")
	check(t, err)
	for _, want := range []string{
		"ALTER TABLE (docs/reference/tables.md)\n\n    ALTER TABLE trips ADD COLUMN",
		"\n  Columns\n      `ADD COLUMN c type [DEFAULT x] [FIRST | AFTER d]`",
		"(docs/reference/engines.md)",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the entry lacks %q", want)
		}
	}
	if leftover := regexp.MustCompile("(?m)```|\\]\\(|^.{101}").FindString(text); leftover != "" {
		t.Errorf("the entry has markup or a long line: %s", leftover)
	}
}
