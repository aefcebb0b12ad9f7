package maintain

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/table"
)

// Purge holds the files of a table that is about to be dropped.
type Purge struct {
	table *table.Table
	files table.FileSet
}

// PlanPurge is for before the drop, which should be refused if this fails.
func PlanPurge(ctx context.Context, t *table.Table) (*Purge, error) {
	if err := mayDelete(t, "purged"); err != nil {
		return nil, err
	}
	files, err := t.Uncached().Reachable(ctx, true)
	if err != nil {
		return nil, fmt.Errorf("%w; a table that cannot be read whole can be dropped, but not purged", err)
	}
	history, err := metadataHistory(ctx, t)
	for _, entry := range history {
		files.Add(metadataFile(t, entry))
	}
	return &Purge{t, files}, err
}

// Include adds the files of an earlier state of the table.
func (p *Purge) Include(earlier *Purge) { maps.Copy(p.files, earlier.files) }

// Purge deletes the files, once the drop is certain, but for those that the remaining tables need.
func (k *Keeper) Purge(ctx context.Context, p *Purge) (deleted Deleted, err error) {
	s := sweeping{owner: p.table, dropped: true, released: p.files}
	if err = k.checkNotForked(ctx, s); err == nil {
		deleted, err = k.sweep(ctx, s)
	}
	if err != nil {
		return deleted, fmt.Errorf("table %s was dropped, but its files were not all deleted: %w", p.table.Name, err)
	}
	for _, folder := range slices.Backward(p.table.Folders()) {
		// A link would go even if its folder is not empty.
		if local, isLocal := storage.LocalPath(folder); isLocal && table.FileKey(folder) == path.Clean(local) {
			_ = p.table.Store.Delete(ctx, folder) // It stays, as it should, if anything is left in it.
		}
	}
	return deleted, nil
}
