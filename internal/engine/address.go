package engine

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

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
	l := &lake{name: name, catalog: c, stored: c, volumes: c, movable: c, readOnly: address.readOnly}
	if e.intercept != nil {
		l.catalog = e.intercept.Catalog(c)
	}
	return e.addLake(ctx, l)
}
