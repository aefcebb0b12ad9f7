package sqlcat

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// swap is a table change whose metadata file is written, ready for the database.
type swap struct {
	catalog.Change
	loaded           *catalog.Table
	oldFile, newFile string // oldFile is "" for a new table
	before, after    *iceberg.Metadata
	owner            *catalog.Standing // nil if the table's folder is another's
}

func (s *swap) finalName() catalog.Ident {
	if s.RenameTo != nil {
		return *s.RenameTo
	}
	return s.Table
}

// changesNames tells a creation, a drop or a rename from a change to one table's content.
func (s *swap) changesNames() bool { return s.oldFile == "" || s.Drop || s.RenameTo != nil }

// Terms are what a server adds to the commit of a client.
type Terms struct {
	Client string
	// Vet sees each table's new metadata before its file is written. before is nil for a new table.
	Vet func(id catalog.Ident, before, after *iceberg.Metadata) error
	// First and Last run in the commit's transaction.
	First func(*Writer)
	Last  func(w *Writer, files []string)
}

// Commit writes the new metadata files, and then swaps them in with one transaction.
func (c *Catalog) Commit(ctx context.Context, commit catalog.Commit) error {
	_, err := c.CommitOn(ctx, commit, Terms{Client: direct})
	return err
}

// CommitOn is Commit on terms. It returns the new metadata files: the tables', and then the views'.
func (c *Catalog) CommitOn(ctx context.Context, commit catalog.Commit, terms Terms) (files []string, err error) {
	if _, err := c.connect(ctx, ownerTables, true); err != nil { // A table's tenure is known only after the migration.
		return nil, err
	}
	var swaps []*swap
	var views []*viewSwap
	var written []string
	defer func() { c.files.Discard(ctx, err, written...) }()
	for _, change := range slices.Concat(commit.Tables, commit.Reads) {
		s, err := c.prepare(ctx, change, terms)
		if err != nil {
			return nil, err
		}
		if swaps, files = append(swaps, s), append(files, s.newFile); s.after != nil {
			written = append(written, s.newFile)
		}
	}
	for _, change := range commit.Views {
		s, err := c.prepareView(ctx, change)
		if err != nil {
			return nil, err
		}
		if views, files = append(views, s), append(files, s.newFile); s.After != nil && s.File == "" {
			written = append(written, s.newFile)
		}
	}
	err = c.Write(ctx, func(w *Writer) {
		if terms.First != nil {
			terms.First(w)
		}
		w.apply(Actor{commit.Actor, terms.Client}, commit.Namespaces, swaps, views)
		if terms.Last != nil {
			terms.Last(w, files)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, s := range swaps {
		if s.owner != nil {
			c.tidy(context.WithoutCancel(ctx), s)
		}
	}
	for _, s := range views {
		if s.movesCursor() && path.Dir(s.oldFile) == path.Dir(s.newFile) {
			_ = c.config.Store.Delete(context.WithoutCancel(ctx), s.oldFile) // One that stays is small.
		}
	}
	return files, nil
}

// Metadata returns the content of a table's metadata file.
func (c *Catalog) Metadata(ctx context.Context, file string) (*iceberg.Metadata, error) {
	return c.files.Read(ctx, file)
}

func (c *Catalog) prepare(ctx context.Context, change catalog.Change, terms Terms) (*swap, error) {
	s := &swap{Change: change}
	base, err := c.base(ctx, s)
	if err != nil {
		return nil, err
	}
	s.loaded, s.newFile = base, s.oldFile
	if change.Register != "" {
		s.newFile = change.Register
	}
	switch {
	case change.Rewrite != nil:
		s.after = change.Rewrite
	case change.Drop || len(change.Updates) == 0:
		return s, nil
	case base.Moved != nil:
		return nil, failure.Invalid.Errorf("table %s still names the lake's former place, and cannot be written", change.Table)
	default:
		if s.after, err = change.Next(base); err != nil {
			return nil, err
		}
		s.before = base.Metadata
		catalog.KeepFormerFolders(s.before, s.after, change.Updates)
	}
	if terms.Vet != nil {
		if err := terms.Vet(s.finalName(), s.before, s.after); err != nil {
			return nil, err
		}
	}
	if s.owner, err = catalog.Enter(ctx, c, c.config.Store, change.Table, base, s.after); err != nil {
		return nil, fmt.Errorf("table %s: %w", change.Table, err)
	}
	if change.Register != "" { // The catalog does not know yet that it is only a registration.
		s.owner = nil
	}
	s.newFile, err = c.files.Write(ctx, s.after, base.File)
	return s, err
}

// base loads what a change applies to, and checks its requirements.
func (c *Catalog) base(ctx context.Context, s *swap) (base *catalog.Table, err error) {
	if s.Register != "" {
		m, err := c.files.Read(ctx, s.Register)
		return &catalog.Table{File: s.Register, Metadata: m}, err
	}
	if len(s.Requirements) == 1 && s.Requirements[0] == (iceberg.AssertCreate{}) {
		return &catalog.Table{}, nil // The key decides, after this commit's drops and renames.
	}
	base, s.oldFile, err = c.load(ctx, s.Table)
	switch {
	case s.Drop && len(s.Requirements) == 0 && s.oldFile != "":
		return cmp.Or(base, &catalog.Table{}), nil // A damaged table can still be dropped.
	case failure.Is(err, failure.NotFound):
		return nil, failure.Conflict.Errorf("table %s was dropped meanwhile", s.Table)
	case err != nil:
		return nil, err
	}
	return base, s.Check(base)
}

// tidy does what may follow a commit; no failure here can undo it.
func (c *Catalog) tidy(ctx context.Context, s *swap) {
	_ = s.owner.Settle(ctx) // The next commit tries again.
	before := s.before
	if s.Rewrite != nil && continuesLog(s.loaded.Metadata, s.after) {
		before = s.loaded.Metadata
	}
	c.files.DropUnlogged(ctx, s.owner, before, s.after, func(file string) bool { // By its name alone, since a folder has many spellings.
		rows, err := c.Query(ctx, `SELECT catalog_name = ?1 FROM iceberg_tables WHERE metadata_location LIKE ?2`, "%/"+path.Base(file))
		return err != nil || len(rows) > 0
	})
	// A later commit may have written its hint first, so look again after each write.
	for file := s.newFile; c.files.WriteHint(ctx, file) == nil; {
		current, err := c.pointer(ctx, s.finalName())
		if err != nil || current == file {
			return
		}
		file = current
	}
}

// continuesLog is false for a rewrite that moves or forgets the older metadata files, whose maker sees to them.
func continuesLog(before, after *iceberg.Metadata) bool {
	log := before.MetadataLog
	return len(log) > 0 && slices.Contains(after.MetadataLog, log[len(log)-1])
}
