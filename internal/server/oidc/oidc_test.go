package oidc_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/server/oidc"
	"github.com/eider-lake/eider/internal/testenv/provider"
)

const server = "http://127.0.0.1:8181"

func discover(t *testing.T, c oidc.Config) *oidc.Provider {
	t.Helper()
	p, err := oidc.Discover(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func expectRefusal(t *testing.T, err error, cause string) {
	t.Helper()
	if !errors.Is(err, access.ErrUnknown) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want a refusal that says %q", err, cause)
	}
}

func TestClaimsGiveTheNameAndTheGroups(t *testing.T) {
	running := provider.Start(t, server)
	for _, c := range []struct{ nameClaim, groupsClaim, claims, want string }{
		{"", "", `{}`, "u1 []"},
		{"", "", `{"email": "ana@example.com", "email_verified": true, "groups": ["a", "b"]}`, "ana@example.com [a b]"},
		{"", "", `{"email": "ana@example.com", "email_verified": "true", "groups": "a"}`, "ana@example.com [a]"},
		{"", "", `{"email": "ana@example.com", "email_verified": false}`, "u1 []"},
		{"", "", `{"email": "ana@example.com", "preferred_username": "ana"}`, "u1 []"},
		{"preferred_username", "realm_access.roles", `{"preferred_username": "ana", "groups": ["a"], "realm_access": {"roles": ["b"]}}`, "ana [b]"},
		{"", "https://example.com/groups", `{"https://example.com/groups": ["a"]}`, "u1 [a]"},
	} {
		config := running.Config
		config.NameClaim, config.GroupsClaim = c.nameClaim, c.groupsClaim
		person, _, err := discover(t, config).Verify(t.Context(), running.Token("u1", c.claims))
		if got := fmt.Sprint(person.Name, " ", person.Groups); got != c.want || person.Subject != "u1" || err != nil {
			t.Errorf("%s: got %+v, %v; want %s", c.claims, person, err, c.want)
		}
	}
}

func TestOnlyALiveTokenForThisServerCounts(t *testing.T) {
	running := provider.Start(t, server)
	p, elsewhere := discover(t, running.Config), running
	elsewhere.Audience = "urn:other"
	brief, parts := running.Token("u1", `{"seconds": 1}`), strings.Split(running.Token("u1", `{}`), ".")
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	ownClaims := encode(fmt.Sprintf(`{"iss": %q, "aud": "urn:eider", "sub": "admin", "exp": 9999999999}`, running.Issuer))
	time.Sleep(time.Second)
	for token, cause := range map[string]string{
		brief: "expired", elsewhere.Token("u1", `{}`): `expected audience "urn:eider"`, provider.Start(t, server).Token("u1", `{}`): "signature",
		parts[0] + "." + ownClaims + "." + parts[2]: "signature", encode(`{"alg": "none"}`) + "." + ownClaims + ".": "malformed",
		running.Token("u1", `{"groups": [{"id": 1}]}`): "the claim groups must hold",
	} {
		_, _, err := p.Verify(t.Context(), token)
		expectRefusal(t, err, cause)
	}
}

func TestATripEndsOnlyInTheBrowserThatBeganIt(t *testing.T) {
	running := provider.Start(t, server)
	p := discover(t, running.Config)
	newTrip := func() oidc.Trip { return oidc.Trip{Secret: oidc.NewSecret(), Return: running.Return} }
	refused := func(p *oidc.Provider, trip oidc.Trip, answer url.Values, cause string) {
		t.Helper()
		_, err := p.Arrive(t.Context(), trip, answer)
		expectRefusal(t, err, cause)
	}
	trip, other := newTrip(), newTrip()
	answer := running.Visit(p.Depart(trip), "u1", `{"email": "ana@example.com", "email_verified": true, "groups": ["a"]}`)
	refused(p, other, answer, "not begun in this browser")
	refused(p, oidc.Trip{}, answer, "not begun in this browser")
	if person, err := p.Arrive(t.Context(), trip, answer); fmt.Sprint(person.Name, person.Groups) != "ana@example.com[a]" {
		t.Errorf("got %+v, %v", person, err)
	}
	refused(p, trip, answer, "did not take the code: invalid_grant")

	swapped := running.Visit(p.Depart(other), "u2", "")
	swapped.Set("state", answer.Get("state"))
	refused(p, trip, swapped, "did not take the code: invalid_grant")
	refused(p, trip, running.Visit(p.Depart(trip), "", ""), "says: nobody signed in")
	mistyped := running.Config
	mistyped.ClientSecret = "mistyped"
	refused(discover(t, mistyped), trip, running.Visit(p.Depart(trip), "u1", ""), "did not take the code: invalid_client")
}

func TestAProviderMustBeWhatItSaysAndPrivate(t *testing.T) {
	for issuer, cause := range map[string]string{
		provider.Start(t, server).Issuer + "/": "did not match", "http://login.invalid": "must start with https://", "login.invalid": "must start with https://",
	} {
		if _, err := oidc.Discover(t.Context(), oidc.Config{Issuer: issuer}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", issuer, err)
		}
	}
}
