package maintain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/iceberg/puffin"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// copiedManifest is a manifest of the replica, whose entries match those of its source one for one.
type copiedManifest struct {
	source      manifest.Manifest
	path        string
	length      int64
	files, rows [3]int64
	liveBytes   int64
	done        bool
	entries     []*manifest.Entry // while it is being copied
}

func (m *copiedManifest) count() {
	m.files, m.rows, m.liveBytes = [3]int64{}, [3]int64{}, 0
	for _, e := range m.entries {
		m.files[e.Status]++
		if m.rows[e.Status] += e.Rows; e.Status != manifest.Deleted {
			m.liveBytes += table.Measure(&e.File)["files-size"]
		}
	}
	m.entries, m.done = nil, true
}

func (r *replication) snapshot(ctx context.Context, s *iceberg.Snapshot) (*iceberg.Snapshot, error) {
	rows, err := r.source.Manifests(ctx, s)
	if err != nil {
		return nil, err
	}
	var fresh []*copiedManifest
	for _, row := range rows {
		if r.manifests[row.Path] == nil {
			row.FirstRowID = nil // Row ids are still to be inherited from each list.
			r.manifests[row.Path] = &copiedManifest{source: row, path: storage.Join(r.Folder, "metadata", r.derive(row.Path)+"-m0.avro")}
			fresh = append(fresh, r.manifests[row.Path])
		}
	}
	for batch := range slices.Chunk(fresh, 16) {
		if err := r.copyManifests(ctx, batch); err != nil {
			return nil, err
		}
	}
	var list []manifest.Manifest
	var size int64
	for _, row := range rows {
		if m := r.manifests[row.Path]; m.length > 0 { // One with no entries is left out.
			row.Path, row.Length, row.Files, row.Rows = m.path, m.length, m.files, m.rows
			list, size = append(list, row), size+m.liveBytes
		}
	}
	copied := &iceberg.Snapshot{SnapshotFields: s.SnapshotFields}
	copied.Manifests, copied.Summary = nil, maps.Clone(s.Summary)
	if _, recorded := s.Summary["total-files-size"]; recorded { // Delete files change their size with their paths.
		copied.Summary["total-files-size"] = strconv.FormatInt(size, 10)
	}
	copied.ManifestList = storage.Join(r.Folder, "metadata", fmt.Sprintf("snap-%d-0-%s.avro", s.ID, r.derive(s.ManifestList)))
	if _, there := r.has(copied.ManifestList); there {
		r.keep(copied.ManifestList)
		return copied, nil
	}
	data, err := manifest.WriteList(r.metadata.FormatVersion, copied, list)
	if err != nil {
		return nil, fmt.Errorf("table %s: cannot encode a manifest list: %w", r.source.Name, err)
	}
	return copied, r.write(ctx, copied.ManifestList, data)
}

// copyManifests copies the files that the manifests name, and then the manifests.
func (r *replication) copyManifests(ctx context.Context, batch []*copiedManifest) error {
	if err := table.ForEach(ctx, batch, r.readManifest); err != nil {
		return err
	}
	batch = slices.DeleteFunc(slices.Clone(batch), func(m *copiedManifest) bool { return m.done })
	plain := map[string]int64{}
	for _, m := range batch {
		for _, e := range m.entries {
			recorded := e.Path
			switch {
			case len(e.KeyMetadata) > 0:
				return failure.Unsupported.Errorf("table %s is encrypted, which is not supported", r.source.Name)
			case e.Content == manifest.PositionDeletes && e.Rows > 0:
				if err := r.repoint(ctx, e); err != nil {
					return err
				}
			case e.Status != manifest.Deleted:
				plain[recorded] = e.Size
				fallthrough
			default:
				e.Path = r.place(recorded)
			}
			if e.ReferencedFile != "" {
				e.ReferencedFile = r.place(e.ReferencedFile)
			}
		}
	}
	err := table.ForEach(ctx, slices.Sorted(maps.Keys(plain)), func(ctx context.Context, recorded string) error {
		return r.copyFile(ctx, recorded, plain[recorded])
	})
	if err != nil {
		return err
	}
	return table.ForEach(ctx, batch, r.writeManifest)
}

