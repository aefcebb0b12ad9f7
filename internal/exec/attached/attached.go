// Package attached lets queries read the tables of a PostgreSQL database, which is sent their columns and filters.
//
// A statement sees each database in one state, and holds no more of its rows than DuckDB's operators do.
// DuckDB has a read-only database of views for each, by which it lists the tables and refuses writes.
package attached

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/source/postgres"
	"github.com/eider-lake/eider/internal/syntax"
)

const sourceKind = "postgres"

// Is reports whether an ATTACH is that of such a database.
func Is(s *syntax.Attach) bool {
	kind, _ := syntax.OptionText(s.Options, "type")
	return kind == "postgres" || kind == "postgresql" || kind == "postgres_scanner" || kind == "" && (strings.HasPrefix(s.Path, "postgres:") || strings.HasPrefix(s.Path, "postgresql:"))
}

// Attach runs it.
func Attach(st *query.Statement, s *syntax.Attach) error {
	attached := st.IsAttached(s.Alias)
	switch others := syntax.Without(s.Options, "type", "read_only"); {
	case s.Alias == "":
		return failure.Invalid.Errorf("the database needs a name; add AS name")
	case len(others) > 0:
		return failure.Unsupported.Errorf("the ATTACH option %s is not supported for PostgreSQL", strings.ToUpper(others[0].Name))
	case st.Tx.Explicit:
		return failure.Unsupported.Errorf("a PostgreSQL database cannot be attached inside a transaction")
	case attached && s.IfNotExists:
		return nil
	case attached && !s.Replace || st.Lakes.Named(s.Alias) != nil:
		return failure.Exists.Errorf("a catalog named %s is attached already", s.Alias)
	}
	address := s.Path
	if keywords, prefixed := strings.CutPrefix(address, "postgres:"); prefixed && !strings.HasPrefix(keywords, "//") {
		address = keywords
	}
	db, err := postgres.Parse(address)
	if err != nil {
		return err
	}
	file, err := writeViews(st, db, s.Alias)
	if err == nil {
		err = st.Conn.Exec(st.Ctx, "ATTACH "+map[bool]string{true: "OR REPLACE "}[attached]+syntax.Quote(file)+" AS "+syntax.ForceQuote(s.Alias)+" (READ_ONLY)")
	}
	if err == nil {
		st.Attached.Store(strings.ToLower(s.Alias), db)
	}
	return err
}

// writeViews makes a database of DuckDB's with a view of each table. DuckDB keeps the file open when the statement has removed it.
func writeViews(st *query.Statement, db *postgres.Database, alias string) (file string, err error) {
	tables, errTables := db.Tables(st.Ctx)
	folder, err := st.ScratchFolder()
	if err = cmp.Or(errTables, err); err != nil {
		return "", err
	}
	file, draft := filepath.Join(folder, "views.duckdb"), query.HiddenPrefix+filepath.Base(folder)
	script, shapes := []string{"BEGIN", "CREATE SCHEMA " + syntax.Name{draft, postgres.DefaultSchema}.SQL()}, map[string]string{}
	for _, t := range tables {
		name, nulls := syntax.Name{t.Schema, t.Table}, duck.QuotedNames(t.Fields())
		for i, c := range t.Columns {
			nulls[i] = duck.Null(c.Type) + " AS " + nulls[i]
		}
		shapes[name.SQL()] = "SELECT " + strings.Join(nulls, ", ")
		script = append(script, "CREATE SCHEMA IF NOT EXISTS "+syntax.Name{draft, name[0]}.SQL(),
			"CREATE VIEW IF NOT EXISTS "+append(syntax.Name{draft}, name...).SQL()+" AS FROM "+call(alias, name))
	}
	conn, err := st.DB.Connect()
	if err != nil {
		return "", err
	}
	defer conn.Close()
	// A view is listed with the columns that it had when it was made.
	conn.Resolve(func(arguments []*string) (string, error) { return shapes[*arguments[len(arguments)-1]], nil })
	if err := conn.Exec(st.Ctx, "ATTACH "+syntax.Quote(file)+" AS "+syntax.ForceQuote(draft)); err != nil {
		return "", err
	}
	ctx := context.WithoutCancel(st.Ctx)
	if err = conn.Exec(ctx, strings.Join(append(script, "COMMIT"), "; ")); err != nil {
		_ = conn.Exec(ctx, "ROLLBACK") // It fails only if the transaction has ended.
	}
	return file, cmp.Or(err, conn.Exec(ctx, "DETACH "+syntax.ForceQuote(draft)))
}

