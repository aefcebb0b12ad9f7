package server

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// below lists the schemas under parent, or all if that is "". A schema exists if one under it does.
func (c *clerk) below(parent string) ([]string, error) {
	stored, err := c.catalog.Namespaces(c.ctx)
	var names []string
	for _, name := range stored {
		for end := len(name); end > len(parent) && (parent == "" || strings.HasPrefix(name, parent+".")); end = strings.LastIndexByte(name[:end], '.') {
			names = append(names, name[:end])
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// schemaProperties also returns the change, if any, that would record a schema which exists only through those under it.
func (c *clerk) schemaProperties(name string) (iceberg.Properties, []catalog.NamespaceChange, error) {
	properties, err := c.catalog.NamespaceProperties(c.ctx, name)
	if !failure.Is(err, failure.NotFound) {
		return properties, nil, err
	}
	if children, err := c.below(name); err != nil || len(children) == 0 {
		return nil, nil, cmp.Or(err, noSuchNamespace(name))
	}
	return iceberg.Properties{}, []catalog.NamespaceChange{{Name: name, Create: true, Implicit: true}}, nil
}

func (c *clerk) visibleSchema(levels wire.Namespace) (name string, properties iceberg.Properties, err error) {
	schema, err := schemaNamed(levels)
	if err == nil {
		err = c.needSight(schema)
	}
	if err == nil {
		properties, _, err = c.schemaProperties(schema.Namespace)
	}
	return schema.Namespace, properties, err
}

func (c *call) listNamespaces() (_ any, err error) {
	parent := c.request.URL.Query().Get("parent")
	if parent != "" {
		// Some Java clients encode the separator twice.
		if parent, _, err = c.visibleSchema(strings.Split(strings.ReplaceAll(parent, "%1F", wire.Separator), wire.Separator)); err != nil {
			return nil, err
		}
	}
	names, err := c.below(parent)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return strings.Contains(name[len(parent)+1:], ".") || !c.who.Sees(access.Object{Namespace: name})
	})
	list := wire.NamespaceList{Namespaces: []wire.Namespace{}}
	names, list.Next, err = c.page(names)
	for _, name := range names {
		list.Namespaces = append(list.Namespaces, wire.NamespaceOf(name))
	}
	return list, err
}

func (c *call) findNamespace() (any, error) {
	_, _, err := c.visibleSchema(c.levels())
	return nil, err
}

func (c *call) loadNamespace() (any, error) {
	name, properties, err := c.visibleSchema(c.levels())
	if err != nil {
		return nil, err
	}
	properties["location"] = c.schemaFolder(name, properties["location"]) // Trino makes no table without one.
	return wire.NamespaceDescription{Namespace: wire.NamespaceOf(name), Properties: properties}, nil
}

func (c *call) createNamespace(request wire.NamespaceDescription) (any, error) {
	schema, err := schemaNamed(request.Namespace)
	if err := cmp.Or(checkName("the schema's name", request.Namespace.String()), err); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.need(parentOf(schema.Namespace), access.Create), c.checkSchemaProperties(schema, request.Properties)); err != nil {
		return nil, err
	}
	if request.Properties == nil {
		request.Properties = iceberg.Properties{}
	}
	_, err = c.commit(func(p *plan) error {
		if _, err := c.catalog.NamespaceProperties(c.ctx, schema.Namespace); !failure.Is(err, failure.NotFound) {
			return cmp.Or(err, namespaceExists(schema.Namespace))
		}
		p.Namespaces, p.outcome.Body = []catalog.NamespaceChange{{Name: schema.Namespace, Create: true, Set: request.Properties}}, request
		// Grants on a schema reach those under it, which may be others'.
		children, err := c.below(schema.Namespace)
		if len(children) == 0 {
			p.owned = []access.Object{schema}
		}
		return err
	})
	return request, err
}

func (c *clerk) checkSchemaProperties(schema catalog.Ident, properties iceberg.Properties) error {
	for key, value := range properties {
		if err := cmp.Or(checkName("the name of a property", key), checkText("the property "+key, value, maxValue)); err != nil {
			return err
		}
	}
	location, given := properties["location"]
	if !given {
		return nil
	}
	if err := cmp.Or(c.need(schema, access.Create), checkSpelling(schema, location)); err != nil {
		return err
	}
	return c.checkAhead(&plan{}, claim{schema, location})
}

