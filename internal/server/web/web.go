// Package web serves the pages on which people browse a catalog and run SQL.
//
// No page loads anything from elsewhere. Those for browsing are rendered here and hold no script.
// They only read, and only what a Viewer gives them: every file through its table's own Store.
// The SQL page's modules are in script/, where .ci/js/run builds libraries.js.
package web

import (
	"context"
	"embed"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/server/oidc"
	"github.com/eider-lake/eider/internal/server/worksheet"
)

// Gate knows who is asking.
type Gate interface {
	// Viewer returns failure.Denied if the caller has to sign in. The token is empty if the browser has none.
	Viewer(r *http.Request, token string) (Viewer, error)
	// SignIn returns a token for Viewer. The text of a failure.Denied is shown to whoever asked.
	SignIn(r *http.Request, clientID, secret string) (token string, expires time.Time, err error)
	// Arrive is SignIn for a browser that comes back from the provider.
	Arrive(r *http.Request, trip oidc.Trip) (token string, expires time.Time, err error)
	// SignOut ends a token's life, if that can be done.
	SignOut(ctx context.Context, token string) error
}

// Viewer is the catalog with one caller's access rules applied.
type Viewer interface {
	// Name is empty if the server has no users.
	Name() string
	IsAdmin() bool
	Namespaces(ctx context.Context) ([]string, error)
	List(ctx context.Context, namespace string) ([]catalog.Object, error)
	// Table has a Store that refuses files outside the table's own folders. It is audited as a
	// read of the version: that of a snapshot, branch or tag, or with none the current one.
	Table(ctx context.Context, id catalog.Ident, snapshot string) (format.Table, table.Version, error)
	View(ctx context.Context, id catalog.Ident) (*iceberg.View, error)
	// Audit lists entries with ids below beforeID, newest first.
	Audit(ctx context.Context, filter access.Filter, beforeID int64, limit int) ([]access.Entry, error)

	// Pipelines gives the tasks, streams and materialized views with what they read and write, and the latest runs, newest first.
	Pipelines(ctx context.Context) (map[catalog.Ident]*flow.Node, []catalog.Run, error)
	// Owner is this sign-in, and Session a new SQL session that lasts no longer.
	Owner() worksheet.Owner
	Session() worksheet.Session
	// Columns are those that a query of a table or view gives.
	Columns(ctx context.Context, id catalog.Ident) ([]engine.Column, error)
	// History lists the caller's statements from the SQL page, newest first.
	History(ctx context.Context, limit int) ([]access.Query, error)
}

//go:embed templates static script
var files embed.FS

const (
	root = "/ui/"
	// readersAtOnce pages may read a table's files at one time; the others wait.
	readersAtOnce = 4
	pageTimeout   = time.Minute

	basePolicy  = "default-src 'none'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; style-src 'self'"
	keptForGood = "max-age=31536000, immutable"
)

var securityHeaders = map[string]string{
	"Content-Security-Policy":      basePolicy,
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "same-origin", // With no-referrer, forms would be sent with the origin null.
	"Cross-Origin-Resource-Policy": "same-origin",
	"Cache-Control":                "no-store",
}

// Options are what the pages need of a server.
type Options struct {
	Gate     Gate
	Engine   *engine.Engine // reads sample rows
	Desk     *worksheet.Desk
	Provider *oidc.Provider // nil for none
	// Encrypted says that browsers come by TLS, which a proxy may end.
	Encrypted bool
	// OnlyTables leaves out all but the pages of the catalog, its tables and its views. A Viewer is then asked for nothing else.
	OnlyTables bool
}

type site struct {
	Options
	readers *semaphore.Weighted
}

// Handler serves / and what is under /ui/.
func Handler(o Options) http.Handler {
	s := &site{Options: o, readers: semaphore.NewWeighted(readersAtOnce)}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler(root, http.StatusFound))
	mux.Handle("GET /favicon.ico", http.RedirectHandler(root+"icon.svg", http.StatusFound))
	mux.Handle("GET /ui/{$}", s.page(catalogPage))
	mux.Handle("GET /ui/view", s.page(viewPage))
	for _, tab := range s.tabs() {
		mux.Handle("GET /ui/table/"+tab.name, s.page(s.tablePage(tab)))
	}
	if !s.OnlyTables {
		mux.Handle("GET /ui/pipelines", s.page(pipelinesPage))
		mux.Handle("GET /ui/audit", s.page(auditPage))
		s.routeSQL(mux)
		mux.HandleFunc("GET "+signInPath, s.showSignIn)
		mux.HandleFunc("POST "+signInPath, s.signIn)
		mux.HandleFunc("POST /ui/sign-out", s.signOut)
	}
	if s.Provider != nil {
		mux.HandleFunc("GET "+departurePath, s.depart)
		mux.HandleFunc("GET "+arrivalPath, s.arrive)
	}
	for name, asset := range assets {
		mux.Handle("GET "+root+name, asset)
	}
	mux.Handle("GET /ui/", s.page(func(*visit) (*page, error) { return nil, failure.NotFound.Errorf("there is no such page") }))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		mux.ServeHTTP(w, r)
	})
}

// visit is one request for a page, by somebody who is known.
type visit struct {
	Viewer
	ctx     context.Context
	request *http.Request
	reply   http.ResponseWriter
}

func (v *visit) parameter(name string) string { return v.request.URL.Query().Get(name) }

func (v *visit) ident() catalog.Ident {
	return catalog.Ident{Namespace: v.parameter("namespace"), Name: v.parameter("name")}
}

// link keeps names in the query, where no slash or dot of theirs means anything. The snapshot may be empty.
func link(page string, id catalog.Ident, snapshot string) string {
	query := url.Values{"namespace": {id.Namespace}, "name": {id.Name}}
	if snapshot != "" {
		query.Set("snapshot", snapshot)
	}
	return root + page + "?" + query.Encode()
}

func (s *site) page(build func(*visit) (*page, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), pageTimeout)
		defer cancel()
		viewer, err := s.Gate.Viewer(r, tokenOf(r))
		if failure.Is(err, failure.Denied) {
			http.Redirect(w, r, signInPath+"?next="+url.QueryEscape(r.URL.RequestURI()), http.StatusSeeOther)
			return
		}
		if err != nil {
			problemPage(errGate).write(w)
			return
		}
		p, err := build(&visit{viewer, ctx, r, w})
		if err != nil {
			p = problemPage(err)
		}
		p.Viewer, p.OnlyTables = viewer, s.OnlyTables
		p.write(w)
	})
}

// errGate stands in for a cause that a stranger must not see.
var errGate = failure.IO.Errorf("the server cannot check who you are at the moment")
