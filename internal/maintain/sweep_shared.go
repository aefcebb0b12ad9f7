package maintain

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/storage"
)

// collection proposes the files of a format.Collector for deletion.
type collection struct {
	*format.Timeline
	dryRun bool
	// from is the oldest snapshot that stays, and released has the files that only earlier ones had.
	from     int64
	released []table.StoredFile
	// The files that others have scheduled go if that was before settled, and so do the orphans in folder, unless that is "".
	settled     time.Time
	folder      string
	onlyOrphans bool

	waiting int64 // scheduled files that are not due
}

func (k *Keeper) newCollection(ctx context.Context, grace time.Duration, dryRun bool) (*collection, error) {
	line, err := k.Collector.Timeline(ctx)
	return &collection{Timeline: line, dryRun: dryRun, settled: time.Now().Add(-grace)}, err
}

// due returns the files that have waited long enough, by their keys.
func (c *collection) due(listed map[string]storage.Info, scheduled []format.Scheduled) table.FileSet {
	files, allowed := table.FileSet{}, time.Now().Add(-c.DeleteAfter)
	for key, info := range listed {
		if !info.Modified.IsZero() && info.Modified.Before(c.settled) && info.Modified.Before(allowed) {
			files[key] = table.StoredFile{Path: info.Path, Role: table.OtherFile, Size: info.Size}
		}
	}
	released := map[string]table.StoredFile{}
	for _, f := range c.released {
		if released[f.Path] = f; c.dryRun {
			scheduled = append(scheduled, format.Scheduled{Path: f.Path, Since: time.Now()})
		}
	}
	for _, s := range scheduled {
		f, ours := released[s.Path]
		if !ours {
			f = table.StoredFile{Path: s.Path, Size: manifest.Unknown}
		}
		switch delete(files, table.FileKey(s.Path)); {
		case c.onlyOrphans:
		case c.Setting != "" && s.Since.Before(allowed), c.DeleteAfter == 0 && (ours || s.Since.Before(c.settled)):
			files.Add(f)
		default:
			c.waiting++
		}
	}
	return files
}

// sweepShared is sweep for such a catalog. It deletes only the catalog's own files, and none that it or an attached one needs.
func (k *Keeper) sweepShared(ctx context.Context, c *collection) (Deleted, error) {
	// The listing comes first, so that whatever is committed while it runs counts as needed.
	var listed map[string]storage.Info
	if c.folder != "" {
		var err error
		if listed, err = listFiles(ctx, c.Store, c.folder); err != nil {
			return nil, fmt.Errorf("catalog %s: %w", k.Name, err)
		}
	}
	needed, scheduled, err := k.Collector.Files(ctx, c.from)
	if err != nil {
		return nil, unreadable(err)
	}
	// Writers give each file a name of its own, so one that seems to lie elsewhere is taken for another spelling of it.
	names := map[string]bool{}
	for _, file := range needed {
		names[path.Base(file)] = true
	}
	doomed := c.due(listed, scheduled)
	maps.DeleteFunc(doomed, func(_ string, f table.StoredFile) bool { return names[path.Base(f.Path)] || !k.Collector.Owns(f.Path) })
	if len(doomed) == 0 {
		return nil, nil
	}
	s := sweeping{owner: &table.Table{Name: k.Name, Table: catalog.Table{Metadata: &iceberg.Metadata{Location: c.Folder}, Store: c.Store}}, dryRun: c.dryRun}
	others, err := k.neighbours(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, file := range needed { // It may be a link to one of them.
		others.needed[table.FileKey(file)] = true
	}
	maps.DeleteFunc(doomed, func(key string, f table.StoredFile) bool { return others.needed[key] || !onOwnService(s.owner, f.Path) })
	deleted, err := s.delete(ctx, slices.Collect(maps.Values(doomed)))
	var settled []string
	for _, f := range doomed {
		if f.Role != table.OtherFile {
			settled = append(settled, f.Path)
		}
	}
	if err != nil || c.dryRun || settled == nil {
		return deleted, err
	}
	return deleted, k.Collector.Unschedule(ctx, settled)
}

func (k *Keeper) removeSharedOrphans(ctx context.Context, t *table.Table, o Orphans) (Deleted, error) {
	c, err := k.newCollection(ctx, 0, o.DryRun)
	if err != nil {
		return nil, err
	}
	if c.folder, err = o.folderIn(t); err != nil {
		return nil, err
	}
	c.settled, c.onlyOrphans = o.Before, true
	return k.sweepShared(ctx, c)
}

// meetShared adds the files that the other such catalogs need.
func (k *Keeper) meetShared(ctx context.Context, n *neighbourhood) error {
	for _, l := range k.Others {
		if l.Collector == nil {
			continue
		}
		needed, _, err := l.Collector.Files(ctx, 0)
		if err != nil {
			return err
		}
		for _, file := range needed {
			if key := table.FileKey(file); n.own.hold(key) {
				n.needed[key] = true
			}
		}
	}
	return nil
}
