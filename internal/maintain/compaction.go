package maintain

import (
	"cmp"
	"math"
	"slices"

	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/scan"
)

// Compaction says which data files are worth rewriting.
type Compaction struct {
	Target, Smallest, Largest int64 // sizes of files
	MinFiles                  int64 // that are worth joining
	DeleteFiles               int64 // that make a data file worth rewriting
	DeleteRatio               float64
	GroupSize, MaxFiles       int64
	SpecID                    int // of the new files
	All, Sorted               bool
}

// NewCompaction returns the defaults for a table, with files of the target size unless that is 0.
func NewCompaction(t *table.Table, target int64) Compaction {
	target = cmp.Or(target, max(1, t.Metadata.Properties.Int("write.target-file-size-bytes", 512<<20)))
	target = min(target, math.MaxInt64/16)
	return Compaction{
		Target: target, Smallest: target / 4 * 3, Largest: target / 5 * 9, MinFiles: 2, DeleteFiles: 1, DeleteRatio: 0.3,
		GroupSize: 100 << 30, MaxFiles: math.MaxInt64, SpecID: t.Metadata.DefaultSpecID,
	}
}

// Group is files that are read together.
type Group []*scan.File

// Bytes is the size of the files.
func (g Group) Bytes() (bytes int64) {
	for _, f := range g {
		bytes += f.Size
	}
	return bytes
}

// Rows counts the files' rows, deleted ones too.
func (g Group) Rows() (rows int64) {
	for _, f := range g {
		rows += f.Rows
	}
	return rows
}

func isSmall(rows, bytes int64) bool { return rows <= 100_000 && bytes <= 8<<20 }

// Small reports whether the rows can be held in memory.
func (g Group) Small() bool { return isSmall(g.Rows(), g.Bytes()) }

func (c Compaction) tooDeleted(f *scan.File) bool {
	deleted := table.KnownDeletes(f)
	return int64(len(f.Deletes)) >= c.DeleteFiles || deleted > 0 && float64(deleted) >= c.DeleteRatio*float64(f.Rows)
}

func (c Compaction) mustGo(f *scan.File) bool {
	return c.All || f.Size > c.Largest || f.Inlined != nil || c.tooDeleted(f)
}

// saved is by how many the files would be fewer.
func (c Compaction) saved(g Group) int64 { return int64(len(g)) - 1 - (g.Bytes()-1)/c.Target }

// Choose returns the files to rewrite, in groups that each lie in one partition or are of older specs.
func (c Compaction) Choose(files []*scan.File) (chosen []Group) {
	var groups []Group
	byPartition := map[string]int{}
	for _, f := range files {
		if f.Size >= c.Smallest && !c.mustGo(f) {
			continue
		}
		spec, partition := table.PlacementOf(f)
		if spec != c.SpecID {
			partition = ""
		}
		i, exists := byPartition[partition]
		if !exists {
			i, byPartition[partition], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	left := c.MaxFiles
	for _, g := range groups {
		if left > 0 && (slices.ContainsFunc(g, c.mustGo) || int64(len(g)) >= c.MinFiles && c.saved(g) > 0) {
			g = g[:min(int64(len(g)), left)]
			chosen, left = append(chosen, g), left-int64(len(g))
		}
	}
	return chosen
}

// Batches packs groups into the files of one query each. That bounds the footers and deletes in memory, and the
// new files that wait on disk for their upload. A sort needs its whole partition, and spills instead.
// Only small groups share a batch.
func (c Compaction) Batches(groups []Group) (batches []Group) {
	maxFiles, maxBytes := 4096, min(c.GroupSize, max(8*c.Target, 1<<30))
	var batch Group
	var rows, bytes int64
	flush := func() {
		if len(batch) > 0 {
			batches, batch, rows, bytes = append(batches, batch), nil, 0, 0
		}
	}
	for _, g := range groups {
		if len(batch)+len(g) > maxFiles || bytes+g.Bytes() > maxBytes || !isSmall(rows+g.Rows(), bytes+g.Bytes()) {
			flush()
		}
		for _, f := range g {
			if bytes+f.Size > c.GroupSize || !c.Sorted && (len(batch) >= maxFiles || bytes+f.Size > maxBytes) {
				flush()
			}
			batch, rows, bytes = append(batch, f), rows+f.Rows, bytes+f.Size
		}
	}
	flush()
	return batches
}

// routine picks the files that unattended maintenance rewrites. It splits none, and does not write a
// large file again only to add a few rows to it.
func routine(t *table.Table, files []*scan.File) []Group {
	const large, dwarfing = 16 << 20, 4
	c := NewCompaction(t, 0)
	c.Largest = math.MaxInt64
	var worthwhile []*scan.File
	for _, g := range c.Choose(files) {
		bySize := slices.SortedFunc(slices.Values(g), func(a, b *scan.File) int { return cmp.Compare(b.Size, a.Size) })
		for rest := g.Bytes(); len(bySize) > 0 && bySize[0].Size > large && !c.mustGo(bySize[0]); bySize = bySize[1:] {
			if rest -= bySize[0].Size; bySize[0].Size < dwarfing*rest {
				break
			}
			g = slices.DeleteFunc(g, func(f *scan.File) bool { return f == bySize[0] })
		}
		worthwhile = append(worthwhile, g...)
	}
	return c.Choose(worthwhile)
}

// Joining picks the files of a table that is being written all the time, in groups of at least some size. A file joins smaller ones only if
// they weigh as much together, so each row is written again only a few times. One that has lost a fifth of its rows goes in any case.
func Joining(t *table.Table, files []*scan.File, least int) (chosen []Group) {
	const tiny, large = 256 << 10, 32 << 20
	c := NewCompaction(t, 0)
	c.Smallest, c.Largest, c.DeleteFiles, c.DeleteRatio = min(c.Smallest, large), math.MaxInt64, math.MaxInt64, 0.2
	for _, g := range c.Choose(files) {
		taken, bytes := map[*scan.File]bool{}, int64(0)
		for _, f := range slices.SortedFunc(slices.Values(g), func(a, b *scan.File) int { return cmp.Compare(a.Size, b.Size) }) {
			if f.Size <= max(tiny, bytes) || c.mustGo(f) {
				taken[f], bytes = true, bytes+f.Size
			}
		}
		if g = slices.DeleteFunc(g, func(f *scan.File) bool { return !taken[f] }); len(g) >= least || slices.ContainsFunc(g, c.mustGo) {
			chosen = append(chosen, g)
		}
	}
	return chosen
}
