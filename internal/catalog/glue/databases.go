package glue

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Namespaces lists the databases.
func (c *Catalog) Namespaces(ctx context.Context) (names []string, err error) {
	err = c.pages(ctx, "list schemas", func(ctx context.Context, client *sdk.Client, token *string) (*string, error) {
		page, err := client.GetDatabases(ctx, &sdk.GetDatabasesInput{CatalogId: c.id, NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, database := range page.DatabaseList {
			names = append(names, aws.ToString(database.Name))
		}
		return page.NextToken, nil
	})
	slices.Sort(names)
	return names, err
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
	if err != nil {
		return nil, err
	}
	return propertiesOf(database), nil
}

func (c *Catalog) database(ctx context.Context, name string) (database *types.Database, err error) {
	err = c.ask(ctx, "load schema "+name, func(ctx context.Context, client *sdk.Client) error {
		found, err := client.GetDatabase(ctx, &sdk.GetDatabaseInput{CatalogId: c.id, Name: folded(name)})
		if err == nil {
			database = cmp.Or(found.Database, &types.Database{})
		}
		return err
	})
	return database, err
}

func propertiesOf(database *types.Database) iceberg.Properties {
	properties := iceberg.Properties{}
	maps.Copy(properties, database.Parameters)
	for key, value := range map[string]*string{"location": database.LocationUri, "comment": database.Description} {
		if aws.ToString(value) != "" {
			properties[key] = *value
		}
	}
	return properties
}

func (c *Catalog) changeNamespace(ctx context.Context, change catalog.NamespaceChange) (err error) {
	if change.Drop {
		return c.dropDatabase(ctx, change.Name)
	}
	database := &types.Database{}
	if !change.Create {
		if database, err = c.database(ctx, change.Name); err != nil {
			return err
		}
	}
	properties := propertiesOf(database)
	maps.DeleteFunc(properties, func(key, _ string) bool { return slices.Contains(change.Remove, key) })
	maps.Copy(properties, change.Set)
	input := &types.DatabaseInput{
		Name: folded(change.Name), LocationUri: unlessEmpty(properties["location"]), Description: unlessEmpty(properties["comment"]), Parameters: properties,
		CreateTableDefaultPermissions: database.CreateTableDefaultPermissions, TargetDatabase: database.TargetDatabase, FederatedDatabase: database.FederatedDatabase,
	}
	delete(properties, "location")
	delete(properties, "comment")
	if change.Create {
		return c.change(ctx, "create schema "+change.Name, func(ctx context.Context, client *sdk.Client) error {
			return only(client.CreateDatabase(ctx, &sdk.CreateDatabaseInput{CatalogId: c.id, DatabaseInput: input}))
		})
	}
	return c.change(ctx, "change schema "+change.Name, func(ctx context.Context, client *sdk.Client) error {
		return only(client.UpdateDatabase(ctx, &sdk.UpdateDatabaseInput{CatalogId: c.id, Name: input.Name, DatabaseInput: input}))
	})
}

// dropDatabase looks first, since Glue would drop every table along with it.
func (c *Catalog) dropDatabase(ctx context.Context, name string) error {
	entries, err := c.entries(ctx, name)
	switch {
	case err != nil:
		return err
	case len(entries) > 0 && isIceberg(&entries[0]):
		return failure.Conflict.Errorf("a table was created in schema %s meanwhile", name)
	case len(entries) > 0:
		return failure.Invalid.Errorf("schema %s is not empty: it has %s, which is not an Iceberg table", name, aws.ToString(entries[0].Name))
	}
	return c.change(ctx, "drop schema "+name, func(ctx context.Context, client *sdk.Client) error {
		return only(client.DeleteDatabase(ctx, &sdk.DeleteDatabaseInput{CatalogId: c.id, Name: folded(name)}))
	})
}
