package storage

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/eider-lake/eider/internal/failure"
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

// Account is an identity on AWS, for its services other than S3.
type Account struct {
	// Config has the credentials, and the region if any was set.
	Config aws.Config
	signer *signer
}

// Account returns the identity that a secret gives; with no name, the one that any bucket would be reached with.
func (r *Router) Account(ctx context.Context, secretName string) (Account, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	secret, err := r.storageSecret(secretName, "s3://")
	if err != nil {
		return Account{}, err
	}
	store, err := r.bucketStore(ctx, route{secret: secret})
	if err != nil {
		return Account{}, err
	}
	return store.account, nil
}

// Keys returns the account's credentials, or failure.Denied if it has none.
func (a Account) Keys(ctx context.Context) (aws.Credentials, error) {
	if signed, err := a.signer.ready(ctx); err != nil {
		return aws.Credentials{}, err
	} else if !signed {
		a.signer.anonymous.Store(false) // look again next time
		return aws.Credentials{}, failure.Denied.Errorf("%s for AWS; %s", errNoCredentials, howToSetKeys)
	}
	return a.signer.provider.Retrieve(ctx)
}

// IsLoginError reports whether an error code of AWS is about who is asking, and not about what they may do.
func IsLoginError(code string) bool {
	return slices.Contains([]string{
		"InvalidSignatureException", "SignatureDoesNotMatch", "IncompleteSignatureException", "UnrecognizedClientException",
		"InvalidClientTokenId", "ExpiredTokenException", "MissingAuthenticationTokenException", "RequestExpired",
	}, code)
}
