// Package access keeps users, roles, grants and tokens in a catalog's database.
//
// Nothing is cached: each request reads its caller's grants, so a revoke holds
// from the next one, on every server. Secrets and tokens are 256 random bits,
// and only their hashes are stored.
package access

import (
	"cmp"
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
)

// Entry is one row of the audit log.
type Entry = sqlcat.AuditEntry

// Filter picks entries of the audit log.
type Filter = sqlcat.AuditFilter

// Administration changes access rules and reads the audit log, directly or through a server.
type Administration interface {
	Run(ctx context.Context, c Command) (*Reply, error)
	// AuditLog returns up to limit entries with ids below before, newest first.
	AuditLog(ctx context.Context, before int64, limit int) ([]Entry, error)
	// QueryHistory is the same for the statements that servers have run.
	QueryHistory(ctx context.Context, before int64, limit int) ([]Query, error)
}

// Query is one row of the query history.
type Query = sqlcat.Query

// QueryHistory implements Administration.
func (r Rules) QueryHistory(ctx context.Context, before int64, limit int) ([]Query, error) {
	return r.Queries(ctx, sqlcat.Actor{}, before, limit)
}

// MaxAuditPage is the most entries that one call of AuditLog may ask for.
const MaxAuditPage = 10_000

// Rules are a catalog's access rules, in the hands of one actor.
type Rules struct {
	*sqlcat.Catalog
	By sqlcat.Actor
}

// Verb says what a Command does. Those that change something are also the audit log's actions.
type Verb string

// The verbs.
const (
	CreateUser   Verb = "create_user"
	DropUser     Verb = "drop_user"
	ResetSecret  Verb = "reset_secret"
	CreateRole   Verb = "create_role"
	DropRole     Verb = "drop_role"
	GrantRole    Verb = "grant_role"
	RevokeRole   Verb = "revoke_role"
	Grant        Verb = "grant"
	Revoke       Verb = "revoke"
	CreatePolicy Verb = "create_policy"
	DropPolicy   Verb = "drop_policy"
	SetPolicy    Verb = "set_policy"
	UnsetPolicy  Verb = "unset_policy"
	ShowPolicies Verb = "show_policies"
	ShowGrants   Verb = "show_grants"
	ShowUsers    Verb = "show_users"
	ShowRoles    Verb = "show_roles"
)

// Command is one statement about access rules.
type Command struct {
	Verb Verb `json:"verb"`
	// Names are the users or roles to make or drop, or the grantees.
	Names      []string    `json:"names,omitempty"`
	Lenient    bool        `json:"lenient,omitempty"` // IF EXISTS, or IF NOT EXISTS
	Role       string      `json:"role,omitempty"`
	Privileges []Privilege `json:"privileges,omitempty"`
	Schema     string      `json:"schema,omitempty"`
	Table      string      `json:"table,omitempty"`
	// Policy is for the verbs on policies, of which Names holds one.
	Policy *PolicyChange `json:"policy,omitempty"`
}

// Shows reports whether the command changes nothing.
func (c Command) Shows() bool { return strings.HasPrefix(string(c.Verb), "show_") }

// Reply is a command's result. Most have no columns.
type Reply struct {
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
}

// change is a command under way, for one of its names.
type change struct {
	Command
	*sqlcat.Writer
	name  string
	reply *Reply
}

// changes return what the audit log calls their object, or "" if they did nothing.
var changes = map[Verb]func(change) string{
	CreateUser: change.createUser, DropUser: change.dropUser, ResetSecret: change.resetSecret,
	CreateRole: change.createRole, DropRole: change.dropRole, GrantRole: change.grantRole, RevokeRole: change.revokeRole,
	Grant: change.grant, Revoke: change.revoke,
	CreatePolicy: change.createPolicy, DropPolicy: change.dropPolicy, SetPolicy: change.setPolicy, UnsetPolicy: change.unsetPolicy,
}

const maxNameLength = 128

func isName(text string) bool {
	return text != "" && utf8.ValidString(text) && utf8.RuneCountInString(text) <= maxNameLength && !strings.ContainsFunc(text, unicode.IsControl)
}

// Run carries out a command, whole or not at all. The caller has checked that its actor may.
func (r Rules) Run(ctx context.Context, c Command) (*Reply, error) {
	for _, name := range append([]string{cmp.Or(c.Role, "none")}, c.Names...) {
		if !isName(name) {
			return nil, failure.Invalid.Errorf("the name of a user or role has 1 to %d characters, and no control characters", maxNameLength)
		}
	}
	if c.Shows() {
		return r.show(ctx, c)
	}
	run := changes[c.Verb]
	if run == nil || len(c.Names) == 0 || strings.HasSuffix(string(c.Verb), "_policy") && c.Policy == nil {
		return nil, failure.Invalid.Errorf("%q with %d names is not a command", c.Verb, len(c.Names))
	}
	if c.Table != "" && c.Schema != "" {
		if err := r.ReviewGrantsOn(ctx, Object{Namespace: c.Schema, Name: c.Table}); err != nil {
			return nil, err
		}
	}
	reply := &Reply{}
	err := r.Write(ctx, func(w *sqlcat.Writer) {
		w.Lock()
		for _, name := range c.Names {
			if object := run(change{c, w, name, reply}); object != "" {
				w.Audit(r.By.Did(string(c.Verb), object))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return reply, nil
}
