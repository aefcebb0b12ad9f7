package connect

import (
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
)

// Clients lists the programs that ClientSettings knows. They send their SQL to eider serve --postgres.
var Clients = []string{"psql", "jdbc", "sqlalchemy", "dbt", "superset"}

// ClientSettings returns what one of the Clients needs to reach a server at HOST:PORT as a user.
func ClientSettings(client, address, user string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if _, notNumber := strconv.ParseUint(port, 10, 16); err != nil || notNumber != nil || host == "" {
		return "", failure.Invalid.Errorf("--postgres takes HOST:PORT, not %q", address)
	}
	mode := "verify-full" // Anything less would give the password to whoever answers.
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		mode = "prefer"
	}
	at := url.URL{Scheme: "postgresql", User: url.User(user), Host: address, Path: "/" + name, RawQuery: "sslmode=" + mode}
	const note = "# The password is the user's secret or a token. Put it in PGPASSWORD or ~/.pgpass.\n"
	switch client {
	case "psql":
		return note + "psql '" + strings.ReplaceAll(at.String(), "'", "%27") + "'\n", nil
	case "jdbc":
		at.User, at.RawQuery = nil, at.RawQuery+"&user="+url.QueryEscape(user)
		return "# Give the user's secret or a token as the property password.\njdbc:" + at.String() + "\n", nil
	case "sqlalchemy":
		at.Scheme = "postgresql+psycopg"
		return note + at.String() + "\n", nil
	case "superset":
		at.Scheme, at.User = "postgresql+psycopg2", url.UserPassword(user, "SECRET")
		return "# The SQLAlchemy URI of a PostgreSQL database, with the user's secret in the place of SECRET.\n" + at.String() + "\n", nil
	}
	return fmt.Sprintf(`# profiles.yml. Put the user's secret or a token in DBT_ENV_SECRET_EIDER.
eider:
  target: lake
  outputs:
    lake:
      type: postgres
      host: %q
      port: %s
      sslmode: %s
      user: %q
      password: "{{ env_var('DBT_ENV_SECRET_EIDER', '') }}"
      dbname: lake
      schema: analytics
      threads: 4
`, host, port, mode, user), nil
}
