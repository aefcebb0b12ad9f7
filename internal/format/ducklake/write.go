package ducklake

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

// Write stores the change's files and stages it.
func (tx *Transaction) Write(ctx context.Context, id catalog.Ident, c table.Change, writePositions table.PositionWriter) error {
	e, err := tx.load(ctx, id)
	if err != nil {
		return err
	}
	t := *e.current
	deleteFiles, err := tx.writeDeletes(ctx, &t, c, writePositions)
	if err != nil {
		return err
	}
	rows, err := tx.place(ctx, t.partitionFolders(), c.Rows)
	if err != nil {
		return err
	}
	t.applyDeletes(c, deleteFiles)
	for _, w := range append(rows, c.Adopted...) {
		f := t.newFile(w)
		if t.lacksBucket(f) {
			return failure.Invalid.Errorf("table %s is partitioned by a bucket, so each row needs partition values that its catalog can hold, as text with a NUL is not", t.Name)
		}
		t.files, f.deletes = append(t.files, f), deleteFiles[f.name]
	}
	t.summarize()
	e.current, e.restsOnRows = &t, e.restsOnRows || len(c.Read) > 0
	return nil
}

// writeDeletes returns the new delete files by the names of their data files. Each replaces the one that its data file has.
func (tx *Transaction) writeDeletes(ctx context.Context, t *Table, c table.Change, write table.PositionWriter) (map[string][]deleteFile, error) {
	positions := scan.Positions{}
	for _, file := range c.Thinned {
		if f, isFile := file.Origin.(*dataFile); isFile {
			if positions[f.name] = c.Deleted[f.name].Clone(); f.inlinedDeletes != nil { // DuckDB counts those beside the file's.
				positions[f.name].AndNot(f.inlinedDeletes)
			}
		}
	}
	for _, w := range c.Adopted {
		if deleted := c.Deleted[w.Path]; deleted != nil && !deleted.IsEmpty() {
			positions[w.Path] = deleted
		}
	}
	if len(positions) == 0 {
		return nil, nil
	}
	staged, err := write(positions)
	if err == nil {
		staged, err = tx.place(ctx, func(scan.Written) string { return t.folder }, staged)
	}
	files := map[string][]deleteFile{}
	for _, w := range staged {
		files[w.Partition[0].(string)] = []deleteFile{{storedFile: newStoredFile(w)}}
	}
	return files, err
}

func (t *Table) applyDeletes(c table.Change, deleteFiles map[string][]deleteFile) {
	dropped, thinned := map[string]bool{}, map[string]bool{}
	for _, f := range c.Dropped {
		dropped[f.Name] = true
	}
	for _, f := range c.Thinned {
		thinned[f.Name] = true
	}
	t.files = slices.DeleteFunc(slices.Clone(t.files), func(f *dataFile) bool { return c.ReplaceAll || dropped[f.name] })
	for i, f := range t.files {
		if thinned[f.name] {
			t.files[i] = new(*f)
			t.files[i].deletes, t.files[i].thinned = deleteFiles[f.name], true
		}
	}
	before := t.inlined
	t.inlined = nil
	for _, rows := range before {
		left := *rows
		if thinned[rows.table] {
			left.deleted = c.Deleted[rows.table]
		}
		for _, f := range c.Dropped {
			if gone, inlined := f.Origin.(*inlinedRows); inlined && gone.table == rows.table { // They may be only some of those that it has.
				left.deleted = roaring64.Or(rows.positionsOf(gone), cmp.Or(left.deleted, roaring64.New()))
			}
		}
		if !c.ReplaceAll && (left.deleted == nil || left.deleted.GetCardinality() < uint64(len(left.Rows))) {
			t.inlined = append(t.inlined, &left)
		}
	}
}

func newStoredFile(w scan.Written) storedFile {
	return storedFile{isNew: true, path: w.Path, rows: w.Rows, size: w.Size, footerSize: w.FooterSize}
}

