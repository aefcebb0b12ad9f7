package hive

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
)

// largestMessage is far more than a batch of entries takes.
const largestMessage = 64 << 20

// message is a call or its reply.
type message struct {
	method   string
	kind     thrift.TMessageType
	sequence int32
	body     record
}

// connection speaks Thrift's binary protocol, with no frames. It carries one call at a time.
type connection struct {
	net.Conn
	protocol *thrift.TBinaryProtocol
	unread   io.LimitedReader
	sequence int32
	lastUsed time.Time
}

func newConnection(socket net.Conn) *connection {
	c := &connection{Conn: socket, unread: io.LimitedReader{R: socket}}
	config := &thrift.TConfiguration{MaxMessageSize: largestMessage, TBinaryStrictRead: new(true), TBinaryStrictWrite: new(true)}
	c.protocol = thrift.NewTBinaryProtocolConf(thrift.NewStreamTransport(&c.unread, socket), config)
	return c
}

// The socket's deadline ends a send or a receive. They give the library no context, since under one
// that has a deadline it reads again after each time-out.

func (c *connection) send(m message) error {
	ctx := context.Background()
	if err := errors.Join(c.protocol.WriteMessageBegin(ctx, m.method, m.kind, m.sequence), encode(ctx, c.protocol, m.body)); err != nil {
		return err
	}
	return c.protocol.Flush(ctx)
}

func (c *connection) receive() (m message, err error) {
	ctx := context.Background()
	c.unread.N = largestMessage
	if m.method, m.kind, m.sequence, err = c.protocol.ReadMessageBegin(ctx); err == nil {
		m.body, err = (&decoder{TBinaryProtocol: c.protocol}).record(ctx, 0)
	}
	refusal, ok := errors.AsType[thrift.TProtocolException](err) // A transport's error fits too, and has other ids.
	if ok && (c.unread.N == 0 || refusal.TExceptionType() == thrift.TExceptionTypeProtocol && refusal.TypeId() == thrift.SIZE_LIMIT) {
		err = errTooLarge
	}
	return m, err
}

// exchange makes one call. After an error the connection is of no more use.
func (c *connection) exchange(ctx context.Context, timeout time.Duration, method string, arguments record) (message, error) {
	defer context.AfterFunc(ctx, func() { c.Close() })()
	c.sequence++
	if err := c.SetDeadline(time.Now().Add(timeout)); err != nil {
		return message{}, err
	}
	if err := c.send(message{method, thrift.CALL, c.sequence, arguments}); err != nil {
		return message{}, err
	}
	reply, err := c.receive()
	if err == nil && (reply.sequence != c.sequence || reply.kind != thrift.REPLY && reply.kind != thrift.EXCEPTION) {
		err = errors.New("the reply is not the one to this call")
	}
	return reply, err
}

// Each connection takes up one of the server's threads. And a change that is sent on one
// which the server has closed meanwhile has an unknown outcome. So few are kept, and not for long.
const (
	mostIdle    = 4
	longestIdle = 10 * time.Second
)

// pool keeps connections between calls.
type pool struct {
	mutex sync.Mutex
	idle  []*connection
}

// take returns the connection that was used last, or nil.
func (p *pool) take() *connection {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for len(p.idle) > 0 {
		c := p.idle[len(p.idle)-1]
		if p.idle = p.idle[:len(p.idle)-1]; time.Since(c.lastUsed) < longestIdle {
			return c
		}
		c.Close()
	}
	return nil
}

func (p *pool) put(c *connection) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if c.lastUsed = time.Now(); len(p.idle) < mostIdle {
		p.idle = append(p.idle, c)
	} else {
		c.Close()
	}
}

func (p *pool) empty() {
	for c := p.take(); c != nil; c = p.take() {
		c.Close()
	}
}
