package access

import (
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
)

var partsOfAll = []Privilege{Select, Modify, Create}

// object checks what a GRANT or REVOKE names.
func (c change) object() Object {
	o := Object{Namespace: c.Schema, Name: c.Table}
	switch {
	case len(c.Privileges) == 0 || slices.ContainsFunc(c.Privileges, func(p Privilege) bool { return p != All && !slices.Contains(partsOfAll, p) }):
		c.Fail(failure.Invalid.Errorf("the privileges are SELECT, MODIFY, CREATE and ALL"))
	case o.Namespace == "" && o.Name != "":
		if !c.Exists(`SELECT 1 FROM eider_volumes WHERE catalog_name = ?1 AND volume_name = ?2`, o.Name) {
			c.Fail(errMissing(o))
		} else if !slices.Equal(c.Privileges, []Privilege{Select}) {
			c.Fail(failure.Invalid.Errorf("the one privilege on an external volume is SELECT"))
		}
	case o.Name != "" && slices.Contains(c.Privileges, Create):
		c.Fail(failure.Invalid.Errorf("CREATE is granted on a schema or on the catalog, not on %s", Mention(o)))
	case o.Name != "" && !c.HasObject(o):
		c.Fail(errMissing(o))
	case o.Namespace == table.DefaultNamespace:
		c.KeepNamespace(o.Namespace)
	case o.Namespace != "" && !c.HasNamespace(o.Namespace):
		c.Fail(errMissing(o))
	}
	return o
}

func errMissing(o Object) error { return failure.NotFound.Errorf("%s does not exist", Mention(o)) }

func (c change) describe(o Object, preposition, grantee string) string {
	var privileges []string
	for _, p := range c.Privileges {
		privileges = append(privileges, string(p))
	}
	kind, name := Describe(o)
	return strings.Join(privileges, ", ") + " ON " + strings.TrimSpace(kind+" "+name) + " " + preposition + " " + quoted(grantee)
}

func (c change) grant() string {
	o, grantee := c.object(), c.need(either, c.name)
	for _, privilege := range c.Privileges {
		c.Grant(grantee, string(privilege), o)
	}
	return c.describe(o, "TO", grantee)
}

// revoke takes privileges from the grants on exactly this object. Taking part of ALL leaves the other parts.
func (c change) revoke() string {
	o, grantee := c.object(), c.need(either, c.name)
	remove := func(p Privilege) bool {
		return c.Exec(`DELETE FROM eider_grants WHERE catalog_name = ?1 AND grantee = ?2 AND namespace = ?3 AND table_name = ?4 AND privilege = ?5`,
			grantee, o.Namespace, o.Name, string(p)) > 0
	}
	revoked, changed := c.Privileges, remove(All)
	if slices.Contains(revoked, All) {
		revoked = partsOfAll
	}
	for _, part := range partsOfAll {
		if changed && (part != Create || o.Name == "") {
			c.Grant(grantee, string(part), o)
		}
	}
	for _, privilege := range revoked {
		changed = remove(privilege) || changed
	}
	if changed {
		return c.describe(o, "FROM", grantee)
	}
	holder := principalOf(c.Query(principalQuery(namedPrincipal, latestToken), grantee))
	for _, privilege := range revoked {
		if holder != nil && holder.Can(privilege, o) {
			c.Fail(failure.NotFound.Errorf("%s has %s on %s only through a role or a wider grant, so this would change nothing; see SHOW GRANTS TO %[1]s",
				quoted(grantee), privilege, Mention(o)))
		}
	}
	return ""
}

func (r Rules) show(ctx context.Context, c Command) (*Reply, error) {
	principals, err := r.Query(ctx, principalsQuery)
	if err != nil {
		return nil, err
	}
	reply := &Reply{}
	switch c.Verb {
	case ShowUsers:
		reply.Columns, reply.Rows = []string{"name", "client_id"}, slices.DeleteFunc(principals, func(row []string) bool { return row[1] == "" })
	case ShowRoles:
		reply.Columns = []string{"name"}
		for _, row := range principals {
			if row[1] == "" {
				reply.Rows = append(reply.Rows, row[:1])
			}
		}
	case ShowPolicies:
		reply.Columns = []string{"name", "kind", "parameters", "body", "applied_to", "schema"}
		reply.Rows, err = r.QuerySessions(ctx, `SELECT name, CASE WHEN masks = 1 THEN 'MASKING' ELSE 'ROW ACCESS' END, parameters, body, label, namespace
			FROM eider_policies AS p LEFT JOIN eider_rules AS r ON r.catalog_name = ?1 AND policy = name WHERE p.catalog_name = ?1`)
	case ShowGrants:
		reply.Columns = []string{"grantee", "privilege", "object_type", "object"}
		reply.Rows, err = r.grants(ctx, principals, c.Names)
	default:
		err = failure.Invalid.Errorf("%q is not a command", c.Verb)
	}
	slices.SortFunc(reply.Rows, slices.Compare)
	return reply, err
}

// grants lists all grants and memberships; given a name, those that reach it.
func (r Rules) grants(ctx context.Context, principals [][]string, names []string) ([][]string, error) {
	first, args, byGroup := `SELECT name FROM eider_principals WHERE catalog_name = ?1`, []any{}, ""
	if len(names) > 0 {
		stored, _ := findIn(principals, names[0])
		if stored == "" {
			return nil, errNoSuch(either, names[0])
		}
		first, args = namedPrincipal, []any{stored}
		if roles, err := r.QueryPeople(ctx, groupRoles(latestToken), stored); err != nil {
			return nil, err
		} else if len(roles) > 0 { // Otherwise the database may lack their tables.
			first += " UNION " + groupRoles(latestToken)
			byGroup = ` UNION SELECT ?2, 'MEMBER', 'ROLE', name FROM (` + groupRoles(latestToken) + `) AS roles`
		}
	}
	rows, err := r.Query(ctx, heldBy(first)+`
		SELECT grantee, privilege, namespace, table_name FROM eider_grants WHERE catalog_name = ?1 AND grantee IN (SELECT name FROM held)
		UNION ALL SELECT member, 'MEMBER', 'ROLE', role FROM eider_members WHERE catalog_name = ?1 AND member IN (SELECT name FROM held)`+byGroup, args...)
	if err != nil {
		return nil, err
	}
	lapsed, err := r.LapsedGrants(ctx)
	rows = slices.DeleteFunc(rows, func(row []string) bool { return row[1] != "MEMBER" && lapsed[Object{Namespace: row[2], Name: row[3]}] })
	for _, row := range rows {
		if row[1] == "MEMBER" {
			row[3] = quoted(row[3])
		} else {
			row[2], row[3] = Describe(Object{Namespace: row[2], Name: row[3]})
		}
	}
	return rows, err
}
