// Package oidc asks an OpenID Connect provider who somebody is.
//
// It believes only what the provider has signed for this server, or has said to it directly.
// It keeps nothing: what a person may do is for package access to say.
package oidc

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/failure"
)

// Config names a provider, and this server as its client.
type Config struct {
	Issuer, ClientID string
	ClientSecret     string // empty for a public client
	// Audience is that of the tokens for REST and SQL, if it is not the client id.
	Audience               string
	NameClaim, GroupsClaim string
}

// The claims that are read unless others are named.
const (
	DefaultNameClaim   = "email"
	DefaultGroupsClaim = "groups"
)

const requestTimeout = 15 * time.Second

// Provider is one whose endpoints are known.
type Provider struct {
	config Config
	client *http.Client
	known  *oidc.Provider
	oauth  oauth2.Config
}

// Discover reads a provider's description of itself.
func Discover(ctx context.Context, c Config) (*Provider, error) {
	c.NameClaim, c.GroupsClaim = cmp.Or(c.NameClaim, DefaultNameClaim), cmp.Or(c.GroupsClaim, DefaultGroupsClaim)
	p := &Provider{config: c, client: &http.Client{Timeout: requestTimeout, Transport: onlyPrivately{}}}
	var described struct {
		Scopes []string `json:"scopes_supported"`
	}
	var err error
	if p.known, err = oidc.NewProvider(oidc.ClientContext(ctx, p.client), c.Issuer); err == nil {
		err = p.known.Claims(&described)
	}
	if err != nil {
		return nil, failure.IO.Errorf("cannot use the OIDC provider %s: %.400s", c.Issuer, plain(err))
	}
	p.oauth = oauth2.Config{ClientID: c.ClientID, ClientSecret: c.ClientSecret, Endpoint: p.known.Endpoint(), Scopes: []string{oidc.ScopeOpenID}}
	for _, scope := range []string{"profile", "email", DefaultGroupsClaim} { // Some providers give groups only for that scope, and others refuse it.
		if slices.Contains(described.Scopes, scope) {
			p.oauth.Scopes = append(p.oauth.Scopes, scope)
		}
	}
	return p, nil
}

// onlyPrivately keeps keys, codes and the client's secret off an open network, also after a redirect.
type onlyPrivately struct{}

func (onlyPrivately) RoundTrip(r *http.Request) (*http.Response, error) {
	if host := r.URL.Hostname(); r.URL.Scheme != "https" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, failure.Invalid.Errorf("an address beyond loopback must start with https://")
	}
	return http.DefaultTransport.RoundTrip(r)
}

func plain(err error) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), "oidc: ", "")), " ")
}

// Name is what people know the provider by.
func (p *Provider) Name() string {
	issuer, _ := url.Parse(p.config.Issuer) // It has been fetched.
	return issuer.Host
}

// IsToken reports whether a text has the form of a signed JWT, which none of eider's own tokens and secrets has.
func IsToken(text string) bool { return strings.Count(text, ".") == 2 }

// Verify returns the person that a bearer token is of, and when it ends; or access.ErrUnknown with the cause.
func (p *Provider) Verify(ctx context.Context, token string) (access.Person, time.Time, error) {
	verified, said, err := p.verify(ctx, token, cmp.Or(p.config.Audience, p.config.ClientID))
	if err != nil {
		return access.Person{}, time.Time{}, err
	}
	person, err := p.person(verified.Subject, said)
	return person, verified.Expiry, err
}

func (p *Provider) verify(ctx context.Context, token, audience string) (verified *oidc.IDToken, said claims, err error) {
	if verified, err = p.known.Verifier(&oidc.Config{ClientID: audience}).Verify(ctx, token); err == nil {
		err = verified.Claims(&said)
	}
	if err != nil {
		return nil, nil, refused("%.300s", plain(err))
	}
	return verified, said, nil
}

func refused(format string, args ...any) error {
	return failure.Denied.Errorf("%w: "+format, append([]any{access.ErrUnknown}, args...)...)
}
