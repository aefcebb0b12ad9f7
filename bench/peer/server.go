package peer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Server is a running eider serve.
type Server struct {
	URL string
	SQL string // the URL of its port for SQL, if it has one
	Log string // the file that holds it
	cmd *exec.Cmd
}

// Serve starts a server on a free port of loopback.
func (h Host) Serve(ctx context.Context, flags ...string) (*Server, error) {
	log, err := os.CreateTemp(h.Home, "serve-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s := &Server{Log: log.Name(), cmd: h.Command(ctx, Eider, append([]string{"serve", "--listen=127.0.0.1:0"}, flags...)...)}
	s.cmd.Stderr = log
	out, err := s.cmd.StdoutPipe()
	if err := errors.Join(err, s.cmd.Start()); err != nil {
		return nil, err
	}
	lines := bufio.NewReader(out)
	line, err := lines.ReadString('\n')
	if err == nil && slices.Contains(flags, "--postgres") {
		s.SQL, err = lines.ReadString('\n')
		s.SQL = strings.TrimSpace(s.SQL[strings.LastIndexByte(s.SQL, ' ')+1:])
	}
	if err != nil {
		s.Kill()
		why, _ := os.ReadFile(s.Log)
		return nil, fmt.Errorf("eider serve did not start: %s", why)
	}
	s.URL = strings.TrimSpace(line[strings.LastIndexByte(line, ' '):])
	return s, nil
}

// Memory is what the server holds now, in bytes. It needs Linux.
func (s *Server) Memory() (int64, error) { return memoryOf(s.cmd, "VmRSS:") }

// Kill ends the server with no warning, as kill -9 does. It may have ended already.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

// NewUser has a session make a user with the grants, such as "SELECT ON SCHEMA sales". It returns CLIENT_ID:CLIENT_SECRET.
func (p *Process) NewUser(name string, grants ...string) (credential string, err error) {
	rows, err := p.SQL("CREATE USER " + name)
	if err != nil {
		return "", err
	}
	for _, grant := range grants {
		if _, err := p.SQL("GRANT " + grant + " TO " + name); err != nil {
			return "", err
		}
	}
	return strings.Join(rows[0], ":"), nil
}
