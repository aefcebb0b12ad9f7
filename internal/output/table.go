package output

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/spell"
)

// screenRows is how many rows a terminal is shown: half from each end.
const screenRows = 40

func printTable(w io.Writer, columns []Column, rows Rows, screenWidth int) error {
	switch {
	case len(columns) == 2 && columns[0].Name == "explain_key" && columns[1].Name == "explain_value",
		len(columns) == 1 && columns[0].Verbatim:
		return rows.write(w, appendPlan)
	case screenWidth > 0:
		return printScreenTable(w, columns, rows, screenWidth)
	}
	return printWholeTable(w, columns, rows)
}

// appendPlan writes a row of EXPLAIN or SHOW CREATE, whose lines a cell would spoil.
func appendPlan(text []byte, row []*string) []byte {
	for line := range strings.Lines(appendTexts(nil, row)[len(row)-1]) {
		text = append(append(text, spell.Visible(strings.TrimSuffix(line, "\n"))...), '\n')
	}
	return text
}

// printWholeTable passes over the rows twice, since the widths depend on all of them.
func printWholeTable(w io.Writer, columns []Column, rows Rows) error {
	var (
		held  spool
		count int64
	)
	defer held.Close()
	grid := newGrid(columns)
	err := rows.write(&held, func(line []byte, row []*string) []byte {
		cells := appendTexts(make([]string, 0, len(row)), row)
		makeVisible(cells)
		grid.measure(cells)
		count++
		// A cell holds no control character, so these two separate safely.
		return append(append(line, strings.Join(cells, "\t")...), '\n')
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "%s", grid.appendHeader(nil))
	lines := bufio.NewScanner(held.Reader())
	lines.Buffer(nil, math.MaxInt)
	for line := []byte(nil); lines.Scan(); {
		line = grid.appendRow(line[:0], strings.Split(lines.Text(), "\t"))
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", grid.appendFooter(nil), spell.Count(count, "row"))
	return err
}

func printScreenTable(w io.Writer, columns []Column, rows Rows, screenWidth int) error {
	shown, count, err := firstAndLast(rows, screenRows/2)
	if err != nil {
		return err
	}
	grid := newGrid(columns)
	for _, cells := range shown {
		grid.measure(cells)
	}
	shownColumns := grid.fit(screenWidth)

	summary, elided := spell.Count(count, "row"), false
	if count > screenRows {
		shown = slices.Insert(shown, screenRows/2, slices.Repeat([]string{"⋮"}, len(columns)))
		summary, elided = fmt.Sprintf("%s (%d shown)", summary, screenRows), true
	}
	if shownColumns < len(columns) {
		summary, elided = fmt.Sprintf("%s, %d columns (%d shown)", summary, len(columns), shownColumns), true
	}
	if elided {
		summary += "; other formats print everything"
	}
	text := grid.appendHeader(nil)
	for _, cells := range shown {
		text = grid.appendRow(text, cells)
	}
	_, err = fmt.Fprintf(w, "%s%s\n", grid.appendFooter(text), summary)
	return err
}

// firstAndLast counts the rows, and keeps the cells of up to n from each end.
func firstAndLast(rows Rows, n int64) (kept [][]string, count int64, err error) {
	var last [][]string // a ring
	err = rows.each(func(row []*string) error {
		switch {
		case count < n:
			kept = append(kept, appendTexts(nil, row))
		case count < 2*n:
			last = append(last, appendTexts(nil, row))
		default:
			last[count%n] = appendTexts(last[count%n][:0], row)
		}
		count++
		return nil
	})
	oldest := int64(0)
	if count > 2*n {
		oldest = count % n
	}
	kept = slices.Concat(kept, last[oldest:], last[:oldest])
	for _, texts := range kept {
		makeVisible(texts)
	}
	return kept, count, err
}

func appendTexts(texts []string, row []*string) []string {
	for _, value := range row {
		if value == nil {
			texts = append(texts, nullText)
		} else {
			texts = append(texts, *value)
		}
	}
	return texts
}

func makeVisible(texts []string) {
	for i, text := range texts {
		texts[i] = spell.Visible(text)
	}
}
