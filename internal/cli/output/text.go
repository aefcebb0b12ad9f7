package output

import (
	"unicode"

	"github.com/rivo/uniseg"
)

const (
	nullText = "NULL"
	ellipsis = "…"
)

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
