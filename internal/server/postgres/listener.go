// Package postgres serves SQL sessions by PostgreSQL's protocol, version 3. The dialect stays eider's.
//
// It decides nothing about access: every statement, and every query for pg_catalog, runs in a server.Session.
// A client that stops reading holds its own connection and some disk, but no seat that another waits for.
package postgres

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/server"
)

// Service is the protocol on one server.
type Service struct {
	Server      *server.Server
	Certificate *tls.Certificate // nil for no TLS
	Log         *slog.Logger

	mutex    sync.Mutex
	admitted map[uint32]*conn // by the id that a cancel request names
	lastID   uint32
}

// shutdownGrace is how long a statement that is under way has to finish.
const shutdownGrace = 30 * time.Second

// Serve takes connections until ctx ends, and returns once all are closed.
func (s *Service) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	var conns sync.WaitGroup
	defer conns.Wait()
	defer stop()
	context.AfterFunc(ctx, func() { listener.Close() })
	s.admitted = map[uint32]*conn{}
	// There is room beyond the limit for cancel requests, and to tell a client why it is refused.
	open := make(chan struct{}, 2*s.Server.Limits().Connections+100)
	for {
		socket, err := listener.Accept()
		switch {
		case ctx.Err() != nil && err != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return failure.IO.Errorf("cannot serve SQL: %w", err)
		case err != nil: // The process may be out of files for a moment.
			s.Log.Error("cannot take a connection", "error", err.Error())
			time.Sleep(100 * time.Millisecond)
			continue
		}
		select {
		case open <- struct{}{}:
			conns.Go(func() {
				defer func() { <-open }()
				newConn(s, socket).serve(ctx)
			})
		default:
			socket.Close()
		}
	}
}

func (s *Service) admit(c *conn) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if limit := s.Server.Limits().Connections; len(s.admitted) >= limit {
		return coded("53300", "the server has its limit of %d connections; close one, or raise --sql-connections", limit)
	}
	for c.id == 0 || s.admitted[c.id] != nil {
		s.lastID = (s.lastID + 1) % (1 << 31)
		c.id = s.lastID
	}
	s.admitted[c.id] = c
	return nil
}

func (s *Service) dismiss(c *conn) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.admitted, c.id)
}

func (s *Service) cancel(request *pgproto3.CancelRequest) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if c := s.admitted[request.ProcessID]; c != nil && subtle.ConstantTimeCompare(c.key, request.SecretKey) == 1 {
		if interrupt := c.interrupt.Load(); interrupt != nil {
			(*interrupt)(failure.Canceled.Errorf("the statement was canceled at the client's request"))
		}
	}
}
