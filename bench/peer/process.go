// Package peer builds, starts and drives eider and the programs that it is
// compared with. The benchmark and the tests through the server share it.
//
// Each program is a process that answers a request with one line of eider's results format.
package peer

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// Rows are an answer's values, with NULL for null.
type Rows [][]string

// Lines returns each row as its values joined by |.
func (r Rows) Lines() []string {
	lines := make([]string, len(r))
	for i, row := range r {
		lines[i] = strings.Join(row, "|")
	}
	return lines
}

// Process is a running program.
type Process struct {
	name string
	cmd  *exec.Cmd
	in   io.WriteCloser
	out  *bufio.Reader
	log  string // the file that has its standard error
	// sqlIsCall is set if the program takes a statement as the call sql, and not as it is.
	sqlIsCall bool
}

// start returns once the program is ready, which it shows by answering a first request.
func start(name string, cmd *exec.Cmd, first func(*Process) (Rows, error)) (*Process, error) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	log, err := os.CreateTemp(cmd.Dir, name+"-*.log")
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	defer log.Close()
	cmd.Stderr = log
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	p := &Process{name: name, cmd: cmd, in: in, out: bufio.NewReader(out), log: log.Name()}
	if _, err := first(p); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Name is the program's.
func (p *Process) Name() string { return p.name }

// SQL has an engine run one statement.
func (p *Process) SQL(statement string) (Rows, error) {
	if p.sqlIsCall {
		return p.Send(Call{"call": "sql", "statement": statement})
	}
	return p.exchange(statement + ";")
}

// Send gives a program a request in JSON.
func (p *Process) Send(request any) (Rows, error) {
	line, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	return p.exchange(string(line))
}

// Call is a request to a peer: the name of a function under "call", and its arguments.
type Call map[string]any

func (p *Process) exchange(request string) (Rows, error) {
	_, writeErr := io.WriteString(p.in, request+"\n")
	line, readErr := p.out.ReadBytes('\n')
	if err := errors.Join(writeErr, readErr); err != nil {
		log, _ := os.ReadFile(p.log)
		return nil, fmt.Errorf("%s has ended: %w\n%s", p.name, err, log[max(0, len(log)-3000):])
	}
	rows, err := ParseAnswer(line)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	return rows, nil
}

// ParseAnswer reads a line of the results format.
func ParseAnswer(line []byte) (Rows, error) {
	var answer struct {
		Rows  [][]*string
		Error string
	}
	if err := json.Unmarshal(line, &answer); err != nil {
		return nil, fmt.Errorf("the answer %.200q is malformed: %w", line, err)
	}
	if answer.Error != "" {
		return nil, errors.New(answer.Error)
	}
	rows := make(Rows, len(answer.Rows))
	for i, row := range answer.Rows {
		for _, value := range row {
			if value == nil {
				value = new("NULL")
			}
			rows[i] = append(rows[i], *value)
		}
	}
	return rows, nil
}

// PeakMemory is the most that the process has held so far, in bytes. It needs Linux.
func (p *Process) PeakMemory() (int64, error) { return memoryOf(p.cmd, "VmHWM:") }

func memoryOf(cmd *exec.Cmd, label string) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	var kibibytes int64
	_, figure, _ := strings.Cut(string(status), label)
	_, err = fmt.Sscan(figure, &kibibytes)
	return kibibytes << 10, err
}

// Close waits for the process to end. Its status says nothing that its answers have not.
func (p *Process) Close() {
	p.in.Close()
	_ = p.cmd.Wait()
}
