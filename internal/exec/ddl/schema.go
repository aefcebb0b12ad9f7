package ddl

import (
	"cmp"
	"slices"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// RunOnSchema runs CREATE SCHEMA and DROP SCHEMA, whose schema may be a lake's, or DuckDB's own.
func RunOnSchema(st *query.Statement, parsed syntax.Statement, name syntax.Name) (*query.Result, error) {
	p, exists, err := st.SchemaNamed(name)
	switch {
	case err != nil:
		return nil, err
	case p.Lake == nil:
		return st.PassThrough()
	}
	if s, drops := parsed.(*syntax.DropSchema); drops {
		return query.NoResult, dropSchema(st, p, exists, s)
	}
	return query.NoResult, createSchema(st, p, exists, parsed.(*syntax.CreateSchema))
}

func createSchema(st *query.Statement, p lake.Place, exists bool, s *syntax.CreateSchema) error {
	switch {
	case (exists || st.Taken) && s.IfNotExists && p.Namespace != table.DefaultNamespace:
		return nil
	case exists && !s.IfNotExists && !s.Replace:
		return failure.Exists.Errorf("schema %s already exists", p)
	case query.IsReserved(p.Namespace):
		return failure.Invalid.Errorf("the name %s is reserved", p.Namespace)
	}
	properties, err := properties(st, s.Properties)
	if err != nil {
		return err
	}
	if location, given := properties["location"]; given {
		properties["location"] = lake.Absolute(location)
	}
	tx, err := write.ChangeIn(st, p.Lake)
	if err != nil {
		return err
	}
	if s.Clone != nil {
		return cloneSchema(st, p, exists, s)
	} else if !exists {
		return cmp.Or(lake.CheckName("schema", p.Namespace), tx.CreateNamespace(st.Ctx, p.Namespace, properties))
	}
	if objects, err := tx.List(st.Ctx, p.Namespace); s.Replace && (len(objects) > 0 || err != nil) {
		return cmp.Or(err, failure.Invalid.Errorf("schema %s cannot be replaced: it is not empty", p))
	}
	return tx.AlterNamespace(st.Ctx, p.Namespace, properties, nil)
}

func dropSchema(st *query.Statement, p lake.Place, exists bool, s *syntax.DropSchema) error {
	switch {
	case !exists && s.IfExists:
		return nil
	case !exists:
		return st.NoSuchSchema(p)
	}
	tx, err := write.ChangeIn(st, p.Lake)
	if err != nil {
		return err
	}
	objects, errObjects := tx.List(st.Ctx, p.Namespace)
	macros, err := st.MacrosIn(p)
	var jobs []*lake.Object
	for _, kind := range syntax.Jobs {
		found, errJobs := st.Suffixed(p, syntax.Suffix(kind))
		jobs, err = append(jobs, found...), cmp.Or(err, errJobs)
	}
	for _, o := range slices.Concat(macros, jobs) {
		objects = append(slices.Clip(objects), o.Object)
	}
	if err = cmp.Or(errObjects, err, st.OnMainOnly("DROP")); err == nil && len(objects) > 0 && !s.Cascade {
		held := table.Noun(objects[0]) + " " + syntax.QuoteName(objects[0].Name)
		if len(macros) > 0 && objects[0] == macros[0].Object {
			held = "macro " + lake.MacroName(macros[0])
		} else if len(jobs) == len(objects) {
			held = access.Mention(jobs[0].Ident)
		}
		err = failure.Invalid.Errorf("schema %s is not empty: it has the %s; add CASCADE to drop all that it holds", p, held)
	}
	if err == nil { // It is staged first, since some catalogs drop several tables at once only along with their schema.
		err = tx.DropNamespace(st.Ctx, p.Namespace)
	}
	for i := 0; i < len(objects) && err == nil; i++ {
		err = Drop(st, &lake.Object{Object: objects[i], Lake: p.Lake}, &syntax.DropTable{View: objects[i].View})
	}
	return err
}
