// Package table plans scans of Iceberg tables and commits changes to them. It
// works on metadata only, and never sees a row.
//
// A plan may keep a file in which no row matches, but never skips one in which
// a row may. It gives each file all the deletes that apply to it.
//
// A commit writes data files, manifests and the manifest list durably, and
// only then asks the catalog to swap. If it loses a race it is replayed on the
// winner's state, unless the two really conflict. Files are deleted only when
// it is certain that no commit refers to them.
package table

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/cache"
)

// Table is one state of a table. It never changes.
type Table struct {
	catalog.Table
	Name string // for messages
	// ByPath is set if the table was opened from its files, and not through a catalog.
	ByPath bool
	cache  *cache.Cache
}

// Version is a snapshot, nil for an empty table, and the schema to read it with.
type Version struct {
	Snapshot *iceberg.Snapshot
	Schema   *iceberg.Schema
	// Ref names the branch or tag by which it was found, unless that is main. Past is set if it was not found as a branch's head.
	Ref  string
	Past bool
}

// Current is the head of the main branch.
func (t *Table) Current() Version {
	return Version{Snapshot: t.Metadata.Head(iceberg.MainBranch), Schema: t.Metadata.CurrentSchema()}
}

// AtSnapshot is a snapshot with its own schema.
func (t *Table) AtSnapshot(id int64) (Version, error) {
	s := t.Metadata.Snapshot(id)
	if s == nil {
		return Version{}, failure.NotFound.Errorf("table %s has no snapshot %d; iceberg_snapshots lists those it has", t.Name, id)
	}
	return Version{Snapshot: s, Schema: t.Metadata.SchemaOf(s), Past: true}, nil
}

// AtRef is a tag with its snapshot's schema, or a branch with the current one.
func (t *Table) AtRef(name string) (Version, error) {
	ref, exists := t.Metadata.Refs[name]
	switch {
	case !exists && name != iceberg.MainBranch:
		return Version{}, failure.NotFound.Errorf("table %s has no branch or tag %s", t.Name, name)
	case ref.Type == iceberg.Tag:
		v, err := t.AtSnapshot(ref.SnapshotID)
		v.Ref = name
		return v, err
	}
	return t.AtBranch(name), nil
}

// AtBranch is the head of a branch, with the current schema.
func (t *Table) AtBranch(name string) Version {
	if name == iceberg.MainBranch {
		return t.Current()
	}
	return Version{Snapshot: t.Metadata.Head(name), Schema: t.Metadata.CurrentSchema(), Ref: name}
}

// AtTime is the snapshot that was current at an instant, with its own schema.
func (t *Table) AtTime(at time.Time) (Version, error) {
	s, err := t.Metadata.SnapshotAt(at)
	if err != nil {
		return Version{}, fmt.Errorf("table %s: %w", t.Name, err)
	}
	return t.AtSnapshot(s.ID)
}

// Locate returns where a path that the table records can be read.
func (t *Table) Locate(path string) string {
	if t.Moved != nil {
		return t.Moved(path)
	}
	return path
}

// read returns a file that the table's metadata names.
//
//nolint:unparam // Each kind of file has its own limit, though they happen to be equal.
func (t *Table) read(ctx context.Context, what, path string, limit int64) ([]byte, error) {
	data, err := t.cache.ReadFile(ctx, t.Store, t.Locate(path), limit)
	if failure.Is(err, failure.NotFound) {
		return nil, failure.Corrupt.Errorf("table %s: a %s is missing: %w%s", t.Name, what, err, t.movedAdvice())
	}
	if err != nil {
		return nil, fmt.Errorf("table %s: %w%s", t.Name, err, t.movedAdvice())
	}
	return data, nil
}

func (t *Table) movedAdvice() string {
	if t.Moved != nil || t.File == "" || t.Store.Identity(folderOf(t.File)) == t.Store.Identity(storage.Join(t.Metadata.Location)) {
		return ""
	}
	return "; if the table was moved, pass allow_moved_paths = true to iceberg_scan"
}

