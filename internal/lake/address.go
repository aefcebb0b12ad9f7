package lake

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
)

// Address says where a catalog is: in a lake folder, unless its options say otherwise.
type Address struct {
	Folder, Warehouse string
	Options           map[string]string // those of ATTACH that differ by the kind of catalog
	// Existing says that a DuckLake, which is made when it is opened, must be there already.
	Existing bool
}

func (a Address) endpoint() string { return cmp.Or(a.Options["endpoint"], a.Options["uri"]) }

// Scheme is that of the endpoint, in lower case, or "".
func (a Address) Scheme() string {
	scheme, _, found := strings.Cut(a.endpoint(), ":")
	if !found {
		return ""
	}
	return strings.ToLower(scheme)
}

// IsSQL reports whether the catalog is in SQLite or PostgreSQL.
func (a Address) IsSQL() bool {
	return a.Folder != "" || slices.Contains([]string{"sqlite", "postgres", "postgresql"}, a.Scheme())
}

// allow refuses the options that a kind of catalog has no use for.
func (a Address) allow(kind string, names ...string) error {
	for _, name := range slices.Sorted(maps.Keys(a.Options)) {
		if name != "endpoint" && name != "uri" && !slices.Contains(names, name) {
			return failure.Unsupported.Errorf("the ATTACH option %s is not supported for %s", strings.ToUpper(name), kind)
		}
	}
	return nil
}

// IsDuckLake reports whether the endpoint is the address of one.
func (a Address) IsDuckLake() bool { return a.Scheme()+":" == duckLakePrefix }

// SQLConfig spells out the place of such a catalog.
func (a Address) SQLConfig() (c sqlcat.Config, err error) {
	c = sqlcat.Config{Name: cmp.Or(a.Options["catalog_name"], DefaultName), Warehouse: Absolute(a.Warehouse)}
	_, path, _ := strings.Cut(a.endpoint(), ":")
	switch {
	case a.Scheme() == "sqlite" && path == "":
		return c, failure.Invalid.Errorf("a SQLite catalog is given as sqlite:PATH")
	case a.Scheme() == "sqlite":
		c.Path = Absolute(strings.TrimPrefix(path, "//"))
		c.Warehouse = cmp.Or(c.Warehouse, filepath.Dir(c.Path))
		if filepath.Base(c.Path) == catalog.LakeFile {
			c.Root = filepath.Dir(c.Path)
		}
	case a.Scheme() != "":
		c.URL = a.Scheme() + ":" + path
	case strings.Contains(a.Folder, "://") && !strings.HasPrefix(a.Folder, "file:"):
		scheme, _, _ := strings.Cut(a.Folder, "://") // The rest could hold a password.
		return c, failure.Invalid.Errorf("a lake is a local folder, which holds the catalog; give a %s:// address as the warehouse, or as the catalog's endpoint", scheme)
	default:
		c.Root = Absolute(a.Folder)
		if info, err := os.Stat(c.Root); err == nil && !info.IsDir() {
			return c, failure.Invalid.Errorf("the lake %s is a file, not a folder", a.Folder)
		}
		c.Path, c.Warehouse = filepath.Join(c.Root, catalog.LakeFile), cmp.Or(c.Warehouse, c.Root)
	}
	return c, nil
}
