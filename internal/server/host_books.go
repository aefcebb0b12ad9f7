package server

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/iceberg"
)

// mayReadLedger refuses a table whose UUID is also that of one which the user may not read, since the ledger goes by that.
func (c *clerk) mayReadLedger(l catalog.Ledger) error {
	if err := cmp.Or(c.need(l.Table, access.Select), c.refuseBound(l.Table)); err != nil || c.readsEverything() {
		return err
	}
	plots, err := c.objectPlots(c.query)
	if slices.ContainsFunc(plots, func(p plot) bool { return p.uuid == l.UUID && !c.who.Can(access.Select, p.owner) }) {
		return forbidden(l.Table.String(), "table %s has the UUID of one that %s may not read", l.Table, c.who.Name)
	}
	return err
}

func (h *host) Loads(ctx context.Context, l catalog.Ledger, visit func(catalog.Load)) error {
	if err := h.clerk(ctx).mayReadLedger(l); err != nil {
		return err
	}
	return h.server.catalog.Loads(ctx, l, visit)
}

func (h *host) Rejections(ctx context.Context, l catalog.Ledger, visit func(catalog.Load, catalog.Rejection)) error {
	if err := h.clerk(ctx).mayReadLedger(l); err != nil {
		return err
	}
	return h.server.catalog.Rejections(ctx, l, visit)
}

// Dropped lists what the user could read when it was dropped.
func (h *host) Dropped(ctx context.Context) (shown []catalog.Dropped, err error) {
	c := h.clerk(ctx)
	all, err := c.catalog.Dropped(ctx)
	for _, d := range all {
		then, err := c.rules().OnDropped(ctx, c.who, d)
		if err != nil {
			return nil, err
		} else if then.Can(access.Select, d.Ident) {
			shown = append(shown, d)
		}
	}
	return shown, err
}

// Undrop needs the rights to have dropped something, and to make it now.
func (h *host) Undrop(ctx context.Context, d catalog.Dropped) (err error) {
	c, then := h.clerk(ctx), h.clerk(ctx)
	if then.who, err = c.rules().OnDropped(ctx, c.who, d); err != nil {
		return err
	}
	room := c.mayTake(d.Ident)
	if d.Name == "" {
		room = c.need(parentOf(d.Namespace), access.Create)
	}
	if err := cmp.Or(then.need(d.Ident, access.Select, access.Modify), room); err != nil {
		return err
	}
	return c.catalog.UndropAs(ctx, c.actor(), d)
}

func (h *host) MakerOfTable(ctx context.Context, id catalog.Ident, m *iceberg.Metadata) (access.Maker, error) {
	return h.clerk(ctx).rules().MakerOfTable(ctx, id, m)
}

func (h *host) AuthorOf(ctx context.Context, id catalog.Ident, view *iceberg.View) (access.Maker, error) {
	return h.clerk(ctx).rules().AuthorOf(ctx, id, view)
}

func (h *host) IsMaker(ctx context.Context, id catalog.Ident, task *iceberg.View) (bool, error) {
	maker, known, err := h.server.catalog.MakerOf(ctx, id, task)
	return known && maker == h.User().Name, err
}

func (h *host) Enqueue(ctx context.Context, r catalog.Run) error {
	if err := h.clerk(ctx).need(r.Ident, access.Modify); err != nil {
		return err
	}
	return h.server.catalog.Enqueue(ctx, r)
}

func (h *host) Claim(ctx context.Context, r catalog.Run, holder string) (bool, error) {
	return h.server.catalog.Claim(ctx, r, holder)
}

// Finish finds the tasks that follow by itself, since the user may not see them all.
func (h *host) Finish(ctx context.Context, r catalog.Run, holder string, next []catalog.Run) error {
	b, err := h.server.board(ctx)
	if t := b.Task(r.Job); t != nil && r.State == catalog.Succeeded {
		_, next = t.Ended(r.Outcome != flow.Skipped, b.Tasks, r.Due)
	}
	return errors.Join(err, h.server.catalog.Finish(ctx, r, holder, next))
}

func (h *host) History(ctx context.Context, limit int) ([]catalog.Run, error) {
	return h.clerk(ctx).runs(limit)
}

// runs lists those of what the caller may read. An error can quote what its maker could read, so only they and administrators see it.
func (c *clerk) runs(limit int) ([]catalog.Run, error) {
	runs, err := c.catalog.History(c.ctx, limit)
	b, errBoard := c.board(c.ctx)
	runs = slices.DeleteFunc(runs, func(r catalog.Run) bool { return !c.who.Can(access.Select, r.Ident) })
	for i, r := range runs {
		if r.State == catalog.Failed && b.Makers[r.Job] != c.who.Name && !c.who.IsAdministrator() {
			runs[i].Outcome = "only its maker and administrators are told why"
		}
	}
	return runs, cmp.Or(err, errBoard)
}

func (h *host) Reserve(ctx context.Context, source string, snapshot int64) (release func(), err error) {
	return h.server.catalog.Reserve(ctx, source, snapshot)
}

// Hear is called only for an administrator.
func (h *host) Hear(ctx context.Context, job string, status catalog.FeedStatus) error {
	return h.server.catalog.Hear(ctx, job, status)
}

func (h *host) Heard(ctx context.Context, job string) (catalog.FeedStatus, error) {
	return h.clerk(ctx).heard(job)
}

// heard keeps an error from all but administrators, since it can quote a row.
func (c *clerk) heard(job string) (catalog.FeedStatus, error) {
	status, err := c.catalog.Heard(c.ctx, job)
	if status.Error != "" && !c.who.IsAdministrator() {
		status.Error = "only administrators are told why"
	}
	return status, err
}
