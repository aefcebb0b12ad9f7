package server

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/testenv"
)

func TestThePagesOfADuckLake(t *testing.T) {
	t.Parallel()
	options := engine.Options{Catalog: "ducklake:sqlite:" + t.TempDir() + "/shop.db", CacheDir: t.TempDir()}
	e, err := engine.Open(options)
	check(t, err)
	session, err := e.Session(t.Context())
	check(t, err)
	for _, sql := range []string{
		"CREATE TABLE t PARTITIONED BY (k) AS SELECT 'first' AS a, 7 AS k", "ALTER TABLE t ADD later INT", "UPDATE t SET a = 'second'", "CREATE VIEW v AS SELECT 42 AS answer", "CREATE TABLE empty (a INT)",
	} {
		_, err := testenv.ReadRows(session.Run(t.Context(), sql))
		check(t, err)
	}
	check(t, errors.Join(session.Close(), e.Close()))

	s, err := OpenShowroom(Options{Engine: options})
	check(t, err)
	listener, err := s.Listen(t.Context(), "127.0.0.1:0")
	check(t, err)
	served := make(chan error)
	go func() { served <- s.Serve(t.Context(), listener, nil) }()
	t.Cleanup(func() { check(t, errors.Join(<-served, s.Close())) })
	expect := func(path, host string, status int, text string) {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+listener.Addr().String()+path, nil)
		check(t, err)
		request.Host = host
		reply, err := http.DefaultClient.Do(request)
		check(t, err)
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		if check(t, err); reply.StatusCode != status || !strings.Contains(string(body), text) || strings.Contains(string(body), "/ui/sql") {
			t.Errorf("%s gave %d, want %d with %q:\n%s", path, reply.StatusCode, status, text, body)
		}
	}
	for tab, text := range map[string]string{
		"snapshots?": "ducklake_data_file", "schema?": "first written", "files?": "k=7", "rows?": "second", "rows?snapshot=1&": "first", "health?verify=files&": "No faults in 3 snapshots",
	} {
		expect("/ui/table/"+tab+"namespace=main&name=t", "", 200, text)
		expect("/ui/table/"+strings.TrimSuffix(tab, "snapshot=1&")+"namespace=main&name=empty", "", 200, "DuckLake")
	}
	expect("/", "", 200, "name=t")
	expect("/ui/view?namespace=main&name=v", "", 200, "42")
	for _, path := range []string{"/ui/sql", "/ui/audit", "/ui/pipelines", "/ui/sign-in", "/v1/config", "/ui/table/rows?namespace=main&name=absent", "/ui/table/rows?namespace=main&name=t&snapshot=99"} {
		expect(path, "", 404, "")
	}
	expect("/ui/", "elsewhere.example", 403, "does not answer to the name")
}
