package query

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// locate finds where in the user's text a fault lies, given the text around it in what DuckDB ran.
// That holds the user's text piece by piece, so the place that shares most of its surroundings is the one.
func locate(text, before, after string) (place failure.Place, found bool) {
	tokens, _ := syntax.Tokenize(after[:min(len(after), 200)])
	if len(tokens) == 0 || len(text) > 1<<20 {
		return place, false
	}
	word, best, bestScore, tie := tokens[0].Text, -1, 0, false
	for from := 0; ; from++ {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		from += i
		score := sharedPrefix(text[from:], after) + sharedSuffix(text[:from], before)
		if tie = score == bestScore || tie && score < bestScore; score > bestScore {
			best, bestScore = from, score
		}
	}
	if best < 0 || tie || bestScore < len(word)+2 && (strings.EqualFold(word, "CAST") || tokens[0].Kind == syntax.Symbol) || strings.EqualFold(word, "CAST") && bestScore < 12 {
		return place, false
	}
	return failure.Place{From: best, To: best + len(word)}, true
}

func sharedPrefix(a, b string) (n int) {
	for n < min(len(a), len(b), 200) && a[n] == b[n] {
		n++
	}
	return n
}

func sharedSuffix(a, b string) (n int) {
	for n < min(len(a), len(b), 200) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

func caret(text string, at int, word string) string {
	const context = 60
	left := []rune(text[strings.LastIndexByte(text[:at], '\n')+1 : at])
	rest, _, _ := strings.Cut(text[at:], "\n")
	right := []rune(strings.TrimRight(rest, "\r"))
	if len(left) > context {
		left = append([]rune("..."), left[len(left)-context:]...)
	}
	if len(right) > context {
		right = append(right[:context], []rune("...")...)
	}
	lead := fmt.Sprintf("LINE %d: %s", strings.Count(text[:at], "\n")+1, strings.ReplaceAll(string(left), "\t", " "))
	return "\n\n" + lead + string(right) + "\n" + strings.Repeat(" ", utf8.RuneCountInString(lead)) + strings.Repeat("^", min(utf8.RuneCountInString(word), len(right)))
}
