package eider

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
)

func init() { sql.Register("eider", sqlDriver{}) }

// Options say where the tables are, and what the engine may use. Each is the
// command line's flag of the same name, and its zero value is the default.
type Options struct {
	// Lake is the folder that holds the tables and their catalog. The first
	// write makes it. The default is ./lake.
	Lake string
	// Catalog is the URI of a catalog to use instead of the lake's: sqlite:PATH,
	// postgres://…, a REST catalog's http(s)://…, a Hive metastore's thrift://…, glue: or a table bucket's ARN.
	Catalog string
	// Warehouse is where new tables go: a folder or s3://bucket/prefix.
	// For a REST catalog it is the name that the server has for the warehouse.
	Warehouse string
	// CacheDir is where remote files are cached, and where queries spill.
	CacheDir string
	// CacheSize is the size in bytes that the cache is kept under.
	CacheSize int64
	// MemoryLimit is the memory that queries use before they spill, as in "4GB".
	MemoryLimit string
	// Threads is the number of threads that run queries.
	Threads int
	// Token is the bearer token for a REST catalog.
	Token string
	// Credential is CLIENT_ID:CLIENT_SECRET, to sign in to a REST catalog by OAuth2.
	Credential string
	// OAuth2Server is the URL that gives out tokens, if the catalog does not.
	OAuth2Server string
	// OAuth2Scope is the scope to ask for. The default is PRINCIPAL_ROLE:ALL.
	OAuth2Scope string
}

// NewConnector starts an engine for [sql.OpenDB]. Closing that database stops it.
func NewConnector(options Options) (driver.Connector, error) {
	e, err := engine.Open(engine.Options{
		Lake: options.Lake, Catalog: options.Catalog, Warehouse: options.Warehouse,
		Token: options.Token, Credential: options.Credential, OAuth2Server: options.OAuth2Server, OAuth2Scope: options.OAuth2Scope,
		CacheDir: options.CacheDir, CacheSize: options.CacheSize, MemoryLimit: options.MemoryLimit, Threads: options.Threads,
	})
	if err != nil {
		return nil, failure.Classify(err)
	}
	return &connector{engine: e}, nil
}

type sqlDriver struct{}

func (sqlDriver) OpenConnector(lake string) (driver.Connector, error) {
	return NewConnector(Options{Lake: lake})
}

// Open serves wrappers that know no connectors. The connection has an engine to itself.
func (sqlDriver) Open(lake string) (driver.Conn, error) {
	c, err := NewConnector(Options{Lake: lake})
	if err != nil {
		return nil, err
	}
	defer c.(*connector).Close()
	return c.Connect(context.Background())
}

// connector shares an engine among connections. database/sql closes it while
// some may still be in use, so the last to go closes the engine.
type connector struct {
	engine *engine.Engine

	mu          sync.Mutex
	connections int
	closed      bool
}

func (c *connector) Driver() driver.Driver { return sqlDriver{} }

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	if err := c.addConnection(); err != nil {
		return nil, err
	}
	session, err := c.engine.Session(ctx)
	if err != nil {
		return nil, failure.Classify(errors.Join(err, c.dropConnection()))
	}
	return &conn{connector: c, session: session}, nil
}

func (c *connector) addConnection() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return failure.Invalid.Errorf("the database is closed")
	}
	c.connections++
	return nil
}

func (c *connector) dropConnection() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.connections--
	return c.closeEngineIfUnused()
}

func (c *connector) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	return c.closeEngineIfUnused()
}

func (c *connector) closeEngineIfUnused() error {
	if !c.closed || c.connections > 0 {
		return nil
	}
	return failure.Classify(c.engine.Close())
}
