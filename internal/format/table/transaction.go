package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage/cache"
)

// Transaction is a view of a catalog that stays as first seen, with changes
// staged on top that one catalog commit makes. It is not safe for concurrent use.
type Transaction struct {
	catalog catalog.Catalog
	service catalog.Service // the same, if it is one
	name    string          // the catalog's, for messages
	cache   *cache.Cache
	view    *view

	isolation      Isolation
	readsElsewhere bool
	levels         map[bool]bool // whether its writes ask for serializable isolation, by their tables' properties

	tables     []*pending
	views      map[catalog.Ident]*catalog.ViewChange
	listings   map[string][]catalog.Object
	glances    []func(context.Context) (changed string, err error) // compare other reads than tables' with the present
	namespaces []string                                            // as stored
	changes    []catalog.NamespaceChange

	spellings map[string]spellings
	absent    map[catalog.Ident]error // why a name is not worth asking a service for
	stuck     bool                    // a service has refused a change, though nothing that it rests on has moved

	dataFiles, metadataFiles writtenFiles
	backdated                time.Time
}

// operation works out the updates of one statement. It is run again whenever the table has moved on.
type operation func(context.Context, *Table) ([]iceberg.Update, error)

// pending is a table that the transaction has seen.
type pending struct {
	storedAs, id   catalog.Ident
	isNew          bool
	dropped        bool
	purged         bool
	provisional    string // the first metadata file of a table that a service made ahead of the commit
	register       string
	base           *Table // with no metadata for a new table; nil for one that could not be read
	current        *Table
	operations     []operation
	updates        []iceberg.Update
	read           map[string]bool // the branches and tags on whose rows the transaction rests
	readProperties bool
	movesCursor    bool
	loads          []catalog.Load
	cloned         []int64 // the snapshots that must not expire before the commit
}

func (p *pending) changed() bool {
	if p.isNew {
		return !p.dropped
	}
	return p.dropped || p.provisional != "" || p.id != p.storedAs || len(p.updates) > 0
}

// Begin starts a transaction on the catalog that users know by name.
func Begin(c catalog.Catalog, name string, files *cache.Cache) *Transaction {
	service, _ := c.(catalog.Service)
	return &Transaction{
		catalog: c, service: service, name: name, cache: files, view: &view{catalog: c}, levels: map[bool]bool{}, views: map[catalog.Ident]*catalog.ViewChange{},
		listings: map[string][]catalog.Object{}, spellings: map[string]spellings{}, absent: map[catalog.Ident]error{},
	}
}

// Changed reports whether there is anything to commit.
func (tx *Transaction) Changed() bool {
	return len(tx.changes) > 0 || len(tx.viewChanges()) > 0 || slices.ContainsFunc(tx.tables, (*pending).changed)
}

// HasChanged reports whether it would change the table that had a name when the transaction began.
func (tx *Transaction) HasChanged(id catalog.Ident) bool {
	return slices.ContainsFunc(tx.tables, func(p *pending) bool { return p.storedAs == id && p.changed() })
}

// Aside runs a function whose reads of names and views the commit does not rest on.
func (tx *Transaction) Aside(read func()) {
	glances, views := len(tx.glances), maps.Clone(tx.views)
	read()
	tx.glances, tx.views = tx.glances[:glances], views
}

func (tx *Transaction) display(id catalog.Ident) string {
	if id == (catalog.Ident{}) { // The catalog stands in for one table, and has its name.
		return tx.name
	}
	return id.In(tx.name)
}

// List returns those of a namespace's tables and views that the user may see, in order.
func (tx *Transaction) List(ctx context.Context, namespace string) ([]catalog.Object, error) {
	if objects, listed := tx.listings[namespace]; listed {
		return objects, nil
	}
	if tx.service != nil && namespace == DefaultNamespace { // No one has named it, so a denial for it should not be logged.
		if exists, err := tx.hasNamespace(ctx, namespace); !exists || err != nil {
			return nil, err
		}
	}
	objects, err := tx.view.reader(ctx).List(ctx, namespace)
	if err != nil && !errors.Is(err, catalog.ErrForbidden) {
		return nil, err
	}
	tx.listings[namespace] = objects
	return objects, nil
}

