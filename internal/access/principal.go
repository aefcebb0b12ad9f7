package access

import (
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/syntax"
)

// Privilege is what a grant allows.
type Privilege string

// The privileges. All on the catalog makes an administrator.
const (
	Select Privilege = "SELECT"
	Modify Privilege = "MODIFY"
	Create Privilege = "CREATE"
	All    Privilege = "ALL"
)

// Object is a table or a view; with no name, a schema; with neither, the catalog. One with only a name is an external volume.
type Object = catalog.Ident

// OnVolume is the object of a grant on a volume.
func OnVolume(v catalog.Volume) Object { return Object{Name: v.Name} }

// Describe gives an object's kind and name, as in a GRANT.
func Describe(o Object) (kind, name string) {
	switch {
	case o.Namespace == "" && o.Name != "":
		return "EXTERNAL VOLUME", quoted(o.Name)
	case o.Namespace == "":
		return "CATALOG", ""
	case o.Name == "":
		return "SCHEMA", o.String()
	}
	return "TABLE", o.String()
}

// Mention is an object in a sentence.
func Mention(o Object) string {
	if kind, job := syntax.JobOf(o.Name); kind != "" && o.Namespace != "" {
		return kind + " " + Object{Namespace: o.Namespace, Name: job}.String()
	} else if kind, name := Describe(o); name != "" {
		return strings.ToLower(kind) + " " + name
	}
	return "the catalog"
}

// covers reports whether inner is outer or lies in it.
func covers(outer, inner Object) bool {
	if outer.Name != "" {
		return outer == inner
	}
	return outer.Namespace == "" || strings.HasPrefix(inner.Namespace+".", outer.Namespace+".")
}

type grant struct {
	privilege Privilege
	on        Object
	inDoubt   bool // another engine may have given the name to another table
}

// Principal is a user with all its grants, its roles' too, as of one moment.
type Principal struct {
	Name   string
	Roles  []string // at any remove, in lower case
	grants []grant
}

// Anonymous is every caller of a catalog that has no users.
var Anonymous = &Principal{Name: "anonymous", grants: []grant{{privilege: All}}}

// Can reports whether the principal has a privilege on the object, or on what holds it.
func (p *Principal) Can(privilege Privilege, o Object) bool {
	return slices.ContainsFunc(p.grants, func(g grant) bool { return (g.privilege == privilege || g.privilege == All) && covers(g.on, o) })
}

// CanSomewhere reports whether the principal has a privilege on any schema, or on the catalog.
func (p *Principal) CanSomewhere(privilege Privilege) bool {
	return slices.ContainsFunc(p.grants, func(g grant) bool { return g.on.Name == "" && p.Can(privilege, g.on) })
}

// IsAdministrator reports whether the principal may change access rules and read the audit log.
func (p *Principal) IsAdministrator() bool { return p.Can(All, Object{}) }

// Sees reports whether lists show the object: a table that it can use, or a schema in or above which it has any grant.
func (p *Principal) Sees(o Object) bool {
	if o.Name != "" {
		return p.Can(Select, o) || p.Can(Modify, o)
	}
	return slices.ContainsFunc(p.grants, func(g grant) bool { return covers(g.on, o) || covers(o, g.on) })
}

// heldBy makes held the principals that first selects, and their roles at any remove.
func heldBy(first string) string {
	return `WITH RECURSIVE held(name) AS (` + first + `
		UNION SELECT role FROM eider_members JOIN held ON member = name WHERE catalog_name = ?1) `
}

// principalQuery gives the grants of the principal that first selects, a row with its name, and one for each principal that it holds.
// Those include the roles of a token's groups.
func principalQuery(first, tokenHash string) string {
	return heldBy(first+" UNION "+groupRoles(tokenHash)) + `SELECT privilege, namespace, table_name, CASE WHEN ` + sqlcat.GrantInDoubt + ` THEN 'in doubt' END
		FROM eider_grants AS g WHERE catalog_name = ?1 AND grantee IN (SELECT name FROM held)
		UNION ALL SELECT '', name, '', '' FROM (` + first + `) AS own UNION ALL SELECT 'ROLE', name, '', '' FROM held`
}

