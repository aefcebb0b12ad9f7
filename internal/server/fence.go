package server

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/storage"
)

// fence is a Store that refuses some paths.
type fence struct {
	storage.Relay
	inner storage.Store
}

func newFence(inner storage.Store, admit func(ctx context.Context, path string, writing bool) error) fence {
	return fence{func(ctx context.Context, op, path string) (storage.Store, error) {
		return inner, admit(ctx, path, op == "Write" || op == "Put" || op == "Delete")
	}, inner}
}

// Identity gives a refused path one of its own, since caches serve a file by its identity without asking the store.
func (f fence) Identity(path string) string {
	if _, err := f.Relay(context.Background(), "Identity", path); err != nil {
		return "refused:" + f.inner.Identity(path)
	}
	return f.inner.Identity(path)
}

// grounds are the warehouse and the external volumes. As an engine.Interceptor they fence in all that the server's engine does.
type grounds struct {
	store   storage.Store // with no fence
	catalog *sqlcat.Catalog
	// warehouse is its place when it was last looked up. A commit asks for that dozens of times.
	warehouse atomic.Pointer[string]
}

func (g *grounds) Store(inner storage.Store) storage.Store {
	g.store = inner
	return newFence(inner, func(ctx context.Context, path string, writing bool) error {
		_, err := g.holding(ctx, path, writing)
		return err
	})
}

func (g *grounds) Catalog(inner catalog.Catalog) catalog.Catalog { return fencedCatalog{inner, g} }

// place spells a path so that inside can compare it with others. It is "" if the path could lead anywhere.
func (g *grounds) place(path string) string {
	local, isLocal := storage.LocalPath(path)
	if isLocal && !filepath.IsAbs(local) || slices.Contains(strings.Split(path, "/"), "..") {
		return ""
	}
	return strings.TrimRight(g.store.Identity(path), "/") + "/"
}

// inside reports whether a place is a folder's, or lies under it.
func inside(place, folder string) bool { return folder != "" && strings.HasPrefix(place, folder) }

// holding returns the place of the warehouse or volume that holds a path, or a refusal.
func (g *grounds) holding(ctx context.Context, path string, writing bool) (string, error) {
	place := g.place(path)
	if known := g.warehouse.Load(); known != nil && inside(place, *known) {
		return *known, nil
	}
	warehouse := g.place(g.catalog.Warehouse())
	if g.warehouse.Store(&warehouse); inside(place, warehouse) {
		return warehouse, nil
	}
	volumes, err := g.catalog.Volumes(ctx)
	if err != nil {
		return "", err
	}
	refusal := forbidden(storage.Redact(path), "%s is outside the warehouse and the external volumes, beyond which the server touches no file; see eider serve --warehouse", storage.Redact(path))
	for _, v := range volumes {
		if root := g.place(v.Location); inside(place, root) && (!writing || !v.ReadOnly) {
			return root, nil
		} else if inside(place, root) {
			refusal = forbidden(path, "%s is in the external volume %s, which does not allow writes", path, v.Name)
		}
	}
	return "", refusal
}

// fencedCatalog gives each table a store that reaches only its own folders. Its manifests, which clients write, may name any file.
type fencedCatalog struct {
	catalog.Catalog
	grounds *grounds
}

func (c fencedCatalog) Load(ctx context.Context, id catalog.Ident) (*catalog.Table, error) {
	t, err := c.Catalog.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	admit := c.grounds.foldersOf(id, t)
	t.Store = newFence(t.Store, func(_ context.Context, path string, writing bool) error { return admit(path, writing) })
	return t, nil
}

// foldersOf returns a function that refuses the paths outside a table's folders. A clone may also read those of its original.
func (g *grounds) foldersOf(id catalog.Ident, t *catalog.Table) func(path string, writing bool) error {
	var places []string
	own := catalog.FoldersOf(t.File, t.Metadata)
	for _, folder := range slices.Concat(own, catalog.BorrowedFolders(t.Metadata)) {
		if t.Moved != nil {
			folder = t.Moved(folder)
		}
		places = append(places, g.place(folder))
	}
	return func(path string, writing bool) error {
		reach := map[bool][]string{true: places[:len(own)], false: places}[writing]
		if place := g.place(path); !slices.ContainsFunc(reach, func(folder string) bool { return inside(place, folder) }) {
			return forbidden(id.String(), "%s is outside the folders of table %s, beyond which the server touches no file for it", storage.Redact(path), id)
		}
		return nil
	}
}

// State is nil, so that every table is loaded through the fence.
func (fencedCatalog) State(context.Context) (*catalog.State, error) { return nil, nil }
