package storage

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/testenv"
)

const noLimit = 1 << 30

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError also holds every error to one line without the SDK's noise.
func wantError(t *testing.T, err error, kind failure.Kind, phrases ...string) {
	t.Helper()
	if !failure.Is(err, kind) {
		t.Fatalf("got error %v of kind %s, want kind %s", err, failure.KindOf(err), kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("error %q lacks %q", err, phrase)
		}
	}
	for _, noise := range []string{"\n", "operation error", "StatusCode", "RequestID", "hush"} {
		if strings.Contains(err.Error(), noise) {
			t.Errorf("error %q holds %q", err, noise)
		}
	}
}

func wantContent(t *testing.T, s Store, path string, want []byte) {
	t.Helper()
	got, err := s.Read(t.Context(), path, noLimit)
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("%s holds %d bytes that differ from the %d wanted", path, len(got), len(want))
	}
}

func set(t *testing.T, r *Router, name, value string) {
	t.Helper()
	if handled, err := r.Set(name, value); !handled || err != nil {
		t.Fatalf("SET %s: handled %v, %v", name, handled, err)
	}
}

func routerFor(t *testing.T, server testenv.S3) *Router {
	t.Helper()
	r := New()
	for _, setting := range server.Settings() {
		set(t, r, setting[0], setting[1])
	}
	set(t, r, "http_retry_wait_ms", "1")
	return r
}

func proxied(t *testing.T) (*Router, *testenv.Proxy, string) {
	t.Helper()
	proxy := testenv.NewProxy(t, testenv.NewS3(t))
	return routerFor(t, proxy.S3()), proxy, proxy.S3().URL()
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func localFile(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "staged")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

func listed(t *testing.T, s Store, folder string) []string {
	t.Helper()
	var paths []string
	for info, err := range s.List(t.Context(), folder) {
		check(t, err)
		paths = append(paths, info.Path)
	}
	slices.Sort(paths)
	return paths
}

func listError(t *testing.T, s Store, folder string) (err error) {
	for _, err = range s.List(t.Context(), folder) {
	}
	return err
}
