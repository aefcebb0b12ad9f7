package inspect

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/storage"
)

// treeBuilder compares a snapshot with its parent, since a writer may drop a whole
// manifest without recording its files as deleted, or rewrite one without changing any.
type treeBuilder struct {
	*table.Table
	snapshot *iceberg.Snapshot
	fold     bool
	// before holds the files of the removed manifests. It is nil if there is no parent to compare with.
	before map[manifest.FileID]*atomic.Bool // set once a new manifest has listed the file
}

// NewTree reads the tree of a snapshot, which may be nil. Folded, it has a bounded size.
func NewTree(ctx context.Context, rows format.Table, s *iceberg.Snapshot, fold bool) (*Tree, error) {
	t := rows.Described()
	ledger, inCatalog := rows.(format.Ledger)
	tree := &Tree{Table: t.Name, MetadataFile: storage.Redact(t.File)}
	if inCatalog {
		tree.Catalog = rows.Traits().Name
	}
	if s == nil {
		return tree, nil
	}
	tree.Commit, tree.ManifestList = new(CommitOf(t.Metadata, s)), s.ManifestList
	if inCatalog {
		return tree, tree.readLedger(ctx, ledger, t.Metadata, fold)
	}
	listed, err := t.Manifests(ctx, s)
	if err != nil {
		return nil, err
	}
	b := &treeBuilder{Table: t, snapshot: s, fold: fold}
	inherited, dropped := b.compareWithParent(ctx, listed)
	tree.Partial = s.ParentID != nil && b.before == nil
	current, err := b.read(ctx, listed, func(m *manifest.Manifest) Change {
		if b.before != nil && inherited[m.Path] || b.before == nil && m.SnapshotID != s.ID {
			return Kept
		}
		return Added
	})
	if err != nil {
		return nil, err
	}
	removed, err := b.read(ctx, dropped, func(*manifest.Manifest) Change { return Removed })
	if err != nil {
		return nil, err
	}
	tree.gather(append(current, removed...), fold)
	return tree, ctx.Err()
}

// compareWithParent returns the paths of the parent's manifests, and those of them that are not listed any more.
func (b *treeBuilder) compareWithParent(ctx context.Context, listed []manifest.Manifest) (inherited map[string]bool, dropped []manifest.Manifest) {
	if b.snapshot.ParentID == nil {
		if b.snapshot.Sequence == 1 { // Otherwise its writer may have blanked the id of a parent that expired.
			b.before = map[manifest.FileID]*atomic.Bool{}
		}
		return nil, nil
	}
	parent := b.Metadata.Snapshot(*b.snapshot.ParentID)
	dropped, err := b.Manifests(ctx, parent)
	if parent == nil || err != nil {
		return nil, nil
	}
	inherited = pathsOf(dropped)
	stillListed := pathsOf(listed)
	dropped = slices.DeleteFunc(dropped, func(m manifest.Manifest) bool { return stillListed[m.Path] })
	before := map[manifest.FileID]*atomic.Bool{}
	var mutex sync.Mutex
	err = b.Skim(ctx, dropped, func(_ int, e *manifest.Entry) {
		if e.Status != manifest.Deleted {
			mutex.Lock()
			defer mutex.Unlock()
			before[e.ID()] = new(atomic.Bool)
		}
	})
	if err != nil {
		return nil, nil
	}
	b.before = before
	return inherited, dropped
}

func pathsOf(manifests []manifest.Manifest) map[string]bool {
	paths := make(map[string]bool, len(manifests))
	for _, m := range manifests {
		paths[m.Path] = true
	}
	return paths
}

func (b *treeBuilder) read(ctx context.Context, manifests []manifest.Manifest, changeOf func(*manifest.Manifest) Change) ([]*Manifest, error) {
	nodes, specs := make([]*Manifest, len(manifests)), make([]partitioning, len(manifests))
	for i, m := range manifests {
		nodes[i] = &Manifest{Path: m.Path, Change: changeOf(&m), Deletes: m.Content == manifest.Deletes, Size: m.Length}
		specs[i] = partitioningOf(b.Metadata, m.SpecID)
	}
	return nodes, b.Skim(ctx, manifests, func(i int, e *manifest.Entry) {
		node := nodes[i]
		change, shown := b.changeOf(node, e)
		if !shown {
			return
		}
		leaf := Leaf{Path: e.Path, Content: fileContents[e.Content], Format: e.Format, Change: change, Rows: e.Rows, Size: e.Size, AppliesTo: e.ReferencedFile}
		if e.IsVector() {
			leaf.Content, leaf.Size = "deletion vector", e.ContentSize
		}
		node.add(leaf, b.fold, func() Record { return specs[i].tuple(e.Partition) })
	})
}

// add asks for the partition only of a file that is shown.
func (m *Manifest) add(leaf Leaf, fold bool, partition func() Record) {
	if m.Total[leaf.Change].add(leaf.tally()); fold && m.Total[leaf.Change].Files > shownFiles+1 {
		m.Folded[leaf.Change].add(leaf.tally())
		return
	}
	leaf.Partition = partition()
	m.Files = append(m.Files, leaf)
}

func (f Leaf) tally() Tally { return Tally{1, f.Rows, f.Size} }

// changeOf tells what the commit did with an entry's file, or that the entry is not to be shown.
func (b *treeBuilder) changeOf(m *Manifest, e *manifest.Entry) (change Change, shown bool) {
	live := e.Status != manifest.Deleted
	relisted, wasThere := b.before[e.ID()]
	switch {
	case m.Change == Kept:
		return Kept, live
	case m.Change == Removed && live && relisted.Load():
		m.Relisted++
		return Removed, false
	case m.Change == Removed:
		return Removed, live
	case wasThere:
		relisted.Store(true)
	case b.before == nil:
		wasThere = live && (e.Status == manifest.Existing || e.SnapshotID != b.snapshot.ID) || !live && e.SnapshotID == b.snapshot.ID
	}
	switch {
	case !live:
		return Removed, wasThere
	case wasThere:
		return Kept, true
	}
	return Added, true
}
