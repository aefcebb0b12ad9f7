// Package catalogtest holds the test that every catalog.Catalog must pass. Only tests import it.
package catalogtest

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// Run tests a kind of catalog. empty makes a new one, and returns a way to connect clients to it.
func Run(t *testing.T, empty func(*testing.T) (connect func() catalog.Catalog)) {
	for name, test := range map[string]func(fixture){
		"absent things": fixture.absentThings, "namespaces": fixture.namespaces, "tables": fixture.tables, "renames": fixture.renames,
		"all or nothing": fixture.allOrNothing, "views": fixture.views, "one winner": fixture.oneWinner,
	} {
		t.Run(name, func(t *testing.T) {
			connect := empty(t)
			test(fixture{t, connect(), connect})
		})
	}
}

type fixture struct {
	t *testing.T
	catalog.Catalog
	connect func() catalog.Catalog
}

const (
	namespace              = "sales"
	succeeds  failure.Kind = ""
)

var columns = []iceberg.Field{{ID: 1, Name: "id", Type: iceberg.Type{Kind: iceberg.Long}}}

func ident(name string) catalog.Ident { return catalog.Ident{Namespace: namespace, Name: name} }

func (f fixture) expect(want failure.Kind, err error) {
	f.t.Helper()
	if (err != nil || want != succeeds) && !failure.Is(err, want) {
		f.t.Fatalf("got the error %v, want the kind %q", err, want)
	}
}

func (f fixture) changeNamespace(want failure.Kind, change catalog.NamespaceChange) {
	f.t.Helper()
	change.Name = namespace
	f.expect(want, f.Commit(f.t.Context(), catalog.Commit{Namespaces: []catalog.NamespaceChange{change}}))
}

func (f fixture) changeTables(want failure.Kind, changes ...catalog.Change) {
	f.t.Helper()
	f.expect(want, f.Commit(f.t.Context(), catalog.Commit{Tables: changes}))
}

func (f fixture) creation(name string) catalog.Change {
	id := uuid.NewString()
	return catalog.Change{Table: ident(name), Requirements: []iceberg.Requirement{iceberg.AssertCreate{}}, Updates: []iceberg.Update{
		iceberg.AssignUUID{UUID: id}, iceberg.UpgradeFormatVersion{Version: 2}, iceberg.SetLocation{Location: storage.Join(f.Warehouse(), id)},
		iceberg.AddSchema{Schema: &iceberg.Schema{Fields: columns}}, iceberg.SetCurrentSchema{ID: iceberg.LastAdded},
		iceberg.AddSpec{Spec: &iceberg.Spec{}}, iceberg.SetDefaultSpec{ID: iceberg.LastAdded},
		iceberg.AddSortOrder{Order: &iceberg.SortOrder{}}, iceberg.SetDefaultSortOrder{ID: iceberg.LastAdded},
	}}
}

func (f fixture) create(names ...string) {
	f.t.Helper()
	f.changeNamespace(succeeds, catalog.NamespaceChange{Create: true, Implicit: true})
	for _, name := range names {
		f.changeTables(succeeds, f.creation(name))
	}
}

// load looks through a new client, which has nothing cached.
func (f fixture) load(name string) *catalog.Table {
	f.t.Helper()
	t, err := f.connect().Load(f.t.Context(), ident(name))
	f.expect(succeeds, err)
	return t
}

// addition adds a column, and so conflicts with any other that was worked out from the same state.
func (f fixture) addition(table, column string) catalog.Change {
	m := f.load(table).Metadata
	fields := append(slices.Clip(m.CurrentSchema().Fields), iceberg.Field{ID: m.LastColumnID + 1, Name: column, Type: columns[0].Type})
	updates := []iceberg.Update{iceberg.AddSchema{Schema: &iceberg.Schema{Fields: fields}}, iceberg.SetCurrentSchema{ID: iceberg.LastAdded}}
	return catalog.Change{Table: ident(table), Requirements: iceberg.RequirementsFor(m, updates), Updates: updates}
}

func (f fixture) wantListing(want ...catalog.Object) {
	f.t.Helper()
	got, err := f.List(f.t.Context(), namespace)
	if f.expect(succeeds, err); !slices.Equal(got, want) {
		f.t.Fatalf("got the listing %v, want %v", got, want)
	}
}

func (f fixture) absentThings() {
	ctx := f.t.Context()
	f.wantListing()
	_, err := f.NamespaceProperties(ctx, namespace)
	f.expect(failure.NotFound, err)
	_, err = f.Load(ctx, ident("t"))
	f.expect(failure.NotFound, err)
	_, err = f.LoadView(ctx, ident("t"))
	f.expect(failure.NotFound, err)
	f.changeTables(failure.Conflict, f.creation("t"))
	f.changeTables(failure.Conflict, catalog.Change{Table: ident("t"), Drop: true})
	f.changeNamespace(failure.Conflict, catalog.NamespaceChange{Drop: true})
}

