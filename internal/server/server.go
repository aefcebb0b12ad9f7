// Package server is the Iceberg REST catalog over a SQLite or PostgreSQL catalog.
//
// All that must last is in the database, so several servers can share one.
// What a server holds in memory is a cache, or a count of failed logins.
//
// Every file that it touches passes a fence: the warehouse and the external
// volumes for its own work, and one table's folders for work on that table. A
// commit that gives a table a new folder is a claim, which no other may overlap.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/server/oidc"
	"github.com/eider-lake/eider/internal/server/worksheet"
)

// Options set up a Server. Their zero values are the defaults.
type Options struct {
	Engine engine.Options // says which catalog to serve
	Log    *slog.Logger

	TokenLifetime time.Duration
	// Hosts are the names, beside the loopback ones, by which a server on loopback may be called.
	Hosts []string
	// Encrypted says that requests come by TLS, which the server or a proxy ends.
	Encrypted bool
	// Role is the ARN of the role whose keys are vended, each set for KeyLifetime.
	Role        string
	KeyLifetime time.Duration
	// MaintainEvery, if not zero, is the pause between two rounds of maintenance.
	MaintainEvery time.Duration
	SQL           Limits
	// OIDC, if it has an issuer, lets in the people of a provider.
	OIDC oidc.Config
}

// Server answers requests. It is an http.Handler.
type Server struct {
	options  Options
	log      *slog.Logger
	engine   *engine.Engine
	catalog  *sqlcat.Catalog
	grounds  *grounds
	turns    turns
	vendor   *vendor        // nil without a role
	provider *oidc.Provider // nil without an issuer
	logins   limiter
	signing  sync.Mutex // held for each login, so that attempts made at once cannot pass the limits together
	journal  *journal
	desk     *worksheet.Desk
	room     *room
	metrics  *metrics
	mux      *http.ServeMux

	definitions definitions
	inserts     lake.Queue[insert]
	intake      intake
	tenders     tenders

	// plotsByFile caches the folders that metadata files name, which never change. The map is replaced whole.
	plotsByFile atomic.Pointer[map[string][]plot]
}

// Open connects to the catalog, and makes it if need be.
func Open(ctx context.Context, o Options) (*Server, error) {
	o.TokenLifetime, o.KeyLifetime = cmp.Or(o.TokenLifetime, time.Hour), cmp.Or(o.KeyLifetime, time.Hour)
	s := &Server{options: o, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), grounds: &grounds{}, metrics: newMetrics()}
	s.tenders.tables = map[catalog.Ident]*tender{}
	s.plotsByFile.Store(new(map[string][]plot))
	s.inserts.Room, s.inserts.Commit = query.GroupBytes, commitInserts
	s.intake.Room, s.intake.Commit = maxRowsBytes, s.commitBatches
	o.Engine.Intercept = s.grounds
	var err error
	if s.engine, err = engine.Open(o.Engine); err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) (err error) {
	s.catalog, _ = s.engine.Catalog().(*sqlcat.Catalog)
	switch {
	case s.catalog == nil:
		return failure.Invalid.Errorf("the catalog to serve must be a lake folder, sqlite:PATH or postgres://…")
	case s.catalog.Warehouse() == "":
		return failure.Invalid.Errorf("the server needs a place for tables; give it a warehouse")
	}
	s.grounds.catalog, s.journal = s.catalog, &journal{catalog: s.catalog, log: s.log}
	memory, err := s.engine.Memory(ctx)
	if err != nil {
		return err
	}
	s.room = newRoom(s.options.SQL, memory)
	s.desk = s.newDesk()
	if s.options.Role != "" {
		if s.vendor, err = newVendor(ctx, s.options.Role, s.options.KeyLifetime); err != nil {
			return err
		}
	}
	if s.options.OIDC.Issuer != "" {
		if s.provider, err = oidc.Discover(ctx, s.options.OIDC); err != nil {
			return err
		}
	}
	// Even a load is logged, so the database must take writes.
	if err := s.catalog.Write(ctx, func(*sqlcat.Writer) {}); err != nil {
		return err
	}
	s.mux = s.newMux()
	if err := s.engine.Settle(ctx); err != nil {
		return err
	}
	_, err = s.catalog.ReviewGrants(ctx)
	return err
}

// Close ends the server's use of the catalog.
func (s *Server) Close() (err error) {
	if s.desk != nil {
		s.desk.Close()
	}
	if s.intake.close(); s.journal != nil {
		err = s.journal.flush()
	}
	return errors.Join(err, s.engine.Close())
}
