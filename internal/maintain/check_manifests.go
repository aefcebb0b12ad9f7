package maintain

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
)

// checkedManifest is what a manifest really holds.
type checkedManifest struct {
	manifest.Manifest                   // as first listed
	snapshot          *iceberg.Snapshot // the first to list it
	atHead            bool              // of a branch or tag

	read                     bool
	files, rows              [3]int64
	totals                   map[string]int64
	minSequence, maxSequence int64
	live                     []*manifest.Entry // only atHead
}

type listing struct {
	snapshot  *iceberg.Snapshot
	manifests []manifest.Manifest
	read      bool
}

func (c *checker) listFile(s *iceberg.Snapshot) string {
	if s.ManifestList == "" {
		return c.File
	}
	return c.Locate(s.ManifestList)
}

func (c *checker) checkSnapshots(ctx context.Context) error {
	lists, heads := make([]*listing, len(c.Metadata.Snapshots)), map[int64]bool{}
	for i, s := range c.Metadata.Snapshots {
		lists[i] = &listing{snapshot: s}
	}
	for _, ref := range c.Metadata.Refs {
		heads[ref.SnapshotID] = true
	}
	err := table.ForEach(ctx, lists, func(ctx context.Context, l *listing) (err error) {
		if l.read, err = c.present(ctx, "manifest list", c.listFile(l.snapshot), manifest.Unknown); l.read {
			l.manifests, err = c.Manifests(ctx, l.snapshot)
			l.read, err = c.blame(c.listFile(l.snapshot), err)
		}
		return err
	})
	if err != nil {
		return err
	}
	lists = slices.DeleteFunc(lists, func(l *listing) bool { return !l.read })
	for _, l := range lists {
		for _, m := range l.manifests {
			if c.manifests[m.Path] == nil {
				c.manifests[m.Path] = &checkedManifest{Manifest: m, snapshot: l.snapshot}
			}
			if heads[l.snapshot.ID] { // The row ids to inherit are those of a late list.
				c.manifests[m.Path].atHead, c.manifests[m.Path].FirstRowID = true, m.FirstRowID
			}
		}
	}
	if err := table.ForEach(ctx, slices.Collect(maps.Values(c.manifests)), c.readManifest); err != nil {
		return err
	}
	for _, l := range lists {
		if c.checkList(l); heads[l.snapshot.ID] {
			c.checkHead(l)
		}
	}
	return nil
}

func (c *checker) readManifest(ctx context.Context, m *checkedManifest) error {
	file := c.Locate(m.Path)
	if there, err := c.present(ctx, "manifest", file, m.Length); !there {
		return err
	}
	entries, err := c.Entries(ctx, &m.Manifest)
	if m.read, err = c.blame(file, err); !m.read {
		return err
	}
	m.totals, m.minSequence = map[string]int64{}, math.MaxInt64
	partition := c.Metadata.PartitionType(c.Metadata.Spec(m.SpecID))
	for _, e := range entries {
		m.files[e.Status]++
		if m.rows[e.Status] += e.Rows; e.Status == manifest.Deleted {
			continue
		}
		for key, n := range table.Measure(&e.File) {
			m.totals[key] += n
		}
		m.minSequence, m.maxSequence = min(m.minSequence, e.Sequence), max(m.maxSequence, e.Sequence, e.FileSequence)
		for i := 0; i < len(partition) && len(m.Partitions) == len(partition); i++ {
			c.require(encloses(m.Partitions[i].Range(partition[i].Type), e.Partition[i]), c.listFile(m.snapshot),
				"its range of the partition field %s leaves out a file of the manifest %s", partition[i].Name, file)
		}
		if c.noteFile(e, m.snapshot); m.atHead {
			m.live = append(m.live, e)
		}
	}
	return nil
}

func encloses(r iceberg.Range, v any) bool {
	switch {
	case v == nil:
		return !r.NoNulls
	case iceberg.IsNaN(v):
		return r.MayHaveNaN
	}
	return (r.Lower == nil || iceberg.Compare(r.Lower, v) <= 0) && (r.Upper == nil || iceberg.Compare(r.Upper, v) >= 0)
}