func (f fixture) namespaces() {
	f.changeNamespace(succeeds, catalog.NamespaceChange{Create: true, Set: iceberg.Properties{"a": "1", "b": "2"}})
	f.changeNamespace(failure.Conflict, catalog.NamespaceChange{Create: true})
	f.changeNamespace(succeeds, catalog.NamespaceChange{Set: iceberg.Properties{"b": "3"}, Remove: []string{"a"}})
	properties, err := f.NamespaceProperties(f.t.Context(), namespace)
	if f.expect(succeeds, err); !maps.Equal(properties, iceberg.Properties{"b": "3"}) {
		f.t.Errorf("got the properties %v", properties)
	}
	f.create("t")
	f.changeNamespace(failure.Conflict, catalog.NamespaceChange{Drop: true})
	f.changeTables(succeeds, catalog.Change{Table: ident("t"), Drop: true})
	for _, want := range [][]string{{namespace}, nil} {
		names, err := f.Namespaces(f.t.Context())
		if f.expect(succeeds, err); !slices.Equal(names, want) {
			f.t.Fatalf("got the namespaces %v, want %v", names, want)
		}
		if want != nil {
			f.changeNamespace(succeeds, catalog.NamespaceChange{Drop: true})
		}
	}
}

func (f fixture) tables() {
	f.create("t")
	f.changeTables(failure.Conflict, f.creation("t"))
	f.changeTables(failure.Conflict, f.creation("T"))
	first, stale := f.load("t"), f.addition("t", "b")
	f.changeTables(succeeds, f.addition("t", "a"))
	f.changeTables(failure.Conflict, stale)
	second := f.load("t")
	if log := second.Metadata.MetadataLog; len(log) != 1 || log[0].File != first.File || second.Metadata.CurrentSchema().Fields[1].Name != "a" {
		f.t.Errorf("got the log %v and the columns %v", log, second.Metadata.CurrentSchema().Fields)
	}
	ofTheFormerTable := f.addition("t", "b")
	f.changeTables(succeeds, catalog.Change{Table: ident("t"), Drop: true}, f.creation("t"))
	f.changeTables(succeeds, f.addition("t", "a"))
	f.changeTables(failure.Conflict, ofTheFormerTable)
	f.changeTables(succeeds, catalog.Change{Table: ident("again"), Register: second.File})
	if got := f.load("again").File; got != second.File {
		f.t.Errorf("registered %s, but got %s", second.File, got)
	}
}

func (f fixture) renames() {
	f.create("a", "b")
	a, b := f.load("a").Metadata.UUID, f.load("b").Metadata.UUID
	rename := func(from, to string) catalog.Change {
		return catalog.Change{Table: ident(from), RenameTo: new(ident(to))}
	}
	f.changeTables(failure.Conflict, rename("a", "b"))
	f.changeTables(succeeds, rename("a", "b"), rename("b", "c"))
	f.wantListing(catalog.Object{Ident: ident("b")}, catalog.Object{Ident: ident("c")})
	if f.load("b").Metadata.UUID != a || f.load("c").Metadata.UUID != b {
		f.t.Error("the names lead to the wrong tables")
	}
}

func (f fixture) allOrNothing() {
	f.create("a", "b")
	before, stale := f.load("a").File, f.addition("b", "x")
	f.changeTables(succeeds, f.addition("b", "y"))
	f.changeTables(failure.Conflict, f.addition("a", "x"), f.creation("c"), stale)
	f.changeTables(failure.Conflict, f.addition("a", "x"), f.creation("c"), f.creation("b"))
	f.wantListing(catalog.Object{Ident: ident("a")}, catalog.Object{Ident: ident("b")})
	if got := f.load("a").File; got != before {
		f.t.Errorf("a refused commit moved a table from %s to %s", before, got)
	}
}

func (f fixture) views() {
	f.create("t")
	define := func(v iceberg.View, sql string) *iceberg.View {
		return v.Redefined(iceberg.ViewVersion{Representations: []iceberg.ViewRepresentation{{Type: "sql", SQL: sql, Dialect: "duckdb"}}}, columns, time.Now())
	}
	change := func(want failure.Kind, name string, before, after *iceberg.View) {
		f.t.Helper()
		f.expect(want, f.Commit(f.t.Context(), catalog.Commit{Views: []catalog.ViewChange{{View: ident(name), Before: before, After: after}}}))
	}
	first := define(iceberg.View{UUID: uuid.NewString(), FormatVersion: 1, Location: storage.Join(f.Warehouse(), "v")}, "SELECT 1")
	second := define(*first, "SELECT 2")
	change(failure.Conflict, "t", nil, first)
	change(succeeds, "v", nil, first)
	f.changeTables(failure.Conflict, f.creation("v"))
	change(succeeds, "v", first, second)
	change(failure.Conflict, "v", first, define(*first, "SELECT 3"))
	got, err := f.connect().LoadView(f.t.Context(), ident("v"))
	if f.expect(succeeds, err); got.Current().Representations[0].SQL != "SELECT 2" {
		f.t.Errorf("got the definition %v", got.Current())
	}
	f.wantListing(catalog.Object{Ident: ident("t")}, catalog.Object{Ident: ident("v"), View: true})
	change(succeeds, "v", second, nil)
	f.wantListing(catalog.Object{Ident: ident("t")})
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
