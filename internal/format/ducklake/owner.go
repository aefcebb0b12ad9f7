package ducklake

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// A DuckLake does not say whose its data path is: a copy of its database names the same one, and so may another
// DuckLake. So the data path has the marks that an Iceberg table's folder has.

// FilesSuffix makes the default data path of a catalog that is in a file.
const FilesSuffix = ".files"

// holder tells the catalog from its copies.
func (c *Catalog) holder(ctx context.Context) (h catalog.Holder, err error) {
	if c.db.Dialect() != Postgres {
		file, err := filepath.EvalSymlinks(strings.TrimSuffix(c.options.DefaultDataPath, FilesSuffix))
		return catalog.Holder{Catalog: file, Address: file}, err
	}
	err = c.transact(ctx, false, func(s *session) {
		for _, r := range s.query("SELECT " + catalog.PostgresInstance("ducklake_metadata") + ", concat(current_database(), '.', current_schema())") {
			h = catalog.Holder{Catalog: r.text(0), Address: "postgres:" + r.text(1)}
		}
	})
	return h, err
}

// standing takes a data path without marks for the catalog's if it is its default one, or holds no files but some that it has just written.
func (c *Catalog) standing(ctx context.Context, written []string) (s catalog.Standing, err error) {
	store, folder := c.options.Store, strings.TrimSuffix(c.dataPath, "/")
	if s.Holder, err = c.holder(ctx); err != nil {
		return s, err
	}
	s.Home, s.Placed = c.options.DefaultDataPath != "" && store.Identity(asFolder(c.options.DefaultDataPath)) == store.Identity(c.dataPath), true
	if s.Marks, err = catalog.ReadMarks(ctx, store, folder); err != nil || s.Home || s.Marked() {
		return s, c.explain(err)
	}
	for info, err := range store.List(ctx, c.dataPath) {
		if err != nil || !slices.ContainsFunc(written, func(file string) bool { return path.Base(file) == path.Base(info.Path) }) {
			return s, c.explain(err)
		}
	}
	s.Likely = true
	return s, nil
}

// enter comes before a commit of new files. It marks the data path as the catalog's own, or tells its owner that it has a guest.
func (c *Catalog) enter(ctx context.Context, written []string) error {
	if len(written) == 0 || c.entered.Load() {
		return nil
	}
	s, err := c.standing(ctx, written)
	if err == nil && s.Owns() {
		err = s.Settle(ctx)
	} else if err == nil {
		err = s.Visit(ctx, s.Holder, catalog.Ident{}, "")
	}
	if err != nil && !failure.Is(err, failure.Denied) { // Who may not see the marks is a guest, and an unknown one.
		return err
	}
	c.entered.Store(true)
	return nil
}

// checkSoleOwner refuses a clean-up of files that another catalog may need.
func (c *Catalog) checkSoleOwner(ctx context.Context) error {
	s, err := c.standing(ctx, nil)
	if err != nil {
		return err
	}
	var doubt string
	switch owner := s.Owner(); {
	case owner != "" && s.Marked():
		doubt = "belongs to " + owner
	case !s.Owns() && c.original() != "":
		doubt = "belongs to the catalog " + c.original()
	case !s.Owns():
		doubt = "has no mark of the catalog that it belongs to"
	case len(s.Strangers()) > 0:
		doubt = "also holds files of the catalog " + s.Strangers()[0].Address
	default:
		return nil
	}
	return c.explain(failure.Denied.Errorf("no file is deleted, since the folder %s %s. If no other catalog needs the files there, claim them with: CALL claim_catalog(%s)",
		storage.Redact(c.dataPath), doubt, syntax.Quote(c.options.Name)))
}

// original is the catalog whose default data path this one has, or "".
func (c *Catalog) original() string {
	file, byDefault := strings.CutSuffix(c.dataPath, FilesSuffix+"/")
	if info, err := os.Stat(file); !byDefault || err != nil || info.IsDir() {
		return ""
	}
	return file
}

// Claim implements format.Collector.
func (c *Catalog) Claim(ctx context.Context) (folder string, err error) {
	s, err := c.standing(ctx, nil)
	if err == nil {
		err = c.explain(s.Claim(ctx, s.Holder))
	}
	return c.dataPath, err
}
