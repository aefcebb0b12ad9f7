package lake

import (
	"context"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/routing"
	"github.com/eider-lake/eider/internal/syntax"
)

// Host is a server, as the session of one of its users, a guest, sees it. As a catalog it shows and changes only what the user's grants allow.
type Host interface {
	catalog.Catalog
	catalog.Creator
	catalog.VolumeKeeper
	catalog.Books
	access.Administration
	// AuthorOf returns who wrote a view of any kind.
	AuthorOf(ctx context.Context, id catalog.Ident, view *iceberg.View) (access.Maker, error)
	// MakerOfTable returns who made a materialized view.
	MakerOfTable(ctx context.Context, id catalog.Ident, m *iceberg.Metadata) (access.Maker, error)
	// User is the guest, as of the statement that is running.
	User() *access.Principal
	// Refusal is nil if the user may know that no table or view has the name.
	Refusal(ctx context.Context, id catalog.Ident) error
	// Maker returns the host with whose rights a view is read, or nil unless it is a secure one.
	Maker(ctx context.Context, id catalog.Ident, view *iceberg.View) (Host, error)
	// Unbound returns the host through which a policy reads its own tables.
	Unbound() Host
	// MayRead refuses the files that the user may not name.
	MayRead(ctx context.Context, pattern string) error
	// Files is a store of those that it may.
	Files() storage.Store
}

// ErrNoFiles refuses a guest what a path leads to.
var ErrNoFiles = failure.Denied.Errorf("a session over the network reaches tables by their names, and files only in an external volume that is granted; load your own with COPY … FROM STDIN, or psql's \\copy")

// ForGuest returns a set whose one lake, which is yet to be added, is the host's. It has none of this set's secrets.
func (s *Set) ForGuest(h Host) (*Set, *Lake) {
	guest := &Set{Router: routing.New(), Store: h.Files(), Cache: s.Cache, Host: h, config: s.config}
	return guest, &Lake{Name: DefaultName, Traits: icebergformat.Traits, Volumes: h, catalog: h, stored: h, movable: stationary{}}
}

// Through returns a resolver that finds names through another host, in the same transaction.
func (r *Resolver) Through(h Host) *Resolver {
	set, own := r.Lakes.ForGuest(h)
	set.Add(own)
	return &Resolver{Ctx: r.Ctx, Lakes: set, Tx: r.Tx, Place: own.Place(r.Place.Namespace), neighbours: r.neighbours}
}

// HasChanged reports whether the transaction has changed a table of the engine's own lake.
func (t *Transaction) HasChanged(id catalog.Ident) bool { return t.of(t.set.Own()).HasChanged(id) }

// Listing runs a function that lists the catalog. As in PostgreSQL, a guest's commit does not rest on that: its tools list at every step.
func (r *Resolver) Listing(list func()) {
	if r.Lakes.Host == nil {
		list()
		return
	}
	r.Tx.of(r.Lakes.Own()).Aside(list)
}

// RefuseBound refuses a table on which a policy binds the user, for all but a plain read or an insert.
func RefuseBound(t *table.Table) error {
	if rules := t.Rules(); rules != nil && rules[0].Inherited {
		return failure.Denied.Errorf("%s has rows of a table that is under the %s %s; an administrator can open it by putting that policy on it too",
			t.Name, access.PolicyNoun(rules[0].Masks), syntax.QuoteName(rules[0].Name))
	} else if rules != nil {
		return failure.Denied.Errorf("table %s is under the %s %s, which allows nothing but a plain query or an insert, whatever is granted", t.Name, access.PolicyNoun(rules[0].Masks), syntax.QuoteName(rules[0].Name))
	}
	return nil
}

// hostRefusal returns the host's, if that is why a name was not found.
func (r *Resolver) hostRefusal(name syntax.Name, base Place) error {
	id, qualifier := catalog.Ident{Namespace: base.Namespace, Name: name.Last()}, name.Qualifier()
	if len(qualifier) > 1 && r.Lakes.Named(qualifier[0]) != nil {
		qualifier = qualifier[1:]
	}
	if p, exists, _ := r.Locate(name.Qualifier(), base); exists && p.Lake != nil {
		id.Namespace = p.Namespace
	} else if len(qualifier) > 0 {
		id.Namespace = qualifier.String()
	}
	return r.Lakes.Host.Refusal(r.Ctx, id)
}
