package output

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
)

func TestTableMeasuresDisplayWidth(t *testing.T) {
	got := printed(t, Printer{Format: Table}, idAndName[1:], []any{"日本語です"}, []any{"e\u0301🦆"}, []any{"\x1b[2J\t"}, []any{"\u202e"})
	expect(t, got, `┌────────────┐
│ name       │
│ VARCHAR    │
├────────────┤
│ 日本語です │
│ `+"e\u0301"+`🦆        │
│ \x1b[2J\t  │
│ \u202e     │
└────────────┘
4 rows
`)
}

func TestTableShowsBothEndsOnScreen(t *testing.T) {
	for count, summary := range map[int]string{
		1: "1 row", 27: "27 rows", 40: "40 rows",
		41:   "41 rows (40 shown); other formats print everything",
		1234: "1,234 rows (40 shown); other formats print everything",
	} {
		var (
			rows [][]any
			want []string
		)
		for i := range count {
			rows = append(rows, []any{strconv.Itoa(i)})
			if i < 20 || i >= count-20 {
				want = append(want, strconv.Itoa(i))
			} else if i == 20 {
				want = append(want, "⋮")
			}
		}
		lines := strings.Split(strings.TrimSpace(printed(t, Printer{Table, 80}, idAndName[:1], rows...)), "\n")
		var got []string
		for _, line := range lines[4 : len(lines)-2] {
			got = append(got, strings.Trim(line, "│ "))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%d rows: got %v", count, got)
		}
		expect(t, lines[len(lines)-1], summary)
	}
}

var (
	wideColumns = []Column{{Name: "n", Type: "BIGINT", Numeric: true}, {Name: "a", Type: "VARCHAR"}, {Name: "b", Type: "VARCHAR"}, {Name: "c", Type: "VARCHAR"}}
	wideRow     = []any{"1234567890123456789", strings.Repeat("a", 50), "b", strings.Repeat("語", 30)}
)

func TestTableCutsTextThenDropsColumns(t *testing.T) {
	expect(t, printed(t, Printer{Table, 48}, wideColumns, wideRow), `┌─────────────────────┬───┬────────────────────┐
│                   n │ … │ c                  │
│              BIGINT │ … │ VARCHAR            │
├─────────────────────┼───┼────────────────────┤
│ 1234567890123456789 │ … │ 語語語語語語語語…  │
└─────────────────────┴───┴────────────────────┘
1 row, 4 columns (2 shown); other formats print everything
`)
}

func TestTableFitsEveryScreen(t *testing.T) {
	for screen := 9; screen < 160; screen++ {
		lines := strings.Split(printed(t, Printer{Table, screen}, wideColumns, wideRow), "\n")
		for _, line := range lines[:6] {
			if width := uniseg.StringWidth(line); width > screen || width != uniseg.StringWidth(lines[0]) {
				t.Fatalf("on a screen of %d:\n%s", screen, strings.Join(lines, "\n"))
			}
		}
	}
}
