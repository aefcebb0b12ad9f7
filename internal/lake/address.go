package lake

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/glue"
	"github.com/eider-lake/eider/internal/catalog/hive"
	"github.com/eider-lake/eider/internal/catalog/rest"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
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

// Open makes a lake, and does not touch it unless it is a DuckLake.
func (s *Set) Open(ctx context.Context, name string, a Address) (*Lake, error) {
	switch {
	case a.IsDuckLake():
		options := map[string]string{"data_path": a.Warehouse, "create_if_not_exists": strconv.FormatBool(!a.Existing)}
		return s.openDuckLake(ctx, name, a.endpoint(), options, nil)
	case a.IsSQL():
		return s.newSQLLake(name, a)
	case a.Scheme() == "glue":
		return s.newGlueLake(name, a)
	case a.Scheme() == "thrift":
		return s.newHiveLake(name, a)
	}
	config, err := rest.Configure(ctx, s.Router, a.Warehouse, a.Options)
	if err != nil {
		return nil, err
	}
	config.UserAgent = "eider/" + s.config.Version
	c := rest.New(config)
	return remoteLake(name, c, access.Remote{Caller: c}), nil
}

// remoteLake is one whose Iceberg catalog another server keeps.
func remoteLake(name string, c catalog.Catalog, volumes catalog.VolumeKeeper) *Lake {
	return &Lake{Name: name, Traits: icebergformat.Traits, catalog: c, stored: c, Volumes: volumes, movable: stationary{}, remote: true}
}

func (s *Set) newGlueLake(name string, a Address) (*Lake, error) {
	if err := a.allow("a glue: catalog", "secret", "sigv4_region", "default_region"); err != nil {
		return nil, err
	}
	_, id, _ := strings.Cut(a.endpoint(), ":")
	if strings.Trim(id, "0123456789") != "" || id != "" && len(id) != 12 {
		return nil, failure.Invalid.Errorf("a Glue catalog is given as glue:, or as glue: and the 12 digits of an account")
	}
	c := glue.New(glue.Config{
		ID: id, Region: cmp.Or(a.Options["sigv4_region"], a.Options["default_region"]), Secret: a.Options["secret"],
		Warehouse: Absolute(a.Warehouse), Router: s.Router, UserAgent: "eider/" + s.config.Version,
	})
	return remoteLake(name, c, noVolumes{errNoVolumes}), nil
}

func (s *Set) newHiveLake(name string, a Address) (*Lake, error) {
	address, err := hive.ParseAddress(a.endpoint())
	if err = cmp.Or(err, a.allow("a Hive metastore")); err != nil {
		return nil, err
	}
	c := hive.New(hive.Config{Address: address, Warehouse: Absolute(a.Warehouse), Router: s.Router})
	return remoteLake(name, c, noVolumes{errNoVolumes}), nil
}

// noVolumes is the catalog.VolumeKeeper of a catalog that has no place for them.
type noVolumes struct{ refusal error }

func (n noVolumes) Volumes(context.Context) ([]catalog.Volume, error) { return nil, n.refusal }
func (n noVolumes) PutVolume(context.Context, catalog.Volume) error   { return n.refusal }
func (n noVolumes) DropVolume(context.Context, string) error          { return n.refusal }

var errNoVolumes = failure.Unsupported.Errorf("this catalog keeps no external volumes; give a table or its schema a location")

// stationary is the catalog.Movable of a catalog that is in no folder.
type stationary struct{}

func (stationary) MovedTables(context.Context) ([]catalog.Ident, error) { return nil, nil }

func (s *Set) newSQLLake(name string, a Address) (*Lake, error) {
	config, err := a.SQLConfig()
	if err = cmp.Or(err, a.allow("a lake folder or a SQL catalog", "catalog_name")); err != nil {
		return nil, err
	}
	config.Store = s.Store
	c := sqlcat.New(config)
	l := &Lake{Name: name, Traits: icebergformat.Traits, catalog: c, stored: c, Volumes: c, movable: c, remote: config.URL != ""}
	if s.config.Intercept != nil {
		l.catalog = s.config.Intercept.Catalog(c)
	}
	return l, nil
}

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

// TableIn returns the table that a folder is to the lake around it, or nil.
func (s *Set) TableIn(ctx context.Context, folder string) (*catalog.Table, error) {
	root := catalog.LakeAround(folder)
	if root == "" {
		return nil, nil
	}
	c := sqlcat.New(sqlcat.Config{Name: DefaultName, Path: filepath.Join(root, catalog.LakeFile), Root: root, Store: s.Store})
	defer c.Close()
	t, err := c.TableIn(ctx, Absolute(folder))
	if _, ofTable := errors.AsType[*catalog.Unreadable](err); !ofTable && failure.Is(err, failure.Corrupt) { // Some other program's file has that name.
		return nil, nil
	}
	return t, err
}
