package query

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// Source is something that a statement reads through eider_sql. It stays the same for the whole statement.
type Source struct {
	// IsTarget is for the target of a change: its filter decides what the change conflicts with.
	IsTarget bool
	// ScoutsAll is for a target that is joined with just one table, whose keys are worth reading whatever its size.
	ScoutsAll bool
	// OnlyMoved is for a compaction, whose outcome no new row can change.
	OnlyMoved bool
	Scan      duck.Scan

	outside func(duck.Usage) (string, error) // gives the query, if the rows are in no lake
	fixed   string                           // the query, if it is not a scan
	rows    format.Table
	table   *table.Table
	version table.Version
	object  *lake.Object // if columns may be qualified by its name
	standIn *duck.StandIn
	// around, if not empty, is the query that the scan must go through: its text before the scan, and after.
	around [2]string
	// probeNumber is this statement's place among those that have asked worthSparing about the table; 0 before that.
	probeNumber int64

	// For the query at hand:
	sql        string
	unplanned  bool
	unnumbered bool // it is read where the outline does not reach, as in a macro
}

// Fixed is a source that is a query.
func Fixed(sql string, err error) (*Source, error) { return &Source{fixed: sql}, err }

// Outside is a source for the rows of another system, which is told what the statement needs of them.
func Outside(columns []iceberg.Field, rows func(duck.Usage) (sql string, err error)) *Source {
	return &Source{Scan: duck.Scan{Columns: columns, Names: duck.Names(columns)}, outside: rows}
}

// ScanSource reads a version of a table, if the user may see all of it.
func ScanSource(rows format.Table, version table.Version) (*Source, error) {
	if err := lake.RefuseBound(rows.Described()); err != nil {
		return nil, err
	}
	return bareScan(rows, version)
}

func bareScan(rows format.Table, version table.Version) (*Source, error) {
	t, columns := rows.Described(), version.Schema.Fields
	if len(columns) == 0 {
		return nil, failure.Unsupported.Errorf("table %s has no columns", t.Name)
	}
	for path := range iceberg.Walk(columns) {
		if path.Leaf().Type.Kind == iceberg.Geography {
			return nil, failure.Unsupported.Errorf("column %s of table %s has the type geography, which is not supported", path, t.Name)
		}
	}
	return &Source{table: t, rows: rows, version: version, Scan: duck.Scan{Store: t.Store, Columns: slices.Clip(columns), Names: duck.Names(columns)}}, nil
}

// ScanAt reads the version that a source's arguments name, with the virtual columns that they ask for.
func (st *Statement) ScanAt(rows format.Table, opts Options) (*Source, error) {
	version, err := st.Version(rows, opts)
	if err != nil {
		return nil, err
	}
	s, err := ScanSource(rows, version)
	for _, name := range slices.Sorted(maps.Keys(virtualFields)) {
		if err == nil && opts.Has(virtualPrefix+name) {
			s.Scan.Columns, s.Scan.Names = append(s.Scan.Columns, virtualFields[name]), append(s.Scan.Names, opts.Text(virtualPrefix+name))
		}
	}
	return s, err
}

// Column adds a field to the scan under a name that no user has, and returns that as an identifier.
func (s *Source) Column(f iceberg.Field) string {
	name := HiddenPrefix + f.Name
	if !slices.Contains(s.Scan.Names, name) {
		s.Scan.Columns, s.Scan.Names = append(s.Scan.Columns, f), append(s.Scan.Names, name)
	}
	return syntax.ForceQuote(name)
}

// isPinned reports whether the source's maker will look at its plan, so that it can be neither copied nor summed up.
func (s *Source) isPinned() bool {
	return s.IsTarget || slices.ContainsFunc(s.Scan.Columns, func(f iceberg.Field) bool { return f.ID == scan.FileNumber.ID })
}

func (s *Source) isRemote() bool { return storage.IsRemote(s.table.Locate(s.table.DataFolder())) }

