package editor

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/reeflective/readline"
)

// complete is what Tab does: it inserts what all the choices share, or else shows them.
func (s *screen) complete() {
	entry, cursor := []rune(*s.line.Line()), s.line.Cursor()
	before := string(entry[:cursor.Pos()])
	if strings.Trim(before[strings.LastIndexByte(before, '\n')+1:], " \t") == "" {
		cursor.InsertAt([]rune("    ")...)
		return
	}
	word, choices := s.config.choices(entry, cursor.Pos())
	typed, shared := []rune(word), sharedStart(choices)
	switch {
	case len(choices) == 1 || len(shared) > len(typed):
		s.line.History.Save()
		start := cursor.Pos() - len(typed)
		s.line.Line().Cut(start, cursor.Pos())
		cursor.Set(start)
		cursor.InsertAt(shared...)
	case len(typed) < len(word):
		// readline's menu counts the word in bytes, and would cut too much.
		s.line.Hint.SetTemporary(strings.Join(choices, "  "))
	case len(choices) > 0:
		s.menuShown = true
		s.line.Keymap.Commands()["possible-completions"]()
	}
}

func (s *screen) menu(entry []rune, cursor int) readline.Completions {
	word, choices := s.config.choices(entry, cursor)
	menu := readline.CompleteValues(choices...).NoSort()
	menu.PREFIX = word
	return menu
}

// choices returns the word before the cursor, and what could replace it: names first.
func (c Config) choices(entry []rune, cursor int) (word string, choices []string) {
	if c.Path != nil {
		if path, is := c.Path(string(entry[:cursor])); is {
			return filesLike(path)
		}
	}
	start := cursor
	for start > 0 && isWordPart(entry[start-1]) {
		start--
	}
	word = string(entry[start:cursor])
	qualifier := word[:strings.LastIndexByte(word, '.')+1]
	words := c.Words(string(entry))
	offer := func(choice string) {
		if startsWith(choice, word) && !slices.Contains(choices, choice) {
			choices = append(choices, choice)
		}
	}
	if qualifier == "" || !slices.ContainsFunc(words.Names, func(name string) bool { return startsWith(name, qualifier) }) {
		for _, column := range words.Columns {
			offer(qualifier + column)
		}
	}
	for _, name := range words.Names {
		offer(name)
	}
	if word == "" {
		return word, choices
	}
	for _, keyword := range words.Keywords {
		if word == strings.ToLower(word) {
			offer(strings.ToLower(keyword))
		} else {
			offer(strings.ToUpper(keyword))
		}
	}
	return word, choices
}

// filesLike returns the last step of a path, and the names in its folder that start so. Those that would need quoting are left out.
func filesLike(path string) (word string, names []string) {
	folder, word := filepath.Split(path)
	entries, _ := os.ReadDir(cmp.Or(folder, ".")) // There is then nothing to offer.
	for _, entry := range entries {
		name := entry.Name() + map[bool]string{true: "/"}[entry.IsDir()]
		if strings.HasPrefix(name, word) && (word != "" || name[0] != '.') && !strings.ContainsFunc(name, func(r rune) bool { return r == '\'' || unicode.IsControl(r) }) {
			names = append(names, name)
		}
	}
	return word, names
}

func isWordPart(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) || strings.ContainsRune(`_$."`, r)
}

// startsWith ignores case, and the quotes that a name may need.
func startsWith(choice, word string) bool {
	plain := func(text string) string { return strings.ToLower(strings.ReplaceAll(text, `"`, "")) }
	return strings.HasPrefix(plain(choice), plain(word))
}

// sharedStart is the start that all the choices have, whatever its case.
func sharedStart(choices []string) []rune {
	if len(choices) == 0 {
		return nil
	}
	shared := []rune(choices[0])
	for _, choice := range choices[1:] {
		other, n := []rune(choice), 0
		for n < min(len(shared), len(other)) && unicode.ToLower(shared[n]) == unicode.ToLower(other[n]) {
			n++
		}
		shared = shared[:n]
	}
	return shared
}
