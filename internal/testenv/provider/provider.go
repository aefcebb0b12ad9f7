// Package provider runs a real OpenID Connect provider for a test: the Node.js package oidc-provider.
package provider

import (
	"bufio"
	_ "embed"
	"errors"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/eider-lake/eider/internal/server/oidc"
	"github.com/eider-lake/eider/internal/testenv"
)

//go:embed provider.mjs
var script []byte

// Provider has one client.
type Provider struct {
	oidc.Config
	Return string // where it sends a browser back
	t      testing.TB
}

func (p Provider) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// Start runs one until the test ends, for a server at a URL.
func Start(t testing.TB, server string) Provider {
	t.Helper()
	p := Provider{oidc.Config{ClientID: "eider", ClientSecret: "client-secret", Audience: "urn:eider"}, server + "/ui/oidc/callback", t}
	installed, file := testenv.Need(t, "PEERS_OIDC"), filepath.Join(t.TempDir(), "provider.mjs")
	p.check(os.WriteFile(file, script, 0o600))
	var complaints strings.Builder
	node := exec.Command("node", file, installed, p.Return)
	node.Stderr = &complaints
	input, errIn := node.StdinPipe()
	output, errOut := node.StdoutPipe()
	p.check(errors.Join(errIn, errOut, node.Start()))
	t.Cleanup(func() {
		if err := errors.Join(input.Close(), node.Wait()); err != nil {
			t.Errorf("the provider: %v\n%s", err, &complaints)
		}
	})
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if issuer, ready := strings.CutPrefix(lines.Text(), "issuer "); ready {
			p.Issuer = issuer
			return p
		}
	}
	t.Fatal("the provider did not start")
	return p
}

// Visit does what a browser would, from an address of the provider's, and returns the query with which that comes back.
// The claims are JSON, and "seconds" among them is the lifetime of access tokens. With no subject, the sign-in is declined.
func (p Provider) Visit(address, subject, claims string) url.Values {
	p.t.Helper()
	jar, err := cookiejar.New(nil)
	p.check(err)
	browser := http.Client{Jar: jar, CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if strings.HasPrefix(next.URL.String(), p.Return) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	form, err := browser.Get(address)
	p.check(err)
	defer form.Body.Close()
	reply, err := browser.PostForm(form.Request.URL.String(), url.Values{"subject": {subject}, "claims": {claims}})
	p.check(err)
	defer reply.Body.Close()
	back, err := reply.Location()
	p.check(err)
	return back.Query()
}

// Token signs somebody in as a program of theirs would, and returns the access token for the provider's Audience.
func (p Provider) Token(subject, claims string) string {
	p.t.Helper()
	client := oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, RedirectURL: p.Return, Scopes: []string{"sql"},
		Endpoint: oauth2.Endpoint{AuthURL: p.Issuer + "/auth", TokenURL: p.Issuer + "/token"},
	}
	answer := p.Visit(client.AuthCodeURL("", oauth2.SetAuthURLParam("resource", p.Audience)), subject, claims)
	token, err := client.Exchange(p.t.Context(), answer.Get("code"))
	p.check(err)
	return token.AccessToken
}
