package peer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// The folders of the Go programs, from the repository's root.
const (
	Eider     = "cmd/eider"
	Bare      = "bench/bare"
	IcebergGo = "bench/icebergo"
)

// Root finds the repository around the working folder.
func Root() (string, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/eider-lake/eider").Output()
	if err != nil {
		return "", fmt.Errorf("find the repository, in which this must run: %w", err)
	}
	return strings.TrimSpace(string(root)), nil
}

// Build compiles a program into the folder bin. If EIDER_TEST_PROGRAM names an eider that is built already, that one is used.
func Build(bin, program string) error {
	target := filepath.Join(bin, filepath.Base(program))
	_ = os.Remove(target) // A build must not write through an earlier link.
	if built := os.Getenv("EIDER_TEST_PROGRAM"); built != "" && program == Eider {
		return errors.Join(os.MkdirAll(bin, 0o755), os.Symlink(built, target))
	}
	root, err := Root()
	if err != nil {
		return err
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", target, ".")
	build.Dir = filepath.Join(root, program)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", program, err, output)
	}
	return nil
}

// Host starts programs with none of the user's own settings and keys.
type Host struct {
	Bin, Home string
	Env       []string
}

// With returns a host that sets more variables.
func (h Host) With(variables ...string) Host {
	h.Env = slices.Concat(h.Env, variables)
	return h
}

// Command prepares one of the Go programs, or any other by its absolute path.
func (h Host) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = filepath.Join(h.Bin, filepath.Base(program))
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = h.Home
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + h.Home, "TZ=UTC", "AWS_EC2_METADATA_DISABLED=true"}, h.Env...)
	return cmd
}

// Eider starts a session of eider.
func (h Host) Eider(ctx context.Context, flags ...string) (*Process, error) {
	cmd := h.Command(ctx, Eider, append([]string{"--format=results", "--keep-going"}, flags...)...)
	return start("eider", cmd, func(p *Process) (Rows, error) { return p.SQL("SELECT 1") })
}

// Bare starts DuckDB alone.
func (h Host) Bare(ctx context.Context) (*Process, error) {
	return start("DuckDB", h.Command(ctx, Bare), func(p *Process) (Rows, error) { return p.Send("SELECT 1") })
}

// IcebergGo starts iceberg-go, with its catalog's properties as key=value.
func (h Host) IcebergGo(ctx context.Context, properties ...string) (*Process, error) {
	return start("iceberg-go", h.Command(ctx, IcebergGo, properties...), ping)
}

func ping(p *Process) (Rows, error) { return p.Send(Call{"call": "ping"}) }

// Connect returns what eider connect prints.
func (h Host) Connect(ctx context.Context, engine string, flags ...string) (string, error) {
	cmd := h.Command(ctx, Eider, append([]string{"connect", engine}, flags...)...)
	cmd.Stderr = os.Stderr
	settings, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("eider connect %s: %w", engine, err)
	}
	return string(settings), nil
}
