package standin

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Gate stands before a real S3 server. It lets in the account's key, and vended keys until they expire.
// Its operations are HTTP's methods. For S3 Tables it refuses to list and to delete.
type Gate struct {
	Server
	catalog *REST
}

func newGate(t testing.TB, s *REST) *Gate {
	g := &Gate{catalog: s}
	g.start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.handle(w, r, r.Method, g.serve) }))
	return g
}

// secretOf is the secret that goes with a vended key.
func secretOf(key string) string { return "secret-of-" + key }

func (g *Gate) serve(w http.ResponseWriter, r Request) {
	key, secret := accessKeyOf(r), SecretKey
	if key != AccessKey {
		secret = secretOf(key)
	}
	status, code := 0, ""
	switch {
	case key == "" || checkSignature(r, secret, Region, "s3") != nil:
		status, code = http.StatusForbidden, "SignatureDoesNotMatch"
	case key != AccessKey && (!g.catalog.valid(key) || r.Header.Get("X-Amz-Security-Token") != "session-of-"+key):
		status, code = http.StatusBadRequest, "ExpiredToken"
	case g.catalog.options.Service == "s3tables" && (r.URL.Query().Has("list-type") || r.Method == http.MethodDelete):
		status, code = http.StatusMethodNotAllowed, "MethodNotAllowed"
	default:
		if err := g.forward(w, r); err == nil {
			return
		}
		status, code = http.StatusBadGateway, "BadGateway"
	}
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>refused</Message></Error>", code)
}

func (g *Gate) forward(w http.ResponseWriter, r Request) error {
	onward, err := http.NewRequestWithContext(r.Context(), r.Method, g.catalog.options.S3.Endpoint+r.URL.RequestURI(), bytes.NewReader(r.Body))
	if err != nil {
		return err
	}
	if onward.Header.Set("X-Amz-Content-Sha256", digest(r.Body)); r.Header.Get("Range") != "" {
		onward.Header.Set("Range", r.Header.Get("Range"))
	}
	if err := g.catalog.signForS3(onward); err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(onward)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	_, _ = io.Copy(w, response.Body) // The client has gone.
	return nil
}

func (s *REST) signForS3(r *http.Request) error {
	s3 := s.options.S3
	return v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true }).SignHTTP(r.Context(),
		aws.Credentials{AccessKeyID: s3.AccessKey, SecretAccessKey: s3.SecretKey}, r, r.Header.Get("X-Amz-Content-Sha256"), "s3", s3.Region, time.Now())
}

type tableResult struct {
	wire.LoadResult
	Signing map[string]any `json:"remote-signing-config,omitempty"`
}

func (s *REST) describe(r Request, t *catalog.Table) (any, error) {
	data, err := t.Metadata.Encode()
	result := tableResult{LoadResult: wire.LoadResult{MetadataLocation: t.File, Metadata: data}}
	switch wanted := r.Header.Get(wire.DelegationHeader); {
	case s.options.KeyLife > 0 && strings.Contains(wanted, "vended-credentials"):
		result.Config, result.Credentials = iceberg.Properties{"s3.endpoint": s.Gate.URL, "client.region": Region}, s.vend(t)
	case s.options.Signs && strings.Contains(wanted, "remote-signing"):
		result.Config = iceberg.Properties{"s3.endpoint": s.options.S3.Endpoint, "s3.remote-signing-enabled": "true"}
		result.Signing = map[string]any{"properties": map[string]string{"location": t.Metadata.Location}, "headers": http.Header{"X-Signer": {"yes"}}}
	}
	return result, err
}

func (s *REST) vend(t *catalog.Table) []wire.StorageCredential {
	key, until := s.issue("VENDED", s.options.KeyLife)
	return []wire.StorageCredential{
		{Prefix: "s3://", Config: iceberg.Properties{"s3.access-key-id": "LESSSPECIFIC", "s3.secret-access-key": "useless"}},
		{Prefix: t.Metadata.Location, Config: iceberg.Properties{
			"s3.access-key-id": key, "s3.secret-access-key": secretOf(key), "s3.session-token": "session-of-" + key,
			"s3.session-token-expires-at-ms": strconv.FormatInt(until.UnixMilli(), 10),
		}},
	}
}

func (s *REST) loadCredentials(r Request, id catalog.Ident) (any, error) {
	t, err := s.Catalog.Load(r.Context(), id)
	if err != nil {
		return nil, err
	}
	return wire.CredentialsResponse{Credentials: s.vend(t)}, nil
}

type signing struct {
	Method, URI string
	Headers     http.Header
	Properties  map[string]string
}

func (s *REST) signRequest(r Request, _ catalog.Ident, body signing) (any, error) {
	address, err := url.Parse(body.URI)
	if err != nil || r.Header.Get("X-Signer") == "" || !strings.HasPrefix("s3:/"+address.Path, body.Properties["location"]+"/") {
		return nil, refusal{http.StatusForbidden, "ForbiddenException", "that is not a file of the table"}
	}
	signed := (&http.Request{Method: body.Method, URL: address, Header: body.Headers}).WithContext(r.Context())
	err = s.signForS3(signed)
	return map[string]any{"uri": signed.URL.String(), "headers": signed.Header}, err
}
