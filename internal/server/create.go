package server

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/local"
)

const defaultFormatVersion = 2

func (c *call) createTable(request wire.CreateTableRequest) (any, error) {
	id, err := c.inSchema(request.Name)
	if err != nil {
		return nil, err
	}
	updates, err := definitionOf(request)
	if err != nil {
		return nil, badRequest("table %s: %v", id, err)
	}
	if request.StageCreate {
		return c.stage(id, updates)
	}
	return c.commitOne(id, func(p *plan) error { return c.planCreation(p, id, updates) })
}

// stage answers with the metadata that a table would have. The client writes its files, and then commits with assert-create.
func (c *call) stage(id catalog.Ident, updates []iceberg.Update) (any, error) {
	p := &plan{}
	if err := c.planCreation(p, id, updates); err != nil {
		return nil, err
	}
	m, err := iceberg.Apply(nil, "", p.Tables[0].Updates, time.Now())
	if err == nil {
		err = c.terms(p).Vet(id, nil, m)
	}
	if err == nil && (c.vendor != nil || !c.readsEverything()) {
		err = c.reserve(id, catalog.FoldersOf("", m))
	}
	if err == nil {
		err = makeFolder(catalog.MetadataFolder(m))
	}
	if err != nil {
		return nil, err
	}
	return c.tableResult(id, "", m, true)
}

// makeFolder is for DuckDB, which writes a new table's manifests on disk only into a folder that exists.
func makeFolder(folder string) error {
	if path, isLocal := storage.LocalPath(folder); isLocal {
		if err := local.MakeFolder(path); err != nil {
			return failure.IO.Errorf("%w", err)
		}
	}
	return nil
}

// planCreation supplies what the updates leave to the catalog.
func (c *clerk) planCreation(p *plan, id catalog.Ident, updates []iceberg.Update) error {
	if err := c.mayCreate(id); err != nil {
		return err
	}
	schemaLocation, err := c.makeRoom(p, tableKind, id, catalog.Ident{})
	if err != nil {
		return err
	}
	var first []iceberg.Update
	if !has[iceberg.AssignUUID](updates) {
		first = append(first, iceberg.AssignUUID{UUID: uuid.NewString()})
	}
	// A client may send the version last, but the types in the schema depend on it.
	version := iceberg.Update(iceberg.UpgradeFormatVersion{Version: defaultFormatVersion})
	if i := slices.IndexFunc(updates, is[iceberg.UpgradeFormatVersion]); i >= 0 {
		version = updates[i]
	}
	if first = append(first, version); !has[iceberg.AddSpec](updates) {
		first = append(first, iceberg.AddSpec{Spec: &iceberg.Spec{}})
	}
	if !has[iceberg.AddSortOrder](updates) {
		first = append(first, iceberg.AddSortOrder{Order: &iceberg.SortOrder{}})
	}
	if !has[iceberg.SetLocation](updates) {
		location, err := c.freeFolder(p, id, schemaLocation)
		if err != nil {
			return err
		}
		first = append(first, iceberg.SetLocation{Location: location})
	}
	p.Tables = append(p.Tables, catalog.Change{Table: id, Requirements: []iceberg.Requirement{iceberg.AssertCreate{}}, Updates: append(first, updates...)})
	p.owned = append(p.owned, id)
	return nil
}

func (c *clerk) mayCreate(id catalog.Ident) error {
	if !c.who.Can(access.Create, schemaOf(id)) {
		return forbidden(id.String(), "%s has no CREATE privilege on schema %s", c.who.Name, schemaOf(id))
	}
	return checkName("the name of the table or view", id.Name)
}

func is[T iceberg.Update](u iceberg.Update) bool {
	_, same := u.(T)
	return same
}

func has[T iceberg.Update](updates []iceberg.Update) bool { return slices.ContainsFunc(updates, is[T]) }