func (tx *Transaction) enter(ctx context.Context, object catalog.Object) error {
	objects, err := tx.List(ctx, object.Namespace)
	if err != nil {
		return err
	}
	if err := tx.needNamespace(ctx, object.Namespace); err != nil {
		return err
	}
	if i := slices.IndexFunc(objects, func(o catalog.Object) bool { return strings.EqualFold(o.Name, object.Name) }); i >= 0 {
		return failure.Exists.Errorf("%s %s already exists", Noun(objects[i]), tx.display(objects[i].Ident))
	}
	objects = append(slices.Clone(objects), object)
	slices.SortFunc(objects, func(a, b catalog.Object) int { return strings.Compare(a.Name, b.Name) })
	tx.listings[object.Namespace] = objects
	return tx.admit(ctx)
}

// Noun says what an object is.
func Noun(o catalog.Object) string {
	if o.View {
		return "view"
	}
	return "table"
}

func (tx *Transaction) leave(ctx context.Context, id catalog.Ident) error {
	objects, err := tx.List(ctx, id.Namespace)
	tx.listings[id.Namespace] = slices.DeleteFunc(slices.Clone(objects), func(o catalog.Object) bool { return o.Ident == id })
	if tx.absent[id] = failure.NotFound; err != nil {
		return err
	}
	return tx.admit(ctx)
}

// pending returns the table that has a name now, if the transaction has seen it.
func (tx *Transaction) pending(id catalog.Ident) *pending {
	for _, p := range tx.tables {
		if p.id == id && !p.dropped {
			return p
		}
	}
	return nil
}

func (tx *Transaction) find(ctx context.Context, id catalog.Ident) (*pending, error) {
	if p := tx.pending(id); p != nil {
		return p, nil
	}
	t, err := tx.loadStored(ctx, id)
	if err != nil {
		return nil, err
	}
	p := &pending{storedAs: id, id: id, base: t, current: t}
	tx.tables = append(tx.tables, p)
	return p, nil
}

func (tx *Transaction) loadStored(ctx context.Context, id catalog.Ident) (*Table, error) {
	stored, err := tx.view.load(ctx, id)
	return tx.named(id, stored, err)
}

// loadLatest is loadStored, whatever has been committed since the transaction began.
func (tx *Transaction) loadLatest(ctx context.Context, id catalog.Ident) (*Table, error) {
	stored, err := tx.catalog.Load(ctx, id)
	return tx.named(id, stored, err)
}

func (tx *Transaction) named(id catalog.Ident, stored *catalog.Table, err error) (*Table, error) {
	if err != nil {
		return nil, err
	}
	return &Table{Table: *stored, Name: tx.display(id), cache: tx.cache}, nil
}

// Load returns a table with the transaction's own changes.
func (tx *Transaction) Load(ctx context.Context, id catalog.Ident) (*Table, error) {
	p, err := tx.find(ctx, id)
	if err != nil {
		return nil, err
	}
	return p.current, nil
}

func (tx *Transaction) stage(ctx context.Context, id catalog.Ident, op operation) error {
	p, err := tx.find(ctx, id)
	if err != nil {
		return err
	}
	before := p.current
	if err := tx.run(ctx, p, op); err != nil {
		return err
	}
	p.operations = append(p.operations, op)
	if err := tx.admit(ctx); err != nil {
		return err
	}
	return tx.markNewFolders(ctx, id, before, p.current)
}

func (tx *Transaction) run(ctx context.Context, p *pending, op operation) error {
	if p.current.Moved != nil {
		return failure.Invalid.Errorf("table %s still names the lake's former place, and cannot be written", p.current.Name)
	}
	recording := *p.current
	recording.Store = tx.metadataFiles.record(recording.Store)
	updates, err := op(ctx, &recording)
	if err != nil {
		return err
	}
	next := *p.current
	if next.Metadata, err = iceberg.Apply(next.Metadata, "", updates, time.Now()); err != nil {
		return fmt.Errorf("table %s: %w", next.Name, err)
	}
	p.current, p.updates = &next, append(p.updates, numbered(updates, p.base.Metadata, next.Metadata)...)
	return nil
}

// Alter stages updates that were worked out from the table as it is now. They
// conflict with any other commit that changes what they rest on.
func (tx *Transaction) Alter(ctx context.Context, id catalog.Ident, updates ...iceberg.Update) error {
	t, err := tx.Load(ctx, id)
	if err != nil || len(updates) == 0 {
		return err
	}
	requirements := iceberg.RequirementsFor(t.Metadata, updates)
	return tx.stage(ctx, id, func(_ context.Context, now *Table) ([]iceberg.Update, error) {
		if err := iceberg.Check(now.Metadata, requirements); err != nil {
			return nil, fmt.Errorf("conflict on table %s: %w", now.Name, err)
		}
		// The transaction's own snapshots keep their ids when they are replayed on top of another's.
		for _, r := range requirements {
			if ref, ok := r.(iceberg.AssertRef); ok && !slices.Equal(t.ancestorIDs(ref.Ref), now.ancestorIDs(ref.Ref)) {
				return nil, now.conflict("its rows were changed")
			}
		}
		return updates, nil
	})
}

