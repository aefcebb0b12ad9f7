package engine_test

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/server"
)

func TestScriptsThroughTheServer(t *testing.T) {
	scripts, _ := filepath.Glob("testdata/*.sql")
	for _, script := range scripts {
		t.Run(strings.TrimSuffix(filepath.Base(script), ".sql"), func(t *testing.T) {
			want, err := os.ReadFile(script)
			if err != nil {
				t.Fatal(err)
			}
			l := newLake(t)
			served, err := server.Open(t.Context(), server.Options{Engine: engine.Options{CacheDir: t.TempDir()}})
			if err != nil {
				t.Fatal(err)
			}
			defer served.Close()
			listening := httptest.NewServer(served)
			defer listening.Close()
			l.close()
			l.catalog = listening.URL
			l.open()
			os.WriteFile("/tmp/clients-out/"+filepath.Base(script), []byte(l.runScript(string(want))), 0o666)
		})
	}
}
