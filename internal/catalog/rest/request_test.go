package rest

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/testenv/standin"
)

var (
	answer  = standin.Answer
	applied = standin.AfterServing
)

func reading(status int, body string) standin.Fault {
	return func(w http.ResponseWriter, _ standin.Request, _ func(http.ResponseWriter)) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestACommitIsRepeatedOnlyWhenThatIsSafe(t *testing.T) {
	type faults = []standin.Fault
	for name, test := range map[string]struct {
		faults        faults
		keyed         bool
		want          failure.Kind
		sent, commits int
	}{
		"409":                       {faults{answer(409)}, false, failure.Conflict, 1, 0},
		"400":                       {faults{answer(400)}, false, failure.Invalid, 1, 0},
		"403":                       {faults{answer(403)}, false, failure.Denied, 1, 0},
		"429":                       {faults{answer(429), answer(429, "Retry-After", "0")}, false, "", 3, 1},
		"429 for good":              {slices.Repeat(faults{answer(429)}, 5), false, failure.IO, 5, 0},
		"429 for an hour":           {faults{answer(429, "Retry-After", "3600")}, false, failure.IO, 1, 0},
		"500":                       {faults{applied(answer(500))}, false, failure.OutcomeUnknown, 1, 1},
		"502":                       {faults{answer(502)}, false, failure.OutcomeUnknown, 1, 0},
		"503":                       {faults{applied(answer(503))}, false, failure.OutcomeUnknown, 1, 1},
		"504":                       {faults{applied(answer(504))}, false, failure.OutcomeUnknown, 1, 1},
		"503 that invites a retry":  {faults{answer(503, "Retry-After", "0")}, false, "", 2, 1},
		"the same, and then 409":    {faults{applied(answer(503, "Retry-After", "0")), answer(409)}, false, failure.OutcomeUnknown, 2, 1},
		"lost reply":                {faults{applied(standin.HangUp)}, false, failure.OutcomeUnknown, 1, 1},
		"lost request":              {faults{standin.HangUp}, false, failure.OutcomeUnknown, 1, 0},
		"lost reply, with a key":    {faults{applied(standin.HangUp)}, true, "", 2, 1},
		"502, with a key":           {faults{applied(answer(502)), answer(500)}, true, "", 3, 1},
		"500 for good, with a key":  {slices.Repeat(faults{answer(500)}, 3), true, failure.OutcomeUnknown, 3, 0},
		"a race on another branch":  {faults{reading(400, `{"error": {"message": "Cannot add snapshot with sequence number 2 older than last sequence number 2"}}`)}, false, failure.Conflict, 1, 0},
		"a route that is not there": {faults{reading(404, "404 page not found")}, false, failure.Unsupported, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var options standin.RESTOptions
			if test.keyed {
				options.Config.IdempotencyLifetime = "PT30M"
			}
			server, c := withOrders(t, options, Config{})
			server.Next("updateTable", test.faults...)
			wantError(t, c.Commit(t.Context(), touch()), test.want, "table sales.orders")
			requests := server.Requests()
			if commits := len(load(t, server.Catalog).Metadata.MetadataLog); len(requests) != test.sent || commits != test.commits {
				t.Errorf("it was sent %d times and made %d times, want %d and %d", len(requests), commits, test.sent, test.commits)
			}
			for _, r := range requests {
				key, err := uuid.Parse(r.Header.Get(wire.IdempotencyHeader))
				if (err == nil) != test.keyed || test.keyed && (key.Version() != 7 || key.String() != requests[0].Header.Get(wire.IdempotencyHeader)) {
					t.Errorf("got the idempotency key %q", r.Header.Get(wire.IdempotencyHeader))
				}
			}
		})
	}
}

func TestAKeyIsNotUsedPastItsLifetime(t *testing.T) {
	server, c := withOrders(t, standin.RESTOptions{Config: wire.Config{IdempotencyLifetime: "PT1M"}}, Config{})
	server.Next("updateTable", func(w http.ResponseWriter, r standin.Request, serve func(http.ResponseWriter)) {
		server.Advance(2 * time.Minute)
		answer(502)(w, r, serve)
	})
	wantError(t, c.Commit(t.Context(), touch()), failure.OutcomeUnknown, "502")
	wantOperations(t, server, "updateTable")
}

