package connect

import (
	"net/url"
	"strconv"
	"strings"
)

func pyiceberg(l lake) string {
	// YAML has all of Go's escapes.
	f := &file{line: func(key, value string) string { return "    " + key + ": " + strconv.Quote(value) }}
	f.comment(`Save as ~/.pyiceberg.yaml, and open it with pyiceberg.catalog.load_catalog("` + name + `").`)
	switch {
	case l.kind == postgres:
		f.comment("Put the database's password in PGPASSWORD or ~/.pgpass.")
	case l.kind == rest && l.HasToken:
		f.comment("Put the token in PYICEBERG_CATALOG__LAKE__TOKEN.")
	case l.kind == rest:
		f.comment("To sign in, put CLIENT_ID:CLIENT_SECRET in PYICEBERG_CATALOG__LAKE__CREDENTIAL.")
	}
	if l.mayUseS3() {
		f.comment(storageKeysNote(l))
	}
	f.WriteString("catalog:\n  " + name + ":\n")
	switch l.kind {
	case sqlite:
		f.set("type", "sql", "uri", "sqlite:///"+strings.NewReplacer("%", "%25", "?", "%3F").Replace(l.path))
	case postgres:
		address := url.URL{Scheme: "postgresql+psycopg2", Host: l.address.Host, Path: l.address.Path, RawQuery: l.databaseOptions()}
		if user := l.databaseUser(); user != "" {
			address.User = url.User(user)
		}
		f.set("type", "sql", "uri", address.String())
	case rest:
		f.set("type", "rest", "uri", l.address.String(), "oauth2-server-uri", l.tokenServer(), "scope", l.OAuth2Scope)
	case s3Tables:
		f.set(s3TablesProperties(l)...)
	case glue:
		f.set("type", "glue", "glue.id", l.account, "glue.region", l.Region, "glue.endpoint", l.GlueEndpoint)
	case hive:
		f.set("type", "hive", "uri", l.address.String())
	}
	f.set("warehouse", l.warehouseURI())
	if l.mayUseS3() {
		f.set("s3.region", l.Region, "s3.endpoint", l.S3Endpoint)
	}
	return f.String()
}

// s3TablesProperties are those with which the Iceberg libraries reach S3 Tables, and sign their requests.
func s3TablesProperties(l lake) []string {
	return []string{"type", "rest", "uri", l.address.String(), "rest.sigv4-enabled", "true", "rest.signing-name", "s3tables", "rest.signing-region", l.Region}
}

func storageKeysNote(l lake) string {
	return "Keys for S3 come from the usual AWS variables and files" + when(l.kind == rest, ", unless the catalog vends them") + "."
}
