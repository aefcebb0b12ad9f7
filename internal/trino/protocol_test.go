package trino

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
)

// coordinator gives scripted replies, for the faults that a real server cannot be made to show.
type coordinator struct {
	*httptest.Server
	mu       sync.Mutex
	steps    []http.HandlerFunc
	requests []*http.Request
}

func newCoordinator(t *testing.T, start func(*httptest.Server), steps ...http.HandlerFunc) *coordinator {
	t.Setenv("TRINO_PASSWORD", "")
	t.Setenv("TRINO_ACCESS_TOKEN", "")
	c := &coordinator{steps: steps}
	c.Server = httptest.NewUnstartedServer(c)
	c.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(c.Server)
	t.Cleanup(c.Close)
	return c
}

var plain, secured = (*httptest.Server).Start, (*httptest.Server).StartTLS

// ServeHTTP repeats the last step for ever.
func (c *coordinator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	c.requests = append(c.requests, r)
	step := c.steps[min(len(c.requests), len(c.steps))-1]
	c.mu.Unlock()
	step(w, r)
}

func (c *coordinator) address(user string) string {
	return "trino://" + user + "@" + c.Listener.Addr().String()
}

func (c *coordinator) seen(part func(*http.Request) string) (parts []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.requests {
		parts = append(parts, part(r))
	}
	return parts
}

func authorization(r *http.Request) string { return r.Header.Get("Authorization") }

