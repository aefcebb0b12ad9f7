package sqlcat

import (
	"context"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
)

var _ catalog.Books = (*Catalog)(nil)

const (
	onRun      = ` WHERE catalog_name = ?1 AND job = ?2 AND due_us = ?3`
	runColumns = `SELECT namespace, table_name, is_view, job, due_us, started_us, ended_us, state, outcome FROM eider_runs`
)

func (w *Writer) enqueue(r catalog.Run) {
	w.Exec(`INSERT INTO eider_runs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, 0, 0, '', '', 0) ON CONFLICT DO NOTHING`, r.Job, r.Due.UnixMicro(), r.Namespace, r.Name, r.View, catalog.Scheduled)
}

// Enqueue adds a run, unless its job has one that is due at the same time.
func (c *Catalog) Enqueue(ctx context.Context, r catalog.Run) error {
	return c.Write(ctx, func(w *Writer) { w.enqueue(r) })
}

// Claim begins a run whose job is not running, or renews the holder's claim on it. A run whose claim has lapsed is not repeated, since it may have committed.
func (c *Catalog) Claim(ctx context.Context, r catalog.Run, holder string) (claimed bool, err error) {
	err = c.Write(ctx, func(w *Writer) {
		w.Lock()
		now := time.Now().UnixMicro()
		if claimed = w.Exec(`UPDATE eider_runs SET claimed_us = ?6`+onRun+` AND state = ?4 AND holder = ?5`, r.Job, r.Due.UnixMicro(), catalog.Executing, holder, now) == 1; claimed {
			return
		}
		w.failLapsed()
		if !w.Exists(`SELECT 1 FROM eider_runs WHERE catalog_name = ?1 AND state = ?2 AND job = ?3`, catalog.Executing, r.Job) {
			claimed = w.Exec(`UPDATE eider_runs SET state = ?5, holder = ?6, started_us = ?7, claimed_us = ?7`+onRun+` AND state = ?4`,
				r.Job, r.Due.UnixMicro(), catalog.Scheduled, catalog.Executing, holder, now) == 1
		}
	})
	return claimed && err == nil, err
}

func (w *Writer) failLapsed() {
	w.Exec(`UPDATE eider_runs SET state = ?3, ended_us = claimed_us, outcome = 'its process stopped, and it may or may not have committed'
		WHERE catalog_name = ?1 AND state = ?2 AND claimed_us < ?4`, catalog.Executing, catalog.Failed, time.Now().Add(-catalog.ClaimTerm).UnixMicro())
}

// Finish records how a claimed run ended, and enqueues those that follow it.
func (c *Catalog) Finish(ctx context.Context, r catalog.Run, holder string, next []catalog.Run) error {
	return c.Write(ctx, func(w *Writer) {
		ended := w.Exec(`UPDATE eider_runs SET state = ?5, outcome = ?6, ended_us = ?7`+onRun+` AND holder = ?4`,
			r.Job, r.Due.UnixMicro(), holder, r.State, storable(r.Outcome), time.Now().UnixMicro())
		for i := 0; i < len(next) && ended == 1; i++ {
			w.enqueue(next[i])
		}
	})
}

// History lists the latest runs, newest first.
func (c *Catalog) History(ctx context.Context, limit int) ([]catalog.Run, error) {
	return c.runs(ctx, ` WHERE catalog_name = ?1 ORDER BY due_us DESC, started_us DESC LIMIT ?2`, limit)
}

// Unfinished lists the runs that are scheduled or executing, oldest first.
func (c *Catalog) Unfinished(ctx context.Context) ([]catalog.Run, error) {
	return c.runs(ctx, ` WHERE catalog_name = ?1 AND state IN (?2, ?3) ORDER BY due_us`, catalog.Scheduled, catalog.Executing)
}

// LastRun returns that of a job, which is zero if it has had none.
func (c *Catalog) LastRun(ctx context.Context, job string) (catalog.Run, error) {
	runs, err := c.runs(ctx, ` WHERE catalog_name = ?1 AND job = ?2 ORDER BY due_us DESC LIMIT 1`, job)
	return append(runs, catalog.Run{})[0], err
}

func (c *Catalog) runs(ctx context.Context, rest string, args ...any) (runs []catalog.Run, err error) {
	instant := func(cell string) (t time.Time) {
		if cell != "0" {
			t = time.UnixMicro(Number(cell))
		}
		return t
	}
	rows, err := c.query(ctx, pipelineTables, runColumns+rest, args...)
	for _, row := range rows {
		runs = append(runs, catalog.Run{
			Object: catalog.Object{Ident: catalog.Ident{Namespace: row[0], Name: row[1]}, View: row[2] == "1"}, Job: row[3],
			Due: instant(row[4]), Started: instant(row[5]), Ended: instant(row[6]), State: row[7], Outcome: row[8],
		})
	}
	return runs, err
}

// TidyRuns fails the runs whose claims have lapsed, and forgets those that are older than the query history keeps, but for each job's last.
func (c *Catalog) TidyRuns(ctx context.Context) error {
	return c.Write(ctx, func(w *Writer) {
		w.failLapsed()
		w.Exec(`DELETE FROM eider_runs WHERE catalog_name = ?1 AND due_us < ?2
			AND due_us < (SELECT max(due_us) FROM eider_runs AS last WHERE last.catalog_name = ?1 AND last.job = eider_runs.job)`, time.Now().Add(-QueryLifetime).UnixMicro())
	})
}
