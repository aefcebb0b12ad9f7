package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/eider-lake/eider/internal/server"
)

// maxMessageBytes leaves room for a statement that is too long to be refused by itself.
const maxMessageBytes = 4 * server.MaxStatementBytes

// conn is one client. One goroutine reads its messages, so that a client that has gone is noticed during a statement; another answers them.
type conn struct {
	service   *Service
	socket    net.Conn
	backend   *pgproto3.Backend
	id        uint32
	key       []byte
	interrupt atomic.Pointer[context.CancelCauseFunc] // of the statement that is running

	ctx      context.Context // ends when the client has gone
	stopping <-chan struct{} // is closed when the server is to stop
	incoming chan pgproto3.FrontendMessage
	next     pgproto3.FrontendMessage // has been looked at, and not taken
	out      []byte
	broken   error // why nothing more can be sent

	session *server.Session
	settings
	transaction
	statements map[string]*statement
	portals    map[string]*portal
	streaming  *stream // has the session
	batch      batch
	receiving  bool // a COPY is under way
	skipping   bool // an error has come, and no Sync since
}

func newConn(s *Service, socket net.Conn) *conn {
	c := &conn{service: s, key: make([]byte, 4), statements: map[string]*statement{}, portals: map[string]*portal{}}
	_, _ = rand.Read(c.key) // It never fails.
	c.use(socket)
	return c
}

func (c *conn) use(socket net.Conn) {
	c.socket, c.backend = socket, pgproto3.NewBackend(socket, socket)
	c.backend.SetMaxBodyLen(maxLoginBytes)
}

func (c *conn) serve(ctx context.Context) {
	var cancel context.CancelCauseFunc
	c.ctx, cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	c.stopping = ctx.Done()
	plain := c.socket
	defer context.AfterFunc(ctx, func() {
		select {
		case <-time.After(shutdownGrace):
			cancel(errStopping)
			plain.Close()
		case <-c.ctx.Done():
		}
	})()
	var err error
	defer func() {
		if problem := recover(); problem != nil {
			err = coded("XX000", "internal error: %v", problem)
			c.service.Log.Error("a SQL connection failed", "error", err.Error())
		}
		cancel(io.EOF)
		c.closePortals()
		if c.service.dismiss(c); c.session != nil {
			c.session.Reset()
		}
		if err != nil && !errors.Is(err, io.EOF) {
			c.send(responseTo(err, "FATAL"))
			_ = c.flush() // Nobody may be left to tell.
		}
		c.socket.Close()
	}()
	if err = c.start(); err == nil {
		c.incoming = make(chan pgproto3.FrontendMessage, 1)
		go c.read(cancel)
		err = c.converse()
	}
}

var errStopping = coded("57P01", "the server is stopping")

func (c *conn) read(gone context.CancelCauseFunc) {
	defer func() {
		if problem := recover(); problem != nil {
			gone(coded("08P01", "the client's message is malformed: %v", problem))
		}
	}()
	for {
		message, err := c.backend.Receive()
		if _, tooLong := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); tooLong {
			gone(coded("54000", "the message is longer than the limit of %d MiB", maxMessageBytes>>20))
			return
		} else if err != nil {
			gone(coded("08P01", "cannot read the client's message: %v", err))
			return
		}
		select {
		case c.incoming <- owned(message):
		case <-c.ctx.Done():
			return
		}
		if _, last := message.(*pgproto3.Terminate); last { // What came before it is still to be done.
			return
		}
	}
}

// owned copies a message, since the next one of its kind takes its place.
func owned(message pgproto3.FrontendMessage) pgproto3.FrontendMessage {
	copied := reflect.New(reflect.TypeOf(message).Elem())
	copied.Elem().Set(reflect.ValueOf(message).Elem())
	switch m := copied.Interface().(type) {
	case *pgproto3.CopyData:
		m.Data = slices.Clone(m.Data)
	case *pgproto3.Bind:
		m.Parameters = slices.Clone(m.Parameters)
		for i, value := range m.Parameters {
			m.Parameters[i] = slices.Clone(value)
		}
	}
	return copied.Interface().(pgproto3.FrontendMessage)
}