func TestACanceledCommitStillSaysHowItEnded(t *testing.T) {
	server, c := withOrders(t, standin.RESTOptions{}, Config{})
	ctx, cancel := context.WithCancel(t.Context())
	server.Next("updateTable", standin.Before(cancel))
	check(t, c.Commit(ctx, touch()))
	wantError(t, c.Commit(ctx, touch()), failure.Canceled, "")
	wantOperations(t, server, "updateTable")
}

func TestACommitThatReachedNoServerHasFailedForSure(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	server := standin.NewREST(t, standin.RESTOptions{Config: wire.Config{Overrides: map[string]string{"uri": gone.URL}}})
	wantError(t, connect(t, server, Config{}).Commit(t.Context(), touch()), failure.IO, "cannot reach")
}

func TestQuestionsAreRepeated(t *testing.T) {
	server, c := withOrders(t, standin.RESTOptions{}, Config{})
	server.Next("loadTable", answer(503), standin.HangUp, answer(429), answer(500))
	load(t, c)
	server.Always(answer(504), "loadTable")
	_, err := c.Load(t.Context(), orders)
	wantError(t, err, failure.IO, "cannot load table sales.orders: the server answered 504")
}

func TestBadRepliesAreErrors(t *testing.T) {
	server, c := withOrders(t, standin.RESTOptions{}, Config{})
	for _, test := range []struct {
		fault standin.Fault
		kind  failure.Kind
		words string
	}{
		{reading(200, "<html>"), failure.IO, "not the JSON of an Iceberg REST catalog"},
		{reading(200, "{}"), failure.Corrupt, "table sales.orders"},
		{reading(200, `{"metadata": {"format-version": 9}}`), failure.Unsupported, "version 9"},
		{reading(200, `{"config": {"scan-planning-mode": "server"}}`), failure.Unsupported, "scans that the catalog plans"},
		{reading(304, ""), failure.IO, "304"},
		{answer(302, "Location", server.URL), failure.IO, "injected"},
		{reading(400, `{"error": {"message": "two\nlines \u001b[31m`+strings.Repeat("x", 5000)+`"}}`), failure.Invalid, "two lines"},
	} {
		server.Next("loadTable", test.fault)
		_, err := c.Load(t.Context(), orders)
		if wantError(t, err, test.kind, test.words); len(err.Error()) > 1000 || strings.ContainsAny(err.Error(), "\n\x1b") {
			t.Errorf("got the error %q", err)
		}
	}
}

func TestCompressedReplies(t *testing.T) {
	server, c := withOrders(t, standin.RESTOptions{}, Config{})
	server.Next("loadTable", func(w http.ResponseWriter, r standin.Request, serve func(http.ResponseWriter)) {
		plain, packed := httptest.NewRecorder(), gzip.NewWriter(w)
		serve(plain)
		w.Header().Set("Content-Encoding", r.Header.Get("Accept-Encoding"))
		_, _ = packed.Write(plain.Body.Bytes())
		packed.Close()
	})
	if got, want := load(t, c).File, load(t, server.Catalog).File; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFailedConnectionIsNotAMissingTable(t *testing.T) {
	server := standin.NewREST(t, standin.RESTOptions{})
	c := connect(t, server, Config{})
	for status, kind := range map[int]failure.Kind{400: failure.IO, 404: failure.IO, 403: failure.Denied} {
		server.Next("getConfig", answer(status))
		_, err := c.Load(t.Context(), orders)
		if wantError(t, err, kind, "cannot open the catalog at"); errors.Is(err, catalog.ErrForbidden) {
			t.Errorf("%v passes for an error about the table", err)
		}
	}
	createNamespaces(t, c, "the_failure_was_not_kept")
}

func TestCall(t *testing.T) {
	server, c := withOrders(t, standin.RESTOptions{TokenLife: time.Hour}, Config{OAuth2: signIn})
	var made wire.NamespaceDescription
	create := func() error {
		return c.Call(t.Context(), http.MethodPost, "/v1/namespaces", wire.NamespaceDescription{Namespace: wire.Namespace{"n"}}, &made)
	}
	if check(t, create()); made.Namespace.String() != "n" {
		t.Errorf("got %v", made)
	}
	wantError(t, create(), failure.Exists, "the namespace exists")
	server.Next("createNamespace", answer(500))
	wantError(t, create(), failure.OutcomeUnknown, "500")
}
