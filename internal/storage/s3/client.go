package s3

import (
	"cmp"
	"context"
	"crypto/x509"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// Store holds the buckets that one set of options reaches.
type Store struct {
	storage.Downloader
	client *sdk.Client
	http   *http.Client
	retry  storage.Retrier
	signer *signer
	grant  *Grant // if not nil, it signs in signer's place

	account       Account
	endpoint      string // host, port and path; the same for all of AWS's public regions
	region        string
	bucketRegions *sync.Map // bucket → region, learnt from redirects

	payer      types.RequestPayer
	encryption encryption
}

const awsEndpoint = "s3.amazonaws.com"

// awsHost matches the endpoints that are left to the SDK, so that it can change region.
var awsHost = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^s3(?:[.-]([a-z]{2}-[a-z]+-\d+))?\.amazonaws\.com$`)
})

// New returns the store that the user's options describe, between a catalog's defaults and its overrides.
// It reads AWS's variables and files for what they leave open, and sends no request.
func New(ctx context.Context, o storage.Options, defaults, overrides Place) (*Store, error) {
	o = maps.Clone(o)
	defaults.addTo(o, fallback)
	overrides.addTo(o, "")
	config, err := loadAWSConfig(ctx, o["profile"])
	// A broken profile does not matter to someone who has spelled out everything.
	if err != nil && (!o.HasKeys() || o["endpoint"] == "") {
		return nil, err
	}
	endpoint, err := chooseEndpoint(o, config)
	if err != nil {
		return nil, err
	}
	store := &Store{retry: storage.NewRetrier(o), endpoint: strings.ToLower(endpoint.Host) + endpoint.Path, bucketRegions: new(sync.Map)}
	store.Get = store.download
	onAWS := awsHost().FindStringSubmatch(store.endpoint)
	if onAWS != nil {
		store.endpoint, config.Region = awsEndpoint, cmp.Or(onAWS[1], config.Region)
	}
	chosenRegion := cmp.Or(o["region"], config.Region, o[fallback+"region"])
	store.region = cmp.Or(chosenRegion, "us-east-1")
	config.Region = store.region
	if o.Flag("requester_pays") {
		store.payer = types.RequestPayerRequester
	}
	if store.signer, err = newSigner(ctx, o, config); err != nil {
		return nil, err
	}
	if store.http, err = storage.NewHTTPClient(o, bundledRoots(config)); err != nil {
		return nil, err
	}
	if store.encryption, err = chooseEncryption(o, defaults, overrides); err != nil {
		return nil, err
	}
	// A redirected request must be signed anew, which call does.
	store.http.CheckRedirect = storage.StayPut
	store.account = Account{chosenRegion, store.http, config, store.signer}

	style := cmp.Or(o["url_style"], o[fallback+"url_style"])
	store.client = sdk.NewFromConfig(config, func(client *sdk.Options) {
		client.HTTPClient, client.ContinueHeaderThresholdBytes = patientClient{store.http}, askFirstAbove
		client.Credentials = store.signer.provider
		client.Retryer, client.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Several look-alikes refuse the SDK's default checksums, or store them as data.
		client.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		client.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if onAWS != nil {
			client.BaseEndpoint, client.UsePathStyle = nil, style == "path"
			client.EndpointOptions.DisableHTTPS = endpoint.Scheme == "http"
		} else {
			client.BaseEndpoint, client.UsePathStyle = new(endpoint.String()), style != "vhost"
			client.EndpointOptions = sdk.EndpointResolverOptions{}
		}
	})
	return store, nil
}

func chooseEndpoint(o storage.Options, config aws.Config) (*url.URL, error) {
	address := o["endpoint"]
	if address == "" {
		// Only a client knows how the general and the S3-only variables and files combine.
		address = cmp.Or(aws.ToString(sdk.NewFromConfig(config).Options().BaseEndpoint), o[fallback+"endpoint"], awsEndpoint)
	}
	scheme := "http"
	if o.Flag("use_ssl") {
		scheme = "https"
	}
	endpoint, err := storage.ParseAddress(address, scheme)
	if err != nil {
		return nil, failure.Invalid.Errorf("the S3 endpoint %w", err)
	}
	return endpoint, nil
}

// bundledRoots returns the authorities of AWS_CA_BUNDLE, or nil.
func bundledRoots(config aws.Config) *x509.CertPool {
	if client, ok := config.HTTPClient.(*awshttp.BuildableClient); ok {
		if settings := client.GetTransport().TLSClientConfig; settings != nil {
			return settings.RootCAs
		}
	}
	return nil
}

// A server that refuses an upload hangs up, and its reason is lost if we are
// still sending. So larger uploads first ask, with "Expect: 100-continue".
const askFirstAbove = 256 << 10

// patientClient makes net/http wait for the answer, which it does only for
// requests that declare HTTP/1.1. The SDK's declare nothing.
type patientClient struct{ client *http.Client }

func (p patientClient) Do(request *http.Request) (*http.Response, error) {
	request.ProtoMajor, request.ProtoMinor = 1, 1
	return p.client.Do(request)
}

// callOption aims one request at its bucket's region.
type callOption = func(*sdk.Options)

// call runs a request about path until it succeeds or its failure is final.
func (s *Store) call(ctx context.Context, verb, path string, request func(callOption) error) error {
	return s.retry.Do(ctx, func() error {
		refused, err := s.attempt(ctx, verb, path, nil, request)
		if refused != nil { // Vended keys may end early, or be older than the right to write.
			_, err = s.attempt(ctx, verb, path, refused, request)
		}
		return err
	})
}

// attempt also returns the keys of a grant, if the server refused them.
func (s *Store) attempt(ctx context.Context, verb, path string, refused *aws.Credentials, request func(callOption) error) (*aws.Credentials, error) {
	how, err := s.prepareSigning(ctx, refused)
	if err != nil {
		return nil, failure.KindOf(err).Errorf("cannot %s %s: %w", verb, path, err)
	}
	bucket, _ := storage.SplitBucket(path)
	region := s.region
	if known, ok := s.bucketRegions.Load(bucket); ok {
		region, _ = known.(string)
	}
	option := func(client *sdk.Options) {
		client.Region = region
		how.option(client)
	}
	err = request(option)
	if actual := redirectedRegion(err); actual != "" && actual != region {
		region = actual
		s.bucketRegions.Store(bucket, region)
		err = request(option)
	}
	switch {
	case how.failed != nil:
		return nil, failure.KindOf(how.failed).Errorf("cannot %s %s: %w", verb, path, how.failed)
	case err == nil || storage.IsExplained(err):
		return nil, err
	case s.grant != nil && denial(answerOf(err)) != "":
		status, code := answerOf(err)
		return how.keys, failure.Denied.Errorf("cannot %s %s: %s answered %d %s to the access that the catalog gave", verb, path, s.endpoint, status, code)
	}
	return nil, s.explain(verb, path, how.signed, err)
}
