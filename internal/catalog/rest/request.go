package rest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

const (
	// A server that asks for a longer pause is reported, not waited for.
	longestRetryAfter = 30 * time.Second
	// Status 500 seldom passes, unlike those of a gateway or of a busy server.
	mostFaults = 3
	// statusTokenExpired is the specification's own.
	statusTokenExpired = 419
)

// request is one question or change, however many attempts it takes.
type request struct {
	action      string // for errors, as in "load table s.t"; if empty, they are the server's words alone
	server      *server
	method, url string
	query       url.Values
	header      http.Header
	in, out     any
	changes     bool
	harmless    bool   // though it is a POST
	token       string // a table's own, to be tried before the catalog's
	isLogin     bool   // in is a form, and there is no token yet

	body     []byte
	began    time.Time
	answer   *reply // of the latest attempt
	bearer   string // of the latest attempt
	refused  string // a token that the server would not take
	keyed    bool   // it has an idempotency key
	faults   int    // replies with status 500
	mayBeRun bool   // an attempt has failed, but perhaps made the change
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// send makes a request, and reads its reply into r.out.
func (c *Catalog) send(ctx context.Context, r *request) error {
	if err := c.prepare(r); err != nil {
		return err
	}
	var outcome error // Retry reports a cancellation in place of the last attempt's error.
	err := c.config.Router.Retry(ctx, func() error {
		r.answer, outcome = c.attempt(ctx, r)
		if r.answer != nil && c.mayRenew(r, r.answer.status) {
			r.refused, r.token = r.bearer, ""
			r.answer, outcome = c.attempt(ctx, r)
		}
		return outcome
	})
	switch {
	case err != nil && r.mayBeRun:
		return failure.OutcomeUnknown.Errorf("%s", outcome)
	case err != nil:
		return err
	case r.out != nil && r.answer.status != http.StatusNotModified:
		if err := json.Unmarshal(r.answer.body, r.out); err != nil { // Its text could quote the reply.
			return failure.IO.Errorf("%sthe reply is not the JSON of an Iceberg REST catalog", r.opening())
		}
	}
	return nil
}

func (c *Catalog) mayRenew(r *request, status int) bool {
	return (status == http.StatusUnauthorized || status == statusTokenExpired) && r.bearer != "" && r.refused == "" && (r.token != "" || c.login.renewable())
}

func (c *Catalog) prepare(r *request) (err error) {
	header := http.Header{"Accept": {"application/json"}, "Accept-Encoding": {"gzip"}, "User-Agent": {cmp.Or(c.config.UserAgent, "eider")}}
	setHeaders := func(properties map[string]string, prefix string) {
		for key, value := range properties {
			if name, isHeader := strings.CutPrefix(key, prefix); isHeader {
				header.Set(name, value)
			}
		}
	}
	s := cmp.Or(r.server, &server{})
	setHeaders(s.defaults, "header.")
	setHeaders(c.config.Headers, "")
	setHeaders(s.overrides, "header.")
	for name, values := range r.header {
		header[http.CanonicalHeaderKey(name)] = values
	}
	if r.keyed = r.changes && s.keyLifetime > 0; r.keyed {
		header.Set(wire.IdempotencyHeader, uuid.Must(uuid.NewV7()).String())
	}
	if r.isLogin {
		r.body = []byte(r.in.(url.Values).Encode())
		header.Set("Content-Type", "application/x-www-form-urlencoded")
	} else if r.in != nil {
		r.body, err = json.Marshal(r.in)
		header.Set("Content-Type", "application/json")
	}
	r.header, r.began = header, c.now()
	return err
}

// attempt returns the reply even if it is a refusal. The error is storage.Transient if another attempt is safe.
func (c *Catalog) attempt(ctx context.Context, r *request) (*reply, error) {
	sending, err := c.build(ctx, r)
	if err != nil {
		return nil, err
	}
	client, err := c.config.Router.HTTPClient()
	if err != nil { // A missing file of certificates must not pass for a missing table.
		return nil, failure.IO.Errorf("%s%s", r.opening(), err)
	}
	var change *catalog.Sending
	if r.changes {
		change = catalog.Send(ctx)
		ctx = change
		defer change.End()
	}
	answer, err := exchange(client, sending.WithContext(ctx))
	keyHolds := r.keyed && c.now().Sub(r.began) < r.server.keyLifetime
	switch {
	case answer != nil && answer.status < http.StatusMultipleChoices && (err == nil || r.out == nil && r.changes):
		return answer, nil
	case failure.Is(err, failure.Unsupported):
		return nil, failure.Unsupported.Errorf("%s%w", r.opening(), err)
	case err != nil:
		err = storage.NetworkError(cmp.Or(r.action, "call the catalog"), sending.URL.Host, err)
		if r.changes && change.Connected() {
			if r.mayBeRun = true; !keyHolds {
				return nil, failure.IO.Errorf("%s", err)
			}
		}
		return nil, err
	case answer.status == http.StatusNotModified && r.header.Get("If-None-Match") != "":
		return answer, nil
	}
	err = c.refusal(r, answer)
	wait, invited := storage.RetryAfter(answer.header, c.now())
	faulty := answer.status >= http.StatusInternalServerError && answer.status != http.StatusNotImplemented || answer.status == http.StatusRequestTimeout
	r.mayBeRun = r.mayBeRun || faulty && r.changes
	repeatable := !r.changes || keyHolds || answer.status == http.StatusServiceUnavailable && invited
	if answer.status == http.StatusInternalServerError {
		r.faults++
		repeatable = repeatable && r.faults < mostFaults
	}
	if (answer.status == http.StatusTooManyRequests || faulty && repeatable) && wait <= longestRetryAfter {
		return answer, storage.Transient(err, wait)
	}
	return answer, err
}

// build makes an attempt's HTTP request, with its credentials.
func (c *Catalog) build(ctx context.Context, r *request) (*http.Request, error) {
	sending, err := http.NewRequest(r.method, r.url, bytes.NewReader(r.body))
	if err != nil {
		return nil, failure.IO.Errorf("%s%s is not a valid web address", r.opening(), storage.Redact(r.url))
	}
	switch sending.Header = r.header.Clone(); {
	case r.isLogin:
	case c.config.SigV4 != nil:
		err = c.signForAWS(ctx, sending, r.body)
	default:
		if r.bearer = r.token; r.bearer == "" {
			r.bearer, err = c.login.token(ctx, r.refused)
		}
		if r.bearer != "" {
			sending.Header.Set("Authorization", "Bearer "+r.bearer)
		}
	}
	return sending, cmp.Or(ctx.Err(), err)
}

// exchange returns a reply along with the error, if only its body could not be read.
func exchange(client *http.Client, sending *http.Request) (*reply, error) {
	response, err := client.Do(sending)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, body := &reply{status: response.StatusCode, header: response.Header}, io.Reader(response.Body)
	if response.Header.Get("Content-Encoding") == "gzip" && response.Body != http.NoBody && response.ContentLength != 0 {
		if body, err = gzip.NewReader(body); err != nil {
			return answer, err
		}
	}
	if answer.body, err = io.ReadAll(io.LimitReader(body, iceberg.MaxMetadataSize+1)); len(answer.body) > iceberg.MaxMetadataSize {
		return answer, failure.Unsupported.Errorf("the reply is larger than the limit of %d bytes", iceberg.MaxMetadataSize)
	}
	return answer, err
}
