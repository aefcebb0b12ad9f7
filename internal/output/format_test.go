package output

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/jsonout"
)

var idAndName = []Column{{Name: "id", Type: "INTEGER", Numeric: true}, {Name: "name", Type: "VARCHAR"}}

// rowsThen returns the rows, in which nil is NULL, and then end. Like the engine, it reuses its storage.
func rowsThen(end error, rows ...[]any) Rows {
	var (
		texts []string
		row   []*string
	)
	return func() ([]*string, error) {
		if len(rows) == 0 {
			return nil, end
		}
		if row == nil {
			texts, row = make([]string, len(rows[0])), make([]*string, len(rows[0]))
		}
		for i, value := range rows[0] {
			row[i] = nil
			if text, ok := value.(string); ok {
				texts[i], row[i] = text, &texts[i]
			}
		}
		rows = rows[1:]
		return row, nil
	}
}

func printed(t *testing.T, p Printer, columns []Column, rows ...[]any) string {
	t.Helper()
	if p.Format.TakesJSON() {
		rows = slices.Clone(rows)
		for i := range rows {
			rows[i] = slices.Clone(rows[i])
			for j, value := range rows[i] {
				if text, ok := value.(string); ok && !columns[j].Numeric {
					rows[i][j] = string(jsonout.String(nil, text))
				}
			}
		}
	}
	var out strings.Builder
	if err := p.Print(&out, columns, rowsThen(io.EOF, rows...)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestFormats(t *testing.T) {
	rows := [][]any{{"1", "a,\"b\"\n<c>|"}, {nil, ""}, {"-30", nil}}
	for format, want := range map[Format]string{
		CSV: "id,name\n1,\"a,\"\"b\"\"\n<c>|\"\n,\"\"\n-30,\n",
		JSON: `[{"id":1,"name":"a,\"b\"\n<c>|"},
 {"id":null,"name":""},
 {"id":-30,"name":null}]
`,
		JSONL: `{"id":1,"name":"a,\"b\"\n<c>|"}
{"id":null,"name":""}
{"id":-30,"name":null}
`,
		Markdown: `| id | name |
| ---: | --- |
| 1 | a,"b"<br>\<c>\| |
| NULL |  |
| -30 | NULL |

`,
		Results: `{"columns":[{"name":"id","type":"INTEGER"},{"name":"name","type":"VARCHAR"}],` +
			`"rows":[["1","a,\"b\"\n<c>|"],[null,""],["-30",null]]}` + "\n",
		Table: `┌─────────┬─────────────┐
│      id │ name        │
│ INTEGER │ VARCHAR     │
├─────────┼─────────────┤
│       1 │ a,"b"\n<c>| │
│    NULL │             │
│     -30 │ NULL        │
└─────────┴─────────────┘
3 rows
`,
	} {
		t.Run(string(format), func(t *testing.T) { expect(t, printed(t, Printer{Format: format}, idAndName, rows...), want) })
	}
}

func TestNoRows(t *testing.T) {
	for format, want := range map[Format]string{
		CSV:      "id\n",
		JSON:     "[]\n",
		JSONL:    "",
		Markdown: "| id |\n| ---: |\n\n",
		Results:  `{"columns":[{"name":"id","type":"INTEGER"}],"rows":[]}` + "\n",
		Table:    "┌─────────┐\n│      id │\n│ INTEGER │\n└─────────┘\n0 rows\n",
	} {
		expect(t, printed(t, Printer{Format: format}, idAndName[:1]), want)
	}
}

func TestNoResultPrintsOnlyInResults(t *testing.T) {
	want := map[Format]string{Results: `{"columns":[],"rows":[]}` + "\n"}
	for _, name := range Formats {
		expect(t, printed(t, Printer{Format: Format(name)}, nil), want[Format(name)])
	}
}

func TestErrorAmongRows(t *testing.T) {
	broken := fmt.Errorf("read a file: %w", io.EOF)
	afterOneRow := map[Format]string{
		CSV: "id\n1\n", JSON: `[{"id":1}` + "\n", JSONL: `{"id":1}` + "\n", Markdown: "| id |\n| ---: |\n| 1 |\n", Vertical: "-- row 1\nid: 1\n",
	}
	for _, name := range Formats {
		format := Format(name)
		for count, want := range []string{"", afterOneRow[format]} {
			var out strings.Builder
			rows := rowsThen(broken, [][]any{{"1"}}[:count]...)
			if err := (Printer{Format: format}).Print(&out, idAndName[:1], rows); !errors.Is(err, broken) {
				t.Errorf("%s after %d rows: got error %v", format, count, err)
			}
			expect(t, out.String(), want)
		}
	}
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestWriteErrorIsReturned(t *testing.T) {
	full := errors.New("disk full")
	for _, name := range Formats {
		err := Printer{Format: Format(name)}.Print(failingWriter{full}, idAndName, rowsThen(io.EOF, []any{"1", "a"}))
		if !errors.Is(err, full) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestErrorLine(t *testing.T) {
	var out strings.Builder
	if err := PrintErrorLine(&out, failure.NotFound.Errorf("no <t>\nLINE 1:\x01\xff\u2028")); err != nil {
		t.Fatal(err)
	}
	expect(t, out.String(), `{"error":"no <t>\nLINE 1:\u0001`+"\ufffd"+`\u2028","code":"not_found"}`+"\n")
}

func TestResultLargerThanMemory(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	filler := strings.Repeat("x", spoolMemory/40)
	var rows [][]any
	for i := range 100 {
		rows = append(rows, []any{strconv.Itoa(i), filler})
	}
	var result struct{ Rows [][]string }
	if err := json.Unmarshal([]byte(printed(t, Printer{Format: Results}, idAndName, rows...)), &result); err != nil {
		t.Fatal(err)
	}
	table := strings.Split(printed(t, Printer{Format: Table}, idAndName, rows...), "\n")
	for i := range rows {
		if id := strconv.Itoa(i); result.Rows[i][0] != id || result.Rows[i][1] != filler {
			t.Fatalf("results: row %d differs", i)
		} else if !strings.HasSuffix(table[4+i], " "+id+" │ "+filler+" │") {
			t.Fatalf("table: row %d differs", i)
		}
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}

	t.Setenv("TMPDIR", temporary+"/absent")
	err := Printer{Format: Results}.Print(io.Discard, idAndName, rowsThen(io.EOF, rows...))
	if !failure.Is(err, failure.IO) {
		t.Errorf("with no room to spill: got %v", err)
	}
}
