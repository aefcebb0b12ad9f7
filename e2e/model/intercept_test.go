package model

import (
	"context"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/faulty"
)

// hooks stand between an engine and its store and catalog.
type hooks struct {
	mutex sync.Mutex
	// before runs ahead of every call, which fails with its error.
	before func(op, path string) error
	// aroundCommit runs in place of the next commit.
	aroundCommit func(commit func() error) error
}

func (h *hooks) call(op, path string) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.before == nil {
		return nil
	}
	return h.before(op, path)
}

func (h *hooks) Store(s storage.Store) storage.Store { return faulty.Wrap(s, h.call) }

func (h *hooks) Catalog(c catalog.Catalog) catalog.Catalog { return hookedCatalog{c, h} }

type hookedCatalog struct {
	catalog.Catalog
	hooks *hooks
}

func (c hookedCatalog) Namespaces(ctx context.Context) ([]string, error) {
	if err := c.hooks.call("Namespaces", ""); err != nil {
		return nil, err
	}
	return c.Catalog.Namespaces(ctx)
}

func (c hookedCatalog) NamespaceProperties(ctx context.Context, namespace string) (iceberg.Properties, error) {
	if err := c.hooks.call("NamespaceProperties", namespace); err != nil {
		return nil, err
	}
	return c.Catalog.NamespaceProperties(ctx, namespace)
}

func (c hookedCatalog) List(ctx context.Context, namespace string) ([]catalog.Object, error) {
	if err := c.hooks.call("List", namespace); err != nil {
		return nil, err
	}
	return c.Catalog.List(ctx, namespace)
}

func (c hookedCatalog) Load(ctx context.Context, id catalog.Ident) (*catalog.Table, error) {
	if err := c.hooks.call("Load", id.String()); err != nil {
		return nil, err
	}
	return c.Catalog.Load(ctx, id)
}

func (c hookedCatalog) Commit(ctx context.Context, commit catalog.Commit) error {
	if err := c.hooks.call("Commit", ""); err != nil {
		return err
	}
	around := c.hooks.aroundCommit
	if c.hooks.aroundCommit = nil; around == nil {
		return c.Catalog.Commit(ctx, commit)
	}
	return around(func() error { return c.Catalog.Commit(ctx, commit) })
}

// tryAll runs statements until one fails, and then leaves no transaction open.
func (c *client) tryAll(statements ...string) error {
	for _, sql := range statements {
		if _, err := c.try(sql); err != nil {
			if c.session.InTransaction() {
				c.exec("ROLLBACK")
			}
			return err
		}
	}
	return nil
}
