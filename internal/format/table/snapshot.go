package table

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/storage"
)

// fileChange is what one snapshot does to the files of a branch.
type fileChange struct {
	id        int64 // of the snapshot; the same in every attempt, so that it can be looked for
	branch    string
	added     []manifest.File
	removed   map[manifest.FileID]string // the manifest in which each was last seen
	removeAll bool
	summary   iceberg.Properties
}

func newSnapshotID() int64 { return rand.Int64N(1<<63-1) + 1 }

// snapshotWriter writes the manifests and the list of one attempt at a snapshot.
type snapshotWriter struct {
	*Table
	snapshotID int64
	attempt    uuid.UUID
	manifests  int
	totals     totals
}

// snapshot writes the metadata files of the change, and returns the updates that commit it.
func (t *Table) snapshot(ctx context.Context, c *fileChange) ([]iceberg.Update, error) {
	parent := t.Metadata.Head(c.branch)
	w := &snapshotWriter{Table: t, snapshotID: c.id, attempt: uuid.New()}
	inherited, err := t.Manifests(ctx, parent)
	if err != nil {
		return nil, err
	}
	inherited = slices.DeleteFunc(inherited, func(m manifest.Manifest) bool { return !m.HasLiveFiles() })
	if err := w.totals.start(ctx, t, parent, inherited); err != nil {
		return nil, err
	}
	if inherited, err = w.remove(ctx, inherited, c); err != nil {
		return nil, err
	}
	if inherited, err = w.merge(ctx, inherited); err != nil {
		return nil, err
	}
	added, err := w.writeAdded(ctx, c.added)
	if err != nil {
		return nil, err
	}
	return w.finish(ctx, c, append(added, inherited...))
}

func (w *snapshotWriter) writeAdded(ctx context.Context, files []manifest.File) ([]manifest.Manifest, error) {
	var entries []*manifest.Entry
	for _, f := range files {
		entries = append(entries, &manifest.Entry{Status: manifest.Added, SnapshotID: w.snapshotID, Sequence: manifest.Unknown, FileSequence: manifest.Unknown, File: f})
		w.totals.count(&f, manifest.Added)
	}
	return w.writeManifests(ctx, entries)
}

// finish writes the snapshot's list, and returns the updates that commit it.
func (w *snapshotWriter) finish(ctx context.Context, c *fileChange, manifests []manifest.Manifest) ([]iceberg.Update, error) {
	s := w.newSnapshot(w.snapshotID, w.Metadata.Head(c.branch))
	s.Summary = w.totals.summary(c)
	if err := w.writeList(ctx, s, manifests); err != nil {
		return nil, err
	}
	ref := w.Metadata.Refs[c.branch]
	ref.SnapshotID, ref.Type = s.ID, iceberg.Branch
	return []iceberg.Update{iceberg.AddSnapshot{Snapshot: s}, iceberg.SetRef{Name: c.branch, Ref: ref}}, nil
}

func (t *Table) newSnapshot(id int64, parent *iceberg.Snapshot) *iceberg.Snapshot {
	m := t.Metadata
	s := &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{ID: id, SchemaID: new(m.CurrentSchemaID), TimestampMS: afterLog(m, time.Now())}}
	if parent != nil {
		s.ParentID = &parent.ID
	}
	if m.FormatVersion >= 2 {
		s.Sequence = m.LastSequence + 1
	}
	if m.FormatVersion >= 3 {
		s.FirstRowID, s.AddedRows = new(m.NextRowID), new(int64(0))
	}
	return s
}

