package peers

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/testenv"
)

var (
	bin            string
	buildEider     = sync.OnceValue(func() error { return peer.Build(bin, peer.Eider) })
	buildIcebergGo = sync.OnceValue(func() error { return peer.Build(bin, peer.IcebergGo) })
)

var (
	seeds     = flag.Int("seeds", 0, "play at least this many histories with each engine")
	firstSeed = flag.Int("first-seed", 0, "the seed of the first history")
	alone     = flag.Bool("alone", false, "have the other engine take every turn that it can, to learn whether a fault is its own")
	steps     = flag.Int("steps", testenv.Scale(16, 44), "the length of a history")
)

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "eider-peers-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(bin) }()
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newHost has no keys to any storage.
func newHost(t *testing.T) peer.Host {
	t.Helper()
	testenv.Python(t) // With no peer installed, eider need not be built.
	check(t, buildEider())
	return peer.Host{Bin: bin, Home: t.TempDir()}
}

// client is a running engine or library.
type client struct {
	*peer.Process
	t *testing.T
	// before and after are statements to run around each other one.
	before, after string
}

func started(t *testing.T, start func() (*peer.Process, error)) client {
	t.Helper()
	p, err := start()
	check(t, err)
	t.Cleanup(p.Close)
	return client{Process: p, t: t}
}

// run gives each statement to eider, or each call to a library, and returns the last one's rows, sorted.
func (c client) run(requests ...any) (lines []string) {
	c.t.Helper()
	for _, request := range requests {
		rows, err := c.try(request)
		if err != nil {
			c.t.Fatalf("%v\n%v", request, err)
		}
		lines = rows.Lines()
	}
	return slices.Sorted(slices.Values(lines))
}

func (c client) try(request any) (peer.Rows, error) {
	statement, isSQL := request.(string)
	switch {
	case !isSQL:
		return c.Send(request)
	case c.before == "":
		return c.SQL(statement)
	}
	_, errBefore := c.SQL(c.before)
	rows, err := c.SQL(statement)
	_, errAfter := c.SQL(c.after)
	return rows, errors.Join(errBefore, err, errAfter)
}

func (c client) expect(request any, want ...string) {
	c.t.Helper()
	if got := c.run(request); !slices.Equal(got, want) {
		c.t.Fatalf("%s: %v\n got %q\nwant %q", c.Name(), request, got, want)
	}
}

// refuse expects an error with one of the messages, in any case.
func (c client) refuse(request any, messages ...string) {
	c.t.Helper()
	_, err := c.try(request)
	if err == nil || !slices.ContainsFunc(messages, func(m string) bool { return strings.Contains(strings.ToLower(err.Error()), m) }) {
		c.t.Errorf("%v\ngave %v, want an error with one of %q", request, err, messages)
	}
}

func (c client) newUser(name string, grants ...string) (credential string) {
	c.t.Helper()
	credential, err := c.NewUser(name, grants...)
	check(c.t, err)
	return credential
}
