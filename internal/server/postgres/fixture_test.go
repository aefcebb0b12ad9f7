package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/testenv"
)

// fixture is a server, and a session on its lake itself.
type fixture struct {
	t             *testing.T
	server        *server.Server
	address, lake string
	direct        *engine.Session
	catalog       *sqlcat.Catalog
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T, o server.Options, certificate ...*tls.Certificate) fixture {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	f := fixture{t: t, lake: filepath.Join(folder, "lake")}
	if o.Engine.CacheDir = t.TempDir(); o.Engine.Catalog == "" {
		o.Engine.Lake = f.lake
	}
	e, err := engine.Open(o.Engine)
	check(t, err)
	f.catalog = e.Catalog().(*sqlcat.Catalog)
	f.direct, err = e.Session(t.Context())
	check(t, err)
	f.server, err = server.Open(t.Context(), o)
	check(t, err)
	listener, err := f.server.Listen(t.Context(), "127.0.0.1:0")
	check(t, err)
	service, stopped := &Service{Server: f.server, Certificate: append(certificate, nil)[0], Log: slog.Default()}, make(chan error)
	go func() { stopped <- service.Serve(t.Context(), listener) }()
	t.Cleanup(func() { check(t, errors.Join(<-stopped, f.server.Close(), f.direct.Close(), e.Close())) })
	f.address = listener.Addr().String()
	return f
}

func onBothDatabases(t *testing.T, test func(fixture)) {
	t.Run("sqlite", func(t *testing.T) { test(newFixture(t, server.Options{})) })
	t.Run("postgres", func(t *testing.T) {
		test(newFixture(t, server.Options{Engine: engine.Options{Catalog: testenv.Postgres(t), Warehouse: t.TempDir()}}))
	})
}

// sql runs statements on the lake itself, and returns the last one's rows.
func (f fixture) sql(statements ...string) (lines []string) {
	f.t.Helper()
	for _, statement := range statements {
		rows, err := testenv.ReadRows(f.direct.Run(f.t.Context(), statement))
		check(f.t, err)
		lines = rows.Lines("|")
	}
	return lines
}

// newUser makes one with grants such as "SELECT ON SCHEMA s", and returns its secret.
func (f fixture) newUser(name string, grants ...string) string {
	f.t.Helper()
	_, secret, _ := strings.Cut(f.sql("CREATE USER " + name)[0], "|")
	for _, grant := range grants {
		f.sql("GRANT " + grant + " TO " + name)
	}
	return secret
}

func (f fixture) url(user, password string) string {
	return fmt.Sprintf("postgresql://%s:%s@%s/lake", user, password, f.address)
}

type client struct {
	*pgx.Conn
	t *testing.T
}

func (f fixture) dial(address string) (client, error) {
	conn, err := pgx.Connect(f.t.Context(), address)
	if err == nil {
		f.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	}
	return client{conn, f.t}, err
}

func (f fixture) connect(user, password string) client {
	f.t.Helper()
	c, err := f.dial(f.url(user, password))
	check(f.t, err)
	return c
}

func (f fixture) as(name string, grants ...string) client {
	f.t.Helper()
	return f.connect(name, f.newUser(name, grants...))
}

// try sends a simple query, and returns the rows of its last statement as text.
func (c client) try(text string) (lines []string, err error) {
	results, err := c.PgConn().Exec(c.t.Context(), text).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	for _, row := range results[len(results)-1].Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = string(cell); cell == nil {
				cells[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines, nil
}

func (c client) expect(text string, want ...string) {
	c.t.Helper()
	if got, err := c.try(text); err != nil || !slices.Equal(got, want) {
		c.t.Errorf("%s:\n got %q, %v\nwant %q", text, got, err, want)
	}
}

func (c client) run(statements ...string) {
	c.t.Helper()
	for _, text := range statements {
		if _, err := c.try(text); err != nil {
			c.t.Fatalf("%s: %v", text, err)
		}
	}
}

func (c client) refuse(state string, statements ...string) {
	c.t.Helper()
	for _, text := range statements {
		if rows, err := c.try(text); stateIn(err) != state {
			c.t.Errorf("%.200s:\n got %.200q, %v\nwant the state %s", text, rows, err, state)
		}
	}
}

func stateIn(err error) string {
	if e, is := errors.AsType[*pgconn.PgError](err); is {
		return e.Code
	}
	return ""
}

func expectState(t *testing.T, err error, state string) {
	t.Helper()
	if stateIn(err) != state {
		t.Errorf("got %v, want the state %s", err, state)
	}
}
