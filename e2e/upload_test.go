package e2e

import (
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/testenv"
)

const createInPieces = "CREATE TABLE t (id BIGINT NOT NULL, kind VARCHAR, x VARCHAR, y VARCHAR) WITH ('write.target-file-size-bytes' = '1500000', 'write.parquet.row-group-size' = '10240');"

func TestFilesAreUploadedWhileOthersAreWritten(t *testing.T) {
	t.Parallel()
	w := newWatchedLake(t, createInPieces)
	var mutex sync.Mutex
	mostStaged := 0
	w.proxy.SetFaults(func(r testenv.Request) (none testenv.Fault) {
		if r.Method == http.MethodPut && isDataFile(r) {
			time.Sleep(100 * time.Millisecond) // The writer gets as far ahead as it may.
			mutex.Lock()
			defer mutex.Unlock()
			mostStaged = max(mostStaged, stagedIn(w.cache))
		}
		return none
	})
	w.run("INSERT INTO t " + selectHashes)
	if files := len(w.files("t")); files < 8 || mostStaged < 2 || mostStaged > 3 {
		t.Errorf("%d of %d files were staged at once", mostStaged, files)
	}
	w.cold(t).expect(selectHashChecksum, hashChecksum)
}

func stagedIn(cache string) (files int) {
	_ = filepath.WalkDir(cache, func(path string, _ fs.DirEntry, _ error) error { // Files go while it looks.
		if strings.HasSuffix(path, ".parquet") {
			files++
		}
		return nil
	})
	return files
}

func TestAFailedWriteLeavesNoUpload(t *testing.T) {
	t.Parallel()
	w := newWatchedLake(t, createInPieces)
	p := w.start("INSERT INTO t SELECT nullif(id, 479999), kind, x, y FROM (" + selectHashes + ")")
	if p.wait(); !strings.Contains(p.String(), "NOT NULL constraint failed") {
		t.Fatal(p)
	}
	stored := map[string]bool{}
	for _, r := range w.proxy.Requests() {
		if isDataFile(r) {
			stored[r.Key] = r.Method == http.MethodPut
		}
	}
	if len(stored) < 4 {
		t.Errorf("only %d files were uploaded before the failure", len(stored))
	}
	for key, stays := range stored {
		if stays {
			t.Errorf("%s was not deleted", key)
		}
	}
}
