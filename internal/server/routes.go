package server

import (
	"net/http"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/server/web"
)

// route is an operation that needs a token. Its action names it in the audit log and the metrics.
type route struct {
	pattern, action string
	// run returns the body of the reply, or nil for none.
	run func(*call) (any, error)
}

const (
	inSchema = " /v1/namespaces/{namespace}"
	oneTable = inSchema + "/tables/{table}"
	oneView  = inSchema + "/views/{view}"
)

var catalogRoutes = []route{
	{"GET /v1/namespaces", "list_schemas", (*call).listNamespaces},
	{"POST /v1/namespaces", "create_schema", withBody((*call).createNamespace)},
	{"GET" + inSchema, "load_schema", (*call).loadNamespace},
	{"HEAD" + inSchema, "find_schema", (*call).findNamespace},
	{"DELETE" + inSchema, "drop_schema", (*call).dropNamespace},
	{"POST" + inSchema + "/properties", "alter_schema", (*call).alterNamespace},

	{"GET" + inSchema + "/tables", "list_tables", (*call).listTables},
	{"POST" + inSchema + "/tables", "create_table", withBody((*call).createTable)},
	{"POST" + inSchema + "/register", "register_table", withBody((*call).registerTable)},
	{"GET" + oneTable, "load_table", onObject((*call).loadTable)},
	{"HEAD" + oneTable, "find_table", onObject((*call).findTable)},
	{"POST" + oneTable, "commit", onObject((*call).commitTable)},
	{"DELETE" + oneTable, "drop_table", onObject((*call).dropTable)},
	{"GET" + oneTable + "/credentials", "load_credentials", onObject((*call).loadCredentials)},
	{"POST" + oneTable + "/metrics", "report_metrics", onObject((*call).findTable)}, // Reports are accepted, and not kept.
	{"POST /v1/tables/rename", "rename_table", withBody((*call).renameTable)},
	{"POST /v1/transactions/commit", "commit", withBody((*call).commitTransaction)},

	{"GET" + inSchema + "/views", "list_views", (*call).listViews},
	{"POST" + inSchema + "/views", "create_view", withBody((*call).createView)},
	{"POST" + inSchema + "/register-view", "register_view", withBody((*call).registerView)},
	{"GET" + oneView, "load_view", onObject((*call).loadView)},
	{"HEAD" + oneView, "find_view", onObject((*call).findView)},
	{"POST" + oneView, "replace_view", onObject((*call).replaceView)},
	{"DELETE" + oneView, "drop_view", onObject((*call).dropView)},
	{"POST /v1/views/rename", "rename_view", withBody((*call).renameView)},
}

var otherRoutes = []route{
	{"GET /v1/config", "load_config", (*call).config},
	{"GET /metrics", "load_metrics", (*call).loadMetrics},
	{"POST " + access.CommandRoute, "administer", withBody((*call).administer)},
	{"GET " + access.AuditRoute, "load_audit_log", (*call).auditLog},
	{"GET " + access.QueriesRoute, "load_query_history", (*call).queryHistory},
	{"GET " + access.VolumesRoute, "list_volumes", (*call).listVolumes},
	{"POST " + access.VolumesRoute, "set_volume", withBody((*call).setVolume)},
	{"GET " + wire.StateRoute, "load_state", (*call).loadState},
	{"GET " + wire.TenureRoute, "load_tenure", (*call).loadTenure},
	{"POST /eider/v1/namespaces/{namespace}/tables/{table}/rows", "add_rows", onObject((*call).addRows)},
	{"/", "unknown", (*call).unknownRoute},
}

// withBody gives a route the request's body.
func withBody[T any](run func(*call, T) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		var body T
		if err := c.decode(&body); err != nil {
			return nil, err
		}
		return run(c, body)
	}
}

// onObject gives a route the table or view that the request's path names.
func onObject(run func(*call, catalog.Ident) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		id, err := c.object()
		if err != nil {
			return nil, err
		}
		return run(c, id)
	}
}

func (s *Server) newMux() *http.ServeMux {
	mux := http.NewServeMux()
	for _, r := range slices.Concat(catalogRoutes, otherRoutes) {
		mux.Handle(r.pattern, s.handle(r.action, func(c *call) (any, error) { return c.authenticated(r.run) }))
	}
	mux.Handle("POST /v1/oauth/tokens", s.handle("sign_in", (*call).issueToken))
	mux.Handle("GET /healthz", s.handle("health", (*call).health))
	pages := web.Handler(web.Options{Gate: gate{}, Engine: s.engine, Desk: s.desk, Provider: s.provider, Encrypted: s.options.Encrypted})
	for _, pattern := range []string{"/{$}", "/ui/", "/favicon.ico"} {
		mux.Handle(pattern, s.handle("page", func(c *call) (any, error) {
			pages.ServeHTTP(c, c.request)
			return nil, nil
		}))
	}
	return mux
}

func (c *call) config() (any, error) {
	config := wire.Config{Defaults: iceberg.Properties{wire.RoutesProperty: "1"}, Overrides: iceberg.Properties{}, IdempotencyLifetime: advertisedKeyLifetime}
	for _, r := range catalogRoutes {
		if c.vendor != nil || r.action != "load_credentials" {
			config.Endpoints = append(config.Endpoints, strings.Replace(r.pattern, "/v1/", "/v1/{prefix}/", 1))
		}
	}
	return config, nil
}

// health needs no token, for load balancers, and so tells nothing but whether the database answers.
func (c *call) health() (any, error) {
	if _, err := c.rules().HasUsers(c.ctx); err != nil {
		return nil, err
	}
	return map[string]string{"status": "ok"}, nil
}

func (c *call) unknownRoute() (any, error) {
	return nil, refuse(http.StatusNotFound, "NotFoundException", "there is no route %s %s", c.request.Method, c.request.URL.EscapedPath())
}
