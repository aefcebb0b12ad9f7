// Package catalogtest holds the test that every catalog.Catalog must pass. Only tests import it.
//
// What a catalog's abilities include must work. What they do not must be refused, and change nothing.
package catalogtest

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Run tests a kind of catalog. setUp makes one, which may be shared, and returns a way to connect clients to it.
// The parts named in without are left out, for a server that is known to fail them.
func Run(t *testing.T, setUp func(*testing.T) (connect func() catalog.Catalog), without ...string) {
	for name, test := range map[string]func(fixture){
		"absent things": fixture.absentThings, "namespaces": fixture.namespaces, "namespace properties": fixture.namespaceProperties,
		"nested namespaces": fixture.nestedNamespaces, "tables": fixture.tables, "register": fixture.register, "rewrite": fixture.rewrite,
		"renames": fixture.renames, "several tables": fixture.severalTables, "all or nothing": fixture.allOrNothing,
		"views": fixture.views, "no namespace": fixture.noNamespace, "one winner": fixture.oneWinner,
	} {
		if slices.Contains(without, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			connect := setUp(t)
			f := fixture{t: t, Catalog: connect(), connect: connect, namespace: "sales_" + strings.ToLower(rand.Text()[:10])}
			var err error
			f.can, err = catalog.AbilitiesOf(t.Context(), f.Catalog)
			f.expect(succeeds, err)
			test(f)
		})
	}
}

func (f fixture) absentThings() {
	ctx := f.t.Context()
	f.wantListing()
	_, err := f.NamespaceProperties(ctx, f.namespace)
	f.expect(failure.NotFound, err)
	_, err = f.Load(ctx, f.ident("t"))
	f.expect(failure.NotFound, err)
	_, err = f.LoadView(ctx, f.ident("t"))
	f.expect(failure.NotFound, err)
	f.changeTables(failure.Conflict, f.drop("t"))
	f.changeNamespace(failure.Conflict, catalog.NamespaceChange{Drop: true})
}

func (f fixture) noNamespace() { f.makeTable(failure.Conflict, "t") }

func (f fixture) namespaces() {
	f.changeNamespace(succeeds, catalog.NamespaceChange{Create: true})
	f.changeNamespace(failure.Conflict, catalog.NamespaceChange{Create: true})
	f.create("a", "b", "c")
	f.changeNamespace(failure.Conflict, catalog.NamespaceChange{Drop: true})
	f.changeTables(succeeds, f.drop("a"))
	f.wantTables("b", "c")
	f.wantNamespace(f.namespace, true)
	f.expect(succeeds, f.Commit(f.t.Context(), catalog.Commit{
		Namespaces: []catalog.NamespaceChange{{Name: f.namespace, Drop: true}}, Tables: []catalog.Change{f.drop("b"), f.drop("c")},
	}))
	f.wantNamespace(f.namespace, false)
}

func (f fixture) namespaceProperties() {
	change := catalog.NamespaceChange{Set: iceberg.Properties{"b": "3"}, Remove: []string{"a"}}
	if !f.can.NamespaceProperties {
		f.create()
		f.changeNamespace(failure.Unsupported, change)
		return
	}
	f.changeNamespace(succeeds, catalog.NamespaceChange{Create: true, Set: iceberg.Properties{"a": "1", "b": "2", "comment": "kept"}})
	f.changeNamespace(succeeds, change)
	properties, err := f.NamespaceProperties(f.t.Context(), f.namespace)
	delete(properties, "location") // Some give every namespace one.
	if f.expect(succeeds, err); len(properties) != 2 || properties["b"] != "3" || properties["comment"] != "kept" {
		f.t.Errorf("got the properties %v", properties)
	}
}

func (f fixture) nestedNamespaces() {
	f.create("t")
	inner := f
	inner.namespace += ".inner"
	inner.changeNamespace(ifAble(f.can.NestedNamespaces, succeeds), catalog.NamespaceChange{Create: true})
	if f.wantNamespace(inner.namespace, f.can.NestedNamespaces); f.can.NestedNamespaces {
		inner.create("u")
		inner.wantTables("u")
		f.wantTables("t")
	}
}

func (f fixture) tables() {
	f.create("t")
	f.makeTable(failure.Conflict, "t")
	if f.can.Atomic {
		f.makeTable(failure.Conflict, "T")
	}
	first, stale := f.load("t"), f.addition("t", "b")
	f.changeTables(succeeds, f.addition("t", "a"))
	f.changeTables(failure.Conflict, stale)
	second := f.load("t")
	if log := second.Metadata.MetadataLog; len(log) != 1 || log[0].File != first.File || second.Metadata.CurrentSchema().Fields[1].Name != "a" {
		f.t.Errorf("got the log %v and the columns %v", log, second.Metadata.CurrentSchema().Fields)
	}
	ofTheFormerTable := f.addition("t", "b")
	if f.changeTables(ifAble(f.can.Atomic, succeeds), f.drop("t"), f.newTable("t")); !f.can.Atomic {
		f.changeTables(succeeds, f.drop("t"))
		f.makeTable(succeeds, "t")
	}
	f.changeTables(succeeds, f.addition("t", "a"))
	f.changeTables(failure.Conflict, ofTheFormerTable)
	f.changeTables(failure.Conflict, catalog.Change{Table: f.ident("t"), Drop: true, Requirements: ofTheFormerTable.Requirements[:1]})
	f.wantTables("t")
}

