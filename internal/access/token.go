package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"github.com/eider-lake/eider/internal/catalog/sqlcat"
)

// ErrUnknown says that credentials or a token belong to nobody, without saying which part was wrong.
var ErrUnknown = errors.New("the credentials are not valid")

// MaxSession is how long after a sign-in its tokens can be exchanged for new ones without the secret.
const MaxSession = 24 * time.Hour

// newSecret needs no escaping anywhere.
func newSecret() string {
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // It never fails.
	return hex.EncodeToString(secret)
}

// hash needs no salt or stretching, since nobody can guess 256 random bits.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// HasUsers reports whether any user is defined.
func (r Rules) HasUsers(ctx context.Context) (bool, error) {
	rows, err := r.Query(ctx, `SELECT 1 FROM eider_principals WHERE catalog_name = ?1 AND client_id IS NOT NULL LIMIT 1`)
	return len(rows) > 0, err
}

const liveToken = ` FROM eider_tokens WHERE catalog_name = ?1 AND token_hash = ?2 AND expires_ms > ?3`

// Bearer returns the principal whose token this is, or ErrUnknown.
func (r Rules) Bearer(ctx context.Context, token string) (*Principal, error) {
	p, err := r.principal(ctx, principalQuery(`SELECT principal AS name`+liveToken, "?2"), hash(token), time.Now().UnixMilli())
	if err == nil && p == nil {
		err = ErrUnknown
	}
	return p, err
}

// UserOf returns the name of the user with a client id, or "".
func (r Rules) UserOf(ctx context.Context, clientID string) (string, error) {
	if !isName(clientID) {
		return "", nil
	}
	rows, err := r.Query(ctx, `SELECT name FROM eider_principals WHERE catalog_name = ?1 AND client_id = ?2`, clientID)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

// SignIn gives a token for a client's id and secret, or ErrUnknown.
func (r Rules) SignIn(ctx context.Context, clientID, secret string, lifetime time.Duration) (string, error) {
	if !isName(clientID) {
		return "", ErrUnknown
	}
	return r.issue(ctx, "sign_in", lifetime,
		`SELECT name, CAST(?4 AS BIGINT) FROM eider_principals WHERE catalog_name = ?1 AND client_id = ?2 AND secret_hash = ?3`,
		clientID, hash(secret), time.Now().UnixMilli())
}

// Exchange gives a new token for one that is still good, or ErrUnknown.
func (r Rules) Exchange(ctx context.Context, token string, lifetime time.Duration) (string, error) {
	now := time.Now()
	return r.issue(ctx, "renew_token", lifetime, `SELECT principal, signed_in_ms`+liveToken+` AND signed_in_ms > ?4`,
		hash(token), now.UnixMilli(), now.Add(-MaxSession).UnixMilli())
}

// issue makes a token for the user that the query gives, with the time of its sign-in.
func (r Rules) issue(ctx context.Context, action string, lifetime time.Duration, query string, args ...any) (string, error) {
	token := newSecret()
	err := r.Write(ctx, func(w *sqlcat.Writer) {
		w.Lock() // Or a user dropped just now would leave this token to a later namesake.
		rows := w.Query(query, args...)
		if len(rows) == 0 {
			w.Fail(ErrUnknown)
			return
		}
		r.By.Principal = rows[0][0]
		keepToken(w, token, r.By.Principal, time.Now().Add(lifetime), sqlcat.Number(rows[0][1]))
		keepVerifier(w, r.By.Principal, token)
		w.Audit(r.By.Did(action, ""))
	})
	if err != nil {
		return "", err
	}
	return token, nil
}

// keepToken stores one, and forgets those that have ended. Requests that bring the same token of a provider's can come at once.
func keepToken(w *sqlcat.Writer, token, user string, expires time.Time, signedIn int64) {
	w.Exec(`DELETE FROM eider_tokens WHERE catalog_name = ?1 AND expires_ms <= ?2`, time.Now().UnixMilli())
	w.Exec(`INSERT INTO eider_tokens VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING`, hash(token), user, expires.UnixMilli(), signedIn)
}

// SignOut ends a token before its time.
func (r Rules) SignOut(ctx context.Context, token string) error {
	return r.Write(ctx, func(w *sqlcat.Writer) {
		if w.Exec(`DELETE FROM eider_tokens WHERE catalog_name = ?1 AND token_hash = ?2`, hash(token)) > 0 {
			w.Audit(r.By.Did("sign_out", ""))
		}
	})
}
