package rest

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/testenv"
	"github.com/eider-lake/eider/internal/testenv/openapi"
	"github.com/eider-lake/eider/internal/testenv/standin"
)

func vending(t *testing.T, without ...string) standin.RESTOptions {
	return standin.RESTOptions{S3: new(testenv.NewS3(t)), KeyLife: time.Hour, Without: without}
}

// use writes a file of the table and reads it back.
func use(t *testing.T, table *catalog.Table) error {
	file := storage.Join(table.Metadata.Location, "data/a b+c=%2F.parquet")
	if err := table.Store.Write(t.Context(), file, []byte("rows")); err != nil {
		return err
	}
	got, err := table.Store.ReadAt(t.Context(), file, 1, 2)
	if err == nil && string(got) != "ow" {
		t.Errorf("read %q", got)
	}
	return err
}

func TestVendedKeysAreRenewedInTime(t *testing.T) {
	for renewal, without := range map[string][]string{"loadCredentials": nil, "loadTable": {"loadCredentials"}} {
		t.Run(renewal, func(t *testing.T) {
			server, c := withOrders(t, vending(t, without...), Config{})
			table := load(t, c)
			check(t, use(t, table))
			wantOperations(t, server, "loadTable")
			server.Advance(2 * time.Hour)
			check(t, use(t, table))
			check(t, use(t, table))
			wantOperations(t, server, renewal)
			if got := server.Gate.Operations(); len(got) != 6 {
				t.Errorf("an expired key was tried: %v", got)
			}
		})
	}
}

func TestVendedKeysThatEndEarlyAreRenewed(t *testing.T) {
	server, c := withOrders(t, vending(t), Config{})
	c.now = time.Now
	table := load(t, c)
	server.Advance(2 * time.Hour)
	check(t, use(t, table))
	wantOperations(t, server, "loadTable", "loadCredentials")

	server.Advance(2 * time.Hour)
	server.Always(answer(403), "loadCredentials")
	wantError(t, use(t, table), failure.Denied, "keys need renewing")
	server.Always(nil, "loadCredentials")
	server.Gate.Always(reading(403, "<Error><Code>AccessDenied</Code></Error>"), "PUT")
	wantError(t, use(t, table), failure.Denied, "403 AccessDenied to the access that the catalog gave")
}

func TestAStagedTablesKeysAreRenewed(t *testing.T) {
	server, c := withOrders(t, vending(t), Config{})
	table, _, err := c.Create(t.Context(), catalog.Ident{Namespace: "sales", Name: "new"}, draftOfTable())
	check(t, err)
	server.Advance(2 * time.Hour)
	check(t, use(t, table))
	wantOperations(t, server, "createTable", "createTable")
}

func TestWithoutDelegationTheUsersKeysAreUsed(t *testing.T) {
	options := vending(t)
	server, c := withOrders(t, options, Config{NoDelegation: true, Router: standin.Reaching(t, *options.S3)})
	check(t, use(t, load(t, c)))
	if asked := server.Requests()[0].Header.Get(wire.DelegationHeader); asked != "" || len(server.Gate.Requests()) > 0 {
		t.Errorf("it asked for %q, or went through the gate", asked)
	}
}

func TestTheServersStorageSettings(t *testing.T) {
	s3 := testenv.NewS3(t)
	ours, theirs := testenv.NewProxy(t, s3), testenv.NewProxy(t, s3)
	said := iceberg.Properties{"s3.endpoint": theirs.S3().Endpoint}
	for _, test := range []struct {
		config wire.Config
		own    string
		want   *testenv.Proxy
	}{{wire.Config{Defaults: said}, "", theirs}, {wire.Config{Defaults: said}, ours.S3().Endpoint, ours}, {wire.Config{Overrides: said}, ours.S3().Endpoint, theirs}} {
		router := quickRouter(t, "s3_endpoint", test.own, "s3_access_key_id", s3.AccessKey, "s3_secret_access_key", s3.SecretKey)
		_, c := withOrders(t, standin.RESTOptions{S3: &s3, Config: test.config}, Config{Router: router})
		table := load(t, c)
		if identity := table.Store.Identity("s3://b/k"); !strings.Contains(identity, strings.TrimPrefix(test.want.S3().Endpoint, "http://")) {
			t.Fatalf("%+v and %q lead to %s", test.config, test.own, identity)
		}
		check(t, use(t, table))
	}
}

