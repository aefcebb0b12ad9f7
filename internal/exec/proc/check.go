package proc

import (
	"context"
	"runtime"

	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// Check verifies a table; if deep, its rows too.
func Check(st *query.Statement, t format.Table, deep bool) (*maintain.Checked, error) {
	var rows maintain.Rows
	if readers := make(chan struct{}, max(2, runtime.NumCPU()/2)); deep {
		rows = func(ctx context.Context, store storage.Store, plan *scan.Plan, keys []scan.Key) ([]scan.ColumnStats, error) {
			readers <- struct{}{}
			defer func() { <-readers }()
			return st.DB.Observe(ctx, store, plan, keys)
		}
	}
	st.Report("checking")
	return maintain.Check(st.Ctx, t, rows)
}
