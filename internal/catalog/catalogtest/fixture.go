package catalogtest

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// fixture is a client of a catalog, and the name of a namespace that no one else uses.
type fixture struct {
	t *testing.T
	catalog.Catalog
	connect   func() catalog.Catalog
	can       catalog.Abilities
	namespace string
}

const succeeds failure.Kind = ""

// ifAble is how a change ends on a catalog that may lack an ability.
func ifAble(able bool, want failure.Kind) failure.Kind {
	if able {
		return want
	}
	return failure.Unsupported
}

var columns = []iceberg.Field{{ID: 1, Name: "id", Type: iceberg.Type{Kind: iceberg.Long}}}

func (f fixture) ident(name string) catalog.Ident {
	return catalog.Ident{Namespace: f.namespace, Name: name}
}

func (f fixture) expect(want failure.Kind, err error) {
	f.t.Helper()
	if (err != nil || want != succeeds) && !failure.Is(err, want) {
		f.t.Fatalf("got the error %v, want the kind %q", err, want)
	}
}

func (f fixture) changeNamespace(want failure.Kind, change catalog.NamespaceChange) {
	f.t.Helper()
	change.Name = cmp.Or(change.Name, f.namespace)
	f.expect(want, f.Commit(f.t.Context(), catalog.Commit{Namespaces: []catalog.NamespaceChange{change}}))
}

func (f fixture) changeTables(want failure.Kind, changes ...catalog.Change) {
	f.t.Helper()
	f.expect(want, f.Commit(f.t.Context(), catalog.Commit{Tables: changes}))
}

// folder is a place for a new table or view.
func (f fixture) folder() string {
	properties, _ := f.NamespaceProperties(f.t.Context(), f.namespace)
	return storage.Join(cmp.Or(properties["location"], f.Warehouse(), f.t.TempDir()), uuid.NewString())
}

func (f fixture) creation(name, tableUUID, location string) catalog.Change {
	return catalog.Change{Table: f.ident(name), Requirements: []iceberg.Requirement{iceberg.AssertCreate{}}, Updates: []iceberg.Update{
		iceberg.AssignUUID{UUID: tableUUID}, iceberg.UpgradeFormatVersion{Version: 2}, iceberg.SetLocation{Location: location},
		iceberg.AddSchema{Schema: &iceberg.Schema{Fields: columns}}, iceberg.SetCurrentSchema{ID: iceberg.LastAdded},
		iceberg.AddSpec{Spec: &iceberg.Spec{Fields: []iceberg.PartitionField{}}}, iceberg.SetDefaultSpec{ID: iceberg.LastAdded},
		iceberg.AddSortOrder{Order: &iceberg.SortOrder{Fields: []iceberg.SortField{}}}, iceberg.SetDefaultSortOrder{ID: iceberg.LastAdded},
	}}
}

func (f fixture) newTable(name string) catalog.Change {
	return f.creation(name, uuid.NewString(), f.folder())
}

// makeTable makes a table as a transaction does.
func (f fixture) makeTable(want failure.Kind, name string) {
	f.t.Helper()
	change := f.newTable(name)
	if creator, creates := f.Catalog.(catalog.Creator); creates {
		draft, err := iceberg.Apply(nil, "", change.Updates, time.Now())
		if f.expect(succeeds, err); f.can.ChoosesLocation {
			draft.Location = ""
		}
		made, staged, err := creator.Create(f.t.Context(), change.Table, draft)
		if err != nil || !staged {
			f.expect(want, catalog.AsConflict(err))
			return
		}
		change = f.creation(name, made.Metadata.UUID, made.Metadata.Location)
	}
	f.changeTables(want, change)
}

func (f fixture) create(names ...string) {
	f.t.Helper()
	f.changeNamespace(succeeds, catalog.NamespaceChange{Create: true, Implicit: true})
	for _, name := range names {
		f.makeTable(succeeds, name)
	}
}

func (f fixture) drop(name string) catalog.Change {
	return catalog.Change{Table: f.ident(name), Drop: true}
}

func (f fixture) rename(from, to string) catalog.Change {
	return catalog.Change{Table: f.ident(from), RenameTo: new(f.ident(to))}
}

// load looks through a new client, which has nothing cached.
func (f fixture) load(name string) *catalog.Table {
	f.t.Helper()
	t, err := f.connect().Load(f.t.Context(), f.ident(name))
	f.expect(succeeds, err)
	return t
}

// addition adds a column, and so conflicts with any other that was worked out from the same state.
func (f fixture) addition(table, column string) catalog.Change {
	m := f.load(table).Metadata
	fields := append(slices.Clip(m.CurrentSchema().Fields), iceberg.Field{ID: m.LastColumnID + 1, Name: column, Type: columns[0].Type})
	updates := []iceberg.Update{iceberg.AddSchema{Schema: &iceberg.Schema{ID: len(m.Schemas), Fields: fields}}, iceberg.SetCurrentSchema{ID: iceberg.LastAdded}}
	return catalog.Change{Table: f.ident(table), Requirements: iceberg.RequirementsFor(m, updates), Updates: updates}
}

func (f fixture) wantTables(names ...string) {
	f.t.Helper()
	var want []catalog.Object
	for _, name := range names {
		want = append(want, catalog.Object{Ident: f.ident(name)})
	}
	f.wantListing(want...)
}

func (f fixture) wantListing(want ...catalog.Object) {
	f.t.Helper()
	got, err := f.List(f.t.Context(), f.namespace)
	if f.expect(succeeds, err); !slices.Equal(got, want) {
		f.t.Fatalf("got the listing %v, want %v", got, want)
	}
}

func (f fixture) wantNamespace(name string, listed bool) {
	f.t.Helper()
	names, err := f.Namespaces(f.t.Context())
	if f.expect(succeeds, err); slices.Contains(names, name) != listed || !slices.IsSorted(names) {
		f.t.Fatalf("got the namespaces %v; want them sorted, and %s among them: %t", names, name, listed)
	}
}
