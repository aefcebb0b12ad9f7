package sqlcat

import (
	"context"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// moment is the catalog as one query saw it.
type moment struct {
	live          *Catalog
	places        places
	namespaces    map[string]iceberg.Properties
	tables, views map[catalog.Ident]string
}

const (
	jdbcState = `SELECT 'table', table_namespace, table_name, metadata_location FROM {tables} WHERE catalog_name = ?1
		UNION ALL SELECT 'view', view_namespace, view_name, metadata_location FROM {views} WHERE catalog_name = ?1
		UNION ALL SELECT 'property', namespace, property_key, property_value FROM iceberg_namespace_properties WHERE catalog_name = ?1`
	ownState = jdbcState + ` UNION ALL SELECT 'place', '', '', folder FROM eider_places WHERE catalog_name = ?1`
)

// State reads all names with one query, which both databases answer from one state.
func (c *Catalog) State(ctx context.Context) (*catalog.State, error) {
	own, err := c.connect(ctx, ownTables, false)
	if err != nil {
		return nil, err
	}
	rows, err := c.query(ctx, jdbcTables, map[bool]string{true: ownState, false: jdbcState}[own != nil])
	m := &moment{
		live: c, places: places{root: c.config.Root}, namespaces: map[string]iceberg.Properties{},
		tables: make(map[catalog.Ident]string, len(rows)), views: map[catalog.Ident]string{},
	}
	for _, row := range rows {
		id := catalog.Ident{Namespace: row[1], Name: row[2]}
		if row[0] != "place" && m.namespaces[id.Namespace] == nil {
			m.namespaces[id.Namespace] = iceberg.Properties{}
		}
		switch {
		case row[0] == "table":
			m.tables[id] = row[3]
		case row[0] == "view":
			m.views[id] = row[3]
		case row[0] == "property" && id.Name != "exists":
			m.namespaces[id.Namespace][id.Name] = row[3]
		case row[0] == "place" && m.places.root != "" && row[3] != m.places.root:
			m.places.former = append(m.places.former, row[3])
		}
	}
	return &catalog.State{Files: m.tables, Reader: m}, err
}

func (m *moment) Namespaces(context.Context) ([]string, error) {
	return slices.Sorted(maps.Keys(m.namespaces)), nil
}

func (m *moment) NamespaceProperties(_ context.Context, namespace string) (iceberg.Properties, error) {
	properties := maps.Clone(m.namespaces[namespace])
	if properties == nil {
		return nil, failure.NotFound.Errorf("schema %s does not exist", namespace)
	}
	if location := properties["location"]; location != "" {
		properties["location"] = m.places.present(location)
	}
	return properties, nil
}

func (m *moment) List(_ context.Context, namespace string) (objects []catalog.Object, _ error) {
	for id := range m.tables {
		if id.Namespace == namespace {
			objects = append(objects, catalog.Object{Ident: id})
		}
	}
	for id := range m.views {
		if id.Namespace == namespace {
			objects = append(objects, catalog.Object{Ident: id, View: true})
		}
	}
	return catalog.Listing(objects), nil
}

func (m *moment) Load(ctx context.Context, id catalog.Ident) (*catalog.Table, error) {
	recorded, exists := m.tables[id]
	if !exists {
		return nil, failure.NotFound.Errorf("table %s does not exist", id)
	}
	return m.live.loadFile(ctx, id, recorded, m.places)
}

func (m *moment) LoadView(ctx context.Context, id catalog.Ident) (*iceberg.View, error) {
	recorded, exists := m.views[id]
	if !exists {
		return nil, failure.NotFound.Errorf("view %s does not exist", id)
	}
	return m.live.loadViewFile(ctx, id, m.places.present(recorded))
}