func (t *Table) newFile(w scan.Written) *dataFile {
	f := &dataFile{storedFile: newStoredFile(w), name: w.Path, begin: t.snapshot.ID + 1, stats: statsOf(w), mapping: mappingOf(w, t.fields())}
	if w.Unpartitioned {
		return f
	}
	spec := t.Metadata.DefaultSpec()
	f.spec, f.partition = spec.ID, map[int]*string{}
	for i, field := range t.Metadata.PartitionType(spec) {
		if f.partition[i] = nil; w.Partition[i] == nil {
			continue
		}
		if f.partition[i] = new(valueText(field.Type, w.Partition[i])); field.Type.Kind == iceberg.String && boundText(field.Type, w.Partition[i]) == nil {
			f.spec, f.partition = 0, nil // The catalog cannot hold the value.
			break
		}
	}
	return f
}

// partitionFolders says where each new file goes: beside those of its partition, if DuckDB's extension has put them in a folder of their own.
// The extension refuses to compact a partition whose later files lie elsewhere.
func (t *Table) partitionFolders() func(scan.Written) string {
	key := func(f *dataFile) string { return fmt.Sprint(f.Placement()) }
	folders := map[string]string{}
	for _, f := range t.files {
		if folder := f.path[:strings.LastIndexByte(f.path, '/')+1]; f.spec != 0 && folder != t.folder && strings.HasPrefix(folder, t.folder) && !strings.Contains(folder, "/../") {
			folders[key(f)] = folder
		}
	}
	return func(w scan.Written) string { return cmp.Or(folders[key(t.newFile(w))], t.folder) }
}

// place moves staged files into their folders.
func (tx *Transaction) place(ctx context.Context, folderOf func(scan.Written) string, staged []scan.Written) ([]scan.Written, error) {
	target := func(w scan.Written) string { return folderOf(w) + filePrefix + filepath.Base(w.Path) }
	placed := slices.Clone(staged)
	if tx.written == nil {
		tx.firstWrite = time.Now()
	}
	for i, w := range staged {
		placed[i].Path = target(w)
		tx.written = append(tx.written, placed[i].Path)
	}
	return placed, table.ForEach(ctx, staged, func(ctx context.Context, w scan.Written) error {
		return tx.catalog.options.Store.Put(ctx, target(w), w.Path)
	})
}

// checkPresent looks for the transaction's files, if they have waited long enough for a clean-up to take them for orphans.
func (tx *Transaction) checkPresent(ctx context.Context) error {
	if time.Since(tx.firstWrite) < time.Minute {
		return nil
	}
	return table.ForEach(ctx, tx.written, func(ctx context.Context, path string) error {
		_, err := tx.catalog.options.Store.Stat(ctx, path)
		if failure.Is(err, failure.NotFound) {
			return failure.Conflict.Errorf("conflict: a clean-up took a file of this transaction for an orphan: %w", err)
		}
		return err
	})
}

// Rollback deletes the files that the transaction wrote.
func (tx *Transaction) Rollback(ctx context.Context) { tx.deleteWritten(ctx, nil) }

// deleteWritten gives up quickly and quietly: a file that stays is only an orphan.
func (tx *Transaction) deleteWritten(ctx context.Context, except map[string]bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	_ = table.ForEach(ctx, tx.written, func(ctx context.Context, path string) error {
		if !except[path] {
			_ = tx.catalog.options.Store.Delete(ctx, path) // An error would keep the others from being deleted.
		}
		return nil
	})
	tx.written = nil
}

// filesInUse returns the files that the transaction's tables end up with. Others that it wrote were replaced again.
func (tx *Transaction) filesInUse() map[string]bool {
	used := map[string]bool{}
	for _, e := range tx.entries {
		if e.dropped || e.current == nil {
			continue
		}
		for _, f := range e.current.files {
			used[f.path] = true
			for _, d := range f.deletes {
				used[d.path] = true
			}
		}
	}
	return used
}
