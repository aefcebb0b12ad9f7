package sqlcat

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/catalogtest"
	"github.com/eider-lake/eider/internal/storage"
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
		c := New(Config{Name: "lake", Path: filepath.Join(folder, "catalog.db"), Root: folder, Warehouse: folder, Store: storage.New()})
		t.Cleanup(func() { c.Close() })
		return c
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
		db, err := sql.Open("sqlite3", filepath.Join(folder, "catalog.db"))
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		if _, err := db.Exec(pyicebergSchema); err != nil {
			t.Fatal(err)
		}
		return connector(t, folder)
	})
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
