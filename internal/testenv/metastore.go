package testenv

import (
	"bufio"
	"bytes"
	_ "embed" // for the server's source
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed Metastore.java
var metastoreSource []byte

// Metastore starts the Hive metastore that lies among pyspark's jars, and returns its thrift:// URI. It ends with the test.
// It holds one table, default.legacy, which is not Iceberg's.
func Metastore(t testing.TB) string {
	t.Helper()
	FullOnly(t)
	python, folder := Need(t, "PEERS_SPARK"), t.TempDir()
	found, err := exec.Command(python, "-c", "import importlib.util as u; print(u.find_spec('pyspark').submodule_search_locations[0])").Output()
	if err = errors.Join(err, os.WriteFile(filepath.Join(folder, "Metastore.java"), metastoreSource, 0o600)); err != nil {
		t.Fatalf("prepare the metastore: %v", err)
	}
	server := exec.Command("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", filepath.Join(strings.TrimSpace(string(found)), "jars", "*"),
		"-Ddatanucleus.connectionPoolingType=HikariCP", // With the default pool, a lock drops the connection.
		"-Ddatanucleus.schema.autoCreateAll=true", "-Dhive.metastore.schema.verification=false", "-Dderby.system.durability=test",
		"-Dhive.metastore.disallow.incompatible.col.type.changes=false", "-Dhive.metastore.warehouse.dir=file://"+filepath.Join(folder, "warehouse"),
		"Metastore.java")
	var log bytes.Buffer
	server.Dir, server.Stderr = folder, &log
	input, errInput := server.StdinPipe()
	output, errOutput := server.StdoutPipe()
	if err := errors.Join(errInput, errOutput, server.Start()); err != nil {
		t.Fatalf("start the metastore: %v", err)
	}
	t.Cleanup(func() {
		input.Close()
		if err := server.Wait(); err != nil {
			t.Errorf("the metastore: %v\n%s", err, log.Bytes()[max(0, log.Len()-3000):])
		}
	})
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if uri := lines.Text(); strings.HasPrefix(uri, "thrift://") {
			go func() {
				for lines.Scan() { // A full pipe would stall the server.
				}
			}()
			return uri
		}
	}
	t.Fatal("the metastore did not start")
	return ""
}
