package cli

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/testenv"
)

// printed runs a command that must succeed.
func printed(t *testing.T, args ...string) string {
	t.Helper()
	o := eider("", args...)
	if o.status != 0 {
		t.Fatalf("eider %q: %+v", args, o)
	}
	return o.stdout
}

// lastLine runs statements, and returns the last line of their results.
func lastLine(t *testing.T, statements string) string {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(printed(t, "--format=csv", "-c", statements)), "\n")
	return strings.Trim(lines[len(lines)-1], `"`)
}

func decoded[T any](t *testing.T, args ...string) (value T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(printed(t, append(args, "--format=json")...)), &value))
	return value
}

var varying = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]{12}Z|\S+\.(avro|parquet|puffin|json)|\d{12,}|[\d.]+ k?B|eider \d[\d.]+`)

// expectText compares text, with each id, time, size, version and file name as _, and each run of spaces as one.
func expectText(t *testing.T, got, want string) {
	t.Helper()
	squeeze := func(text string) string {
		return strings.TrimSpace(regexp.MustCompile(` +`).ReplaceAllString(text, " "))
	}
	if got = varying.ReplaceAllString(got, "_"); squeeze(got) != squeeze(want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func onlyMatch(t *testing.T, pattern string) string {
	t.Helper()
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) != 1 {
		t.Fatalf("%s matches %q: %v", pattern, files, err)
	}
	return files[0]
}

// svgText returns the text of a picture, which must be well-formed and hold only shapes and text.
func svgText(t *testing.T, picture string) (text string) {
	t.Helper()
	for decoder := xml.NewDecoder(strings.NewReader(picture)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text
		}
		check(t, err)
		switch token := token.(type) {
		case xml.CharData:
			text += string(token)
		case xml.StartElement:
			if !strings.Contains(" svg style g title rect path text tspan ", " "+token.Name.Local+" ") {
				t.Errorf("the picture has a <%s>", token.Name.Local)
			}
		}
	}
}

const history = `CREATE TABLE t PARTITIONED BY (p) AS SELECT range AS n, range % 2 AS p FROM range(10);
	ALTER TABLE t CREATE TAG v1; SET commit_message = 'fix three'; UPDATE t SET n = 30 WHERE n = 3; RESET commit_message;
	ALTER TABLE t CREATE BRANCH b; INSERT INTO t.branch_b VALUES (11, 1), (12, 1); DELETE FROM t WHERE p = 0`

func TestLog(t *testing.T) {
	isolate(t)
	lastLine(t, history)
	const want = `
snapshot time operation rows files delete files writer refs message
* _ _ delete -5 rows -1 _ main
 _ _ append +2 rows +1 _ b
* _ _ overwrite +1 -1 rows +1 +1 _ fix three
* _ _ append +10 rows +2 _ tag v1`
	for _, name := range []string{"t", "LAKE.default.T", "lake/default/t", onlyMatch(t, "lake/default/t/metadata/00005-*")} {
		expectText(t, printed(t, "log", name), want)
	}
	expectText(t, printed(t, "log", "t.branch_b", "-n", "2", "--format", "table"), `
snapshot time operation rows files delete files writer refs message
 _ _ append +2 rows +1 _ b
* _ _ overwrite +1 -1 rows +1 +1 _ fix three`)
	expectText(t, printed(t, "log", "t", "-n1", "--format=jsonl"), `{"snapshot_id":_,"parent_id":_,"sequence_number":4,"time":"_","operation":"delete",`+
		`"added_rows":0,"removed_rows":5,"added_files":0,"removed_files":1,"added_delete_files":0,"removed_delete_files":0,"added_equality_deletes":0,`+
		`"writer":"_","branches":["main"],"tags":[],"on_main":true,"message":null}`)
	if got, want := strings.Fields(printed(t, "log", "t", "-n1", "--format=csv"))[1], lastLine(t, `SELECT snapshot_id FROM "t$refs" WHERE name = 'main'`); !strings.HasPrefix(got, want+",") {
		t.Errorf("got %s, want the snapshot %s", got, want)
	}
}

func TestLogCountsEachDeletedRowOnce(t *testing.T) {
	isolate(t)
	lastLine(t, `CREATE TABLE t WITH ('format-version' = '3') AS FROM range(10) r(n);
		DELETE FROM t WHERE n < 3; DELETE FROM t WHERE n < 5; DELETE FROM t WHERE n < 99`)
	log := decoded[[]struct {
		Removed int `json:"removed_rows"`
	}](t, "log", "t")
	if len(log) != 4 || log[0].Removed != 5 || log[1].Removed != 2 || log[2].Removed != 3 {
		t.Errorf("got %v, want 5, 2, 3 and 0 rows removed", log)
	}
}

func TestTree(t *testing.T) {
	isolate(t)
	lastLine(t, history)
	expectText(t, printed(t, "tree", "t"), `
