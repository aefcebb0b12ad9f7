package cache

import (
	"cmp"
	"slices"
	"sort"
)

// Range is a run of a file's bytes.
type Range struct{ Offset, Length int64 }

func (r Range) end() int64 { return r.Offset + r.Length }

func (r Range) within(size int64) bool {
	return r.Offset >= 0 && r.Length >= 0 && r.Length <= size-r.Offset
}

// rangeSet is sorted ranges that neither overlap nor touch.
type rangeSet []Range

func (s rangeSet) with(ranges []Range) rangeSet { return merge(slices.Concat(s, ranges), true) }

func (s rangeSet) covers(r Range) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].end() >= r.end() })
	return r.Length == 0 || i < len(s) && s[i].Offset <= r.Offset
}

// merge sorts ranges in place and joins those that overlap and, if asked, those that touch.
func merge(ranges []Range, touching bool) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Offset, b.Offset) })
	merged := ranges[:0]
	for _, r := range ranges {
		if n := len(merged); n > 0 {
			if last := &merged[n-1]; r.Offset < last.end() || touching && r.Offset == last.end() {
				last.Length = max(last.end(), r.end()) - last.Offset
				continue
			}
		}
		merged = append(merged, r)
	}
	return merged
}

// footprint returns the size of the disk blocks that ranges lie in.
func footprint(ranges []Range) int64 {
	blocks := make([]Range, len(ranges))
	for i, r := range ranges {
		start := r.Offset / blockSize * blockSize
		blocks[i] = Range{start, wholeBlocks(r.end()) - start}
	}
	var total int64
	for _, r := range merge(blocks, true) {
		total += r.Length
	}
	return total
}
