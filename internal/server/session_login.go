package server

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/server/oidc"
)

// Login is a SQL client's attempt to begin a session.
type Login struct {
	// Open says that the catalog has no users, so that no password is asked.
	Open bool
	// Provable says that SCRAM can check the user's passwords.
	Provable bool

	clerk     *clerk
	name      string
	passwords access.Passwords
}

// Login begins one under a user's name.
func (s *Server) Login(ctx context.Context, from Caller, user string) (*Login, error) {
	l := &Login{clerk: &clerk{Server: s, ctx: ctx, caller: from, action: "sign_in"}, name: user}
	guarded, err := s.isLocked(ctx)
	if l.Open = !guarded; guarded && err == nil {
		l.passwords, err = l.clerk.rules().PasswordsOf(ctx, user)
		l.Provable = l.passwords.Provable() && (s.provider == nil || l.passwords.User != "") // The name may be that of a person who is new.
	}
	if err != nil {
		s.log.Error("cannot sign a user in", "error", err.Error())
		return nil, failure.IO.Errorf("the catalog is not available; the server's log says why")
	}
	return l, nil
}

// Enter begins the session of a catalog that is Open.
func (l *Login) Enter() (*Session, error) { return l.begin("") }

// Prove begins a session by SCRAM, and returns the server's own proof.
func (l *Login) Prove(exchange string, proof []byte) (s *Session, own []byte, err error) {
	s, err = l.try(func() (c access.Credential, err error) {
		c, own, err = l.passwords.Prove(exchange, proof)
		return c, err
	})
	return s, own, err
}

// Check begins a session by a password itself.
func (l *Login) Check(password string) (*Session, error) {
	if l.clerk.provider == nil || !oidc.IsToken(password) {
		return l.try(func() (access.Credential, error) { return l.clerk.rules().Check(l.clerk.ctx, l.passwords, password) })
	}
	who, err := l.clerk.bearer(password) // No other login should wait while the provider is asked for its keys.
	if err == nil && !strings.EqualFold(who.Name, l.name) {
		err = failure.Denied.Errorf("%w: the token is that of the user %s", access.ErrUnknown, who.Name)
	}
	return l.try(func() (access.Credential, error) { return access.CredentialOf(password), err })
}

func (l *Login) try(attempt func() (access.Credential, error)) (*Session, error) {
	credential, err := l.clerk.limitedLogin(l.name, func() (string, error) {
		credential, err := attempt()
		return string(credential), err
	})
	if err != nil {
		if l.passwords.User != "" { // Any other name may be a secret in the wrong field.
			l.clerk.who = &access.Principal{Name: l.passwords.User}
		}
		return nil, l.clerk.noted(err)
	}
	return l.begin(access.Credential(credential))
}

func (l *Login) begin(credential access.Credential) (*Session, error) {
	s := l.clerk.newSession(l.clerk.caller, credential)
	if err := s.identify(l.clerk.ctx); err != nil {
		return nil, err
	}
	entry := s.host.clerk(l.clerk.ctx).actor().Did("sign_in", "")
	return s, s.server.journal.write(func(w *sqlcat.Writer) { w.Audit(entry) })
}

// ErrSignedOut is in the chain of the error that ends a session whose user can no longer be told.
var ErrSignedOut = errors.New("the session's password is no longer valid")

// identify reads the user's grants anew, and the policies.
func (s *Session) identify(ctx context.Context) error {
	rules := access.Rules{Catalog: s.server.catalog}
	onTables, err := rules.TableRules(ctx)
	if err != nil {
		return err
	}
	s.host.rules.Store(&onTables)
	if s.sender != nil {
		s.host.user.Store(s.sender)
		return nil
	} else if s.maker != "" {
		maker, err := rules.MakerNamed(ctx, s.maker)
		if maker.Principal == nil || err != nil {
			return cmp.Or(err, failure.Denied.Errorf("its maker, %s, is no user any more", s.maker))
		}
		s.host.user.Store(maker.Principal)
		return nil
	} else if s.credential != "" {
		who, err := rules.Holder(ctx, s.credential)
		if errors.Is(err, access.ErrUnknown) {
			return failure.Denied.Errorf("%w: it was reset, or was a token that has expired; connect again", ErrSignedOut)
		} else if err == nil {
			s.host.user.Store(who)
		}
		return err
	}
	switch guarded, err := rules.HasUsers(ctx); {
	case err != nil:
		return err
	case guarded:
		return failure.Denied.Errorf("%w", failure.Reworded(ErrSignedOut, "the catalog has users now; connect again as one of them"))
	case !isLoopback(s.host.caller.Address):
		return failure.Denied.Errorf("no user is defined, so this server answers only callers on its own machine")
	}
	s.host.user.Store(access.Anonymous)
	return nil
}
