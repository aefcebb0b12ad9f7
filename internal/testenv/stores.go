package testenv

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
)

// Azure is a new container in Azurite, the emulator that BLOB_ENDPOINT names.
type Azure struct{ Endpoint, Account, Key, Container string }

// NewAzure makes one.
func NewAzure(t testing.TB) Azure {
	t.Helper()
	FullOnly(t)
	a := Azure{Need(t, "BLOB_ENDPOINT"), Need(t, "BLOB_ACCOUNT"), Need(t, "BLOB_KEY"), "test-" + strings.ToLower(rand.Text())}
	if _, err := a.client(t).Create(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = a.client(t).Delete(context.Background(), nil) }) // It only frees the emulator's memory.
	return a
}

func (a Azure) client(t testing.TB) *container.Client {
	client, err := container.NewClientFromConnectionString(a.ConnectionString(), a.Container, nil)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// ConnectionString has the account's key.
func (a Azure) ConnectionString() string {
	return "DefaultEndpointsProtocol=http;AccountName=" + a.Account + ";AccountKey=" + a.Key + ";BlobEndpoint=" + a.Endpoint + "/" + a.Account
}

// URL is the container as Spark spells it.
func (a Azure) URL() string {
	return "abfss://" + a.Container + "@" + a.Account + ".dfs.core.windows.net"
}

// Signature is a SAS token for the container.
func (a Azure) Signature(t testing.TB, writes bool, until time.Time) string {
	address, err := a.client(t).GetSASURL(sas.ContainerPermissions{Read: true, List: true, Write: writes, Create: writes, Delete: writes}, until, nil)
	if err != nil {
		t.Fatal(err)
	}
	_, token, _ := strings.Cut(address, "?")
	return token
}

// MarkFolder leaves what stands for a folder in Data Lake Storage, which Azurite lacks.
func (a Azure) MarkFolder(t testing.TB, name string) {
	if _, err := a.client(t).NewBlockBlobClient(name).UploadBuffer(t.Context(), nil, &blockblob.UploadBufferOptions{Metadata: map[string]*string{"hdi_isfolder": new("true")}}); err != nil {
		t.Fatal(err)
	}
}

// NewGCS returns the address of the emulator that GCS_ENDPOINT names, and a new folder there.
func NewGCS(t testing.TB) (endpoint, folder string) {
	t.Helper()
	FullOnly(t)
	return Need(t, "GCS_ENDPOINT"), "gs://lake/" + rand.Text()
}

// NewHDFS returns a new folder in the cluster that HDFS_NAME_NODE names. Only the user HDFS_USER can write there.
func NewHDFS(t testing.TB) (folder, user string) {
	t.Helper()
	FullOnly(t)
	return "hdfs://" + Need(t, "HDFS_NAME_NODE") + "/" + rand.Text(), Need(t, "HDFS_USER")
}
