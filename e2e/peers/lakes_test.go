package peers

import (
	"context"
	"net/url"
	"os"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/testenv"
)

// lake is how a client reaches some tables. It has an empty schema, sales.
type lake struct {
	t          *testing.T
	host       peer.Host
	catalog    string
	warehouse  string
	credential string
	// owner works on the catalog itself, with keys to the storage.
	owner client
}

func (l lake) flags() (flags []string) {
	for _, flag := range [][]string{{"--catalog", l.catalog}, {"--warehouse", l.warehouse}, {"--credential", l.credential}} {
		if flag[1] != "" {
			flags = append(flags, flag...)
		}
	}
	return flags
}

func (l lake) eider(flags ...string) client {
	l.t.Helper()
	return started(l.t, func() (*peer.Process, error) {
		return l.host.Eider(context.Background(), slices.Concat(l.flags(), flags)...)
	})
}

func (l lake) opened() lake {
	l.t.Helper()
	l.owner = l.eider()
	l.owner.run("CREATE SCHEMA sales")
	return l
}

func (l lake) as(credential string) lake {
	l.credential = credential
	return l
}

// expectSound has eider check read every file of a table.
func (l lake) expectSound(table string) {
	l.t.Helper()
	if report, err := l.host.Command(l.t.Context(), peer.Eider, append(l.flags(), "check", table)...).CombinedOutput(); err != nil {
		l.t.Errorf("eider check %s: %v\n%s", table, err, report)
	}
}

func inSQLite(t *testing.T) lake {
	return lake{t: t, host: newHost(t), catalog: "sqlite:" + t.TempDir() + "/catalog.db"}.opened()
}

func onS3(t *testing.T, catalog string) lake {
	s3 := testenv.NewS3(t)
	host := newHost(t).With("AWS_ENDPOINT_URL_S3="+s3.Endpoint, "AWS_ENDPOINT_URL_STS="+s3.Endpoint, "AWS_REGION="+s3.Region,
		"AWS_ACCESS_KEY_ID="+s3.AccessKey, "AWS_SECRET_ACCESS_KEY="+s3.SecretKey)
	return lake{t: t, host: host, catalog: catalog, warehouse: s3.URL()}
}

// inPostgres starts from the JDBC catalog's tables in one of their two versions, and checks that it stays that version.
func inPostgres(version int) func(*testing.T) lake {
	return func(t *testing.T) lake {
		database := testenv.Postgres(t)
		ctx := context.Background()
		conn, err := pgx.Connect(ctx, database)
		check(t, err)
		_, err = conn.Exec(ctx, `CREATE TABLE iceberg_tables (catalog_name varchar(255), table_namespace varchar(255), table_name varchar(255),
				metadata_location varchar(1000), previous_metadata_location varchar(1000), `+[]string{"", "iceberg_type varchar(5),"}[version]+`
				PRIMARY KEY (catalog_name, table_namespace, table_name));
			CREATE TABLE iceberg_namespace_properties (catalog_name varchar(255), namespace varchar(255), property_key varchar(255),
				property_value varchar(1000), PRIMARY KEY (catalog_name, namespace, property_key))`)
		check(t, err)
		t.Cleanup(func() {
			defer conn.Close(ctx)
			var columns int
			check(t, conn.QueryRow(ctx, "SELECT count(*) FROM information_schema.columns WHERE table_name = 'iceberg_tables'").Scan(&columns))
			if columns != 5+version {
				t.Errorf("iceberg_tables has ended with %d columns", columns)
			}
		})
		address, err := url.Parse(database)
		check(t, err)
		password, _ := address.User.Password()
		l := onS3(t, database)
		l.host = l.host.With("PGPASSWORD=" + password)
		return l.opened()
	}
}

// served returns the way in through a server, for a client that has no keys to the storage.
func (l lake) served(flags ...string) lake {
	t := l.t
	t.Helper()
	server, err := l.host.Serve(context.Background(), slices.Concat(l.flags(), flags)...)
	check(t, err)
	t.Cleanup(func() {
		if server.Kill(); t.Failed() {
			log, _ := os.ReadFile(server.Log)
			t.Logf("the server's log ends:\n%s", log[max(0, len(log)-3000):])
		}
	})
	return lake{t: t, host: newHost(t), catalog: server.URL, owner: l.owner}
}

func servedFromDisk(t *testing.T) lake { return inSQLite(t).served() }

// servedWithUsers is PostgreSQL and S3 behind a server that wants OAuth2 and vends keys. The user is ana.
func servedWithUsers(t *testing.T) lake {
	l := onS3(t, testenv.Postgres(t)).opened()
	return l.served("--role-arn", "arn:aws:iam::123456789012:role/tables").as(l.owner.newUser("ana", "ALL ON SCHEMA sales"))
}

// beside runs a subtest in the lake, with a new eider and an engine that is running already.
func (l lake) beside(other client, name string, test func(l lake, eider, other client)) {
	l.t.Run(name, func(t *testing.T) {
		l.t, other.t = t, t
		test(l, l.eider(), other)
	})
}

func inPostgresOnDisk(t *testing.T) lake {
	return lake{t: t, host: newHost(t), catalog: testenv.Postgres(t), warehouse: t.TempDir()}.opened()
}
