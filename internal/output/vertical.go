package output

import (
	"fmt"
	"io"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/spell"
)

// printVertical gives each value a line, for rows that are too wide for a table.
func printVertical(w io.Writer, columns []Column, rows Rows) error {
	names, width := make([]string, len(columns)), 0
	for i, c := range columns {
		names[i] = spell.Visible(c.Name)
		width = max(width, displayWidth(names[i]))
	}
	for number := 1; ; number++ {
		row, err := rows()
		if failure.IsEnd(err) {
			return nil
		} else if err != nil {
			return err
		}
		texts, record := appendTexts(nil, row), fmt.Sprintf("-- row %d\n", number)
		makeVisible(texts)
		for i, name := range names {
			record += strings.Repeat(" ", width-displayWidth(name)) + name + ": " + texts[i] + "\n"
		}
		if _, err := io.WriteString(w, record); err != nil {
			return err
		}
	}
}
