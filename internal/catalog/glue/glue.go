// Package glue keeps a catalog in the AWS Glue Data Catalog, through the classic API that Athena uses.
//
// A table's entry names its metadata file. A commit writes the next file, and
// swaps the name in on condition that the entry still has the VersionId that was read.
// Glue folds names to lower case. Entries that are not Iceberg tables are left alone.
package glue

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage/routing"
	"github.com/eider-lake/eider/internal/storage/s3"
)

// Config says which catalog is meant, and who asks. It needs only Router.
type Config struct {
	ID        string // an account's number; by default the caller's own
	Region    string // by default the secret's, or that of AWS's variables and files
	Secret    string // of type s3; by default whatever would reach a bucket
	Warehouse string
	Router    *routing.Router
	UserAgent string
}

// Catalog is a Glue Data Catalog. It is safe for concurrent use.
type Catalog struct {
	config Config
	files  catalog.Files

	// What was last read: the databases by name, and the tables that eider registered.
	databases, registrations sync.Map
}

var _ catalog.Service = (*Catalog)(nil)

// New returns the catalog without calling it.
func New(config Config) *Catalog {
	store := config.Router.Granted([]routing.Grant{{Grant: s3.Grant{Secret: config.Secret, Defaults: s3.Place{Region: config.Region}}}})
	return &Catalog{config: config, files: catalog.Files{Store: store}}
}

// Abilities are the same for every account.
func (*Catalog) Abilities(context.Context) (catalog.Abilities, error) { return abilities, nil }

var abilities = catalog.Abilities{Rename: true, Register: true, Rewrite: true, NamespaceProperties: true}

// Warehouse is where new tables go, unless their database has a location.
func (c *Catalog) Warehouse() string { return c.config.Warehouse }

// Close has nothing to do: the connections are the Router's.
func (*Catalog) Close() error { return nil }

// List returns a database's Iceberg tables.
func (c *Catalog) List(ctx context.Context, namespace string) (objects []catalog.Object, err error) {
	entries, err := c.entries(ctx, namespace)
	if failure.Is(err, failure.NotFound) {
		return nil, nil
	}
	for _, entry := range entries {
		if entry.isIceberg() {
			objects = append(objects, catalog.Object{Ident: catalog.Ident{Namespace: namespace, Name: entry.Name}})
		}
	}
	return catalog.Listing(objects), err
}

func (c *Catalog) entries(ctx context.Context, namespace string) (entries []entry, err error) {
	err = c.pages(ctx, "list schema "+namespace, "GetTables", input{DatabaseName: namespace}, func(page output) { entries = append(entries, page.TableList...) })
	return entries, err
}

// entry returns an Iceberg table's entry.
func (c *Catalog) entry(ctx context.Context, id catalog.Ident) (*entry, error) {
	found, err := c.ask(ctx, "load table "+id.String(), "GetTable", input{DatabaseName: id.Namespace, Name: id.Name})
	if failure.Is(err, failure.NotFound) || err == nil && !found.Table.isIceberg() {
		return nil, failure.NotFound.Errorf("table %s does not exist, or is not an Iceberg table", id)
	} else if err != nil {
		return nil, err
	}
	if found.Table.Parameters[registered] != "" {
		c.registrations.Store(id, true)
	} else {
		c.registrations.Delete(id)
	}
	return &found.Table, nil
}

// Load reads a table's current metadata.
func (c *Catalog) Load(ctx context.Context, id catalog.Ident) (*catalog.Table, error) {
	t, _, err := c.load(ctx, id)
	return t, err
}

func (c *Catalog) load(ctx context.Context, id catalog.Ident) (*catalog.Table, *entry, error) {
	entry, err := c.entry(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	t := &catalog.Table{File: entry.Parameters[metadataLocation], Store: c.files.Store}
	if t.File == "" {
		return nil, nil, failure.Corrupt.Errorf("table %s has no %s in Glue", id, metadataLocation)
	}
	if t.Metadata, err = c.files.Read(ctx, t.File); failure.Is(err, failure.NotFound) {
		if now, _ := c.entry(ctx, id); now != nil && now.Parameters[metadataLocation] != t.File {
			return c.load(ctx, id) // Later commits have cleaned the file up.
		}
	}
	if failure.Is(err, failure.NotFound) || failure.Is(err, failure.Invalid) { // The table is there all the same.
		err = failure.Corrupt.Errorf("%w", err)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("table %s: %w", id, err)
	}
	return t, entry, nil
}

// LoadView finds none: Glue's views are not Iceberg's.
func (*Catalog) LoadView(_ context.Context, id catalog.Ident) (*iceberg.View, error) {
	return nil, failure.NotFound.Errorf("view %s does not exist", id)
}

// Tenure takes every registration for a second name, since Glue cannot be searched by folder. The table must have been loaded.
func (c *Catalog) Tenure(ctx context.Context, id catalog.Ident, folder string) (t catalog.Tenure, err error) {
	account, err := c.config.Router.Account(ctx, c.config.Secret)
	if err != nil {
		return t, err
	}
	d, err := c.lastKnown(ctx, id.Namespace)
	if err != nil && !failure.Is(err, failure.NotFound) {
		return t, err
	}
	_, t.Second = c.registrations.Load(id)
	t.Catalog = "glue:" + cmp.Or(d.CatalogID, c.config.ID) + "@" + cmp.Or(c.config.Region, account.Region)
	t.Address = t.Catalog
	t.Placed = catalog.Placed(c.files.Store, c.config.Warehouse, d.LocationURI, folder)
	t.Likely = t.Placed && !t.Second
	return t, nil
}

// State is nil: Glue lists one database at a time.
func (*Catalog) State(context.Context) (*catalog.State, error) { return nil, nil }

// lastKnown spares each commit a request for its database.
func (c *Catalog) lastKnown(ctx context.Context, name string) (storedDatabase, error) {
	if _, known := c.databases.Load(name); !known {
		if _, err := c.database(ctx, name); err != nil {
			return storedDatabase{}, err
		}
	}
	d, _ := c.databases.Load(name)
	return d.(storedDatabase), nil
}
