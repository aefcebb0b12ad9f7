// Package postgres reads a PostgreSQL database: its tables as they are, and their changes by logical replication.
//
// Every value comes as text, under settings that make it exact and give it one spelling. No error names a password.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// Database is the address of one.
type Database struct{ config *pgconn.Config }

// Parse takes a URL or libpq's keywords, and what they leave out from the PG variables and the password file.
func Parse(address string) (*Database, error) {
	const connectTimeout = 10 * time.Second
	config, err := pgconn.ParseConfig(address)
	if err != nil || strings.Contains(config.Host+config.Database, "@") { // The error would quote the address.
		return nil, failure.Invalid.Errorf("that is no address of a PostgreSQL database, or a file that it names cannot be read; write postgres://user@host:port/database, with special characters percent-encoded")
	}
	config.ConnectTimeout, config.RuntimeParams["application_name"] = cmp.Or(config.ConnectTimeout, connectTimeout), cmp.Or(config.RuntimeParams["application_name"], "eider")
	return &Database{config}, nil
}

func (d *Database) String() string {
	return "postgres://" + net.JoinHostPort(d.config.Host, strconv.Itoa(int(d.config.Port))) + "/" + d.config.Database
}

// Conn is a connection to one. It is not safe for concurrent use.
type Conn struct {
	db   *Database
	conn *pgconn.PgConn
}

const settings = `SET client_encoding = 'UTF8'; SET standard_conforming_strings = on; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = postgres;
	SET TimeZone = 'UTC'; SET extra_float_digits = 3; SET bytea_output = hex; SET idle_in_transaction_session_timeout = 0`

// Connect opens one.
func (d *Database) Connect(ctx context.Context) (*Conn, error) {
	return d.connect(ctx, d.config, settings)
}

func (d *Database) connect(ctx context.Context, config *pgconn.Config, setUp string) (*Conn, error) {
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, d.explain(ctx, err)
	}
	c := &Conn{d, conn}
	if err := c.Exec(ctx, setUp); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends it, whatever it is doing.
func (c *Conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.conn.Close(ctx) // The socket is closed in any case.
}

// Exec runs statements.
func (c *Conn) Exec(ctx context.Context, sql string) error {
	_, err := c.query(ctx, sql)
	return err
}

// query returns the rows of the last statement, with "" for NULL.
func (c *Conn) query(ctx context.Context, sql string) (rows [][]string, err error) {
	results, err := c.conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, c.db.explain(ctx, err)
	}
	for _, row := range results[len(results)-1].Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = string(cell)
		}
		rows = append(rows, cells)
	}
	return rows, nil
}

const readOnly = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

// Freeze begins a transaction, and returns what connects again to the state that this sees.
func (c *Conn) Freeze(ctx context.Context) (connect func(context.Context) (*Conn, error), err error) {
	rows, err := c.query(ctx, readOnly+"; SELECT pg_export_snapshot()")
	return func(ctx context.Context) (*Conn, error) {
		return c.db.connect(ctx, c.db.config, readOnly+"; SET TRANSACTION SNAPSHOT "+syntax.Quote(rows[0][0])+"; "+settings)
	}, err
}

func codeOf(err error) string {
	if cause, is := errors.AsType[*pgconn.PgError](err); is {
		return cause.Code
	}
	return ""
}

// explain follows the classes of PostgreSQL's error codes.
func (d *Database) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	kind, code, text := failure.IO, codeOf(err), strings.Join(strings.Fields(err.Error()), " ")
	if cause, is := errors.AsType[*pgconn.PgError](err); is {
		text = strings.TrimRight(cause.Message+". "+cause.Detail, ". ")
	} else if dial, is := errors.AsType[*net.OpError](err); is && dial.Op == "dial" { // The whole text repeats it for each try.
		text = "cannot connect: " + strings.TrimPrefix(dial.Err.Error(), "connect: ")
	}
	switch {
	case strings.HasPrefix(code, "28"):
		kind, text = failure.Denied, text+"; a password that is not in the address comes from PGPASSWORD or ~/.pgpass of the process that connects, which for a mirror is also the server"
	case code == "42501":
		kind = failure.Denied
	case code == "3D000" || code == "42P01":
		kind = failure.NotFound
	}
	return kind.Errorf("%s: %w", d, failure.Reworded(err, text))
}
