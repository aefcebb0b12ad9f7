package sqlcat

import (
	"fmt"
	"math"
	"path/filepath"
	"testing"

	"github.com/eider-lake/eider/internal/catalog"
)

// firstRelease is a catalog as it was before there were users and an audit log.
const firstRelease = pyicebergSchema + `
ALTER TABLE iceberg_tables ADD iceberg_type VARCHAR(5);
CREATE TABLE eider_views (catalog_name VARCHAR(255) NOT NULL, view_namespace VARCHAR(255) NOT NULL, view_name VARCHAR(255) NOT NULL,
	metadata_location VARCHAR(1000) NOT NULL, PRIMARY KEY (catalog_name, view_namespace, view_name));
CREATE TABLE eider_volumes (catalog_name VARCHAR(255) NOT NULL, volume_name VARCHAR(255) NOT NULL, location VARCHAR(1000) NOT NULL,
	read_only INTEGER NOT NULL, PRIMARY KEY (catalog_name, volume_name));
CREATE TABLE eider_places (catalog_name VARCHAR(255) NOT NULL, folder VARCHAR(1000) NOT NULL, PRIMARY KEY (catalog_name, folder));
INSERT INTO iceberg_namespace_properties VALUES ('lake', 'sales', 'exists', 'true');
INSERT INTO iceberg_tables VALUES ('lake', 'sales', 't', '/t', NULL, 'TABLE');
INSERT INTO eider_views VALUES ('lake', 'sales', 'v', '/v');
INSERT INTO eider_volumes VALUES ('lake', 'vol', 's3://b/p', 1);`

func TestTheFirstReleasesCatalogOpensWhole(t *testing.T) {
	folder := t.TempDir()
	execute(t, "sqlite3", filepath.Join(folder, "catalog.db"), firstRelease)
	c := connector(t, folder)().(*Catalog)
	expect := func(logged int) {
		t.Helper()
		objects, errObjects := c.List(t.Context(), "sales")
		volumes, errVolumes := c.Volumes(t.Context())
		entries, errLog := c.AuditLog(t.Context(), math.MaxInt64, 10)
		got := fmt.Sprint(objects, volumes, len(entries), errObjects, errVolumes, errLog)
		if want := fmt.Sprintf("[sales.t sales.v] [{vol s3://b/p true}] %d <nil> <nil> <nil>", logged); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expect(0)
	if err := c.Commit(t.Context(), catalog.Commit{Namespaces: []catalog.NamespaceChange{{Name: "other", Create: true}}}); err != nil {
		t.Fatal(err)
	}
	expect(1)
}
