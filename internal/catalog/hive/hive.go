// Package hive keeps a catalog in a Hive metastore, in the way of Iceberg's Java HiveCatalog.
//
// The entry of a table or view names its metadata file. A commit writes the next file, takes the
// metastore's exclusive lock on the name, and swaps the file in if the entry still has the one that was read.
// The metastore folds names to lower case. Entries that are not Iceberg's are left alone.
package hive

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage/routing"
)

// Config says which metastore is meant. Warehouse may be empty.
type Config struct {
	Address   string // HOST:PORT
	Warehouse string
	Router    *routing.Router
}

// ParseAddress returns the HOST:PORT of a thrift:// URI.
func ParseAddress(uri string) (string, error) {
	u, err := url.Parse(uri)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.Contains(u.Host, ",") || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return "", failure.Invalid.Errorf("a Hive metastore is given as one thrift://HOST:PORT, with no user, path or options")
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), "9083")), nil
}

// Catalog is a Hive metastore. It is safe for concurrent use.
type Catalog struct {
	config Config
	files  catalog.Files
	pool   pool

	lockPatience, heartbeatInterval time.Duration

	// What the server has shown of itself.
	isOld, compares atomic.Bool
	// What was last read: the databases' locations by name, and the tables that eider registered.
	locations, registrations sync.Map
}

var _ catalog.Service = (*Catalog)(nil)

// New returns the catalog without calling it.
func New(config Config) *Catalog {
	return &Catalog{config: config, files: catalog.Files{Store: config.Router}, lockPatience: 3 * time.Minute, heartbeatInterval: 30 * time.Second}
}

// Abilities are the same for every metastore.
func (*Catalog) Abilities(context.Context) (catalog.Abilities, error) { return abilities, nil }

var abilities = catalog.Abilities{Views: true, Rename: true, Register: true, Rewrite: true, NamespaceProperties: true}

// Warehouse is where new databases go. Each has a location, which holds its new tables.
func (c *Catalog) Warehouse() string { return c.config.Warehouse }

// Close hangs up.
func (c *Catalog) Close() error {
	c.pool.empty()
	return nil
}

// State is nil: a metastore lists one database at a time.
func (*Catalog) State(context.Context) (*catalog.State, error) { return nil, nil }

// List returns a database's Iceberg tables and views.
func (c *Catalog) List(ctx context.Context, namespace string) (objects []catalog.Object, err error) {
	for e, err := range c.entries(ctx, namespace) {
		if failure.Is(err, failure.NotFound) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		if kind := e.kind(); kind != foreign {
			objects = append(objects, catalog.Object{Ident: catalog.Ident{Namespace: namespace, Name: e.name()}, View: kind == view})
		}
	}
	return catalog.Listing(objects), nil
}

// Load reads a table's current metadata.
func (c *Catalog) Load(ctx context.Context, id catalog.Ident) (*catalog.Table, error) {
	m, e, err := load(ctx, c, table, id, c.files.Read)
	if err != nil {
		return nil, err
	}
	if e.parameters()[registered] != "" {
		c.registrations.Store(folded(id), true)
	} else {
		c.registrations.Delete(folded(id))
	}
	return &catalog.Table{File: e.file(), Metadata: m, Store: c.files.Store}, nil
}

// load reads the metadata file that an entry names.
func load[T any](ctx context.Context, c *Catalog, k kind, id catalog.Ident, read func(context.Context, string) (*T, error)) (*T, entry, error) {
	e, err := c.entryOf(ctx, k, id)
	if err != nil {
		return nil, e, err
	} else if e.file() == "" {
		return nil, e, failure.Corrupt.Errorf("%s %s has no %s in the metastore", k, id, metadataLocation)
	}
	content, err := read(ctx, e.file())
	if failure.Is(err, failure.NotFound) {
		if now, err := c.entryOf(ctx, k, id); err == nil && now.file() != e.file() {
			return load(ctx, c, k, id, read) // Later commits have cleaned the file up.
		}
	}
	if failure.Is(err, failure.NotFound) || failure.Is(err, failure.Invalid) { // The entry is there all the same.
		err = failure.Corrupt.Errorf("%w", err)
	}
	if err != nil {
		return nil, e, fmt.Errorf("%s %s: %w", k, id, err)
	}
	return content, e, nil
}

// Tenure takes every registration for a second name, since a metastore cannot be searched by folder. The table must have been loaded.
func (c *Catalog) Tenure(ctx context.Context, id catalog.Ident, folder string) (t catalog.Tenure, err error) {
	location, err := c.lastLocation(ctx, id.Namespace)
	if err != nil && !failure.Is(err, failure.NotFound) {
		return t, err
	}
	_, t.Second = c.registrations.Load(folded(id))
	t.Catalog = "thrift://" + c.config.Address
	t.Address = t.Catalog
	t.Placed = catalog.Placed(c.files.Store, c.config.Warehouse, location, folder)
	t.Likely = t.Placed && !t.Second
	return t, nil
}

func folded(id catalog.Ident) catalog.Ident {
	return catalog.Ident{Namespace: strings.ToLower(id.Namespace), Name: strings.ToLower(id.Name)}
}

// userName is the one that Hadoop's clients would give.
func userName() string {
	name := "eider"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	return cmp.Or(os.Getenv("HADOOP_USER_NAME"), name)
}
