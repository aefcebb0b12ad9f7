package sqlcat

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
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

func TestWhatAViewHasReadIsKnownWithoutItsRecord(t *testing.T) {
	folder := t.TempDir()
	change := func(requirements []iceberg.Requirement, updates ...iceberg.Update) {
		t.Helper()
		err := connector(t, folder)().Commit(t.Context(), catalog.Commit{
			Namespaces: []catalog.NamespaceChange{{Name: "sales", Create: true, Implicit: true}},
			Tables:     []catalog.Change{{Table: catalog.Ident{Namespace: "sales", Name: "v"}, Updates: updates, Requirements: requirements}},
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	reads := func(source string) iceberg.Update {
		return iceberg.SetProperties{Properties: iceberg.Properties{catalog.RefreshCursor: catalog.Encode(catalog.Cursor{Snapshots: map[string]int64{source: 1}})}}
	}
	view := uuid.NewString()
	expect := func(source string) {
		t.Helper()
		if got, err := connector(t, folder)().(*Catalog).Lineage(t.Context()); err != nil || !slices.Contains(got, Reading{View: view, Source: source}) {
			t.Errorf("got %v, %v; want %s among them", got, err, source)
		}
	}
	change([]iceberg.Requirement{iceberg.AssertCreate{}}, iceberg.AssignUUID{UUID: view}, iceberg.UpgradeFormatVersion{Version: 2}, iceberg.SetLocation{Location: folder},
		iceberg.AddSchema{Schema: &iceberg.Schema{Fields: []iceberg.Field{{ID: 1, Name: "n", Type: iceberg.Type{Kind: iceberg.Long}}}}}, iceberg.SetCurrentSchema{ID: iceberg.LastAdded},
		iceberg.AddSpec{Spec: &iceberg.Spec{Fields: []iceberg.PartitionField{}}}, iceberg.SetDefaultSpec{ID: iceberg.LastAdded},
		iceberg.AddSortOrder{Order: &iceberg.SortOrder{Fields: []iceberg.SortField{}}}, iceberg.SetDefaultSortOrder{ID: iceberg.LastAdded}, reads("first"))
	execute(t, "sqlite3", filepath.Join(folder, "catalog.db"), "DROP TABLE eider_lineage; DROP TABLE eider_feeds")
	expect("first")
	change(nil, reads("second"))
	expect("first")
	expect("second")
}