// total is a figure of the snapshot's summary, or -1.
func (s *Source) total(key string) int64 {
	if s.version.Snapshot == nil {
		return 0
	}
	return s.version.Snapshot.Summary.Int(key, -1)
}

func (s *Source) wantsHints() bool {
	files := s.total("total-data-files")
	return s.IsTarget || files < 0 || files > fewFiles || files > 0 && s.isRemote()
}

// resolve answers eider_sql, which DuckDB calls each time that it binds a source.
func (st *Statement) resolve(arguments []*string) (string, error) {
	defer st.beginResolving()()
	return st.sourceSQL(arguments)
}

// tableNamed returns the source that DuckDB will ask for by that name.
func (st *Statement) tableNamed(name string) (*Source, error) {
	st.enter(shaping)
	defer st.beginResolving()()
	return st.sourceOf([]*string{new("table"), new("name"), &name})
}

func (st *Statement) beginResolving() (end func()) {
	st.binding.Lock()
	st.resolving, st.ListsRows = true, true
	return func() {
		st.resolving, st.ListsRows = false, false
		st.binding.Unlock()
	}
}

func (st *Statement) sourceSQL(arguments []*string) (string, error) {
	if len(arguments)%2 == 0 || arguments[0] == nil {
		return "", errOwnUse
	}
	u := new(use)
	if len(arguments) > 2 && *arguments[0] == useKind && arguments[1] != nil && arguments[2] != nil {
		if u, arguments = st.outline.useNumbered(*arguments[1]), arguments[2:]; u == nil {
			return "", errOwnUse
		}
	}
	if u.source == nil {
		var err error
		if u.source, err = st.sourceOf(arguments); err != nil {
			return "", err
		}
	}
	s := u.source
	if s.unnumbered = s.unnumbered || u.in == nil && st.pass == discovering; s.table == nil && s.outside == nil {
		return st.outline.textOf(s), nil
	}
	sql, err := st.scanSQL(s)
	return s.around[0] + sql + s.around[1], err
}

func (st *Statement) sourceOf(arguments []*string) (*Source, error) {
	key, _ := json.Marshal([]any{st.acting, arguments}) // Strings always encode.
	if s := st.sources[string(key)]; s != nil {
		return s, nil
	}
	opts := Options{}
	for pair := range slices.Chunk(arguments[1:], 2) {
		opts[*cmp.Or(pair[0], new(""))] = pair[1]
	}
	s, err := st.newSource(*arguments[0], opts)
	if err != nil && st.pass == running && len(opts) == 1 && opts.Has("name") {
		return Fixed("SELECT NULL AS unavailable", nil) // DuckDB binds every view to list columns.
	} else if err == nil {
		st.sources[string(key)] = s
	}
	return s, err
}

var errOwnUse = failure.Invalid.Errorf("eider_sql is for eider's own use")

func (st *Statement) newSource(kind string, opts Options) (*Source, error) {
	switch kind {
	case "numbered":
		return st.numberedSource(opts.Text("n"))
	case "table":
		return st.objectSource(opts)
	case "query", "query_table":
		return Fixed(st.indirectSQL(kind, opts))
	}
	for _, e := range st.Extensions {
		if s, err := e.Answer(kind, opts); s != nil || err != nil {
			return s, err
		}
	}
	return nil, errOwnUse
}

// ObjectOf returns the table or view that a source's arguments name.
func (st *Statement) ObjectOf(opts Options) (*lake.Object, error) {
	name := syntax.ParseName(opts.Text("name"))
	o, err := st.LookupExactly(name, st.Place)
	if o == nil && err == nil {
		err = st.NoSuchTable(name)
	}
	return o, err
}

