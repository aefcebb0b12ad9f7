package glue

import (
	"context"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Commit makes a commit that the catalog's abilities admit.
func (c *Catalog) Commit(ctx context.Context, commit catalog.Commit) error {
	update := func(ctx context.Context, changes []catalog.Change) error { return c.update(ctx, changes[0]) }
	return catalog.Steps{Namespace: c.changeNamespace, Update: update, Move: c.move}.Commit(ctx, abilities, commit)
}

// checked loads a table that meets a change's requirements.
func (c *Catalog) checked(ctx context.Context, change catalog.Change) (*catalog.Table, *entry, error) {
	t, entry, err := c.load(ctx, change.Table)
	if err != nil {
		return nil, nil, err
	}
	return t, entry, change.Check(t)
}

func (c *Catalog) update(ctx context.Context, change catalog.Change) (err error) {
	base, read := &catalog.Table{}, &entry{}
	if !change.Creates() {
		if base, read, err = c.checked(ctx, change); err != nil {
			return err
		}
	}
	return c.files.Update(ctx, c, change, base, func(file string, next *iceberg.Metadata) error {
		pointer := read.inputNamed(change.Table.Name)
		if pointer.pointTo(file, next); change.Creates() {
			return c.create(ctx, change.Table, pointer)
		}
		return c.replace(ctx, change.Table, read, pointer)
	})
}

func (c *Catalog) create(ctx context.Context, id catalog.Ident, next *entry) error {
	return c.change(ctx, "create table "+id.String(), "CreateTable", input{DatabaseName: id.Namespace, TableInput: next})
}

// replace swaps an entry, if it is still as it was read.
func (c *Catalog) replace(ctx context.Context, id catalog.Ident, read, next *entry) error {
	if read.VersionID == "" { // Glue would then swap it whatever had happened.
		return failure.Unsupported.Errorf("cannot commit to table %s: Glue gave no VersionId, without which a commit could overwrite another", id)
	}
	return c.change(ctx, "commit to table "+id.String(), "UpdateTable", input{DatabaseName: id.Namespace, TableInput: next, VersionID: read.VersionID, SkipArchive: true})
}

func (c *Catalog) remove(ctx context.Context, id catalog.Ident) error {
	return c.change(ctx, "drop table "+id.String(), "DeleteTable", input{DatabaseName: id.Namespace, Name: id.Name})
}

func (c *Catalog) move(ctx context.Context, change catalog.Change) (err error) {
	if change.Register != "" {
		m, err := c.files.Read(ctx, change.Register)
		if err != nil {
			return err
		}
		first := entry{}.inputNamed(change.Table.Name)
		first.pointTo(change.Register, m)
		first.Parameters[registered] = "true"
		return c.create(ctx, change.Table, first)
	}
	var read *entry
	if len(change.Requirements) == 0 { // A damaged table can still be dropped.
		read, err = c.entry(ctx, change.Table)
	} else {
		_, read, err = c.checked(ctx, change)
	}
	if err != nil {
		return err
	} else if change.Drop {
		return c.remove(ctx, change.Table)
	}
	return c.rename(ctx, change.Table, *change.RenameTo, read)
}

// rename has to create and delete, and deleting takes no VersionId. So in between it
// unmarks the old entry as Iceberg's, under the lock: no commit can land there and be lost.
func (c *Catalog) rename(ctx context.Context, from, to catalog.Ident, read *entry) error {
	if err := c.create(ctx, to, read.inputNamed(to.Name)); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	retired := read.inputNamed(from.Name)
	retired.Parameters[tableType] = "RENAMED"
	err := c.replace(ctx, from, read, retired)
	if err != nil && !failure.Is(err, failure.OutcomeUnknown) && c.remove(ctx, to) == nil {
		return err
	} else if err == nil {
		err = c.remove(ctx, from)
	}
	if err != nil {
		return failure.IO.Errorf("table %s was entered as %s, but its old entry may still be in Glue; remove one of the two: %w", from, to, err)
	}
	return nil
}
