package output

import (
	"fmt"
	"io"
	"strings"

	"github.com/eider-lake/eider/internal/spell"
)

var markdownEscapes = strings.NewReplacer(
	`\`, `\\`, "|", `\|`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "]", `\]`, "<", `\<`, "&", `\&`,
	"\r\n", "<br>", "\n", "<br>",
)

func printMarkdown(w io.Writer, columns []Column, rows Rows) error {
	fmt.Fprintf(w, "%s", appendMarkdownRow(nil, names(columns)))
	for _, column := range columns {
		if column.Numeric {
			fmt.Fprint(w, "| ---: ")
		} else {
			fmt.Fprint(w, "| --- ")
		}
	}
	fmt.Fprintln(w, "|")
	if err := rows.write(w, appendMarkdownRow); err != nil {
		return err
	}
	fmt.Fprintln(w) // Without a blank line, the next result would continue this table.
	return nil
}

func appendMarkdownRow(line []byte, row []*string) []byte {
	for _, value := range row {
		line = append(line, "| "...)
		if value == nil {
			line = append(line, nullText...)
		} else {
			line = append(line, spell.Visible(markdownEscapes.Replace(*value))...)
		}
		line = append(line, ' ')
	}
	return append(line, "|\n"...)
}
