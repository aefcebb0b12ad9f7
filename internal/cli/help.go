package cli

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/eider-lake/eider/docs"
)

// statementHelp returns the sections of the reference whose headings have some words in a row.
func statementHelp(words string) (string, error) {
	var text strings.Builder
	var headings []string
	for _, section := range strings.Split(docs.Statements, "\n## ")[1:] {
		heading, body, _ := strings.Cut(section, "\n")
		if headings = append(headings, heading); !strings.Contains(" "+strings.ReplaceAll(heading, ",", "")+" ", " "+strings.ToUpper(words)+" ") {
			continue
		}
		text.WriteString(heading + "\n")
		for line := range strings.Lines(markdownLink.ReplaceAllString(body, "$1 (docs/$2)")) {
			if !strings.HasPrefix(line, "```") {
				text.WriteString(strings.TrimRight("  "+line, " \n") + "\n")
			}
		}
		text.WriteString("\n")
	}
	if text.Len() == 0 {
		return "", fmt.Errorf("there is no help on %s, but on %s", strings.ToUpper(words), strings.Join(headings, "; "))
	}
	return text.String(), nil
}

var markdownLink = regexp.MustCompile(`\[([^]]+)]\(([^)]+)\)`)
