package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/eider-lake/eider/bench/peer"
)

// The contestants.
const (
	eider     = "eider"
	duckDB    = "bare DuckDB"
	pyiceberg = "pyiceberg"
	icebergGo = "iceberg-go"
	trino     = "trino"
)

// bench is one run of the command. Its methods stop a work by check, as a test's do by Fatal.
type bench struct {
	options
	ctx    context.Context
	log    io.Writer
	report report

	built   map[string]bool
	started map[string]string // the settings of the peers that this run has started

	// These last for one work.
	host     peer.Host
	cleanups []func()
}

type stopped struct{ error }

func check(err error) {
	if err != nil {
		panic(stopped{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// catch returns the error with which f stopped.
func catch(f func()) (err error) {
	defer func() {
		if r := recover(); r != nil {
			s, expected := r.(stopped)
			if !expected {
				panic(r)
			}
			err = s.error
		}
	}()
	f()
	return nil
}

func (b *bench) do(w work) error {
	fmt.Fprintf(b.log, "== %s\n", w.name)
	err := catch(func() {
		check(os.MkdirAll(b.dir, 0o755))
		home := must(os.MkdirTemp(b.dir, "scratch-"))
		b.atEnd(func() { check(os.RemoveAll(home)) })
		b.host = peer.Host{Bin: filepath.Join(b.dir, "bin"), Home: home}
		b.build(peer.Eider)
		w.run(b)
	})
	for _, cleanup := range slices.Backward(b.cleanups) {
		err = errors.Join(err, catch(cleanup))
	}
	b.cleanups = nil
	return err
}

func (b *bench) atEnd(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

// scratch names a file or folder that goes when the work ends.
func (b *bench) scratch(name string) string { return filepath.Join(b.host.Home, name) }

// kept returns a folder that prepare has filled, in this run or an earlier one.
func (b *bench) kept(name string, prepare func(dir string)) string {
	dir := filepath.Join(b.dir, name)
	ready := filepath.Join(dir, "ready")
	if _, err := os.Stat(ready); err != nil {
		fmt.Fprintf(b.log, "preparing %s\n", dir)
		check(os.RemoveAll(dir))
		check(os.MkdirAll(dir, 0o755))
		prepare(dir)
		check(os.WriteFile(ready, nil, 0o644))
	}
	return dir
}

// count shrinks one of the targets' counts by a scale below 1.
func (b *bench) count(full int) int { return max(2, int(math.Round(float64(full)*min(b.scale, 1)))) }

func (b *bench) wants(rival string) bool { return slices.Contains(b.rivals, rival) }

func (b *bench) build(program string) {
	if !b.built[program] {
		check(peer.Build(b.host.Bin, program))
		b.built[program] = true
	}
}

// setting returns a peer's variable from the environment, or else installs the peers and starts the named one, if any.
func (b *bench) setting(name, variable string) string {
	if value := cmp.Or(os.Getenv(variable), b.started[variable]); value != "" {
		return value
	}
	if b.started == nil {
		b.started = map[string]string{}
		b.peers("install")
	}
	if name != "" {
		b.peers("start", name)
	}
	return b.started[variable]
}

func (b *bench) peers(args ...string) {
	cmd := exec.Command(filepath.Join(must(peer.Root()), ".ci", "peers"), append(args, cmp.Or(b.peersDir, filepath.Join(b.dir, "peers")))...)
	cmd.Stderr = b.log
	for line := range strings.Lines(string(must(cmd.Output()))) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		b.started[name] = value
	}
}

func (b *bench) stopPeers() {
	if b.started == nil {
		return
	}
	if err := catch(func() { b.peers("stop") }); err != nil {
		fmt.Fprintln(b.log, "the peers did not stop:", err)
	}
}
