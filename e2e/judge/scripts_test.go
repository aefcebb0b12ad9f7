package judge

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/testenv"
)

// aboutLakes are the scripts whose plain statements only set a scene. Those, and statements of many rows, are left to the full run.
var aboutLakes = []string{"access", "adopted", "clones", "copy_into", "geometry", "history", "isolation", "lakes", "loads", "maintenance", "publish", "replace", "streams", "tasks", "views"}

// TestScripts judges the statements of the script tests. Their recorded results play no part,
// so each script runs in one session, whichever sessions it names.
func TestScripts(t *testing.T) {
	var n tally
	scripts, heard := findScripts(t), 0
	for _, script := range scripts {
		name := strings.TrimSuffix(filepath.Base(script), ".sql")
		t.Run(name, func(t *testing.T) {
			if heard++; slices.Contains(aboutLakes, name) {
				testenv.FullOnly(t)
			}
			text, err := os.ReadFile(script)
			if err != nil {
				t.Fatal(err)
			}
			t.Chdir(t.TempDir())
			newCourt(t, &n).judgeScript(t, string(text))
		})
	}
	if t.Log(n); heard == len(scripts) && n.answered < testenv.Scale(250, 400) {
		t.Errorf("too little was compared: %v", n)
	}
}

func findScripts(t *testing.T) (scripts []string) {
	err := filepath.WalkDir("../../internal", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".sql" && filepath.Base(filepath.Dir(path)) == "testdata" {
			scripts = append(scripts, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return scripts
}

var (
	fileLine = regexp.MustCompile(`^-- file (\S+): (.*)`)
	// written finds the name of the table or view that a statement fills or changes.
	written = regexp.MustCompile(`^(?:WITH .*\) )?(?:INSERT (?:OR \w+ )?INTO|UPDATE|DELETE FROM|MERGE INTO|TRUNCATE|ALTER TABLE|CREATE (?:OR REPLACE )?(?:TABLE|VIEW)(?: IF NOT EXISTS)?) ((?:[\w.]|"[^"]*")+)`)
)

func (c *court) judgeScript(t *testing.T, script string) {
	var sql string
	var tables []string
	for i, line := range strings.Split(script, "\n") {
		if file := fileLine.FindStringSubmatch(line); file != nil {
			save(t, file[1], strings.ReplaceAll(file[2], "⏎", "\n"))
		}
		if strings.HasPrefix(line, "--") {
			continue
		}
		sql += line + "\n"
		statement, complete := strings.CutSuffix(strings.TrimSpace(sql), ";")
		if !complete {
			continue
		}
		sql = ""

		var table string
		if name := written.FindStringSubmatch(statement); name != nil && !strings.Contains(statement, "RENAME TO") {
			table = name[1]
		}
		switch {
		case lakeOnly.MatchString(statement), ownMeaning.MatchString(statement), makesMoreRows(statement, testenv.Scale(1000, 1e9)):
			c.leftOut++
		case relayout.MatchString(statement):
			c.leftOut++
			c.outside.ask(statement)
			c.inside.ask(statement)
		default:
			if disagreement, _ := c.judge(statement, table); disagreement != "" {
				if t.Errorf("line %d: %s%s", i+1, statement, disagreement); table != "" && c.compareTable(table) != "" {
					return // What follows would only repeat it.
				}
			}
			if table != "" && !strings.Contains(statement, " VIEW ") && !slices.Contains(tables, table) {
				tables = append(tables, table)
			}
		}
	}
	// This finds what a failed statement, a ROLLBACK or an EXECUTE has left behind.
	for _, table := range tables {
		if disagreement := c.compareTable(table); disagreement != "" {
			t.Errorf("at the end:%s", disagreement)
		}
	}
}

var rowCount = regexp.MustCompile(`\brange\((\d+)\)`)

func makesMoreRows(statement string, limit int) bool {
	return slices.ContainsFunc(rowCount.FindAllStringSubmatch(statement, -1), func(match []string) bool {
		rows, _ := strconv.Atoi(match[1])
		return rows > limit
	})
}

func save(t *testing.T, name, text string) {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}
