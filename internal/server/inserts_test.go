package server

import (
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
)

func TestConcurrentInsertsAreEachTheirOwnUsers(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		const clients, each = 8, 6
		f.sql("CREATE TABLE t (n INTEGER, who VARCHAR)")
		var writers sync.WaitGroup
		for name, grant := range map[string]string{"writer": "SELECT, MODIFY ON t", "reader": "SELECT ON t"} {
			_, secret := f.newUser(name, grant)
			for client := range clients {
				u := f.signedIn(name, secret)
				writers.Go(func() {
					for n := range each {
						value, want := strconv.Itoa(n), map[string]failure.Kind{"reader": failure.Denied}[name]
						if n == client && want == "" {
							value, want = "'bad'", failure.Invalid
						}
						if got, err := u.try("INSERT INTO t VALUES (" + value + ", '" + name + "')"); want == "" && (err != nil || got != "1") || want != "" && !failure.Is(err, want) {
							f.t.Errorf("%s, with %s: got %q, %v", name, value, got, err)
						}
					}
				})
			}
		}
		writers.Wait()
		f.expectRows("SELECT who, count(*) FROM t GROUP BY who", fmt.Sprint("writer|", clients*each-each))
		f.expectRows(fmt.Sprintf(`SELECT count(*) < %d FROM "t$snapshots"`, clients*each-each), "true")
		f.expectRows("SELECT principal, count(*) FROM eider_audit_log() WHERE action = 'query' GROUP BY ALL ORDER BY ALL", fmt.Sprint("reader|", clients*each), fmt.Sprint("writer|", clients*each))
	})
}
