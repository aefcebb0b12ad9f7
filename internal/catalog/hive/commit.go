package hive

import (
	"context"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Commit makes a commit that the catalog's abilities admit.
func (c *Catalog) Commit(ctx context.Context, commit catalog.Commit) error {
	update := func(ctx context.Context, changes []catalog.Change) error { return c.update(ctx, changes[0]) }
	steps := catalog.Steps{Namespace: c.changeNamespace, Update: update, Move: c.move, View: c.changeView, RenameView: c.renameView}
	return steps.Commit(ctx, abilities, commit)
}

// checked loads a table that meets a change's requirements.
func (c *Catalog) checked(ctx context.Context, change catalog.Change) (*catalog.Table, error) {
	t, err := c.Load(ctx, change.Table)
	if err != nil {
		return nil, err
	}
	return t, change.Check(t)
}

// swapOf goes by the table as it is, so that the commit which turns its locks off still takes one.
func swapOf(id catalog.Ident, t *catalog.Table) swap {
	return swap{kind: table, id: id, expected: t.File, lockless: wantsNoLock(t.Metadata.Properties)}
}

func (c *Catalog) update(ctx context.Context, change catalog.Change) (err error) {
	id, base := change.Table, &catalog.Table{}
	if !change.Creates() {
		if base, err = c.checked(ctx, change); err != nil {
			return err
		}
	}
	return c.files.Update(ctx, c, change, base, func(file string, next *iceberg.Metadata) error {
		if change.Creates() {
			return c.create(ctx, swap{kind: table, id: id, lockless: wantsNoLock(next.Properties)}, newEntry(table, id).describingTable(file, next, nil))
		}
		return c.replace(ctx, swapOf(id, base), func(e entry) entry { return e.describingTable(file, next, base.Metadata.Properties) })
	})
}

func (c *Catalog) move(ctx context.Context, change catalog.Change) error {
	s := swap{kind: table, id: change.Table}
	if change.Register != "" {
		m, err := c.files.Read(ctx, change.Register)
		if err != nil {
			return err
		}
		s.lockless = wantsNoLock(m.Properties)
		return c.create(ctx, s, newEntry(table, s.id).describingTable(change.Register, m, nil).setting(map[string]string{registered: "true"}))
	}
	if len(change.Requirements) > 0 { // Without any, a damaged table can still be dropped.
		t, err := c.checked(ctx, change)
		if err != nil {
			return err
		}
		s = swapOf(s.id, t)
	}
	if change.Drop {
		return c.drop(ctx, s)
	}
	return c.rename(ctx, s, *change.RenameTo)
}