func (st *Statement) objectSource(opts Options) (*Source, error) {
	if deputy := opts.Text("as"); deputy != "" {
		delete(opts, "as")
		defer st.actAs(deputy)()
	}
	o, err := st.ObjectOf(opts)
	if failure.Is(err, failure.NotFound) && (opts.Has("ref") || opts.Has("instant")) {
		if _, past := st.Former(syntax.ParseName(opts.Text("name")), st.Place); past != nil {
			return st.ScanAt(past, opts)
		}
	}
	if err != nil {
		return nil, err
	} else if o.View && len(opts) == 1 {
		return Fixed(st.ViewSQL(o, nil))
	}
	if st.acting != "" && st.Tx.Explicit && st.Tx.HasChanged(o.Ident) {
		return nil, failure.Unsupported.Errorf("a secure view or a policy cannot read table %s, which this transaction has changed; commit first", o)
	}
	rows, err := st.Readable(o)
	if err == nil && st.acting != "" {
		err = st.checkZonedColumns(rows.Current().Schema.Fields)
	}
	if err != nil {
		return nil, err
	} else if rules := rows.Described().Rules(); rules != nil {
		return st.ruledScan(rows, rules, opts)
	}
	return st.ScanAt(rows, opts)
}

// Register returns a table expression for a source that the statement has made itself.
func (st *Statement) Register(s *Source) string {
	st.numbered, st.readsTables = append(st.numbered, s), true
	return SourceCall("numbered", "'n'", syntax.Quote(strconv.Itoa(len(st.numbered)-1)))
}

// Mention is Register for SQL that has yet to be rewritten.
func (st *Statement) Mention(s *Source) string {
	st.Register(s)
	return fmt.Sprintf("%s(%d)", syntax.ForceQuote(registeredFunction), len(st.numbered)-1)
}

const registeredFunction = HiddenPrefix + "source"

// RegisterTable is Register for a table among a user's expressions, which can then read its virtual columns,
// and qualify columns with the object's name if that is not nil.
func (st *Statement) RegisterTable(s *Source, o *lake.Object, alias string) syntax.Tokens {
	s.object = o
	return syntax.Words(st.Mention(s) + " AS " + syntax.ForceQuote(alias))
}

// Subquery is RegisterTable for rows that stand in for a table's, given as SQL that DuckDB can run.
func (st *Statement) Subquery(sql string, o *lake.Object, alias string) syntax.Tokens {
	return st.RegisterTable(&Source{fixed: sql}, o, alias)
}

func (st *Statement) numberedSource(number string) (*Source, error) {
	if n, err := strconv.Atoi(number); err == nil && n >= 0 && n < len(st.numbered) {
		return st.numbered[n], nil
	}
	return nil, errOwnUse
}

func (st *Statement) registered(t *ast.Table) (*Replacement, error) {
	s, err := st.numberedSource(t.Arguments.String())
	if err != nil {
		return nil, err
	}
	if s.table == nil {
		return &Replacement{object: s.object, SQL: Plainly("(" + s.fixed + ")").SQL}, nil
	}
	call := SourceCall("numbered", "'n'", syntax.Quote(t.Arguments.String()))
	return &Replacement{Offers: slices.Collect(maps.Keys(virtualFields)), object: s.object, SQL: func(added []Virtual) string {
		if added == nil {
			return call
		}
		columns := map[string]string{}
		for _, v := range added {
			columns[v.Name] = s.Column(virtualFields[v.Name])
		}
		return Selecting("*", call, columns).SQL(added)
	}}, nil
}

// IsPlanning is false while DuckDB binds what it will not read, as when it lists views.
func (st *Statement) IsPlanning() bool { return st.pass != running }

// SelectFiles is a query for the rows of a plan's files, but for those at some positions.
func (st *Statement) SelectFiles(store storage.Store, plan *scan.Plan, columns []iceberg.Field, without scan.Positions) (string, error) {
	return st.Scope.Select(st.Ctx, &duck.Scan{Plan: plan, Store: store, Columns: columns, Names: duck.Names(columns), Without: without})
}
