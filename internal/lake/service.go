package lake

import (
	"errors"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/syntax"
)

// Listing a catalog behind an API is slow, and its user may not be allowed to. So there a name is
// asked for as it is spelled.

// IsService reports whether the catalog is behind an API.
func (l *Lake) IsService() bool {
	_, is := l.catalog.(catalog.Service)
	return is
}

// spelledAt returns what a name means on a service if it is spelled exactly. Its lake is nil for any other catalog.
func (r *Resolver) spelledAt(name syntax.Name, base Place) (*Lake, catalog.Ident) {
	l, namespace, qualifier := base.Lake, base.Namespace, name.Qualifier()
	if len(qualifier) > 0 {
		switch named := r.Lakes.Named(qualifier[0]); {
		case named != nil && len(qualifier) > 1:
			l, namespace = named, qualifier[1:].String()
		case named != nil && named != base.Lake: // A schema of the current catalog would come first.
			if p, exists, _ := r.Locate(qualifier, base); exists {
				l, namespace = p.Lake, p.Namespace
			}
		default:
			namespace = qualifier.String()
		}
	}
	if l == nil || !l.IsService() {
		return nil, catalog.Ident{}
	}
	return l, catalog.Ident{Namespace: namespace, Name: name.Last()}
}

// askService returns nil unless a service has something of exactly this name.
func (r *Resolver) askService(name syntax.Name, base Place) (*Object, error) {
	l, id := r.spelledAt(name, base)
	if l == nil || namesFile(name) || r.neighbours.MayHave(r.Ctx, name) { // The service's log would show a load of it, or a denial.
		return nil, nil
	}
	found, err := r.Tx.of(l).Probe(r.Ctx, id)
	if found == nil {
		return nil, err
	}
	return &Object{Object: *found, Lake: l}, nil
}

// namesFile is true of 'day.csv', and of day.csv if there is such a file. A listing still finds a table of that name.
func namesFile(name syntax.Name) bool {
	return FormatOf(name.String()) != "" && (len(name) == 1 || IsPath(name.String()))
}

// AskAhead asks for all of a query's tables at once, which askService would do with a round trip for each.
func (r *Resolver) AskAhead(names []syntax.Name, base Place) error {
	if len(names) < 2 {
		return nil
	}
	byLake := map[*Lake][]catalog.Ident{}
	for _, name := range names {
		if l, id := r.spelledAt(name, base); l != nil && !namesFile(name) && (len(name) > 1 || !r.neighbours.IsTemporary(name[0])) && !r.neighbours.MayHave(r.Ctx, name) {
			byLake[l] = append(byLake[l], id)
		}
	}
	for l, ids := range byLake {
		if err := r.Tx.of(l).ProbeAll(r.Ctx, ids); err != nil {
			return err
		}
	}
	return nil
}

// Forbidden returns a service's or a host's refusal, if that is why a name was not found.
func (r *Resolver) Forbidden(name syntax.Name, base Place) error {
	if r.Lakes.Host != nil {
		return r.hostRefusal(name, base)
	}
	if l, id := r.spelledAt(name, base); l != nil {
		return r.Tx.of(l).Forbidden(id)
	}
	return nil
}

// namespacesLike lists at least those of a lake's namespaces that differ from name only in case.
func (r *Resolver) namespacesLike(l *Lake, name string) ([]string, error) {
	if !l.IsService() {
		return r.Tx.In(l).Namespaces(r.Ctx)
	}
	names, err := r.Tx.of(l).NamespacesLike(r.Ctx, name)
	if !errors.Is(err, catalog.ErrForbidden) {
		return names, err
	}
	// The service may let a user load tables in a namespace that it will not show them, so the name is assumed to exist.
	if first, _, _ := strings.Cut(name, "."); r.Lakes.Named(first) == nil && !r.neighbours.MayHave(r.Ctx, syntax.Name{first, ""}) {
		names = append(names, name)
	}
	return names, nil
}
