// Package storagetest is the suite that every store must pass, and the checks
// that the stores' own tests share. Only tests import it.
package storagetest

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/routing"
	"github.com/eider-lake/eider/internal/testenv"
)

// NoLimit is larger than any file of a test.
const NoLimit = 1 << 30

// Check ends the test at an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError checks an error's kind and words. It also holds every error to one line without the SDK's noise.
func WantError(t *testing.T, err error, kind failure.Kind, phrases ...string) {
	t.Helper()
	if !failure.Is(err, kind) {
		t.Fatalf("got error %v of kind %s, want kind %s", err, failure.KindOf(err), kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("error %q lacks %q", err, phrase)
		}
	}
	for _, unwanted := range []string{"\n", "operation error", "StatusCode", "RequestID", "hush"} {
		if strings.Contains(err.Error(), unwanted) {
			t.Errorf("error %q holds %q", err, unwanted)
		}
	}
}

// WantContent compares a whole file.
func WantContent(t *testing.T, s storage.Store, path string, want []byte) {
	t.Helper()
	got, err := s.Read(t.Context(), path, NoLimit)
	Check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("%s holds %d bytes that differ from the %d wanted", path, len(got), len(want))
	}
}

// Set carries out SET.
func Set(t *testing.T, r *routing.Router, name, value string) {
	t.Helper()
	if handled, err := r.Set(name, value); !handled || err != nil {
		t.Fatalf("SET %s: handled %v, %v", name, handled, err)
	}
}

// Noise returns the same random bytes each time.
func Noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// LocalFile writes data to a new temporary file.
func LocalFile(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "staged")
	Check(t, os.WriteFile(path, data, 0o600))
	return path
}

// Listed returns a folder's paths, sorted.
func Listed(t *testing.T, s storage.Store, folder string) []string {
	t.Helper()
	var paths []string
	for info, err := range s.List(t.Context(), folder) {
		Check(t, err)
		paths = append(paths, info.Path)
	}
	slices.Sort(paths)
	return paths
}

// ListError returns the error that ends a listing.
func ListError(t *testing.T, s storage.Store, folder string) (err error) {
	for _, err = range s.List(t.Context(), folder) {
	}
	return err
}

// Serve starts a web server on loopback, and returns its address.
func Serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// Flaky returns the address of a proxy for a web service. It spoils every fifth request, in each of the ways that another attempt mends.
func Flaky(t *testing.T, endpoint string) string {
	proxy, faults := testenv.NewProxy(t, testenv.S3{Endpoint: endpoint}), []testenv.Fault{testenv.CutBody, testenv.SlowDown, testenv.LoseAnswer, testenv.InternalError}
	var requests atomic.Int64
	proxy.SetFaults(func(testenv.Request) testenv.Fault {
		if n := int(requests.Add(1)); n%5 == 2 {
			return faults[n/5%len(faults)]
		}
		return testenv.Pass
	})
	return proxy.S3().Endpoint
}

// WithSecret returns a router that has one, and hardly waits between attempts.
func WithSecret(t *testing.T, kind, provider string, options map[string]string) *routing.Router {
	r := routing.New()
	Set(t, r, "http_retry_wait_ms", "1")
	Check(t, r.AddSecret(routing.Secret{Type: kind, Provider: provider, Options: options}, false))
	return r
}
