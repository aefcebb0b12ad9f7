package lake

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/ducklake"
	"github.com/eider-lake/eider/internal/idle"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/local"
	"github.com/eider-lake/eider/internal/syntax"
)

const duckLakePrefix = "ducklake:"

func attachesDuckLake(s *syntax.Attach) bool {
	kind, _ := syntax.OptionText(s.Options, "type")
	return kind == "ducklake" || strings.HasPrefix(strings.ToLower(s.Path), duckLakePrefix)
}

// duckLakeAddress says where a DuckLake's catalog is: in a file, or at the address of a PostgreSQL database.
type duckLakeAddress struct {
	dialect ducklake.Dialect
	where   string
}

func parseDuckLakeAddress(text string) (duckLakeAddress, error) {
	if strings.HasPrefix(strings.ToLower(text), duckLakePrefix) {
		text = text[len(duckLakePrefix):]
	}
	a := duckLakeAddress{ducklake.DuckDB, text}
	switch scheme, rest, _ := strings.Cut(text, ":"); strings.ToLower(scheme) {
	case "postgres", "postgresql":
		if strings.HasPrefix(rest, "//") {
			rest = text
		}
		return duckLakeAddress{ducklake.Postgres, rest}, nil
	case "sqlite", "duckdb":
		a = duckLakeAddress{ducklake.Dialect(strings.ToLower(scheme)), rest}
	case "mysql", "md", "motherduck", "quack":
		return a, failure.Unsupported.Errorf("a DuckLake in %s is not supported; use SQLite, PostgreSQL or a DuckDB file", scheme)
	}
	if a.where == "" || a.where == ":memory:" || storage.IsRemote(a.where) {
		return a, failure.Invalid.Errorf("a DuckLake is given as 'ducklake:FILE', 'ducklake:sqlite:FILE' or 'ducklake:postgres:dbname=NAME', where FILE is a local one")
	}
	a.where = Absolute(a.where)
	return a, nil
}

// duckLakeOptions are those of DuckDB's extension that we take.
var duckLakeOptions = []string{
	"type", "data_path", "override_data_path", "metadata_schema", "read_only", "create_if_not_exists", "snapshot_version", "snapshot_time", "encrypted",
}

// openDuckLake opens or makes the DuckLake that an ATTACH describes.
func (s *Set) openDuckLake(ctx context.Context, name, path string, given map[string]string, instant func(string) (time.Time, error)) (*Lake, error) {
	address, err := parseDuckLakeAddress(path)
	if err != nil {
		return nil, err
	}
	o, err := s.readDuckLakeOptions(given, address, instant)
	if err != nil {
		return nil, err
	}
	l := &Lake{Name: name, Traits: ducklake.Traits, movable: stationary{}, defaultSchema: ducklake.MainSchema, ReadOnly: syntax.IsTrue(given["read_only"]) || o.AtSnapshot != nil || o.AtTime != nil}
	o.Name, o.Create = name, !l.ReadOnly && syntax.IsTrue(cmp.Or(given["create_if_not_exists"], "true"))
	db, err := s.openDatabase(ctx, address, o.Create, l.ReadOnly)
	if err == nil {
		l.duckLake, err = ducklake.Open(ctx, db, o)
	}
	if err != nil {
		return nil, err
	}
	l.Volumes = noVolumes{lacksUpkeep("catalog "+name, l.Traits)}
	return l, nil
}

func (s *Set) readDuckLakeOptions(given map[string]string, address duckLakeAddress, parseInstant func(string) (time.Time, error)) (ducklake.Options, error) {
	o := ducklake.Options{
		Store: s.Store, CreatedBy: "eider " + s.config.Version, Schema: given["metadata_schema"],
		DataPath: Absolute(given["data_path"]), OverrideDataPath: syntax.IsTrue(given["override_data_path"]),
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(duckLakeOptions, key) && !idle.Is(idle.DuckLakeOption, key) {
			return o, failure.Unsupported.Errorf("the DuckLake option %s is not supported", strings.ToUpper(key))
		}
	}
	if address.dialect != ducklake.Postgres {
		o.DefaultDataPath = address.where + ducklake.FilesSuffix
	}
	version, pinsVersion := given["snapshot_version"]
	instant, pinsTime := given["snapshot_time"]
	switch number, notNumber := strconv.ParseInt(version, 10, 64); {
	case syntax.IsTrue(given["encrypted"]):
		return o, failure.Unsupported.Errorf("an encrypted DuckLake is not supported")
	case storage.Redact(o.DataPath) != o.DataPath:
		return o, failure.Invalid.Errorf("an address with a password or a query cannot be stored in the catalog")
	case o.Schema != "" && o.Schema != "main" && address.dialect != ducklake.Postgres:
		return o, failure.Unsupported.Errorf("METADATA_SCHEMA is supported only on PostgreSQL")
	case pinsVersion && (pinsTime || notNumber != nil):
		return o, failure.Invalid.Errorf("SNAPSHOT_VERSION is a number, and cannot be given with SNAPSHOT_TIME")
	case pinsVersion:
		o.AtSnapshot = &number
	case pinsTime:
		at, err := parseInstant(instant)
		o.AtTime = &at
		return o, err
	}
	return o, nil
}

func (s *Set) openDatabase(ctx context.Context, a duckLakeAddress, create, readOnly bool) (ducklake.Database, error) {
	if a.dialect == ducklake.Postgres {
		return ducklake.OpenPostgres(a.where)
	}
	_, err := os.Stat(a.where)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && !create:
		return nil, failure.NotFound.Errorf("there is no DuckLake at %s", a.where)
	case missing:
		if err := local.MakeFolder(filepath.Dir(a.where)); err != nil {
			return nil, failure.IO.Errorf("cannot make the DuckLake %s: %w", a.where, err)
		}
	}
	if a.dialect == ducklake.SQLite {
		return ducklake.OpenSQLite(a.where)
	}
	return s.config.OpenDuckDBFile(ctx, a.where, readOnly)
}
