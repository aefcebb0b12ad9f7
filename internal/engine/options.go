package engine

import (
	"cmp"
	"maps"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
)

// MaxThreads bounds Options.Threads, since DuckDB starts them all at once, for as long as that takes.
const MaxThreads = 4096

// Options set up an Engine. Their zero values are the defaults.
type Options struct {
	Lake, Catalog, Warehouse string
	// How to sign in to a REST catalog. Credential is CLIENT_ID:CLIENT_SECRET.
	Token, Credential, OAuth2Server, OAuth2Scope string

	// Existing refuses a DuckLake that is not there yet, which would otherwise be made.
	Existing bool

	CacheDir    string
	CacheSize   int64
	MemoryLimit string
	Threads     int
	// Watched has Session.Progress tell how far a query is.
	Watched bool
	// Intercept, if not nil, wraps the store and each catalog. Tests inject faults with it.
	Intercept lake.Interceptor
}

// address puts the command line's flags in the terms of ATTACH.
func (o Options) address() (lake.Address, error) {
	a := lake.Address{Warehouse: o.Warehouse, Options: map[string]string{"endpoint": o.Catalog}, Existing: o.Existing}
	switch scheme := a.Scheme(); {
	case o.Catalog == "":
		a.Folder = cmp.Or(o.Lake, lake.DefaultName)
	case scheme == "arn":
		a.Warehouse, a.Options = o.Catalog, map[string]string{"endpoint_type": "s3_tables"}
	case scheme == "http" || scheme == "https":
		id, secret, paired := strings.Cut(o.Credential, ":")
		if o.Credential != "" && (!paired || secret == "") {
			return a, failure.Invalid.Errorf("a credential is given as CLIENT_ID:CLIENT_SECRET")
		}
		maps.Copy(a.Options, map[string]string{"token": o.Token, "client_id": id, "client_secret": secret, "oauth2_server_uri": o.OAuth2Server, "oauth2_scope": o.OAuth2Scope})
	case !a.IsSQL() && !a.IsDuckLake() && scheme != "glue" && scheme != "thrift":
		return a, failure.Invalid.Errorf("a catalog is given as sqlite:PATH, postgres://…, http://…, https://…, thrift://…, ducklake:…, glue: or a table bucket's ARN")
	}
	return a, nil
}

// NamesDuckLake reports whether the catalog is one.
func (o Options) NamesDuckLake() bool {
	a, _ := o.address()
	return a.IsDuckLake()
}

// Resolved spells out where the options lead, as another program must be told:
// a lake folder becomes a catalog and a warehouse, and paths become absolute.
func (o Options) Resolved() (Options, error) {
	a, err := o.address()
	switch {
	case a.IsDuckLake():
		return o, failure.Unsupported.Errorf("these settings are for Iceberg catalogs; DuckDB reaches a DuckLake with ATTACH and the same address")
	case a.Scheme() == "glue" || a.Scheme() == "thrift":
		o.Warehouse = lake.Absolute(o.Warehouse)
		return o, err
	case err != nil || !a.IsSQL():
		return o, err
	}
	config, err := a.SQLConfig()
	o.Lake, o.Catalog, o.Warehouse = "", cmp.Or(config.URL, "sqlite:"+config.Path), config.Warehouse
	return o, err
}
