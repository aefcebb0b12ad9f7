package peers

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
	"github.com/eider-lake/eider/internal/testenv/standin"
)

func TestTheServerPassesTheCompatibilityKit(t *testing.T) {
	t.Parallel()
	jars := []string{filepath.Join(testenv.KitJars(t), "*"), filepath.Join(testenv.IcebergJars(t), "*")}
	l := servedFromDisk(t)
	l.owner.run("DROP SCHEMA sales", "CREATE EXTERNAL VOLUME v STORAGE_LOCATIONS = ((NAME = 'v' STORAGE_PROVIDER = 'LOCAL' STORAGE_BASE_URL = "+syntax.Quote(kitFolder)+"))")
	report, err := l.host.JVM(t.Context(), jars, "-Djava.io.tmpdir="+kitFolder, "-Duri="+l.catalog,
		"-Drck.local=false", "-Drck.requires-namespace-create=true", "-Drck.supports-variant=true",
		"org.junit.platform.console.ConsoleLauncher", "execute", "--details=summary", "--select-class=org.apache.iceberg.rest.RESTCompatibilityKitSuite").CombinedOutput()
	var passed int
	if found := regexp.MustCompile(`(\d+) tests successful`).FindSubmatch(report); found != nil {
		passed, _ = strconv.Atoi(string(found[1]))
	}
	if err != nil || passed < 145 { // The kit leaves out the others by its own settings.
		t.Errorf("%v, and %d passed\n%s", err, passed, report)
	}
}

// kitFolder holds the locations that the kit has fixed, and its temporary folders.
const kitFolder = "/tmp"

// The stand-in must refuse the commits that the library does, in its words.
func TestTheStandInFollowsJava(t *testing.T) {
	t.Parallel()
	const (
		schema  = `{"type": "struct", "fields": [{"id": 1, "name": "id", "type": "int", "required": false}]}`
		wider   = `{"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": false}]}`
		sorted  = `"fields": [{"source-id": 1, "transform": "identity", "direction": "asc", "null-order": "nulls-last"}]`
		version = `{"version-id": 1, "timestamp-ms": 1, "schema-id": %d, "summary": {}, "default-namespace": [], "representations": [{"type": "sql", "dialect": "spark", "sql": "SELECT %d"}]}`
	)
	add := func(action, member, value, set, id string) string {
		return fmt.Sprintf(`{"requirements": [], "updates": [{"action": "add-%s", "%s": %s}, {"action": "set-%s", "%s": -1}]}`, action, member, value, set, id)
	}
	addSchema := func(s string) string { return add("schema", "schema", s, "current-schema", "schema-id") }
	addSpec := func(fields string) string {
		return add("spec", "spec", `{"spec-id": 1, "fields": [`+fields+`]}`, "default-spec", "spec-id")
	}
	addOrder := func(order string) string {
		return add("sort-order", "sort-order", "{"+order+"}", "default-sort-order", "sort-order-id")
	}
	addVersion := func(schemaID, n int) string {
		return add("view-version", "view-version", fmt.Sprintf(version, schemaID, n), "current-view-version", "view-version-id")
	}
	servers := map[string]string{"Java": servedByJava(t, startJava(t)).catalog, "the stand-in": standin.NewREST(t, standin.RESTOptions{}).URL}
	for _, request := range [][3]string{
		{"", `{"namespace": ["s"]}`},
		{"/s/tables", `{"name": "t", "partition-spec": {"spec-id": 0, "fields": []}, "write-order": {"order-id": 0, "fields": []}, "schema": ` + schema + `}`},
		{"/s/tables/t", addSchema(schema), "no schema has been added"},
		{"/s/tables/t", addSchema(wider)},
		{"/s/tables/t", addSpec(""), "no spec has been added"},
		{"/s/tables/t", addSpec(`{"source-id": 1, "field-id": 1000, "name": "id", "transform": "identity"}`)},
		{"/s/tables/t", addOrder(`"order-id": 0, "fields": []`), "no sort order has been added"},
		{"/s/tables/t", addOrder(`"order-id": 0, ` + sorted), "reserved for unsorted order"},
		{"/s/tables/t", addOrder(`"order-id": 1, ` + sorted)},
		{"/s/views", `{"name": "v", "properties": {}, "schema": ` + schema + `, "view-version": ` + fmt.Sprintf(version, 0, 1) + `}`},
		{"/s/views/v", addVersion(-1, 2), "no schema has been added"},
		{"/s/views/v", addVersion(0, 2)},
		{"/s/views/v", addVersion(0, 2), "no current version id has been set"},
	} {
		for name, address := range servers {
			reply, err := http.Post(address+"/v1/namespaces"+request[0], "application/json", strings.NewReader(request[1]))
			check(t, err)
			body, _ := io.ReadAll(reply.Body)
			if reply.Body.Close(); (reply.StatusCode == http.StatusOK) != (request[2] == "") || !strings.Contains(string(body), request[2]) {
				t.Errorf("%s answered %s with %d %.300s", name, request[1], reply.StatusCode, body)
			}
		}
	}
}