// The S3 server itself checks these signatures.
func TestRemoteSigning(t *testing.T) {
	server, c := withOrders(t, standin.RESTOptions{S3: new(testenv.NewS3(t)), Signs: true}, Config{})
	table := load(t, c)
	check(t, use(t, table))
	check(t, use(t, table))
	requests := server.Requests()
	if len(requests) != 4 {
		t.Errorf("got %d requests, want a load, two writes and one read", len(requests))
	}

	large, content := storage.Join(table.Metadata.Location, "large"), bytes.Repeat([]byte("in parts "), 2<<20)
	check(t, table.Store.Write(t.Context(), large, content))
	if got, err := server.Store.Read(t.Context(), large, 1<<30); err != nil || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes and the error %v", len(got), err)
	}
	check(t, table.Store.Delete(t.Context(), large))
	wantError(t, table.Store.Write(t.Context(), table.Metadata.Location+"-other/x", nil), failure.Denied, "not a file of the table")

	check(t, openapi.Load(t).CheckRequest(requests[1].Method, requests[1].URL.EscapedPath(), requests[1].Body))
}

func TestWhereTheSignerIs(t *testing.T) {
	server, c := withOrders(t, standin.RESTOptions{}, Config{})
	for want, said := range map[string]iceberg.Properties{
		server.URL + "/v1/namespaces/sales/tables/orders/sign": nil,
		server.URL + "/own/path":                               {"signer.endpoint": "/own/path"},
		"https://signer.example/x":                             {"signer.uri": "https://signer.example/", "signer.endpoint": "x"},
		"https://signer.example/whole":                         {"signer.uri": "https://other.example", "signer.endpoint": "https://signer.example/whole"},
		"https://signer.example/v1/aws/s3/sign":                {"s3.signer.uri": "https://signer.example"},
	} {
		if got, err := c.newSigner(orders, said, nil); err != nil || got.url != want {
			t.Errorf("%v gave %s and the error %v", said, got.url, err)
		}
	}
}

func TestTheReplyIsShownWithoutSecrets(t *testing.T) {
	_, c := withOrders(t, vending(t), Config{})
	reply := load(t, c).Reply
	text := fmt.Sprint(*reply)
	leaks := slices.ContainsFunc([]string{"VENDED", "useless"}, func(secret string) bool { return strings.Contains(text, secret) })
	if leaks || reply.Config["client.region"] != standin.Region || len(reply.Credentials) != 2 {
		t.Errorf("got %s", text)
	}
}

func TestTokensForAzureAndGoogleAreUsedAndRenewed(t *testing.T) {
	var tokens []string
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tokens = append(tokens, r.FormValue("sig")+strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	}))
	t.Cleanup(service.Close)
	for location, vend := range map[string]func(token, expiry string) iceberg.Properties{
		"gs://b/t": func(token, expiry string) iceberg.Properties {
			return iceberg.Properties{"gcs.oauth2.token": token, "gcs.oauth2.token-expires-at": expiry, "gcs.service.host": service.URL}
		},
		"abfss://c@one.dfs.core.windows.net/t": func(token, expiry string) iceberg.Properties {
			return iceberg.Properties{
				"adls.sas-token.one.dfs.core.windows.net": "sig=" + token, "adls.sas-token-expires-at-ms.one.dfs.core.windows.net": expiry,
				"adls.sas-token.two": "sig=other", "adls.connection-string.one": service.URL,
			}
		},
	} {
		server, c := withOrders(t, standin.RESTOptions{}, Config{})
		reply := func(token string) *tableResult {
			result := new(tableResult)
			result.Credentials = []wire.StorageCredential{{Prefix: location, Config: vend(token, fmt.Sprint(c.now().Add(time.Hour).UnixMilli()))}}
			return result
		}
		store, err := c.storeFor(orders, location, reply("first"), func(context.Context) (*tableResult, error) { return reply("second"), nil })
		check(t, err)
		tokens = nil
		for range 2 {
			_, err := store.Read(t.Context(), location+"/f", 1)
			check(t, err)
			server.Advance(2 * time.Hour)
		}
		if !slices.Equal(tokens, []string{"first", "second"}) {
			t.Errorf("%s was sent %q", location, tokens)
		}
	}
}
