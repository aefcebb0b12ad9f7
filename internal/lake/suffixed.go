package lake

import (
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// Suffixed lists those of a schema's views that stand for something else, by the end of their names.
func (r *Resolver) Suffixed(p Place, suffix string) (found []*Object, err error) {
	if keeps, err := r.KeepsMacros(p.Lake); !keeps {
		return nil, err
	}
	objects, err := r.Tx.of(p.Lake).List(r.Ctx, p.Namespace)
	for _, o := range objects {
		if o.View && strings.HasSuffix(o.Name, suffix) {
			found = append(found, &Object{Object: o, Lake: p.Lake})
		}
	}
	return found, err
}

// FindSuffixed returns nil unless a lake has such a view for the name.
func (r *Resolver) FindSuffixed(name syntax.Name, base Place, suffix string) (*Object, error) {
	p, exists, err := r.Locate(name.Qualifier(), base)
	if !exists || err != nil {
		return nil, err
	}
	found, err := r.Suffixed(p, suffix)
	if i, _ := match(found, func(o *Object) string { return o.Name }, name.Last()+suffix); i >= 0 {
		return found[i], nil
	}
	return nil, err
}

// KeepsMacros reports whether a lake, which may be nil, can store macros.
func (r *Resolver) KeepsMacros(l *Lake) (bool, error) {
	if l == nil || l.duckLake != nil {
		return false, nil
	}
	can, err := r.Tx.of(l).Abilities(r.Ctx)
	return can.Views && err == nil, err
}

// MacroSuffix ends the name of the view that a macro is stored as.
const MacroSuffix = icebergformat.MacroSuffix

// MacroName is the name of the macro that a view stands for.
func MacroName(o *Object) string {
	return catalog.Ident{Namespace: o.Namespace, Name: strings.TrimSuffix(o.Name, MacroSuffix)}.In(o.Lake.Name)
}

// MacrosIn lists the macros of a schema.
func (r *Resolver) MacrosIn(p Place) ([]*Object, error) { return r.Suffixed(p, MacroSuffix) }

// StoredMacro returns nil unless a lake has a macro of the name.
func (r *Resolver) StoredMacro(name syntax.Name, base Place) (*Object, error) {
	return r.FindSuffixed(name, base, MacroSuffix)
}
