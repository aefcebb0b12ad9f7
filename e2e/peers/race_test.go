package peers

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/testenv"
)

// raceWith has both add to one row, and insert others, at the same time. Just what either was told has committed must be there.
// eider tries again by itself; the other may lose, with an error that has the given words.
func raceWith(eider, other client, table, conflict string) {
	t := eider.t
	t.Helper()
	eider.run("CREATE TABLE " + table + " AS SELECT 0 AS id, 0 AS n")
	statements := [2]string{"UPDATE " + table + " SET n = n + 1 WHERE id = 0", "INSERT INTO " + table + " VALUES (1, 0)"}
	var ours, theirs [2]int
	pace, ended := make(chan time.Duration, 1), make(chan struct{})
	go func() {
		defer close(ended)
		for turn := 0; ; turn++ {
			pause, more := <-pace
			if !more {
				return
			}
			time.Sleep(rand.N(pause))
			if _, err := eider.try(statements[turn/2%2]); err != nil {
				t.Error(err)
			}
			ours[turn/2%2]++
		}
	}()
	took := time.Second
	for turn := range testenv.Scale(8, 24) {
		pace <- took // eider strikes while the other is at work.
		start := time.Now()
		_, err := other.try(statements[turn%2])
		if took = time.Since(start); err == nil {
			theirs[turn%2]++
		} else if !strings.Contains(err.Error(), conflict) {
			t.Error(err)
		}
	}
	close(pace)
	<-ended
	for _, c := range []client{eider, other} {
		c.expect("SELECT sum(n), sum(id) FROM "+table, fmt.Sprint(ours[0]+theirs[0], "|", ours[1]+theirs[1]))
	}
}
