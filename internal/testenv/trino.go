package testenv

import (
	"strings"
	"testing"
)

// Trino returns the address of the Trino server as --engine takes it, up to the catalog.
func Trino(t testing.TB) string {
	t.Helper()
	return "trino://" + Need(t, "TRINO_USER") + "@" + strings.TrimPrefix(Need(t, "TRINO_URL"), "http://")
}
