package inspect

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/spell"
)

// node is a line of the text, and a box of the picture.
type node struct {
	change       Change
	kind, name   string // a fold has no name
	path, detail string
	children     []node
}

func fileNode(change Change, kind, file string, details ...string) node {
	details = slices.DeleteFunc(details, func(detail string) bool { return detail == "" })
	return node{change: change, kind: kind, name: spell.Visible(path.Base(file)), path: spell.Visible(file), detail: strings.Join(details, ", ")}
}

// root is the metadata file. It has no mark, as it need not be the one that the commit wrote.
func (t *Tree) root() node {
	root := fileNode(Kept, "metadata file", t.MetadataFile)
	if t.Catalog != "" {
		root = fileNode(Kept, "catalog", t.Catalog)
	}
	for change := range changes {
		for _, m := range t.Manifests {
			if m.Change == change {
				root.children = append(root.children, m.node(t.Catalog != ""))
			}
		}
		if f := t.Folded[change]; f.Count > 0 {
			root.children = append(root.children, node{change: change, kind: spell.Count(f.Count, "more manifest"), detail: f.Files.count("file")})
		}
	}
	if t.ManifestList != "" {
		list := fileNode(Added, "manifest list", t.ManifestList)
		list.children = root.children
		root.children = []node{list}
	}
	return root
}

func (m *Manifest) node(inCatalog bool) node {
	kind, relisted := "manifest", ""
	noun := "file"
	switch {
	case m.Inlined:
		kind, noun = "table", "record"
	case inCatalog:
		kind = "table"
	case m.Deletes:
		kind = "delete manifest"
	}
	if m.Relisted > 0 {
		relisted = "rewritten, with " + spell.Count(m.Relisted, "file")
	}
	n := fileNode(m.Change, kind, m.Path, m.Total.count(noun), relisted)
	n.detail = cmp.Or(n.detail, "no live files")
	for change := range changes {
		for _, f := range m.Files {
			if f.Change == change {
				n.children = append(n.children, f.node(m))
			}
		}
		if rest := m.Folded[change]; rest.Files > 0 {
			n.children = append(n.children, node{change: change, kind: spell.Count(rest.Files, "more "+noun), detail: rest.contents(m.Deletes, m.Inlined)})
		}
	}
	return n
}

func (f Leaf) node(in *Manifest) node {
	contents := f.tally().contents(in.Deletes, in.Inlined)
	if in.Inlined {
		return fileNode(f.Change, f.Content, f.Note, f.Partition.String(), contents)
	}
	return fileNode(f.Change, f.Content, f.Path, f.Partition.String(), contents, f.Note)
}

func (t Tally) contents(deletes, inlined bool) string {
	text := spell.Count(t.Rows, "row")
	if deletes {
		text = spell.Count(t.Rows, "delete")
	}
	if inlined {
		return text
	}
	return text + ", " + spell.Size(t.Bytes)
}

// count is like "2 files added, 1 kept", and empty if there are none.
func (t Tallies) count(noun string) string {
	var parts []string
	for change := range changes {
		if n := t[change].Files; n > 0 && parts == nil {
			parts = append(parts, spell.Count(n, noun)+" "+change.String())
		} else if n > 0 {
			parts = append(parts, spell.Number(n)+" "+change.String())
		}
	}
	return strings.Join(parts, ", ")
}

// title says whose tree it is.
func (t *Tree) title() string {
	if t.Commit == nil {
		return spell.Visible(t.Table) + " has no snapshot"
	}
	return spell.Visible(fmt.Sprintf("%s, snapshot %d: %s at %s", t.Table, t.Commit.ID, cmp.Or(t.Commit.Operation, "commit"), FormatTime(t.Commit.Time)))
}

// Total is the data files, or the delete files, with one Change.
type Total struct {
	Tally
	Change         Change
	Noun, Contents string
}

// Totals leaves out those with no files.
func (t *Tree) Totals() (totals []Total) {
	for change := range changes {
		for i, tallies := range []Tallies{t.Data, t.Deletes, t.InlinedData, t.InlinedDeletes} {
			if tally := tallies[change]; tally.Files > 0 {
				totals = append(totals, Total{tally, change, []string{"data file", "delete file", "inlined insert", "inlined delete"}[i], tally.contents(i%2 == 1, i > 1)})
			}
		}
	}
	return totals
}

// summary says in a few lines what the commit did to the files.
func (t *Tree) summary() []string {
	lines := each(t.Totals(), func(total Total) string {
		return fmt.Sprintf("%s %s %s: %s", total.Change.Sign(), spell.Count(total.Files, total.Noun), total.Change, total.Contents)
	})
	if t.Partial {
		lines = append(lines, "The parent snapshot has expired or cannot be read, so removed manifests are not shown.")
	}
	return lines
}

// WriteText draws the tree in lines. With colour, it uses a terminal's escape sequences.
func (t *Tree) WriteText(w io.Writer, colour bool) error {
	out, root := bufio.NewWriter(w), t.root()
	fmt.Fprintf(out, "%s\n\n%s %s\n", t.title(), root.kind, root.name)
	root.writeChildren(out, "", colour)
	if lines := t.summary(); len(lines) > 0 {
		fmt.Fprintf(out, "\n%s\n", strings.Join(lines, "\n"))
	}
	return out.Flush()
}

var terminalColours = map[Change]string{Added: "\x1b[32m", Removed: "\x1b[31m"}

func (n node) writeChildren(w io.Writer, indent string, colour bool) {
	for i, child := range n.children {
		branch, below := "├─ ", "│  "
		if i == len(n.children)-1 {
			branch, below = "└─ ", "   "
		}
		label := strings.TrimSpace(child.change.Sign() + " " + child.kind + " " + child.name)
		if start := terminalColours[child.change]; colour && start != "" {
			label = start + label + "\x1b[0m"
		}
		if child.detail != "" {
			label += "  (" + child.detail + ")"
		}
		fmt.Fprintln(w, indent+branch+label)
		child.writeChildren(w, indent+below, colour)
	}
}
