package testenv

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
)

// Result is a statement's.
type Result interface {
	NextText() ([]*string, error)
	Close() error
}

// Rows hold values as text, with nil for NULL.
type Rows [][]*string

// ReadRows takes what running a statement returned, and reads and closes the result.
func ReadRows(result Result, err error) (Rows, error) {
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for rows := (Rows{}); ; {
		row, err := result.NextText()
		if failure.IsEnd(err) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, slices.Clone(row))
	}
}

// Cells spells nil as NULL.
func (r Rows) Cells() (table [][]string) {
	for _, row := range r {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = "NULL"; cell != nil {
				cells[i] = *cell
			}
		}
		table = append(table, cells)
	}
	return table
}

// Lines joins the Cells of each row.
func (r Rows) Lines(separator string) (lines []string) {
	for _, cells := range r.Cells() {
		lines = append(lines, strings.Join(cells, separator))
	}
	return lines
}
