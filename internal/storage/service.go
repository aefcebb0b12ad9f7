package storage

import (
	"context"
	"net/http"
	"time"
)

// Catalogs are reached as files are: through the same proxy, with the same trust, time-out and retries.

// HTTPClient returns a client that follows the http_ settings, and no redirects.
func (r *Router) HTTPClient() (*http.Client, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	web, err := r.webStore()
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: web.client.Transport, CheckRedirect: stayPut}, nil
}

func stayPut(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Retry repeats an attempt for as long as its error is Transient, and the http_ settings allow.
func (r *Router) Retry(ctx context.Context, attempt func() error) error {
	r.mu.Lock()
	retry := newRetrier(r.optionsFor(nil))
	r.mu.Unlock()
	return retry.do(ctx, attempt)
}

// Transient marks a fault that another attempt may not meet, if it waits at least so long.
func Transient(err error, wait time.Duration) error { return transient{error: err, wait: wait} }
