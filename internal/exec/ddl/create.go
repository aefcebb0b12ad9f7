package ddl

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/exec/load"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// Create runs CREATE TABLE and CREATE VIEW.
func Create(st *query.Statement, parsed syntax.Statement, name syntax.Name, parseErr error) (*query.Result, error) {
	p, _, err := st.Locate(name.Qualifier(), st.Place)
	switch {
	case err != nil:
		return nil, err
	case p.Lake == nil:
		return createInDuckDB(st, parsed, name)
	case parseErr != nil:
		return nil, parseErr
	}
	o, exists, err := NewObject(st, name)
	if err != nil {
		return nil, err
	}
	if view, isView := parsed.(*syntax.CreateView); isView {
		return query.NoResult, createView(st, o, exists, view)
	}
	return createTable(st, o, exists, parsed.(*syntax.CreateTable))
}

// NewObject readies a lake for a table or view of a name, and reports whether it has one already.
func NewObject(st *query.Statement, name syntax.Name) (o *lake.Object, exists bool, err error) {
	p, exists, err := st.Locate(name.Qualifier(), st.Place)
	switch err = cmp.Or(err, lake.CheckName("table", name.Last())); {
	case err != nil:
		return nil, false, err
	case p.Lake == nil:
		return nil, false, failure.Invalid.Errorf("%s would not be in an Iceberg catalog; USE lake, or name one of its schemas", name.Quoted())
	case !exists:
		return nil, false, st.NoSuchSchema(p)
	}
	if _, err := write.ChangeIn(st, p.Lake); err != nil {
		return nil, false, err
	}
	existing, err := st.LookupExactly(name, st.Place)
	return cmp.Or(existing, p.Lake.Object(p.Namespace, name.Last())), existing != nil, err
}

// Makes reports whether a CREATE of a kind has anything to do, and refuses a name that it may not take.
func Makes(st *query.Statement, o *lake.Object, kind string, exists, replace, ifNotExists bool) (bool, error) {
	switch {
	case (exists || st.Taken) && ifNotExists:
		return false, nil
	case !exists:
		return true, nil
	}
	if old := report.KindOf(st, o); !replace || old != kind {
		return false, failure.Exists.Errorf("%s %s already exists", old, o)
	}
	return true, st.OnMainOnly("CREATE OR REPLACE")
}

func createTable(st *query.Statement, o *lake.Object, exists bool, s *syntax.CreateTable) (*query.Result, error) {
	switch makes, err := Makes(st, o, "table", exists, s.Replace, s.IfNotExists); {
	case err != nil:
		return nil, err
	case !makes && s.Query != nil:
		return query.CountResult(0), nil
	case !makes:
		return query.NoResult, nil
	case s.Clone != nil && st.Explain == nil:
		return query.NoResult, cloneTable(st, o, exists, s)
	}
	sql, old, err := Define(st, o, exists, s)
	switch {
	case err != nil:
		return nil, err
	case st.Explain != nil && sql == "":
		return nil, query.ErrNoPlan
	case st.Explain != nil:
		return st.ExplainedWrite(sql)
	}
	return fill(st, o, sql, s.NoData, old)
}

// Define stages a table's definition, unless the statement is only explained. It returns the query for its rows, if it has one, and the table that it replaces.
func Define(st *query.Statement, o *lake.Object, exists bool, s *syntax.CreateTable) (sql string, old *table.Table, err error) {
	d, err := definition(st, o, s)
	if err != nil {
		return "", nil, err
	}
	tx := st.Tx.In(o.Lake)
	version, old, err := tx.Complete(st.Ctx, o.Ident, &d, exists, st.DefaultFormatVersion())
	if err != nil {
		return "", nil, err
	}
	sql, err = defineColumns(st, &d, s, o.Lake.Traits)
	switch err = cmp.Or(err, fitToVersion(d.Columns, version, true)); {
	case err != nil || st.Explain != nil:
	case exists:
		err = tx.Redefine(st.Ctx, o.Ident, d)
	default:
		err = tx.Create(st.Ctx, st.Lakes.Store, o.Ident, d)
	}
	return sql, old, err
}