func last(members string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"id": "q1", %s}`, members) }
}

func more(members string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		last(members+`, "nextUri": "http://`+r.Host+`/next"`)(w, r)
	}
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

const (
	queued     = `"stats": {"state": "QUEUED"}`
	writing    = `"stats": {"state": "RUNNING", "rootStage": {"subStages": [{"state": "RUNNING"}]}}`
	committing = `"stats": {"state": "RUNNING", "rootStage": {"subStages": [{"state": "FINISHED"}]}}`
	aborted    = `"stats": {"state": "FAILED", "rootStage": {"subStages": [{"state": "FINISHED", "totalSplits": 2}]}}`
	canceled   = `"error": {"message": "Query was canceled", "errorName": "USER_CANCELED", "errorType": "USER_ERROR"}`
	oneColumn  = `"columns": [{"name": "rows", "typeSignature": {"rawType": "bigint"}}]`
	inserted   = oneColumn + `, "updateType": "INSERT", "updateCount": 7, "data": [[7]]`
)

func commitError(exception string) http.HandlerFunc {
	return last(`"error": {"message": "Failed to commit", "errorName": "ICEBERG_COMMIT_ERROR", "errorType": "EXTERNAL",
		"failureInfo": {"cause": {"type": "org.apache.iceberg.exceptions.` + exception + `", "message": "the cause"}}}`)
}

func TestOutcomes(t *testing.T) {
	type steps = []http.HandlerFunc
	const insert = "INSERT INTO t VALUES 1"
	for name, c := range map[string]struct {
		sql         string
		steps       steps
		interruptAt int // during this request, counted from 1
		methods     string
		kind        failure.Kind
		text        string
	}{
		"passing faults":         {steps: steps{status(503), more(queued), status(502), status(429), hangUp, status(504), last(inserted)}, text: "7"},
		"too late to cancel":     {steps: steps{more(queued), more(committing), last(inserted)}, interruptAt: 2, methods: "POST GET GET", text: "7"},
		"done despite a cancel":  {steps: steps{more(queued), more(writing), status(204), last(inserted)}, interruptAt: 2, methods: "POST GET DELETE GET", text: "7"},
		"canceled while writing": {steps: steps{more(queued), more(writing), status(204), last(aborted + "," + canceled)}, interruptAt: 2, kind: failure.Canceled},
		"canceled in the commit": {steps: steps{more(queued), more(writing), status(204), last(committing + "," + canceled)}, interruptAt: 2, kind: failure.OutcomeUnknown, text: "q1"},
		"change lost":            {steps: steps{more(queued), hangUp}, kind: failure.OutcomeUnknown, text: "q1"},
		"change never sent":      {steps: steps{hangUp}, methods: "POST", kind: failure.IO, text: "reach Trino"},
		"query lost":             {sql: "SELECT 1", steps: steps{more(oneColumn + `, "data": [[1]]`), hangUp}, kind: failure.IO, text: "reach Trino"},
		"cancel refused":         {sql: "SELECT 1", steps: steps{more(queued), status(503)}, interruptAt: 2, kind: failure.Canceled, text: "may still be running"},
		"conflict":               {steps: steps{commitError("ValidationException")}, kind: failure.Conflict, text: "Failed to commit: the cause"},
		"unknown commit":         {steps: steps{commitError("CommitStateUnknownException")}, kind: failure.OutcomeUnknown},
		"forbidden":              {steps: steps{status(403)}, kind: failure.Denied, text: "ana"},
		"another server":         {steps: steps{status(200)}, kind: failure.IO, text: "does not answer as Trino does"},
		"short row":              {sql: "SELECT 1", steps: steps{last(oneColumn + `, "data": [[]]`)}, kind: failure.IO, text: "0 values"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			if c.interruptAt > 0 {
				step := c.steps[c.interruptAt-1]
				c.steps[c.interruptAt-1] = func(w http.ResponseWriter, r *http.Request) { interrupt(); step(w, r) }
			}
			server := newCoordinator(t, plain, c.steps...)
			rows, err := open(t, server.address("ana")).Query(ctx, cmp.Or(c.sql, insert))
			if c.kind != "" {
				expectFailure(t, err, c.kind, c.text)
			} else if err != nil || !slices.Equal(lines(rows), []string{c.text}) {
				t.Errorf("got %q and %v", lines(rows), err)
			}
			if got := strings.Join(server.seen(func(r *http.Request) string { return r.Method }), " "); c.methods != "" && got != c.methods {
				t.Errorf("sent %s, want %s", got, c.methods)
			}
		})
	}
}

func TestRolesAndUsersLastForTheSession(t *testing.T) {
	setting := func(name, value string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Trino-"+name, value)
			last(queued)(w, r)
		}
	}
	server := newCoordinator(t, plain, setting("Set-Role", "system=ROLE%7Badmin%7D"), setting("Set-Authorization-User", "bo"), setting("Reset-Authorization-User", "true"))
	s := open(t, server.address("ana"))
	for _, sql := range []string{"SET ROLE admin", "SET SESSION AUTHORIZATION bo", "RESET SESSION AUTHORIZATION", "SELECT 1"} {
		s.expect(sql)
	}
	got := server.seen(func(r *http.Request) string { return r.Header.Get("X-Trino-User") + r.Header.Get("X-Trino-Role") })
	if want := []string{"ana", "anasystem=ROLE%7Badmin%7D", "bo", "ana"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSecretsGoOverTLSToTheNamedClusterOnly(t *testing.T) {
	elsewhere := newCoordinator(t, plain, last(inserted))
	gateway := newCoordinator(t, secured, last(`"nextUri": "`+elsewhere.URL+`"`))
	authority := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw}), 0o600))

	open(t, gateway.address("ana:p%40ss")).refuse("SELECT 1", failure.IO, "certificate")
	open(t, elsewhere.address("ana:p%40ss")).refuse("SELECT 1", failure.IO, "does not speak TLS")
	open(t, gateway.address("ana:p%40ss")+"?ca="+authority).expect("SELECT 1", "7")
	t.Setenv("TRINO_PASSWORD", "p@ss")
	open(t, gateway.address("ana")+"?ca="+authority).expect("SELECT 1", "7")
	t.Setenv("TRINO_ACCESS_TOKEN", "t0ken")
	open(t, gateway.address("ana")+"?ca="+authority).expect("SELECT 1", "7")
	open(t, elsewhere.address("ana")+"?ssl=false").expect("SELECT 1", "7")

	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("ana:p@ss"))
	if got, want := gateway.seen(authorization), []string{basic, basic, "Bearer t0ken"}; !slices.Equal(got, want) {
		t.Errorf("the gateway saw %q, want %q", got, want)
	}
	if got := elsewhere.seen(authorization); !slices.Equal(got, make([]string, 4)) {
		t.Errorf("the other server saw %q", got)
	}
}

func TestBadAddressesAreRefusedWithoutTheirPassword(t *testing.T) {
	for address, message := range map[string]string{
		"http://ana:hunter2@127.0.0.1":                      "trino://user@host",
		"trino://ana:hunter2@":                              "trino://user@host",
		"trino://ana:hunter2%@127.0.0.1":                    "percent-encoded",
		"trino://ana:1/hunter2@127.0.0.1":                   "percent-encoded",
		"trino://ana:hunter2@127.0.0.1/a/b/c":               "/catalog/schema",
		"trino://ana:hunter2@127.0.0.1/a%0Ab":               "control characters",
		"trino://ana:hunter2@127.0.0.1?ssl=false":           "only sent over TLS",
		"trino://ana:hunter2@127.0.0.1?ssl=maybe":           "true or false",
		"trino://ana@127.0.0.1?password=hunter2":            `no option "password"`,
		"trino://ana:hunter2@127.0.0.1?ca=absent.pem":       "absent.pem",
		"trino://ana:hunter2@127.0.0.1?ca=protocol_test.go": "no certificate",
	} {
		_, err := Open(address)
		if expectFailure(t, err, failure.Invalid, message); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v shows the password", err)
		}
	}
}
