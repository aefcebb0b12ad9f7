package connect

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/syntax"
)

func duckDB(l lake) string {
	var script strings.Builder
	script.WriteString("-- Fill in each <placeholder>, and run this with: duckdb -init FILE\nINSTALL iceberg;\nLOAD iceberg;\n")
	fmt.Fprintf(&script, "-- %s\nCREATE SECRET %s_storage (TYPE s3, PROVIDER credential_chain, REGION %s", storageKeysNote(l), name, syntax.Quote(l.Region))
	script.WriteString(when(l.kind == rest, ", VALIDATION 'none'")) // Otherwise DuckDB fails where it finds no keys, though it may need none.
	if scheme, host, custom := strings.Cut(l.S3Endpoint, "://"); custom {
		fmt.Fprintf(&script, ", ENDPOINT %s, URL_STYLE 'path', USE_SSL %s", syntax.Quote(host), strconv.FormatBool(scheme == "https"))
	}
	script.WriteString(");\n")

	warehouse, options := l.Warehouse, "ENDPOINT_TYPE s3_tables"
	switch l.kind {
	case glue:
		warehouse, options = cmp.Or(l.account, "<account_id>"), "ENDPOINT_TYPE glue"
	case rest:
		options = "ENDPOINT " + syntax.Quote(l.address.String()) + ", AUTHORIZATION_TYPE 'none'"
		if signIn := duckDBSignIn(l); signIn != "" {
			fmt.Fprintf(&script, "CREATE SECRET %s_catalog (TYPE iceberg, %s);\n", name, signIn)
			options = "ENDPOINT " + syntax.Quote(l.address.String()) + ", SECRET " + name + "_catalog"
		}
	}
	fmt.Fprintf(&script, "ATTACH %s AS %s (TYPE iceberg, %s);\n", syntax.Quote(warehouse), name, options)
	return script.String()
}

func duckDBSignIn(l lake) string {
	if l.HasToken {
		return "TOKEN '<token>'"
	}
	return when(l.HasCredential, "CLIENT_ID '<client_id>', CLIENT_SECRET '<client_secret>', OAUTH2_SERVER_URI "+syntax.Quote(l.tokenServer())+
		when(l.OAuth2Scope != "", ", OAUTH2_SCOPE "+syntax.Quote(l.OAuth2Scope)))
}
