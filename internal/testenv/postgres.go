package testenv

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Postgres returns the URL of an empty database on the server that POSTGRES_URL names. It is dropped when the test ends.
func Postgres(t testing.TB) string {
	t.Helper()
	server := Need(t, "POSTGRES_URL")
	run := func(statement string) {
		ctx := context.Background()
		conn, err := pgx.Connect(ctx, server)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(ctx)
		if _, err := conn.Exec(ctx, statement); err != nil {
			t.Fatal(err)
		}
	}
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	name := "test_" + strings.ToLower(rand.Text())
	run("CREATE DATABASE " + name + " TEMPLATE template0")
	t.Cleanup(func() { run("DROP DATABASE " + name + " WITH (FORCE)") })
	address.Path = name
	return address.String()
}

// Source is a new PostgreSQL database, from which eider is to read.
type Source struct {
	t testing.TB
	// URL has the password, and Address the name of a file that has it.
	URL, Address string
	Conn         *pgconn.PgConn
}

// NewSource makes one, and runs statements in it.
func NewSource(t testing.TB, statements ...string) *Source {
	t.Helper()
	s := &Source{t: t, URL: Postgres(t)}
	address, _ := url.Parse(s.URL) // Postgres has parsed it.
	password, _ := address.User.Password()
	file := filepath.Join(t.TempDir(), "pgpass")
	address.User, address.RawQuery = url.User(address.User.Username()), url.Values{"passfile": {file}}.Encode()
	s.Address = address.String()
	err := os.WriteFile(file, []byte("*:*:*:*:"+password+"\n"), 0o600)
	if err == nil {
		s.Conn, err = pgconn.Connect(t.Context(), s.URL)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { // A database cannot be dropped while one of its slots is in use.
		_, _ = s.Conn.Exec(context.Background(), "SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots WHERE database = current_database()").ReadAll()
		_ = s.Conn.Close(context.Background())
	})
	s.Run(statements...)
	return s
}

// Run runs statements, and returns the rows of the last, with their values joined by |.
func (s *Source) Run(statements ...string) (lines []string) {
	s.t.Helper()
	for _, statement := range statements {
		results, err := s.Conn.Exec(s.t.Context(), statement).ReadAll()
		if err != nil {
			s.t.Fatalf("%s: %v", statement, err)
		}
		lines = nil
		for _, row := range results[len(results)-1].Rows {
			lines = append(lines, string(bytes.Join(row, []byte("|"))))
		}
	}
	return lines
}
