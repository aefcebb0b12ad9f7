package server

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/query/portable"
)

func (c *call) findView(id catalog.Ident) (any, error) { return nil, c.find(viewKind, id) }

func (c *clerk) storedView(id catalog.Ident, privileges ...access.Privilege) (view *iceberg.View, file string, err error) {
	if err := c.permit(viewKind, id, privileges...); err != nil {
		return nil, "", err
	}
	view, file, err = c.catalog.LoadViewFile(c.ctx, id)
	return view, file, viewKind.orMissing(id, err)
}

// readableView loads a view for the caller, and logs that.
func (c *clerk) readableView(id catalog.Ident) (view *iceberg.View, file string, err error) {
	if view, file, err = c.storedView(id, access.Select); err == nil {
		err = c.audit(c.action, id, nil)
	}
	return view, file, err
}

func (c *call) loadView(id catalog.Ident) (any, error) {
	view, file, err := c.readableView(id)
	if err != nil {
		return nil, err
	}
	return resultOfView(file, view)
}

func resultOfView(file string, view *iceberg.View) (any, error) {
	data, err := json.Marshal(guarded(*view))
	return wire.LoadResult{MetadataLocation: file, Metadata: data, Config: iceberg.Properties{}}, err
}

// guarded keeps Spark from running the query of a stored view that has only one for DuckDB.
func guarded(view iceberg.View) iceberg.View {
	if current := view.Current(); len(current.Representations) == 1 && current.Query(query.ViewDialect) != "" {
		version := *current
		version.Representations = append([]iceberg.ViewRepresentation{portable.Refusal("CREATE OR REPLACE it there, to have its query checked for Spark")}, current.Representations...)
		view.Versions = slices.Clone(view.Versions)
		view.Versions[slices.Index(view.Versions, current)] = &version
	}
	return view
}

func (c *call) viewResult(file string) (any, error) {
	view, err := catalog.ReadView(c.ctx, c.engine.Store(), file)
	if err != nil {
		return nil, err
	}
	return resultOfView(file, view)
}

// commitView applies the updates that fill gives to the view that it gives, which is nil for a new one.
func (c *call) commitView(id catalog.Ident, fill func(*plan) (*iceberg.View, iceberg.ViewUpdates, error)) (any, error) {
	var after *iceberg.View
	files, err := c.commit(func(p *plan) error {
		before, updates, err := fill(p)
		if err != nil {
			return err
		}
		base := cmp.Or(before, &iceberg.View{})
		if after, err = base.Updated(updates, time.Now()); err != nil {
			return badView(id, err)
		}
		after.Location = strings.TrimRight(after.Location, "/")
		p.Views, p.outcome.View = []catalog.ViewChange{{View: id, Before: before, After: after}}, &id
		if before != nil && after.Location == before.Location && after.MetadataFolder() == before.MetadataFolder() {
			return nil
		}
		return c.stakeView(p, id, after)
	})
	if err != nil {
		return nil, err
	}
	return resultOfView(files[0], after)
}

func (c *clerk) stakeView(p *plan, id catalog.Ident, view *iceberg.View) error {
	return c.stake(p, id, nil, catalog.FoldersOf("", &iceberg.Metadata{Location: view.Location, Properties: view.Properties}))
}

func (c *call) registerView(request wire.RegisterRequest) (any, error) {
	id, file, err := c.registration(request)
	if err != nil {
		return nil, err
	}
	var view *iceberg.View
	_, err = c.commit(func(p *plan) (err error) {
		if _, err := c.makeRoom(p, viewKind, id, catalog.Ident{}); err != nil {
			return err
		}
		p.owned, p.outcome.View = []access.Object{id}, &id
		if err := c.mayName(p, id, file); err != nil {
			return err
		}
		if view, err = catalog.ReadView(c.ctx, c.engine.Store(), file); failure.Is(err, failure.Corrupt) {
			return badRequest("%v", err)
		} else if err != nil {
			return err
		}
		p.Views = []catalog.ViewChange{{View: id, After: view, File: file}}
		return cmp.Or(c.stake(p, id, nil, catalog.FoldersOf(file, nil)), c.stakeView(p, id, view))
	})
	if err != nil {
		return nil, err
	}
	return resultOfView(file, view)
}

func (c *call) createView(request wire.CreateViewRequest) (any, error) {
	id, err := c.inSchema(request.Name)
	if err := cmp.Or(err, c.mayCreate(id)); err != nil {
		return nil, err
	}
	if request.Schema == nil || request.Version == nil {
		return nil, badRequest("view %s needs a schema and a view-version", id)
	}
	return c.commitView(id, func(p *plan) (*iceberg.View, iceberg.ViewUpdates, error) {
		location := request.Location
		schemaLocation, err := c.makeRoom(p, viewKind, id, catalog.Ident{})
		if err == nil && location == "" {
			location, err = c.freeFolder(p, id, schemaLocation)
		}
		p.owned = []access.Object{id}
		return nil, append(iceberg.Redefinition(*request.Version, request.Schema.Fields),
			iceberg.AssignUUID{UUID: uuid.NewString()}, iceberg.SetLocation{Location: location}, iceberg.SetProperties{Properties: request.Properties}), err
	})
}

func (c *call) replaceView(id catalog.Ident) (any, error) {
	var request wire.CommitViewRequest
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	return c.commitView(id, func(*plan) (*iceberg.View, iceberg.ViewUpdates, error) {
		view, _, err := c.storedView(id, access.Select, access.Modify)
		for _, r := range request.Requirements {
			if r.Type != wire.AssertViewUUID {
				err = cmp.Or(err, badRequest("the view requirement %q is not known", r.Type))
			} else if err == nil && !strings.EqualFold(r.UUID, view.UUID) {
				err = failure.Conflict.Errorf("another view took the name %s meanwhile", id)
			}
		}
		return view, request.Updates, err
	})
}

func (c *call) dropView(id catalog.Ident) (any, error) {
	_, err := c.commit(func(p *plan) error {
		p.Views = []catalog.ViewChange{{View: id, Before: &iceberg.View{}}}
		return c.find(viewKind, id, access.Select, access.Modify)
	})
	return nil, err
}

func (c *call) renameView(request wire.RenameRequest) (any, error) {
	_, err := c.commit(func(p *plan) error {
		from, to, err := c.planRename(p, viewKind, request)
		if err != nil {
			return err
		}
		view, file, err := c.storedView(from)
		p.Views = []catalog.ViewChange{{View: from, Before: view}, {View: to, After: view, File: file}}
		return err
	})
	return nil, err
}
