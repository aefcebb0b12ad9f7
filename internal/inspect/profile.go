package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/spell"
)

// Profile says how a snapshot's live files are spread over sizes and partitions.
type Profile struct {
	Data, Deletes Tally
	HasVectors    bool    // Each counts as a file of its own bytes, though several may share a Puffin file.
	Sizes         []Group // smallest first
	Partitions    []Group // by spec, and then by value; none if no file is in one
}

// Group is the files of one range of sizes, or of one partition.
type Group struct {
	Label         string
	Data, Deletes Tally
}

// sizeLimits part the ranges of sizes.
var sizeLimits = []int64{10e3, 100e3, 1e6, 10e6, 100e6, 1e9}

func sizeGroups() []Group {
	groups := []Group{{Label: "under " + spell.Size(sizeLimits[0])}}
	for i, limit := range sizeLimits[1:] {
		groups = append(groups, Group{Label: spell.Size(sizeLimits[i]) + " to " + spell.Size(limit)})
	}
	return append(groups, Group{Label: spell.Size(slices.Max(sizeLimits)) + " and over"})
}

type partitionGroup struct {
	Group
	specID int
	tuple  iceberg.Tuple
}

// NewProfile reads the files of a snapshot, which may be nil.
func NewProfile(ctx context.Context, rows format.Table, s *iceberg.Snapshot) (*Profile, error) {
	var all Group
	p, partitions := &Profile{Sizes: sizeGroups()}, map[string]*partitionGroup{}
	err := format.EachFile(ctx, rows, s, func(e *manifest.File) {
		key, size := e.Partition.Key(e.SpecID), e.Size
		if e.IsVector() {
			size = e.ContentSize
		}
		if p.HasVectors = p.HasVectors || e.IsVector(); partitions[key] == nil {
			label := partitioningOf(rows.Described().Metadata, e.SpecID).tuple(e.Partition).String()
			partitions[key] = &partitionGroup{Group{Label: label}, e.SpecID, slices.Clone(e.Partition)}
		}
		sizeRange, _ := slices.BinarySearch(sizeLimits, size+1)
		for _, g := range []*Group{&all, &p.Sizes[sizeRange], &partitions[key].Group} {
			if e.Content == manifest.Data {
				g.Data.add(Tally{1, e.Rows, size})
			} else {
				g.Deletes.add(Tally{1, e.Rows, size})
			}
		}
	})
	p.Data, p.Deletes = all.Data, all.Deletes
	ordered := slices.SortedFunc(maps.Values(partitions), comparePartitions)
	if slices.ContainsFunc(ordered, func(g *partitionGroup) bool { return g.Label != "" }) {
		p.Partitions = each(ordered, func(g *partitionGroup) Group { return Group{cmp.Or(g.Label, "unpartitioned"), g.Data, g.Deletes} })
	}
	return p, err
}

func comparePartitions(a, b *partitionGroup) int {
	if a.specID != b.specID {
		return cmp.Compare(a.specID, b.specID)
	}
	return slices.CompareFunc(a.tuple, b.tuple, func(x, y any) int {
		// Nulls have no type, and the values of an unknown transform may have any.
		if order := cmp.Compare(fmt.Sprintf("%T", x), fmt.Sprintf("%T", y)); order != 0 || x == nil {
			return order
		}
		return iceberg.Compare(x, y)
	})
}
