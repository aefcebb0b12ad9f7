package storage

import (
	"context"
	"errors"
	"iter"
	"net/http"

	"github.com/eider-lake/eider/internal/failure"
)

// webStore is the read-only Store of http:// and https:// addresses.
type webStore struct {
	downloader
	client *http.Client
	retry  retrier
}

var errRedirectLoop = errors.New("too many redirects")

func newWebStore(o options) (*webStore, error) {
	client, err := newHTTPClient(o, nil)
	if err != nil {
		return nil, err
	}
	client.CheckRedirect = func(_ *http.Request, via []*http.Request) error {
		if len(via) >= 10 {
			return errRedirectLoop
		}
		return nil
	}
	store := &webStore{client: client, retry: newRetrier(o)}
	store.get = store.download
	return store, nil
}

func (w *webStore) download(ctx context.Context, path, byteRange string, consume func(download) error) error {
	shown := Redact(path)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, path, nil)
	if err != nil || request.URL.Host == "" {
		return failure.Invalid.Errorf("%s is not a valid web address", shown)
	}
	if byteRange != "" {
		request.Header.Set("Range", byteRange)
	}
	return w.retry.do(ctx, func() error {
		response, err := w.client.Do(request)
		if errors.Is(err, errRedirectLoop) {
			return failure.IO.Errorf("cannot read %s: %w", shown, errRedirectLoop)
		} else if err != nil {
			return NetworkError("read "+shown, request.URL.Host, err)
		}
		defer response.Body.Close()
		if err := webStatusError(shown, byteRange != "", response); err != nil {
			return err
		}
		got := download{body: response.Body, length: response.ContentLength, etag: response.Header.Get("ETag")}
		got.modified, _ = http.ParseTime(response.Header.Get("Last-Modified"))
		if response.StatusCode == http.StatusPartialContent {
			if got.contentRange = response.Header.Get("Content-Range"); got.contentRange == "" {
				return errWrongRange(path)
			}
		}
		if err = consume(got); err != nil && !isExplained(err) {
			return NetworkError("read "+shown, request.URL.Host, err)
		}
		return err
	})
}

func webStatusError(shown string, ranged bool, response *http.Response) error {
	kind := failure.IO
	switch status := response.StatusCode; {
	case status == http.StatusOK, status == http.StatusPartialContent && ranged:
		return nil
	case status == http.StatusRequestedRangeNotSatisfiable && ranged:
		return errBadRange
	case status == http.StatusNotFound, status == http.StatusGone:
		return errMissing(shown)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		kind = failure.Denied
	}
	err := kind.Errorf("cannot read %s: the server answered %s", shown, response.Status)
	if isTransientStatus(response.StatusCode) {
		return transient{error: err}
	}
	return err
}

func (*webStore) Write(_ context.Context, path string, _ []byte) error { return errReadOnly(path) }

func (*webStore) Put(_ context.Context, path, _ string) error { return errReadOnly(path) }

func (*webStore) Delete(_ context.Context, path string) error { return errReadOnly(path) }

func (*webStore) List(_ context.Context, folder string) iter.Seq2[Info, error] {
	return failedList(failure.Unsupported.Errorf("cannot list %s: a web server has no folders", Redact(folder)))
}

func (*webStore) Identity(path string) string { return canonical(path) }

func errReadOnly(path string) error {
	return failure.Unsupported.Errorf("cannot change %s: web addresses are read-only", Redact(path))
}
