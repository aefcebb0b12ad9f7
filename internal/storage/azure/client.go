package azure

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// Store holds the containers of one storage account.
type Store struct {
	storage.Downloader
	Client   *http.Client
	retry    storage.Retrier
	endpoint *url.URL // with no query
	options  *service.ClientOptions
	// account returns the client for the user's own identity, which it finds at the first call.
	account func() (*service.Client, error)
	loan    *storage.Loan // if not nil, it signs in account's place
}

// clouds are the domains of the hosts that a path may name. A token would go to any other too, and a table's files may name anything.
var clouds = []string{".blob.core.windows.net", ".blob.core.usgovcloudapi.net", ".blob.core.chinacloudapi.cn", ".blob.fabric.microsoft.com"}

// New returns the store of the account at a host, or with "" of the one that the options or Azure's variables name. It sends no request.
func New(o storage.Options, host string) (_ *Store, err error) {
	named := storage.AzureBlob{Host: host}.Account()
	o = withVariables(o, named)
	s := &Store{retry: storage.NewRetrier(o)}
	if s.Client, err = storage.NewHTTPClient(o, nil); err != nil {
		return nil, err
	}
	s.Client.CheckRedirect, s.Get = storage.StayPut, s.download
	s.options = &service.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: s.Client, Retry: policy.RetryOptions{MaxRetries: -1}}}
	if text := o["connection_string"]; text != "" {
		client, err := service.NewClientFromConnectionString(text, s.options)
		if err == nil {
			s.endpoint, err = url.Parse(client.URL())
		}
		if err != nil { // It could quote the text.
			return nil, failure.Invalid.Errorf("the connection string is malformed, or lacks AccountName with AccountKey or SharedAccessSignature")
		}
		s.endpoint.RawQuery, s.endpoint.Path, s.account = "", strings.TrimRight(s.endpoint.Path, "/"), func() (*service.Client, error) { return client, nil }
		return s, nil
	}
	account, domain := cmp.Or(named, o["account_name"]), "."+cmp.Or(o["endpoint"], clouds[0][1:])
	switch {
	case account == "":
		return nil, failure.Invalid.Errorf("no storage account is named; write abfss://container@account.dfs.core.windows.net/…, or give one in a secret of TYPE azure or in AZURE_STORAGE_ACCOUNT")
	case storage.IsWeb(o["endpoint"]):
		host = o["endpoint"]
	case host == "":
		host = account + domain
	case host != account+domain && !slices.Contains(clouds, strings.TrimPrefix(host, account)):
		return nil, failure.Invalid.Errorf("%s is no host of Azure's; for a private cloud, give its domain as the ENDPOINT of a secret", host)
	}
	if s.endpoint, err = storage.ParseAddress(host, "https"); err != nil {
		return nil, failure.Invalid.Errorf("the account's address %w", err)
	}
	s.account = sync.OnceValues(func() (*service.Client, error) { return s.signIn(o, account) })
	return s, nil
}

// Under returns a store that uses a catalog's SAS tokens, with the same connections.
func (s *Store) Under(loan *storage.Loan) (_ *Store, err error) {
	lent := *s
	if lent.loan, lent.Get = loan, lent.download; loan.Endpoint != "" {
		if lent.endpoint, err = storage.ParseAddress(loan.Endpoint, "https"); err != nil {
			return nil, failure.Invalid.Errorf("the catalog's address for the account %w", err)
		}
	}
	return &lent, nil
}

func (s *Store) withSignature(token string) (*service.Client, error) {
	client, err := service.NewClientWithNoCredential(s.endpoint.String()+"/?"+strings.TrimPrefix(token, "?"), s.options)
	if err != nil {
		return nil, failure.Invalid.Errorf("the SAS token is malformed")
	}
	return client, nil
}

// call runs a request about path until it succeeds or its failure is final.
func (s *Store) call(ctx context.Context, verb, path string, request func(*container.Client) error) error {
	b, _ := storage.SplitAzure(path)
	attempt := func(account *service.Client, err error) error {
		if err != nil {
			return failure.KindOf(err).Errorf("cannot %s %s: %w", verb, path, err)
		} else if err = request(account.NewContainerClient(b.Container)); err == nil || storage.IsExplained(err) {
			return err
		}
		return s.explain(verb, path, err)
	}
	return s.retry.Do(ctx, func() error {
		if s.loan == nil {
			return attempt(s.account())
		}
		return s.loan.Use(ctx, func(token string) error { return attempt(s.withSignature(token)) })
	})
}

// explain turns an error of the SDK into a user's terms. The service's own words are not used, since they repeat what was signed.
func (s *Store) explain(verb, path string, err error) error {
	action := verb + " " + path
	if problem, is := errors.AsType[signInError](err); is {
		return failure.Denied.Errorf("cannot %s: %s", action, problem)
	}
	answer, answered := errors.AsType[*azcore.ResponseError](err)
	if !answered {
		return storage.NetworkError(action, s.endpoint.Host, err)
	}
	switch status, code := answer.StatusCode, bloberror.Code(answer.ErrorCode); {
	case code == bloberror.ContainerNotFound:
		b, _ := storage.SplitAzure(path)
		return failure.NotFound.Errorf("cannot %s: container %s does not exist at %s", action, b.Container, s.endpoint.Host)
	case status == http.StatusNotFound && verb == "read":
		return storage.MissingError(path)
	case status == http.StatusRequestedRangeNotSatisfiable:
		return storage.ErrBadRange
	case code == bloberror.BlobArchived:
		return failure.Denied.Errorf("cannot %s: it is archived, and must be rehydrated first", action)
	case (status == http.StatusForbidden || status == http.StatusUnauthorized) && s.loan != nil:
		return failure.Denied.Errorf("cannot %s: %s answered %d %s to the access that the catalog gave", action, s.endpoint.Host, status, code)
	case status == http.StatusForbidden || status == http.StatusUnauthorized || code == "PublicAccessNotPermitted":
		return failure.Denied.Errorf("cannot %s: access is denied (%s); check the key or token, and that an identity has a Storage Blob Data role", action, code)
	}
	explained := failure.IO.Errorf("cannot %s: %s answered %d %s", action, s.endpoint.Host, answer.StatusCode, answer.ErrorCode)
	// The file may have been replaced between the two requests for its end, or its bytes spoiled on the way.
	if storage.IsTransientStatus(answer.StatusCode) || bloberror.HasCode(err, bloberror.ConditionNotMet, bloberror.MD5Mismatch) {
		return storage.TransientAnswer(explained, answer.RawResponse.Header)
	}
	return explained
}
