package engine

import (
	"cmp"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/table"
)

// schemaNamed finds the schema that a whole name means. Its lake is nil if it is DuckDB's.
func (st *statement) schemaNamed(name syntax.Name) (p place, exists bool, err error) {
	l := st.place.lake
	if len(name) > 1 {
		if named := st.engine.lake(name[0]); named != nil {
			l, name = named, name[1:]
		} else if own, err := st.ownSchema(name[:1]); err == nil && strings.EqualFold(own.catalog, name[0]) {
			l = nil
		}
	}
	if l == nil {
		return place{}, false, nil
	}
	return st.findNamespace(l, name.String())
}

func (st *statement) createSchema(s *syntax.CreateSchema) (*Result, error) {
	p, exists, err := st.schemaNamed(s.Name)
	switch {
	case err != nil:
		return nil, err
	case p.lake == nil:
		return st.passThrough()
	case (exists || st.taken) && s.IfNotExists && p.namespace != table.DefaultNamespace:
		return noResult, nil
	case exists && !s.IfNotExists && !s.Replace:
		return nil, failure.Exists.Errorf("schema %s already exists", p.name())
	case !mirrored(p.namespace):
		return nil, failure.Invalid.Errorf("the name %s is reserved", p.namespace)
	}
	properties, err := st.properties(s.Properties)
	if err != nil {
		return nil, err
	}
	if location, given := properties["location"]; given {
		properties["location"] = absolute(location)
	}
	tx, err := st.changeIn(p.lake)
	if err != nil {
		return nil, err
	}
	if !exists {
		return noResult, cmp.Or(checkName("schema", p.namespace), tx.CreateNamespace(st.ctx, p.namespace, properties))
	}
	if objects, err := tx.List(st.ctx, p.namespace); s.Replace && (len(objects) > 0 || err != nil) {
		return nil, cmp.Or(err, failure.Invalid.Errorf("schema %s cannot be replaced: it is not empty", p.name()))
	}
	return noResult, tx.AlterNamespace(st.ctx, p.namespace, properties, nil)
}

// checkName holds names to what the catalog's columns take.
func checkName(what, name string) error {
	const maxLength = 255
	if name == "" || len([]rune(name)) > maxLength {
		return failure.Invalid.Errorf("the name of a %s has 1 to %d characters", what, maxLength)
	}
	return nil
}

func (st *statement) dropSchema(s *syntax.DropSchema) (*Result, error) {
	p, exists, err := st.schemaNamed(s.Name)
	switch {
	case err != nil:
		return nil, err
	case p.lake == nil:
		return st.passThrough()
	case !exists && s.IfExists:
		return noResult, nil
	case !exists:
		return nil, st.noSuchSchema(p)
	}
	tx, err := st.changeIn(p.lake)
	if err != nil {
		return nil, err
	}
	objects, err := tx.List(st.ctx, p.namespace)
	if err == nil && len(objects) > 0 && !s.Cascade {
		err = failure.Invalid.Errorf("schema %s is not empty: it has the %s %s; add CASCADE to drop all that it holds", p.name(), table.Noun(objects[0]), objects[0].Name)
	}
	if err == nil { // It is staged first, since some catalogs drop several tables at once only along with their schema.
		err = tx.DropNamespace(st.ctx, p.namespace)
	}
	for i := 0; i < len(objects) && err == nil; i++ {
		err = st.drop(&object{Object: objects[i], lake: p.lake}, &syntax.DropTable{View: objects[i].View})
	}
	return noResult, err
}

func (st *statement) properties(options []syntax.Option) (iceberg.Properties, error) {
	properties := iceberg.Properties{}
	for _, option := range options {
		if len(option.Value) == 0 {
			return nil, failure.Syntax.Errorf("the property %s has no value", option.Name)
		}
		value, err := st.constant(option.Value)
		if err != nil {
			return nil, err
		}
		properties[option.Name] = value
	}
	return properties, nil
}

func (st *statement) drop(o *object, s *syntax.DropTable) error {
	switch {
	case o.ref != "":
		return failure.Invalid.Errorf("a branch or tag is dropped with ALTER TABLE %s DROP BRANCH or DROP TAG", o.Name)
	case o.View != s.View:
		return failure.Invalid.Errorf("%s is a %s; use DROP %s", o, table.Noun(o.Object), strings.ToUpper(table.Noun(o.Object)))
	case st.explain != nil:
		return errNoPlan
	}
	if s.Purge && !o.View {
		if err := st.purgeAfterCommit(o); err != nil {
			return err
		}
	}
	tx, err := st.changeIn(o.lake)
	if err != nil {
		return err
	} else if o.View {
		return tx.DropView(st.ctx, o.Ident)
	}
	return tx.Drop(st.ctx, o.Ident)
}