// agree is true if the counts that a writer has recorded are the real ones.
func agree(recorded, actual [3]int64) bool {
	return slices.EqualFunc(recorded[:], actual[:], func(a, b int64) bool { return a == manifest.Unknown || a == b })
}

func (c *checker) checkList(l *listing) {
	s, file, totals, complete, listed := l.snapshot, c.listFile(l.snapshot), map[string]int64{}, true, map[string]bool{}
	for _, row := range l.manifests {
		m, name := c.manifests[row.Path], c.Locate(row.Path)
		c.require(!listed[row.Path], file, "it lists the manifest %s twice", name)
		c.require(row.Sequence <= s.Sequence, file, "it gives the manifest %s the sequence number %d, but its snapshot has %d", name, row.Sequence, s.Sequence)
		if listed[row.Path], complete = true, complete && m.read; !m.read {
			continue
		}
		// These are said of the manifest, so that they are said once, however many lists repeat them.
		c.require(agree(row.Files, m.files), name, "it has %v existing, added and deleted files, but is listed with %v", m.files, row.Files)
		c.require(agree(row.Rows, m.rows), name, "it has %v existing, added and deleted rows, but is listed with %v", m.rows, row.Rows)
		c.require(row.MinSequence <= m.minSequence, name, "it has a file of sequence number %d, but is listed with none below %d", m.minSequence, row.MinSequence)
		c.require(m.maxSequence <= row.Sequence, name, "it has a file of sequence number %d, which is above its own, %d", m.maxSequence, row.Sequence)
		for key, n := range m.totals {
			totals[key] += n
		}
	}
	for _, key := range []string{"records", "data-files", "delete-files", "position-deletes", "equality-deletes"} {
		recorded := s.Summary.Int("total-"+key, totals[key])
		if c.Metadata.FormatVersion >= 3 && (key == "delete-files" || key == "position-deletes") { // DuckDB goes on counting the vectors that it replaces.
			recorded = min(recorded, totals[key])
		}
		c.require(!complete || recorded == totals[key], c.File, "snapshot %d has total-%s = %d, but its manifests have %d", s.ID, key, recorded, totals[key])
	}
}

// checkHead looks for the entries that contradict each other.
func (c *checker) checkHead(l *listing) {
	file, seen, vectors := c.listFile(l.snapshot), map[manifest.FileID]bool{}, map[string]bool{}
	var numbered []*manifest.Entry
	for _, row := range l.manifests {
		for _, e := range c.manifests[row.Path].live {
			c.require(!seen[e.ID()], c.Locate(e.Path), "snapshot %d has it twice", l.snapshot.ID)
			if seen[e.ID()] = true; e.IsVector() {
				c.require(!vectors[e.ReferencedFile], c.Locate(e.ReferencedFile), "snapshot %d has more than one deletion vector for it", l.snapshot.ID)
				vectors[e.ReferencedFile] = true
			}
			if e.FirstRowID != nil && e.Rows > 0 && row.FirstRowID != nil && *row.FirstRowID == *c.manifests[row.Path].FirstRowID {
				numbered = append(numbered, e)
			}
		}
	}
	slices.SortFunc(numbered, func(a, b *manifest.Entry) int { return cmp.Compare(*a.FirstRowID, *b.FirstRowID) })
	for i, e := range numbered {
		end := *e.FirstRowID + e.Rows
		c.require(end <= c.Metadata.NextRowID, file, "it gives %s row ids below %d, but next-row-id is %d", c.Locate(e.Path), end, c.Metadata.NextRowID)
		if i+1 < len(numbered) {
			c.require(end <= *numbered[i+1].FirstRowID, file, "it gives %s and %s the same row ids", c.Locate(e.Path), c.Locate(numbered[i+1].Path))
		}
	}
}
