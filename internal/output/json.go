package output

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/jsonout"
)

// printJSON leaves the array open after an error, so that no parser takes the
// rows so far for the whole result.
func printJSON(w io.Writer, columns []Column, rows Rows) error {
	object := newRowObject(columns)
	empty := true
	err := rows.write(w, func(line []byte, row []*string) []byte {
		if empty {
			empty = false
			return object.append(append(line, '['), row)
		}
		return object.append(append(line, ",\n "...), row)
	})
	switch {
	case err != nil:
		fmt.Fprintln(w)
	case empty:
		fmt.Fprintln(w, "[]")
	default:
		fmt.Fprintln(w, "]")
	}
	return err
}

func printJSONL(w io.Writer, columns []Column, rows Rows) error {
	object := newRowObject(columns)
	return rows.write(w, func(line []byte, row []*string) []byte {
		return append(object.append(line, row), '\n')
	})
}

// rowObject writes rows as JSON objects.
type rowObject struct{ keys [][]byte }

// newRowObject gives a repeated name the first suffix, from _1, that no column has.
func newRowObject(columns []Column) (object rowObject) {
	taken, seen := map[string]bool{}, map[string]bool{}
	for _, column := range columns {
		taken[column.Name] = true
	}
	for _, column := range columns {
		name := column.Name
		for n := 1; seen[column.Name] && taken[name]; n++ {
			name = column.Name + "_" + strconv.Itoa(n)
		}
		seen[column.Name], taken[name] = true, true
		object.keys = append(object.keys, append(jsonout.String(nil, name), ':'))
	}
	return object
}

func (o rowObject) append(line []byte, row []*string) []byte {
	line = append(line, '{')
	for i, value := range row {
		if i > 0 {
			line = append(line, ',')
		}
		line = append(line, o.keys[i]...)
		if value == nil {
			line = append(line, "null"...)
		} else {
			line = append(line, *value...)
		}
	}
	return append(line, '}')
}

// PrintErrorLine writes a failed statement's line in the results format.
func PrintErrorLine(w io.Writer, cause error) error {
	line := jsonout.String([]byte(`{"error":`), cause.Error())
	line = jsonout.String(append(line, `,"code":`...), string(failure.KindOf(cause)))
	_, err := w.Write(append(line, "}\n"...))
	return err
}

// printResults holds the rows back until the last has come, because an error
// must be its statement's only line.
func printResults(w io.Writer, columns []Column, rows Rows) error {
	var held spool
	defer held.Close()
	separator := ""
	err := rows.write(&held, func(line []byte, row []*string) []byte {
		line = appendTextArray(append(line, separator...), row)
		separator = ","
		return line
	})
	if err != nil {
		return err
	}
	described := make([]string, len(columns))
	for i, column := range columns {
		described[i] = fmt.Sprintf(`{"name":%s,"type":%s}`, jsonout.String(nil, column.Name), jsonout.String(nil, column.Type))
	}
	fmt.Fprintf(w, `{"columns":[%s],"rows":[`, strings.Join(described, ","))
	if _, err := io.Copy(w, held.Reader()); err != nil {
		return err
	}
	fmt.Fprintln(w, "]}")
	return nil
}

func appendTextArray(line []byte, row []*string) []byte {
	line = append(line, '[')
	for i, value := range row {
		if i > 0 {
			line = append(line, ',')
		}
		if value == nil {
			line = append(line, "null"...)
		} else {
			line = jsonout.String(line, *value)
		}
	}
	return append(line, ']')
}
