package ducklake

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/local"
)

// MainSchema is the schema that every new catalog has.
const MainSchema = "main"

// Options say how to open a catalog.
type Options struct {
	Name   string // as users know it
	Store  storage.Store
	Schema string // the schema of a PostgreSQL database that has the catalog's tables; "" for the default

	Create    bool
	CreatedBy string
	// DataPath must be the stored one, unless OverrideDataPath is set. A new catalog without one gets DefaultDataPath.
	DataPath, DefaultDataPath string
	OverrideDataPath          bool

	// At most one of these pins the catalog to an earlier snapshot.
	AtSnapshot *int64
	AtTime     *time.Time
}

// Catalog is a DuckLake. It is safe for concurrent use.
type Catalog struct {
	db       Database
	options  Options
	dataPath string    // absolute, and ends in a slash
	pinned   *Snapshot // nil to follow the latest
	entered  atomic.Bool
}

// Open reads a catalog's settings, or makes the catalog. One that it refuses is left as it was. The catalog takes over db.
func Open(ctx context.Context, db Database, o Options) (*Catalog, error) {
	c := &Catalog{db: db, options: o}
	exists := false
	err := c.transact(ctx, false, func(s *session) {
		if exists = s.hasTable("ducklake_metadata"); exists {
			c.readSettings(s)
		}
	})
	if err == nil && !exists {
		err = c.create(ctx)
	}
	switch {
	case err != nil:
	case o.AtSnapshot != nil:
		c.pinned, err = c.Snapshot(ctx, *o.AtSnapshot)
	case o.AtTime != nil:
		c.pinned, err = c.SnapshotAt(ctx, *o.AtTime)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return c, nil
}

func (c *Catalog) create(ctx context.Context) error {
	dataPath := cmp.Or(c.options.DataPath, c.options.DefaultDataPath)
	switch {
	case !c.options.Create:
		return c.explain(failure.NotFound.Errorf("its database holds no DuckLake"))
	case dataPath == "":
		return c.explain(failure.Invalid.Errorf("it is new, and needs a DATA_PATH for its files"))
	}
	if folder, isLocal := storage.LocalPath(c.options.DataPath); isLocal && folder != "" { // It is about to be recorded for good.
		if err := local.MakeFolder(folder + "/."); err != nil { // With the dot, a file is refused.
			return c.explain(failure.Invalid.Errorf("its DATA_PATH cannot be used: %w", err))
		}
	}
	return c.transact(ctx, true, func(s *session) {
		if s.dialect == Postgres { // There is no table to lock yet.
			s.query("SELECT 1 FROM pg_advisory_xact_lock(hashtext('ducklake_metadata'))")
		}
		if s.dialect == Postgres && c.options.Schema != "" && len(s.query("SELECT 1 FROM pg_namespace WHERE nspname = %s", c.options.Schema)) == 0 {
			s.query("CREATE SCHEMA %s", identifier(c.options.Schema))
		}
		if !s.hasTable("ducklake_metadata") {
			s.createCatalog(asFolder(dataPath), c.options.CreatedBy)
		}
		c.readSettings(s)
	})
}

// readSettings reads only what every version has, until it knows the version.
func (c *Catalog) readSettings(s *session) {
	settings := map[string]string{}
	for _, r := range s.query("SELECT key, value FROM ducklake_metadata WHERE key IN ('version', 'encrypted', 'data_path')") {
		settings[r.text(0)] = r.text(1)
	}
	stored, given := asFolder(settings["data_path"]), asFolder(c.options.DataPath)
	switch {
	case settings["version"] != Version:
		s.fail(failure.Unsupported.Errorf("DuckLake version %s is not supported; eider reads and writes only version %s", cmp.Or(settings["version"], "(none)"), Version))
	case strings.EqualFold(settings["encrypted"], "true"):
		s.fail(failure.Unsupported.Errorf("it is encrypted, which is not supported"))
	case stored == "" && given == "":
		s.fail(failure.Invalid.Errorf("it records no data path; give a DATA_PATH"))
	case stored != "" && given != "" && c.options.Store.Identity(stored) != c.options.Store.Identity(given) && !c.options.OverrideDataPath:
		s.fail(failure.Invalid.Errorf("its data path is %s, not %s; if the files were moved, add OVERRIDE_DATA_PATH true", stored, given))
	}
	c.dataPath = cmp.Or(given, stored)
}

// asFolder makes a path absolute, as DuckDB takes it: from the working folder. It ends in a slash.
func asFolder(path string) string {
	if path == "" {
		return ""
	}
	return strings.TrimRight(absolute(path), "/") + "/"
}

func absolute(path string) string {
	if local, isLocal := storage.LocalPath(path); isLocal && !filepath.IsAbs(local) {
		if whole, err := filepath.Abs(local); err == nil {
			return whole
		}
	}
	return path
}

// resolve reads the two columns of a path, starting at i, which may be relative to a folder.
func resolve(r row, i int, folder string) string {
	if r[i] == nil || r.flag(i+1) {
		return folder + r.text(i)
	}
	return absolute(r.text(i))
}

// relativeTo returns the two columns of a path.
func relativeTo(folder, path string) (string, bool) { return strings.CutPrefix(path, folder) }

func (c *Catalog) explain(err error) error {
	if err == nil || failure.Is(err, failure.Canceled) {
		return err
	}
	return fmt.Errorf("DuckLake catalog %s: %w", c.options.Name, err)
}

// DataPath is the folder below which new tables go.
func (c *Catalog) DataPath() string { return c.dataPath }

// Close closes the catalog's database.
func (c *Catalog) Close() error { return c.db.Close() }
