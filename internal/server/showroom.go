package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/server/web"
)

// Showroom serves the pages of a catalog that has no place for users, grants or an audit log, as a DuckLake has none.
// So it only reads, and only on loopback. It is an http.Handler.
type Showroom struct {
	options Options
	log     *slog.Logger
	engine  *engine.Engine
	pages   http.Handler
}

// OpenShowroom connects to a catalog that exists.
func OpenShowroom(o Options) (s *Showroom, err error) {
	if o.OIDC.Issuer != "" || o.Role != "" {
		return nil, failure.Unsupported.Errorf("a DuckLake has no users, so its server has no single sign-on and vends no keys")
	}
	s, o.Engine.Existing = &Showroom{options: o, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler))}, true
	if s.engine, err = engine.Open(o.Engine); err != nil {
		return nil, err
	}
	s.pages = web.Handler(web.Options{Gate: openDoor{engine: s.engine}, Engine: s.engine, OnlyTables: true})
	return s, nil
}

// Close ends the use of the catalog.
func (s *Showroom) Close() error { return s.engine.Close() }

// Listen binds an address on loopback.
func (s *Showroom) Listen(_ context.Context, address string) (net.Listener, error) {
	return listen(address, func(ip net.IP) error {
		if !ip.IsLoopback() {
			return failure.Denied.Errorf("a DuckLake has no users, so anyone could read every table: eider serves it on loopback only, not on %s", address)
		}
		return nil
	})
}

// Serve is as that of a Server.
func (s *Showroom) Serve(ctx context.Context, listener net.Listener, certificate *tls.Certificate) error {
	s.log.Info("listening", "address", listener.Addr().String(), "tls", certificate != nil)
	var jobs []func(context.Context)
	if s.options.MaintainEvery > 0 {
		jobs = append(jobs, s.maintainRegularly)
	}
	return serve(ctx, s, listener, certificate, s.log, jobs)
}

// maintainRegularly needs no lease: of two servers that compact a table at once, one meets a conflict.
func (s *Showroom) maintainRegularly(ctx context.Context) {
	every(ctx, s.options.MaintainEvery, func() {
		tables, err := s.engine.Tables(ctx)
		if err == nil {
			err = maintainTables(ctx, s.engine, s.log, tables, nil, func(string) {})
		}
		if err != nil && ctx.Err() == nil {
			s.log.Error("maintenance failed", "error", err.Error())
		}
	})
}

func (s *Showroom) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch why := whyForeign(r, s.options.Hosts); {
	case why != "":
		http.Error(w, why, http.StatusForbidden)
	case isPage(r.URL.Path) || r.URL.Path == "/favicon.ico":
		s.pages.ServeHTTP(w, r)
	default:
		http.Error(w, "this server has only the pages of a DuckLake, under /ui/; it is no Iceberg REST catalog", http.StatusNotFound)
	}
}

// openDoor lets everybody in. With web.Options.OnlyTables, the methods that it lacks are never called.
type openDoor struct {
	web.Gate
	engine *engine.Engine
}

func (d openDoor) Viewer(*http.Request, string) (web.Viewer, error) {
	return visitor{engine: d.engine, tx: d.engine.Keeper().Transaction()}, nil
}

// visitor sees the catalog in one state.
type visitor struct {
	web.Viewer
	engine *engine.Engine
	tx     format.Transaction
}

func (visitor) Name() string { return "" }

func (visitor) IsAdmin() bool { return false }

func (v visitor) Namespaces(ctx context.Context) ([]string, error) { return v.tx.Namespaces(ctx) }

func (v visitor) List(ctx context.Context, namespace string) ([]catalog.Object, error) {
	return v.tx.List(ctx, namespace)
}

func (v visitor) View(ctx context.Context, id catalog.Ident) (*iceberg.View, error) {
	if err := checkPageName(id); err != nil {
		return nil, err
	}
	return v.tx.LoadView(ctx, id)
}

func (v visitor) Table(ctx context.Context, id catalog.Ident, snapshot string) (rows format.Table, version table.Version, err error) {
	if err = checkPageName(id); err == nil {
		rows, err = v.tx.Table(ctx, id)
	}
	if err == nil {
		rows, err = v.engine.Chronicled(ctx, rows)
	}
	if err == nil {
		version, err = engine.Browsed{Table: rows.Described(), Rows: rows}.Version(snapshot)
	}
	return rows, version, err
}
