package server

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// Create gives a session a new table's folder, before it writes there.
func (h *host) Create(ctx context.Context, id catalog.Ident, draft *iceberg.Metadata) (_ *catalog.Table, staged bool, err error) {
	c, m := h.clerk(ctx), *draft
	if err := c.mayTake(id); err != nil {
		return nil, false, err
	}
	if m.Location == "" {
		if m.Location, err = c.ownFolder(id); err != nil {
			return nil, false, err
		}
	}
	folders := catalog.FoldersOf("", &m)
	if err = c.terms(&plan{lent: catalog.BorrowedFolders(&m)}).Vet(id, nil, &m); err == nil && (draft.Location != "" || len(folders) > 1) { // Another user could name the same.
		err = c.reserve(id, folders)
	}
	if err != nil {
		return nil, false, err
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.staged = append(h.staged, folders...)
	return h.lend(id, &catalog.Table{Metadata: &m, Store: c.engine.Store()}, true), true, nil
}

// ownFolder always has a suffix. Nobody else can know of it, so it needs no reservation.
func (c *clerk) ownFolder(id catalog.Ident) (string, error) {
	properties, err := c.catalog.NamespaceProperties(c.ctx, id.Namespace)
	if err != nil && !failure.Is(err, failure.NotFound) { // The same transaction may make the schema.
		return "", err
	}
	return catalog.Suffixed(storage.Join(c.schemaFolder(id.Namespace, properties["location"]), catalog.FolderName(id.Name))), nil
}

// mayTake checks a new name. The session has seen to the tables and views that its user can read.
func (c *clerk) mayTake(id catalog.Ident) error {
	if err := c.mayCreate(id); err != nil {
		return err
	}
	objects, err := c.catalog.List(c.ctx, id.Namespace)
	for _, o := range objects {
		if strings.EqualFold(o.Name, id.Name) && !c.who.Can(access.Select, o.Ident) {
			return failure.Exists.Errorf("%s already exists", o.Ident)
		}
	}
	return err
}

// Commit makes a session's changes, if its user may make each.
func (h *host) Commit(ctx context.Context, commit catalog.Commit) error {
	c := h.clerk(ctx)
	_, err := c.commit(func(p *plan) error {
		p.Namespaces, p.Tables, p.Reads, p.Views = commit.Namespaces, commit.Tables, commit.Reads, slices.Clone(commit.Views)
		h.mutex.Lock()
		p.vacant, p.records = slices.Clone(h.staged), h.records
		h.mutex.Unlock()
		var err error
		for _, change := range p.Namespaces {
			err = cmp.Or(err, c.vetSchemaChange(p, change))
		}
		originals := originalsOf(commit)
		for _, m := range originals {
			p.lent = append(p.lent, table.Lent(m)...)
		}
		for _, change := range p.Tables {
			if !onlyGuards(change, originals) {
				err = cmp.Or(err, c.vetTableChange(p, change))
			}
		}
		for i := 0; i < len(p.Views) && err == nil; i++ {
			err = c.vetViewChange(p, &p.Views[i])
		}
		return err
	})
	return err
}

// record has the session's commits write more, in the same transaction.
func (h *host) record(records func(*sqlcat.Writer)) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.records = records
}

func (c *clerk) vetSchemaChange(p *plan, change catalog.NamespaceChange) error {
	schema := catalog.Ident{Namespace: change.Name}
	switch {
	case change.Implicit:
		return c.need(schema, access.Create)
	case change.Drop:
		objects, err := c.catalog.List(c.ctx, change.Name)
		if denial := c.need(schema, access.Modify, access.Create); denial != nil || err != nil {
			return cmp.Or(denial, err)
		} else if slices.ContainsFunc(objects, func(o catalog.Object) bool { return !c.who.Can(access.Select, o.Ident) }) {
			return c.need(schema, access.Select)
		}
		return nil
	case !change.Create && slices.Contains(change.Remove, "location"):
		return cmp.Or(c.need(schema, access.Modify, access.Create), c.checkSchemaProperties(schema, change.Set))
	case !change.Create:
		return cmp.Or(c.need(schema, access.Modify), c.checkSchemaProperties(schema, change.Set))
	}
	if err := cmp.Or(checkName("the schema's name", change.Name), c.need(parentOf(change.Name), access.Create), c.checkSchemaProperties(schema, change.Set)); err != nil {
		return err
	}
	children, err := c.below(change.Name)
	if len(children) == 0 { // Grants on a schema reach those under it, which may be others'.
		p.owned = append(p.owned, schema)
	}
	return err
}

func (c *clerk) vetTableChange(p *plan, change catalog.Change) error {
	switch {
	case change.Register != "" || change.Rewrite != nil:
		return forbidden(change.Table.String(), "a table is registered or relocated on the lake itself")
	case len(change.Requirements) == 1 && change.Requirements[0] == (iceberg.AssertCreate{}):
		p.owned = append(p.owned, change.Table)
		return c.mayTake(change.Table)
	case change.RenameTo != nil:
		return cmp.Or(c.need(change.Table, access.Select, access.Modify), c.refuseBound(change.Table), c.mayTake(*change.RenameTo))
	case !onlyAppends(change):
		return cmp.Or(c.need(change.Table, access.Select, access.Modify), c.refuseBound(change.Table))
	}
	return c.need(change.Table, access.Select, access.Modify)
}

func onlyAppends(change catalog.Change) bool {
	added := map[int64]bool{}
	return !change.Drop && !slices.ContainsFunc(change.Updates, func(u iceberg.Update) bool {
		switch u := u.(type) {
		case iceberg.AddSnapshot:
			added[u.Snapshot.ID] = true
			return u.Snapshot.Operation() != "append"
		case iceberg.SetRef:
			return !added[u.Ref.SnapshotID]
		}
		return true
	})
}

// vetViewChange gives a new view its folder. One that is renamed has a folder already.
func (c *clerk) vetViewChange(p *plan, change *catalog.ViewChange) (err error) {
	if change.Before != nil {
		err = c.need(change.View, access.Select, access.Modify)
	}
	if change.After == nil || err != nil || change.Before != nil && change.Before.UUID == change.After.UUID {
		return err
	}
	if err := c.mayTake(change.View); err != nil || change.After.Location != "" {
		return err
	}
	placed := *change.After
	if placed.Location, err = c.ownFolder(change.View); err != nil {
		return err
	}
	change.After, p.owned = &placed, append(p.owned, change.View)
	return c.stakeView(p, change.View, &placed)
}
