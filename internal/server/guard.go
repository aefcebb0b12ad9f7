package server

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/access"
)

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func hostname(hostAndPort string) string { return (&url.URL{Host: hostAndPort}).Hostname() }

// checkOrigin keeps other web sites from using a visitor's browser: by a request of their own, or by a name of theirs that leads to loopback.
func (c *call) checkOrigin() error {
	if why := whyForeign(c.request, c.options.Hosts); why != "" {
		return c.denyStranger(http.StatusForbidden, "%s", why)
	}
	return nil
}

// whyForeign is "" for a request that checkOrigin lets pass.
func whyForeign(r *http.Request, hosts []string) string {
	isOwnName := func(host string) bool {
		return slices.ContainsFunc(hosts, func(own string) bool { return strings.EqualFold(hostname(own), host) })
	}
	host := hostname(r.Host)
	if local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); local != nil && local.IP.IsLoopback() && !isLoopback(host) && !isOwnName(host) {
		return "this server is on loopback, and does not answer to the name " + host + "; --allow-host would add it"
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	foreign := err != nil || origin.String() != "" && !strings.EqualFold(origin.Host, r.Host) && !isOwnName(origin.Hostname())
	site := r.Header.Get("Sec-Fetch-Site")
	followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" && isPage(r.URL.Path)
	if foreign || (site == "cross-site" || site == "same-site") && !followsLink {
		return "requests from other web sites are refused"
	}
	return ""
}

// denyStranger refuses a caller who is not known, and keeps such callers from flooding the audit log.
func (c *call) denyStranger(status int, format string, args ...any) error {
	path := c.request.URL.EscapedPath()
	if over := c.logins.count("stranger "+c.address()) - maxFailuresByAddress; over > 0 {
		return tooManyFailures(path, over)
	}
	return deny(status, path, format, args...)
}

func bearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// identify finds who holds a token. It returns access.ErrUnknown if nobody does, and one is needed.
func (c *call) identify(token string) error {
	unknown := access.ErrUnknown
	if token != "" {
		if c.who, unknown = c.bearer(token); !errors.Is(unknown, access.ErrUnknown) {
			return unknown
		}
	}
	// The last user may have been dropped since the server began to listen.
	switch guarded, err := c.isLocked(c.ctx); {
	case err != nil:
		return err
	case guarded:
		return unknown
	case !isLoopback(c.address()) || c.request.Header.Get("Forwarded")+c.request.Header.Get("X-Forwarded-For") != "":
		return c.denyStranger(http.StatusForbidden, "no user is defined, so this server answers only callers on its own machine, and no proxy")
	}
	c.who = access.Anonymous
	return nil
}

// authenticated runs a route for a caller who is known.
func (c *call) authenticated(run func(*call) (any, error)) (any, error) {
	token := bearerToken(c.request)
	switch err := c.identify(token); {
	case errors.Is(err, access.ErrUnknown) && token == "":
		return nil, c.denyStranger(http.StatusUnauthorized, "this catalog needs a token, which /v1/oauth/tokens gives for a client id and secret")
	case errors.Is(err, access.ErrUnknown):
		return nil, c.denyStranger(http.StatusUnauthorized, "%s", whyUnknown(err))
	case err != nil:
		return nil, err
	}
	if err := c.readBody(maxBodyBytes); err != nil {
		return nil, err
	}
	return c.once(run)
}
