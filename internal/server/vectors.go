package server

import (
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
)

// vetVectors refuses a commit in which DuckDB's extension brings deleted rows back: when it replaces a deletion vector, it drops all that share its Puffin file.
// Other writers may mean to bring rows back.
func (c *clerk) vetVectors(id catalog.Ident, before, after *iceberg.Metadata) error {
	if before == nil || before.FormatVersion < 3 || !strings.HasPrefix(c.caller.Program, "duckdb/") {
		return nil
	}
	from, to := before.Head(iceberg.MainBranch), after.Head(iceberg.MainBranch)
	if from == nil || to == nil || before.Snapshot(to.ID) != nil {
		return nil
	}
	folders := slices.Concat(catalog.FoldersOf("", before), catalog.BorrowedFolders(before)) // A clone starts with its source's manifests.
	store := newFence(c.engine.Store(), func(_ context.Context, path string, _ bool) error {
		if !c.grounds.within(path, folders) {
			return forbidden(id.String(), "a manifest leads out of the folders of table %s", id)
		}
		return nil
	})
	t := &table.Table{Name: id.String(), Table: catalog.Table{Metadata: after, Store: store}}
	file, err := t.Revived(c.ctx, from, to)
	if err != nil && !table.IsLasting(err) { // Another try may get through. Damage is left to the readers, as in any commit.
		return err
	} else if file != "" {
		return badRequest("this commit would bring deleted rows of table %s back: DuckDB has dropped a deletion vector that shares a file with one that it has replaced. "+
			"In eider, run CALL rewrite_data_files('%[1]s', options => {'rewrite-all': true}), and try again", id)
	}
	return nil
}
