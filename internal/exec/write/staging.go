package write

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/local"
)

// stagingFolder makes a folder for new files: beside their final place if that is local, so that they need not be copied.
func stagingFolder(st *query.Statement, t *table.Table) (string, error) {
	if t.Terms != nil { // DuckDB writes there without asking the table's store.
		if err := t.Terms.MayWrite(t.DataFolder()); err != nil {
			return "", err
		}
	}
	parent, isLocal := storage.LocalPath(t.DataFolder())
	if !isLocal {
		return st.ScratchFolder()
	}
	var made []string
	for missing := parent; missing != filepath.Dir(missing); missing = filepath.Dir(missing) {
		if _, err := os.Stat(missing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		made = append(made, missing)
	}
	folder := ""
	err := local.MakeFolder(parent)
	if err == nil {
		folder, err = os.MkdirTemp(parent, ".staging-")
	}
	if err != nil {
		kind := failure.IO
		if errors.Is(err, fs.ErrPermission) {
			kind = failure.Denied
		}
		return "", kind.Errorf("cannot write to table %s: %w", t.Name, err)
	}
	st.ShowAs(folder, parent)
	st.OnEnd(func() {
		_ = os.RemoveAll(folder) // What stays is only an orphan.
		for _, empty := range made {
			_ = os.Remove(empty) // This fails, as it should, if the statement put files there.
		}
	})
	return folder, nil
}

// positionFiles reads and writes position deletes for the table package.
type positionFiles struct{ *query.Statement }

func (p positionFiles) Read(t *table.Table, file scan.File) (scan.Positions, error) {
	content, err := p.Scope.ReadPositions(p.Ctx, t.Store, t.Name, []*scan.File{&file})
	return content[file.Path], err
}

func (p positionFiles) Write(t *table.Table, positions scan.Positions) ([]scan.Written, error) {
	folder, err := stagingFolder(p.Statement, t)
	if err != nil {
		return nil, err
	}
	codec := t.Metadata.Properties.Word("write.parquet.compression-codec", "zstd")
	return p.Conn.WritePositions(p.Ctx, t.Name, folder, t.Metadata.Properties.Word("write.delete.parquet.compression-codec", codec), positions)
}

// SettleIn makes the tables of a lake that was moved or copied name their own files, before the first write there.
func SettleIn(st *query.Statement, l *lake.Lake) error {
	moved, err := l.MovedTables(st.Ctx)
	if len(moved) == 0 {
		return err
	}
	tx, err := st.Tx.Upkeep(l, "catalog "+l.Name)
	if err != nil {
		return err
	}
	st.Report("adopting the moved lake")
	for _, id := range moved {
		// A damaged table must not keep the others from being written; writing to it is refused.
		err := tx.Relocate(st.Ctx, id, lake.Actor(), positionFiles{st})
		if err != nil && !failure.Is(err, failure.Corrupt) && !failure.Is(err, failure.Unsupported) {
			return err
		}
	}
	_, err = l.MovedTables(st.Ctx)
	return err
}
