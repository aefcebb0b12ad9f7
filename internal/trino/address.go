package trino

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"net"
	"net/url"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/eider-lake/eider/internal/failure"
)

const addressForm = "trino://user@host:8080/lake"

// address is where a cluster is, and how to log in to it.
type address struct {
	origin          string // scheme://host:port
	user            string
	authorization   string
	tls             *tls.Config
	catalog, schema string
	properties      map[string]string
}

// parseAddress never repeats the text in an error, since it may hold a password.
func parseAddress(text string) (address, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "trino" || u.Hostname() == "" || u.Fragment != "" || strings.Contains(u.Path+u.RawQuery, "@") {
		return address{}, failure.Invalid.Errorf("an engine is given as %s, with special characters percent-encoded", addressForm)
	}
	names := strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })
	if len(names) > 2 {
		return address{}, failure.Invalid.Errorf("the engine's path is /catalog or /catalog/schema, as in %s", addressForm)
	}
	names = append(names, "", "")
	a := address{
		user: cmp.Or(u.User.Username(), localUser()), catalog: cmp.Or(names[0], "lake"), schema: cmp.Or(names[1], "default"),
		properties: map[string]string{},
	}
	if strings.ContainsFunc(a.user+a.catalog+a.schema, unicode.IsControl) {
		return address{}, failure.Invalid.Errorf("the engine's user, catalog and schema cannot hold control characters")
	}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return address{}, failure.Invalid.Errorf("the engine's options are not of the form ?name=value&name=value")
	}
	for name := range options {
		if property, is := strings.CutPrefix(name, "session."); is {
			a.properties[url.QueryEscape(property)] = url.QueryEscape(options.Get(name))
		} else if !slices.Contains([]string{"ssl", "ca"}, name) {
			return address{}, failure.Invalid.Errorf("the engine has no option %q; it has ssl, ca and session.NAME", name)
		}
	}
	return a, a.secure(u, options)
}

// secure chooses the login and the scheme. A secret is never sent without TLS.
func (a *address) secure(u *url.URL, options url.Values) (err error) {
	password, hasPassword := u.User.Password()
	switch token := strings.TrimSpace(os.Getenv("TRINO_ACCESS_TOKEN")); {
	case !hasPassword && token != "":
		a.authorization = "Bearer " + token
	case hasPassword || os.Getenv("TRINO_PASSWORD") != "":
		a.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(a.user+":"+cmp.Or(password, os.Getenv("TRINO_PASSWORD"))))
	}
	useTLS := a.authorization != "" || options.Has("ca") || u.Port() == "443"
	if options.Has("ssl") {
		if useTLS, err = strconv.ParseBool(options.Get("ssl")); err != nil {
			return failure.Invalid.Errorf("the engine's option ssl is true or false")
		}
	}
	if !useTLS {
		if hasPassword {
			return failure.Invalid.Errorf("the engine's password is only sent over TLS; leave out ssl=false")
		}
		a.origin, a.authorization = "http://"+net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "8080")), ""
		return nil
	}
	a.origin = "https://" + net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443"))
	if !options.Has("ca") {
		return nil
	}
	certificates, err := os.ReadFile(options.Get("ca"))
	if err != nil {
		return failure.Invalid.Errorf("read the engine's certificate authority: %w", err)
	}
	a.tls = &tls.Config{RootCAs: x509.NewCertPool()}
	if !a.tls.RootCAs.AppendCertsFromPEM(certificates) {
		return failure.Invalid.Errorf("%s holds no certificate in PEM form", options.Get("ca"))
	}
	return nil
}

// owns reports whether u leads to the cluster that the user named.
func (a *address) owns(u *url.URL) bool {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return strings.EqualFold(u.Scheme+"://"+net.JoinHostPort(u.Hostname(), port), a.origin)
}

func localUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "eider"
}
