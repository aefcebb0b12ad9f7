package table

import (
	"cmp"
	"context"
	"slices"

	"github.com/eider-lake/eider/internal/iceberg"
)

const (
	// LiveKey is in the summary of a snapshot that is one of many small ones, and may go long before the table's retention ends.
	LiveKey = "eider.live"
	// LiveKeptProperty is how many of the newest of those stay.
	LiveKeptProperty = "eider.live.snapshots-to-keep"
)

type liveWrites struct{}

// Live marks the statements that run under a context as making such snapshots.
func Live(ctx context.Context) context.Context { return context.WithValue(ctx, liveWrites{}, true) }

// MakesLive reports whether a context is so marked.
func MakesLive(ctx context.Context) bool { return ctx.Value(liveWrites{}) != nil }

// IsLive reports whether a snapshot, which may be nil, is one.
func IsLive(s *iceberg.Snapshot) bool { return s != nil && s.Summary[LiveKey] != "" }

// RemovesLive reports whether a snapshot is a live one that takes rows away, as a mirror's may.
func RemovesLive(s *iceberg.Snapshot) bool {
	return IsLive(s) && s.Operation() != iceberg.OpAppend && s.Operation() != iceberg.OpReplace
}

// LiveKept is the table's LiveKeptProperty.
func LiveKept(m *iceberg.Metadata) int { return int(max(1, m.Properties.Int(LiveKeptProperty, 200))) }

// Thinnable lists the live snapshots of the main branch but for the newest, oldest first.
func Thinnable(m *iceberg.Metadata) (old []*iceberg.Snapshot) {
	onMain := map[int64]bool{}
	for _, s := range m.Lineage(iceberg.MainBranch) {
		onMain[s.ID] = true
	}
	old = slices.DeleteFunc(slices.Clone(m.Snapshots), func(s *iceberg.Snapshot) bool { return !IsLive(s) || !onMain[s.ID] })
	slices.SortStableFunc(old, func(a, b *iceberg.Snapshot) int { return cmp.Compare(a.TimestampMS, b.TimestampMS) })
	return old[:max(0, len(old)-LiveKept(m))]
}

// Waypoints leads from a snapshot to a later one of the main branch, by those that thinning has left between them. It is nil if they are not known.
func (t *Table) Waypoints(from, to *iceberg.Snapshot) (points []*iceberg.Snapshot) {
	spans := t.Metadata.Spans()
	start := slices.IndexFunc(spans, func(s iceberg.Span) bool { return s.SnapshotID == from.ID })
	if start < 0 || to == nil || start >= len(spans)-len(t.Metadata.SnapshotLog) {
		return nil
	}
	for _, span := range spans[start:] {
		if points = append(points, t.Metadata.Snapshot(span.SnapshotID)); t.Metadata.IsAncestor(span.SnapshotID, to) {
			return append(points, to)
		}
	}
	return nil
}
