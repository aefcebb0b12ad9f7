package output

import (
	"io"
	"strings"

	"github.com/eider-lake/eider/internal/spell"
)

var markdownEscapes = strings.NewReplacer(
	`\`, `\\`, "|", `\|`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "]", `\]`, "<", `\<`, "&", `\&`,
	"\r\n", "<br>", "\n", "<br>",
)

func printMarkdown(w io.Writer, columns []Column, rows Rows) error {
	header := appendMarkdownRow(nil, names(columns))
	for _, column := range columns {
		if column.Numeric {
			header = append(header, "| ---: "...)
		} else {
			header = append(header, "| --- "...)
		}
	}
	if _, err := w.Write(append(header, "|\n"...)); err != nil {
		return err
	}
	if err := rows.write(w, appendMarkdownRow); err != nil {
		return err
	}
	// Without a blank line, the next result would continue this table.
	_, err := io.WriteString(w, "\n")
	return err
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
