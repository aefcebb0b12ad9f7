package delta

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/storage/local"
)

func TestALogThatLosesItsStartAfterAReadHasNoHistory(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	source := foreign.Source{Folder: t.TempDir(), Store: local.Store{}, Memory: new(foreign.Memory)}
	commit := func(version int) string {
		return filepath.Join(source.Folder, logFolder, fmt.Sprintf("%020d.json", version))
	}
	for version, actions := range []string{`{"protocol": {"minReaderVersion": 1}} {"metaData": {}}`, `{"commitInfo": {}}`} {
		check(source.Store.Write(t.Context(), commit(version), []byte(actions)))
	}
	l, err := open(t.Context(), source)
	check(err)
	_, err = l.History(t.Context())
	check(err)

	check(os.Remove(commit(0)))
	l, err = open(t.Context(), source)
	check(err)
	if _, err := l.History(t.Context()); !failure.Is(err, failure.Corrupt) {
		t.Errorf("its history gave %v", err)
	}
	if _, err := l.CommitAt(t.Context(), time.Now()); !failure.Is(err, failure.Corrupt) {
		t.Errorf("finding a commit by its time gave %v", err)
	}
}
