package storage

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

const (
	dialTimeout     = 5 * time.Second
	idleConnections = 128
)

var errStalled = errors.New("the connection stalled for longer than http_timeout")

// NewHTTPClient trusts the authorities in ca_cert_file, or else roots, or else the system's.
func NewHTTPClient(o Options, roots *x509.CertPool) (*http.Client, error) {
	if file := o["ca_cert_file"]; file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, ReadError(file, err)
		}
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(pem) {
			return nil, failure.Invalid.Errorf("ca_cert_file %s holds no PEM certificate", file)
		}
	}
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots, InsecureSkipVerify: !o.Flag("verify_ssl")},
		TLSHandshakeTimeout:   2 * dialTimeout,
		MaxIdleConnsPerHost:   idleConnections,
		IdleConnTimeout:       time.Minute,
		ExpectContinueTimeout: time.Second,
		DisableCompression:    true, // offsets count stored bytes
	}
	if o["http_proxy"] != "" {
		proxy, err := ParseAddress(o["http_proxy"], "http")
		if err != nil {
			return nil, failure.Invalid.Errorf("http_proxy %w", err)
		}
		if user := o["http_proxy_username"]; user != "" {
			proxy.User = url.UserPassword(user, o["http_proxy_password"])
		}
		transport.Proxy = http.ProxyURL(proxy)
	}
	if timeout := o.Timeout(); timeout > 0 {
		return &http.Client{Transport: stallGuard{transport, timeout}}, nil
	}
	return &http.Client{Transport: transport}, nil
}

// stallGuard ends a request when no byte has moved for a while. A deadline on
// the whole request would instead punish large files on slow links.
type stallGuard struct {
	*http.Transport
	timeout time.Duration
}

func (g stallGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(g.timeout, func() { cancel(errStalled) })
	progress := func() { timer.Reset(g.timeout) }
	finish := func() {
		timer.Stop()
		cancel(nil)
	}
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = watchedBody{request.Body, progress, func() {}}
	}
	response, err := g.Transport.RoundTrip(request)
	if err != nil {
		finish()
		return nil, err
	}
	response.Body = watchedBody{response.Body, progress, finish}
	return response, nil
}

type watchedBody struct {
	body             io.ReadCloser
	progress, closed func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.progress()
	return b.body.Read(p)
}

func (b watchedBody) Close() error {
	defer b.closed()
	return b.body.Close()
}

// StayPut is the CheckRedirect of a client that follows no redirects.
func StayPut(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Options are checked values under the names that CREATE SECRET uses. An empty
// value is the same as none.
type Options map[string]string

// HasKeys reports whether either half of an access key is set.
func (o Options) HasKeys() bool { return o["key_id"] != "" || o["secret"] != "" }

// Flag reports whether an option is true.
func (o Options) Flag(name string) bool { return o[name] == "true" }

// Timeout is how long a connection may stall, or 0 for ever.
func (o Options) Timeout() time.Duration {
	return time.Duration(o.number("timeout") * float64(time.Second))
}

func (o Options) number(name string) float64 {
	number, _ := strconv.ParseFloat(o[name], 64)
	return number
}

// ParseAddress reads host:port, or a URL, whose own scheme then wins.
func ParseAddress(address, scheme string) (*url.URL, error) {
	if !strings.Contains(address, "://") {
		address = scheme + "://" + address
	}
	parsed, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || !IsWeb(address) || parsed.Hostname() == "" || parsed.User != nil || parsed.RawQuery != "" {
		return nil, errors.New("must be host:port, http://host:port or https://host:port")
	}
	return parsed, nil
}
