package hive

import (
	"context"
	"io"
	"math"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

func TestAddresses(t *testing.T) {
	for uri, want := range map[string]string{
		"thrift://Host": "host:9083", "THRIFT://[::1]:1/": "[::1]:1",
		"thrift:": "", "thrift://a:1,thrift://b:1": "", "thrift://a,b": "", "thrift://ana:hunter2@a": "", "thrift://a/db": "", "thrift://a:port": "",
	} {
		if got, err := ParseAddress(uri); got != want || (err != nil) != (want == "") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %q, %v", uri, got, err)
		}
	}
}

func TestUnknownFieldsGoBackAsTheyCame(t *testing.T) {
	id := catalog.Ident{Namespace: "s", Name: "t"}
	later := record{1: true, 2: int8(1), 3: int16(2), 4: int64(3), 5: math.Pi, 6: "\xff", 7: listOf(record{}), 8: mapOf(map[string]string{"k": "v"}),
		9: collection{thrift.SET, []thrift.TType{thrift.I32}, []any{int32(4)}}, 10: listOf[string]()}
	stored := newEntry(table, id)
	stored = stored.with(record{99: later, tableStorage: stored.storage().with(record{98: later})}).setting(map[string]string{"theirs": "kept"})
	e, err := clientOf(t, answering(t, func(message) *message { return returning(record{0: record{1: stored.fields}}) }), "").entry(t.Context(), id)
	check(t, err)
	e = e.describing("file", "uuid", "/t", &iceberg.Schema{}, nil, iceberg.Properties{tableType: "other", "long": strings.Repeat("x", 5000)})
	if p := e.parameters(); !reflect.DeepEqual(e.fields[99], later) || !reflect.DeepEqual(e.storage()[98], later) || p["theirs"] != "kept" || p["long"] != "" || e.kind() != table {
		t.Errorf("got the entry %v", e)
	}
}

func TestServersWithOnlyTheOldOrTheNewCalls(t *testing.T) {
	id := catalog.Ident{Namespace: "s", Name: "t"}
	stored := newEntry(table, id).fields
	for _, results := range []map[string]any{
		{oldGetTable.name: stored, oldGetTables.name: listOf(stored)},
		{getTable.name: record{1: stored}, getTables.name: record{1: listOf(stored)}},
	} {
		results[getTableNames.name] = listOf("t")
		c := clientOf(t, answering(t, func(call message) *message {
			if result, known := results[call.method]; known {
				return returning(record{0: result})
			}
			return unknownMethod
		}), "")
		_, err := c.entryOf(t.Context(), table, id)
		check(t, err)
		if got, err := c.List(t.Context(), "s"); err != nil || !slices.Equal(got, []catalog.Object{{Ident: id}}) {
			t.Errorf("got the listing %v, %v", got, err)
		}
	}
}

func TestAServerThatWantsSASL(t *testing.T) {
	address := listen(t, func(socket net.Conn) {
		_, _ = socket.Read(make([]byte, 1024))
		_, _ = io.WriteString(socket, "\x04\x00\x00\x00\x13Invalid status -128")
	})
	_, err := clientOf(t, address, "").Namespaces(t.Context())
	wantError(t, err, failure.IO, "Kerberos, SASL")
}

func TestRepliesAreBounded(t *testing.T) {
	const begin = "\x80\x01\x00\x02\x00\x00\x00\x00\x00\x00\x00\x02"
	for name, body := range map[string]string{
		"a long string": "\x0b\x00\x00\x7f\xff\xff\xff",
		"a long list":   "\x0f\x00\x00\x0b\x7f\xff\xff\xff",
		"deep structs":  strings.Repeat("\x0c\x00\x00", 100),
	} {
		t.Run(name, func(t *testing.T) {
			address := listen(t, func(socket net.Conn) {
				conn := newConnection(socket)
				_, _ = conn.receive()
				_ = conn.send(message{setUser.name, thrift.REPLY, 1, record{}})
				_, _ = conn.receive()
				_, _ = io.WriteString(socket, begin+body)
			})
			_, err := clientOf(t, address, "").Namespaces(t.Context())
			wantError(t, err, failure.IO, "is too large")
		})
	}
}

func TestASilentServer(t *testing.T) {
	c := clientOf(t, answering(t, func(message) *message { <-t.Context().Done(); return nil }), "")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := c.Namespaces(ctx)
	wantError(t, err, failure.Canceled, "")
	_, err = c.config.Router.Set("http_timeout", "0.05")
	check(t, err)
	_, err = c.Namespaces(t.Context())
	wantError(t, err, failure.IO, "gave no reply in 50ms")
}

func TestRefusedColumnsNameTheSetting(t *testing.T) {
	said := record{1: record{1: "The following columns have types incompatible with the existing columns in their respective positions :\nb"}}
	wantError(t, explain("commit", alterTable, *returning(said)), failure.Unsupported, "hive.metastore.disallow.incompatible.col.type.changes=false")
}
