package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// Guest sets up the session of a server's user.
type Guest struct {
	Host    lake.Host
	Folders []string // the local ones in which tables may lie
	Memory  int64
	Threads int
	Habits  Habits
	Watched bool // as in Options
}

// guestProcedures neither take in files nor delete any, for which they would have to see every table.
var guestProcedures = []string{
	"rollback_to_snapshot", "iceberg_rollback_to_snapshot", "rollback_to_timestamp", "set_current_snapshot", "fast_forward", "publish_branch", "cherrypick_snapshot",
	"rewrite_data_files", "iceberg_rewrite_data_files", "rewrite_manifests",
	"set_iceberg_table_properties", "remove_iceberg_table_properties", "set_iceberg_schema_properties", "remove_iceberg_schema_properties",
}

// Guest starts a session with a DuckDB of its own, which shares only the cache and the files' footers with this engine.
func (e *Engine) Guest(ctx context.Context, g Guest) (*Session, error) {
	scratch, dropScratch, err := e.Scratch()
	if err != nil {
		return nil, err
	}
	db, err := duck.Open(duck.Config{
		MemoryLimit: fmt.Sprint(g.Memory, "B"), Threads: g.Threads, SpillDir: filepath.Join(scratch, "spill"),
		Cache: e.lakes.Cache, Beside: e.instance.DB, Within: append(slices.Clip(g.Folders), e.lakes.Cache.Folder()),
	})
	if err != nil {
		dropScratch()
		return nil, err
	}
	lakes, own := e.lakes.ForGuest(g.Host)
	guest := &Engine{instance: query.NewInstance(db, lakes), lakes: lakes, procedures: maps.Clone(e.procedures), dropSpill: dropScratch}
	guest.instance.Watched = g.Watched
	for name, p := range guest.procedures {
		if !slices.Contains(guestProcedures, name) {
			p.Run = func(*query.Statement, query.Options) ([]any, error) {
				return nil, query.NotForGuests("the procedure " + name)
			}
			guest.procedures[name] = p
		}
	}
	var s *Session
	if err = guest.instance.AddLake(ctx, own); err == nil {
		s, err = guest.Session(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, guest.Close())
	}
	if err := s.state.Adopt(ctx, g.Habits); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Scratch makes a working folder in the cache.
func (e *Engine) Scratch() (folder string, remove func(), err error) { return e.lakes.Cache.Scratch() }

// CacheFolder is where the cache is.
func (e *Engine) CacheFolder() string { return e.lakes.Cache.Folder() }

// Memory is how many bytes the engine may use.
func (e *Engine) Memory(ctx context.Context) (int64, error) {
	rows, err := e.instance.DB.Table(ctx, "SELECT current_setting('memory_limit')")
	if err != nil {
		return 0, err
	}
	return syntax.ParseSize(rows[0][0].(string))
}

// LimitMemory changes that for a guest, whose temporary tables go to disk as far as they must.
func (s *Session) LimitMemory(ctx context.Context, bytes int64) error {
	return s.engine.instance.DB.Exec(ctx, fmt.Sprintf("SET memory_limit = '%dB'", bytes))
}

// Habits returns what a guest has set.
func (s *Session) Habits() Habits { return s.state.Habits() }

// Keeps reports whether a guest may have temporary objects, which a new session with its habits would lack.
func (s *Session) Keeps() bool { return s.keeps }

// IsTemporary reports whether a temporary table or view has the name.
func (s *Session) IsTemporary(name string) bool { return s.state.IsTemporary(name) }

// FailTransaction leaves the transaction, if there is one, good only for ROLLBACK.
func (s *Session) FailTransaction() { s.state.Fail() }
