package server

import (
	"context"
	"errors"
	"time"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/server/oidc"
)

// isLocked reports whether callers must say who they are. With a provider they must even before the first has signed in.
func (s *Server) isLocked(ctx context.Context) (bool, error) {
	if s.provider != nil {
		return true, nil
	}
	return access.Rules{Catalog: s.catalog}.HasUsers(ctx)
}

// bearer returns who holds a token, or access.ErrUnknown. One of the provider's is verified when it is first
// seen, and is then kept as eider's own are. That ends after their lifetime, so that a withdrawn key counts.
func (c *clerk) bearer(token string) (*access.Principal, error) {
	who, err := c.rules().Bearer(c.ctx, token)
	if !errors.Is(err, access.ErrUnknown) || c.provider == nil || !oidc.IsToken(token) {
		return who, err
	}
	person, expires, err := c.provider.Verify(c.ctx, token)
	if err == nil {
		err = c.rules().Honor(c.ctx, person, token, time.Now().Add(min(time.Until(expires), c.options.TokenLifetime)))
	}
	if err != nil {
		return nil, err
	}
	return c.rules().Bearer(c.ctx, token)
}

// whyUnknown is what a caller is told of a token that is nobody's.
func whyUnknown(err error) string {
	if cause := err.Error(); cause != access.ErrUnknown.Error() {
		return cause
	}
	return "the token is not valid, or has expired"
}
