package web_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/testenv/provider"
)

func TestSingleSignOn(t *testing.T) {
	var p provider.Provider
	s := newSiteWith(t, func(o *server.Options, url string) {
		p = provider.Start(t, url)
		o.OIDC = p.Config
	}).run("CREATE TABLE orders AS SELECT 'a pen' AS item", "CREATE TABLE pay (n INTEGER)", "CREATE ROLE analysts", "GRANT SELECT ON TABLE orders TO analysts")
	b := newBrowser(t, s, p.Issuer)
	b.open(tablePath("rows", "default", "orders"))
	b.photograph("single-sign-on")
	b.enter()
	if status := b.click("Continue"); status != 403 {
		t.Errorf("a sign-in that was declined has the status %d", status)
	}
	b.expect(".problem", "nobody signed in")

	b.click("Sign in at localhost")
	b.do(chromedp.SetValue(chromedp.CSS("[name=subject]"), "u1"),
		chromedp.SetValue(chromedp.CSS("[name=claims]"), `{"email": "ana@example.com", "email_verified": true, "groups": ["analysts"]}`))
	b.click("Continue")
	b.expect("body", "ana@example.com", "a pen", "!Audit log")
	b.click("Catalog")
	b.expect("main", "orders", "!pay")
	b.click("Sign out")
	b.expect("h1", "Sign in")
	s.get("/ui/oidc/callback?code=x&state=y").expect(403, "not begun in this browser")
	if got := s.row("SELECT string_agg(action || ' ' || allowed, ', ' ORDER BY action, allowed) FROM eider_audit_log() WHERE action LIKE 'sign%'"); got[0] != "sign_in false, sign_in false, sign_in true, sign_out true" {
		t.Errorf("the audit log has: %s", got[0])
	}
}
