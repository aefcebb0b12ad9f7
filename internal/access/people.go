package access

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
)

// Person is somebody for whom an identity provider vouches. The issuer and the subject tell who; the name is only what they are called.
type Person struct {
	Issuer, Subject, Name string
	Groups                []string // nil if the provider has said nothing of them
}

// groupRoles selects the roles that are named like the groups of a token. Groups belong to a token and not to its person, since
// two of one person's can differ. They are matched at each use, so a role can be made after the sign-in, and never match a user.
func groupRoles(tokenHash string) string {
	return `SELECT r.name FROM eider_principals AS r JOIN eider_groups AS g ON g.catalog_name = ?1 AND g.name IN (r.name, lower(r.name))
		WHERE r.catalog_name = ?1 AND r.client_id IS NULL AND g.token_hash = ` + tokenHash
}

// latestToken stands for the person named ?2 where they show no token: as the maker of a secure view, or in SHOW GRANTS.
const latestToken = `(SELECT latest_token_hash FROM eider_people WHERE catalog_name = ?1 AND name = ?2)`

// Welcome gives a person a token of eider's own.
func (r Rules) Welcome(ctx context.Context, p Person, expires time.Time) (string, error) {
	token := newSecret()
	p.Groups = append([]string{}, p.Groups...) // The provider has been asked, so silence means none.
	return token, r.Honor(ctx, p, token, expires)
}

// Honor has a token stand for a person until it expires. It cannot be exchanged for another, which the provider would not know of.
func (r Rules) Honor(ctx context.Context, p Person, token string, expires time.Time) error {
	return r.Write(ctx, func(w *sqlcat.Writer) {
		w.Lock()
		r.By.Principal = userFor(w, p, r.By)
		if p.Groups != nil {
			w.Exec(`UPDATE eider_people SET latest_token_hash = ?3 WHERE catalog_name = ?1 AND name = ?2`, r.By.Principal, hash(token))
		}
		keepToken(w, token, r.By.Principal, expires, 0)
		w.Exec(`DELETE FROM eider_groups WHERE catalog_name = ?1 AND token_hash NOT IN
			(SELECT token_hash FROM eider_tokens WHERE catalog_name = ?1 UNION SELECT latest_token_hash FROM eider_people WHERE catalog_name = ?1)`)
		for _, group := range p.Groups {
			if isName(group) { // SQLite lowers only ASCII, so both spellings are kept.
				w.Exec(`INSERT INTO eider_groups VALUES (?1, ?2, ?3), (?1, ?2, ?4) ON CONFLICT DO NOTHING`, hash(token), group, strings.ToLower(group))
			}
		}
		w.Audit(r.By.Did("sign_in", ""))
	})
}

// userFor returns the name of a person's user, and makes that the first time. A person never becomes a user who is there already.
func userFor(w *sqlcat.Writer, p Person, by sqlcat.Actor) string {
	identity := hash(p.Issuer + " " + p.Subject)
	if rows := w.Query(`SELECT name FROM eider_people WHERE catalog_name = ?1 AND identity_hash = ?2`, identity); len(rows) > 0 {
		return rows[0][0]
	}
	if !isName(p.Name) || strings.EqualFold(p.Name, Anonymous.Name) {
		w.Fail(failure.Denied.Errorf("%w: %.140q cannot be the name of a user", ErrUnknown, p.Name))
	} else if stored, kind := findIn(w.Query(principalsQuery), p.Name); kind != "" {
		w.Fail(failure.Denied.Errorf("%w: the name %s is another %s's; an administrator can drop that one", ErrUnknown, quoted(stored), kind))
	}
	w.Exec(`INSERT INTO eider_principals VALUES (?1, ?2, ?3, '')`, p.Name, strings.ToLower(rand.Text()))
	w.Exec(`INSERT INTO eider_people VALUES (?1, ?2, ?3, '')`, identity, p.Name)
	by.Principal = p.Name
	w.Audit(by.Did(string(CreateUser), quoted(p.Name)))
	return p.Name
}

// isPerson reports whether a user, by its name as it is stored, signs in at a provider.
func (c change) isPerson(name string) bool {
	return c.Exists(`SELECT 1 FROM eider_people WHERE catalog_name = ?1 AND name = ?2`, name)
}
