package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
)

const (
	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	bodyTimeout    = time.Minute
	idleTimeout    = 2 * time.Minute
	shutdownGrace  = 30 * time.Second
)

// mayListen allows an address beyond loopback only to a catalog with users, whose secrets TLS protects.
func (s *Server) mayListen(ip net.IP, address string, guarded bool) error {
	switch {
	case ip.IsLoopback():
	case !guarded:
		return failure.Denied.Errorf("no user is defined, so anyone could read and change every table: eider serves loopback only, not %s; first run CREATE USER", address)
	case !s.options.Encrypted:
		return failure.Denied.Errorf("on %s secrets and tokens would travel in the clear; give --tls-cert and --tls-key, or --behind-tls-proxy if a proxy has them", address)
	}
	return nil
}

// Listen binds an address.
func (s *Server) Listen(ctx context.Context, address string) (net.Listener, error) {
	guarded, err := s.isLocked(ctx)
	if err != nil {
		return nil, err
	}
	listener, err := listen(address, func(ip net.IP) error { return s.mayListen(ip, address, guarded) })
	if err == nil && !guarded {
		s.log.Warn("no user is defined: serving loopback only, where every caller may do everything; CREATE USER ends that", "address", listener.Addr().String())
	}
	return listener, err
}

func listen(address string, allow func(net.IP) error) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, failure.Invalid.Errorf("cannot listen on %s: %w", address, err)
	}
	if err := allow(resolved.IP); err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, failure.IO.Errorf("cannot listen on %s: %w", address, errors.Unwrap(err))
	}
	return listener, nil
}

// Serve answers requests until ctx ends, and then lets those under way finish. certificate may be nil.
func (s *Server) Serve(ctx context.Context, listener net.Listener, certificate *tls.Certificate) error {
	jobs := []func(context.Context){
		func(ctx context.Context) { s.sweep(ctx, 10*time.Minute, "old idempotency keys", s.forgetRequests) },
		func(ctx context.Context) {
			s.sweep(ctx, 6*time.Hour, "the dropped tables whose files are gone", s.catalog.ForgetGoneLeftovers)
		},
		func(ctx context.Context) {
			s.sweep(ctx, 6*time.Hour, "the old query history", s.catalog.ForgetOldQueries)
		},
		func(ctx context.Context) {
			s.sweep(ctx, catalog.ClaimTerm, "the old runs of tasks", s.catalog.TidyRuns)
		},
		s.schedule, s.tend,
	}
	if s.options.MaintainEvery > 0 {
		jobs = append(jobs, s.maintainRegularly)
	}
	s.log.Info("listening", "address", listener.Addr().String(), "tls", certificate != nil, "catalog", s.catalog.String(), "warehouse", s.catalog.Warehouse())
	return serve(ctx, s, listener, certificate, s.log, jobs)
}

// serve runs the jobs for as long as it answers requests.
func serve(ctx context.Context, handler http.Handler, listener net.Listener, certificate *tls.Certificate, log *slog.Logger, jobs []func(context.Context)) error {
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	if certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12})
	}
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	var stopping error
	background.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		if server.Shutdown(grace) != nil {
			stopping = errors.Join(failure.IO.Errorf("requests were still under way after %v, and were cut off", shutdownGrace), server.Close())
		}
	})
	for _, job := range jobs {
		background.Go(func() { job(ctx) })
	}
	err := server.Serve(listener)
	stop()
	background.Wait()
	log.Info("stopped")
	if errors.Is(err, http.ErrServerClosed) {
		return stopping
	}
	return failure.IO.Errorf("cannot serve: %w", err)
}
