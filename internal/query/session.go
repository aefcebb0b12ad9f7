package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

// Instance is a DuckDB with the lakes attached. It is safe for concurrent use.
type Instance struct {
	// Watched has new sessions know how far their queries are, which costs a short one a twentieth of its time.
	Watched bool

	// Attached has, by their names in lower case, the databases of other systems.
	Attached sync.Map

	DB    *duck.DB
	lakes *lake.Set

	mutex        sync.Mutex
	hasMacros    bool
	mirror       mirror
	probes       sync.Map // how often each table has been planned, by its UUID
	indirections indirections
	defined      atomic.Int64 // counts the statements that may have made or dropped a macro or a type in DuckDB
}

// NewInstance has no lake until AddLake.
func NewInstance(db *duck.DB, lakes *lake.Set) *Instance {
	return &Instance{DB: db, lakes: lakes, mirror: mirror{views: map[lake.Place]map[string]bool{}}}
}

// IsAttached reports whether a name is that of another system's database.
func (i *Instance) IsAttached(name string) bool {
	_, attached := i.Attached.Load(strings.ToLower(name))
	return attached
}

// AttachedNames lists those databases.
func (i *Instance) AttachedNames() (names []string) {
	for name := range i.Attached.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return names
}

// Session is one connection's state. It runs one statement at a time.
type Session struct {
	*Instance
	Conn *duck.Conn

	current  lake.Place
	settings map[string]string
	zone     []any
	phase    atomic.Pointer[string]

	explicit             *lake.Transaction // nil unless BEGIN has run
	mirrored, changedOwn bool              // in it: DuckDB has a view of every table; it has changed something of its own

	own definitions
	// temporary holds the names of temporary tables and views, in lower case.
	temporary      map[string]bool
	temporaryStale bool
	pathStale      bool   // a failed transaction kept the search path from being put back
	lostZone       string // the time zone, if the same befell that
}

// Connect starts a session in lake.default.
func (i *Instance) Connect(ctx context.Context) (*Session, error) {
	conn, err := i.DB.Connect()
	if err != nil {
		return nil, err
	}
	s := &Session{Instance: i, Conn: conn, settings: map[string]string{}}
	if i.Watched {
		err = conn.TrackProgress(ctx)
	}
	if err := cmp.Or(err, s.moveTo(ctx, i.lakes.Own().Place(i.lakes.Own().Home()))); err != nil {
		conn.Close()
		return nil, err
	}
	return s, nil
}

// Disconnect ends the session, and rolls back its transaction.
func (s *Session) Disconnect() {
	if s.explicit != nil {
		s.explicit.Rollback(context.Background())
	}
	s.Conn.Close()
}

// Fail leaves the session's transaction, if it has one, good only for ROLLBACK.
func (s *Session) Fail() {
	if s.explicit != nil {
		s.explicit.Failed = true
	}
}

// InTransaction reports whether BEGIN has run, and neither COMMIT nor ROLLBACK.
func (s *Session) InTransaction() bool { return s.explicit != nil }

// Namespace is the current catalog and schema.
func (s *Session) Namespace() string { return s.current.String() }

// Here is the same, as a place.
func (s *Session) Here() lake.Place { return s.current }

// Progress says what the running statement is doing, and how far it is: negative if that is not known.
// Any goroutine may call it.
func (s *Session) Progress() (phase string, fraction float64) {
	if p := s.phase.Load(); p != nil {
		phase = *p
	}
	return phase, s.Conn.Progress()
}

// Refresh catches up with what earlier statements have done to DuckDB.
func (s *Session) Refresh(ctx context.Context) error {
	if s.pathStale {
		if err := s.moveTo(ctx, s.current); err != nil {
			return err
		}
		s.pathStale = false
	}
	if s.lostZone != "" {
		if err := s.Conn.Exec(ctx, "SET TimeZone = "+syntax.Quote(s.lostZone)); err != nil {
			return err
		}
		s.lostZone = ""
	}
	if !s.temporaryStale {
		return nil
	}
	rows, err := s.Conn.Table(ctx, `SELECT lower(table_name) FROM duckdb_tables() WHERE temporary
		UNION ALL SELECT lower(view_name) FROM duckdb_views() WHERE temporary AND NOT internal`, nil)
	s.temporary, s.temporaryStale = map[string]bool{}, err != nil
	for _, row := range rows {
		s.temporary[fmt.Sprint(row[0])] = true
	}
	return err
}

