package access

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog/sqlcat"
)

// A password, to a SQL client, is a user's secret or one of its tokens. SCRAM (RFC 5802 and 7677) proves one without sending it.
// A client does not say which it holds, so all of a user's have one salt. That may be known to all, since nobody can guess them.

// Iterations is SCRAM's count.
const Iterations = 4096

// Salt is that of a user's passwords. A name that is no user's has one too.
func Salt(user string) []byte {
	sum := sha256.Sum256([]byte("eider " + strings.ToLower(user)))
	return sum[:16]
}

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

const livePasswords = `(SELECT name, secret_hash AS hash FROM eider_principals WHERE catalog_name = ?1 AND client_id IS NOT NULL
	UNION ALL SELECT principal, token_hash FROM eider_tokens WHERE catalog_name = ?1 AND expires_ms > ?2) AS passwords`

// keepVerifier stores what SCRAM needs of a password, and forgets that of those which have ended.
func keepVerifier(w *sqlcat.Writer, user, password string) {
	salted, err := pbkdf2.Key(sha256.New, password, Salt(user), Iterations, sha256.Size)
	w.Fail(err)
	stored := sha256.Sum256(sign(salted, "Client Key"))
	w.Exec(`DELETE FROM eider_verifiers WHERE catalog_name = ?1 AND hash NOT IN (SELECT hash FROM `+livePasswords+`)`, time.Now().UnixMilli())
	w.Exec(`INSERT INTO eider_verifiers VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING`,
		hash(password), hex.EncodeToString(stored[:]), hex.EncodeToString(sign(salted, "Server Key")))
}

// Credential stands for a password that has been checked. It is good for as long as that is.
type Credential string

// CredentialOf is that of a token whose bearer is known.
func CredentialOf(token string) Credential { return Credential(hash(token)) }

// Holder returns the user whose credential this is, or ErrUnknown.
func (r Rules) Holder(ctx context.Context, c Credential) (*Principal, error) {
	p, err := r.principal(ctx, principalQuery(`SELECT name FROM `+livePasswords+` WHERE hash = ?3`, "?3"), time.Now().UnixMilli(), string(c))
	if err == nil && p == nil {
		err = ErrUnknown
	}
	return p, err
}

// Passwords are those of one user. A name that is no user's has none.
type Passwords struct {
	User string // as it is stored
	rows [][]string
}

// PasswordsOf finds a user by its name in any case.
func (r Rules) PasswordsOf(ctx context.Context, name string) (Passwords, error) {
	principals, err := r.Query(ctx, principalsQuery)
	stored, kind := findIn(principals, name)
	if kind != user || err != nil {
		return Passwords{}, err
	}
	rows, err := r.Query(ctx, `SELECT passwords.hash, stored_key, server_key FROM `+livePasswords+`
		LEFT JOIN eider_verifiers AS v ON v.catalog_name = ?1 AND v.hash = passwords.hash WHERE name = ?3`, time.Now().UnixMilli(), stored)
	return Passwords{stored, rows}, err
}

// Provable reports whether SCRAM can check them all. An earlier release kept only the hash of those that it made, and a person has no secret.
func (p Passwords) Provable() bool {
	for _, row := range p.rows {
		if row[1] == "" {
			return false
		}
	}
	return true
}

// Prove checks a client's proof of an exchange, and returns the server's own; or ErrUnknown.
func (p Passwords) Prove(exchange string, proof []byte) (Credential, []byte, error) {
	for _, row := range p.rows {
		stored, _ := hex.DecodeString(row[1]) // A damaged key matches nothing.
		server, _ := hex.DecodeString(row[2])
		key := sign(stored, exchange)
		subtle.XORBytes(key, key, proof)
		if sum := sha256.Sum256(key); len(proof) == len(key) && hmac.Equal(sum[:], stored) {
			return Credential(row[0]), sign(server, exchange), nil
		}
	}
	return "", nil, ErrUnknown
}

// Check takes a password itself, and makes it provable from now on; or returns ErrUnknown.
func (r Rules) Check(ctx context.Context, p Passwords, password string) (Credential, error) {
	for _, row := range p.rows {
		if hmac.Equal([]byte(row[0]), []byte(hash(password))) {
			return Credential(row[0]), r.Write(ctx, func(w *sqlcat.Writer) { keepVerifier(w, p.User, password) })
		}
	}
	return "", ErrUnknown
}
