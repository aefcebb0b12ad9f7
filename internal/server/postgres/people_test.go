package postgres

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/testenv"
	"github.com/eider-lake/eider/internal/testenv/provider"
)

func (f fixture) expectStatus(status int, token, method, path, body string) {
	f.t.Helper()
	request, reply := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.RemoteAddr = "127.0.0.1:1"
	request.Header.Set("Authorization", "Bearer "+token)
	if f.server.ServeHTTP(reply, request); reply.Code != status {
		f.t.Errorf("%s %s: got %d %.200s, want %d", method, path, reply.Code, reply.Body, status)
	}
}

func TestAProvidersTokensOpenRESTAndSQL(t *testing.T) {
	p := provider.Start(t, "http://127.0.0.1:8181")
	p.NameClaim = "preferred_username"
	t.Run("sqlite", func(t *testing.T) { testPeople(newFixture(t, server.Options{OIDC: p.Config}), p) })
	t.Run("postgres", func(t *testing.T) {
		testPeople(newFixture(t, server.Options{OIDC: p.Config, Engine: engine.Options{Catalog: testenv.Postgres(t), Warehouse: t.TempDir()}}), p)
	})
}

func testPeople(f fixture, p provider.Provider) {
	refused := func(user, token, cause string) {
		f.t.Helper()
		if _, err := f.dial(f.url(user, token)); stateIn(err) != "28P01" || !strings.Contains(err.Error(), cause) {
			f.t.Errorf("%s: got %v, want %q", user, err, cause)
		}
	}
	const orders = "/v1/namespaces/default/tables/orders"
	f.withPolicies().sql("CREATE TABLE orders AS SELECT 1 AS id", "GRANT SELECT ON TABLE customers TO eu")
	f.expectStatus(http.StatusUnauthorized, "", "GET", orders, "") // There is no user yet.
	refused("ana", "", "not valid")

	secret := f.newUser("root", "ALL ON CATALOG")
	token := p.Token("u1", `{"preferred_username": "ana", "groups": ["EU", "Prüfer", "root"]}`)
	refused("bo", token, "that of the user ana")
	ana := f.connect("Ana", token)
	ana.expect("SELECT current_user, * FROM customers", "ana|1|eu|***")
	ana.refuse(denied, "FROM orders", "SHOW USERS")
	f.expectStatus(http.StatusForbidden, token, "GET", orders, "")
	f.sql("CREATE ROLE prüfer", "CREATE ROLE readers", "GRANT ROLE readers TO prüfer", `GRANT SELECT ON TABLE orders TO readers`)
	f.expectStatus(http.StatusOK, token, "GET", orders, "")
	f.sql(`GRANT CREATE ON SCHEMA "default" TO ana`)
	ana.run("CREATE SECURE VIEW shown AS FROM orders")
	ana.expect("SHOW GRANTS", "ana|ALL|TABLE|default.shown", "ana|CREATE|SCHEMA|default", `ana|MEMBER|ROLE|"prüfer"`, "ana|MEMBER|ROLE|eu",
		"eu|SELECT|TABLE|default.customers", "prüfer|MEMBER|ROLE|readers", "readers|SELECT|TABLE|default.orders")
	root, reader := f.connect("root", secret), f.as("reader", "SELECT ON VIEW shown")
	reader.expect("FROM shown", "1")
	root.refuse("22023", "ALTER USER ana RESET SECRET")
	root.refuse("42704", "REVOKE ROLE eu FROM ana")
	root.refuse("42P01", "REVOKE SELECT ON TABLE orders FROM ana")
	f.expectStatus(http.StatusUnauthorized, "", "POST", "/v1/oauth/tokens", url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:token-exchange"}, "subject_token": {token}}.Encode())

	f.connect("ana", p.Token("u1", `{}`)).refuse(denied, "FROM orders")
	reader.expect("FROM shown", "1")

	// The same person has a new name at the provider, and has left the groups.
	brief := f.connect("ana", p.Token("u1", `{"preferred_username": "root", "groups": [], "seconds": 3}`))
	brief.refuse(denied, "FROM orders")
	reader.refuse(denied, "FROM shown")
	ana.expect("FROM orders", "1")
	for _, name := range []string{"ANA", "root", "eu"} {
		stranger := p.Token("u2", `{"preferred_username": "`+name+`"}`)
		f.expectStatus(http.StatusUnauthorized, stranger, "GET", orders, "")
		refused("u2", stranger, "is another")
	}
	time.Sleep(3 * time.Second)
	brief.refuse("28000", "SELECT 1")

	root.run("DROP USER ana")
	ana.refuse("28000", "SELECT 1")
	f.connect("ana", p.Token("u2", `{"preferred_username": "ana"}`)).expect("SHOW GRANTS")
	root.expect("SELECT count(*) FROM eider_audit_log() AS l WHERE l::VARCHAR LIKE '%' || 'ey' || 'J%'", "0") // Every JWT starts so.
}
