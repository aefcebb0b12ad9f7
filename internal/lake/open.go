package lake

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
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
