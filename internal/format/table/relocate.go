package table

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/iceberg/puffin"
	"github.com/eider-lake/eider/internal/scan"
)

// PositionFiles reads and writes Parquet files of position deletes, which takes a query engine.
type PositionFiles interface {
	Read(t *Table, file scan.File) (scan.Positions, error)
	Write(t *Table, positions scan.Positions) ([]scan.Written, error)
}

// Relocate makes a table of a moved lake name its files where they are now,
// in every snapshot, and commits that at once. No data file is rewritten.
func (tx *Transaction) Relocate(ctx context.Context, id catalog.Ident, actor string, positions PositionFiles) error {
	old, err := tx.loadLatest(ctx, id)
	if tx.view.follow(id); err != nil || old.Moved == nil {
		return err
	}
	var written writtenFiles
	target := &Table{Table: catalog.Table{Metadata: old.RelocatedMetadata(old.Locate), Store: written.record(old.Store)}, Name: old.Name}
	r := &relocation{old: old, target: target, positions: positions, manifests: map[string]manifest.Manifest{}, deletes: map[manifest.FileID][]manifest.File{}}
	r.growth = map[string]map[string]int64{}
	for i := 0; i < len(target.Metadata.Snapshots) && err == nil; i++ {
		target.Metadata.Snapshots[i], err = r.snapshot(ctx, old.Metadata.Snapshots[i])
	}
	if err = cmp.Or(err, written.syncs.Wait()); err == nil {
		change := catalog.Change{Table: id, Rewrite: target.Metadata, Replaces: old.File}
		err = tx.catalog.Commit(ctx, catalog.Commit{Actor: actor, Tables: []catalog.Change{change}})
	}
	switch unknown := failure.Is(err, failure.OutcomeUnknown); {
	case unknown || failure.Is(err, failure.Conflict):
		// Another process may have done it, or this one if a reply was lost.
		now, failed := tx.loadLatest(ctx, id)
		if failed != nil || unknown && now.Moved != nil {
			return cmp.Or(failed, err)
		}
		if !unknown && !sharesManifestList(now.Metadata, target.Metadata) {
			written.delete(ctx)
		}
	case err != nil:
		written.delete(ctx)
		return err
	}
	tx.tables = slices.DeleteFunc(tx.tables, func(p *pending) bool { return p.storedAs == id && !p.changed() })
	return nil
}

func sharesManifestList(a, b *iceberg.Metadata) bool {
	return slices.ContainsFunc(a.Snapshots, func(s *iceberg.Snapshot) bool {
		other := b.Snapshot(s.ID)
		return other != nil && other.ManifestList == s.ManifestList
	})
}

// RelocatedMetadata returns a copy of the metadata with other paths. Its snapshots are still to be replaced.
func (t *Table) RelocatedMetadata(locate func(string) string) *iceberg.Metadata {
	m := *t.Metadata
	m.Location, m.Snapshots = locate(m.Location), slices.Clone(m.Snapshots)
	m.MetadataLog = nil // The earlier files lead to the former place.
	m.Properties, m.Other = maps.Clone(m.Properties), maps.Clone(m.Other)
	for _, key := range catalog.FolderKeys(m.Properties) {
		m.Properties[key] = locate(m.Properties[key])
	}
	for key, folder := range m.Properties {
		if strings.HasPrefix(key, catalog.BorrowedPrefix) && t.Moved != nil {
			m.Properties[key] = t.Moved(folder)
		}
	}
	for _, key := range statisticsMembers {
		var files []map[string]json.RawMessage
		if json.Unmarshal(m.Other[key], &files) != nil {
			continue
		}
		for _, file := range files {
			if path := ""; json.Unmarshal(file["statistics-path"], &path) == nil {
				file["statistics-path"], _ = json.Marshal(locate(path))
			}
		}
		m.Other[key], _ = json.Marshal(files)
	}
	return &m
}

// relocation rewrites each manifest and delete file once, however many snapshots share it.
type relocation struct {
	old, target *Table
	positions   PositionFiles
	manifests   map[string]manifest.Manifest
	deletes     map[manifest.FileID][]manifest.File
	growth      map[string]map[string]int64 // of a summary's totals, by each manifest whose delete files were written anew
}

