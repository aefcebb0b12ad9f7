package cache

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

const childFolder = "EIDER_TEST_CACHE_CHILD"

var (
	childFooter = Range{19 * mib, mib}
	childChunk  = Range{0, 18 * mib}
)

// playChild holds a scratch folder and an entry, and stops in mid-fetch until it is killed.
func playChild(t *testing.T, dir string) {
	c := New(dir, 100*mib)
	scratch, cleanup, err := c.Scratch()
	check(t, err)
	defer cleanup()
	entry := fetched(t, lease(t, c), "theirs", childFooter)
	check(t, entry.Fetch(t.Context(), &remote{before: func(_ context.Context, r Range) error {
		if r.Offset == 0 {
			for !written(entry, r.end()) {
				time.Sleep(time.Millisecond)
			}
			fmt.Println(scratch)
			_, _ = io.Copy(io.Discard, os.Stdin)
		}
		return nil
	}}, remotePath, []Range{childChunk}))
}

func written(entry *Entry, offset int64) bool {
	data, err := os.ReadFile(entry.Path())
	return err == nil && data[offset] != 0
}

// startChild runs the calling test again in another process, where it plays the child.
func startChild(t *testing.T) (dir, scratch string, kill func()) {
	if dir := os.Getenv(childFolder); dir != "" {
		playChild(t, dir)
		t.Fatal("the child was not killed")
	}
	dir = t.TempDir()
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childFolder+"="+dir)
	_, err := child.StdinPipe()
	check(t, err)
	output, err := child.StdoutPipe()
	check(t, err)
	check(t, child.Start())
	kill = sync.OnceFunc(func() {
		_ = child.Process.Kill()
		_ = child.Wait()
	})
	t.Cleanup(kill)
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil || !strings.HasPrefix(line, dir) {
		t.Fatalf("the child said %q: %v", line, err)
	}
	return dir, strings.TrimSpace(line), kill
}

func TestPinsHoldAcrossProcessesUntilDeath(t *testing.T) {
	dir, _, kill := startChild(t)
	c := New(dir, 2*mib)
	use(t, c, "ours", mib)
	if !holds(c, "theirs") {
		t.Fatal("evicted what a live process pins")
	}
	kill()
	fetched(t, lease(t, c), "ours", Range{0, mib})
	wantWithinLimit(t, c)
}

func TestKillInMidFetch(t *testing.T) {
	dir, _, kill := startChild(t)
	kill()
	entry, err := lease(t, New(dir, 100*mib)).Lookup("theirs")
	check(t, err)
	inside := Range{10 * mib, 100}
	if got := entry.Missing([]Range{childFooter, childChunk, inside}); len(got) != 2 || got[0] != childChunk {
		t.Errorf("%v are missing", got)
	}
	data, err := os.ReadFile(entry.Path())
	check(t, err)
	if !bytes.Equal(data[:headSize], make([]byte, headSize)) {
		t.Error("an unfinished unit has its first bytes")
	}
	check(t, entry.Fetch(t.Context(), &remote{}, remotePath, []Range{childChunk}))
	wantCopy(t, entry, childFooter, childChunk)
}

func TestScratchIsSweptOnlyAfterDeath(t *testing.T) {
	dir, theirs, kill := startChild(t)
	for _, alive := range []bool{true, false} {
		if !alive {
			kill()
		}
		ours, cleanup, err := New(dir, 0).Scratch()
		check(t, err)
		check(t, os.WriteFile(ours+"/spill", nil, 0o600))
		cleanup()
		if _, err := os.Stat(ours); err == nil {
			t.Error("cleanup left the folder")
		}
		if _, err := os.Stat(theirs); (err == nil) != alive {
			t.Errorf("owner alive %v, but its folder: %v", alive, err)
		}
	}
}
