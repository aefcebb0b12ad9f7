package sqlcat

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
)

// postgres is the dialect of the database at a URL, which may hold a password.
type postgres struct{ url string }

const (
	maxConnections = 16
	maxWriters     = 12
	connectTimeout = 10 * time.Second
)

func (p postgres) String() string {
	// A password with an unescaped slash would be taken for part of the path.
	u, err := url.Parse(p.url)
	if err != nil || strings.Contains(u.Path+u.Fragment, "@") || u.User == nil && strings.Contains(u.RawQuery, "@") {
		return "postgres://…"
	}
	return u.Scheme + "://" + u.Host + u.Path
}

func (p postgres) open(bool) (*sql.DB, error) {
	config, err := pgx.ParseConfig(p.url)
	if err != nil || strings.Contains(config.Host+config.Database, "@") { // The error would quote the URL.
		return nil, failure.Invalid.Errorf("it is not a valid PostgreSQL URL; write postgres://user:password@host:port/database, with special characters percent-encoded")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	db.SetConnMaxIdleTime(5 * time.Minute)
	return db, nil
}

var postgresSpelling = strings.NewReplacer("?", "$", "{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY")

func (postgres) spell(text string) string { return postgresSpelling.Replace(text) }

func (postgres) layoutQuery() string {
	return `SELECT
		num_nonnulls(to_regclass('iceberg_tables'), to_regclass('iceberg_namespace_properties')),
		num_nonnulls(to_regclass('eider_places'), to_regclass('eider_audit'), to_regclass('eider_identity'), to_regclass('eider_queries'), to_regclass('eider_people'), to_regclass('eider_runs'),
			to_regclass('eider_feeds')),
		(SELECT count(*) FROM pg_attribute WHERE attrelid = to_regclass('iceberg_tables') AND attname = 'iceberg_type')`
}

func (postgres) lockStatement() string {
	return `SELECT pg_advisory_xact_lock(hashtext('eider'), hashtext(current_schema()))`
}

// kindOf follows the classes of PostgreSQL's error codes.
func (postgres) kindOf(err error, committing bool) failure.Kind {
	code := ""
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok {
		code = cause.Code
	}
	switch class := code[:min(2, len(code))]; {
	case code == "23505", code == "40001", code == "40P01": // a taken key, a serialization failure, a deadlock
		return failure.Conflict
	case committing:
		return failure.OutcomeUnknown
	case class == "28", code == "42501", code == "25006": // a wrong password, no privilege, a read-only server
		return failure.Denied
	case class == "22", class == "3D", class == "3F": // a value that does not fit, no such database or schema
		return failure.Invalid
	}
	return failure.IO
}

func (postgres) instance(ctx context.Context, db rowReader) (instance string, err error) {
	err = db.QueryRowContext(ctx, "SELECT "+catalog.PostgresInstance("iceberg_tables")).Scan(&instance)
	return instance, err
}
