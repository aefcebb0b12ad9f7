package e2e

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"
)

var (
	tpchMutex     sync.Mutex
	tpchGenerated bool
)

// tpch returns the quoted path of a Parquet file with orders or lineitem at scale factor 1.
func tpch(t *testing.T, table string) string {
	t.Helper()
	path := func(table string) string { return quote(filepath.Join(sharedDir, table+".parquet")) }
	tpchMutex.Lock()
	defer tpchMutex.Unlock()
	if !tpchGenerated {
		newLake(t).run(fmt.Sprintf("CALL dbgen(sf = 1); COPY orders TO %s; COPY lineitem TO %s", path("orders"), path("lineitem")))
		tpchGenerated = true
	}
	return path(table)
}
