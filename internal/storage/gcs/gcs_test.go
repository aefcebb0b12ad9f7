package gcs_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/routing"
	. "github.com/eider-lake/eider/internal/storage/storagetest"
	"github.com/eider-lake/eider/internal/testenv"
)

func withToken(t *testing.T, endpoint string) *routing.Router {
	return WithSecret(t, "gcs", "", map[string]string{"endpoint": endpoint, "bearer_token": "hush"})
}

func TestConformance(t *testing.T) {
	Conformance(t, func(t *testing.T) (storage.Store, string) {
		endpoint, folder := testenv.NewGCS(t)
		return withToken(t, endpoint), folder
	})
}

func TestConformanceDespiteFaults(t *testing.T) {
	Conformance(t, func(t *testing.T) (storage.Store, string) {
		endpoint, folder := testenv.NewGCS(t)
		return withToken(t, Flaky(t, endpoint)), folder
	})
}

func TestAMissingBucket(t *testing.T) {
	endpoint, _ := testenv.NewGCS(t)
	WantError(t, ListError(t, withToken(t, endpoint), "gs://absent/d"), failure.NotFound, "bucket absent does not exist")
}

// The emulator asks for no credentials, and loses no part of an upload. So the servers below are mocks.

func TestTheDefaultCredentialsAreUsed(t *testing.T) {
	endpoint := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/token" && r.FormValue("refresh_token") == "good":
			fmt.Fprint(w, `{"access_token": "hush", "expires_in": 3600}`)
		case r.URL.Path == "/token":
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error": "invalid_grant", "error_description": "hush"}`)
		case r.Header.Get("Authorization") != "Bearer hush":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			fmt.Fprint(w, "rows")
		}
	})
	t.Setenv("STORAGE_EMULATOR_HOST", endpoint)
	signIn := func(token string) {
		t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", LocalFile(t, fmt.Appendf(nil, `{"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": %q, "token_uri": "%s/token"}`, token, endpoint)))
	}
	signIn("good")
	WantContent(t, routing.New(), "gcs://b/f", []byte("rows"))
	signIn("stale")
	WantError(t, routing.New().Delete(t.Context(), "gs://b/f"), failure.Denied, "invalid_grant")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")
	WantError(t, routing.New().Delete(t.Context(), "gs://b/f"), failure.Denied, "no credentials were found")
}

func TestAnUploadGoesOnFromWhatHasArrived(t *testing.T) {
	content, chunks := Noise(33<<20), 0
	var arrived []byte
	var turn sync.Mutex
	endpoint := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		turn.Lock()
		defer turn.Unlock()
		body, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPost {
			w.Header().Set("Location", "http://"+r.Host+"/session?upload_id=hush")
			return
		} else if len(body) > 0 && !strings.HasPrefix(r.Header.Get("Content-Range"), fmt.Sprint("bytes ", len(arrived), "-")) {
			t.Errorf("after %d bytes came %s", len(arrived), r.Header.Get("Content-Range"))
		} else if len(body) > 0 {
			if chunks++; chunks <= 2 {
				body = body[:1<<20]
			}
			if arrived = append(arrived, body...); chunks == 2 || len(arrived) == len(content) {
				panic(http.ErrAbortHandler)
			}
		}
		if len(arrived) < len(content) {
			w.Header().Set("Range", fmt.Sprint("bytes=0-", len(arrived)-1))
			w.WriteHeader(http.StatusPermanentRedirect)
		} else {
			fmt.Fprintf(w, `{"size": "%d"}`, len(arrived))
		}
	})
	if Check(t, withToken(t, endpoint).Write(t.Context(), "gs://b/f", content)); !bytes.Equal(arrived, content) {
		t.Errorf("%d bytes arrived in %d chunks", len(arrived), chunks)
	}
}
