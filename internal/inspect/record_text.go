package inspect

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/eider-lake/eider/internal/spell"
)

// WriteText writes the record as an outline. Empty members are left out.
func (r Record) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	r.outline(out, "", "")
	return out.Flush()
}

// outline starts its first line with first, and the others with indent.
func (r Record) outline(w io.Writer, first, indent string) {
	for _, m := range r {
		if isEmpty(m.Value) {
			continue
		}
		label := first + spell.Visible(m.Name) + ":"
		switch first = indent; v := m.Value.(type) {
		case Record:
			fmt.Fprintln(w, label)
			v.outline(w, indent+"  ", indent+"  ")
		case []Record:
			fmt.Fprintln(w, label)
			writeTable(w, indent+"  ", v)
		case blocks:
			fmt.Fprintln(w, label)
			for block := range v {
				block.outline(w, indent+"  - ", indent+"    ")
			}
		default:
			fmt.Fprintln(w, label, inline(v))
		}
	}
}

func isEmpty(v any) bool {
	switch v := v.(type) {
	case Record:
		return len(v) == 0
	case []Record:
		return len(v) == 0
	case []any:
		return len(v) == 0
	case blocks:
		for range v {
			return false
		}
		return true
	}
	return v == nil
}

// String writes the record on one line, as in `day=2024-03-01, region="EU"`.
func (r Record) String() string {
	return strings.Join(each(r, func(m Member) string { return spell.Visible(m.Name) + "=" + inline(m.Value) }), ", ")
}

func inline(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case blocks:
		return inline(list(slices.Collect(iter.Seq[Record](v))))
	case []any:
		return strings.Join(each(v, inline), ", ")
	case quoted:
		return strconv.Quote(string(v))
	case byteSize:
		return spell.Size(int64(v))
	}
	return spell.Visible(fmt.Sprint(v))
}

// writeTable takes records that all have the same members.
func writeTable(w io.Writer, indent string, records []Record) {
	lines := [][]string{each(records[0], func(m Member) string { return m.Name })}
	for _, r := range records {
		lines = append(lines, each(r, func(m Member) string { return inline(m.Value) }))
	}
	for _, line := range Align(lines) {
		fmt.Fprintln(w, indent+line)
	}
}

// Align lays a header and rows of visible text out in columns. It leaves out a column with nothing under its header.
func Align(lines [][]string) []string {
	widths := make([]int, len(lines[0]))
	for i := range widths {
		if slices.ContainsFunc(lines[1:], func(cells []string) bool { return cells[i] != "" }) {
			widths[i] = slices.Max(each(lines, func(cells []string) int { return uniseg.StringWidth(cells[i]) }))
		}
	}
	return each(lines, func(cells []string) string {
		var line strings.Builder
		for i, cell := range cells {
			if widths[i] > 0 {
				line.WriteString(cell + strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)+2))
			}
		}
		return strings.TrimRight(line.String(), " ")
	})
}