// remove rewrites the manifests that list removed files, and any whose counts are not known.
func (w *snapshotWriter) remove(ctx context.Context, manifests []manifest.Manifest, c *fileChange) ([]manifest.Manifest, error) {
	holders := map[string]bool{}
	for _, path := range c.removed {
		holders[path] = true
	}
	present := 0
	for _, m := range manifests {
		if holders[m.Path] {
			present++
		}
	}
	searchAll, found := c.removeAll || present < len(holders), 0
	var kept []manifest.Manifest
	var run []*manifest.Entry // of the manifests in a row that are to be written again, as one
	flush := func() error {
		rewritten, err := w.writeManifests(ctx, run)
		kept, run = append(kept, rewritten...), nil
		return err
	}
	for _, m := range manifests {
		const longRun = 1000
		uncounted := slices.Contains(m.Files[:], manifest.Unknown) || slices.Contains(m.Rows[:], manifest.Unknown)
		untouched := !searchAll && !holders[m.Path] && !uncounted
		if untouched || len(run) > longRun {
			if err := flush(); err != nil {
				return nil, err
			}
		}
		if untouched {
			kept = append(kept, m)
			continue
		}
		entries, err := w.carry(ctx, &m)
		if err != nil {
			return nil, err
		}
		before := found
		for _, e := range entries {
			if _, removed := c.removed[e.ID()]; removed || c.removeAll {
				e.Status, e.SnapshotID, found = manifest.Deleted, w.snapshotID, found+1
				w.totals.count(&e.File, manifest.Deleted)
			}
		}
		switch {
		case found == before && !uncounted:
			if err := flush(); err != nil {
				return nil, err
			}
			kept = append(kept, m)
		case c.removeAll && !w.sourcesRemain(m.SpecID): // Other engines fail on a manifest of such a spec.
		default:
			run = append(entries, run...)
		}
	}
	if err := flush(); err != nil {
		return nil, err
	}
	if found < len(c.removed) {
		return nil, failure.Conflict.Errorf("table %s: another commit has removed a file that this one changes", w.Name)
	}
	return kept, nil
}

func (w *snapshotWriter) sourcesRemain(specID int) bool {
	return !slices.ContainsFunc(w.Metadata.Spec(specID).Fields, func(f iceberg.PartitionField) bool {
		return iceberg.FindID(w.Metadata.CurrentSchema().Fields, f.SourceID) == nil
	})
}

// carry returns a manifest's entries as this snapshot would list them again.
func (w *snapshotWriter) carry(ctx context.Context, m *manifest.Manifest) ([]*manifest.Entry, error) {
	entries, err := w.Entries(ctx, m)
	entries = slices.DeleteFunc(entries, func(e *manifest.Entry) bool { return e.Status == manifest.Deleted && e.SnapshotID != w.snapshotID })
	for _, e := range entries {
		if e.Status == manifest.Added {
			e.Status = manifest.Existing
		}
	}
	return entries, err
}

func (w *snapshotWriter) carryAll(ctx context.Context, manifests []manifest.Manifest) ([]*manifest.Entry, error) {
	parts, err := collect(ctx, manifests, w.carry)
	return slices.Concat(parts...), err
}

type manifestKind struct {
	content manifest.Content
	specID  int
}

func (t *Table) targetManifestSize() int64 {
	return t.Metadata.Properties.Int("commit.manifest.target-size-bytes", 8<<20)
}

// merge joins small manifests once there are many, so that planning stays quick after many small commits.
func (w *snapshotWriter) merge(ctx context.Context, manifests []manifest.Manifest) ([]manifest.Manifest, error) {
	properties := w.Metadata.Properties
	if !properties.Bool("commit.manifest-merge.enabled", true) {
		return manifests, nil
	}
	isSmall := func(m manifest.Manifest) bool { return m.Length < w.targetManifestSize()/4 }
	small := map[manifestKind][]manifest.Manifest{}
	for _, m := range slices.Backward(manifests) {
		if kind := (manifestKind{m.Content, m.SpecID}); isSmall(m) {
			small[kind] = append(small[kind], m)
		}
	}
	for kind, group := range small {
		if int64(len(group))+1 < max(3, properties.Int("commit.manifest.min-count-to-merge", 100)) {
			continue
		}
		entries, err := w.carryAll(ctx, group)
		if err != nil {
			return nil, err
		}
		merged, err := w.writeManifests(ctx, entries)
		if err != nil {
			return nil, err
		}
		manifests = slices.DeleteFunc(manifests, func(m manifest.Manifest) bool { return kind == manifestKind{m.Content, m.SpecID} && isSmall(m) })
		manifests = append(merged, manifests...)
	}
	return manifests, nil
}

