// Package docs gives the program the part of the manual that it shows itself: the reference.
//
// An entry is a section of a reference page under a heading of the second level. The heading lists the entry's
// names, with commas between them. Nothing is read until an entry is asked for.
package docs

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

//go:embed reference/*.md
var reference embed.FS

type entry struct{ page, heading, body string }

func entries() (all []entry) {
	pages, _ := fs.Glob(reference, "reference/*.md") // The pattern is valid.
	for _, page := range pages {
		text, _ := reference.ReadFile(page) // It was just listed.
		for _, section := range strings.Split(string(text), "\n## ")[1:] {
			heading, body, _ := strings.Cut(section, "\n")
			all = append(all, entry{"docs/" + page, strings.ReplaceAll(heading, "`", ""), body})
		}
	}
	return all
}

// hasName reports whether the topic is one of the entry's names. A command needs no "eider" in front.
func (e entry) hasName(topic string) bool {
	names := strings.Split(strings.ToLower(e.heading), ", ")
	return slices.Contains(names, topic) || slices.Contains(names, "eider "+topic)
}

// Help returns the entries that have a name, as plain text. If there is none, the error suggests the headings that hold those words.
func Help(topic string) (string, error) {
	topic = strings.ToLower(strings.Join(strings.Fields(topic), " "))
	var named, near []entry
	for _, e := range entries() {
		if e.hasName(topic) {
			named = append(named, e)
		} else if strings.Contains(strings.ToLower(e.heading), topic) {
			near = append(near, e)
		}
	}
	if named == nil && len(near) == 1 {
		named = near
	}
	var texts []string
	for _, e := range named {
		texts = append(texts, e.plainText())
	}
	switch {
	case named != nil:
		return strings.Join(texts, "\n"), nil
	case near == nil:
		return "", fmt.Errorf("there is no help on %q; .help topics lists what there is", topic)
	}
	for _, e := range near {
		texts = append(texts, e.heading)
	}
	return "", fmt.Errorf("no entry is named %q; these come close:\n  %s", topic, strings.Join(texts, "\n  "))
}

// Topics lists the entries' headings, page by page.
func Topics() string {
	var text strings.Builder
	page := ""
	for _, e := range entries() {
		if e.page != page {
			page = e.page
			text.WriteString(page + "\n")
		}
		text.WriteString("  " + e.heading + "\n")
	}
	return text.String()
}

// plainText indents the examples, fills the prose, spells out the tables, and leaves out comments.
func (e entry) plainText() string {
	text := e.heading + " (" + e.page + ")\n"
	body := regexp.MustCompile(`(?s)<!--.*?-->\n*`).ReplaceAllString(e.body, "")
	for i, part := range regexp.MustCompile("(?m)^```.*\n").Split(body, -1) {
		if i%2 == 1 {
			text += "\n" + regexp.MustCompile(`(?m)^.`).ReplaceAllString(part, "    $0")
			continue
		}
		part = strings.NewReplacer("**", "", "\n> ", "\n", "\n### ", "\n").Replace(e.spellLinks(part))
		for paragraph := range strings.SplitSeq(strings.TrimSpace(part), "\n\n") {
			switch {
			case strings.HasPrefix(paragraph, "|"):
				text += "\n" + plainTable(paragraph)
			case strings.HasPrefix(paragraph, "- "), strings.HasPrefix(paragraph, "1. "):
				text += "\n"
				for item := range strings.Lines(paragraph) {
					text += fill("  ", "    ", item)
				}
			case paragraph != "":
				text += "\n" + fill("  ", "  ", paragraph)
			}
		}
	}
	return text
}

// spellLinks gives each link's target as a path in the repository.
func (e entry) spellLinks(markdown string) string {
	link := regexp.MustCompile(`\[([^]]+)]\(([^)#]*)[^)]*\)`)
	return link.ReplaceAllStringFunc(markdown, func(markup string) string {
		parts := link.FindStringSubmatch(markup)
		switch words, target := parts[1], parts[2]; {
		case target == "":
			return words
		case strings.Contains(target, "://"):
			return words + " (" + target + ")"
		default:
			return words + " (" + path.Join(path.Dir(e.page), target) + ")"
		}
	})
}

// plainTable puts each cell on lines of its own, since a terminal is too narrow for the rows. The headings stand first, in the same layout.
func plainTable(table string) (text string) {
	for row := range strings.Lines(table) {
		if strings.HasPrefix(row, "|---") {
			text += "  ---\n"
			continue
		}
		indent := "  "
		for cell := range strings.SplitSeq(strings.Trim(row, "|\n"), " | ") {
			text += fill(indent, indent+"  ", strings.ReplaceAll(cell, `\|`, "|"))
			indent = "      "
		}
	}
	return text
}

// fill breaks words into lines of at most 100 characters.
func fill(firstIndent, indent, words string) (text string) {
	line := firstIndent
	for i, word := range strings.Fields(words) {
		if i > 0 && utf8.RuneCountInString(line+word) > 100 {
			text, line = text+strings.TrimRight(line, " ")+"\n", indent
		}
		line += word + " "
	}
	return text + strings.TrimRight(line, " ") + "\n"
}