func (r *relocation) snapshot(ctx context.Context, s *iceberg.Snapshot) (*iceberg.Snapshot, error) {
	manifests, err := r.old.Manifests(ctx, s)
	if err != nil {
		return nil, err
	}
	w := &snapshotWriter{Table: r.target, attempt: uuid.New()}
	var list []manifest.Manifest
	growth := map[string]int64{}
	for i, m := range manifests {
		rewritten, done := r.manifests[m.Path]
		if !done {
			if rewritten, err = r.manifest(ctx, w, &m, i); err != nil {
				return nil, err
			}
			r.manifests[m.Path] = rewritten
		}
		if add(growth, r.growth[m.Path]); rewritten.Path != "" {
			rewritten.Sequence, rewritten.MinSequence, rewritten.FirstRowID = m.Sequence, m.MinSequence, m.FirstRowID
			list = append(list, rewritten)
		}
	}
	moved := &iceberg.Snapshot{SnapshotFields: s.SnapshotFields}
	moved.Manifests, moved.Summary = nil, maps.Clone(s.Summary)
	for key, n := range growth {
		if total := s.Summary.Int("total-"+key, -1); total >= 0 {
			moved.Summary["total-"+key] = strconv.FormatInt(total+n, 10)
		}
	}
	return moved, w.writeList(ctx, moved, list)
}

func (r *relocation) manifest(ctx context.Context, w *snapshotWriter, m *manifest.Manifest, number int) (manifest.Manifest, error) {
	uninherited := *m
	uninherited.FirstRowID = nil // Row ids are still to be inherited from each list.
	old, err := r.old.Entries(ctx, &uninherited)
	if err != nil {
		return manifest.Manifest{}, err
	}
	var entries []*manifest.Entry
	for _, e := range old {
		files, err := r.file(ctx, e)
		if err != nil {
			return manifest.Manifest{}, err
		}
		for _, f := range files {
			moved := *e
			moved.File, moved.SpecID, moved.Partition = f, e.SpecID, e.Partition
			entries = append(entries, &moved)
		}
		if e.Content == manifest.PositionDeletes && e.Status != manifest.Deleted {
			r.countGrowth(m, &e.File, files)
		}
	}
	if len(entries) == 0 {
		return manifest.Manifest{}, nil
	}
	w.snapshotID = m.SnapshotID
	return w.writeManifest(ctx, entries, number)
}

func (r *relocation) countGrowth(m *manifest.Manifest, old *manifest.File, files []manifest.File) {
	if r.growth[m.Path] == nil {
		r.growth[m.Path] = map[string]int64{}
	}
	for key, n := range Measure(old) {
		r.growth[m.Path][key] -= n
	}
	for i := range files {
		add(r.growth[m.Path], Measure(&files[i]))
	}
}

// file returns what takes a file's place. Position deletes are written anew, since they hold paths.
func (r *relocation) file(ctx context.Context, e *manifest.Entry) ([]manifest.File, error) {
	id := e.ID()
	if files, done := r.deletes[id]; done {
		return files, nil
	}
	if e.Content != manifest.PositionDeletes || e.Status == manifest.Deleted {
		f := e.File
		f.Path, f.ReferencedFile = r.old.Locate(f.Path), r.old.Locate(f.ReferencedFile)
		return []manifest.File{f}, nil
	}
	recorded, err := r.readPositions(ctx, e)
	if err != nil {
		return nil, err
	}
	positions := scan.Positions{}
	for name, deleted := range recorded {
		positions[r.old.Locate(name)] = deleted
	}
	if e.IsVector() {
		r.deletes[id], err = r.target.writeVectors(ctx, r.target.Store, positions)
	} else {
		r.deletes[id], err = r.target.writePositionFiles(ctx, r.target.Store, positions, func(p scan.Positions) ([]scan.Written, error) {
			return r.positions.Write(r.target, p)
		})
	}
	return r.deletes[id], err
}

func (r *relocation) readPositions(ctx context.Context, e *manifest.Entry) (scan.Positions, error) {
	if !e.IsVector() {
		return r.positions.Read(r.old, scan.File{Path: r.old.Locate(e.Path), Name: e.Path, Size: e.Size, Rows: e.Rows, Avro: e.Format == manifest.Avro})
	}
	data, err := r.old.read(ctx, "file of deletion vectors", e.Path, puffin.MaxFileSize)
	if err != nil {
		return nil, err
	}
	deleted, err := puffin.ReadVector(data, e.ContentOffset, e.ContentSize)
	return scan.Positions{e.ReferencedFile: deleted}, r.old.damaged("Puffin file", e.Path, err)
}
