package duck

import (
	"cmp"
	"context"
	"strconv"
	"sync"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/duck/instance"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage/cache"
	"github.com/eider-lake/eider/internal/syntax"
)

// Config sets up an instance.
type Config struct {
	MemoryLimit string // "" for DuckDB's default
	Threads     int    // 0 for every core
	SpillDir    string
	Cache       *cache.Cache
	// Beside, if not nil, is an instance whose footers this one shares, and with them which chunks are verified. The store is still asked first.
	Beside *DB
	// Within, if not nil, lists the only folders in which DuckDB touches files. Its settings are then locked, but for those that eider changes itself.
	Within []string
}

// DB is a DuckDB instance. It is safe for concurrent use.
type DB struct {
	db    capi.Database
	cache *cache.Cache

	mutex sync.Mutex
	conns map[uint64]*Conn // by DuckDB's id
	idle  []*Conn

	probing            sync.Mutex
	disabledOptimizers string   // by the user
	builtIn            sync.Map // by name
	trees              memo[string, ast.Node]
	spellings          memo[string, string]
	footers            *memo[string, *footer]
	positions          memo[string, scan.Positions] // of delete files; shared, and never changed
}

// Version is DuckDB's.
func Version() string { return capi.LibraryVersion() }

// Open starts an instance with an empty in-memory database.
func Open(c Config) (*DB, error) {
	settings := map[string]string{}
	if c.MemoryLimit != "" {
		settings["memory_limit"] = c.MemoryLimit
	}
	if c.Threads != 0 {
		settings["threads"] = strconv.Itoa(c.Threads)
	}
	opened, err := instance.Open(settings)
	if err != nil {
		return nil, failure.Invalid.Errorf("%w", err)
	}
	db := &DB{db: opened, cache: c.Cache, conns: map[uint64]*Conn{}, footers: new(memo[string, *footer])}
	if c.Beside != nil {
		db.footers = c.Beside.footers
	}
	// Every file that DuckDB reads is local. And with no asynchronous thread to fetch ahead, a recursive CTE over Parquet can wait for ever.
	setUp := "SET GLOBAL disable_parquet_prefetching = true"
	if c.SpillDir != "" {
		setUp += "; SET temp_directory = " + syntax.Quote(c.SpillDir)
	}
	if err := cmp.Or(db.withConn(db.registerFunctions), db.Exec(context.Background(), setUp), db.confine(c.Within)); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func (db *DB) confine(folders []string) error {
	if folders == nil {
		return nil
	}
	return db.Exec(context.Background(), "SET allowed_directories = ["+commaJoin(syntax.QuoteTexts(folders))+`]; SET enable_external_access = false; SET GLOBAL TimeZone = 'UTC';
		SET allowed_configs = ['disabled_optimizers', 'explain_output', 'memory_limit', 'search_path', 'TimeZone', 'Calendar',
			'errors_as_json', 'enable_progress_bar', 'enable_progress_bar_print'];
		SET lock_configuration = true`)
}

// Close ends the instance. Its connections must have been closed.
func (db *DB) Close() {
	for _, c := range db.idle {
		c.Close()
	}
	db.idle = nil
	capi.Close(&db.db)
}

// withConn lends a connection that has no session's settings or transaction.
func (db *DB) withConn(use func(*Conn) error) error {
	c, err := db.borrow()
	if err != nil {
		return err
	}
	defer db.giveBack(c)
	return use(c)
}

func (db *DB) borrow() (*Conn, error) {
	db.mutex.Lock()
	if n := len(db.idle); n > 0 {
		defer db.mutex.Unlock()
		c := db.idle[n-1]
		db.idle = db.idle[:n-1]
		return c, nil
	}
	db.mutex.Unlock()
	return db.Connect()
}

func (db *DB) giveBack(c *Conn) {
	db.mutex.Lock()
	defer db.mutex.Unlock()
	db.idle = append(db.idle, c)
}

// Exec runs a statement outside every session.
func (db *DB) Exec(ctx context.Context, sql string) error {
	return db.withConn(func(c *Conn) error { return c.Exec(ctx, sql) })
}

// Table runs a query outside every session, and returns all its rows.
func (db *DB) Table(ctx context.Context, sql string) (table [][]any, err error) {
	err = db.withConn(func(c *Conn) error {
		table, err = c.Table(ctx, sql, nil)
		return err
	})
	return table, err
}

// Bind binds a statement outside every session, and does not run it.
func (db *DB) Bind(ctx context.Context, sql string, r Resolver) error {
	return db.withConn(func(c *Conn) error {
		c.Resolve(r)
		defer c.resolver.Store(nil)
		prepared, err := c.Prepare(ctx, sql, nil)
		if err == nil {
			prepared.Close()
		}
		return err
	})
}
