package flow

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
)

// Node is something in a pipeline, with its state.
type Node struct {
	ID   catalog.Ident
	Kind string // "table", or one of syntax's kinds
	// Plan is a task's schedule or a view's target lag, as it was written, and Next when a task is due.
	Plan      string
	Next      time.Time
	Suspended bool
	// Behind is since when a view or a stream has lacked a change, or zero.
	Behind time.Time
	Last   catalog.Run // of a task or a view
	Inputs []catalog.Ident
	// Feed and Status are those of a pipe or a mirror.
	Feed   *Feed
	Status catalog.FeedStatus
}

// Layers orders nodes into columns, each to the right of its inputs as far as no circle prevents it.
func Layers(nodes map[catalog.Ident]*Node) (layers [][]*Node) {
	depths := map[catalog.Ident]int{}
	var depth func(n *Node) int
	depth = func(n *Node) int {
		if d, known := depths[n.ID]; known {
			return d
		}
		depths[n.ID] = -1
		d := 0
		for _, input := range n.Inputs {
			d = max(d, depth(nodes[input])+1)
		}
		depths[n.ID] = d
		return d
	}
	for _, n := range slices.SortedFunc(maps.Values(nodes), func(a, b *Node) int { return strings.Compare(a.ID.String(), b.ID.String()) }) {
		for len(layers) <= depth(n) {
			layers = append(layers, nil)
		}
		layers[depth(n)] = append(layers[depth(n)], n)
	}
	return layers
}