func (t *Table) damaged(what, path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %s %s: %w", t.Name, what, t.Locate(path), err)
}

// Manifests reads a snapshot's manifest list. A nil snapshot has none.
func (t *Table) Manifests(ctx context.Context, s *iceberg.Snapshot) ([]manifest.Manifest, error) {
	switch {
	case s == nil:
		return nil, nil
	case s.KeyID != "":
		return nil, t.encrypted()
	case s.ManifestList == "":
		return t.describeManifests(ctx, s)
	}
	data, err := t.read(ctx, "manifest list", s.ManifestList, manifest.MaxFileSize)
	if err != nil {
		return nil, err
	}
	manifests, err := manifest.ReadList(data)
	if err == nil {
		err = t.checkComplete(ctx, s, manifests)
	}
	return manifests, t.damaged("manifest list", s.ManifestList, err)
}

func (t *Table) describeManifests(ctx context.Context, s *iceberg.Snapshot) ([]manifest.Manifest, error) {
	return collect(ctx, s.Manifests, func(ctx context.Context, path *string) (manifest.Manifest, error) {
		data, err := t.read(ctx, "manifest", *path, manifest.MaxFileSize)
		if err != nil {
			return manifest.Manifest{}, err
		}
		m, err := manifest.Describe(*path, data, s.ID)
		return m, t.damaged("manifest", *path, err)
	})
}

func (t *Table) encrypted() error {
	return failure.Unsupported.Errorf("table %s is encrypted, which is not supported", t.Name)
}

// Entries reads a whole manifest.
func (t *Table) Entries(ctx context.Context, m *manifest.Manifest) (entries []*manifest.Entry, err error) {
	err = t.visit(ctx, manifest.Reader{Manifest: m, AllStats: true}, func(e *manifest.Entry) { entries = append(entries, e.Clone()) })
	return entries, err
}

func (t *Table) spec(m *manifest.Manifest) (*iceberg.Spec, error) {
	if spec := t.Metadata.Spec(m.SpecID); spec != nil {
		return spec, nil
	}
	return nil, t.damaged("manifest", m.Path, failure.Corrupt.Errorf("the table has no partition spec %d", m.SpecID))
}

func (t *Table) visit(ctx context.Context, r manifest.Reader, visit func(*manifest.Entry)) error {
	spec, err := t.spec(r.Manifest)
	if err != nil {
		return err
	}
	if len(r.Manifest.KeyMetadata) > 0 {
		return t.encrypted()
	}
	data, err := t.read(ctx, "manifest", r.Manifest.Path, manifest.MaxFileSize)
	if err != nil {
		return err
	}
	r.Partition = t.Metadata.PartitionType(spec)
	return t.damaged("manifest", r.Manifest.Path, r.Read(data, visit))
}

// EachEntry visits every entry of a snapshot's manifests, in their order.
func (t *Table) EachEntry(ctx context.Context, s *iceberg.Snapshot, visit func(*manifest.Manifest, *manifest.Entry)) error {
	manifests, err := t.Manifests(ctx, s)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(manifests, parallelFiles) {
		entries, err := collect(ctx, batch, t.Entries)
		if err != nil {
			return err
		}
		for i := range batch {
			for _, e := range entries[i] {
				visit(&batch[i], e)
			}
		}
	}
	return nil
}

// Skim visits the entries of the manifests, without their statistics. It reads several
// manifests at once, each in its order. The entry is reused afterwards.
func (t *Table) Skim(ctx context.Context, manifests []manifest.Manifest, visit func(manifest int, e *manifest.Entry)) error {
	return inParallel(ctx, len(manifests), func(ctx context.Context, i int) error {
		return t.visit(ctx, manifest.Reader{Manifest: &manifests[i]}, func(e *manifest.Entry) { visit(i, e) })
	})
}
