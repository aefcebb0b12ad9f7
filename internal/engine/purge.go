package engine

import (
	"context"

	"github.com/eider-lake/eider/internal/maintain"
)

// purgeAfterCommit arranges for a table's files to be deleted once its drop is certain.
func (st *statement) purgeAfterCommit(o *object) error {
	if o.lake.isService() {
		if left, err := st.tx.of(o.lake).LeavePurge(st.ctx, o.Ident); left || err != nil {
			return err
		}
	}
	t, err := st.loadTable(o)
	if err != nil {
		return err
	}
	purge, err := maintain.PlanPurge(st.ctx, t)
	if err != nil {
		return err
	}
	if earlier := purge; t.Moved != nil { // The first write to a moved lake gives the table more files.
		settled, err := st.target(o)
		if err != nil {
			return err
		}
		if purge, err = maintain.PlanPurge(st.ctx, settled.Table); err != nil {
			return err
		}
		purge.Include(earlier)
	}
	st.tx.afterCommit = append(st.tx.afterCommit, func(ctx context.Context) error {
		_, err := st.keeper(o.lake).Purge(ctx, purge)
		return err
	})
	return nil
}
