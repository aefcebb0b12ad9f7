package spell

import (
	"math"
	"testing"
)

func TestSpellings(t *testing.T) {
	for _, c := range [][2]string{
		{Visible("plain é \"\\ \ufffd"), "plain é \"\\ \ufffd"},
		{Visible("a\x1b[2J\n\u009b\u202e\x9b"), `a\x1b[2J\n\u009b\u202e\x9b`},
		{Number(-123), "-123"}, {Number(-1234567), "-1,234,567"},
		{Count(1, "row"), "1 row"}, {Count(1024, "row"), "1,024 rows"},
		{Size(999), "999 B"}, {Size(1000), "1 kB"}, {Size(12_345_678), "12.3 MB"}, {Size(999_999), "1 MB"}, {Size(math.MaxInt64), "9.2 EB"},
		{ShellWord("/tmp/a-1"), "/tmp/a-1"}, {ShellWord("/it's $x"), `'/it'\''s $x'`}, {ShellWord(""), "''"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
