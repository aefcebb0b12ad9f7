package maintain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
)

// Memory saves the clean-ups of many tables from each reading the manifests of all the others. Its zero value is ready.
type Memory struct {
	// borrowed holds, by the key of a metadata file, the keys of the files that it needs outside its table's folders.
	borrowed sync.Map
	foreseen sync.Map // the catalogs whose expiry a dry run has reported
}

// foresaw reports whether it has been asked about a catalog before.
func (m *Memory) foresaw(catalog string) (before bool) {
	if m != nil {
		_, before = m.foreseen.LoadOrStore(catalog, true)
	}
	return before
}

// neighbourhood is what the other tables have in the folders of the one being cleaned.
type neighbourhood struct {
	own     folders
	ownUUID string

	mutex      sync.Mutex
	needed     map[string]bool
	uuids      map[string]bool
	folders    folders // in which a stray file may be another table's
	shared     bool    // another table writes to one of them
	unloadable error   // why a table's place is not known, if there is such a table
}

type tableName struct {
	lake int
	id   catalog.Ident
	drop string // the commit that dropped it, if one did
}

// neighbours reads every other table, since any of them may have been given our files.
func (k *Keeper) neighbours(ctx context.Context, s sweeping) (*neighbourhood, error) {
	n := &neighbourhood{own: foldersOf(s.owner), ownUUID: s.owner.Metadata.UUID, needed: map[string]bool{}, uuids: map[string]bool{}}
	lakes, seen := append([]Lake{k.Lake}, k.Others...), map[tableName]bool{{id: s.id}: !s.dropped}
	if err := k.meetShared(ctx, n); err != nil {
		return nil, fmt.Errorf("%w; that catalog may need files of %s, so none is deleted", err, s.owner.Name)
	}
	const rounds = 10
	for range rounds { // A table that is renamed, dropped or brought back meanwhile shows only in a later listing.
		names, err := listTables(ctx, lakes)
		if names = slices.DeleteFunc(names, func(name tableName) bool { return seen[name] && !n.wasSwapped(ctx, lakes[name.lake], name) }); err != nil || len(names) == 0 {
			return n, err
		}
		for _, name := range names {
			seen[name] = true
		}
		err = table.ForEach(ctx, names, func(ctx context.Context, name tableName) error { return k.meet(ctx, n, lakes[name.lake], name) })
		if err != nil {
			return nil, fmt.Errorf("%w; that table may need files of %s, so none is deleted", err, s.owner.Name)
		}
	}
	return nil, failure.Conflict.Errorf("tables keep being made or renamed, so it is not known which files of %s they need", s.owner.Name)
}

func listTables(ctx context.Context, lakes []Lake) (names []tableName, err error) {
	for i, l := range lakes {
		if l.Collector != nil {
			continue
		}
		ids, err := l.Tables(ctx)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			names = append(names, tableName{lake: i, id: id})
		}
		dropped, err := l.DroppedTables(ctx)
		if err != nil {
			return nil, err
		}
		for _, d := range dropped {
			if d.Retained() {
				names = append(names, tableName{i, d.Ident, d.Commit})
			}
		}
	}
	return names, nil
}

// wasSwapped reports whether a name has passed to a table that has not been met. A service cannot exchange two names in one commit.
func (n *neighbourhood) wasSwapped(ctx context.Context, l Lake, name tableName) bool {
	if l.Records == nil || name.drop != "" {
		return false
	}
	t, err := l.Catalog.Load(ctx, name.id)
	return err == nil && !n.uuids[t.Metadata.UUID] && t.Metadata.UUID != n.ownUUID
}

func (k *Keeper) load(ctx context.Context, l Lake, name tableName) (*table.Table, error) {
	if name.drop == "" {
		return k.begin(l).Load(ctx, name.id)
	}
	return k.loadDropped(ctx, l, catalog.Dropped{Object: catalog.Object{Ident: name.id}, Commit: name.drop})
}

// meet adds one table. Damage to it stops the clean-up only if it shares a folder with ours, or is a clone with files there.
func (k *Keeper) meet(ctx context.Context, n *neighbourhood, l Lake, name tableName) error {
	for failedAt := ""; ; {
		t, err := k.load(ctx, l, name)
		switch {
		case failure.Is(err, failure.NotFound):
			return nil
		case table.IsLasting(err) && !n.mayShareFolder(err):
			n.mutex.Lock()
			defer n.mutex.Unlock()
			n.unloadable = err
			return nil
		case err != nil:
			return err
		}
		near := foldersOf(t).overlap(n.own)
		borrows := slices.ContainsFunc(catalog.BorrowedFolders(t.Metadata), func(folder string) bool { return n.own.overlap(folders{table.FolderKey(t.Locate(folder))}) })
		keys, err := k.needs(ctx, t, near)
		n.add(t, keys)
		switch {
		case table.IsLasting(err) && t.File != failedAt: // Its own clean-up may have overtaken us.
			failedAt = t.File
		case table.IsLasting(err) && !near && !borrows, failure.Is(err, failure.Corrupt) && name.drop != "" && near: // Nothing could mend a dropped one.
			return nil
		default:
			return err
		}
	}
}

// mayShareFolder reports whether a table that cannot be loaded has its metadata in one of our folders.
func (n *neighbourhood) mayShareFolder(err error) bool {
	unreadable, placed := errors.AsType[*catalog.Unreadable](err)
	return placed && n.own.hold(table.FileKey(unreadable.File))
}

// needs returns the keys of a table's files; unless all are wanted, only of those outside its own folders.
func (k *Keeper) needs(ctx context.Context, t *table.Table, all bool) ([]string, error) {
	remember := k.Memory != nil && !all && t.File != ""
	if remember {
		if keys, known := k.Memory.borrowed.Load(table.FileKey(t.File)); known {
			return keys.([]string), nil
		}
	}
	files, err := t.Reachable(ctx, false)
	keys := slices.Collect(maps.Keys(files))
	if !all {
		keys = slices.Clone(slices.DeleteFunc(keys, foldersOf(t).hold))
	}
	if remember && err == nil {
		k.Memory.borrowed.Store(table.FileKey(t.File), keys)
	}
	return keys, err
}

func (n *neighbourhood) add(t *table.Table, keys []string) {
	theirs := foldersOf(t)
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.uuids[t.Metadata.UUID], n.shared = true, n.shared || theirs.overlap(n.own)
	for _, key := range keys {
		if n.own.hold(key) {
			n.needed[key] = true
		}
	}
	for _, folder := range theirs {
		if nested := n.own.hold(folder) && !slices.Contains(n.own, folder); nested || !t.Metadata.CollectsGarbage() {
			n.folders = append(n.folders, folder)
		}
	}
}
