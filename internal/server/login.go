package server

import (
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog/wire"
)

// The limits on failed logins from one address, within limitWindow, on one server.
const (
	maxFailuresByClient  = 10
	maxFailuresByAddress = 100
	limitWindow          = time.Minute
)

const (
	maxLoginBytes   = 16 << 10
	accessTokenType = "urn:ietf:params:oauth:token-type:access_token"
	exchangeGrant   = "urn:ietf:params:oauth:grant-type:token-exchange"
)

// limiter counts failures by key. Each count ends limitWindow after its first failure.
type limiter struct {
	mutex   sync.Mutex
	tallies map[string]tally
	swept   time.Time
}

type tally struct {
	failures int
	since    time.Time
}

func (l *limiter) add(key string, n int) int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if time.Since(l.swept) > limitWindow {
		live := map[string]tally{}
		for key, t := range l.tallies {
			if time.Since(t.since) < limitWindow {
				live[key] = t
			}
		}
		l.tallies, l.swept = live, time.Now()
	}
	t := l.tallies[key]
	if time.Since(t.since) >= limitWindow {
		t = tally{since: time.Now()}
	}
	if t.failures += n; t.failures > 0 {
		l.tallies[key] = t
	}
	return t.failures
}

func (l *limiter) count(key string) int { return l.add(key, 1) }

// tooManyFailures is the refusal of the request that is over a limit by so many. Only the first goes in the audit log.
func tooManyFailures(object string, over int) error {
	const message = "too many failed attempts from this address; wait a minute"
	if over == 1 {
		return deny(http.StatusTooManyRequests, object, message)
	}
	return refuse(http.StatusTooManyRequests, denialTypes[http.StatusTooManyRequests], message)
}

// limitedLogin runs an attempt to get a token, unless too many have failed.
func (c *clerk) limitedLogin(clientID string, attempt func() (string, error)) (string, error) {
	c.signing.Lock()
	defer c.signing.Unlock()
	byAddress, byClient := "login "+c.address(), "login "+c.address()+" "+clientID[:min(len(clientID), 64)]
	if c.logins.add(byAddress, 0) >= maxFailuresByAddress {
		return "", tooManyFailures("", c.logins.count(byAddress)-maxFailuresByAddress)
	}
	if c.logins.add(byClient, 0) >= maxFailuresByClient {
		return "", tooManyFailures("", c.logins.count(byClient)-maxFailuresByClient)
	}
	token, err := attempt()
	if err != nil && !errors.Is(err, access.ErrUnknown) {
		return "", err
	}
	// An unknown client id is not logged, since it may be a secret in the wrong field.
	if user, _ := c.rules().UserOf(c.ctx, clientID); user != "" {
		c.who = &access.Principal{Name: user}
	}
	if err != nil {
		c.logins.count(byAddress)
		c.logins.count(byClient)
		return "", deny(http.StatusUnauthorized, "", "%v", err)
	}
	return token, nil
}

func (c *clerk) signIn(clientID, secret string) (string, error) {
	return c.limitedLogin(clientID, func() (string, error) {
		return c.rules().SignIn(c.ctx, clientID, secret, c.options.TokenLifetime)
	})
}

// issueToken is OAuth2's token endpoint, whose errors have a form of their own.
func (c *call) issueToken() (any, error) {
	if err := c.readBody(maxLoginBytes); err != nil {
		return nil, err
	}
	form, _ := url.ParseQuery(string(c.body))
	clientID, secret, basic := c.request.BasicAuth()
	if !basic {
		clientID, secret = form.Get("client_id"), form.Get("client_secret")
	}
	var token string
	var err error
	switch grant := form.Get("grant_type"); {
	case grant == "client_credentials", grant == exchangeGrant && basic: // The second is how Java clients replace an expired token.
		token, err = c.signIn(clientID, secret)
	case grant == exchangeGrant:
		token, err = c.limitedLogin("", func() (string, error) {
			return c.rules().Exchange(c.ctx, form.Get("subject_token"), c.options.TokenLifetime)
		})
	default:
		c.send(http.StatusBadRequest, wire.TokenError{Error: "unsupported_grant_type", Description: "send a form with grant_type=client_credentials, client_id and client_secret"})
		return nil, nil
	}
	if err != nil && refusalOf(err).Code == http.StatusUnauthorized {
		c.send(http.StatusUnauthorized, wire.TokenError{Error: "invalid_client", Description: err.Error()})
	}
	seconds := max(1, int64(c.options.TokenLifetime.Seconds()))
	return wire.TokenResponse{AccessToken: token, TokenType: "bearer", ExpiresIn: seconds, IssuedTokenType: accessTokenType}, err
}
