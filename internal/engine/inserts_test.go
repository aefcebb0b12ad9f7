package engine_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/testenv/scripted"
)

func TestConcurrentInsertsShareCommitsButNoFate(t *testing.T) {
	const clients, each = 12, 8
	l := scripted.New(t)
	l.Must("CREATE TABLE t (client INTEGER NOT NULL, n INTEGER NOT NULL, at_noon TIMESTAMPTZ, word VARCHAR DEFAULT 'none', PRIMARY KEY (client, n))")
	var writers sync.WaitGroup
	var shared atomic.Int64
	for client := range clients {
		s, err := l.Engine.Session(t.Context())
		if err == nil {
			defer s.Close()
			_, err = s.Exec(t.Context(), "SET TimeZone = '"+[]string{"UTC", "Asia/Tokyo"}[client%2]+"'")
		}
		if err != nil {
			t.Fatal(err)
		}
		insert := func(rows string, values ...any) (int64, error) {
			var args []engine.Arg
			for _, value := range values {
				args = append(args, engine.Arg{Value: value})
			}
			result, err := s.Run(t.Context(), "INSERT INTO t VALUES "+rows, args...)
			if err != nil {
				return 0, err
			}
			count, _ := result.RowsAffected()
			return count, nil
		}
		writers.Go(func() {
			for n := range each {
				if count, err := insert("($1, $2, '2026-01-01 12:00:00', $3), ($1, $4, NULL, DEFAULT)", client, n, fmt.Sprint("'); --", client), n+100); count != 2 || err != nil {
					t.Errorf("client %d: got %d, %v", client, count, err)
				}
				if mine := fmt.Sprint("bad", client); n == client%each {
					if _, err := insert("(?, 999, NULL, NULL), (?, ?, NULL, NULL)", client, client, mine); !failure.Is(err, failure.Invalid) || !strings.Contains(err.Error(), "'"+mine+"'") {
						t.Errorf("client %d, with a bad row: %v", client, err)
					}
				}
			}
			if _, err := insert("(-1, -1, NULL, NULL)"); err == nil {
				shared.Add(1)
			} else if !failure.Is(err, failure.Constraint) {
				t.Errorf("client %d, with the key that all want: %v", client, err)
			}
		})
	}
	writers.Wait()
	l.Expect("SELECT count(*), count(*) FILTER (word = chr(39) || '); --' || client AND epoch(at_noon) % 86400 / 3600 = 12 - client % 2 * 9), count(*) FILTER (word = 'none') FROM t",
		fmt.Sprintf("%d | %d | %[2]d", 2*clients*each+1, clients*each))
	l.Expect(fmt.Sprintf(`SELECT count(*) < %d, count(*) = (SELECT count(*) FROM "t$files"), %d FROM "t$snapshots"`, clients*each, shared.Load()), "true | true | 1")
}

func TestAnInsertGoesToItsOwnSessionsTable(t *testing.T) {
	l := scripted.New(t)
	l.Must("CREATE TABLE t (n INTEGER)", "CREATE SCHEMA other", "CREATE TABLE other.t (n INTEGER)")
	var writers sync.WaitGroup
	for n, setUp := range []string{"SELECT 1", "USE other", "USE BRANCH b", "CREATE TEMP TABLE t (n INTEGER)", "BEGIN"} {
		writers.Go(func() {
			s, err := l.Engine.Session(t.Context())
			if err == nil {
				defer s.Close()
				_, err = s.Exec(t.Context(), setUp)
			}
			for i := 0; i < 10 && err == nil; i++ {
				_, err = s.Exec(t.Context(), fmt.Sprintf("INSERT INTO t VALUES (%d)", n))
			}
			if err != nil {
				t.Errorf("after %s: %v", setUp, err)
			}
		})
	}
	writers.Wait()
	l.Expect("SELECT n, count(*) FROM (FROM t UNION ALL SELECT n * 10 FROM other.t UNION ALL SELECT n * 10 FROM t.branch_b WHERE n > 0) GROUP BY n ORDER BY n", "0 | 10\n10 | 10\n20 | 10")
}
