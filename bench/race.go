package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/bench/peer"
)

// contestant does one work. Only run is timed; rounds count from 0, which warms up.
type contestant struct {
	name          string
	run           func(round int) (peer.Rows, error)
	before, after func()
	// answerless is set if it does only a part of the work, and so has no answer to check.
	answerless bool
}

// result is a contestant's median time, or why it has none.
type result struct {
	name   string
	median time.Duration
	err    error
}

// race lets the contestants take turns, and returns their results by name. The first one's
// answer, which it also returns, must be everyone's. A rival that fails is left out, and the report says so.
func (b *bench) race(label string, contestants ...contestant) (results map[string]result, answer peer.Rows) {
	results = map[string]result{}
	times := map[string][]time.Duration{}
	for round := range b.rounds + 1 {
		answers := make([]peer.Rows, len(contestants))
		for turn := range contestants {
			i := (turn + round) % len(contestants) // Each round another starts.
			c := contestants[i]
			if results[c.name].err != nil {
				continue
			}
			elapsed, err := c.time(round, &answers[i])
			if check(b.ctx.Err()); !slices.Contains(b.rivals, c.name) {
				check(err)
			} else if b.scale >= 1 { // A smaller scale only tries the harness.
				awaitQuiet()
			}
			results[c.name], times[c.name] = result{name: c.name, err: err}, append(times[c.name], elapsed)
		}
		answer = answers[0]
		for i, c := range contestants {
			if !c.answerless && results[c.name].err == nil {
				expectSame(fmt.Sprintf("%s: %s and %s", label, contestants[0].name, c.name), answer, answers[i])
			}
		}
	}
	var line []string
	for _, c := range contestants {
		r := results[c.name]
		if r.err == nil {
			r.median = median(times[c.name][1:])
		}
		results[c.name], line = r, append(line, c.name+" "+r.String())
	}
	fmt.Fprintf(b.log, "%s: %s\n", label, strings.Join(line, ", "))
	return results, answer
}

func (c contestant) time(round int, answer *peer.Rows) (elapsed time.Duration, err error) {
	if c.before != nil {
		c.before()
	}
	if c.after != nil {
		defer c.after()
	}
	start := time.Now()
	*answer, err = c.run(round)
	return time.Since(start), err
}

// afresh returns a contestant that gets a new process for each round, so that it remembers nothing.
func afresh(name string, start func() (*peer.Process, error), run func(*peer.Process) (peer.Rows, error)) contestant {
	var p *peer.Process
	return contestant{
		name:   name,
		before: func() { p = must(start()) },
		run:    func(int) (peer.Rows, error) { return run(p) },
		after:  func() { p.Close() },
	}
}

func median(times []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// expectSame leaves the order of rows aside, since engines break ties as they like.
func expectSame(who string, a, b peer.Rows) {
	if len(a) != len(b) {
		check(fmt.Errorf("%s disagree: %d rows against %d", who, len(a), len(b)))
	}
	a, b = slices.SortedFunc(slices.Values(a), slices.Compare), slices.SortedFunc(slices.Values(b), slices.Compare)
	for i := range a {
		if !slices.EqualFunc(a[i], b[i], sameValue) {
			check(fmt.Errorf("%s disagree: %q against %q", who, a[i], b[i]))
		}
	}
}

// sameValue allows for sums of doubles in another order, and for Trino, which rounds a quotient of decimals.
func sameValue(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	if errX != nil || errY != nil {
		return a == b
	}
	_, fractionA, _ := strings.Cut(a, ".")
	_, fractionB, _ := strings.Cut(b, ".")
	digits := max(2, min(len(fractionA), len(fractionB)))
	drift := 1e-12
	if digits > 9 { // They are doubles, and Spark adds millions of those up without compensation.
		drift = 1e-10
	}
	return math.Abs(x-y) <= max(drift*math.Abs(x), 0.51*math.Pow10(-digits))
}
