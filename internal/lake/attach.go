package lake

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/rest"
	"github.com/eider-lake/eider/internal/format/ducklake"
	"github.com/eider-lake/eider/internal/syntax"
)

// Attaches reports whether an ATTACH is that of a lake, and not of a database of DuckDB's.
func Attaches(s *syntax.Attach) bool {
	return attachesDuckLake(s) || slices.ContainsFunc(s.Options, isTypeIceberg)
}

// Reach opens the lake that an ATTACH describes, whose options have been evaluated. instant reads a time.
func (r *Resolver) Reach(s *syntax.Attach, options map[string]string, instant func(string) (time.Time, error)) (l *Lake, err error) {
	if attachesDuckLake(s) {
		l, err = r.Lakes.openDuckLake(r.Ctx, AttachedName(s), s.Path, options, instant)
	} else {
		l, err = r.describedLake(AttachedName(s), s, options)
	}
	if err != nil {
		return nil, err
	}
	if err := r.checkReachable(l); err != nil {
		return nil, cmp.Or(err, l.Close())
	}
	return l, nil
}

// describedLake makes the lake that an ATTACH describes, and does not touch it.
func (r *Resolver) describedLake(name string, s *syntax.Attach, options map[string]string) (*Lake, error) {
	readOnly, home := syntax.IsTrue(options["read_only"]), options["default_schema"]
	for _, common := range []string{"type", "read_only", "default_schema"} {
		delete(options, common)
	}
	a := Address{Warehouse: s.Path, Options: options}
	if NamesMetastore(s.Path) && a.endpoint() == "" {
		a.Warehouse, a.Options["endpoint"] = "", s.Path
	} else if !r.namesService(s.Path, options) {
		a.Folder, a.Warehouse = cmp.Or(s.Path, "."), ""
	}
	l, err := r.Lakes.Open(r.Ctx, name, a)
	if err == nil {
		l.ReadOnly, l.defaultSchema = readOnly, home
	}
	return l, err
}

// NamesMetastore reports whether the path of an ATTACH is the address of a Hive metastore.
func NamesMetastore(path string) bool { return strings.HasPrefix(strings.ToLower(path), "thrift://") }

// namesService reports whether the path of an ATTACH is a warehouse, and not a lake folder.
func (r *Resolver) namesService(path string, options map[string]string) bool {
	if cmp.Or(options["endpoint"], options["uri"], options["endpoint_type"], options["secret"]) != "" || strings.HasPrefix(path, "arn:") {
		return true
	}
	_, err := os.Stat(filepath.Join(path, catalog.LakeFile))
	return (path == "" || err != nil) && !strings.Contains(path, "/") && rest.SecretFor(r.Lakes.Router, "") != ""
}

// checkReachable has a wrong address or password fail the ATTACH, and not some later statement.
func (r *Resolver) checkReachable(l *Lake) error {
	if !l.remote && l.defaultSchema == "" {
		return nil
	}
	p, exists, err := r.FindNamespace(l, l.Home())
	if err == nil && !exists {
		return r.NoSuchSchema(p)
	}
	if l.defaultSchema != "" {
		l.defaultSchema = p.Namespace
	}
	return err
}

func isTypeIceberg(option syntax.Option) bool {
	text, _ := option.Text()
	return strings.EqualFold(option.Name, "type") && strings.EqualFold(text, "iceberg")
}

// AttachedName is the name that an ATTACH gives its catalog, or "" if it needs AS.
func AttachedName(s *syntax.Attach) string {
	if s.Alias != "" || s.Path == "" {
		return s.Alias
	}
	if NamesMetastore(s.Path) {
		return ""
	}
	if !attachesDuckLake(s) {
		return filepath.Base(s.Path)
	}
	if a, _ := parseDuckLakeAddress(s.Path); a.dialect != ducklake.Postgres {
		stem, _, _ := strings.Cut(filepath.Base(a.where), ".")
		return cmp.Or(stem, "ducklake")
	}
	return ""
}
