package engine

import (
	"context"
	"fmt"
	"maps"
	"os"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/table"
)

// purgeAfterCommit arranges for a table's files to be deleted once its drop is certain.
func (st *statement) purgeAfterCommit(o *object) error {
	files := table.FileSet{}
	t, err := st.purgeable(o, files)
	if err == nil && t.Moved != nil { // The first write to a moved lake gives the table more files.
		if _, err = st.writeTo(o.lake); err == nil {
			t, err = st.purgeable(o, files)
		}
	}
	if err != nil {
		return err
	}
	st.tx.afterCommit = append(st.tx.afterCommit, func(ctx context.Context) error {
		inUse, err := st.engine.filesInUse(ctx)
		if err == nil {
			maps.DeleteFunc(files, func(key, _ string) bool { return inUse[key] != "" })
			err = t.Delete(ctx, files)
		}
		if err != nil {
			return failure.IO.Errorf("table %s was dropped, but its files were not all deleted: %w", t.Name, err)
		}
		for _, folder := range []string{t.DataFolder(), catalog.MetadataFolder(t.Metadata), t.Metadata.Location} {
			if local, isLocal := storage.LocalPath(t.Locate(folder)); isLocal {
				_ = os.Remove(local) // It stays, as it should, if anything is left in it.
			}
		}
		return nil
	})
	return nil
}

// purgeable adds a table's files to the set.
func (st *statement) purgeable(o *object, files table.FileSet) (*table.Table, error) {
	t, err := st.loadTable(o)
	if err != nil {
		return nil, err
	}
	if !t.Metadata.Properties.Bool("gc.enabled", true) {
		return nil, failure.Denied.Errorf("table %s has gc.enabled = false, so its files cannot be purged", t.Name)
	}
	if err := t.Reachable(st.ctx, files); err != nil {
		return nil, fmt.Errorf("%w; a table that cannot be read whole can be dropped, but not purged", err)
	}
	return t, nil
}

// filesInUse returns what the tables of every attached catalog need now: a file may be registered or added twice.
func (e *Engine) filesInUse(ctx context.Context) (table.FileSet, error) {
	reader := &statement{Session: &Session{engine: e}, ctx: ctx, tx: newTransaction(e)}
	objects, err := reader.allObjects()
	files := table.FileSet{}
	for i := 0; i < len(objects) && err == nil; i++ {
		var t *table.Table
		if objects[i].View {
			continue
		} else if t, err = reader.loadTable(objects[i]); err == nil {
			err = t.Reachable(ctx, files)
		}
	}
	return files, err
}
