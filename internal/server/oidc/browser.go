package oidc

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"net/url"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/eider-lake/eider/internal/access"
)

// Trip is a browser's visit to the provider, by the authorization code flow with PKCE.
// The browser keeps its secret, so that any of several servers can see it home.
type Trip struct {
	Secret string // 43 or more random characters
	Return string // the address to which the provider sends the browser back
}

// NewSecret makes that of a trip.
func NewSecret() string { return oauth2.GenerateVerifier() }

// mark may be shown in an address, since it tells nothing of the secret.
func (t Trip) mark(purpose string) string {
	sum := sha256.Sum256([]byte(purpose + " " + t.Secret))
	return hex.EncodeToString(sum[:16])
}

func (p *Provider) oauthFor(t Trip) *oauth2.Config {
	config := p.oauth
	config.RedirectURL = t.Return
	return &config
}

// Depart returns where to send the browser.
func (p *Provider) Depart(t Trip) string {
	return p.oauthFor(t).AuthCodeURL(t.mark("state"), oidc.Nonce(t.mark("nonce")), oauth2.S256ChallengeOption(t.Secret))
}

// Arrive takes the query with which the browser came back, and returns who has signed in; or access.ErrUnknown with the cause.
func (p *Provider) Arrive(ctx context.Context, t Trip, answer url.Values) (nobody access.Person, err error) {
	if t.Secret == "" || answer.Get("state") != t.mark("state") {
		return nobody, refused("this sign-in was not begun in this browser, or too long ago; try again")
	} else if answer.Has("error") {
		return nobody, refused("%s says: %.300s", p.Name(), cmp.Or(answer.Get("error_description"), answer.Get("error")))
	}
	ctx = oidc.ClientContext(ctx, p.client)
	tokens, err := p.oauthFor(t).Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(t.Secret))
	if reply, answered := errors.AsType[*oauth2.RetrieveError](err); answered { // The rest of a reply could repeat the client's secret.
		hint := map[string]string{"invalid_client": "; the server's client id or EIDER_OIDC_CLIENT_SECRET is wrong"}[reply.ErrorCode]
		return nobody, refused("%s did not take the code: %.100s%s", p.Name(), cmp.Or(reply.ErrorCode, reply.Response.Status), hint)
	} else if err != nil {
		return nobody, refused("%.300s", plain(err))
	}
	token, _ := tokens.Extra("id_token").(string)
	verified, said, err := p.verify(ctx, token, p.config.ClientID)
	if err != nil {
		return nobody, err
	} else if verified.Nonce != t.mark("nonce") {
		return nobody, refused("the token is of another sign-in")
	}
	if p.known.UserInfoEndpoint() != "" && (said.find(p.config.NameClaim) == nil || said.find(p.config.GroupsClaim) == nil) {
		if said, err = p.completed(ctx, said, tokens); err != nil {
			return nobody, refused("cannot ask %s about the user: %.300s", p.Name(), plain(err))
		}
	}
	return p.person(verified.Subject, said)
}

// completed adds what the provider says when it is asked: by the specification, an ID token of this flow need hold no more than the subject.
func (p *Provider) completed(ctx context.Context, said claims, tokens *oauth2.Token) (more claims, err error) {
	info, err := p.known.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, err
	} else if info.Subject != said["sub"] {
		return nil, errors.New("the answer is about somebody else")
	} else if err := info.Claims(&more); err != nil {
		return nil, err
	}
	if _, has := said["email"]; has { // The flag must be of the same address.
		delete(more, "email_verified")
	}
	maps.Copy(more, said)
	return more, nil
}
