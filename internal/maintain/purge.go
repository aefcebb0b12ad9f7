package maintain

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/storage"
)

// Purge holds the files of a table that is about to be dropped.
type Purge struct{ sweeping }

// PlanPurge is for before the drop, which should be refused if this fails.
func (k *Keeper) PlanPurge(ctx context.Context, id catalog.Ident, t *table.Table) (*Purge, error) {
	p := &Purge{sweeping{owner: t, id: id}}
	if err := mayDelete(t, "purged"); err != nil {
		return nil, err
	}
	if err := k.admit(ctx, &p.sweeping); err != nil {
		return nil, fmt.Errorf("the table is not dropped, and %w", err)
	}
	files, err := t.Uncached().Reachable(ctx, true)
	if err != nil {
		return nil, fmt.Errorf("%w; a table that cannot be read whole can be dropped, but not purged", err)
	}
	if err := p.standing.checkAdopted(ctx, t, files); err != nil {
		return nil, fmt.Errorf("the table is not dropped, and %w", err)
	}
	history, err := metadataHistory(ctx, t)
	for _, entry := range history {
		files.Add(metadataFile(t, entry))
	}
	p.released, p.dropped = files, true
	return p, err
}

// Include adds the files of an earlier state of the table.
func (p *Purge) Include(earlier *Purge) { maps.Copy(p.released, earlier.released) }

// Purge deletes the files, once the drop is certain, but for those that the remaining tables need.
func (k *Keeper) Purge(ctx context.Context, p *Purge) (deleted Deleted, err error) {
	t := p.owner
	all, err := k.DroppedTables(ctx)
	if i := slices.IndexFunc(all, func(d catalog.Dropped) bool { return d.UUID == t.Metadata.UUID && d.Ident == p.id && !d.Retained() }); i >= 0 {
		deleted, _, err = k.sweepRecorded(ctx, all[i], p.sweeping)
	} else if err == nil {
		deleted, err = k.sweep(ctx, p.sweeping)
		p.tidy(ctx)
	}
	if err != nil {
		err = fmt.Errorf("table %s was dropped, but its files were not all deleted: %w", t.Name, err)
	}
	return deleted, err
}

// tidy removes the marks and the folders of a dropped table, if nothing else is left in them.
func (s *sweeping) tidy(ctx context.Context) {
	t := s.owner
	for i, folder := range t.MarkedFolders() {
		if s.standing[i].Marked() && !holdsTableFiles(ctx, t, folder) {
			_ = s.standing[i].Erase(ctx) // A mark that stays does no harm.
		}
	}
	for _, folder := range slices.Backward(t.Folders()) {
		// A link would go even if its folder is not empty.
		if local, isLocal := storage.LocalPath(folder); isLocal && table.FileKey(folder) == path.Clean(local) {
			_ = t.Store.Delete(ctx, folder) // It stays, as it should, if anything is left in it.
		}
	}
}

func holdsTableFiles(ctx context.Context, t *table.Table, folder string) bool {
	for info, err := range t.Store.List(ctx, folder) {
		if err != nil || isWritersKind(info.Path) {
			return true
		}
	}
	return false
}
