package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/lakefile"
	"github.com/eider-lake/eider/internal/exec/convert"
	"github.com/eider-lake/eider/internal/exec/erase"
	"github.com/eider-lake/eider/internal/exec/pipeline"
	"github.com/eider-lake/eider/internal/exec/proc"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/storage/cache"
)

// Version is eider's.
var Version = "0.1.0"

// DuckDBVersion is that of the embedded DuckDB.
func DuckDBVersion() string { return duck.Version() }

const defaultCacheSize = 10_000_000_000

// Engine is one DuckDB instance with its catalogs. It is safe for concurrent use.
type Engine struct {
	instance   *query.Instance
	lakes      *lake.Set
	procedures proc.Procedures
	dropSpill  func()
	inserts    lake.Queue[insert]
}

// Open starts an engine. It does not touch the lake, unless that is a DuckLake.
func Open(o Options) (*Engine, error) {
	if o.CacheSize < 0 || o.Threads < 0 {
		return nil, failure.Invalid.Errorf("the cache size and the number of threads cannot be negative")
	}
	address, err := o.address()
	if err != nil {
		return nil, err
	}
	cached, spill, dropSpill, err := openCache(o)
	if err != nil {
		return nil, err
	}
	db, err := duck.Open(duck.Config{MemoryLimit: o.MemoryLimit, Threads: o.Threads, SpillDir: spill, Cache: cached})
	if err != nil {
		dropSpill()
		return nil, err
	}
	lakes := lake.NewSet(lake.Config{Version: Version, Cache: cached, Intercept: o.Intercept, OpenDuckDBFile: lakefile.Open})
	e := &Engine{instance: query.NewInstance(db, lakes), lakes: lakes, procedures: proc.BuiltIn(), dropSpill: dropSpill}
	e.instance.Watched, e.inserts.Room, e.inserts.Commit = o.Watched, query.GroupBytes, commitInserts
	maps.Copy(e.procedures, convert.Procedures(func(ctx context.Context) (convert.Connection, error) { return e.Session(ctx) }))
	own, err := lakes.Open(context.Background(), lake.DefaultName, address)
	if err == nil {
		if err = e.instance.AddLake(context.Background(), own); err != nil {
			err = errors.Join(err, own.Close())
		}
	}
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// openCache returns a folder for DuckDB to spill to. Without a usable home, the cache goes among temporary files.
func openCache(o Options) (cached *cache.Cache, spill string, dropSpill func(), err error) {
	folders := []string{o.CacheDir}
	if o.CacheDir == "" {
		folders = []string{filepath.Join(os.TempDir(), "eider-"+strconv.Itoa(os.Getuid()))}
		if home, err := os.UserCacheDir(); err == nil {
			folders = slices.Insert(folders, 0, filepath.Join(home, "eider"))
		}
	}
	for _, folder := range folders {
		cached = cache.New(folder, cmp.Or(o.CacheSize, defaultCacheSize))
		if spill, dropSpill, err = cached.Scratch(); err == nil {
			return cached, filepath.Join(spill, "spill"), dropSpill, nil
		}
	}
	return nil, "", nil, err
}

// Close ends the engine. Its sessions must have been closed.
func (e *Engine) Close() (err error) {
	for _, l := range e.lakes.All() {
		err = errors.Join(err, l.Close())
	}
	e.instance.DB.Close()
	e.dropSpill()
	return err
}

// The types that an engine's users meet are those of the packages below it.
type (
	// Arg is the value of a parameter.
	Arg = query.Arg
	// Result is what a statement gives back.
	Result = query.Result
	// Column describes a column of a result.
	Column = duck.Column
	// Browsed is a table that a person looks at.
	Browsed = report.Browsed
	// Undone is what Undo did.
	Undone = proc.Undone
	// Erasure says what Erase is to remove.
	Erasure = erase.Request
	// Erased is what Erase found.
	Erased = erase.Report
	// Follower runs a pipe or a mirror.
	Follower = pipeline.Follower
	// Habits are what a session has set.
	Habits = query.Habits
	// Shape is what a statement takes and gives.
	Shape = duck.Shape
	// Interceptor wraps what an engine calls.
	Interceptor = lake.Interceptor
)
