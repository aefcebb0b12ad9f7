package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// Store holds the buckets that one set of options reaches.
type Store struct {
	storage.Downloader
	Client   *http.Client
	retry    storage.Retrier
	endpoint *url.URL
	// identity returns the user's own tokens, or nil if there are no credentials. It looks for them at the first call.
	identity func() (oauth2.TokenSource, error)
	loan     *storage.Loan // if not nil, it signs in identity's place
}

// New returns the store that the options, or else Google's variables and files, describe. It sends no request.
func New(o storage.Options) (_ *Store, err error) {
	s, emulator, scheme := &Store{retry: storage.NewRetrier(o)}, os.Getenv("STORAGE_EMULATOR_HOST"), "https"
	if o["endpoint"] == "" && emulator != "" {
		scheme = "http"
	}
	if s.endpoint, err = storage.ParseAddress(cmp.Or(o["endpoint"], emulator, "storage.googleapis.com"), scheme); err != nil {
		return nil, failure.Invalid.Errorf("the endpoint of Google Cloud Storage %w", err)
	} else if s.Client, err = storage.NewHTTPClient(o, nil); err != nil {
		return nil, err
	}
	s.Client.CheckRedirect, s.Get = storage.StayPut, s.download
	s.identity = sync.OnceValues(func() (oauth2.TokenSource, error) {
		if token := o["bearer_token"]; token != "" {
			return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}), nil
		}
		return defaultIdentity(s.Client, emulator != "")
	})
	return s, nil
}

// defaultIdentity gives an emulator only the credentials that are named outright.
func defaultIdentity(client *http.Client, emulated bool) (oauth2.TokenSource, error) {
	named := os.Getenv("GOOGLE_APPLICATION_CREDENTIALS") != ""
	if emulated && !named {
		return nil, nil
	}
	found, err := google.FindDefaultCredentials(context.WithValue(context.Background(), oauth2.HTTPClient, client), "https://www.googleapis.com/auth/devstorage.read_write")
	if err == nil {
		return found.TokenSource, nil
	} else if !named && strings.Contains(err.Error(), "could not find default credentials") {
		return nil, nil
	}
	return nil, err
}

// Under returns a store that uses a catalog's tokens, with the same connections.
func (s *Store) Under(loan *storage.Loan) (_ *Store, err error) {
	lent := *s
	if lent.loan, lent.Get = loan, lent.download; loan.Endpoint != "" {
		if lent.endpoint, err = storage.ParseAddress(loan.Endpoint, "https"); err != nil {
			return nil, failure.Invalid.Errorf("the catalog's gcs.service.host %w", err)
		}
	}
	return &lent, nil
}

type request struct {
	verb, path  string // for messages
	method, url string
	header      http.Header
	body        func() io.Reader
	size        int64
	// isSession says that the URL is that of a resumable upload, which needs no token.
	isSession bool
}

// call sends a request until it succeeds or its failure is final. consume may be nil.
func (s *Store) call(ctx context.Context, r request, consume func(*http.Response) error) error {
	return s.retry.Do(ctx, func() error { return s.send(ctx, r, consume) })
}

func (s *Store) send(ctx context.Context, r request, consume func(*http.Response) error) error {
	switch {
	case r.isSession:
		return s.sendWith(ctx, "", r, consume)
	case s.loan != nil:
		return s.loan.Use(ctx, func(token string) error { return s.sendWith(ctx, token, r, consume) })
	}
	tokens, err := s.identity()
	token := &oauth2.Token{}
	if tokens != nil {
		token, err = tokens.Token()
	}
	if refusal, is := errors.AsType[*oauth2.RetrieveError](err); is {
		explained := failure.Denied.Errorf("cannot %s %s: Google gives no token for these credentials (%s)", r.verb, r.path, cmp.Or(refusal.ErrorCode, refusal.Response.Status))
		if storage.IsTransientStatus(refusal.Response.StatusCode) {
			return storage.Transient(explained, 0)
		}
		return explained
	} else if err != nil {
		return failure.Denied.Errorf("cannot %s %s: Google's credentials cannot be used: %s", r.verb, r.path, strings.Join(strings.Fields(err.Error()), " "))
	}
	return s.sendWith(ctx, token.AccessToken, r, consume)
}

func (s *Store) sendWith(ctx context.Context, token string, r request, consume func(*http.Response) error) error {
	var body io.Reader
	if r.body != nil {
		body = r.body()
	}
	sent, err := http.NewRequestWithContext(ctx, r.method, r.url, body)
	if err != nil || sent.URL.Host == "" {
		return failure.IO.Errorf("cannot %s %s: %s gave no valid address for it", r.verb, r.path, s.endpoint.Host)
	}
	if maps.Copy(sent.Header, r.header); token != "" {
		sent.Header.Set("Authorization", "Bearer "+token)
	}
	sent.ContentLength = r.size
	answer, err := s.Client.Do(sent)
	if err == nil {
		defer answer.Body.Close()
		if answer.StatusCode >= http.StatusMultipleChoices && (!r.isSession || answer.StatusCode != http.StatusPermanentRedirect) {
			return s.explain(r, token != "", answer)
		} else if consume != nil {
			err = consume(answer)
		} else {
			_, _ = io.Copy(io.Discard, answer.Body) // It frees the connection for reuse.
		}
	}
	if err != nil && !storage.IsExplained(err) {
		return storage.NetworkError(r.verb+" "+r.path, s.endpoint.Host, err)
	}
	return err
}

func (s *Store) explain(r request, signed bool, answer *http.Response) error {
	const longest = 64 << 10
	var said struct{ Error struct{ Message string } }
	_ = json.NewDecoder(io.LimitReader(answer.Body, longest)).Decode(&said) // A download's error is plain text.
	action, message := r.verb+" "+r.path, cmp.Or(strings.Join(strings.Fields(said.Error.Message), " "), http.StatusText(answer.StatusCode))
	switch status := answer.StatusCode; {
	case status == http.StatusNotFound && (r.verb == "read" || r.verb == "delete"):
		return storage.MissingError(r.path)
	case status == http.StatusNotFound && !r.isSession:
		bucket, _ := storage.SplitBucket(r.path)
		return failure.NotFound.Errorf("cannot %s: bucket %s does not exist at %s", action, bucket, s.endpoint.Host)
	case status == http.StatusRequestedRangeNotSatisfiable && r.verb == "read":
		return storage.ErrBadRange
	case status != http.StatusUnauthorized && status != http.StatusForbidden:
	case s.loan != nil:
		return failure.Denied.Errorf("cannot %s: %s answered %d to the access that the catalog gave", action, s.endpoint.Host, status)
	case !signed && !r.isSession:
		return failure.Denied.Errorf("cannot %s: access is denied and no credentials were found; set GOOGLE_APPLICATION_CREDENTIALS, or run gcloud auth application-default login", action)
	default:
		return failure.Denied.Errorf("cannot %s: access is denied: %.300s", action, message)
	}
	explained := failure.IO.Errorf("cannot %s: %s answered %d: %.300s", action, s.endpoint.Host, answer.StatusCode, message)
	if storage.IsTransientStatus(answer.StatusCode) {
		return storage.TransientAnswer(explained, answer.Header)
	}
	return explained
}
