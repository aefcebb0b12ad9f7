package output

import (
	"fmt"
	"io"
	"strings"
)

// printCSV does not use encoding/csv, which cannot keep NULL apart from the empty string.
func printCSV(w io.Writer, columns []Column, rows Rows) error {
	fmt.Fprintf(w, "%s", appendCSVRow(nil, names(columns)))
	return rows.write(w, appendCSVRow)
}

func appendCSVRow(line []byte, row []*string) []byte {
	for i, value := range row {
		if i > 0 {
			line = append(line, ',')
		}
		switch {
		case value == nil:
		case *value == "" || strings.ContainsAny(*value, ",\"\r\n"):
			line = append(line, '"')
			line = append(line, strings.ReplaceAll(*value, `"`, `""`)...)
			line = append(line, '"')
		default:
			line = append(line, *value...)
		}
	}
	return append(line, '\n')
}