// fill gives a table that has just been defined its first rows, in place of those of the old one, which may be nil.
func fill(st *query.Statement, o *lake.Object, sql string, noData bool, old *table.Table) (*query.Result, error) {
	target, err := write.Writable(st, o)
	if err != nil {
		return nil, err
	}
	var change table.Change
	if old != nil {
		change.ReplaceAll, change.Summary = old.Current().Snapshot != nil, target.Replacing(old)
	}
	if sql != "" && !noData {
		if change.Rows, err = write.Rows(st, target, sql); err != nil {
			return nil, err
		}
	}
	if err := write.Stage(st, target, change); err != nil || sql == "" {
		return query.NoResult, err
	}
	return query.CountResult(write.RowsIn(change.Rows)), nil
}

// defineColumns fills in the definition's columns, and returns the query for its rows, if it has one.
func defineColumns(st *query.Statement, d *table.Definition, s *syntax.CreateTable, f format.Traits) (query string, err error) {
	if s.Like != nil {
		return "", copyColumns(st, d, s.Like, f)
	}
	for _, c := range s.Columns {
		if len(c.Name) > 1 || len(c.Type) == 0 && s.Query == nil {
			return "", failure.Syntax.Errorf("column %s needs a plain name and a type", c.Name)
		}
	}
	if len(s.Columns) > 0 {
		if d.Columns, err = declaredFields(st, s.Columns, f); err != nil {
			return "", err
		}
	}
	if loader := load.Into(st, d.Columns); s.Query != nil {
		if files := loader.WholeSource(s.Query); files != nil && len(s.Columns) > 0 && !slices.ContainsFunc(s.Columns, func(c syntax.Column) bool { return len(c.Type) == 0 }) {
			query, err = loader.WholeQuery(files, load.Whole{Verb: "CREATE", Fields: d.Columns})
		} else {
			query, err = st.SQL(s.Query)
		}
		if err == nil {
			d.Columns, err = withQueryColumns(st, d.Columns, s, query, f)
		}
	}
	for i := 0; i < len(s.Columns) && err == nil; i++ {
		err = setDefault(st, &d.Columns[i], s.Columns[i].Default, f)
	}
	return query, err
}

// withQueryColumns takes from the query the names and types that were not declared.
func withQueryColumns(st *query.Statement, declared []iceberg.Field, s *syntax.CreateTable, query string, f format.Traits) ([]iceberg.Field, error) {
	typed := func(i int) bool { return i < len(declared) && len(s.Columns[i].Type) > 0 }
	shape, err := st.ShapeOf(query)
	if err != nil {
		return nil, err
	}
	defer shape.Close()
	fields, err := shape.Fields(f.DuckDBTypes, typed)
	if err == nil && (len(declared) > len(fields) || typed(0) && len(declared) < len(fields)) {
		err = failure.Invalid.Errorf("table %s has %d columns, but its query gives %d", s.Table, len(declared), len(fields))
	}
	for i := 0; i < len(declared) && err == nil; i++ {
		if !typed(i) {
			declared[i].Type = fields[i].Type
		}
		fields[i] = declared[i]
	}
	return fields, err
}

func copyColumns(st *query.Statement, d *table.Definition, like syntax.Name, f format.Traits) error {
	o, err := st.Need(like)
	if err != nil {
		return err
	}
	t, err := st.Readable(o)
	if err != nil {
		return err
	}
	if d.Columns = table.WithoutInitialDefaults(t.Described().Metadata.Declared().Fields); !f.DuckDBTypes {
		d.Columns, err = t.Portable(d.Columns)
	}
	return err
}

// definition reads all of a CREATE TABLE but its columns.
func definition(st *query.Statement, o *lake.Object, s *syntax.CreateTable) (d table.Definition, err error) {
	d.PrimaryKey, d.NotEnforced = s.PrimaryKey, s.NotEnforced
	var errPartitioning, errSorting error
	d.Partitioning, errPartitioning = ConvertTerms(s.Partitioning)
	d.Sorting, errSorting = ConvertTerms(s.Sorting)
	given, err := properties(st, s.Properties)
	if err = cmp.Or(errPartitioning, errSorting, err); err != nil {
		return d, err
	}
	if d.Properties, err = clauseProperties(s.Clauses, o.Lake); err != nil {
		return d, err
	}
	maps.Copy(d.Properties, given)
	if d.FormatVersion, d.Location, err = takeReserved(d.Properties); err != nil {
		return d, err
	}
	if volume, base := s.Clauses["EXTERNAL_VOLUME"], s.Clauses["BASE_LOCATION"]; volume != "" || base != "" {
		if strings.Trim(base, "/") == "" {
			base = table.DefaultFolder(o.Ident)
		}
		d.Folder, err = folderInVolume(st, o.Lake, volume, base)
	}
	return d, err
}
