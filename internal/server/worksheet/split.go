package worksheet

import (
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/eider-lake/eider/internal/syntax"
)

// Range is where a statement lies in a script, with its semicolon. It counts UTF-16 units, as a browser does.
type Range struct {
	From  int  `json:"from"`
	To    int  `json:"to"`
	Ended bool `json:"ended"` // by a semicolon
}

// Split finds the statements that Run would.
func Split(script string) []Range {
	ranges, bytes, counted := []Range{}, 0, 0
	unitsUpTo := func(at int) int {
		counted, bytes = counted+units(script[bytes:at]), at
		return counted
	}
	for statements := syntax.NewScript(strings.NewReader(script)); ; {
		text, err := statements.Next()
		if err != nil {
			return ranges
		}
		end := statements.Offset() + len(text)
		rest, ended := strings.CutPrefix(strings.TrimLeftFunc(script[end:], unicode.IsSpace), ";")
		if ended {
			end = len(script) - len(rest)
		}
		ranges = append(ranges, Range{unitsUpTo(statements.Offset()), unitsUpTo(end), ended})
	}
}

func units(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}
