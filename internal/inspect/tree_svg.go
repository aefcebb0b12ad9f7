package inspect

import (
	"bytes"
	_ "embed"
	"fmt"
	"html"
	"strings"

	"github.com/rivo/uniseg"
)

// TreeStyle is the style sheet of a tree's picture, light and dark.
//
//go:embed tree.css
var TreeStyle string

// The measures of the picture, in pixels. Its text is monospaced, so that what fits a box is known.
const (
	boxHeight, rowGap, columnGap = 46, 8, 28
	lineHeight, margin, padding  = 20, 16, 10
	characterWidth               = 6.7
)

// columnWidths are those of the metadata file and the list, of manifests, and of files.
var columnWidths = [...]int{176, 300, 384}

type picture struct{ links, boxes bytes.Buffer }

// SVG draws the tree for a page that has TreeStyle, and a title and summary of its own.
func (t *Tree) SVG() string {
	drawing, width, height := t.draw()
	return t.svgStart(width, height) + drawing + "</svg>\n"
}

// SVGFile draws the tree as a document that needs nothing else.
func (t *Tree) SVGFile() string {
	drawing, width, height := t.draw()
	var b strings.Builder
	lines := append([]string{t.title()}, t.summary()...)
	top := margin + len(lines)*lineHeight + margin
	b.WriteString(t.svgStart(width+2*margin, top+height+margin))
	fmt.Fprintf(&b, "<style>\n%s</style>\n"+`<rect class="paper" width="100%%" height="100%%"/>`+"\n", TreeStyle)
	for i, line := range lines {
		class := "detail"
		if i == 0 {
			class = "kind"
		}
		fmt.Fprintf(&b, `<text class="%s" x="%d" y="%d">%s</text>`+"\n", class, margin, margin+12+i*lineHeight, escape(fit(line, cells(width))))
	}
	fmt.Fprintf(&b, `<g transform="translate(%d %d)">`+"\n%s</g>\n</svg>\n", margin, top, drawing)
	return b.String()
}

func (t *Tree) svgStart(width, height int) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" class="tree" role="group" aria-label="%s" width="%d" height="%d" viewBox="-1 -1 %d %d">`+"\n",
		escape(t.title()), width+2, height+2, width+2, height+2)
}

// draw stacks the metadata file on the list, and puts each node's children in the column to its right.
func (t *Tree) draw() (drawing string, width, height int) {
	var p picture
	trunk, y := t.root(), 0
	p.box(trunk, "root", 0, 0, 0)
	if t.ManifestList != "" {
		trunk, y = trunk.children[0], boxHeight+rowGap
		p.box(trunk, trunk.change.String(), 0, 0, y)
		fmt.Fprintf(&p.links, `<path d="M%d %d V%d"/>`+"\n", columnWidths[0]/2, boxHeight, y)
	}
	height = max(y+boxHeight, p.children(trunk, 0, 0, y, 0)-rowGap)
	for _, w := range columnWidths {
		width += w + columnGap
	}
	return `<g class="links">` + "\n" + p.links.String() + "</g>\n" + p.boxes.String(), width - columnGap, height
}

// children draws, from top down, those of the node at x and y, and returns where the next row starts.
func (p *picture) children(parent node, column, x, y, top int) int {
	for _, child := range parent.children {
		from := x + columnWidths[column]
		to := from + columnGap
		fmt.Fprintf(&p.links, `<path d="M%d %d H%d V%d H%d"/>`+"\n", from, y+boxHeight/2, (from+to)/2, top+boxHeight/2, to)
		p.box(child, child.change.String(), column+1, to, top)
		top = max(top+boxHeight+rowGap, p.children(child, column+1, to, top, top))
	}
	return top
}

func (p *picture) box(n node, class string, column, x, y int) {
	width, heading := columnWidths[column], n.change.Sign()+" "+n.kind
	if class == "root" {
		heading = n.kind
	}
	room := cells(width - 2*padding)
	beside, below := fit(n.name, room-len(heading)-1), n.detail
	if n.name == "" {
		class += " fold"
	} else if n.detail == "" {
		beside, below = "", n.name
	}
	fmt.Fprintf(&p.boxes, `<g class="node %s" transform="translate(%d %d)"><title>%s</title><rect width="%d" height="%d" rx="6"/>`,
		class, x, y, escape(strings.TrimSpace(n.path+"\n"+n.detail)), width, boxHeight)
	fmt.Fprintf(&p.boxes, `<text x="%d" y="19"><tspan class="kind">%s</tspan> %s</text><text class="detail" x="%[1]d" y="36">%[4]s</text></g>`+"\n",
		padding, escape(heading), escape(beside), escape(fit(below, room)))
}

func cells(pixels int) int { return int(float64(pixels) / characterWidth) }

// fit cuts the middle out of text that takes more cells, since file names differ at either end.
func fit(text string, room int) string {
	if uniseg.StringWidth(text) <= room {
		return text
	}
	runes := []rune(text)
	for keep := min(room-1, len(runes)); keep > 0; keep-- {
		if cut := string(runes[:keep/2]) + "…" + string(runes[len(runes)-(keep+1)/2:]); uniseg.StringWidth(cut) <= room {
			return cut
		}
	}
	return "…"
}

// notXML are the characters that spell.Visible lets through, but XML forbids.
var notXML = strings.NewReplacer("\ufffe", `\ufffe`, "\uffff", `\uffff`)

func escape(visible string) string { return html.EscapeString(notXML.Replace(visible)) }
