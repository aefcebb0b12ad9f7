package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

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