func (c *call) alterNamespace() (any, error) {
	var request wire.UpdatePropertiesRequest
	schema, err := c.schema()
	if err := cmp.Or(err, c.decode(&request)); err != nil {
		return nil, err
	}
	privileges := []access.Privilege{access.Modify}
	if slices.Contains(request.Removals, "location") {
		privileges = append(privileges, access.Create)
	}
	if err := c.need(schema, privileges...); err != nil {
		return nil, err
	}
	for _, key := range request.Removals {
		if _, both := request.Updates[key]; both {
			return nil, refuse(http.StatusUnprocessableEntity, "UnprocessableEntityException", "the property %s is both set and removed", key)
		}
	}
	if err := c.checkSchemaProperties(schema, request.Updates); err != nil {
		return nil, err
	}
	var reply wire.UpdatePropertiesResponse
	_, err = c.commit(func(p *plan) (err error) {
		var present iceberg.Properties
		if present, p.Namespaces, err = c.schemaProperties(schema.Namespace); err != nil {
			return err
		}
		reply = wire.UpdatePropertiesResponse{Updated: append([]string{}, slices.Sorted(maps.Keys(request.Updates))...), Removed: []string{}, Missing: []string{}}
		for _, key := range slices.Compact(slices.Sorted(slices.Values(request.Removals))) {
			if _, has := present[key]; has {
				reply.Removed = append(reply.Removed, key)
			} else {
				reply.Missing = append(reply.Missing, key)
			}
		}
		p.Namespaces, p.outcome.Body = append(p.Namespaces, catalog.NamespaceChange{Name: schema.Namespace, Set: request.Updates, Remove: reply.Removed}), reply
		return nil
	})
	return reply, err
}

func (c *call) dropNamespace() (any, error) {
	schema, err := c.schema()
	if err := cmp.Or(err, c.need(schema, access.Modify, access.Create)); err != nil {
		return nil, err
	}
	_, err = c.commit(func(p *plan) error {
		_, _, err := c.schemaProperties(schema.Namespace)
		objects, errObjects := c.catalog.List(c.ctx, schema.Namespace)
		children, errChildren := c.below(schema.Namespace)
		if len(objects)+len(children) > 0 {
			return refuse(http.StatusConflict, "NamespaceNotEmptyException", "schema %s is not empty", schema)
		}
		p.Namespaces = []catalog.NamespaceChange{{Name: schema.Namespace, Drop: true}}
		return cmp.Or(err, errObjects, errChildren)
	})
	return nil, err
}

func (c *call) listTables() (any, error) { return c.listObjects(false) }

func (c *call) listViews() (any, error) { return c.listObjects(true) }

// listObjects lists the tables, or the views, of a schema that the caller may use.
func (c *call) listObjects(views bool) (any, error) {
	schema, _, err := c.visibleSchema(c.levels())
	if err != nil {
		return nil, err
	}
	objects, err := c.catalog.List(c.ctx, schema)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, o := range objects {
		if o.View == views && c.who.Sees(o.Ident) {
			names = append(names, o.Name)
		}
	}
	list := wire.ObjectList{Identifiers: []wire.Identifier{}}
	names, list.Next, err = c.page(names)
	for _, name := range names {
		list.Identifiers = append(list.Identifiers, wire.Identifier{Namespace: c.levels(), Name: name})
	}
	return list, err
}

// makeRoom checks that a new table or view has a schema, and a name that no other than formerly has in any case.
func (c *clerk) makeRoom(p *plan, k kind, id, formerly catalog.Ident) (schemaLocation string, err error) {
	properties, implied, err := c.schemaProperties(id.Namespace)
	if err != nil {
		return "", err
	}
	p.Namespaces = append(p.Namespaces, implied...)
	objects, err := c.catalog.List(c.ctx, id.Namespace)
	for _, o := range objects {
		if strings.EqualFold(o.Name, id.Name) && o.Ident != formerly {
			return "", c.inTheWay(o, k, formerly)
		}
	}
	return properties["location"], err
}
