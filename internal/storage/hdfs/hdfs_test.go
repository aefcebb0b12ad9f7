package hdfs_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/routing"
	. "github.com/eider-lake/eider/internal/storage/storagetest"
	"github.com/eider-lake/eider/internal/testenv"
)

func open(t *testing.T) (storage.Store, string) {
	folder, user := testenv.NewHDFS(t)
	t.Setenv("HADOOP_USER_NAME", user)
	r := routing.New()
	Set(t, r, "http_retry_wait_ms", "1")
	return r, folder
}

func TestConformance(t *testing.T) { Conformance(t, open) }

// flaky passes connections on to a name node, and ends each in the middle of a reply, after ever more of them.
func flaky(t *testing.T, nameNode string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	t.Cleanup(func() { listener.Close() })
	var budget atomic.Int64
	budget.Store(200)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				defer client.Close()
				if server, err := net.Dial("tcp", nameNode); err == nil {
					defer server.Close()
					go io.Copy(server, client) //nolint:errcheck // It ends with the connection.
					_, _ = io.CopyN(client, server, budget.Add(budget.Load()))
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func TestConformanceDespiteFaults(t *testing.T) {
	Conformance(t, func(t *testing.T) (storage.Store, string) {
		store, folder := open(t)
		nameNode, place := storage.SplitService(folder)
		return store, "hdfs://" + flaky(t, nameNode) + place
	})
}

func TestHadoopsConfigurationNamesTheCluster(t *testing.T) {
	store, folder := open(t)
	Check(t, store.Write(t.Context(), folder+"/f", []byte("rows")))
	nameNode, place := storage.SplitService(folder)
	var site strings.Builder
	for name, value := range map[string]string{
		"fs.defaultFS": "hdfs://main", "dfs.ha.namenodes.main": "down, up", "dfs.namenode.rpc-address.main.down": "127.0.0.1:1", "dfs.namenode.rpc-address.main.up": nameNode,
	} {
		fmt.Fprintf(&site, "<property><name>%s</name><value>%s</value></property>", name, value)
	}
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	Check(t, os.WriteFile(filepath.Join(os.Getenv("HADOOP_CONF_DIR"), "core-site.xml"), []byte("<configuration>"+site.String()+"</configuration>"), 0o600))
	for _, root := range []string{"hdfs://main", "hdfs://", "hdfs:"} {
		WantContent(t, routing.New(), root+place+"/f", []byte("rows"))
	}
	t.Setenv("HADOOP_USER_NAME", "visitor")
	WantError(t, routing.New().Write(t.Context(), folder+"/g", nil), failure.Denied, "denied to the user visitor")
	WantError(t, routing.New().Delete(t.Context(), folder+"/f"), failure.Denied, "denied to the user visitor")
}

func TestAClusterThatIsNotThere(t *testing.T) {
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	r := routing.New()
	Set(t, r, "http_retries", "1")
	WantError(t, r.Delete(t.Context(), "hdfs://127.0.0.1:1/f"), failure.IO, "hdfs://127.0.0.1:1/f", "connection refused")
	WantError(t, r.Delete(t.Context(), "hdfs:///f"), failure.Invalid, "no name node")
}
