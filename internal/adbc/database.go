// Package adbc is eider as a driver of ADBC, the Arrow project's database interface. cmd/eider-adbc makes a C library of it.
//
// Rows go between DuckDB's vectors and the caller's Arrow arrays without passing through Go.
// Every method may be called from any thread: a connection runs one statement at a time, and the others wait.
package adbc

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	spec "github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// Driver makes databases.
type Driver struct {
	Memory memory.Allocator // for the answers about metadata
}

// NewDatabase starts an engine. It does not touch the lake.
func (d Driver) NewDatabase(given map[string]string) (spec.Database, error) {
	options, err := engineOptions(given)
	if err != nil {
		return nil, reported(err)
	}
	db := &database{memory: d.Memory, users: 1}
	if db.engine, err = engine.Open(options); err != nil {
		return nil, reported(err)
	}
	return db, nil
}

// engineOptions takes the command line's flags, spelled with underscores.
func engineOptions(given map[string]string) (o engine.Options, err error) {
	var cacheSize, threads string
	known := map[string]*string{
		spec.OptionKeyURI: &o.Lake, "lake": &o.Lake, "catalog": &o.Catalog, "warehouse": &o.Warehouse,
		"token": &o.Token, "credential": &o.Credential, "oauth2_server": &o.OAuth2Server, "oauth2_scope": &o.OAuth2Scope,
		"cache_dir": &o.CacheDir, "cache_size": &cacheSize, "memory_limit": &o.MemoryLimit, "threads": &threads,
	}
	for name, value := range given {
		switch field := known[name]; {
		case field == nil:
			return o, failure.Unsupported.Errorf("there is no option %s%s", name, spell.Suggest(name, slices.Sorted(maps.Keys(known))))
		case value == "": // Most likely an unset variable: the default would be the wrong place to write.
			return o, failure.Invalid.Errorf("the option %s is empty", name)
		case *field != "":
			return o, failure.Invalid.Errorf("give the lake as uri or as lake, not as both")
		default:
			*field = value
		}
	}
	if strings.Contains(o.Lake, "://") {
		return o, failure.Invalid.Errorf("a lake is a local folder; give a catalog's address as catalog, and a bucket as warehouse")
	}
	if cacheSize != "" {
		if o.CacheSize, err = syntax.ParseSize(cacheSize); err != nil {
			return o, failure.Invalid.Errorf("the option cache_size: %w", err)
		}
	}
	if threads != "" {
		if o.Threads, err = strconv.Atoi(threads); err != nil || o.Threads < 1 || o.Threads > engine.MaxThreads {
			return o, failure.Invalid.Errorf("the option threads takes a whole number from 1 to %d", engine.MaxThreads)
		}
	}
	o.Watched = true
	return o, nil
}

// database is an engine. It may be closed before its connections are, so the last to go closes that.
type database struct {
	options
	engine *engine.Engine
	memory memory.Allocator

	mutex  sync.Mutex
	users  int // itself, and its connections
	closed bool
}

func (d *database) SetOptions(given map[string]string) (err error) {
	for name, value := range given {
		err = errors.Join(err, d.SetOption(name, value))
	}
	return err
}

func (d *database) Open(ctx context.Context) (spec.Connection, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed {
		return nil, outOfOrder("the database is closed")
	}
	session, err := d.engine.Session(ctx)
	if err != nil {
		return nil, reported(err)
	}
	d.users++
	return newConnection(d, session), nil
}

func (d *database) Close() error {
	d.mutex.Lock()
	was := d.closed
	d.closed = true
	if d.mutex.Unlock(); was {
		return outOfOrder("the database is closed")
	}
	return reported(d.leave())
}

func (d *database) leave() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.users--; d.users > 0 {
		return nil
	}
	return d.engine.Close()
}
