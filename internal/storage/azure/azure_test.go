package azure_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/routing"
	. "github.com/eider-lake/eider/internal/storage/storagetest"
	"github.com/eider-lake/eider/internal/testenv"
)

func withKey(t *testing.T, a testenv.Azure) *routing.Router {
	return WithSecret(t, "azure", "", map[string]string{"connection_string": a.ConnectionString()})
}

func TestConformance(t *testing.T) {
	Conformance(t, func(t *testing.T) (storage.Store, string) {
		a := testenv.NewAzure(t)
		return withKey(t, a), a.URL() + "/root"
	})
}

func TestConformanceDespiteFaults(t *testing.T) {
	Conformance(t, func(t *testing.T) (storage.Store, string) {
		a := testenv.NewAzure(t)
		a.Endpoint = Flaky(t, a.Endpoint)
		return withKey(t, a), "az://" + a.Container + "/root"
	})
}

func TestEverySpellingIsOneFile(t *testing.T) {
	a := testenv.NewAzure(t)
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", a.ConnectionString())
	r, blob := routing.New(), a.Account+".blob.core.windows.net"
	a.MarkFolder(t, "d")
	Check(t, r.Write(t.Context(), a.URL()+"/d/f", []byte("rows")))
	for _, root := range []string{"az://" + a.Container, "azure://" + blob + "/" + a.Container, "wasbs://" + a.Container + "@" + blob, "abfs://" + a.Container} {
		WantContent(t, r, root+"/d/f", []byte("rows"))
		if got := Listed(t, r, root); !slices.Equal(got, []string{root + "/d/f"}) || r.Identity(got[0]) != r.Identity(a.URL()+"/d/f") {
			t.Errorf("%s has %q", root, got)
		}
	}
	_, err := r.Stat(t.Context(), a.URL()+"/d")
	WantError(t, err, failure.NotFound, "is a folder")
}

func TestRefusals(t *testing.T) {
	a := testenv.NewAzure(t)
	path, wrong := a.URL()+"/f", a
	wrong.Key = "hush"
	WantError(t, withKey(t, wrong).Write(t.Context(), path, nil), failure.Denied, path, "check the key")
	WantError(t, ListError(t, withKey(t, a), "az://absent/d"), failure.NotFound, "container absent does not exist")
	WantError(t, withKey(t, a).Delete(t.Context(), "az://absent/f"), failure.NotFound, "container absent does not exist")
}

func TestACatalogsTokenIsRenewedWhenItIsRefused(t *testing.T) {
	a, asked := testenv.NewAzure(t), 0
	loan := &storage.Loan{Endpoint: a.Endpoint + "/" + a.Account, Token: func(_ context.Context, refused string) (string, error) {
		asked++
		return a.Signature(t, refused != "" && asked < 3, time.Now().Add(time.Hour)), nil
	}}
	r, path := routing.New().Granted([]routing.Grant{{Loan: func(string) *storage.Loan { return loan }}}), a.URL()+"/f"
	Check(t, r.Write(t.Context(), path, []byte("rows")))
	WantContent(t, r, path, []byte("rows"))
	WantError(t, r.Delete(t.Context(), path), failure.Denied, "the access that the catalog gave")
}

// Azurite takes a token only by HTTPS, and has short pages only when asked. So this server is a mock.
func TestATokenAndPages(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer hush" {
			w.WriteHeader(http.StatusForbidden)
		}
		page := map[string][2]string{"": {"<Blob><Name>d/a</Name><Properties/></Blob>", "second"}, "second": {"", "third"}, "third": {"<Blob><Name>d/b</Name><Properties/></Blob>"}}[r.FormValue("marker")]
		fmt.Fprintf(w, "<EnumerationResults><Blobs>%s</Blobs><NextMarker>%s</NextMarker></EnumerationResults>", page[0], page[1])
	}))
	t.Cleanup(server.Close)
	r := WithSecret(t, "azure", "access_token", map[string]string{"access_token": "hush", "account_name": "one", "endpoint": server.URL})
	Set(t, r, "ca_cert_file", LocalFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	if got := Listed(t, r, "az://c/d"); strings.Join(got, " ") != "az://c/d/a az://c/d/b" {
		t.Errorf("got %q", got)
	}
	if shown := fmt.Sprint(r.Secrets()); strings.Contains(shown, "hush") {
		t.Errorf("the secrets show as %s", shown)
	}
}

func TestNothingIsSentWithoutAnAccountAndAnIdentity(t *testing.T) {
	for path, cause := range map[string]string{
		"az://c/f": "no storage account is named", "abfss://c@one.dfs.example.invalid/f": "no host of Azure's", "abfss://@one.dfs.core.windows.net/f": "must name a container",
	} {
		WantError(t, routing.New().Delete(t.Context(), path), failure.Invalid, cause)
	}
	WantError(t, WithSecret(t, "azure", "", map[string]string{"connection_string": "hush"}).Delete(t.Context(), "az://c/f"), failure.Invalid, "connection string is malformed")
	local := map[string]string{"account_name": "one", "endpoint": "https://127.0.0.1:1", "chain": "env"}
	WantError(t, WithSecret(t, "azure", "credential_chain", local).Delete(t.Context(), "az://c/f"), failure.Denied, "no Azure credentials work", "AZURE_TENANT_ID")
	WantError(t, routing.New().AddSecret(routing.Secret{Type: "azure", Options: map[string]string{"client_secret": "hush"}}, false), failure.Invalid, "no option client_secret; it takes connection_string, account_name and endpoint")
}

func TestEachAccountGetsItsOwnSecret(t *testing.T) {
	r := routing.New()
	for i, account := range []string{"one", "two"} {
		text := fmt.Sprintf("AccountName=%s;AccountKey=hush;BlobEndpoint=http://127.0.0.1:%d/%[1]s", account, i+1)
		Check(t, r.AddSecret(routing.Secret{Name: account, Type: "azure", Options: map[string]string{"connection_string": text}}, false))
	}
	if got := r.Identity("abfss://c@two.dfs.core.windows.net/f"); got != "az://127.0.0.1:2/two/c/f" {
		t.Errorf("got %s", got)
	}
}
