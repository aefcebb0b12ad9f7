package maintain

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
)

// The hourly tags let any engine go back to a live table's past. They also guard it: Iceberg's Java library before 1.10 takes a snapshot that
// is cut off from the main branch for one that was rolled back, and deletes its files along with it, unless the table has a second reference.
const hourlyTag = "live_2006_01_02_15"

// ReadingTime is how long a query has to read the files of a snapshot that was thinned.
const ReadingTime = 10 * time.Minute

// hourlyTags lists them, oldest first.
func hourlyTags(m *iceberg.Metadata) (names []string) {
	for name, ref := range m.Refs {
		if _, err := time.Parse(hourlyTag, name); err == nil && ref.Type == iceberg.Tag && ref.MaxRefAgeMS != nil && *ref.MaxRefAgeMS == math.MaxInt64 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Thin removes the live snapshots that nothing keeps, if there are enough to be worth a commit, and returns them oldest first.
// It deletes no file, since a query may still be reading one: that is for ReleaseThinned.
func (k *Keeper) Thin(ctx context.Context, id catalog.Ident) ([]*iceberg.Snapshot, error) {
	t, err := k.Begin().Load(ctx, id)
	if err != nil || k.Records == nil || t.Moved != nil || !t.Metadata.CollectsGarbage() {
		return nil, err
	}
	old, worthwhile := table.Thinnable(t.Metadata), max(1, table.LiveKept(t.Metadata)/4)
	if len(old) < worthwhile {
		return nil, nil
	}
	kept, err := k.keptThroughThinning(ctx, id, t.Metadata)
	if err != nil {
		return nil, err
	}
	updates, gone := thinning(t.Metadata, old, kept, time.Now())
	if len(gone) < worthwhile {
		return nil, nil
	} else if err := k.admit(ctx, &sweeping{owner: t, id: id}); err != nil {
		return nil, err
	}
	after, err := iceberg.Apply(t.Metadata, t.File, updates, time.Now())
	if err == nil {
		change := catalog.Change{Table: id, Requirements: iceberg.RequirementsFor(t.Metadata, updates), Updates: updates, Rewrite: after, Replaces: t.File}
		err = k.Catalog.Commit(ctx, catalog.Commit{Actor: k.Actor, Tables: []catalog.Change{change}})
	}
	if err != nil {
		return nil, err
	}
	return gone, nil
}

// keptThroughThinning finds the snapshots that a cursor is at or is about to be, those from which a branch starts, and those before
// an ordinary commit, which can then still be shown and undone. It must come after the table was loaded: see Resolver.Reserve.
func (k *Keeper) keptThroughThinning(ctx context.Context, id catalog.Ident, m *iceberg.Metadata) (map[int64]bool, error) {
	kept, err := k.Records.Reserved(ctx, m.UUID)
	pins, errPins := k.Pins(ctx, id, m)
	if err = cmp.Or(err, errPins); err != nil {
		return nil, err
	}
	unread, err := k.unreadInsertions(ctx, m, pins, slices.Collect(maps.Keys(kept)))
	for _, pin := range pins {
		kept[pin.Snapshot] = true
	}
	onMain := map[int64]bool{}
	for _, s := range m.Lineage(iceberg.MainBranch) {
		onMain[s.ID] = true
	}
	for _, s := range m.Snapshots {
		hides := table.RemovesLive(s) && s.TimestampMS >= unread
		if kept[s.ID] = kept[s.ID] || hides; s.ParentID != nil && (hides || !table.IsLive(s) || !onMain[s.ID]) {
			kept[*s.ParentID] = true
		}
	}
	return kept, err
}

// unreadInsertions returns the time from which an APPEND_ONLY stream, or a cursor that is about to be, has yet to read. Across a gap
// with a delete in it, such a stream would miss the rows that came and went.
func (k *Keeper) unreadInsertions(ctx context.Context, m *iceberg.Metadata, pins []catalog.Pin, reserved []int64) (sinceMS int64, err error) {
	if sinceMS = math.MaxInt64; !slices.ContainsFunc(m.Snapshots, table.RemovesLive) {
		return sinceMS, nil
	}
	for _, pin := range pins {
		view, err := k.Catalog.LoadView(ctx, pin.Holder)
		if failure.Is(err, failure.NotFound) { // It is a table's or a branch's.
			continue
		} else if err != nil {
			return 0, err
		} else if stream := flow.StreamOf(view); stream != nil && stream.AppendOnly {
			reserved = append(reserved, pin.Snapshot)
		}
	}
	for _, id := range reserved {
		if s := m.Snapshot(id); s != nil {
			sinceMS = min(sinceMS, s.TimestampMS)
		}
	}
	return sinceMS, nil
}

// thinning tags the first snapshot that would go in each hour, and lets go of the tags that are past the table's retention, but for the newest.
func thinning(m *iceberg.Metadata, old []*iceberg.Snapshot, kept map[int64]bool, now time.Time) (updates []iceberg.Update, gone []*iceberg.Snapshot) {
	refs, tags, cutoff := maps.Clone(m.Refs), hourlyTags(m), Retention{}.cutoff(m, now)
	for _, name := range tags[:max(0, len(tags)-1)] {
		if madeBefore(m.Head(name), cutoff) {
			updates = append(updates, iceberg.RemoveRef{Name: name})
			delete(refs, name)
		}
	}
	for _, ref := range refs {
		kept[ref.SnapshotID] = true
	}
	ids := map[int64]bool{}
	for _, s := range old {
		name := time.UnixMilli(s.TimestampMS).UTC().Format(hourlyTag)
		_, had := m.Refs[name]
		switch _, has := refs[name]; {
		case kept[s.ID]:
		case !had && !has && (tags == nil || !madeBefore(s, cutoff)):
			refs[name], tags = iceberg.Ref{SnapshotID: s.ID, Type: iceberg.Tag, MaxRefAgeMS: new(int64(math.MaxInt64))}, append(tags, name)
			updates = append(updates, iceberg.SetRef{Name: name, Ref: refs[name]})
		default:
			ids[s.ID], gone = true, append(gone, s)
		}
	}
	return append(updates, m.Thinning(ids)...), gone
}

// ReleaseThinned deletes the files that only some thinned snapshots needed. next, unless nil, is the oldest of those that queries may still be reading.
func (k *Keeper) ReleaseThinned(ctx context.Context, id catalog.Ident, gone []*iceberg.Snapshot, next *iceberg.Snapshot) (Deleted, error) {
	t, err := k.loadToDelete(ctx, id, "deleted")
	if err != nil || len(gone) == 0 {
		return nil, err
	}
	filesOf := func(snapshots ...*iceberg.Snapshot) (table.FileSet, error) {
		past, m := t.Uncached(), *t.Metadata
		m.Snapshots, past.Metadata = snapshots, &m
		files, err := past.Reachable(ctx, false)
		if failure.Is(err, failure.Corrupt) { // Maintenance, or another server, has deleted some already.
			err = nil
		}
		return files, err
	}
	files, err := filesOf(gone...)
	var needed table.FileSet
	if next != nil && err == nil {
		needed, err = filesOf(next)
	}
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(files, func(key string, f table.StoredFile) bool {
		return f.Role >= table.StatisticsFile || needed[key].Path != ""
	})
	return k.Release(ctx, id, files)
}

// guardingTag returns the hourly tag that must stay though it is past the retention, or "": the newest, while a snapshot stays that no branch leads to.
func guardingTag(m *iceberg.Metadata, removedRefs []string, removed []int64) string {
	tags := hourlyTags(m)
	if len(tags) == 0 || !slices.Contains(removedRefs, tags[len(tags)-1]) {
		return ""
	}
	safe := map[int64]bool{}
	for s := range m.Ancestry(m.Head(iceberg.MainBranch)) {
		safe[s.ID] = true
	}
	for _, id := range removed {
		safe[id] = true
	}
	if slices.ContainsFunc(m.Snapshots, func(s *iceberg.Snapshot) bool { return !safe[s.ID] }) {
		return tags[len(tags)-1]
	}
	return ""
}
