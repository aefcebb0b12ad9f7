package output

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

const (
	nullText = "NULL"
	ellipsis = "…"
)

// Visible spells out the characters that a terminal would obey instead of showing.
func Visible(text string) string {
	if !strings.ContainsFunc(text, isControl) {
		return text
	}
	var visible strings.Builder
	for _, r := range text {
		if isControl(r) {
			visible.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			visible.WriteRune(r)
		}
	}
	return visible.String()
}

func isControl(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// displayWidth is the number of terminal cells that visible text takes.
func displayWidth(text string) int {
	for i := range len(text) {
		if text[i] > unicode.MaxASCII {
			return uniseg.StringWidth(text)
		}
	}
	return len(text)
}

// Shorten cuts visible text to at most width terminal cells, and marks the cut.
func Shorten(text string, width int) string {
	if displayWidth(text) <= width {
		return text
	}
	for rest, used, state := text, 0, -1; ; {
		end := len(text) - len(rest)
		var cells int
		_, rest, cells, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if used += cells; used >= width {
			return text[:end] + ellipsis
		}
	}
}

// Count writes a number of things, as in "1 row" and "1,024 rows".
func Count(n int64, noun string) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if n != 1 {
		noun += "s"
	}
	return digits + " " + noun
}
