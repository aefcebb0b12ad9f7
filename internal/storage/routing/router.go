// Package routing sends each path to the store for its scheme, and holds the
// settings and secrets that say how to reach each store.
//
// A secret wins over a setting, and a setting over AWS's variables and files. A
// change applies from the next request on. Only SecretOptions reveals a secret.
package routing

import (
	"context"
	"iter"
	"math"
	"net/http"
	"strings"
	"sync"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/local"
	"github.com/eider-lake/eider/internal/storage/s3"
	"github.com/eider-lake/eider/internal/storage/web"
)

// Router is the Store for every kind of path. It holds the settings and secrets
// that say how to reach each, and is safe for concurrent use.
type Router struct {
	storage.Relay
	*routes
	grants []Grant
}

// Grant is how a catalog has its clients reach the paths that start with a prefix.
type Grant struct {
	s3.Grant
	// Loan, which may be nil, returns what it gives for a path on Azure or Google Cloud Storage, or nil.
	Loan func(path string) *storage.Loan
}

// routes is what a Router shares with those that Granted makes of it.
type routes struct {
	mu       sync.Mutex
	settings map[string]string
	secrets  []*Secret // sorted by name

	// Clients are made on first use, and forgotten when the above change.
	web     *web.Store
	buckets map[route]*s3.Store
	others  map[service]storage.Store
}

// route is all that sets one S3 client apart from another.
type route struct {
	secret              *Secret // nil for paths in no secret's scope
	defaults, overrides s3.Place
}

// New returns a Router with no settings and no secrets.
func New() *Router {
	return (&routes{settings: map[string]string{}, buckets: map[route]*s3.Store{}, others: map[service]storage.Store{}}).Granted(nil)
}

// ReadAt refuses an impossible range, so that no store has to.
func (r *Router) ReadAt(ctx context.Context, path string, offset, length int64) ([]byte, error) {
	if offset < 0 || length < 0 || length > math.MaxInt64-offset {
		return nil, storage.CutShortError(storage.Redact(path), offset, length)
	}
	return r.Relay.ReadAt(ctx, path, offset, length)
}

// ReadTail asks no store for an empty range.
func (r *Router) ReadTail(ctx context.Context, path string, length int64) ([]byte, storage.Info, error) {
	if length <= 0 {
		info, err := r.Stat(ctx, path)
		return nil, info, err
	}
	return r.Relay.ReadTail(ctx, path, length)
}

// ListPrefix lets storage.ListPrefix reach the store behind the Router.
func (r *Router) ListPrefix(ctx context.Context, folder, prefix string) iter.Seq2[storage.Info, error] {
	store, err := r.route(ctx, folder)
	if err != nil {
		return storage.FailedList(err)
	}
	return storage.ListPrefix(ctx, store, folder, prefix)
}

// Identity implements storage.Store.
func (r *Router) Identity(path string) string {
	store, err := r.route(context.Background(), path)
	if err != nil {
		return path
	}
	return store.Identity(path)
}

// route is the one place where a path's scheme chooses a store.
func (r *Router) route(ctx context.Context, path string) (storage.Store, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !storage.IsRemote(path) {
		return local.Store{}, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if storage.IsWeb(path) {
		store, err := r.webStore()
		if err != nil {
			return nil, failure.KindOf(err).Errorf("cannot use %s: %w", storage.Redact(path), err)
		}
		return store, nil
	}
	spelled := storage.Canonical(path)
	scheme, _ := storage.SplitScheme(spelled)
	grant := r.grantFor(spelled)
	if store, err := r.otherStore(spelled, grant); store != nil || err != nil {
		return store, err
	}
	secret, err := r.storageSecret(grant.Secret, spelled)
	if err != nil {
		return nil, err
	}
	if err := checkScheme(path, scheme, secret); err != nil {
		return nil, err
	}
	if bucket, _ := storage.SplitBucket(path); bucket == "" || strings.ContainsAny(bucket, "*?[ @") {
		return nil, failure.Invalid.Errorf("a path must start with a bucket's name, as in %s://bucket/key", scheme)
	}
	store, err := r.bucketStore(ctx, route{secret, grant.Defaults, grant.Overrides})
	if err != nil {
		return nil, failure.KindOf(err).Errorf("cannot use %s: %w", path, err)
	}
	return store.Under(grant.Grant), nil
}

func (r *Router) bucketStore(ctx context.Context, way route) (*s3.Store, error) {
	if r.buckets[way] == nil {
		store, err := s3.New(ctx, r.optionsFor(way.secret), way.defaults, way.overrides)
		if err != nil {
			return nil, err
		}
		r.buckets[way] = store
	}
	return r.buckets[way], nil
}

func (r *Router) webStore() (_ *web.Store, err error) {
	if r.web == nil {
		r.web, err = web.New(r.optionsFor(nil))
	}
	return r.web, err
}

// checkScheme refuses what cannot be reached through the S3 protocol.
func checkScheme(path, scheme string, secret *Secret) error {
	switch {
	case scheme == "s3", secret != nil && (scheme == "gs" || scheme == "r2"):
		return nil
	case scheme == "r2":
		return failure.Unsupported.Errorf("%s: r2:// is not supported without a secret of TYPE r2", path)
	case scheme == "file":
		return failure.Unsupported.Errorf("%s: file:// with a host name is not supported; write file:///path", path)
	}
	return failure.Unsupported.Errorf("%s: %s:// is not supported; use a local path, s3://, gs://, az://, abfss://, hdfs:// or https://", path, scheme)
}

// forgetClients makes the next request see a change. Those under way finish as they began.
func (r *Router) forgetClients() {
	if r.web != nil {
		r.web.Client.CloseIdleConnections()
		r.web = nil
	}
	for _, store := range r.buckets {
		store.Account().Client.CloseIdleConnections()
	}
	clear(r.buckets)
	clear(r.others)
}

// Granted returns a Router that also follows grants. It shares r's settings, secrets and connections.
func (r *routes) Granted(grants []Grant) *Router {
	granted := &Router{routes: r, grants: grants}
	granted.Relay = func(ctx context.Context, _, path string) (storage.Store, error) { return granted.route(ctx, path) }
	return granted
}

// grantFor returns the grant with the longest prefix that starts a canonical path, the first among equals.
func (r *Router) grantFor(path string) (best Grant) {
	longest := -1
	for _, grant := range r.grants {
		if prefix := storage.Canonical(grant.Prefix); len(prefix) > longest && strings.HasPrefix(path, prefix) {
			best, longest = grant, len(prefix)
		}
	}
	return best
}

// Catalogs are reached as files are: through the same proxy, with the same trust, time-out and retries.

// HTTPClient returns a client that follows the http_ settings, and no redirects.
func (r *Router) HTTPClient() (*http.Client, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	store, err := r.webStore()
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: store.Client.Transport, CheckRedirect: storage.StayPut}, nil
}

// Retry repeats an attempt for as long as its error is Transient, and the http_ settings allow.
func (r *Router) Retry(ctx context.Context, attempt func() error) error {
	r.mu.Lock()
	retry := storage.NewRetrier(r.optionsFor(nil))
	r.mu.Unlock()
	return retry.Do(ctx, attempt)
}

// Account returns the identity that a secret gives; with no name, the one that any bucket would be reached with.
func (r *Router) Account(ctx context.Context, secretName string) (s3.Account, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	secret, err := r.storageSecret(secretName, "s3://")
	if err != nil {
		return s3.Account{}, err
	}
	store, err := r.bucketStore(ctx, route{secret: secret})
	if err != nil {
		return s3.Account{}, err
	}
	return store.Account(), nil
}
