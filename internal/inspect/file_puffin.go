package inspect

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/iceberg/puffin"
)

// maxRuns is how many runs of deleted positions are listed for one vector.
const maxRuns = 100

func decodePuffin(_ context.Context, data []byte) (string, Record, error) {
	footer, err := puffin.ReadFooter(data)
	if err != nil {
		return "", nil, err
	}
	blobs := make([]Record, len(footer.Blobs))
	for i, b := range footer.Blobs {
		blobs[i] = Record{
			{"type", b.Type}, {"fields", list(b.Fields)}, {"snapshot_id", known(b.SnapshotID)}, {"sequence_number", known(b.Sequence)},
			{"offset", b.Offset}, {"size", byteSize(b.Length)}, {"codec", unlessZero(b.Codec)}, {"properties", sorted(b.Properties)},
		}
		if b.Type != puffin.VectorType {
			continue
		}
		positions, err := puffin.ReadVector(data, b.Offset, b.Length)
		if err != nil {
			return "", nil, fmt.Errorf("the blob at offset %d: %w", b.Offset, err)
		}
		runs, rest := runsOf(positions)
		blobs[i] = append(blobs[i], Member{"deleted_rows", positions.GetCardinality()}, Member{"positions", list(runs)}, Member{"positions_not_listed", unlessZero(rest)})
	}
	return "Puffin file", Record{{"properties", sorted(footer.Properties)}, {"blobs", blocks(slices.Values(blobs))}}, nil
}

// runsOf spells the first positions, as in "5" and "7-9", and counts the rest.
func runsOf(positions *roaring64.Bitmap) (runs []string, rest uint64) {
	rest = positions.GetCardinality()
	for next := positions.Iterator(); next.HasNext() && len(runs) < maxRuns; {
		first := next.Next()
		// One run can hold billions of positions, so its end is found by halving.
		rank := positions.Rank(first)
		length := uint64(sort.Search(int(rest), func(n int) bool { return positions.Rank(first+uint64(n)) != rank+uint64(n) }))
		run := strconv.FormatUint(first, 10)
		if length > 1 {
			run += "-" + strconv.FormatUint(first+length-1, 10)
		}
		runs, rest = append(runs, run), rest-length
		next.AdvanceIfNeeded(first + length)
	}
	return runs, rest
}
