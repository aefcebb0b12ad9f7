package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/cli/editor"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// completionTimeout keeps a slow catalog from freezing the keyboard.
const completionTimeout = 2 * time.Second

// shell reads entries from a terminal and runs them.
type shell struct {
	*runner
	signals  *signals
	quitting bool
	last     string // the SQL that was typed last
	// redirected is the file of .output, and screen where results went before.
	redirected *os.File
	screen     io.Writer
}

func runShell(r *runner, signals *signals) exitStatus {
	s := &shell{runner: r, signals: signals}
	defer s.warnOfOpenTransaction()
	fmt.Fprintf(s.err, "eider %s. End statements with ; and type .help for help.\n", engine.Version)
	input := s.newEditor()
	defer input.Close()
	defer func() { _ = s.redirect("") }() // Each write has reported its own error.
	for !s.quitting && !s.outputClosed {
		entry, err := await(signals.alive, 0, input.Read)
		switch {
		case signals.alive.Err() != nil:
			fmt.Fprintln(s.err)
			return statusFailed
		case errors.Is(err, io.EOF):
			return 0
		case err != nil:
			return s.fail(fmt.Errorf("read the terminal: %w", err))
		}
		if status := s.runEntry(entry); signals.alive.Err() != nil {
			return max(status, statusFailed)
		}
	}
	return 0
}

func (s *shell) newEditor() editor.Editor {
	config := editor.Config{Prompt: s.prompt, Finished: isFinished, Words: s.completions, Path: pathAtEnd, Secret: syntax.HoldsSecret}
	// The line editor works on the process's own streams only.
	if s.in == os.Stdin && s.out == os.Stdout && isScreen(s.out) {
		return editor.New(config, s.err)
	}
	return editor.NewPlain(config, s.in, s.err)
}

func (s *shell) prompt() string {
	if s.busy() {
		return "(stopping)> "
	}
	prompt := spell.Visible(s.session.Namespace())
	if s.session.InTransaction() {
		prompt += "*"
	}
	return prompt + "> "
}

func (s *shell) completions(text string) editor.Words {
	if strings.HasPrefix(text, ".") {
		return editor.Words{Names: shellCommandWords(text)}
	} else if s.busy() {
		return editor.Words{}
	}
	ctx, cancel := context.WithTimeout(s.signals.alive, completionTimeout)
	defer cancel()
	keywords, tables, columns := s.session.Completions(ctx, text)
	for i, column := range columns {
		columns[i] = syntax.QuoteName(column)
	}
	return editor.Words{Keywords: keywords, Names: tables, Columns: columns}
}

// pathAtEnd returns what is being typed as a file's name: after a command that takes one, or in a string that is still open.
func pathAtEnd(text string) (path string, is bool) {
	for _, command := range []string{".read ", ".output "} {
		if rest, is := strings.CutPrefix(text, command); is {
			return strings.TrimLeft(rest, ` '"`), true
		}
	}
	tokens, err := syntax.Tokenize(text + "'")
	last := tokens.At(len(tokens) - 1)
	return last.Value, err == nil && last.Kind == syntax.String && tokens.At(len(tokens)-2).Is("FROM", "TO", "JOIN", "ATTACH", "(", "[", ",")
}

// runEntry runs what was typed or pasted. As in a script, a failure stops the rest.
func (s *shell) runEntry(entry string) (status exitStatus) {
	ctx, release := s.signals.interruptible()
	defer release()
	for _, part := range splitEntry(entry) {
		var stopped bool
		if !part.isCommand {
			if strings.TrimSpace(part.text) != "" && !syntax.HoldsSecret(part.text) {
				s.last = part.text
			}
			status, stopped = s.runScript(ctx, source{reader: strings.NewReader(part.text)})
		} else if err := s.runCommand(ctx, part.text); err != nil {
			status, stopped = s.fail(err), !s.keepGoing
		}
		if stopped || s.quitting {
			break
		}
	}
	return status
}

// entryPart is a shell command, or the SQL between two of them.
type entryPart struct {
	text      string
	isCommand bool
}

// splitEntry finds the shell commands: those that have a line to themselves, outside any statement.
func splitEntry(entry string) []entryPart {
	var (
		parts []entryPart
		sql   strings.Builder
	)
	for line := range strings.Lines(entry) {
		if isShellCommand(line) && isBetweenStatements(sql.String()) {
			parts = append(parts, entryPart{text: sql.String()}, entryPart{text: line, isCommand: true})
			sql.Reset()
		} else {
			sql.WriteString(line)
		}
	}
	return append(parts, entryPart{text: sql.String()})
}

// isFinished reports whether Enter should run the entry, rather than add a line to it.
func isFinished(entry string) bool {
	parts := splitEntry(entry)
	return isBetweenStatements(parts[len(parts)-1].text)
}

// isBetweenStatements is also true of text that holds only comments, or nothing.
func isBetweenStatements(sql string) bool { return syntax.Complete(";" + sql) }
