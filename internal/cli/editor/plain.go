package editor

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
)

// plain leaves editing to the terminal's driver, and prints no escape sequence.
type plain struct {
	config     Config
	lines      *bufio.Reader
	prompts    io.Writer
	interrupts chan os.Signal

	mu      sync.Mutex
	reading bool
	entry   strings.Builder
}

// NewPlain returns an editor for a dumb terminal, or for a shell whose output is redirected.
func NewPlain(config Config, in io.Reader, prompts io.Writer) Editor {
	p := &plain{config: config, lines: bufio.NewReader(in), prompts: prompts, interrupts: make(chan os.Signal, 1)}
	signal.Notify(p.interrupts, os.Interrupt)
	go func() {
		for range p.interrupts {
			p.dropEntry()
		}
	}()
	return p
}

func (p *plain) Read() (string, error) {
	p.begin()
	for {
		line, err := p.lines.ReadString('\n')
		if entry, done := p.add(line, err); done {
			return entry, err
		}
	}
}

func (p *plain) begin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reading = true
	p.entry.Reset()
	fmt.Fprint(p.prompts, p.config.Prompt())
}

func (p *plain) add(line string, err error) (entry string, done bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.entry.WriteString(line)
	switch {
	case err != nil:
		fmt.Fprintln(p.prompts)
	case !p.config.Finished(p.entry.String()):
		fmt.Fprint(p.prompts, "...> ")
		return "", false
	}
	p.reading = false
	return p.entry.String(), true
}

// dropEntry forgets the earlier lines; the terminal's driver has dropped the current one.
func (p *plain) dropEntry() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reading {
		p.entry.Reset()
		fmt.Fprint(p.prompts, "\n"+p.config.Prompt())
	}
}

func (p *plain) Close() {
	signal.Stop(p.interrupts)
	close(p.interrupts)
}
