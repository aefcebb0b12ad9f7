package storage

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

const (
	longestWait = 2 * time.Second
	// An endpoint that takes no connection is more often mistyped than restarting.
	unreachablePatience = 2 * time.Second
	// Each stall has already cost a whole http_timeout.
	mostStalls = 3
)

// transient marks a fault that another attempt may not meet.
type transient struct {
	error
	unreachable bool
	wait        time.Duration // that the server asked for
}

func (t transient) Unwrap() error { return t.error }

// Retrier repeats a whole exchange, so that a body cut in mid-read counts too.
// It has no budget shared between requests, which a burst could exhaust.
type Retrier struct {
	retries   int
	firstWait time.Duration
	factor    float64
}

// NewRetrier follows the http_retry settings in o.
func NewRetrier(o Options) Retrier {
	return Retrier{
		retries:   int(o.number("retries")),
		firstWait: time.Duration(o.number("retry_wait_ms") * float64(time.Millisecond)),
		factor:    max(o.number("retry_backoff"), 1),
	}
}

// Do repeats attempt for as long as its error is Transient, and the settings allow.
func (r Retrier) Do(ctx context.Context, attempt func() error) error {
	var stalls int
	var unreachableFor time.Duration
	wait := r.firstWait
	for attempts := 1; ; attempts++ {
		began := time.Now()
		err := attempt()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		fault, ok := errors.AsType[transient](err)
		if !ok {
			return err
		}
		pause := max(wait/2, fault.wait) + rand.N(wait/2+1)
		if fault.unreachable {
			// Capped, so that a single connection that times out gets a second try.
			unreachableFor += min(time.Since(began), unreachablePatience/2) + pause
		}
		if errors.Is(err, errStalled) {
			stalls++
		}
		if attempts > r.retries || stalls == mostStalls || unreachableFor > unreachablePatience {
			return failure.IO.Errorf("%w (attempt %d)", fault.error, attempts)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		wait = time.Duration(min(float64(wait)*r.factor, float64(max(longestWait, r.firstWait))))
	}
}

// IsTransientStatus reports whether another attempt may get a better HTTP status.
func IsTransientStatus(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusInsufficientStorage:
		return false
	}
	return status >= http.StatusInternalServerError
}

// NetworkError explains an exchange with host that brought no whole answer, and is
// Transient if another might. The action is a phrase such as "read s3://b/k".
func NetworkError(action, host string, err error) error {
	cause := err
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		cause = inner
	}
	if sent, ok := errors.AsType[*url.Error](err); ok {
		if address, err := url.Parse(sent.URL); err == nil && address.Host != "" {
			host = address.Host
		}
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return failure.IO.Errorf("cannot %s: cannot reach %s: no such host", action, dns.Name)
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure.IO.Errorf("cannot %s: the certificate of %s is not trusted (%w); SET ca_cert_file", action, host, certificate.Err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return failure.IO.Errorf("cannot %s: %s speaks HTTP, not HTTPS; write http://, or for S3 SET s3_use_ssl = false", action, host)
	}
	// A time-out's own error is left out of the chain: it would pass for the caller's deadline.
	reason := cause.Error()
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		if op.Op == "proxyconnect" {
			host = "the proxy for " + host
		}
		return transient{error: failure.IO.Errorf("cannot %s: cannot reach %s: %s", action, host, reason), unreachable: true}
	}
	if errors.Is(err, errStalled) {
		return transient{error: failure.IO.Errorf("cannot %s from %s: %w", action, host, errStalled)}
	}
	return transient{error: failure.IO.Errorf("cannot %s: the connection to %s broke: %s", action, host, reason)}
}

// Transient marks a fault that another attempt may not meet, if it waits at least so long.
func Transient(err error, wait time.Duration) error { return transient{error: err, wait: wait} }

// TransientAnswer is Transient, for as long a wait as an answer asks for, up to a minute.
func TransientAnswer(err error, header http.Header) error {
	wait, _ := RetryAfter(header, time.Now())
	return Transient(err, min(wait, time.Minute))
}

// RetryAfter is how long an answer asks to wait, in seconds or until a date.
func RetryAfter(header http.Header, now time.Time) (wait time.Duration, given bool) {
	text := header.Get("Retry-After")
	if wait, err := time.ParseDuration(text + "s"); err == nil {
		return max(0, wait), true
	}
	at, err := http.ParseTime(text)
	return max(0, at.Sub(now)), err == nil
}
