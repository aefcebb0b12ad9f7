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

const (
	requestSize = 8 << 20
	// A fetch may add one part in wasteShare to its units' bytes, for the gaps between them. A request costs about as much as widestGap bytes do.
	wasteShare = 4
	widestGap  = 1 << 20
)

// request is one read from the store.
type request struct {
	Range
	parts []part
	// waits says that the request before it holds the next bytes of the same unit.
	waits bool
}

// part is all or some of a unit.
type part struct {
	Range
	first bool // it starts the unit
}

// plan turns sorted units that do not overlap into requests. Small neighbours
// share one; a large unit gets several, its end first.
func plan(units []Range) []request {
	var requests []request
	shareable, bridged := false, widestBridged(units)
	for _, unit := range units {
		if unit.Length > requestSize {
			requests, shareable = append(requests, split(unit)...), false
			continue
		}
		whole := part{Range: unit, first: true}
		if shareable {
			last := &requests[len(requests)-1]
			if length := unit.end() - last.Offset; length <= requestSize && unit.Offset-last.end() <= bridged {
				last.Length, last.parts = length, append(last.parts, whole)
				continue
			}
		}
		requests, shareable = append(requests, request{Range: unit, parts: []part{whole}}), true
	}
	return requests
}

// widestBridged is the size up to which all the gaps between units can be afforded.
func widestBridged(units []Range) (widest int64) {
	var allowance int64
	var gaps []int64
	for i, unit := range units {
		if allowance += unit.Length; i > 0 {
			gaps = append(gaps, unit.Offset-units[i-1].end())
		}
	}
	slices.Sort(gaps)
	allowance /= wasteShare
	for i, gap := range gaps {
		if allowance -= gap; allowance < 0 || gap > widestGap {
			break
		} else if i+1 == len(gaps) || gaps[i+1] > gap {
			widest = gap
		}
	}
	return widest
}

func split(unit Range) []request {
	count := (unit.Length + requestSize - 1) / requestSize
	step := (unit.Length + count - 1) / count
	var requests []request
	for i := count - 1; i >= 0; i-- {
		piece := Range{unit.Offset + i*step, min(step, unit.Length-i*step)}
		requests = append(requests, request{Range: piece, parts: []part{{Range: piece, first: i == 0}}, waits: i < count-1})
	}
	return requests
}
