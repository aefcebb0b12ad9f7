package lake

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// Resolver finds what one statement's names mean in the lakes.
type Resolver struct {
	Ctx   context.Context
	Lakes *Set
	Tx    *Transaction
	Place Place // where a bare name is looked for
	// ListsRows says that a listing becomes a query's rows, on which the commit then rests.
	ListsRows bool

	neighbours Neighbours
	missed     []syntax.Name // that no lake has
}

// Neighbours are the tables that a session has outside the lakes.
type Neighbours interface {
	// IsTemporary reports whether a temporary table or view hides a name.
	IsTemporary(name string) bool
	// MayHave reports whether a name could be that of one, or starts with one of their databases or schemas.
	MayHave(ctx context.Context, name syntax.Name) bool
	// Names lists those that a bare name can reach.
	Names(ctx context.Context) []string
}

// Resolver starts a statement's search for names.
func (t *Transaction) Resolver(ctx context.Context, from Place, n Neighbours) *Resolver {
	return &Resolver{Ctx: ctx, Lakes: t.set, Tx: t, Place: from, neighbours: n}
}

// Place is a schema: a lake's namespace, or one of DuckDB's own if Lake is nil.
type Place struct {
	Lake               *Lake
	Catalog, Namespace string
}

// Name is the catalog and the namespace.
func (p Place) Name() syntax.Name { return syntax.Name{p.Catalog, p.Namespace} }

func (p Place) String() string { return catalog.Ident{Namespace: p.Namespace}.In(p.Catalog) }

// Place is one of the lake's namespaces, which need not exist.
func (l *Lake) Place(namespace string) Place { return Place{l, l.Name, namespace} }

// CurrentLake is the session's, or the engine's own while the session is in a database of DuckDB's.
func (r *Resolver) CurrentLake() *Lake { return cmp.Or(r.Place.Lake, r.Lakes.Own()) }

// match finds a name whatever its case, preferring the exact spelling. It returns -1 for none.
func match[T any](items []T, nameOf func(T) string, name string) (index, variants int) {
	index = -1
	for i, item := range items {
		if candidate := nameOf(item); strings.EqualFold(candidate, name) {
			if variants++; index < 0 || candidate == name {
				index = i
			}
		}
	}
	return index, variants
}

// FindNamespace finds one whatever its case.
func (r *Resolver) FindNamespace(l *Lake, name string) (p Place, exists bool, err error) {
	names, err := r.namespacesLike(l, name)
	i, _ := match(names, func(name string) string { return name }, name)
	if i >= 0 {
		name = names[i]
	}
	return l.Place(name), i >= 0, err
}

// Locate finds the schema that qualifies a name, seen from base. Its lake is nil if no lake is meant.
func (r *Resolver) Locate(qualifier syntax.Name, base Place) (p Place, exists bool, err error) {
	if len(qualifier) == 0 {
		return base, true, nil
	}
	named := r.Lakes.Named(qualifier[0])
	if named != nil && len(qualifier) > 1 {
		return r.FindNamespace(named, qualifier[1:].String())
	}
	if base.Lake != nil {
		if p, exists, err = r.FindNamespace(base.Lake, qualifier.String()); exists || err != nil {
			return p, exists, err
		}
	}
	switch named {
	case nil:
		return Place{}, false, nil
	case base.Lake:
		return base, true, nil
	}
	return r.FindNamespace(named, named.Home())
}

// Object is a table or view of a lake.
type Object struct {
	catalog.Object
	Lake *Lake
	Ref  string // the branch or tag of t.branch_b or t.tag_v
	Part string // what follows the $ of a metadata table
}

// Object names a table or view of the lake, which need not exist.
func (l *Lake) Object(namespace, name string) *Object {
	return &Object{Object: catalog.Object{Ident: catalog.Ident{Namespace: namespace, Name: name}}, Lake: l}
}

// FullName is the catalog, the namespace and the object's own name.
func (o *Object) FullName() syntax.Name { return syntax.Name{o.Lake.Name, o.Namespace, o.Name} }

func (o *Object) String() string { return o.In(o.Lake.Name) }

// Lookup returns nil if the name is not that of something in a lake.
func (r *Resolver) Lookup(name syntax.Name, base Place) (*Object, error) {
	if len(name) == 1 && r.neighbours.IsTemporary(name[0]) {
		return nil, nil
	}
	return r.LookupInLakes(name, base)
}

// metadataParts are what can follow the $ in the name of a metadata table.
var metadataParts = []string{"properties", "snapshots", "history", "refs", "metadata_log_entries", "manifests", "files", "partitions", "loads"}

