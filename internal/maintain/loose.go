package maintain

import (
	"context"
	"path"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/folder"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// Loose stands in for the catalog of one table that is known only by its path, under any name. A commit writes the
// next metadata file, and moves the hint if that named the last. No other writer can be kept out, so it is only for
// commits that change no row and delete no file.
type Loose struct {
	catalog.Catalog
	table catalog.Table
}

// NewLoose returns the stand-in for a table, if that is known to be in no catalog. A catalog would never learn of the commits.
func NewLoose(ctx context.Context, t *table.Table) (*Loose, error) {
	marks, err := catalog.ReadMarks(ctx, t.Store, t.Folders()[0])
	if lake := catalog.LakeAround(t.File); err == nil && !marks.InNoCatalog() && lake != "" {
		err = failure.Denied.Errorf("the table at %s lies in another lake, which would not learn of the changes; give --lake %s", t.Name, spell.ShellWord(lake))
	} else if err == nil && !marks.InNoCatalog() {
		err = failure.Denied.Errorf("the table at %s may be in a catalog, which would not learn of the changes; name that with --lake or --catalog. "+
			"If it is in none, enter it in this one: CALL register_table('t', %s); CALL claim_table('t')", t.Name, syntax.Quote(t.File))
	}
	return &Loose{folder.New(t.Store), t.Table}, err
}

// Load returns the table.
func (l *Loose) Load(context.Context, catalog.Ident) (*catalog.Table, error) {
	return new(l.table), nil
}

// Commit refuses to follow a metadata file that is not the newest in its folder.
func (l *Loose) Commit(ctx context.Context, commit catalog.Commit) error {
	t, files := &l.table, &catalog.Files{Store: l.table.Store}
	metadataFolder := catalog.MetadataFolder(t.Metadata)
	if table.FileKey(metadataFolder) != path.Dir(table.FileKey(t.File)) {
		return failure.Invalid.Errorf("%s belongs to a table at %s, which is where new files would go; make a table here with eider copy", t.File, t.Metadata.Location)
	}
	all, err := catalog.ListMetadata(ctx, t.Store, metadataFolder)
	if err != nil {
		return err
	}
	if len(all) > 0 && catalog.ByVersion(all[0], t.File) > 0 {
		return failure.Invalid.Errorf("%s is not the table's newest metadata file, which is %s", t.File, path.Base(all[0]))
	}
	hint, err := catalog.ReadHint(ctx, t.Store, metadataFolder)
	if err != nil {
		return err
	}
	for _, change := range commit.Tables {
		m, err := iceberg.Apply(t.Metadata, t.File, change.Updates, time.Now())
		if err != nil {
			return err
		}
		hinted := hint.Names(t.File)
		file, err := files.Write(ctx, m, t.File)
		if err != nil {
			return failure.OutcomeUnknown.Errorf("%w", err)
		}
		if t.File, t.Metadata = file, m; hinted {
			if err := files.WriteHint(ctx, file); err != nil {
				return failure.OutcomeUnknown.Errorf("%s was written, but perhaps not the hint that leads to it: %w", file, err)
			}
		}
	}
	return nil
}
