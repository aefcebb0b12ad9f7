package hive

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// The fields of a Database.
const databaseName, databaseComment, databaseLocation, databaseParameters, databaseOwner, databaseOwnerType = 1, 2, 3, 4, 6, 7

// ownedByUser is a PrincipalType.
const ownedByUser int32 = 1

// ownFields are the properties that a Database does not keep among its parameters.
var ownFields = map[string]int16{"comment": databaseComment, "location": databaseLocation}

func propertiesOf(database record) iceberg.Properties {
	properties := database.texts(databaseParameters)
	for key, id := range ownFields {
		if value := field[string](database, id); value != "" {
			properties[key] = value
		}
	}
	return properties
}

// changed returns a database with other properties.
func changed(database record, change catalog.NamespaceChange) record {
	properties := propertiesOf(database)
	maps.DeleteFunc(properties, func(key, _ string) bool { return slices.Contains(change.Remove, key) })
	maps.Copy(properties, change.Set)
	properties["location"] = withScheme(properties["location"])
	next := database.with(nil)
	for key, id := range ownFields {
		if next[id] = properties[key]; properties[key] == "" {
			delete(next, id)
		}
		delete(properties, key)
	}
	return next.with(record{databaseParameters: mapOf(properties)})
}

// Namespaces lists the databases.
func (c *Catalog) Namespaces(ctx context.Context) ([]string, error) {
	reply, err := c.ask(ctx, "list schemas", getDatabases, record{})
	return slices.Sorted(slices.Values(itemsOf[string](reply, 0))), err
}

// NamespacesIn has only the top level to list.
func (c *Catalog) NamespacesIn(ctx context.Context, parent string) ([]string, error) {
	if parent != "" {
		return nil, nil
	}
	return c.Namespaces(ctx)
}

// NamespaceProperties returns a database's parameters, with its location and comment.
func (c *Catalog) NamespaceProperties(ctx context.Context, namespace string) (iceberg.Properties, error) {
	database, err := c.database(ctx, namespace)
	return propertiesOf(database), err
}

func (c *Catalog) database(ctx context.Context, name string) (record, error) {
	reply, err := c.ask(ctx, "load schema "+name, getDatabase, record{1: strings.ToLower(name)})
	if failure.Is(err, failure.NotFound) {
		return nil, failure.NotFound.Errorf("schema %s does not exist", name)
	} else if err != nil {
		return nil, err
	}
	database := field[record](reply, 0)
	c.locations.Store(name, field[string](database, databaseLocation))
	return database, nil
}

// lastLocation spares each commit a call for its database.
func (c *Catalog) lastLocation(ctx context.Context, name string) (string, error) {
	if location, known := c.locations.Load(name); known {
		return location.(string), nil
	}
	database, err := c.database(ctx, name)
	return field[string](database, databaseLocation), err
}

func (c *Catalog) changeNamespace(ctx context.Context, change catalog.NamespaceChange) error {
	database, err := c.database(ctx, change.Name)
	switch {
	case change.Create && err == nil:
		return failure.Exists.Errorf("schema %s already exists", change.Name)
	case change.Create && failure.Is(err, failure.NotFound):
		return c.createDatabase(ctx, change)
	case err != nil:
		return err
	case change.Drop:
		return c.dropDatabase(ctx, change.Name)
	}
	return c.alterDatabase(ctx, change.Name, database, changed(database, change))
}

// createDatabase leaves the location to the server if there is no warehouse.
func (c *Catalog) createDatabase(ctx context.Context, change catalog.NamespaceChange) error {
	name := strings.ToLower(change.Name)
	database := record{databaseName: name, databaseOwner: userName(), databaseOwnerType: ownedByUser}
	if c.config.Warehouse != "" {
		database[databaseLocation] = storage.Join(c.config.Warehouse, catalog.SchemaFolderName(name))
	}
	return c.change(ctx, "create schema "+change.Name, createDatabase, record{1: changed(database, change)}, c.hasDatabase(name, true))
}

func (c *Catalog) alterDatabase(ctx context.Context, name string, before, after record) error {
	made := func(ctx context.Context) (bool, error) {
		now, err := c.database(ctx, name)
		return c.sameProperties(propertiesOf(now), propertiesOf(after)), err
	}
	action, stored := "change schema "+name, strings.ToLower(name)
	if err := c.change(ctx, action, alterDatabase, record{1: stored, 2: after}, made); err != nil {
		return err
	}
	if field[string](before, databaseLocation) == field[string](after, databaseLocation) && field[string](before, databaseComment) == field[string](after, databaseComment) {
		return nil
	}
	if done, err := made(ctx); done || err != nil { // Hive 2 ignores these two fields, and says nothing.
		return err
	}
	if _, err := c.ask(ctx, action, alterDatabase, record{1: stored, 2: before}); err != nil {
		return err
	}
	return failure.Unsupported.Errorf("cannot %s: the metastore does not take this change of its location or comment", action)
}

// sameProperties allows for the server's own spelling of a location.
func (c *Catalog) sameProperties(a, b iceberg.Properties) bool {
	for _, properties := range []iceberg.Properties{a, b} {
		properties["location"] = c.files.Store.Identity(strings.TrimRight(properties["location"], "/"))
	}
	return maps.Equal(a, b)
}

// dropDatabase looks first, to say what is in the way. The server is told to drop no table and to delete no file.
func (c *Catalog) dropDatabase(ctx context.Context, name string) error {
	for e, err := range c.entries(ctx, name) {
		if err != nil {
			return err
		} else if e.kind() == foreign {
			return failure.Invalid.Errorf("schema %s is not empty: it has %s, which is not an Iceberg table", name, e.name())
		}
		return failure.Conflict.Errorf("a %s was created in schema %s meanwhile", e.kind(), name)
	}
	return c.change(ctx, "drop schema "+name, dropDatabase, record{1: strings.ToLower(name), 2: false, 3: false}, c.hasDatabase(name, false))
}

// hasDatabase looks whether a database's presence is as wanted.
func (c *Catalog) hasDatabase(name string, wanted bool) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		_, err := c.database(ctx, name)
		if failure.Is(err, failure.NotFound) {
			return !wanted, nil
		}
		return wanted && err == nil, err
	}
}
