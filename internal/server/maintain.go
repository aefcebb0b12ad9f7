package server

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/maintain"
)

const (
	// leaseTerm is how long maintenance waits for a server that has died at it. Servers' clocks must agree to well within it.
	leaseTerm     = 2 * time.Minute
	leaseInterval = leaseTerm / 4
	maintenance   = "maintenance"
)

// every calls do now and after each pause, until ctx ends.
func every(ctx context.Context, pause time.Duration, do func()) {
	for ctx.Err() == nil {
		do()
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// sweep keeps a kind of record from piling up, until ctx ends.
func (s *Server) sweep(ctx context.Context, pause time.Duration, what string, forget func(context.Context) error) {
	every(ctx, pause, func() {
		if err := forget(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("cannot forget "+what, "error", err.Error())
		}
	})
}

func (s *Server) forgetRequests(ctx context.Context) error {
	return s.catalog.Write(ctx, func(w *sqlcat.Writer) {
		w.Exec(`DELETE FROM eider_requests WHERE catalog_name = ?1 AND expires_ms <= ?2`, time.Now().UnixMilli())
	})
}

var errLeaseTaken = errors.New("another server has the lease")

// lease takes the right to a job if that is free, or keeps it, for a time from now.
func (s *Server) lease(ctx context.Context, job, holder string, term time.Duration) error {
	return s.catalog.Write(ctx, func(w *sqlcat.Writer) {
		now := time.Now()
		if w.Exec(`INSERT INTO eider_leases VALUES (?1, ?5, ?2, ?3) ON CONFLICT (catalog_name, job)
			DO UPDATE SET holder = excluded.holder, expires_ms = excluded.expires_ms WHERE eider_leases.holder = excluded.holder OR eider_leases.expires_ms <= ?4`,
			holder, now.Add(term).UnixMilli(), now.UnixMilli(), job) == 0 {
			w.Fail(errLeaseTaken)
		}
	})
}

// maintainRegularly runs a round whenever the lease is free. A round's lease lasts until the next is due, whichever server runs that.
func (s *Server) maintainRegularly(ctx context.Context) {
	every(ctx, min(s.options.MaintainEvery, leaseInterval), func() {
		holder := rand.Text()
		err := s.lease(ctx, maintenance, holder, leaseTerm)
		if err == nil {
			pause := s.options.MaintainEvery
			if err = s.leased(ctx, maintenance, holder, leaseTerm, s.maintainAll); ctx.Err() != nil {
				pause = 0 // Another server may finish the round.
			}
			err = errors.Join(err, s.lease(context.WithoutCancel(ctx), maintenance, holder, pause))
		}
		if err != nil && !errors.Is(err, errLeaseTaken) && ctx.Err() == nil {
			s.log.Error("maintenance failed", "error", err.Error())
		}
	})
}

// leased renews a lease while its work runs, and cancels that if it cannot.
func (s *Server) leased(ctx context.Context, job, holder string, term time.Duration, work func(context.Context) error) error {
	var renewing sync.WaitGroup
	defer renewing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	renewing.Go(func() {
		every(ctx, term/4, func() {
			if s.lease(ctx, job, holder, term) != nil {
				cancel()
			}
		})
	})
	return work(ctx)
}

func (s *Server) maintainAll(ctx context.Context) error {
	tables, err := s.engine.Tables(ctx)
	if err != nil {
		return err
	}
	hosts, err := (&clerk{Server: s, ctx: ctx}).hosts()
	if err != nil {
		return err
	}
	return maintainTables(ctx, s.engine, s.log, tables, hosts, func(outcome string) { s.metrics.maintenance.WithLabelValues(outcome).Inc() })
}

// maintainTables goes on past a table that fails. It leaves out the hosts, whose folders hold other tables' files.
func maintainTables(ctx context.Context, e *engine.Engine, log *slog.Logger, tables []catalog.Ident, hosts map[catalog.Ident]bool, count func(outcome string)) error {
	session, err := e.Session(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	log.Info("maintenance began", "tables", len(tables))
	defer log.Info("maintenance ended")
	options := maintain.Options{Memory: new(maintain.Memory)}
	collected, err := session.Collect(ctx, options)
	if err != nil && ctx.Err() == nil {
		log.Error("a dropped table could not be collected", "error", err.Error())
	}
	for _, report := range collected {
		log.Info("collected", "table", report.Table, "actions", report.Actions(false), "notes", report.Notes)
	}
	for _, id := range tables {
		if hosts[id] { // A manifest that a client wrote could lead a compaction to the other table's rows.
			log.Warn("a table is not maintained, since its folder holds another's files", "table", id.String())
			continue
		}
		switch report, err := session.Maintain(ctx, id, options); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			count("failed")
			log.Error("maintenance of a table failed", "table", id.String(), "error", err.Error())
		default:
			count("done")
			log.Info("maintained", "table", id.String(), "actions", report.Actions(false), "notes", report.Notes)
		}
	}
	return nil
}
