package rest

import (
	"errors"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/testenv/standin"
)

func TestATokenIsRenewedOnceAndInTime(t *testing.T) {
	server, c := withOrders(t, standin.RESTOptions{TokenLife: time.Hour}, Config{OAuth2: signIn})
	server.Advance(50 * time.Minute)
	load(t, c)
	wantOperations(t, server, "loadTable")
	server.Advance(6 * time.Minute)
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() { _, _ = c.Load(t.Context(), orders) })
	}
	all.Wait()
	wantOperations(t, server, "getToken", "loadTable", "loadTable", "loadTable")
}

func TestATokenThatStillHoldsOutlivesAFailedRenewal(t *testing.T) {
	server, c := withOrders(t, standin.RESTOptions{TokenLife: time.Hour}, Config{OAuth2: signIn})
	server.Always(answer(400), "getToken")
	server.Advance(56 * time.Minute)
	load(t, c)
	server.Advance(time.Hour)
	_, err := c.Load(t.Context(), orders)
	wantError(t, err, failure.Denied, "cannot sign in at")
}

func TestARefusedTokenIsRenewed(t *testing.T) {
	server, c := withOrders(t, standin.RESTOptions{TokenLife: time.Hour}, Config{OAuth2: signIn})
	for _, status := range []int{401, 419} {
		server.Next("updateTable", answer(status))
		check(t, c.Commit(t.Context(), touch()))
		wantOperations(t, server, "updateTable", "getToken", "updateTable")
	}
	server.Always(answer(401), "updateTable")
	wantError(t, c.Commit(t.Context(), touch()), failure.Denied, "")
	wantOperations(t, server, "updateTable", "getToken", "updateTable")
}

func TestARefreshTokenIsUsedWhileItLasts(t *testing.T) {
	server, c := withOrders(t, standin.RESTOptions{TokenLife: time.Hour, RefreshTokens: true}, Config{OAuth2: signIn})
	var grants []string
	for _, wait := range []time.Duration{2 * time.Hour, 4 * time.Hour} {
		server.Advance(wait)
		load(t, c)
	}
	for _, r := range server.Requests() {
		if form, _ := url.ParseQuery(string(r.Body)); r.Operation == "getToken" {
			grants = append(grants, form.Get("grant_type"))
		}
	}
	if got := strings.Join(grants, " "); got != "refresh_token refresh_token client_credentials" {
		t.Errorf("got the grants %s", got)
	}
}

func TestTokensFromAnotherServer(t *testing.T) {
	issuer, server := standin.NewREST(t, standin.RESTOptions{TokenLife: time.Hour}), standin.NewREST(t, standin.RESTOptions{})
	login := signIn
	login.Server, login.Scope = issuer.URL+"/v1/oauth/tokens", "read write"
	createNamespaces(t, connect(t, server, Config{OAuth2: login}), "n")
	if form, _ := url.ParseQuery(string(issuer.Requests()[0].Body)); form.Get("scope") != "read write" {
		t.Errorf("got the form %v", form)
	}
	for _, r := range server.Requests() {
		if !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer token-") {
			t.Errorf("%s came with %q", r.Operation, r.Header.Get("Authorization"))
		}
	}
}

// The server repeats the token or the secret in its errors.
func TestLoginErrorsHoldNoSecret(t *testing.T) {
	server := standin.NewREST(t, standin.RESTOptions{TokenLife: time.Hour})
	for words, login := range map[string]OAuth2{
		"give --token": {}, "the token 'redacted'": {Token: "hunter2"}, "the secret redacted": {ClientID: standin.ClientID, ClientSecret: "hunter2"},
	} {
		_, err := connect(t, server, Config{OAuth2: login}).Load(t.Context(), orders)
		if wantError(t, err, failure.Denied, words); strings.Contains(err.Error(), "hunter2") || errors.Is(err, catalog.ErrForbidden) {
			t.Errorf("got the error %v", err)
		}
		if got := server.Operations(); len(got) != 1 {
			t.Errorf("a wrong login was tried again: %v", got)
		}
	}
}
