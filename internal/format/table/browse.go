package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/cache"
)

// Browse is Open for a person who only looks: it takes the newest file of a folder
// that has no hint, and follows a table that has been moved. The notes say when it did, and when a hint looks stale.
func Browse(ctx context.Context, store storage.Store, files *cache.Cache, l Locator) (t *Table, notes []string, err error) {
	path := l.Path
	l.Guess = true
	if t, err = Open(ctx, store, files, l); err != nil {
		return nil, nil, err
	}
	if inLake, _, _ := l.inLake(ctx); t.File != path && inLake == "" {
		if hint, err := catalog.ReadHint(ctx, store, storage.Join(path, "metadata")); err == nil && hint == "" {
			notes = append(notes, fmt.Sprintf("%s has no %s; reading its newest metadata file, which may never have been committed", t.Name, catalog.HintFile))
		} else if all, _ := catalog.ListMetadata(ctx, store, storage.Join(path, "metadata")); len(all) > 0 && catalog.ByVersion(all[0], t.File) > 0 {
			notes = append(notes, fmt.Sprintf("the hint of %s may be stale, since %s is newer; the table's catalog knows which is current", t.Name, newestNames(all[:1])))
		}
	}
	if t.movedAdvice() != "" && t.liesIn(ctx, folderOf(t.File)) {
		t.Moved = relocator(t.Metadata.Location, folderOf(t.File))
		notes = append(notes, fmt.Sprintf("the table was written at %s; reading its files where they lie now", storage.Redact(t.Metadata.Location)))
	}
	return t, notes, nil
}

// liesIn tells a table that was moved to the folder from a metadata file that was copied there alone.
func (t *Table) liesIn(ctx context.Context, folder string) bool {
	const newest = 4
	snapshots := t.Metadata.Snapshots
	return slices.ContainsFunc(snapshots[max(0, len(snapshots)-newest):], func(s *iceberg.Snapshot) bool {
		recorded := s.ManifestList
		if len(s.Manifests) > 0 {
			recorded = s.Manifests[0]
		}
		moved := relocator(t.Metadata.Location, folder)(recorded)
		if !strings.HasPrefix(moved, folder) {
			return false
		}
		_, err := t.Store.Stat(ctx, moved)
		return err == nil
	})
}

// NewestMetadata reads the newest metadata file that lies directly in a folder.
func NewestMetadata(ctx context.Context, store storage.Store, folder string) (*iceberg.Metadata, error) {
	files, err := catalog.ListMetadata(ctx, store, folder)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, failure.NotFound.Errorf("there is no metadata file in %s", folder)
	}
	return catalog.ReadMetadata(ctx, store, files[0])
}
