package engine

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/table"
)

// Interceptor wraps what an engine calls.
type Interceptor interface {
	Store(storage.Store) storage.Store
	Catalog(catalog.Catalog) catalog.Catalog
}

// lake is an Iceberg catalog under the name that statements use. DuckDB has an
// in-memory database of that name, which holds a fixed view for each table in use.
type lake struct {
	name     string
	catalog  catalog.Catalog
	volumes  catalog.VolumeKeeper
	movable  catalog.Movable
	readOnly bool

	mutex sync.Mutex
	views map[string]map[string]bool // in DuckDB, by schema and name in lower case
}

// lakeAddress says where a catalog is: in a lake folder, unless it has an endpoint.
type lakeAddress struct {
	folder, endpoint, warehouse string
	catalogName                 string
	readOnly                    bool
}

func (a lakeAddress) config() (c sqlcat.Config, err error) {
	c = sqlcat.Config{Name: cmp.Or(a.catalogName, defaultLake), Warehouse: absolute(a.warehouse)}
	scheme, path, _ := strings.Cut(a.endpoint, ":")
	switch {
	case scheme == "sqlite" && path != "":
		c.Path = absolute(strings.TrimPrefix(path, "//"))
		c.Warehouse = cmp.Or(c.Warehouse, filepath.Dir(c.Path))
		if filepath.Base(c.Path) == catalogFile {
			c.Root = filepath.Dir(c.Path)
		}
	case slices.Contains([]string{"postgres", "postgresql", "http", "https", "glue"}, scheme):
		return c, failure.Unsupported.Errorf("%s catalogs are not supported; use a lake folder or sqlite:PATH", scheme)
	case a.endpoint != "":
		return c, failure.Invalid.Errorf("a catalog is given as sqlite:PATH")
	case strings.Contains(a.folder, "://") && !strings.HasPrefix(a.folder, "file:"):
		return c, failure.Invalid.Errorf("a lake is a local folder, which holds the catalog; to keep tables at %s, make that the warehouse", storage.Redact(a.folder))
	default:
		c.Root = absolute(a.folder)
		if info, err := os.Stat(c.Root); err == nil && !info.IsDir() {
			return c, failure.Invalid.Errorf("the lake %s is a file, not a folder", a.folder)
		}
		c.Path, c.Warehouse = filepath.Join(c.Root, catalogFile), cmp.Or(c.Warehouse, c.Root)
	}
	return c, nil
}

const catalogFile = "catalog.db"

// absolute gives a local path one spelling, with links resolved as far as it exists.
func absolute(path string) string {
	local, isLocal := storage.LocalPath(path)
	if !isLocal || path == "" {
		return strings.TrimRight(path, "/")
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(local+"/", "~/") {
		local = home + local[1:]
	}
	if whole, err := filepath.Abs(local); err == nil {
		local = whole
	}
	if resolved, err := filepath.EvalSymlinks(local); err == nil {
		return resolved
	} else if parent := filepath.Dir(local); parent != local {
		return filepath.Join(absolute(parent), filepath.Base(local))
	}
	return local
}

func (e *Engine) attach(ctx context.Context, name string, address lakeAddress) error {
	config, err := address.config()
	if err != nil {
		return err
	}
	config.Store = e.store
	c := sqlcat.New(config)
	l := &lake{name: name, catalog: c, volumes: c, movable: c, readOnly: address.readOnly, views: map[string]map[string]bool{}}
	if e.intercept != nil {
		l.catalog = e.intercept.Catalog(c)
	}
	if err := e.db.Exec(ctx, "ATTACH ':memory:' AS "+syntax.ForceQuote(name)); err != nil {
		return err
	}
	e.mutex.Lock()
	e.lakes = append(slices.Clip(e.lakes), l)
	e.mutex.Unlock()
	return l.needSchema(ctx, e, table.DefaultNamespace)
}

func (e *Engine) detach(ctx context.Context, l *lake) error {
	if err := e.db.Exec(ctx, "DETACH "+syntax.ForceQuote(l.name)); err != nil {
		return err
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.lakes = slices.DeleteFunc(slices.Clone(e.lakes), func(other *lake) bool { return other == l })
	return l.catalog.Close()
}

func (e *Engine) allLakes() []*lake {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.lakes
}

// lake returns nil if no Iceberg catalog has the name.
func (e *Engine) lake(name string) *lake {
	for _, l := range e.allLakes() {
		if strings.EqualFold(l.name, name) {
			return l
		}
	}
	return nil
}

func (st *statement) attach(s *syntax.Attach) (*Result, error) {
	options, err := optionTexts(s.Options)
	if err != nil || !strings.EqualFold(options["type"], "iceberg") {
		if st.engine.lake(s.Alias) != nil {
			return nil, failure.Exists.Errorf("a catalog named %s is attached already", s.Alias)
		}
		if scheme, _, _ := strings.Cut(s.Path, ":"); scheme == "ducklake" {
			return nil, failure.Unsupported.Errorf("DuckLake catalogs are not supported")
		}
		st.engine.hasIndirection.Store(true)
		return st.passThrough()
	}
	address := lakeAddress{folder: s.Path, endpoint: cmp.Or(options["endpoint"], options["uri"]), catalogName: options["catalog_name"], readOnly: isTrue(options["read_only"])}
	if address.endpoint != "" {
		address.warehouse = s.Path
	}
	if _, err := address.config(); err != nil {
		return nil, err
	}
	for key := range options {
		if !slices.Contains([]string{"type", "endpoint", "uri", "catalog_name", "read_only"}, key) {
			return nil, failure.Unsupported.Errorf("the ATTACH option %s is not supported", strings.ToUpper(key))
		}
	}
	name := cmp.Or(s.Alias, filepath.Base(s.Path))
	switch existing := st.engine.lake(name); {
	case st.tx.explicit:
		return nil, failure.Unsupported.Errorf("an Iceberg catalog cannot be attached inside a transaction")
	case existing == nil:
	case s.IfNotExists:
		return noResult, nil
	case !s.Replace:
		return nil, failure.Exists.Errorf("a catalog named %s is attached already", name)
	default:
		if _, err := st.detach(&syntax.Detach{Name: name}); err != nil {
			return nil, err
		}
	}
	return noResult, st.engine.attach(st.ctx, name, address)
}

func (st *statement) detach(s *syntax.Detach) (*Result, error) {
	switch l := st.engine.lake(s.Name); {
	case l == nil:
		return st.passThrough()
	case l == st.place.lake || l.name == defaultLake:
		return nil, failure.Invalid.Errorf("catalog %s is in use, and cannot be detached", l.name)
	case st.tx.explicit:
		return nil, failure.Unsupported.Errorf("an Iceberg catalog cannot be detached inside a transaction")
	default:
		return noResult, st.engine.detach(st.ctx, l)
	}
}

// optionTexts reads options that must be plain values, by their names in lower case.
func optionTexts(options []syntax.Option) (map[string]string, error) {
	texts := map[string]string{}
	for _, option := range options {
		text, plain := option.Text()
		if !plain {
			return nil, failure.Invalid.Errorf("the option %s must be a string, a number or a word", option.Name)
		}
		texts[strings.ToLower(option.Name)] = text
	}
	return texts, nil
}

func isTrue(text string) bool {
	return slices.Contains([]string{"true", "t", "1", "on", "yes"}, strings.ToLower(text))
}
