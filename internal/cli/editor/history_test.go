package editor

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func holdsPassword(entry string) bool { return strings.Contains(entry, "password") }

func remember(t *testing.T, h *history, entries ...string) {
	t.Helper()
	for _, entry := range entries {
		if _, err := h.Write(entry); err != nil {
			t.Fatal(err)
		}
	}
}

func TestHistoryIsSharedPrivateAndFreeOfSecrets(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	first, second := openHistory(holdsPassword, io.Discard), openHistory(holdsPassword, io.Discard)
	remember(t, first, "SELECT\n  '\\n';", "SET password = 'x';")
	remember(t, second, "SELECT 2;")

	want := []string{"SELECT\n  '\\n';", "SELECT 2;"}
	if got := openHistory(holdsPassword, io.Discard).entries; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if info, err := os.Stat(first.path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestHistoryDropsTheOldest(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	h := openHistory(holdsPassword, io.Discard)
	for i := range 2 * historyLength {
		remember(t, h, strconv.Itoa(i))
	}
	if got := openHistory(holdsPassword, io.Discard).entries; !slices.Equal(got, h.entries[historyLength:]) {
		t.Errorf("kept %d entries, from %s", len(got), got[0])
	}
	if data, _ := os.ReadFile(h.path); strings.Count(string(data), "\n") != historyLength {
		t.Error("the file was not cut back")
	}
}

func TestHistoryWorksWithoutItsFile(t *testing.T) {
	notAFolder := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(notAFolder, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("XDG_STATE_HOME", notAFolder)
	var warnings strings.Builder
	h := openHistory(holdsPassword, &warnings)
	remember(t, h, "a", "b")
	if h.Len() != 2 || strings.Count(warnings.String(), "Warning") != 1 {
		t.Errorf("%d entries; warnings: %s", h.Len(), &warnings)
	}
}
