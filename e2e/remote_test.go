package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/testenv"
)

// watchedLake is a lake on S3 that is reached through a proxy.
type watchedLake struct {
	lake
	proxy *testenv.Proxy
}

// newWatchedLake runs setup unwatched, and leaves the cache empty.
func newWatchedLake(t *testing.T, setup string) watchedLake {
	t.Helper()
	s3 := testenv.NewS3(t)
	l := newS3Lake(t, s3)
	l.run(setup)
	proxy := testenv.NewProxy(t, s3)
	return watchedLake{l.reaching(proxy.S3()).withEmptyCache(), proxy}
}

// cold returns the same lake with an empty cache and a proxy that has seen nothing.
func (w watchedLake) cold(t *testing.T) watchedLake {
	w.lake = w.in(t).withEmptyCache()
	w.proxy.Reset()
	w.proxy.SetFaults(nil)
	w.proxy.SetLatency(0)
	return w
}

func isDataFile(r testenv.Request) bool { return strings.HasSuffix(r.Key, ".parquet") }

// fetched returns how many data files were asked about since the last call, and how many of their bytes were sent.
func (w watchedLake) fetched() (files int, bytes int64) {
	keys := map[string]bool{}
	for _, r := range w.proxy.Requests() {
		if isDataFile(r) {
			if keys[r.Key] = true; r.Method == http.MethodGet {
				bytes += r.Bytes
			}
		}
	}
	w.proxy.Reset()
	return len(keys), bytes
}

func (l lake) number(sql string) int64 {
	l.t.Helper()
	n, err := strconv.ParseInt(l.row(sql), 10, 64)
	check(l.t, err)
	return n
}

const (
	selectHashes = "SELECT range AS id, ['a', 'b', 'c'][range % 3 + 1] AS kind, md5(range::VARCHAR) AS x, md5((-range)::VARCHAR) AS y FROM range(480000)"
	// createHashes makes a table of about 17 MB, whose row groups are small and in order of id.
	createHashes = "CREATE TABLE t WITH ('write.parquet.row-group-size' = '20480') AS " + selectHashes + ";"

	// selectHashChecksum gives hashChecksum only if every byte of the large columns is right.
	selectHashChecksum = "SELECT count(*) FILTER (x = md5(id::VARCHAR) AND y = md5((-id)::VARCHAR)), sum(id) FROM t"
	hashChecksum       = "480000|115199760000"
)
