// Package connect writes the settings with which other engines open eider's tables.
//
// The settings hold no secret: they name the variable that must hold it, or leave a placeholder.
package connect

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
)

// name is the catalog's in every engine. A SQL catalog shows only the tables stored under it.
const name = "lake"

// Engines lists the engines that Settings knows.
var Engines = []string{"pyiceberg", "trino", "spark", "duckdb"}

var writers = map[string]func(lake) string{"pyiceberg": pyiceberg, "trino": trino, "spark": spark, "duckdb": duckDB}

// Target says where the tables are.
type Target struct {
	Catalog   string // as --catalog takes it, with an absolute path
	Warehouse string
	// The ways to sign in to a REST catalog.
	HasToken, HasCredential   bool
	OAuth2Server, OAuth2Scope string
	// The endpoints are empty for AWS's own.
	Region, S3Endpoint, GlueEndpoint string
}

type kind int

const (
	sqlite kind = iota
	postgres
	rest
	s3Tables
	glue
	hive
)

// lake is a Target taken apart.
type lake struct {
	Target
	kind    kind
	path    string   // of a SQLite catalog
	account string   // of a Glue catalog, unless it is the caller's
	address *url.URL // of any other, with no password
}

// Settings returns the text of one of the Engines' own kind of file.
func Settings(engine string, t Target) (string, error) {
	write, known := writers[engine]
	if !known {
		return "", failure.Invalid.Errorf("unknown engine %q; choose from %s", engine, strings.Join(slices.Concat(Engines, Clients), ", "))
	}
	l, err := parse(t)
	if err = cmp.Or(err, l.suits(engine)); err != nil {
		return "", err
	}
	return write(l), nil
}

func parse(t Target) (l lake, err error) {
	l.Target, l.Region = t, cmp.Or(t.Region, "us-east-1")
	scheme, remainder, _ := strings.Cut(t.Catalog, ":")
	switch strings.ToLower(scheme) {
	case "sqlite":
		l.kind, l.path = sqlite, remainder
		return l, nil
	case "glue":
		if l.kind, l.account = glue, remainder; strings.Trim(l.account, "0123456789") != "" {
			return l, failure.Invalid.Errorf("only an account's digits may follow glue:, as in glue:123456789012")
		}
		return l, nil
	case "arn":
		parts := strings.Split(t.Catalog, ":")
		if len(parts) != 6 || parts[2] != "s3tables" || parts[3] == "" {
			return l, failure.Invalid.Errorf("a table bucket's ARN has the form arn:aws:s3tables:REGION:ACCOUNT:bucket/NAME")
		}
		l.kind, l.Warehouse, l.Region, l.S3Endpoint = s3Tables, t.Catalog, parts[3], ""
		l.address = &url.URL{Scheme: "https", Host: "s3tables." + l.Region + ".amazonaws.com" + when(parts[1] == "aws-cn", ".cn"), Path: "/iceberg"}
		return l, nil
	case "thrift":
		l.kind = hive
	case "http", "https":
		l.kind = rest
	default:
		l.kind = postgres
	}
	// An unescaped / or # in a password would leave the rest of it elsewhere in the URL.
	if l.address, err = url.Parse(t.Catalog); err != nil || l.address.Host == "" || strings.Contains(l.address.Path+l.address.RawQuery+l.address.Fragment, "@") {
		return l, failure.Invalid.Errorf("the catalog's address needs a host, and special characters percent-encoded")
	}
	switch l.kind {
	case rest:
		l.address = &url.URL{Scheme: l.address.Scheme, Host: l.address.Host, Path: strings.TrimRight(l.address.Path, "/")}
	case hive:
		l.address = &url.URL{Scheme: "thrift", Host: net.JoinHostPort(l.address.Hostname(), cmp.Or(l.address.Port(), "9083"))}
	}
	return l, nil
}

// mayUseS3 is true for a catalog that does not say where its tables are.
func (l lake) mayUseS3() bool { return !l.onDisk() || l.S3Endpoint != "" }

func (l lake) onDisk() bool { return strings.HasPrefix(l.Warehouse, "/") }

func (l lake) warehouseURI() string {
	if l.onDisk() && l.kind != rest { // A REST catalog takes its warehouse as a name.
		return "file://" + l.Warehouse
	}
	return l.Warehouse
}

func (l lake) tokenServer() string {
	return cmp.Or(l.OAuth2Server, l.address.String()+"/v1/oauth/tokens")
}

func (l lake) databaseUser() string {
	return cmp.Or(l.address.User.Username(), l.address.Query().Get("user"))
}

// databaseOptions keeps the options that libpq and JDBC share, none of which is secret.
func (l lake) databaseOptions() string {
	options := l.address.Query()
	if schema := options.Get("search_path"); schema != "" {
		options.Set("options", strings.TrimSpace(options.Get("options")+" -csearch_path="+strings.ReplaceAll(schema, " ", `\ `)))
	}
	for option := range options {
		if !slices.Contains([]string{"options", "sslmode", "sslrootcert", "sslcert", "sslkey"}, option) {
			options.Del(option)
		}
	}
	return strings.ReplaceAll(options.Encode(), "+", "%20")
}

func (l lake) jdbcURL() string {
	if l.kind == sqlite {
		return "jdbc:sqlite:" + l.path
	}
	return "jdbc:" + (&url.URL{Scheme: "postgresql", Host: l.address.Host, Path: cmp.Or(l.address.Path, "/"), RawQuery: l.databaseOptions()}).String()
}

// suits says why an engine cannot open the lake, and what to do instead.
func (l lake) suits(engine string) error {
	const useServer = "%s. Run eider serve on these tables, and then: eider connect %s --catalog http://127.0.0.1:8181"
	switch {
	case engine == "trino" && l.kind == sqlite:
		return failure.Unsupported.Errorf(useServer, "Trino cannot open a SQLite catalog", engine)
	case engine == "duckdb" && (l.kind == sqlite || l.kind == postgres):
		return failure.Unsupported.Errorf(useServer, "DuckDB attaches only REST catalogs, though it reads a table's folder with iceberg_scan", engine)
	case engine == "duckdb" && l.kind == hive:
		return failure.Unsupported.Errorf("DuckDB cannot attach a Hive metastore, though it reads a table's metadata file with iceberg_scan")
	case engine != "pyiceberg" && l.kind == postgres && l.Warehouse == "":
		return failure.Invalid.Errorf("the settings for %s must say where new tables go; give --warehouse", engine)
	}
	return nil
}

// file is settings being written, one a line.
type file struct {
	strings.Builder
	line func(key, value string) string
}

func (f *file) comment(lines ...string) {
	for _, line := range lines {
		fmt.Fprintf(f, "# %s\n", line)
	}
}

// set takes keys and values in turn, and leaves out the empty values.
func (f *file) set(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			fmt.Fprintln(f, f.line(pair[0], pair[1]))
		}
	}
}

// when returns the value or, unless the condition holds, nothing.
func when(condition bool, value string) string {
	if condition {
		return value
	}
	return ""
}