// IsTemporary reports whether a temporary table or view has the name.
func (s *Session) IsTemporary(name string) bool { return s.temporary[strings.ToLower(name)] }

// Names lists the tables of DuckDB's own that a bare name can reach.
func (s *Session) Names(ctx context.Context) []string {
	names := slices.Collect(maps.Keys(s.temporary))
	rows, _ := s.DB.Table(ctx, "SELECT table_name FROM duckdb_tables() WHERE database_name = 'memory' AND schema_name = 'main'") // They are only for a suggestion.
	for _, row := range rows {
		names = append(names, row[0].(string))
	}
	return names
}

// MayHave reports whether a name could be that of a table in memory, or starts with a database or schema of DuckDB's own.
func (s *Session) MayHave(ctx context.Context, name syntax.Name) bool {
	query := "SELECT database_name, schema_name FROM duckdb_schemas()"
	if len(name) == 1 {
		query = "SELECT 'memory', table_name FROM duckdb_tables() WHERE database_name = 'memory'"
	}
	rows, _ := s.DB.Table(ctx, query)
	return slices.ContainsFunc(rows, func(row []any) bool {
		database, within := row[0].(string), row[1].(string)
		return s.lakes.Named(database) == nil && (strings.EqualFold(within, name[0]) || len(name) > 1 && strings.EqualFold(database, name[0]))
	})
}

// Look returns a statement that can only find and load tables. It needs no Finish, and leaves the connection as it is.
func (s *Session) Look(ctx context.Context) *Statement {
	return &Statement{Session: s, Resolver: s.lakes.Begin().Resolver(ctx, s.current, s)}
}

// BeginExplicit runs BEGIN.
func (st *Statement) BeginExplicit(s *syntax.Begin) error {
	if st.Tx.Explicit {
		return failure.Invalid.Errorf("a transaction is open already")
	}
	// DuckDB's transaction will not see views or macros that are made after it begins.
	for _, definition := range st.indirections.all() {
		_, _ = st.rewritten(definition) // It mirrors what that reads. What is wrong with it, DuckDB will say if it is used.

		if st.began { // Trying a stored view has begun a transaction.
			_ = st.Conn.Exec(st.Ctx, "ROLLBACK") // If that fails, so does BEGIN.
			st.began, st.aborted = false, nil
			clear(st.macros)
		}
	}
	if err := cmp.Or(st.refreshMirror(false, func(...string) bool { return true }), st.needMacros(st.Ctx)); err != nil {
		return err
	}
	if err := st.Conn.Exec(st.Ctx, "BEGIN"); err != nil {
		return err
	}
	st.explicit, st.mirrored, st.changedOwn = st.Lakes.BeginExplicit(st.Ctx, s), false, false
	return nil
}

// EndExplicit commits the lake first: DuckDB's own tables follow only if that succeeds.
func (st *Statement) EndExplicit(keep bool) (err error) {
	tx := st.explicit
	if tx == nil {
		return failure.Invalid.Errorf("no transaction is open")
	}
	if st.explicit, st.temporaryStale = nil, st.temporaryStale || st.temporary != nil; st.changedOwn && st.defined.Load() > 0 {
		defer st.defined.Add(1)
	}
	if keep && !tx.Failed {
		st.Report("committing")
		if err = tx.Commit(st.Ctx); err == nil {
			return st.Conn.Exec(context.WithoutCancel(st.Ctx), "COMMIT")
		}
	} else if tx.Rollback(st.Ctx); keep {
		err = failure.Invalid.Errorf("the transaction was rolled back, since one of its statements failed")
	}
	_ = st.Conn.Exec(context.WithoutCancel(st.Ctx), "ROLLBACK") // DuckDB may have done so itself.
	return err
}
