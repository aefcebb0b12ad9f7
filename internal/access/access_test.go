package access

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage/routing"
)

var (
	wholeCatalog = Object{}
	sales        = Object{Namespace: "sales"}
	orders       = Object{Namespace: "sales", Name: "orders"}
	salesEU      = Object{Namespace: "sales.eu"}
	salesTax     = Object{Namespace: "salestax"}
)

// fixture has the objects above, the user ann, and the roles analyst and staff.
type fixture struct {
	Rules
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	folder := t.TempDir()
	stored := sqlcat.New(sqlcat.Config{Name: "lake", Path: filepath.Join(folder, "catalog.db"), Root: folder, Warehouse: folder, Store: routing.New()})
	t.Cleanup(func() { stored.Close() })
	f := fixture{Rules{stored, sqlcat.Actor{Principal: "root"}}, t}
	for _, schema := range []Object{sales, salesEU, salesTax} {
		f.check(f.Commit(t.Context(), catalog.Commit{Namespaces: []catalog.NamespaceChange{{Name: schema.Namespace, Create: true}}}))
	}
	f.createOrders()
	f.must(named(CreateUser, "ann"), named(CreateRole, "analyst", "staff"))
	return f
}

func (f fixture) createOrders() {
	f.t.Helper()
	f.check(f.Commit(f.t.Context(), catalog.Commit{Tables: []catalog.Change{{Table: orders, Requirements: []iceberg.Requirement{iceberg.AssertCreate{}}, Updates: []iceberg.Update{
		iceberg.AssignUUID{UUID: uuid.NewString()}, iceberg.UpgradeFormatVersion{Version: 2}, iceberg.SetLocation{Location: filepath.Join(f.Warehouse(), uuid.NewString())},
		iceberg.AddSchema{Schema: &iceberg.Schema{Fields: []iceberg.Field{{ID: 1, Name: "id", Type: iceberg.Type{Kind: iceberg.Long}}}}},
		iceberg.SetCurrentSchema{ID: iceberg.LastAdded},
		iceberg.AddSpec{Spec: &iceberg.Spec{}}, iceberg.SetDefaultSpec{ID: iceberg.LastAdded},
		iceberg.AddSortOrder{Order: &iceberg.SortOrder{}}, iceberg.SetDefaultSortOrder{ID: iceberg.LastAdded},
	}}}}))
}

func named(verb Verb, names ...string) Command { return Command{Verb: verb, Names: names} }

func lenient(c Command) Command {
	c.Lenient = true
	return c
}

func membership(verb Verb, role, member string) Command {
	return Command{Verb: verb, Role: role, Names: []string{member}}
}

func privilege(verb Verb, p Privilege, on Object, grantees ...string) Command {
	return Command{Verb: verb, Privileges: []Privilege{p}, Schema: on.Namespace, Table: on.Name, Names: grantees}
}