// writeManifests writes entries, given oldest first, and returns their manifests newest first.
func (w *snapshotWriter) writeManifests(ctx context.Context, entries []*manifest.Entry) ([]manifest.Manifest, error) {
	var batches [][]*manifest.Entry
	open := map[manifestKind]int{}
	for _, e := range entries {
		kind := manifestKind{min(e.Content, manifest.Deletes), e.SpecID}
		estimatedSize := int64(60 + 15*len(e.Columns))
		i, exists := open[kind]
		if !exists || int64(len(batches[i]))*estimatedSize >= w.targetManifestSize() {
			i, open[kind], batches = len(batches), len(batches), append(batches, nil)
		}
		batches[i] = append(batches[i], e)
	}
	written, first := make([]manifest.Manifest, len(batches)), w.manifests
	w.manifests += len(batches)
	err := inParallel(ctx, len(batches), func(ctx context.Context, i int) (err error) {
		written[i], err = w.writeManifest(ctx, batches[i], first+i)
		return err
	})
	slices.Reverse(written)
	return written, err
}

func (w *snapshotWriter) writeManifest(ctx context.Context, entries []*manifest.Entry, number int) (manifest.Manifest, error) {
	data, m, err := manifest.Write(w.Metadata, w.snapshotID, entries)
	if err != nil {
		return m, fmt.Errorf("table %s: cannot encode a manifest: %w", w.Name, err)
	}
	if w.Metadata.FormatVersion == 1 { // Its entries have no numbers, and a merge may read them before it is listed.
		m.Sequence = 0
	}
	m.Path = storage.Join(catalog.MetadataFolder(w.Metadata), fmt.Sprintf("%s-m%d.avro", w.attempt, number))
	return m, w.Store.Write(ctx, m.Path, data)
}

// writeList gives new manifests what they inherit from the snapshot, and writes its list.
func (w *snapshotWriter) writeList(ctx context.Context, s *iceberg.Snapshot, manifests []manifest.Manifest) error {
	for i := range slices.Backward(manifests) {
		m := &manifests[i]
		if m.Sequence == manifest.Unknown {
			m.Sequence = s.Sequence
		}
		if m.MinSequence == manifest.Unknown {
			m.MinSequence = s.Sequence
		}
		if s.FirstRowID != nil && m.FirstRowID == nil && m.Content == manifest.Data {
			m.FirstRowID = new(*s.FirstRowID + *s.AddedRows)
			*s.AddedRows += m.UnnumberedRows()
		}
	}
	data, err := manifest.WriteList(w.Metadata.FormatVersion, s, manifests)
	if err != nil {
		return fmt.Errorf("table %s: cannot encode a manifest list: %w", w.Name, err)
	}
	s.ManifestList = storage.Join(catalog.MetadataFolder(w.Metadata), fmt.Sprintf("snap-%d-0-%s.avro", s.ID, w.attempt))
	return w.Store.Write(ctx, s.ManifestList, data)
}

// EmptySnapshot writes a snapshot with no files, for a branch of a table that has none yet.
func (tx *Transaction) EmptySnapshot(ctx context.Context, t *Table) (*iceberg.Snapshot, error) {
	recording := *t
	recording.Store = tx.dataFiles.record(t.Store) // It is not written again if the commit is replayed.
	updates, err := recording.snapshot(ctx, &fileChange{id: newSnapshotID()})
	if err != nil {
		return nil, err
	}
	return updates[0].(iceberg.AddSnapshot).Snapshot, nil
}
