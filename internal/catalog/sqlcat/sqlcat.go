// Package sqlcat keeps a catalog in SQLite or PostgreSQL, in the layout of
// Iceberg's JDBC catalog, so that other engines can open the same database.
//
// Volumes, access rules and the audit log go in tables of ours, which
// other clients ignore. All are made by the first write, never by a read.
// A change and its rows in the audit log are one transaction.
package sqlcat

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// Config says where a catalog is.
type Config struct {
	Name      string // its catalog_name in the database
	Path      string // of the SQLite file
	URL       string // of the PostgreSQL database, instead
	Root      string // the lake folder that holds the file, if it is a lake's
	Warehouse string
	Store     storage.Store
}

// Catalog is a catalog in a SQL database. It is safe for concurrent use.
type Catalog struct {
	config  Config
	dialect dialect
	files   catalog.Files
	// turns queues writers: SQLite's own waiting starves some of many, and PostgreSQL's pool must keep connections for readers.
	turns chan struct{}

	known    atomic.Pointer[identity]
	recalled atomic.Pointer[[]Reading]

	mutex sync.Mutex
	db    *database
}

// New returns the catalog without touching it.
func New(config Config) *Catalog {
	c := &Catalog{config: config, dialect: sqlite{config.Path}, files: catalog.Files{Store: config.Store}, turns: make(chan struct{}, 1)}
	if config.URL != "" {
		c.dialect, c.turns = postgres{config.URL}, make(chan struct{}, maxWriters)
	}
	return c
}

// String names the database, without its password.
func (c *Catalog) String() string { return c.dialect.String() }

// Path is that of the SQLite file, or "".
func (c *Catalog) Path() string { return c.config.Path }

// Warehouse is where new tables go.
func (c *Catalog) Warehouse() string { return c.config.Warehouse }

// Close closes the database.
func (c *Catalog) Close() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.db == nil {
		return nil
	}
	return c.db.Close()
}

// Namespaces lists those that were made, and those that only a table names.
func (c *Catalog) Namespaces(ctx context.Context) ([]string, error) {
	rows, err := c.query(ctx, jdbcTables, `SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ?1
		UNION SELECT table_namespace FROM iceberg_tables WHERE catalog_name = ?1`)
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row[0]
	}
	slices.Sort(names) // Databases differ in how they sort.
	return names, err
}

// NamespaceProperties returns a namespace's properties.
func (c *Catalog) NamespaceProperties(ctx context.Context, namespace string) (iceberg.Properties, error) {
	rows, err := c.query(ctx, jdbcTables, `SELECT property_key, property_value FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2
		UNION SELECT 'exists', 'true' FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2`, namespace)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, failure.NotFound.Errorf("schema %s does not exist", namespace)
	}
	properties := iceberg.Properties{}
	for _, row := range rows {
		properties[row[0]] = row[1]
	}
	delete(properties, "exists")
	if location := properties["location"]; location != "" {
		places, err := c.places(ctx)
		properties["location"] = places.present(location)
		return properties, err
	}
	return properties, nil
}

// List returns a namespace's tables and views.
func (c *Catalog) List(ctx context.Context, namespace string) ([]catalog.Object, error) {
	tables, err := c.query(ctx, jdbcTables, `SELECT table_name FROM {tables} WHERE catalog_name = ?1 AND table_namespace = ?2`, namespace)
	if err != nil {
		return nil, err
	}
	views, err := c.queryViews(ctx, `SELECT view_name FROM {views} WHERE catalog_name = ?1 AND view_namespace = ?2`, namespace)
	var objects []catalog.Object
	for i, row := range append(tables, views...) { // A table hides a view of its name.
		objects = append(objects, catalog.Object{Ident: catalog.Ident{Namespace: namespace, Name: row[0]}, View: i >= len(tables)})
	}
	return catalog.Listing(objects), err
}

// Load reads a table's current metadata.
func (c *Catalog) Load(ctx context.Context, id catalog.Ident) (*catalog.Table, error) {
	t, _, err := c.load(ctx, id)
	return t, err
}

// load also returns the metadata file as the database spells it.
func (c *Catalog) load(ctx context.Context, id catalog.Ident) (*catalog.Table, string, error) {
	recorded, err := c.pointer(ctx, id)
	if err != nil {
		return nil, "", err
	}
	places, err := c.places(ctx)
	if err != nil {
		return nil, "", err
	}
	t, err := c.loadFile(ctx, id, recorded, places)
	if failure.Is(err, failure.Conflict) {
		return c.load(ctx, id)
	}
	return t, recorded, err
}

// loadFile fails with a conflict if later commits have cleaned the file up.
func (c *Catalog) loadFile(ctx context.Context, id catalog.Ident, recorded string, places places) (t *catalog.Table, err error) {
	t = &catalog.Table{File: places.present(recorded), Store: c.config.Store}
	if t.Metadata, err = c.files.Read(ctx, t.File); failure.Is(err, failure.NotFound) {
		if now, _ := c.pointer(ctx, id); now != recorded {
			return nil, catalog.Outdated(id)
		}
		err = failure.Corrupt.Errorf("%w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", id, err)
	}
	if t.File != recorded || places.present(t.Metadata.Location) != t.Metadata.Location {
		t.Moved = places.present
	}
	return t, nil
}

func (c *Catalog) pointer(ctx context.Context, id catalog.Ident) (string, error) {
	rows, err := c.query(ctx, jdbcTables, `SELECT metadata_location FROM {tables}
		WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3`, id.Namespace, id.Name)
	if err != nil {
		return "", err
	}
	if len(rows) == 0 {
		return "", failure.NotFound.Errorf("table %s does not exist", id)
	}
	return rows[0][0], nil
}