func (t *Table) ancestorIDs(ref string) (ids []int64) {
	for s := range t.Metadata.Ancestry(t.Metadata.Head(ref)) {
		ids = append(ids, s.ID)
	}
	return ids
}

// Drop removes a table from the catalog. Its files stay.
func (tx *Transaction) Drop(ctx context.Context, id catalog.Ident) error {
	p, err := tx.find(ctx, id)
	if failure.Is(err, failure.Corrupt) || failure.Is(err, failure.Unsupported) {
		p, err = &pending{storedAs: id, id: id}, nil
		tx.tables = append(tx.tables, p)
	}
	if err != nil {
		return err
	}
	if p.dropped, p.operations, p.updates, p.loads = true, nil, nil, nil; len(p.read) > 0 && !p.isNew {
		p.operations = []operation{tx.restsOnAll(p)}
	}
	return tx.leave(ctx, id)
}

// LeavePurge says that the files of a table which is about to be dropped go too. A catalog that Purges deletes them.
func (tx *Transaction) LeavePurge(ctx context.Context, id catalog.Ident) error {
	p, err := tx.find(ctx, id)
	if err == nil {
		p.purged = true
	}
	return err
}

// StoredName is the name under which the catalog has a table that the transaction may have renamed.
func (tx *Transaction) StoredName(id catalog.Ident) catalog.Ident {
	if p := tx.pending(id); p != nil {
		return p.storedAs
	}
	return id
}

// Rename gives a table another name. Its files stay where they are.
func (tx *Transaction) Rename(ctx context.Context, from, to catalog.Ident) error {
	p, err := tx.find(ctx, from)
	if err != nil {
		return err
	}
	if err := tx.leave(ctx, from); err != nil {
		return err
	}
	renamed := *p.current
	renamed.Name = tx.display(to)
	p.id, p.current = to, &renamed
	return tx.enter(ctx, catalog.Object{Ident: to})
}

// Register enters a table that exists as files.
func (tx *Transaction) Register(ctx context.Context, id catalog.Ident, t *Table) error {
	entered := *t
	entered.Name = tx.display(id)
	tx.tables = append(tx.tables, &pending{storedAs: id, id: id, isNew: true, register: t.File, base: &entered, current: &entered})
	return tx.enter(ctx, catalog.Object{Ident: id})
}

// LoadView returns a view with the transaction's own changes.
func (tx *Transaction) LoadView(ctx context.Context, id catalog.Ident) (*iceberg.View, error) {
	if change := tx.views[id]; change != nil {
		return change.After, nil
	}
	view, err := tx.view.loadView(ctx, id)
	if err == nil {
		tx.views[id] = &catalog.ViewChange{View: id, Before: view, After: view}
		tx.relyOnView(id, view)
	}
	return view, err
}

// CreateView stages a new view.
func (tx *Transaction) CreateView(ctx context.Context, id catalog.Ident, view *iceberg.View) error {
	if tx.views[id] == nil {
		tx.views[id] = &catalog.ViewChange{View: id}
	}
	tx.views[id].After = view
	return tx.enter(ctx, catalog.Object{Ident: id, View: true})
}

// DropView removes a view from the catalog.
func (tx *Transaction) DropView(ctx context.Context, id catalog.Ident) error {
	if _, err := tx.LoadView(ctx, id); failure.Is(err, failure.Corrupt) {
		tx.views[id] = &catalog.ViewChange{View: id, Before: &iceberg.View{}}
	} else if err != nil {
		return err
	}
	tx.views[id].After = nil
	return tx.leave(ctx, id)
}

func (tx *Transaction) viewChanges() (changes []catalog.ViewChange) {
	for change := range maps.Values(tx.views) {
		if change.Before != change.After {
			changes = append(changes, *change)
		}
	}
	return changes
}

// Sets reports whether the transaction has made a table that it has loaded, or has changed one of its properties.
func (tx *Transaction) Sets(id catalog.Ident, property string) bool {
	p := tx.pending(id)
	return p.isNew || p.base.Metadata.Properties[property] != p.current.Metadata.Properties[property]
}