const namedPrincipal = `SELECT name FROM eider_principals WHERE catalog_name = ?1 AND name = ?2`

// heldByNamed is heldBy for the principal named ?2, with the roles of its groups.
var heldByNamed = heldBy(namedPrincipal + " UNION " + groupRoles(latestToken))

// principalOf reads the rows of principalQuery. It returns nil if they are nobody's.
func principalOf(rows [][]string) *Principal {
	p := &Principal{}
	for _, row := range rows {
		switch row[0] {
		case "":
			p.Name = row[1]
		case "ROLE":
			p.Roles = append(p.Roles, strings.ToLower(row[1]))
		default:
			p.grants = append(p.grants, grant{Privilege(row[0]), Object{Namespace: row[1], Name: row[2]}, row[3] != ""})
		}
	}
	if p.Name == "" {
		return nil
	}
	p.Roles = slices.DeleteFunc(p.Roles, func(name string) bool { return name == strings.ToLower(p.Name) })
	return p
}

// Named returns a user or a role by its name as it is stored, or nil.
func (r Rules) Named(ctx context.Context, name string) (*Principal, error) {
	return r.principal(ctx, principalQuery(namedPrincipal, latestToken), name)
}

// principal returns the one that a principalQuery gives, or nil. It has no grant that was made for an earlier table of the same name.
func (r Rules) principal(ctx context.Context, query string, args ...any) (*Principal, error) {
	const maxReviews = 3 // Another engine may commit to a further table during each.
	var holding map[Object]bool
	for reviews := 0; ; reviews++ {
		rows, err := r.QueryPeople(ctx, query, args...)
		p := principalOf(rows)
		if p == nil {
			return nil, err
		}
		unreviewed := func(g grant) bool {
			_, reviewed := holding[g.on]
			return g.inDoubt && !reviewed
		}
		if reviews == maxReviews || !slices.ContainsFunc(p.grants, unreviewed) {
			p.grants = slices.DeleteFunc(p.grants, func(g grant) bool { return g.inDoubt && !holding[g.on] })
			return p, nil
		}
		if holding, err = r.ReviewGrants(ctx); err != nil {
			return nil, err
		}
	}
}

// ReadsLeftover reports whether a principal may read the files that a dropped table has left.
func (r Rules) ReadsLeftover(ctx context.Context, p *Principal, l sqlcat.Leftover) (bool, error) {
	if p.Can(Select, Object{Namespace: l.Namespace}) {
		return true, nil
	}
	rows, err := r.Query(ctx, heldByNamed+`SELECT 1 FROM eider_leftover_readers
		WHERE catalog_name = ?1 AND metadata_location = ?3 AND grantee IN (SELECT name FROM held)`, p.Name, l.Key)
	return len(rows) > 0, err
}

// OnDropped returns a principal as it stood to something at its drop: with the grants on that, and on a schema that went with it.
func (r Rules) OnDropped(ctx context.Context, p *Principal, d catalog.Dropped) (*Principal, error) {
	rows, err := r.QueryPipelines(ctx, heldByNamed+`SELECT privilege, table_name FROM eider_dropped_grants
		WHERE catalog_name = ?1 AND namespace = ?3 AND table_name IN ('', ?4) AND commit_id = ?5 AND grantee IN (SELECT name FROM held)`, p.Name, d.Namespace, d.Name, d.Commit)
	// A grant on the same name is one on a later table, and so may be one on the same schema.
	then := &Principal{Name: p.Name, grants: slices.DeleteFunc(slices.Clone(p.grants), func(g grant) bool { return g.on.Namespace == d.Namespace && (g.on.Name != "" || d.SchemaGone) })}
	for _, row := range rows {
		then.grants = append(then.grants, grant{privilege: Privilege(row[0]), on: Object{Namespace: d.Namespace, Name: row[1]}})
	}
	return then, err
}