func (f fixture) register() {
	f.create("t")
	file := f.load("t").File
	f.changeTables(succeeds, f.drop("t"))
	f.changeTables(ifAble(f.can.Register, succeeds), catalog.Change{Table: f.ident("again"), Register: file})
	if !f.can.Register {
		f.wantTables()
	} else if got := f.load("again").File; got != file {
		f.t.Errorf("registered %s, but got %s", file, got)
	}
}

func (f fixture) rewrite() {
	f.create("t")
	before := f.load("t")
	after := *before.Metadata
	after.Properties = iceberg.Properties{"rewritten": "true"}
	change := catalog.Change{Table: f.ident("t"), Rewrite: &after, Replaces: before.File}
	f.changeTables(ifAble(f.can.Rewrite, succeeds), change)
	f.changeTables(ifAble(f.can.Rewrite, failure.Conflict), change)
	if got := f.load("t").Metadata.Properties; got.Bool("rewritten", false) != f.can.Rewrite {
		f.t.Errorf("got the properties %v", got)
	}
}

func (f fixture) renames() {
	f.create("a", "b")
	a, b := f.load("a").Metadata.UUID, f.load("b").Metadata.UUID
	if f.changeTables(ifAble(f.can.Rename, failure.Conflict), f.rename("a", "b")); !f.can.Rename {
		return
	}
	if f.changeTables(ifAble(f.can.Atomic, succeeds), f.rename("a", "b"), f.rename("b", "c")); !f.can.Atomic {
		f.changeTables(succeeds, f.rename("b", "c"))
		f.changeTables(succeeds, f.rename("a", "b"))
	}
	f.wantTables("b", "c")
	if f.load("b").Metadata.UUID != a || f.load("c").Metadata.UUID != b {
		f.t.Error("the names lead to the wrong tables")
	}
}

func (f fixture) severalTables() {
	f.create("a", "b")
	f.changeTables(ifAble(f.can.MultiTable, succeeds), f.addition("a", "x"), f.addition("b", "x"))
	for _, name := range []string{"a", "b"} {
		if got := f.load(name).Metadata.CurrentSchema().Fields; (len(got) == 2) != f.can.MultiTable {
			f.t.Errorf("table %s has the columns %v", name, got)
		}
	}
}

func (f fixture) allOrNothing() {
	f.create("a", "b")
	before, stale, refused := f.load("a").File, f.addition("b", "x"), ifAble(f.can.MultiTable, failure.Conflict)
	f.changeTables(succeeds, f.addition("b", "y"))
	f.changeTables(refused, f.addition("a", "x"), f.newTable("c"), stale)
	f.changeTables(refused, f.addition("a", "x"), f.newTable("c"), f.newTable("b"))
	f.changeTables(ifAble(f.can.Atomic, failure.Conflict), f.drop("a"), stale)
	f.wantTables("a", "b")
	if got := f.load("a").File; got != before {
		f.t.Errorf("a refused commit moved a table from %s to %s", before, got)
	}
}

func (f fixture) views() {
	f.create("t")
	define := func(v iceberg.View, sql string) *iceberg.View {
		return v.Redefined(iceberg.ViewVersion{
			Summary: iceberg.Properties{}, DefaultNamespace: []string{f.namespace},
			Representations: []iceberg.ViewRepresentation{{Type: "sql", SQL: sql, Dialect: "duckdb"}},
		}, columns, time.Now())
	}
	change := func(want failure.Kind, name string, before, after *iceberg.View) {
		f.t.Helper()
		f.expect(want, f.Commit(f.t.Context(), catalog.Commit{Views: []catalog.ViewChange{{View: f.ident(name), Before: before, After: after}}}))
	}
	load := func(sql string) *iceberg.View {
		f.t.Helper()
		got, err := f.connect().LoadView(f.t.Context(), f.ident("v"))
		if f.expect(succeeds, err); got.Current().Query("duckdb") != sql {
			f.t.Errorf("got the definition %v, want %s", got.Current(), sql)
		}
		return got
	}
	draft := define(iceberg.View{UUID: uuid.NewString(), FormatVersion: 1, Location: f.folder()}, "SELECT 1")
	if change(ifAble(f.can.Views, failure.Conflict), "t", nil, draft); !f.can.Views {
		return
	}
	change(succeeds, "v", nil, draft)
	f.makeTable(failure.Conflict, "v")
	first := load("SELECT 1")
	change(succeeds, "v", first, define(*first, "SELECT 2"))
	change(failure.Conflict, "v", first, define(*first, "SELECT 3"))
	second := load("SELECT 2")
	f.expect(succeeds, f.Commit(f.t.Context(), catalog.Commit{Views: []catalog.ViewChange{{View: f.ident("w"), After: second}, {View: f.ident("v"), Before: second}}}))
	f.wantListing(catalog.Object{Ident: f.ident("t")}, catalog.Object{Ident: f.ident("w"), View: true})
	change(succeeds, "w", second, nil)
	f.wantTables("t")
}

func (f fixture) oneWinner() {
	f.create("t")
	var racing sync.WaitGroup
	var winners atomic.Int32
	start := make(chan struct{})
	for i := range 8 {
		client, change := f.connect(), f.addition("t", fmt.Sprint("c", i))
		racing.Go(func() {
			<-start
			if err := client.Commit(f.t.Context(), catalog.Commit{Tables: []catalog.Change{change}}); err == nil {
				winners.Add(1)
			} else if !failure.Is(err, failure.Conflict) {
				f.t.Error(err)
			}
		})
	}
	close(start)
	if racing.Wait(); winners.Load() != 1 {
		f.t.Errorf("%d of the commits succeeded, want 1", winners.Load())
	}
}