lake.default.t, snapshot _: delete at _

metadata file _
└─ + manifest list _
   ├─ + manifest _  (1 file removed, 1 kept)
   │  ├─ - data _  (p=0, 5 rows, _)
   │  └─ = data _  (p=1, 5 rows, _)
   ├─ - manifest _  (rewritten, with 2 files)
   ├─ = delete manifest _  (1 file kept)
   │  └─ = position deletes _  (p=1, 1 delete, _)
   └─ = manifest _  (1 file kept)
      └─ = data _  (p=1, 1 row, _)

- 1 data file removed: 5 rows, _
= 2 data files kept: 6 rows, _
= 1 delete file kept: 1 delete, _`)

	first := printed(t, "tree", "t", "--snapshot", lastLine(t, `SELECT snapshot_id FROM "t$refs" WHERE name = 'v1'`))
	if !strings.Contains(first, "\n+ 2 data files added: 10 rows") || printed(t, "tree", "t", "--snapshot", "V1") != first || printed(t, "tree", "t.tag_v1") != first {
		t.Errorf("an id, a tag and t.tag_v1 must all give the first tree:\n%s", first)
	}

	tree := decoded[struct {
		Manifests []struct {
			Files []struct {
				Path, Change string
				Partition    struct{ P int }
				Rows         int
			}
		}
	}](t, "tree", "t", "--snapshot", "b")
	if f := tree.Manifests[0].Files[0]; len(tree.Manifests) != 4 || f.Change != "added" || f.Rows != 2 || f.Partition.P != 1 || !exists(f.Path) {
		t.Errorf("got %+v", tree)
	}

	eider("", "tree", "t", "--svg", "t.svg").expect(t, 0, "")
	picture, err := os.ReadFile("t.svg")
	check(t, err)
	if text := svgText(t, string(picture)); strings.Count(text, "= data 0") != 2 || strings.Count(text, "- data 0") != 1 || string(picture) != printed(t, "tree", "t", "--svg", "-") {
		t.Errorf("got the picture\n%s", picture)
	}
}

func TestLookingAtWhatIsNotThere(t *testing.T) {
	isolate(t)
	eider("", "log", "t").expect(t, 1, "", "table lake.default.t does not exist: there is no folder lake")
	eider("", "undo", "t").expect(t, 1, "", "table lake.default.t does not exist")
	eider("", "-c", "FROM t").expect(t, 1, "", "table lake.default.t does not exist: there is no folder lake; --lake names another")
	eider("", "maintain").expect(t, 0, "", "The catalog has no tables: there is no folder lake; --lake names another.")
	if exists("lake") {
		t.Error("looking made a lake")
	}
	lastLine(t, "CREATE TABLE t (n INTEGER); CREATE VIEW v AS FROM t")
	eider("", "log", "t").expect(t, 0, "The table has no snapshots.\n")
	eider("", "--lake", ".", "check", "t").expect(t, 1, "", "the folder . is no lake, but lake is")
	eider("", "log", "t", "--format=json").expect(t, 0, "[]\n")
	expectText(t, printed(t, "tree", "t"), "lake.default.t has no snapshot\n\nmetadata file _")
	svgText(t, printed(t, "tree", "t", "--svg=-"))
	eider("", "tree", "v").expect(t, 1, "", "is a view")
	eider("", "tree", "t", "--snapshot", "7").expect(t, 1, "", "has no snapshot 7")
	eider("", "tree", "t", "--snapshot", "x").expect(t, 1, "", "has no branch or tag x")
	eider("", "tree", "t", "--svg", "absent/t.svg").expect(t, 1, "", "absent/t.svg")
	eider("", "tree", "./lake").expect(t, 1, "", "is not an Iceberg table")
	check(t, os.Mkdir("t", 0o777))
	eider("", "log", "t").expect(t, 1, "", "as in default.t")
	eider("", "log", "default.t").expect(t, 0, "The table has no snapshots.\n")
	check(t, os.Remove("t"))
	eider("", "inspect", "a/b.avro").expect(t, 1, "", "a/b.avro does not exist")
	for _, wrong := range [][]string{
		{"log"}, {"undo", "t", "u"}, {"undo", ""}, {"log", "t", "-n", "-1"}, {"tree", "t", "--format", "csv"}, {"tree", "t", "--svg="}, {"tree", "t", "--svg=x", "--format=json"},
	} {
		eider("", wrong...).expect(t, 2, "", "--help")
	}
}

func TestLookingAtAFolderWithAStaleHint(t *testing.T) {
	isolate(t)
	const hintFile = "lake/default/t/metadata/version-hint.text"
	lastLine(t, "CREATE TABLE t AS SELECT 1 AS n")
	hint, err := os.ReadFile(hintFile)
	check(t, err)
	lastLine(t, "INSERT INTO t VALUES (2)")
	check(t, os.WriteFile(hintFile, hint, 0o666))
	if o := eider("", "log", "lake/default/t"); o.stderr != "" || strings.Count(o.stdout, "append") != 2 {
		t.Errorf("in its lake, the log is %s%s", o.stdout, o.stderr)
	}
	check(t, os.Remove("lake/catalog.db"))
	o := eider("", "log", "lake/default/t")
	o.expect(t, 0, o.stdout, "may be stale, since 00001-")
}

func TestLookingAtAFolderWithNoHint(t *testing.T) {
	isolate(t)
	lastLine(t, "CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t VALUES (2)")
	check(t, os.Rename("lake/default/t", "moved"))
	check(t, os.Remove("moved/metadata/version-hint.text"))
	o := eider("", "tree", "moved")
	if o.expect(t, 0, o.stdout, "may never have been committed", "reading its files where they lie now"); !strings.Contains(o.stdout, "= 1 data file kept") {
		t.Errorf("got %s", o.stdout)
	}
}

func TestControlCharactersAreSpelledOut(t *testing.T) {
	isolate(t)
	const hostile = "a\x1b[2J\n\u009b\u202e\uffff<script>&"
	name := `"` + hostile + `"`
	lastLine(t, strings.NewReplacer("@", name, "TEXT", "'"+hostile+"'").Replace(`SET commit_message = TEXT;
		CREATE TABLE t PARTITIONED BY (@) WITH (TEXT = TEXT) AS SELECT TEXT AS @; ALTER TABLE t CREATE TAG @; ALTER TABLE t RENAME TO @`))
	commands := [][]string{{"log", name}, {"log", name + ".tag_x"}, {"tree", name}, {"tree", name, "--format=json"}, {"tree", name, "--svg=-"}}
	for _, file := range []string{name, onlyMatch(t, "lake/*/t/metadata/snap*"), onlyMatch(t, "lake/*/t/metadata/*m0.avro"), onlyMatch(t, "lake/*/t/data/*")} {
		commands = append(commands, []string{"inspect", file}, []string{"inspect", file, "--format=json"})
	}
	for _, args := range append(commands, []string{"undo", name}) {
		o := eider("", args...)
		shown := strings.ReplaceAll(o.stdout+o.stderr, "\n", "")
		if strings.ContainsFunc(shown, spell.IsControl) || strings.Contains(o.stdout+o.stderr, "[2J\n") || !strings.Contains(shown, "[2J") {
			t.Errorf("eider %q gave %q", args, o.stdout+o.stderr)
		}
	}
	svgText(t, printed(t, "tree", name, "--snapshot", hostile, "--svg=-"))
	if got := decoded[struct{ Table string }](t, "tree", name).Table; got != "lake.default."+name {
		t.Errorf("JSON gave the name %q", got)
	}
}

func TestLookingAtS3(t *testing.T) {
	s3 := testenv.NewS3(t)
	isolate(t)
	for name, value := range map[string]string{"ENDPOINT_URL": s3.Endpoint, "ACCESS_KEY_ID": s3.AccessKey, "SECRET_ACCESS_KEY": s3.SecretKey, "REGION": s3.Region} {
		t.Setenv("AWS_"+name, value)
	}
	t.Setenv("EIDER_WAREHOUSE", s3.URL())
	lastLine(t, "CREATE TABLE t PARTITIONED BY (d) AS SELECT DATE '2024-02-29' AS d; INSERT INTO t VALUES ('2025-01-01')")
	folder := s3.URL() + "/default/t"
	printed(t, "undo", folder)
	check(t, os.RemoveAll("lake"))
	tree := decoded[struct {
		Metadata  string `json:"metadata_file"`
		List      string `json:"manifest_list"`
		Manifests []struct {
			Path  string
			Files []struct{ Path string }
		}
	}](t, "tree", folder)
	for _, file := range []string{tree.List, tree.Manifests[0].Path, tree.Manifests[0].Files[0].Path} {
		if got := printed(t, "inspect", file); !regexp.MustCompile(`2024-02-29 +2024-02-29`).MatchString(got) {
			t.Errorf("got no bounds:\n%s", got)
		}
	}
	expectText(t, printed(t, "log", tree.Metadata), "snapshot time operation rows files writer refs\n _ _ append +1 row +1 _\n* _ _ append +1 row +1 _ main")
}
