package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"testing"
)

// Chromium returns the browser that CHROMIUM names, or else the one on PATH.
func Chromium(t testing.TB) string {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		absent(t, "there is no browser: install chromium, or set CHROMIUM: %v", err)
	}
	return program
}
