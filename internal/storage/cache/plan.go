package cache

const (
	requestSize = 8 << 20
	// A request may spend one part in this many on the gaps between its units.
	wasteShare = 10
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
	var waste int64 // in the last request
	shareable := false
	for _, unit := range units {
		if unit.Length > requestSize {
			requests, shareable = append(requests, split(unit)...), false
			continue
		}
		whole := part{Range: unit, first: true}
		if shareable {
			last := &requests[len(requests)-1]
			length, wasted := unit.end()-last.Offset, waste+unit.Offset-last.end()
			if length <= requestSize && wasted <= length/wasteShare {
				last.Length, last.parts, waste = length, append(last.parts, whole), wasted
				continue
			}
		}
		requests, shareable, waste = append(requests, request{Range: unit, parts: []part{whole}}), true, 0
	}
	return requests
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