// RefuseChange returns an error if the table that a statement would change is in such a database.
func RefuseChange(st *query.Statement, table syntax.Name) error {
	if len(table) == 1 && st.IsTemporary(table[0]) {
		return nil
	}
	database := st.Place.Catalog
	if len(table) == 3 || len(table) == 2 && st.IsAttached(table[0]) {
		database = table[0]
	}
	if !st.IsAttached(database) {
		return nil
	}
	return failure.Unsupported.Errorf("%s cannot be changed, since the PostgreSQL database %s is attached only to be read", table.Quoted(), database)
}

func call(database string, table syntax.Name) string {
	return query.SourceCall(sourceKind, "'database'", syntax.Quote(strings.ToLower(database)), "'table'", syntax.Quote(table.SQL()))
}

// Tables are those that a statement reads. It takes part in binding, as a query.Extension.
type Tables struct {
	*query.Statement
	frozen map[*postgres.Database]*frozen
	noting sync.Mutex // Tables are planned side by side.
}

// frozen is a database as the statement sees it. Each scan has a connection of its own.
type frozen struct {
	*postgres.Conn
	connect func(context.Context) (*postgres.Conn, error)
}

// Replace takes the place of a table that is named with its database, so that one which is newer than the ATTACH is found too.
func (ts *Tables) Replace(s query.Site) (*query.Replacement, error) {
	if s.Call || len(s.Name) < 2 || s.Travel != nil || !ts.IsAttached(s.Name[0]) {
		return nil, nil
	}
	return query.Plainly(call(s.Name[0], s.Name[1:])), nil
}

// Answer describes a table. Its rows are asked for when the query runs.
func (ts *Tables) Answer(kind string, arguments query.Options) (*query.Source, error) {
	db, attached := ts.Attached.Load(arguments.Text("database"))
	if kind != sourceKind || !attached {
		return nil, nil
	}
	f, err := ts.freeze(db.(*postgres.Database))
	if err != nil {
		return nil, err
	}
	name, err := f.Find(ts.Ctx, syntax.ParseName(arguments.Text("table")))
	var tables []*postgres.Table
	if err == nil {
		tables, err = f.Describe(ts.Ctx, []postgres.Name{name}, "")
	}
	if failure.Is(err, failure.NotFound) && !ts.IsPlanning() { // DuckDB binds every view to list columns.
		return query.Fixed("SELECT NULL AS unavailable", nil)
	} else if err != nil {
		return nil, err
	}
	return query.Outside(tables[0].Fields(), func(usage duck.Usage) (string, error) { return ts.scan(f, tables[0], usage), nil }), nil
}

func (ts *Tables) freeze(db *postgres.Database) (f *frozen, err error) {
	if f = ts.frozen[db]; f != nil {
		return f, nil
	}
	f = &frozen{}
	if f.Conn, err = db.Connect(ts.Ctx); err != nil {
		return nil, err
	}
	ts.OnEnd(f.Close)
	if f.connect, err = f.Freeze(ts.Ctx); err != nil {
		return nil, err
	} else if ts.frozen == nil {
		ts.frozen = map[*postgres.Database]*frozen{}
	}
	ts.frozen[db] = f
	return f, nil
}

func (ts *Tables) scan(f *frozen, t *postgres.Table, usage duck.Usage) string {
	if ts.Explain != nil {
		var used []int
		for i, c := range t.Columns {
			if usage.Columns == nil || usage.Columns[c.ID] {
				used = append(used, i)
			}
		}
		ts.noting.Lock()
		ts.Notices = append(ts.Notices, "PostgreSQL is sent "+f.Select(t, used, usage.Filter))
		ts.noting.Unlock()
	}
	return Typed(t.Fields(), 0, ts.Scope.Text(len(t.Columns), cmp.Or(t.Rows, 1000), func(columns []int) (duck.TextRows, error) {
		conn, err := f.connect(ts.Ctx)
		if err != nil {
			return nil, err
		}
		rows := conn.Scan(ts.Ctx, t, columns, conn.Select(t, columns, usage.Filter))
		rows.OwnsConn = true
		return rows, nil
	}))
}

// Typed is a query for some fields, whose texts are in the columns of a duck.Scope.Text from one on.
func Typed(fields []iceberg.Field, first int, texts string) string {
	items := duck.QuotedNames(fields)
	for i, f := range fields {
		items[i] = Value(fmt.Sprint("c", first+i), f.Type) + " AS " + items[i]
	}
	return "SELECT " + strings.Join(items, ", ") + " FROM " + texts
}

// Value converts a text as package postgres gives it.
func Value(text string, t iceberg.Type) string {
	switch t.Kind {
	case iceberg.Binary:
		return "unhex(" + text + ")"
	case iceberg.List:
		return "list_transform(from_json(" + text + `, '["VARCHAR"]'), lambda element: ` + Value("element", t.Fields[0].Type) + ")"
	}
	return duck.Cast(text, t)
}
