package engine

import (
	"context"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/table"
)

// Settle makes a lake that was moved name its present place, as its first write would. Other engines know no better than the paths.
func (e *Engine) Settle(ctx context.Context) error {
	s, err := e.Session(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	st := s.newStatement(ctx, &request{})
	return st.finish(st.settleIn(e.lake(defaultLake)))
}

// LoadTable returns a table of the catalog that the engine was opened on, by its exact name.
func (e *Engine) LoadTable(ctx context.Context, id catalog.Ident) (*table.Table, error) {
	return newTransaction(e).of(e.lake(defaultLake)).Load(ctx, id)
}
