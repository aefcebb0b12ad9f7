package hive

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// fault stands between a call and the metastore, to which forward passes it. It returns the reply, or nil to hang up.
type fault func(call message, forward func() *message) *message

func losingTheReply(_ message, forward func() *message) *message { forward(); return nil }
func losingTheCall(message, func() *message) *message            { return nil }

// fixture is a table in a database of its own, and a client whose calls can be spoiled.
type fixture struct {
	*Catalog
	t      *testing.T
	id     catalog.Ident
	direct *Catalog // another client
	faults sync.Map // by method
}

func newFixture(t *testing.T, address string) *fixture {
	f := &fixture{t: t, id: catalog.Ident{Namespace: "s" + strings.ToLower(rand.Text()), Name: "t"}, direct: clientOf(t, address, t.TempDir())}
	f.Catalog = clientOf(t, answering(t, f.relay), f.direct.Warehouse())
	check(t, f.Commit(t.Context(), catalog.Commit{Namespaces: []catalog.NamespaceChange{{Name: f.id.Namespace, Create: true}}}))
	check(t, f.make())
	return f
}

func (f *fixture) relay(call message) *message {
	forward := func() *message {
		socket, err := net.Dial("tcp", f.direct.config.Address)
		if err != nil {
			return nil
		}
		defer socket.Close()
		reply, err := newConnection(socket).exchange(context.Background(), time.Minute, call.method, call.body)
		if err != nil {
			return nil
		}
		return &reply
	}
	if spoil, spoiled := f.faults.Load(call.method); spoiled {
		return spoil.(fault)(call, forward)
	}
	return forward()
}

func (f *fixture) always(m method, spoil fault) { f.faults.Store(m.name, spoil) }

func (f *fixture) once(m method, spoil fault) {
	f.always(m, func(call message, forward func() *message) *message {
		f.faults.Delete(m.name)
		return spoil(call, forward)
	})
}

func (f *fixture) commit(change catalog.Change) error {
	change.Table = f.id
	return f.Commit(f.t.Context(), catalog.Commit{Tables: []catalog.Change{change}})
}

func (f *fixture) folder() string { return filepath.Join(f.Warehouse(), f.id.Namespace, "t") }

func (f *fixture) make() error {
	columns := []iceberg.Field{{ID: 1, Name: "id", Type: iceberg.Type{Kind: iceberg.Long}, Doc: "the key"}}
	return f.commit(catalog.Change{Requirements: []iceberg.Requirement{iceberg.AssertCreate{}}, Updates: []iceberg.Update{
		iceberg.AddSchema{Schema: &iceberg.Schema{Fields: columns}}, iceberg.SetCurrentSchema{ID: iceberg.LastAdded},
		iceberg.AssignUUID{UUID: uuid.NewString()}, iceberg.SetLocation{Location: f.folder()},
		iceberg.AddSpec{Spec: &iceberg.Spec{}}, iceberg.AddSortOrder{Order: &iceberg.SortOrder{}},
	}})
}

// set commits the value "false" to a property.
func (f *fixture) set(ctx context.Context, c *Catalog, key string) error {
	updates := []iceberg.Update{iceberg.SetProperties{Properties: iceberg.Properties{key: "false"}}}
	return c.Commit(ctx, catalog.Commit{Tables: []catalog.Change{{Table: f.id, Updates: updates}}})
}

func (f *fixture) properties() iceberg.Properties {
	f.t.Helper()
	table, err := f.direct.Load(f.t.Context(), f.id)
	check(f.t, err)
	return table.Metadata.Properties
}

func (f *fixture) wantFiles(count int) {
	f.t.Helper()
	if files, err := os.ReadDir(filepath.Join(f.folder(), "metadata")); len(files) != count {
		f.t.Errorf("got the metadata files %v, %v; want %d", files, err, count)
	}
}

func (f *fixture) claims() []record {
	f.t.Helper()
	claims, err := (&lock{catalog: f.direct, on: f.id}).claims(f.t.Context(), 2, f.id.Namespace)
	check(f.t, err)
	return claims
}
