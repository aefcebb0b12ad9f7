// Package web is the store of http:// and https:// addresses.
//
// It only reads, and cannot list. It gives the same bytes whether or not a
// server honours ranges. No error shows an address's user, password or query.
package web

import (
	"context"
	"errors"
	"iter"
	"net/http"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// Store reads http:// and https:// addresses.
type Store struct {
	storage.Downloader
	Client *http.Client
	retry  storage.Retrier
}

var errRedirectLoop = errors.New("too many redirects")

// New returns a store that follows the http_ settings in o. It sends no request.
func New(o storage.Options) (*Store, error) {
	client, err := storage.NewHTTPClient(o, nil)
	if err != nil {
		return nil, err
	}
	client.CheckRedirect = func(_ *http.Request, via []*http.Request) error {
		if len(via) >= 10 {
			return errRedirectLoop
		}
		return nil
	}
	store := &Store{Client: client, retry: storage.NewRetrier(o)}
	store.Get = store.download
	return store, nil
}

func (w *Store) download(ctx context.Context, path, byteRange string, consume func(storage.Download) error) error {
	shown := storage.Redact(path)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, path, nil)
	if err != nil || request.URL.Host == "" {
		return failure.Invalid.Errorf("%s is not a valid web address", shown)
	}
	if byteRange != "" {
		request.Header.Set("Range", byteRange)
	}
	return w.retry.Do(ctx, func() error {
		response, err := w.Client.Do(request)
		if errors.Is(err, errRedirectLoop) {
			return failure.IO.Errorf("cannot read %s: %w", shown, errRedirectLoop)
		} else if err != nil {
			return storage.NetworkError("read "+shown, request.URL.Host, err)
		}
		defer response.Body.Close()
		if err := statusError(shown, byteRange != "", response); err != nil {
			return err
		}
		if err = storage.ConsumeAnswer(path, response, response.Header.Get("ETag"), consume); err != nil && !storage.IsExplained(err) {
			return storage.NetworkError("read "+shown, request.URL.Host, err)
		}
		return err
	})
}

func statusError(shown string, ranged bool, response *http.Response) error {
	kind := failure.IO
	switch status := response.StatusCode; {
	case status == http.StatusOK, status == http.StatusPartialContent && ranged:
		return nil
	case status == http.StatusRequestedRangeNotSatisfiable && ranged:
		return storage.ErrBadRange
	case status == http.StatusNotFound, status == http.StatusGone:
		return storage.MissingError(shown)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		kind = failure.Denied
	}
	err := kind.Errorf("cannot read %s: the server answered %s", shown, response.Status)
	if storage.IsTransientStatus(response.StatusCode) {
		return storage.Transient(err, 0)
	}
	return err
}

// Write implements storage.Store.
func (*Store) Write(_ context.Context, path string, _ []byte) error { return errReadOnly(path) }

// Put implements storage.Store.
func (*Store) Put(_ context.Context, path, _ string) error { return errReadOnly(path) }

// Delete implements storage.Store.
func (*Store) Delete(_ context.Context, path string) error { return errReadOnly(path) }

// List implements storage.Store.
func (*Store) List(_ context.Context, folder string) iter.Seq2[storage.Info, error] {
	return storage.FailedList(failure.Unsupported.Errorf("cannot list %s: a web server has no folders", storage.Redact(folder)))
}

// Identity implements storage.Store.
func (*Store) Identity(path string) string { return storage.Canonical(path) }

func errReadOnly(path string) error {
	return failure.Unsupported.Errorf("cannot change %s: web addresses are read-only", storage.Redact(path))
}
