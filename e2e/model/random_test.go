package model

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

var seeds = flag.Int("seeds", 0, "how many seeds each random test runs, instead of its own number")

func eachSeed(t *testing.T, usual int, run func(t *testing.T, seed int, r random)) {
	for seed := range max(usual, *seeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			run(t, seed, random{rand.New(rand.NewPCG(uint64(seed), 0))})
		})
	}
}

type random struct{ *rand.Rand }

func pick[T any](r random, choices ...T) T { return choices[r.IntN(len(choices))] }

func (r random) oneIn(n int) bool { return r.IntN(n) == 0 }

// repeated joins n generated texts with commas.
func repeated(n int, generate func() string) string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = generate()
	}
	return strings.Join(texts, ", ")
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