// readManifest reads the replica's manifest if that is there with all its files, and otherwise the source's.
func (r *replication) readManifest(ctx context.Context, m *copiedManifest) (err error) {
	var there bool
	if m.length, there = r.has(m.path); there {
		replica, row := &table.Table{Table: catalog.Table{Metadata: r.metadata, Store: r.Store}, Name: r.Folder}, m.source
		row.Path, row.Length = m.path, m.length
		if m.entries, err = replica.Entries(ctx, &row); err != nil {
			return err
		}
		live := slices.DeleteFunc(slices.Clone(m.entries), func(e *manifest.Entry) bool { return e.Status == manifest.Deleted })
		if !slices.ContainsFunc(live, func(e *manifest.Entry) bool { size, there := r.has(e.Path); return !there || size != e.Size }) {
			for _, e := range live {
				r.keep(e.Path)
			}
			r.keep(m.path)
			m.count()
			return nil
		}
	}
	m.entries, err = r.source.Entries(ctx, &m.source)
	return err
}

func (r *replication) writeManifest(ctx context.Context, m *copiedManifest) error {
	defer m.count()
	if m.length > 0 { // Only files of it were missing.
		r.keep(m.path)
		return nil
	}
	if len(m.entries) == 0 {
		return nil
	}
	data, _, err := manifest.Write(r.metadata, m.source.SnapshotID, m.entries)
	if err != nil {
		return fmt.Errorf("table %s: cannot encode a manifest: %w", r.source.Name, err)
	}
	m.length = int64(len(data))
	return r.write(ctx, m.path, data)
}

// repoint has an entry name a file of position deletes that is written anew, since such files hold paths.
func (r *replication) repoint(ctx context.Context, e *manifest.Entry) (err error) {
	from, extension := &scan.File{Path: r.source.Locate(e.Path), Name: e.Path, Size: e.Size, Rows: e.Rows, Avro: e.Format == manifest.Avro}, ".parquet"
	if e.IsVector() {
		extension = ".puffin"
	}
	e.Path = storage.Join(r.Folder, "data", r.derive(e.Path)+"-deletes"+extension)
	e.Columns, e.SplitOffsets = nil, nil
	switch {
	case e.Status == manifest.Deleted:
		return nil
	case e.IsVector():
		err = r.repointVectors(ctx, from.Path, e.Path)
	case e.IsScannable():
		e.Format = manifest.Parquet
		err = r.repointPositions(ctx, from, e)
	default:
		err = failure.Unsupported.Errorf("table %s has the %s delete file %s; only Parquet and Avro are supported", r.source.Name, e.Format, from.Name)
	}
	e.Size, _ = r.has(e.Path)
	return err
}

func (r *replication) repointVectors(ctx context.Context, from, to string) error {
	if _, there := r.has(to); there {
		r.keep(to)
		return nil
	}
	data, err := r.source.Store.Read(ctx, from, puffin.MaxFileSize)
	if err != nil {
		return r.sourceError(err)
	}
	if data, err = puffin.Repoint(data, r.place); err != nil {
		return r.sourceError(fmt.Errorf("Puffin file %s: %w", from, err)) //nolint:staticcheck // It is a name.
	}
	return r.write(ctx, to, data)
}

// repointPositions works the file out even if the replica has it, for the statistics of its entry.
func (r *replication) repointPositions(ctx context.Context, from *scan.File, e *manifest.Entry) error {
	described, known := r.deletes[e.Path]
	if !known {
		lowest, highest := "", ""
		written, err := r.Repoint(ctx, from, func(recorded string) string {
			placed := r.place(recorded)
			lowest, highest = min(cmp.Or(lowest, placed), placed), max(highest, placed)
			return placed
		})
		if err != nil {
			return err
		}
		// A footer's bounds are cut short, and older readers find the data file by whole ones.
		paths := manifest.NoStats(iceberg.DeletePathID)
		paths.Values, paths.Nulls, paths.Lower, paths.Upper = written.Rows, 0, []byte(lowest), []byte(highest)
		described = manifest.File{Rows: written.Rows, Columns: []manifest.ColumnStats{paths}}
		if _, there := r.has(e.Path); there {
			r.keep(e.Path)
		} else if err := r.wrote(e.Path, written.Size, r.Store.Put(ctx, e.Path, written.Path)); err != nil {
			return err
		}
		r.deletes[e.Path] = described
	}
	e.Rows, e.Columns = described.Rows, described.Columns
	return nil
}
