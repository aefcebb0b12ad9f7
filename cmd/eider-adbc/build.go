//go:build !driverlib

// Command eider-adbc builds eider's ADBC driver, a C shared library for Linux. Run it in a clone:
//
//	go run ./cmd/eider-adbc FOLDER
//
// The library's C interface comes from the templates of ADBC's Go module. They are filled in
// anew at each build, and laid over this folder, whose other files then complete them.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	self      = "github.com/eider-lake/eider/cmd/eider-adbc"
	framework = "github.com/apache/arrow-adbc/go/adbc"
	driver    = "libadbc_driver_eider"
)

func main() {
	if len(os.Args) != 2 || strings.HasPrefix(os.Args[1], "-") {
		fmt.Fprintf(os.Stderr, "usage: go run ./cmd/eider-adbc FOLDER\nIt makes %s.so there, and %s, which that needs beside it.\n", driver, companion)
		os.Exit(2)
	}
	if err := build(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "eider-adbc:", err)
		os.Exit(1)
	}
}

func run(program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return strings.TrimSpace(string(output)), err
}

func build(folder string) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("the driver can only be built on Linux")
	}
	scratch, err := os.MkdirTemp("", "eider-adbc-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	in := func(name string) string { return filepath.Join(scratch, name) }
	compiler, err := run("go", "env", "CC")
	if err = errors.Join(err, layOut(scratch), os.MkdirAll(folder, 0o777)); err != nil {
		return err
	}
	cc, library := strings.Fields(compiler), filepath.Join(folder, driver+".so")
	if _, err := run(cc[0], append(cc[1:], "-shared", "-fPIC", "-Wl,-soname,"+companion, "-o", in(companion), in("companion.c"))...); err != nil {
		return err
	}
	linking := fmt.Sprintf(`"-Wl,--version-script=%s" "%s" -Wl,-rpath,$ORIGIN`, in("exports"), in(companion))
	_, err = run("go", "build", "-buildmode=c-shared", "-tags=driverlib", "-overlay", in("overlay.json"), "-ldflags=-s -w '-extldflags="+linking+"'", "-o", library, self)
	if err != nil {
		return err
	}
	tiny, err := os.ReadFile(in(companion))
	return errors.Join(err, os.WriteFile(filepath.Join(folder, companion), tiny, 0o777), moveGoroutineVariable(library), os.Remove(filepath.Join(folder, driver+".h")))
}

// layOut writes what the build needs beside the repository's files.
func layOut(scratch string) error {
	folders, err := run("go", "list", "-f", "{{.Dir}}", self, framework)
	if err != nil {
		return err
	}
	here, templates, _ := strings.Cut(folders, "\n")
	files, err := generate(os.DirFS(templates))
	if err != nil {
		return err
	}
	files["tls.c"] = companionUse
	laidOver := map[string]string{}
	for name := range files {
		laidOver[filepath.Join(here, name)] = filepath.Join(scratch, name)
	}
	overlay, err := json.Marshal(map[string]any{"Replace": laidOver})
	files["overlay.json"], files["companion.c"] = string(overlay), companionSource
	// Any other symbol could be mistaken for that of another DuckDB or SQLite in the process, or be replaced by it.
	files["exports"] = "{ global: AdbcDriverInit; AdbcDriverEiderInit; local: *; };"
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(scratch, name), []byte(text), 0o600))
	}
	return err
}
