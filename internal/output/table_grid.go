package output

import (
	"slices"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/eider-lake/eider/internal/spell"
)

const (
	// cellMargin is the border and the two spaces that each column adds.
	cellMargin = 3
	// narrowestCut is the least width that a column is cut to before columns are left out instead.
	narrowestCut = 12
	// gap stands in a slot's source for the columns left out.
	gap = -1
)

// grid lays out and draws a table.
type grid struct {
	names, types []string
	slots        []slot
	hasRows      bool
}

// slot is a column as it is drawn.
type slot struct {
	source, width int
	alignRight    bool
	// least is the width that no cut may pass: a number with digits missing misleads.
	least int
}

func newGrid(columns []Column) *grid {
	g := &grid{}
	for i, column := range columns {
		name, typeName := spell.Visible(column.Name), spell.Visible(column.Type)
		g.names, g.types = append(g.names, name), append(g.types, typeName)
		width := max(displayWidth(name), displayWidth(typeName))
		g.slots = append(g.slots, slot{source: i, width: width, alignRight: column.Numeric, least: narrowestCut})
	}
	return g
}

func (g *grid) measure(cells []string) {
	g.hasRows = true
	for i, cell := range cells {
		s, width := &g.slots[i], displayWidth(cell)
		s.width = max(s.width, width)
		if s.alignRight {
			s.least = max(s.least, width)
		}
	}
}

// fit leaves out middle columns and cuts the widest of the rest, until the
// table fits the screen. It returns how many columns are shown.
func (g *grid) fit(screenWidth int) int {
	all, shown := g.slots, len(g.slots)
	for shown > 1 && g.widthIfCutTo(0) > screenWidth {
		shown--
		g.slots = slices.Concat(all[:(shown+1)/2], []slot{{source: gap, width: 1, least: 1}}, all[len(all)-shown/2:])
	}
	limit := screenWidth
	for limit > 0 && g.widthIfCutTo(limit) > screenWidth {
		limit--
	}
	excess := max(0, g.widthIfCutTo(limit)-screenWidth)
	for i, s := range g.slots {
		g.slots[i].width = s.cutTo(limit)
	}
	// Only a lone column on a tiny screen can still be too wide.
	g.slots[0].width = max(1, g.slots[0].width-excess)
	return shown
}

func (s slot) cutTo(limit int) int { return min(s.width, max(limit, s.least)) }

func (g *grid) widthIfCutTo(limit int) int {
	total := 1
	for _, s := range g.slots {
		total += s.cutTo(limit) + cellMargin
	}
	return total
}

func (g *grid) appendHeader(text []byte) []byte {
	text = g.appendRule(text, "┌", "┬", "┐")
	text = g.appendRow(g.appendRow(text, g.names), g.types)
	if g.hasRows {
		text = g.appendRule(text, "├", "┼", "┤")
	}
	return text
}

func (g *grid) appendFooter(text []byte) []byte { return g.appendRule(text, "└", "┴", "┘") }

func (g *grid) appendRule(text []byte, left, middle, right string) []byte {
	spans := make([]string, len(g.slots))
	for i, s := range g.slots {
		spans[i] = strings.Repeat("─", s.width+2)
	}
	return append(text, left+strings.Join(spans, middle)+right+"\n"...)
}

func (g *grid) appendRow(text []byte, cells []string) []byte {
	for _, s := range g.slots {
		cell := ellipsis
		if s.source != gap {
			cell = Shorten(cells[s.source], s.width)
		}
		padding := strings.Repeat(" ", s.width-displayWidth(cell))
		text = append(text, "│ "...)
		if s.alignRight {
			text = append(append(text, padding...), cell...)
		} else {
			text = append(append(text, cell...), padding...)
		}
		text = append(text, ' ')
	}
	return append(text, "│\n"...)
}

const (
	nullText = "NULL"
	ellipsis = "…"
)

// displayWidth is the number of terminal cells that visible text takes.
func displayWidth(text string) int {
	for i := range len(text) {
		if text[i] > unicode.MaxASCII {
			return uniseg.StringWidth(text)
		}
	}
	return len(text)
}

// Shorten cuts visible text to at most width terminal cells, and marks the cut.
func Shorten(text string, width int) string {
	if displayWidth(text) <= width {
		return text
	}
	for rest, used, state := text, 0, -1; ; {
		end := len(text) - len(rest)
		var cells int
		_, rest, cells, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if used += cells; used >= width {
			return text[:end] + ellipsis
		}
	}
}