// peek waits for the client's next message. Its error ends the connection.
func (c *conn) peek() (pgproto3.FrontendMessage, error) {
	if c.next != nil || c.broken != nil {
		return c.next, c.broken
	}
	var overdue <-chan time.Time
	limit := c.service.Server.Limits().IdleTime
	if c.open || c.receiving || c.streaming != nil {
		overdue = time.After(limit)
	}
	select {
	case c.next = <-c.incoming:
		return c.next, nil
	case <-overdue:
		return nil, fatal{coded("25P03", "the transaction was idle for longer than the limit of %v, and was rolled back", limit)}
	case <-c.stopping:
		return nil, fatal{errStopping}
	case <-c.ctx.Done():
		return nil, fatal{context.Cause(c.ctx)}
	}
}

func (c *conn) receive() (pgproto3.FrontendMessage, error) {
	message, err := c.peek()
	c.next = nil
	return message, err
}

func (c *conn) converse() error {
	for {
		message, err := c.receive()
		if _, last := message.(*pgproto3.Terminate); last || err != nil {
			return err
		}
		switch m := message.(type) {
		case *pgproto3.Sync:
			err = c.sync()
		case *pgproto3.Query:
			if !c.skipping {
				err = c.answer(c.simpleQuery(m.String))
			}
		case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail: // The COPY has failed already.
		case *pgproto3.FunctionCall:
			err = c.answer(coded("0A000", "functions are called through SQL"))
		default:
			if !c.skipping {
				err = c.report(c.extended(m))
			}
		}
		if err != nil {
			return err
		}
	}
}

// report sends an error, unless it is one that ends the connection, which it returns.
func (c *conn) report(err error) error {
	if err == nil {
		return c.broken
	}
	if _, ends := errors.AsType[fatal](err); ends || errors.Is(err, server.ErrSignedOut) || c.ctx.Err() != nil {
		return err
	}
	c.batch, c.skipping, c.failed = batch{}, true, c.open
	c.send(responseTo(err, "ERROR"))
	return c.flush()
}

// answer ends a message that needs no Sync.
func (c *conn) answer(outcome error) error {
	if err := c.report(outcome); err != nil {
		return err
	}
	return c.sync()
}

// sync ends the transaction that no BEGIN began.
func (c *conn) sync() error {
	if err := c.report(c.runBatch()); err != nil {
		return err
	}
	if !c.open || c.implicit {
		c.closePortals()
	}
	if c.implicit {
		if err := c.report(c.endTransaction(!c.failed)); err != nil {
			return err
		}
	}
	c.skipping = false
	return c.ready()
}

func (c *conn) ready() error {
	c.reportSettings()
	c.send(&pgproto3.ReadyForQuery{TxStatus: c.status()})
	return c.flush()
}

func (c *conn) send(message pgproto3.BackendMessage) {
	to := &c.out
	if c.batch.rows != nil { // The answers so far are yet to come true.
		to = &c.batch.answers
	}
	encoded, err := message.Encode(*to)
	if err != nil {
		c.broken = fatal{coded("54000", "cannot send a message: %v", err)}
		return
	}
	*to = encoded
}

func (c *conn) notice(severity, code, text string) {
	c.send(&pgproto3.NoticeResponse{Severity: severity, SeverityUnlocalized: severity, Code: code, Message: text})
}

func (c *conn) flush() error {
	if len(c.out) > 0 && c.broken == nil {
		err := c.socket.SetWriteDeadline(time.Now().Add(c.service.Server.Limits().IdleTime))
		if err == nil {
			_, err = c.socket.Write(c.out)
		}
		if err != nil {
			c.broken = fatal{err}
		}
	}
	if c.out = c.out[:0]; cap(c.out) > 4*chunkBytes {
		c.out = nil
	}
	return c.broken
}

// cancelable is the context of a statement, which a cancel request ends.
func (c *conn) cancelable() (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(c.ctx)
	c.interrupt.Store(&cancel)
	return ctx, cancel
}
