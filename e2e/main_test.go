package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

var (
	sharedDir   string // holds what is made once for all tests
	builtBinary string
)

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) (err error) {
	if sharedDir, err = os.MkdirTemp("", "eider-e2e-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(sharedDir) }()
	builtBinary = filepath.Join(sharedDir, "eider")
	if output, err := exec.Command("go", "build", "-o", builtBinary, "../cmd/eider").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build eider: %w\n%s", err, output)
	}
	m.Run()
	return nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
