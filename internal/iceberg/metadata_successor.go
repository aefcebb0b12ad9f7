package iceberg

import (
	"bytes"
	"slices"
)

// ParseSuccessor is ParseMetadata for a file that may repeat the snapshots of an earlier one, which may be nil.
// They are most of a file, and those that it repeats byte for byte are not parsed again.
func ParseSuccessor(data []byte, earlier *Metadata) (*Metadata, error) {
	if shortened, left, anchor := withoutRepeated(data, earlier); len(left) > 0 {
		// The anchor is in the text once, so if the list starts with it, the cut was at the list's start.
		m, err := parseMetadata(shortened, left)
		if err == nil && len(m.Snapshots) > len(left) && bytes.Equal(m.Snapshots[len(left)].raw, anchor) {
			return m, nil
		}
	}
	return ParseMetadata(data)
}

// withoutRepeated cuts the earlier file's first snapshots out of the text, but for the last that it repeats, which is the anchor.
func withoutRepeated(data []byte, earlier *Metadata) (shortened []byte, left []*Snapshot, anchor []byte) {
	const space = " \t\r\n"
	if earlier == nil || len(earlier.Snapshots) == 0 || len(data) > MaxMetadataSize {
		return nil, nil, nil
	}
	before, _, found := bytes.Cut(data, earlier.Snapshots[0].raw)
	if !found {
		return nil, nil, nil
	}
	rest, count := data[len(before):], 0
	for ; count+1 < len(earlier.Snapshots); count++ {
		next := earlier.Snapshots[count+1].raw
		after, listed := bytes.CutPrefix(bytes.TrimLeft(rest[len(earlier.Snapshots[count].raw):], space), []byte(","))
		if after = bytes.TrimLeft(after, space); !listed || next == nil || !bytes.HasPrefix(after, next) {
			break
		}
		rest = after
	}
	shortened, anchor = slices.Concat(before, rest), earlier.Snapshots[count].raw
	if bytes.Count(shortened, anchor) != 1 {
		return nil, nil, nil
	}
	return shortened, earlier.Snapshots[:count], anchor
}
