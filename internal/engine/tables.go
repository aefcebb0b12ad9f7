package engine

import (
	"context"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/table"
)

// Catalog is the catalog that the engine was opened on, with no interceptor around it.
func (e *Engine) Catalog() catalog.Catalog { return e.lake(defaultLake).stored }

// Store reaches files with the engine's settings and secrets.
func (e *Engine) Store() storage.Store { return e.store }

// OpenTable returns the table that a name, a folder or a metadata file gives, for commands that work on its metadata.
func (s *Session) OpenTable(ctx context.Context, nameOrPath string) (*table.Table, error) {
	st := &statement{Session: s, ctx: ctx, tx: newTransaction(s.engine), opened: map[table.Locator]*table.Table{}}
	return st.openTable(options{"table": &nameOrPath})
}
