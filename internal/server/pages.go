package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/server/oidc"
	"github.com/eider-lake/eider/internal/server/web"
)

func isPage(path string) bool { return path == "/" || strings.HasPrefix(path, "/ui/") }

// gate lets the pages in on the request's call, so that they obey the same rules as the API.
type gate struct{}

func (gate) Viewer(r *http.Request, token string) (web.Viewer, error) {
	c := callOf(r.Context())
	if token == "" {
		token = bearerToken(r)
	}
	err := c.identify(token)
	if errors.Is(err, access.ErrUnknown) && token == "" { // Every visit begins so, and has been denied nothing yet.
		return nil, failure.Denied.Errorf("sign in first")
	} else if errors.Is(err, access.ErrUnknown) {
		err = c.denyStranger(http.StatusUnauthorized, "%s", whyUnknown(err))
	}
	return viewer{c.clerk, token}, c.noted(err)
}

func (gate) SignIn(r *http.Request, clientID, secret string) (string, time.Time, error) {
	c := callOf(r.Context())
	c.action = "sign_in"
	token, err := c.signIn(clientID, secret)
	return token, time.Now().Add(c.options.TokenLifetime), c.noted(err)
}

func (gate) Arrive(r *http.Request, trip oidc.Trip) (token string, expires time.Time, err error) {
	c := callOf(r.Context())
	c.action, expires = "sign_in", time.Now().Add(c.options.TokenLifetime)
	if c.logins.add("stranger "+c.address(), 0) < maxFailuresByAddress { // Each attempt costs the provider a request.
		var person access.Person
		if person, err = c.provider.Arrive(c.ctx, trip, r.URL.Query()); err == nil {
			token, err = c.rules().Welcome(c.ctx, person, expires)
		}
		if !errors.Is(err, access.ErrUnknown) {
			return token, expires, c.noted(err)
		}
	}
	return "", expires, c.noted(c.denyStranger(http.StatusUnauthorized, "%v", cmp.Or(err, access.ErrUnknown)))
}

func (gate) SignOut(ctx context.Context, token string) error {
	c := callOf(ctx)
	if err := c.identify(token); err != nil && !errors.Is(err, access.ErrUnknown) {
		return c.noted(err)
	}
	return c.noted(c.rules().SignOut(ctx, token))
}

// noted is for errors that a page shows in its own way.
func (c *clerk) noted(err error) error {
	if err != nil {
		c.noteFailure(err)
	}
	return err
}

type viewer struct {
	c     *clerk
	token string
}

func (v viewer) Name() string {
	if v.c.who == access.Anonymous {
		return ""
	}
	return v.c.who.Name
}

func (v viewer) IsAdmin() bool { return v.c.who.IsAdministrator() }

func (v viewer) Namespaces(ctx context.Context) ([]string, error) {
	names, err := v.c.catalog.Namespaces(ctx)
	return slices.DeleteFunc(names, func(name string) bool { return !v.c.who.Sees(access.Object{Namespace: name}) }), err
}

func (v viewer) List(ctx context.Context, namespace string) ([]catalog.Object, error) {
	objects, err := v.c.catalog.List(ctx, namespace)
	return slices.DeleteFunc(objects, func(o catalog.Object) bool { return !v.c.who.Sees(o.Ident) }), v.c.noted(err)
}

// checkPageName allows whatever a list can show, though no route of the API could name it.
func checkPageName(id catalog.Ident) error {
	return cmp.Or(checkSought("the schema's name", id.Namespace), checkSought("the name of the table or view", id.Name))
}

func (v viewer) Table(ctx context.Context, id catalog.Ident, snapshot string) (_ format.Table, version table.Version, err error) {
	c := v.c
	c.action = "load_table"
	if err = checkPageName(id); err == nil {
		err = c.permit(tableKind, id, access.Select)
	}
	if err != nil {
		return nil, version, c.noted(err)
	}
	t, err := c.engine.LoadTable(ctx, id)
	if err != nil {
		return nil, version, c.noted(tableKind.orMissing(id, err))
	}
	if t.Store, err = c.withoutEnclaves(id, t.Table); err != nil {
		return nil, version, c.noted(err)
	}
	rows := lake.RowsOf(t)
	version, err = engine.Browsed{Table: t, Rows: rows}.Version(snapshot)
	return rows, version, c.noted(cmp.Or(c.audit(c.action, id, version.Snapshot), err))
}

func (v viewer) View(_ context.Context, id catalog.Ident) (view *iceberg.View, err error) {
	v.c.action = "load_view"
	if err = checkPageName(id); err == nil {
		view, _, err = v.c.readableView(id)
	}
	return view, v.c.noted(err)
}

func (v viewer) Audit(_ context.Context, filter access.Filter, beforeID int64, limit int) ([]access.Entry, error) {
	v.c.action = "load_audit_log"
	entries, err := v.c.readAuditLog(filter, beforeID, limit)
	return entries, v.c.noted(err)
}