// LookupInLakes is Lookup, with no temporary table to hide a name.
func (r *Resolver) LookupInLakes(name syntax.Name, base Place) (*Object, error) {
	o, err := r.find(name, base)
	if o == nil {
		r.missed = append(r.missed, name)
	}
	return o, err
}

func (r *Resolver) find(name syntax.Name, base Place) (*Object, error) {
	if o, err := r.LookupExactly(name, base); o != nil || err != nil {
		return o, err
	}
	last := name.Last()
	if i := strings.LastIndexByte(last, '$'); i > 0 && slices.Contains(metadataParts, strings.ToLower(last[i+1:])) {
		o, err := r.LookupExactly(append(name.Qualifier(), last[:i]), base)
		if o != nil {
			o.Part = strings.ToLower(last[i+1:])
		}
		return o, err
	}
	if kind, ref, _ := strings.Cut(last, "_"); len(name) > 1 && ref != "" && (strings.EqualFold(kind, "branch") || strings.EqualFold(kind, "tag")) {
		o, err := r.LookupExactly(name.Qualifier(), base)
		if o != nil {
			o.Ref = ref
		}
		return o, err
	}
	return r.dottedMetadataTable(name, base)
}

// dottedMetadataTable reads Spark's t.snapshots as "t$snapshots", unless t is a schema.
func (r *Resolver) dottedMetadataTable(name syntax.Name, base Place) (*Object, error) {
	part := strings.ToLower(name.Last())
	if len(name) < 2 || !slices.Contains(metadataParts, part) || r.neighbours.MayHave(r.Ctx, name) {
		return nil, nil
	}
	if _, isSchema, err := r.Locate(name.Qualifier(), base); isSchema || err != nil {
		return nil, err
	}
	o, err := r.LookupExactly(name.Qualifier(), base)
	if o != nil {
		o.Part = part
	}
	return o, err
}

// LookupExactly is LookupInLakes for a table or view itself, and not its branch or metadata table.
func (r *Resolver) LookupExactly(name syntax.Name, base Place) (*Object, error) {
	if o, err := r.askService(name, base); o != nil || err != nil {
		return o, err
	}
	p, exists, err := r.Locate(name.Qualifier(), base)
	if p.Lake == nil || !exists || err != nil {
		return nil, err
	}
	objects, err := r.Tx.In(p.Lake).List(r.Ctx, p.Namespace)
	i, variants := match(objects, func(o catalog.Object) string { return o.Name }, name.Last())
	if i < 0 || err != nil {
		return nil, err
	}
	if variants > 1 && objects[i].Name != name.Last() {
		return nil, failure.Invalid.Errorf("%s has %d tables whose names differ from %s only in case; spell one exactly", p, variants, name.Last())
	}
	return &Object{Object: objects[i], Lake: p.Lake}, nil
}

// Need is Lookup, for a name that must be a lake's.
func (r *Resolver) Need(name syntax.Name) (*Object, error) {
	o, err := r.Lookup(name, r.Place)
	if o == nil && err == nil {
		err = r.NoSuchTable(name)
	}
	return o, err
}

// AllObjects lists the tables and views of every lake.
func (r *Resolver) AllObjects() (all []*Object, err error) {
	for _, l := range r.Lakes.All() {
		objects, err := r.AllObjectsIn(l)
		if all = append(all, objects...); err != nil {
			return all, err
		}
	}
	return all, nil
}

// AllObjectsIn lists those of one.
func (r *Resolver) AllObjectsIn(l *Lake) ([]*Object, error) {
	namespaces, err := r.Tx.In(l).Namespaces(r.Ctx)
	if err != nil {
		return nil, err
	}
	return r.objectsIn(l, namespaces)
}

func (r *Resolver) objectsIn(l *Lake, namespaces []string) (all []*Object, err error) {
	for _, namespace := range namespaces {
		objects, err := r.Tx.In(l).List(r.Ctx, namespace)
		if err == nil && r.ListsRows && l.duckLake == nil {
			err = r.Tx.of(l).RelyOnNames(r.Ctx, namespace)
		}
		if err != nil {
			return all, err
		}
		for _, o := range objects {
			all = append(all, &Object{Object: o, Lake: l})
		}
	}
	return all, nil
}

// CheckName holds names to what the catalog's columns take.
func CheckName(what, name string) error {
	const maxLength = 255
	if name == "" || len([]rune(name)) > maxLength {
		return failure.Invalid.Errorf("the name of a %s has 1 to %d characters", what, maxLength)
	}
	return nil
}
