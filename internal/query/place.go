package query

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

const memorySchema = "memory.main"

func (s *Session) setPath(ctx context.Context, path ...string) error {
	return s.Conn.Exec(ctx, "SET search_path = "+syntax.Quote(strings.Join(path, ",")))
}

func (s *Session) moveTo(ctx context.Context, p lake.Place) error {
	if p.Lake != nil {
		if err := s.mirrorSchema(ctx, p); err != nil {
			return err
		}
	}
	if err := s.setPath(ctx, p.Name().SQL(), memorySchema); err != nil {
		return err
	}
	s.current = p
	return nil
}

// Use makes a schema or a catalog the session's current one.
func (st *Statement) Use(name syntax.Name) error {
	p, exists, err := st.Locate(name, st.Place)
	switch {
	case err != nil:
		return err
	case p.Lake != nil && !exists:
		return st.NoSuchSchema(p)
	case p.Lake == nil && st.Lakes.Host != nil:
		return st.NoSuchSchema(st.Lakes.Own().Place(name.String()))
	case p.Lake == nil:
		if len(name) == 1 && st.IsAttached(name[0]) {
			name = syntax.Name{name[0], "public"}
		}
		if p, err = st.OwnSchema(name); err != nil {
			return err
		}
	}
	return st.moveTo(st.Ctx, p)
}

// OwnSchema finds a database or schema of DuckDB's own.
func (st *Statement) OwnSchema(name syntax.Name) (lake.Place, error) {
	rows, err := st.Conn.Table(st.Ctx, "SELECT database_name, schema_name FROM duckdb_schemas() ORDER BY database_name <> current_database(), 1, 2", nil)
	for _, wanted := range []syntax.Name{{name[0], "main"}, name} {
		for _, row := range rows {
			p := lake.Place{Catalog: row[0].(string), Namespace: row[1].(string)}
			if len(name) == 2 {
				wanted = name
			}
			if st.Lakes.Named(p.Catalog) == nil && len(name) <= 2 && wanted.Same(p.Name()[2-len(wanted):]) {
				return p, nil
			}
		}
	}
	if err == nil {
		err = st.NoSuchSchema(lake.Place{Lake: st.Place.Lake, Catalog: st.Place.Catalog, Namespace: name.String()})
	}
	return lake.Place{}, err
}

// SchemaNamed finds the schema that a whole name means. Its lake is nil if it is DuckDB's.
func (st *Statement) SchemaNamed(name syntax.Name) (p lake.Place, exists bool, err error) {
	l := st.Place.Lake
	if len(name) > 1 {
		if named := st.Lakes.Named(name[0]); named != nil {
			l, name = named, name[1:]
		} else if own, err := st.OwnSchema(name[:1]); err == nil && strings.EqualFold(own.Catalog, name[0]) {
			l = nil
		}
	}
	if l == nil {
		return lake.Place{}, false, nil
	}
	return st.FindNamespace(l, name.String())
}

// NeedSchema is SchemaNamed for one that must be a lake's.
func (st *Statement) NeedSchema(name string) (lake.Place, error) {
	p, exists, err := st.SchemaNamed(syntax.ParseName(name))
	if err == nil && !exists {
		err = failure.NotFound.Errorf("schema %s does not exist in an Iceberg catalog", name)
	}
	return p, err
}

func (st *Statement) setSearchPath(value string) error {
	tokens, err := syntax.Tokenize(cmp.Or(value, lake.DefaultName+"."+st.Lakes.Own().Home()))
	entries := tokens.Split(",")
	if err != nil || len(entries) == 0 {
		return failure.Invalid.Errorf("'%s' is not the name of a schema", value)
	}
	for _, entry := range entries[1:] {
		if !slices.Contains([]string{"memory", "main", memorySchema}, strings.ToLower(entry.String())) {
			return failure.Unsupported.Errorf("the search path holds one schema, which is followed by memory; qualify names in %s", entry)
		}
	}
	return st.Use(syntax.ParseName(entries[0].String()))
}
