package hive

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage/routing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, kind failure.Kind, words string) {
	t.Helper()
	if !failure.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want the kind %q and the words %q", err, kind, words)
	}
}

func clientOf(t *testing.T, address, warehouse string) *Catalog {
	router := routing.New()
	_, err := router.Set("http_retry_wait_ms", "1")
	check(t, err)
	c := New(Config{Address: address, Warehouse: warehouse, Router: router})
	t.Cleanup(func() { c.Close() })
	return c
}

// listen serves each connection on loopback until the test ends, and returns the address.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	var serving sync.WaitGroup
	t.Cleanup(func() { listener.Close(); serving.Wait() })
	serving.Go(func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { socket.Close() })
			serving.Go(func() { defer socket.Close(); serve(socket) })
		}
	})
	return listener.Addr().String()
}

// answering is a server that gives each call to answer, and hangs up if that returns nil.
func answering(t *testing.T, answer func(call message) *message) string {
	return listen(t, func(socket net.Conn) {
		for conn := newConnection(socket); ; {
			call, err := conn.receive()
			if err != nil {
				return
			}
			reply := returning(record{})
			if call.method != setUser.name {
				reply = answer(call)
			}
			if reply == nil || conn.send(message{call.method, reply.kind, call.sequence, reply.body}) != nil {
				return
			}
		}
	})
}

func returning(body record) *message { return &message{kind: thrift.REPLY, body: body} }

var unknownMethod = &message{kind: thrift.EXCEPTION, body: record{1: "Invalid method name", 2: int32(thrift.UNKNOWN_METHOD)}}
