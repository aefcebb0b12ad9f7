package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/server/oidc"
	"github.com/eider-lake/eider/internal/server/postgres"
)

const (
	defaultListen      = "127.0.0.1:8181"
	oidcSecretVariable = "EIDER_OIDC_CLIENT_SECRET"
)

type serveFlags struct {
	server.Options
	listen, postgres, certificateFile, keyFile string
	logFormat                                  string
	logLevel                                   slog.Level
}

func newServeCommand(std streams, flags *settings) *cobra.Command {
	var own serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the lake as an Iceberg REST catalog, with web pages",
		Long: `Serve the lake, or a SQLite or PostgreSQL catalog, as an Iceberg REST catalog, with web pages at the same address; one of them runs SQL.
With --postgres, also run SQL for psql, notebooks and BI tools.
Of a DuckLake, given as --catalog ducklake:…, only the pages that show tables are served, on loopback.

While no user is defined it serves loopback only. After CREATE USER, or with --oidc-issuer, every request needs a token,
and any other address needs TLS.`,
		Example: `  eider serve
  eider serve --postgres 127.0.0.1:5433
  eider serve --catalog postgres://eider@db/lake --warehouse s3://bucket/lake --listen :8181 --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := readEnvironment(command); err != nil {
				return err
			}
			for _, name := range []string{"oidc-issuer", "oidc-client-id", "oidc-audience"} {
				if flag := command.Flag(name); flag.Changed && flag.Value.String() == "" { // Most likely an unset shell variable.
					return fmt.Errorf("--%s is empty", name)
				}
			}
			own.Engine, own.OIDC.ClientSecret = flags.engine, os.Getenv(oidcSecretVariable)
			return own.serve(command.Context(), std)
		},
	}
	f := command.Flags()
	f.SortFlags = false
	f.StringVar(&own.listen, "listen", defaultListen, "listen on `HOST:PORT`; port 0 takes a free one")
	f.StringVar(&own.postgres, "postgres", "", "also serve SQL by PostgreSQL's protocol on `HOST:PORT`, such as 127.0.0.1:5433")
	f.StringVar(&own.certificateFile, "tls-cert", "", "serve HTTPS with the certificate chain in `FILE` (PEM)")
	f.StringVar(&own.keyFile, "tls-key", "", "the certificate's private key, in `FILE` (PEM)")
	f.BoolVar(&own.Encrypted, "behind-tls-proxy", false, "serve plain HTTP beyond loopback, for a proxy that serves HTTPS")
	f.StringArrayVar(&own.Hosts, "allow-host", nil, "also answer to the host `NAME`, such as a proxy's; may repeat")
	f.DurationVar(&own.TokenLifetime, "token-lifetime", time.Hour, "let tokens expire after `TIME`")
	f.StringVar(&own.OIDC.Issuer, "oidc-issuer", "", "let in the people of the OpenID Connect provider at `URL`")
	f.StringVar(&own.OIDC.ClientID, "oidc-client-id", "", "this server's client `ID` there; its secret is in "+oidcSecretVariable)
	f.StringVar(&own.OIDC.Audience, "oidc-audience", "", "take the tokens for `AUDIENCE` in REST and SQL (default the client id)")
	f.StringVar(&own.OIDC.GroupsClaim, "oidc-groups-claim", oidc.DefaultGroupsClaim, "give a person the roles that `CLAIM` names")
	f.StringVar(&own.OIDC.NameClaim, "oidc-name-claim", oidc.DefaultNameClaim, "name a new person by `CLAIM`, or failing that by the subject")
	f.StringVar(&own.Role, "role-arn", "", "vend keys to each table's folder, by assuming the role `ARN`")
	f.DurationVar(&own.KeyLifetime, "key-lifetime", time.Hour, "let vended keys expire after `TIME`, from 15m to 12h")
	f.DurationVar(&own.MaintainEvery, "maintain-every", 0, "do what eider maintain does, with pauses of `TIME`, such as 1h")
	limits := server.DefaultLimits
	f.IntVar(&own.SQL.Connections, "sql-connections", limits.Connections, "take at most `N` SQL connections")
	f.IntVar(&own.SQL.Statements, "sql-statements", limits.Statements, "run `N` statements at once, each with that part of --memory-limit")
	f.DurationVar(&own.SQL.StatementTime, "sql-timeout", limits.StatementTime, "cancel a statement after `TIME`")
	f.DurationVar(&own.SQL.IdleTime, "sql-idle-timeout", limits.IdleTime, "end a connection whose transaction is idle for `TIME`")
	f.StringVar(&own.logFormat, "log-format", "", "log as `json` or text (default text on a terminal, else json)")
	f.TextVar(&own.logLevel, "log-level", slog.LevelInfo, "log from `LEVEL` up: debug, info, warn or error")
	return command
}

func isAddress(ctx context.Context, address string) bool {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = net.DefaultResolver.LookupPort(ctx, "tcp", port)
	}
	return err == nil
}

func (f *serveFlags) check(ctx context.Context) error {
	switch {
	case !isAddress(ctx, f.listen):
		return fmt.Errorf("--listen takes HOST:PORT, not %q", f.listen)
	case f.postgres != "" && !isAddress(ctx, f.postgres):
		return fmt.Errorf("--postgres takes HOST:PORT, not %q", f.postgres)
	case f.postgres != "" && f.Engine.NamesDuckLake():
		return errors.New("--postgres needs an Iceberg catalog; of a DuckLake, only the pages are served")
	case f.SQL.Connections < 1 || f.SQL.Statements < 1 || f.SQL.StatementTime <= 0 || f.SQL.IdleTime <= 0:
		return errors.New("--sql-connections, --sql-statements, --sql-timeout and --sql-idle-timeout must be above zero")
	case (f.certificateFile == "") != (f.keyFile == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case (f.OIDC.Issuer == "") != (f.OIDC.ClientID == "") || f.OIDC.Issuer == "" && f.OIDC.Audience != "":
		return errors.New("single sign-on needs both --oidc-issuer and --oidc-client-id")
	case f.TokenLifetime < time.Second:
		return errors.New("--token-lifetime must be a second or more")
	case f.MaintainEvery < 0:
		return errors.New("--maintain-every cannot be negative")
	case f.logFormat != "" && f.logFormat != "json" && f.logFormat != "text":
		return fmt.Errorf("--log-format takes json or text, not %q", f.logFormat)
	}
	return nil
}

func (f *serveFlags) serve(ctx context.Context, std streams) error {
	// A server's own heap is so small that Go would collect it at every commit. These bytes, never touched, make that rare.
	ballast := make([]byte, 32<<20)
	defer runtime.KeepAlive(ballast)
	if err := f.check(ctx); err != nil {
		return err
	}
	var certificate *tls.Certificate
	if f.certificateFile != "" {
		pair, err := tls.LoadX509KeyPair(f.certificateFile, f.keyFile)
		if err != nil {
			return fmt.Errorf("cannot use the certificate %s with the key %s: %w", f.certificateFile, f.keyFile, err)
		}
		certificate, f.Encrypted = &pair, true
	}
	levels := &slog.HandlerOptions{Level: f.logLevel}
	if f.Log = slog.New(slog.NewJSONHandler(std.err, levels)); f.logFormat == "text" || f.logFormat == "" && isTerminal(std.err) {
		f.Log = slog.New(slog.NewTextHandler(std.err, levels))
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	if f.Engine.NamesDuckLake() {
		return f.show(ctx, std, certificate)
	}
	s, err := server.Open(ctx, f.Options)
	if err != nil {
		return std.refuse(err)
	}
	if err := errors.Join(f.listenAndServe(ctx, std, s, certificate), s.Close()); err != nil {
		return std.fail(err)
	}
	return nil
}

// explainTaken names the flag that leads away from a port that is in use.
func explainTaken(err error, flag string) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w; stop the server that has it, or give %s another port", err, flag)
	}
	return err
}

// show serves only the pages, for a catalog that is not Iceberg's.
func (f *serveFlags) show(ctx context.Context, std streams, certificate *tls.Certificate) error {
	s, err := server.OpenShowroom(f.Options)
	if err != nil {
		return std.refuse(err)
	}
	listener, err := s.Listen(ctx, f.listen)
	if err == nil {
		fmt.Fprintf(std.out, "Serving the pages of the DuckLake at %s\n", urlOf(listener, certificate))
		err = s.Serve(ctx, listener, certificate)
	}
	if err := errors.Join(explainTaken(err, "--listen"), s.Close()); err != nil {
		return std.fail(err)
	}
	return nil
}

func urlOf(listener net.Listener, certificate *tls.Certificate) string {
	if certificate != nil {
		return "https://" + listener.Addr().String()
	}
	return "http://" + listener.Addr().String()
}

func (f *serveFlags) listenAndServe(ctx context.Context, std streams, s *server.Server, certificate *tls.Certificate) error {
	listener, err := s.Listen(ctx, f.listen)
	if err != nil {
		return explainTaken(err, "--listen")
	}
	defer listener.Close()
	var sql net.Listener
	if f.postgres != "" {
		if sql, err = s.Listen(ctx, f.postgres); err != nil {
			return explainTaken(err, "--postgres")
		}
	}
	fmt.Fprintf(std.out, "Serving the catalog and its pages at %s\n", urlOf(listener, certificate))
	serving, ctx := errgroup.WithContext(ctx)
	serving.Go(func() error { return s.Serve(ctx, listener, certificate) })
	if sql != nil {
		fmt.Fprintf(std.out, "Serving SQL at postgres://%s/lake\n", sql.Addr())
		serving.Go(func() error {
			return (&postgres.Service{Server: s, Certificate: certificate, Log: f.Log}).Serve(ctx, sql)
		})
	}
	return serving.Wait()
}