func (f fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// must returns the rows of the last command.
func (f fixture) must(commands ...Command) (rows [][]string) {
	f.t.Helper()
	for _, c := range commands {
		reply, err := f.Run(f.t.Context(), c)
		f.check(err)
		rows = reply.Rows
	}
	return rows
}

func (f fixture) expect(c Command, want string) {
	f.t.Helper()
	if got := fmt.Sprint(f.must(c)); got != want {
		f.t.Errorf("%+v gives %s, want %s", c, got, want)
	}
}

// log returns the audit log, newest first.
func (f fixture) log() (lines []string) {
	f.t.Helper()
	entries, err := f.AuditLog(f.t.Context(), 1<<62, MaxAuditPage)
	f.check(err)
	for _, e := range entries {
		lines = append(lines, strings.TrimSpace(e.Principal+" "+e.Action+" "+e.Object))
	}
	return lines
}

func TestRefusedCommandsChangeNothing(t *testing.T) {
	f := newFixture(t)
	f.must(membership(GrantRole, "staff", "analyst"), membership(GrantRole, "analyst", "ann"), privilege(Grant, Select, sales, "staff"))
	state := func() string {
		return fmt.Sprint(f.must(named(ShowUsers)), f.must(named(ShowRoles)), f.must(named(ShowGrants)), f.log())
	}
	before := state()
	for _, c := range []struct {
		command Command
		kind    failure.Kind
		phrase  string
	}{
		{named(CreateUser, "bob", "ANN"), failure.Exists, "user ann already exists; if its secret is lost, ALTER USER"},
		{lenient(named(CreateUser, "staff")), failure.Exists, "role staff already exists"},
		{named(CreateRole, ""), failure.Invalid, "1 to 128 characters"},
		{named(CreateRole, "a\nb"), failure.Invalid, "control characters"},
		{named(CreateRole, strings.Repeat("é", 129)), failure.Invalid, "1 to 128 characters"},
		{named(CreateRole), failure.Invalid, "not a command"},
		{named("promote", "ann"), failure.Invalid, "not a command"},
		{named("show_secrets"), failure.Invalid, "not a command"},
		{named(DropUser, "ann", "bob"), failure.NotFound, "user bob does not exist"},
		{named(DropRole, "ann"), failure.Invalid, "ann is a user, not a role"},
		{named(ResetSecret, "staff"), failure.Invalid, "staff is a role, not a user"},
		{named(ShowGrants, "bob"), failure.NotFound, "bob does not exist"},
		{membership(GrantRole, "staff", "staff"), failure.Invalid, "holds itself"},
		{membership(GrantRole, "analyst", "staff"), failure.Invalid, "holds itself"},
		{membership(RevokeRole, "staff", "ann"), failure.NotFound, "only through another role"},
		{privilege(Grant, Modify, sales, "ann", "bob"), failure.NotFound, "bob does not exist"},
		{privilege(Grant, "DELETE", sales, "ann"), failure.Invalid, "the privileges are"},
		{privilege(Grant, Create, orders, "ann"), failure.Invalid, "not on table sales.orders"},
		{privilege(Grant, Select, Object{Namespace: "hr"}, "ann"), failure.NotFound, "schema hr does not exist"},
		{privilege(Grant, Select, Object{Namespace: "sales", Name: "x"}, "ann"), failure.NotFound, "table sales.x does not exist"},
		{privilege(Revoke, Select, sales, "ann"), failure.NotFound, "only through a role or a wider grant"},
		{privilege(Revoke, Select, orders, "staff"), failure.NotFound, "only through a role or a wider grant"},
	} {
		if _, err := f.Run(t.Context(), c.command); !failure.Is(err, c.kind) || !strings.Contains(err.Error(), c.phrase) {
			t.Errorf("%+v gives %v, want %s: %s", c.command, err, c.kind, c.phrase)
		}
		if after := state(); after != before {
			t.Fatalf("%+v changed\n%s\nto\n%s", c.command, before, after)
		}
	}
}

func TestOnlyChangesAreAudited(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		command Command
		want    string
	}{
		{named(CreateUser, "Bo b"), `root create_user "Bo b"`},
		{lenient(named(CreateUser, "ANN")), ""},
		{lenient(named(DropRole, "nobody")), ""},
		{membership(GrantRole, "STAFF", "Ann"), "root grant_role staff TO ann"},
		{membership(GrantRole, "staff", "ann"), ""},
		{membership(RevokeRole, "analyst", "ann"), ""},
		{privilege(Grant, All, wholeCatalog, "staff"), "root grant ALL ON CATALOG TO staff"},
		{privilege(Revoke, Select, orders, "analyst"), ""},
		{named(ShowGrants), ""},
		{named(DropRole, "staff"), "root drop_role staff"},
	} {
		before := len(f.log())
		f.must(c.command)
		if log := f.log(); strings.Join(log[:len(log)-before], "\n") != c.want {
			t.Errorf("%+v logged %q, want %q", c.command, log[:len(log)-before], c.want)
		}
	}
}

func TestRevokingPartOfAllLeavesTheRest(t *testing.T) {
	f := newFixture(t)
	f.must(privilege(Grant, All, sales, "ann"), privilege(Grant, All, orders, "ann"), privilege(Revoke, Modify, sales, "ann"), privilege(Revoke, Select, orders, "ann"))
	f.expect(named(ShowGrants), "[[ann CREATE SCHEMA sales] [ann MODIFY TABLE sales.orders] [ann SELECT SCHEMA sales]]")
	f.must(privilege(Revoke, All, sales, "ann"))
	f.expect(named(ShowGrants), "[[ann MODIFY TABLE sales.orders]]")
}

func TestANamesakeInheritsNothing(t *testing.T) {
	f := newFixture(t)
	f.must(membership(GrantRole, "staff", "analyst"), membership(GrantRole, "analyst", "ann"), privilege(Grant, Select, sales, "analyst"), privilege(Grant, Modify, orders, "ann"))
	f.expect(named(ShowGrants, "analyst"), "[[analyst MEMBER ROLE staff] [analyst SELECT SCHEMA sales]]")

	f.must(named(DropRole, "analyst"), named(CreateRole, "analyst"))
	f.expect(named(ShowGrants), "[[ann MODIFY TABLE sales.orders]]")

	f.check(f.Commit(t.Context(), catalog.Commit{Tables: []catalog.Change{{Table: orders, Drop: true}}}))
	f.createOrders()
	f.expect(named(ShowGrants), "[]")
}
