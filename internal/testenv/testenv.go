// Package testenv gives tests the servers and files that live outside the
// repository. Only tests import it.
//
// A test that needs something absent is skipped, saying why, unless
// EIDER_TEST_STRICT=1 makes that a failure. Importing the package cuts the
// process off from the user's AWS account and from the instance metadata service.
package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// startDir is the tested package's folder, whatever a test changes to later.
var startDir, _ = os.Getwd()

func init() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); slices.ContainsFunc([]string{"AWS_", "AZURE_", "GOOGLE_", "HADOOP_", "STORAGE_EMULATOR_"}, func(cloud string) bool {
			return strings.HasPrefix(name, cloud)
		}) {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	// A chain of credentials ends at these, before it asks any service.
	_ = os.Setenv("GOOGLE_APPLICATION_CREDENTIALS", os.DevNull)
	_ = os.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
	_ = os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	_ = os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
}

// Need returns the value of an environment variable that the test cannot do without.
func Need(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		absent(t, "%s is not set: start the peers and export their settings", variable)
	}
	return value
}

// Python returns the interpreter that has pyiceberg.
func Python(t testing.TB) string {
	t.Helper()
	return Need(t, "PEERS_PYTHON")
}

// Shared returns the path of the folder named shared beside the repository.
func Shared(t testing.TB) string {
	t.Helper()
	root := startDir
	for !exists(filepath.Join(root, "go.mod")) && root != filepath.Dir(root) {
		root = filepath.Dir(root)
	}
	shared := filepath.Join(filepath.Dir(root), "shared")
	if !exists(shared) {
		absent(t, "there is no folder %s", shared)
	}
	return shared
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func absent(t testing.TB, format string, args ...any) {
	t.Helper()
	reason := fmt.Sprintf(format, args...)
	if os.Getenv("EIDER_TEST_STRICT") == "1" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