// definitionOf numbers a new table's fields afresh, as the Java library does: a client's own ids need only be distinct.
func definitionOf(request wire.CreateTableRequest) ([]iceberg.Update, error) {
	if request.Schema == nil {
		return nil, failure.Invalid.Errorf("it has no schema")
	}
	schema, fresh := &iceberg.Schema{Fields: iceberg.AssignIDs(request.Schema.Fields, nil, new(0))}, map[int]int{}
	renumbered := slices.Collect(iceberg.Walk(schema.Fields))
	for i, path := range slices.Collect(iceberg.Walk(request.Schema.Fields)) {
		fresh[path.Leaf().ID] = renumbered[i].Leaf().ID
	}
	var unknown error
	renumber := func(id int) int {
		if fresh[id] == 0 {
			unknown = failure.Invalid.Errorf("its schema has no field with the id %d", id)
		}
		return fresh[id]
	}
	for _, id := range request.Schema.IdentifierIDs {
		schema.IdentifierIDs = append(schema.IdentifierIDs, renumber(id))
	}
	spec, order := &iceberg.Spec{}, &iceberg.SortOrder{}
	for _, f := range cmp.Or(request.Spec, spec).Fields {
		spec.Fields = append(spec.Fields, iceberg.PartitionField{Name: f.Name, Transform: f.Transform, SourceID: renumber(f.SourceID)})
	}
	for _, f := range cmp.Or(request.WriteOrder, order).Fields {
		order.Fields = append(order.Fields, iceberg.SortField{Transform: f.Transform, SourceID: renumber(f.SourceID), Direction: f.Direction, NullOrder: f.NullOrder})
	}
	properties := maps.Clone(table.DefaultProperties)
	maps.Copy(properties, request.Properties)
	version, err := strconv.Atoi(cmp.Or(properties["format-version"], fmt.Sprint(defaultFormatVersion)))
	if delete(properties, "format-version"); err != nil || version < 1 {
		return nil, failure.Invalid.Errorf("the format-version must be 1, 2 or 3")
	}
	updates := append([]iceberg.Update{iceberg.UpgradeFormatVersion{Version: version}}, iceberg.Defining(schema, spec, order, properties)...)
	if request.Location != "" {
		updates = append(updates, iceberg.SetLocation{Location: strings.TrimRight(request.Location, "/")})
	}
	return updates, unknown
}

func (c *call) registerTable(request wire.RegisterRequest) (any, error) {
	id, file, err := c.registration(request)
	if err != nil {
		return nil, err
	}
	return c.commitOne(id, func(p *plan) error {
		var replaced catalog.Ident
		if request.Overwrite && c.exists(tableKind, id) == nil {
			if err := c.need(id, access.Select, access.Modify); err != nil {
				return err
			}
			replaced, p.Tables = id, []catalog.Change{{Table: id, Drop: true}}
		}
		if _, err := c.makeRoom(p, tableKind, id, replaced); err != nil {
			return err
		}
		p.Tables, p.owned = slices.Insert(p.Tables, 0, catalog.Change{Table: id, Register: file}), []access.Object{id}
		if err := c.mayName(p, id, file); err != nil {
			return err
		}
		m, err := catalog.ReadMetadata(c.ctx, c.engine.Store(), file)
		if failure.Is(err, failure.Corrupt) {
			return badRequest("%v", err)
		} else if err != nil {
			return err
		}
		if c.readsEverything() {
			p.lent = catalog.BorrowedFolders(m)
		}
		return cmp.Or(mayBorrow(id, m, p.lent), c.stake(p, id, nil, catalog.FoldersOf(file, m)))
	})
}

// registration returns the name and the metadata file of a table or view that is to be registered.
func (c *call) registration(request wire.RegisterRequest) (id catalog.Ident, file string, err error) {
	id, err = c.inSchema(request.Name)
	if err = cmp.Or(err, c.mayCreate(id)); err == nil && !catalog.IsMetadataFile(request.MetadataLocation) { // Vended keys can write any other name.
		err = badRequest("the metadata-location must name a file that ends in %s", catalog.MetadataSuffix)
	}
	return id, request.MetadataLocation, err
}

// mayName checks, before a metadata file is read, that its folder is the caller's to take.
func (c *clerk) mayName(p *plan, id catalog.Ident, file string) error {
	holder := &plan{}
	err := cmp.Or(checkSpelling(id, file), c.stake(holder, id, nil, catalog.FoldersOf(file, nil)))
	p.survey = holder.survey
	return err
}
