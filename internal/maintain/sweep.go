package maintain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
)

// Deleted is what a clean-up has deleted, or in a dry run would delete, in the order of the paths.
type Deleted []table.StoredFile

// Bytes is the size of the files.
func (d Deleted) Bytes() (bytes int64) {
	for _, f := range d {
		bytes += f.Size
	}
	return bytes
}

// Count is the number of files that had a role.
func (d Deleted) Count(role table.Role) (n int) {
	for _, f := range d {
		if f.Role == role {
			n++
		}
	}
	return n
}

// sweeping proposes files for deletion.
type sweeping struct {
	// owner is the table, which a catalog has under id unless it was dropped.
	owner   *table.Table
	id      catalog.Ident
	dropped bool
	// standing is set by Keeper.admit.
	standing ownership
	// released are files that the table's history has let go of. They were committed, so no writer is still at work on them.
	released table.FileSet
	strays   *strayHunt // nil to look for none
	// dryRun deletes nothing, and takes the owner to be in the state that the real run would leave.
	dryRun bool
	// outlived, if not nil, is for a dropped table whose record leads to its last metadata file. That file stays,
	// and outlived is set if another table needs any of the rest.
	outlived *bool
}

// sweep deletes those of the proposed files that lie in the owner's folders, and that nothing needs.
// With an error it returns the files that are gone already.
func (k *Keeper) sweep(ctx context.Context, s sweeping) (Deleted, error) {
	// The listing comes first, so that whatever is committed while it runs counts as needed.
	if err := s.strays.list(ctx, s.owner); err != nil || len(s.released) == 0 && s.strays == nil {
		return nil, err
	}
	kept, err := k.keptByOwner(ctx, &s)
	if err != nil {
		return nil, err
	}
	if !s.dropped { // The table may have been given other folders, or been claimed, meanwhile.
		if s.standing, err = k.own(ctx, s.id, s.owner, true); err != nil {
			return nil, err
		}
	}
	doomed := s.strays.oldEnough(s.owner, s.standing[0], kept)
	maps.Copy(doomed, s.released)
	own := foldersOf(s.owner)
	spare := func(needed func(key string) bool) {
		maps.DeleteFunc(doomed, func(key string, _ table.StoredFile) bool { return needed(key) })
	}
	// A path that seems to lead elsewhere may be a spelling that we do not know, such as an access point or another mount.
	names := map[string]bool{}
	for key := range kept {
		if !own.hold(key) {
			names[path.Base(key)] = true
		}
	}
	spare(func(key string) bool {
		return !own.hold(key) || !onOwnService(s.owner, doomed[key].Path) || kept[key].Path != "" || names[path.Base(key)]
	})
	if len(doomed) == 0 {
		return nil, nil
	}
	shared, err := s.owner.SharedNames(ctx)
	if err != nil {
		return nil, err
	}
	others, err := k.neighbours(ctx, s)
	if err != nil {
		return nil, err
	}
	guests, err := s.standing.neededByGuests(ctx, s.owner)
	if err != nil {
		return nil, err
	}
	if s.outlived != nil {
		*s.outlived = len(others.needed) > 0
		// A stray there may be part of the other table's commit.
		spare(func(key string) bool {
			return key == table.FileKey(s.owner.File) || others.shared && s.released[key].Path == ""
		})
	}
	known := func(key string) bool { return kept[key].Path != "" || s.released[key].Path != "" || others.needed[key] }
	theirs, err := s.strays.foreignFolders(ctx, s.owner, others, s.standing[0].ClaimedMS(), known)
	if err != nil {
		return nil, err
	}
	spare(func(key string) bool {
		return shared[path.Base(key)] || shared[path.Base(doomed[key].Path)] || others.needed[key] || guests[key].Path != "" || s.released[key].Path == "" && theirs.hold(key)
	})
	orphans := maps.Clone(doomed)
	maps.DeleteFunc(orphans, func(key string, _ table.StoredFile) bool { return s.released[key].Path != "" })
	if err := cmp.Or(s.standing.checkAlone(s.owner, orphans), s.standing.checkAdopted(ctx, s.owner, doomed)); err != nil {
		return nil, err
	}
	if k.Log != nil && len(doomed) > 0 && !s.dryRun {
		if err := k.Log(ctx, strings.TrimPrefix(s.owner.Name, k.Name+".")); err != nil {
			return nil, err
		}
	}
	return s.delete(ctx, slices.Collect(maps.Values(doomed)))
}

// keptByOwner reloads the owner, and returns the files that it needs now.
func (k *Keeper) keptByOwner(ctx context.Context, s *sweeping) (table.FileSet, error) {
	now := s.owner.Uncached()
	if !s.dryRun && !s.dropped {
		var err error
		if now, err = k.loadToDelete(ctx, s.id, "deleted"); err != nil {
			return nil, err
		}
	}
	switch {
	case now.Metadata.UUID != s.owner.Metadata.UUID:
		return nil, failure.Conflict.Errorf("table %s was replaced meanwhile", now.Name)
	case s.dropped:
		return nil, mayDelete(now, "purged")
	}
	kept, err := now.Reachable(ctx, false)
	if err != nil {
		return nil, unreadable(err)
	}
	// A REST catalog's log cannot be cut short, so it still names the metadata files that were released.
	current := table.FileKey(now.File)
	maps.DeleteFunc(kept, func(key string, f table.StoredFile) bool {
		return f.Role == table.MetadataFile && key != current && s.released[key].Role == table.MetadataFile
	})
	s.owner = now
	return kept, nil
}

func (s *sweeping) delete(ctx context.Context, files []table.StoredFile) (deleted Deleted, err error) {
	var mutex sync.Mutex
	err = table.ForEach(ctx, files, func(ctx context.Context, f table.StoredFile) error {
		if f.Size == manifest.Unknown {
			info, err := s.owner.Store.Stat(ctx, f.Path)
			if failure.Is(err, failure.NotFound) {
				return nil
			} else if f.Size = info.Size; err != nil {
				return err
			}
		}
		if !s.dryRun {
			if err := s.owner.Store.Delete(ctx, f.Path); err != nil {
				return err
			}
		}
		mutex.Lock()
		defer mutex.Unlock()
		deleted = append(deleted, f)
		return nil
	})
	slices.SortFunc(deleted, func(a, b table.StoredFile) int { return cmp.Compare(a.Path, b.Path) })
	if err != nil {
		err = fmt.Errorf("table %s: %w", s.owner.Name, err)
	}
	return deleted, err
}

// Release deletes those of some files that lie in a table's folders, and that nothing needs. No writer may still be at work on them.
// With no files, it only finds out whether the catalog may delete there.
func (k *Keeper) Release(ctx context.Context, id catalog.Ident, files table.FileSet) (Deleted, error) {
	t, err := k.loadToDelete(ctx, id, "deleted")
	if err != nil {
		return nil, err
	}
	s := sweeping{owner: t, id: id, released: files, dryRun: len(files) == 0}
	if err := k.admit(ctx, &s); err != nil {
		return nil, err
	}
	return k.sweep(ctx, s)
}
