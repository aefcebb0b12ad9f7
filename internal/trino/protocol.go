package trino

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

const (
	// Trino answers a poll within a second or so, even when it has no rows yet.
	requestTimeout = 2 * time.Minute
	// Trino sends at most 128 MB of rows in a page, before they are spelled as JSON.
	maxPageSize = 1 << 30
	maxAttempts = 8
	maxPause    = 30 * time.Second
)

// page is one reply of Trino's client protocol.
type page struct {
	ID, NextURI string
	Columns     []struct {
		Name          string
		TypeSignature signature
	}
	Data        [][]json.RawMessage
	Stats       stats
	Error       *queryError
	UpdateType  string
	UpdateCount *int64
}

type stats struct {
	State              string
	ProgressPercentage *float64
	RootStage          *stage
}

// stage is a step of a query. The root stage of a change commits, once those below it have written the files.
type stage struct {
	State                        string
	CompletedSplits, TotalSplits int
	SubStages                    []stage
}

func (s stage) isWorking() bool { return s.State != "FINISHED" && s.State != "FLUSHING" }

// wasCutShort counts splits, since a stage whose reader is aborted may call itself finished.
// CANCELED is the state of one that a LIMIT no longer needs.
func (s stage) wasCutShort() bool {
	return s.State != "CANCELED" && (s.State == "ABORTED" || s.CompletedSplits < s.TotalSplits || slices.ContainsFunc(s.SubStages, stage.wasCutShort))
}

// client sends the requests of the protocol.
type client struct {
	address
	http       *http.Client
	firstPause time.Duration
}

func newClient(a address) *client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = a.tls
	return &client{address: a, firstPause: 50 * time.Millisecond, http: &http.Client{
		Transport: transport, Timeout: requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// fetch submits a statement, or asks for its next page.
func (c *client) fetch(ctx context.Context, method, uri, body string, header http.Header) (*page, http.Header, error) {
	data, header, err := c.send(ctx, method, uri, body, header)
	if err != nil {
		return nil, nil, err
	}
	var p page
	if json.Unmarshal(data, &p) != nil || p.ID == "" {
		return nil, nil, failure.IO.Errorf("%s does not answer as Trino does", c.origin)
	}
	return &p, header, nil
}

// send tries again after passing faults. Every request can be repeated: a page's
// address names that page alone, and a statement starts only when its first page is asked for.
func (c *client) send(ctx context.Context, method, uri, body string, header http.Header) ([]byte, http.Header, error) {
	for attempt, pause := 1, c.firstPause; ; attempt, pause = attempt+1, pause*2 {
		reply, err := c.sendOnce(ctx, method, uri, body, header)
		passing := isPassing(err, method)
		if err == nil {
			if reply.status == http.StatusOK || reply.status == http.StatusNoContent {
				return reply.body, reply.header, nil
			}
			err = c.refusal(reply)
			passing = reply.status == http.StatusTooManyRequests || reply.status >= http.StatusBadGateway && reply.status <= http.StatusGatewayTimeout
		}
		if !passing || attempt == maxAttempts {
			return nil, nil, err
		}
		seconds, _ := strconv.Atoi(reply.header.Get("Retry-After"))
		select {
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		case <-time.After(min(max(pause, time.Duration(seconds)*time.Second), maxPause)):
		}
	}
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func (c *client) sendOnce(ctx context.Context, method, uri, body string, header http.Header) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, uri, strings.NewReader(body))
	if err != nil {
		return reply{}, failure.IO.Errorf("Trino at %s gave a malformed address for its next page", c.origin)
	}
	request.Header = header.Clone()
	// A gateway may send us on to a coordinator, which knows the query by its address alone.
	if c.authorization != "" && c.owns(request.URL) {
		request.Header.Set("Authorization", c.authorization)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return reply{}, c.unreachable(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxPageSize))
	if err != nil {
		return reply{}, c.unreachable(err)
	}
	return reply{response.StatusCode, response.Header, data}, nil
}

func (c *client) unreachable(err error) error {
	if wrapped, is := errors.AsType[*url.Error](err); is {
		err = wrapped.Err // The address of a page lets anyone read it.
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return failure.IO.Errorf("Trino at %s does not speak TLS, which a password or token needs: %w", c.origin, err)
	}
	return failure.IO.Errorf("reach Trino at %s: %w", c.origin, err)
}

// isPassing leaves out a cluster that cannot be reached at all, so that a mistyped address fails at once.
func isPassing(err error, method string) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, isNetwork := errors.AsType[net.Error](err)
	return err != nil && method != http.MethodPost && !untrusted && (!isNetwork || !network.Timeout())
}

func (c *client) refusal(r reply) error {
	status := strconv.Itoa(r.status) + " " + http.StatusText(r.status)
	if line, _, _ := bytes.Cut(r.body, []byte("\n")); len(line) <= 300 && strings.HasPrefix(r.header.Get("Content-Type"), "text/plain") {
		status = cmp.Or(strings.TrimSpace(string(line)), status)
	}
	switch r.status {
	case http.StatusUnauthorized:
		return failure.Denied.Errorf("Trino at %s refused the login of %s (%s); check TRINO_PASSWORD or TRINO_ACCESS_TOKEN", c.origin, c.user, status)
	case http.StatusForbidden:
		return failure.Denied.Errorf("Trino at %s refused %s: %s", c.origin, c.user, status)
	}
	return failure.IO.Errorf("Trino at %s answered: %s", c.origin, status)
}
