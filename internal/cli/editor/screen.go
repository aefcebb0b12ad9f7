package editor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/reeflective/readline"
	"github.com/reeflective/readline/inputrc"
	"golang.org/x/term"
)

const (
	// keepRowsBelow goes down two rows, scrolling if need be, and comes back.
	// readline redraws wrongly on the last row unless it may ask where the cursor is.
	keepRowsBelow = "\x1bD\x1bD\x1b[2A"
	endPasteMode  = "\x1b[?2004l"
)

var readlineSettings = map[string]any{
	// The probe hangs on a terminal that does not answer, and loses keys that arrive with the answer.
	"cursor-position-probe":  false,
	"enable-bracketed-paste": true,
	"convert-meta":           false,
	"completion-ignore-case": true,
	"comment-begin":          "--",
}

// screen is the full editor.
type screen struct {
	config Config
	line   *readline.Shell
	prompt string
	cooked *term.State
	// menuShown is set from when Tab lists choices until typing makes them stale.
	menuShown bool
}

// New returns an editor on the process's standard input and output, which must be a terminal.
func New(config Config, warnings io.Writer) Editor {
	s := &screen{config: config, line: readline.NewShell(inputrc.WithApp("eider"))}
	s.cooked, _ = term.GetState(int(os.Stdin.Fd()))
	for name, value := range readlineSettings {
		_ = s.line.Config.Set(name, value) // It only stores the value.
	}
	s.line.Prompt.Primary(func() string { return s.prompt })
	s.line.SyntaxHighlighter = func(entry []rune) string { return string(entry) + keepRowsBelow }
	s.line.AcceptMultiline = func(entry []rune) bool { return config.Finished(string(entry)) }
	s.line.Completer = s.menu
	s.line.History.Add("history", openHistory(config.Secret, warnings))
	s.bindKeys()
	return s
}

func (s *screen) bindKeys() {
	s.line.Keymap.Register(map[string]func(){
		"self-insert":    s.insertKey,
		"complete-sql":   s.complete,
		"insert-newline": func() { s.line.Cursor().InsertAt('\n') },
	})
	for keys, action := range map[string]string{
		"\t": "complete-sql", "\x1b\r": "insert-newline",
		"\x1b[A": "up-line-or-history", "\x1bOA": "up-line-or-history",
		"\x1b[B": "down-line-or-history", "\x1bOB": "down-line-or-history",
	} {
		for _, keymap := range []string{"emacs", "vi-insert"} {
			bindings := s.line.Config.Binds[keymap]
			// readline takes Meta for an Escape prefix, and would choose between the two spellings.
			if rest, escaped := strings.CutPrefix(keys, "\x1b"); escaped {
				delete(bindings, string(inputrc.Enmeta(rune(rest[0])))+rest[1:])
			}
			bindings[keys] = inputrc.Bind{Action: action}
		}
	}
}

// insertKey stands in for readline's own, which drops combining marks and
// moves the cursor too far after a wide character.
func (s *screen) insertKey() {
	keys := s.line.Keys.Caller()
	if string(keys) == "\r\n" { // Pasted together, the two arrive as one character.
		s.line.Keymap.Commands()["accept-line"]()
		return
	}
	if s.menuShown && s.line.Keymap.Local() == "" {
		s.menuShown = false
		s.line.Display.ResetHelpers()
	}
	s.line.History.SkipSave()
	s.line.Cursor().InsertAt(keys...)
}

func (s *screen) Read() (string, error) {
	s.prompt = s.config.Prompt()
	entry, err := s.line.Readline()
	if errors.Is(err, readline.ErrInterrupt) {
		return "", nil
	}
	return entry, err
}

func (s *screen) Close() {
	fmt.Print(endPasteMode)
	if s.cooked != nil {
		_ = term.Restore(int(os.Stdin.Fd()), s.cooked) // The terminal may be gone.
	}
}
