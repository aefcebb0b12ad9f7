package sqlcat

import (
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/catalogtest"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage/routing"
	"github.com/eider-lake/eider/internal/testenv"
)

// pyicebergSchema has no iceberg_type column, and none of our own tables.
const pyicebergSchema = `
CREATE TABLE iceberg_tables (
	catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
	metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000),
	PRIMARY KEY (catalog_name, table_namespace, table_name));
CREATE TABLE iceberg_namespace_properties (
	catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000) NOT NULL,
	PRIMARY KEY (catalog_name, namespace, property_key));
INSERT INTO iceberg_tables VALUES ('another catalog', 'sales', 't', 'nowhere', NULL);`

func connector(t *testing.T, folder string) func() catalog.Catalog {
	return func() catalog.Catalog {
		return open(t, Config{Name: "lake", Path: filepath.Join(folder, "catalog.db"), Root: folder, Warehouse: folder, Store: routing.New()})
	}
}

func open(t *testing.T, config Config) *Catalog {
	c := New(config)
	t.Cleanup(func() { c.Close() })
	return c
}

func execute(t *testing.T, driver, address, statements string) {
	t.Helper()
	db, err := sql.Open(driver, address)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(statements); err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	catalogtest.Run(t, func(t *testing.T) func() catalog.Catalog {
		return connector(t, filepath.Join(t.TempDir(), "odd ?#% name"))
	})
}

func TestConformanceInPyicebergsDatabase(t *testing.T) {
	catalogtest.Run(t, func(t *testing.T) func() catalog.Catalog {
		folder := t.TempDir()
		execute(t, "sqlite3", filepath.Join(folder, "catalog.db"), pyicebergSchema)
		return connector(t, folder)
	})
}

func TestConformanceInPostgres(t *testing.T) {
	for name, schema := range map[string]string{
		"empty": "SELECT 1", "version 0": pyicebergSchema, "version 1": pyicebergSchema + "ALTER TABLE iceberg_tables ADD iceberg_type VARCHAR(5)",
	} {
		t.Run(name, func(t *testing.T) {
			catalogtest.Run(t, func(t *testing.T) func() catalog.Catalog {
				config := Config{Name: "lake", URL: testenv.Postgres(t), Warehouse: t.TempDir(), Store: routing.New()}
				execute(t, "pgx", config.URL, schema)
				return func() catalog.Catalog { return open(t, config) }
			})
		})
	}
}

func TestPostgresErrorsHoldNoPassword(t *testing.T) {
	good, _ := url.Parse(testenv.Postgres(t))
	for address, want := range map[string]failure.Kind{
		"postgres://eider:hunter2@" + good.Host + good.Path:                    failure.Denied,
		"postgres://" + good.Host + good.Path + "?user=eider&password=hunter2": failure.Denied,
		"postgres://" + good.User.String() + "@" + good.Host + "/absent":       failure.Invalid,
		"postgres://eider:hunter2%zz@" + good.Host + good.Path:                 failure.Invalid,
		"postgres://eider:1/hunter2@" + good.Host + good.Path:                  failure.Invalid,
	} {
		_, err := open(t, Config{Name: "lake", URL: address}).Namespaces(t.Context())
		if !failure.Is(err, want) || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got the error %v, want the kind %s", address, err, want)
		}
	}
}

func TestReadingMakesNoFile(t *testing.T) {
	folder := t.TempDir()
	c := connector(t, folder)()
	if names, err := c.Namespaces(t.Context()); len(names) > 0 || err != nil {
		t.Errorf("got the namespaces %v and the error %v", names, err)
	}
	if entries, err := os.ReadDir(folder); len(entries) > 0 || err != nil {
		t.Errorf("got the files %v and the error %v", entries, err)
	}
}

func TestALackOfTLSIsToldOnlyIfItIsTheCause(t *testing.T) {
	noTLS := errors.New("\tdb:5432: tls error: server refused TLS connection")
	refusal := &pgconn.PgError{Severity: "FATAL", Code: "28P01", Message: "password authentication failed"}
	if got := (oneLine{errors.Join(noTLS, refusal)}).Error(); !strings.HasPrefix(got, refusal.Error()) || !strings.Contains(got, "PGPASSWORD") {
		t.Errorf("got %q", got)
	}
	if got := (oneLine{noTLS}).Error(); !strings.Contains(got, "refused TLS") {
		t.Errorf("got %q", got)
	}
}
