package access

import (
	"crypto/rand"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// The kinds of principal.
const (
	user   = "user"
	role   = "role"
	either = "user or role"
)

const principalsQuery = `SELECT name, client_id FROM eider_principals WHERE catalog_name = ?1`

// findIn looks a name up, in any case, among the rows of principalsQuery. The databases would each fold case their own way.
func findIn(principals [][]string, name string) (stored, kind string) {
	for _, row := range principals {
		if strings.EqualFold(row[0], name) && row[1] == "" {
			return row[0], role
		} else if strings.EqualFold(row[0], name) {
			return row[0], user
		}
	}
	return "", ""
}

// quoted spells the name of a user or role as a statement would. No name stays none.
func quoted(name string) string {
	if name == "" {
		return ""
	}
	return syntax.Name{name}.Quoted()
}

func errNoSuch(kind, name string) error {
	return failure.NotFound.Errorf("%s %s does not exist", kind, quoted(name))
}

// need returns a principal's name as it is stored, or "" if there is none of the kind.
func (c change) need(wanted, name string) string {
	stored, kind := findIn(c.Query(principalsQuery), name)
	switch {
	case kind == wanted || kind != "" && wanted == either:
		return stored
	case kind != "":
		c.Fail(failure.Invalid.Errorf("%s is a %s, not a %s", quoted(stored), kind, wanted))
	case !c.Lenient:
		c.Fail(errNoSuch(wanted, name))
	}
	return ""
}

// isFree reports whether the name can be given to a new principal.
func (c change) isFree(wanted string) bool {
	stored, kind := findIn(c.Query(principalsQuery), c.name)
	if kind != "" && (kind != wanted || !c.Lenient) {
		advice := ""
		if kind == user && wanted == user {
			advice = "; if its secret is lost, ALTER USER … RESET SECRET makes a new one"
		}
		c.Fail(failure.Exists.Errorf("%s %s already exists%s", kind, quoted(stored), advice))
	}
	return kind == ""
}

func (c change) createUser() string {
	if !c.isFree(user) {
		return ""
	}
	c.Exec(`INSERT INTO eider_principals VALUES (?1, ?2, ?3, '')`, c.name, strings.ToLower(rand.Text()))
	return c.resetSecret()
}

func (c change) resetSecret() string {
	name, secret := c.need(user, c.name), newSecret()
	if c.isPerson(name) { // A secret would let them in after the provider has shut them out.
		c.Fail(failure.Invalid.Errorf("user %s signs in by OIDC, and has no secret", quoted(name)))
	}
	c.Exec(`DELETE FROM eider_tokens WHERE catalog_name = ?1 AND principal = ?2`, name)
	c.reply.Columns = []string{"client_id", "client_secret"}
	for _, row := range c.Query(`UPDATE eider_principals SET secret_hash = ?3 WHERE catalog_name = ?1 AND name = ?2 RETURNING client_id`, name, hash(secret)) {
		c.reply.Rows = append(c.reply.Rows, []string{row[0], secret})
	}
	keepVerifier(c.Writer, name, secret)
	return quoted(name)
}

func (c change) createRole() string {
	if !c.isFree(role) {
		return ""
	}
	c.Exec(`INSERT INTO eider_principals VALUES (?1, ?2, NULL, NULL)`, c.name)
	return quoted(c.name)
}

func (c change) dropUser() string { return c.drop(c.need(user, c.name)) }

func (c change) dropRole() string { return c.drop(c.need(role, c.name)) }

func (c change) drop(name string) string {
	c.DropMaker(name)
	for _, rows := range []string{
		"eider_principals WHERE name = ?2", "eider_members WHERE ?2 IN (member, role)", "eider_grants WHERE grantee = ?2",
		"eider_leftover_readers WHERE grantee = ?2", "eider_tokens WHERE principal = ?2", "eider_requests WHERE principal = ?2",
		"eider_queries WHERE principal = ?2", "eider_people WHERE name = ?2",
		"eider_dropped_grants WHERE grantee = ?2",
	} {
		c.Exec("DELETE FROM "+rows+" AND catalog_name = ?1", name)
	}
	return quoted(name)
}

func (c change) grantRole() string {
	granted, member := c.need(role, c.Role), c.need(either, c.name)
	if c.Exists(heldBy(namedPrincipal)+`SELECT 1 FROM held WHERE name = ?3`, granted, member) {
		c.Fail(failure.Invalid.Errorf("role %s cannot be granted to %s, which it holds itself", quoted(granted), quoted(member)))
	}
	if c.Exec(`INSERT INTO eider_members VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING`, member, granted) == 0 {
		return ""
	}
	return quoted(granted) + " TO " + quoted(member)
}

func (c change) revokeRole() string {
	granted, member := c.need(role, c.Role), c.need(either, c.name)
	if c.Exec(`DELETE FROM eider_members WHERE catalog_name = ?1 AND member = ?2 AND role = ?3`, member, granted) > 0 {
		return quoted(granted) + " FROM " + quoted(member)
	}
	if c.Exists(heldByNamed+`SELECT 1 FROM held WHERE name = ?3`, member, granted) {
		c.Fail(failure.NotFound.Errorf("%s holds role %s only through another role or a group, so this would change nothing; see SHOW GRANTS TO %[1]s", quoted(member), quoted(granted)))
	}
	return ""
}
