package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/eider-lake/eider/internal/cli/output"
)

var shellHelp = `Statements end with ; and may span lines.

  .tables          list the tables of the current namespace
  .format [F]      show or set the format: ` + strings.Join(output.Formats, ", ") + `
  .timer [on|off]  show or set whether each statement's time is printed
  .help            show this text
  .quit            leave; so do exit, quit and Ctrl-D

  Tab              complete a keyword, table or column
  Up, Down         move between lines, then through the history
  Ctrl-R           search the history
  Alt-Enter        add a line without running the statement
  Ctrl-C           cancel the running statement, or drop what is typed

A * in the prompt means that a transaction is open.
`

func commandWords(line string) []string {
	return strings.Fields(strings.ToLower(strings.TrimRight(line, "; \t\r\n")))
}

func isShellCommand(line string) bool {
	words := commandWords(line)
	if len(words) == 1 && (words[0] == "exit" || words[0] == "quit" || words[0] == "help") {
		return true
	}
	return len(words) > 0 && strings.HasPrefix(words[0], ".")
}

// shellCommandWords lists what can be typed next in a shell command.
func shellCommandWords(text string) []string {
	switch {
	case strings.HasPrefix(text, ".format "):
		return output.Formats
	case strings.HasPrefix(text, ".timer "):
		return []string{"on", "off"}
	}
	return []string{".format", ".help", ".quit", ".tables", ".timer"}
}

func (s *shell) runCommand(ctx context.Context, line string) error {
	words := commandWords(line)
	name, argument := strings.TrimPrefix(words[0], "."), strings.Join(words[1:], " ")
	switch {
	case name == "format":
		return s.formatCommand(argument)
	case name == "timer":
		return s.timerCommand(argument)
	case name == "help":
		fmt.Fprint(s.err, shellHelp)
	case name != "tables" && name != "quit" && name != "exit":
		return fmt.Errorf("unknown command %s; .help lists them", words[0])
	case argument != "":
		return fmt.Errorf("%s takes no argument", words[0])
	case name == "tables":
		return s.run(ctx, "SHOW TABLES")
	default:
		s.quitting = true
	}
	return nil
}

func (s *shell) formatCommand(argument string) error {
	if argument != "" {
		return s.setFormat(argument)
	}
	fmt.Fprintln(s.err, s.format)
	return nil
}

func (s *shell) timerCommand(argument string) error {
	switch {
	case argument == "on" || argument == "off":
		s.timer = argument == "on"
	case argument != "":
		return errors.New(".timer takes on or off")
	case s.timer:
		fmt.Fprintln(s.err, "on")
	default:
		fmt.Fprintln(s.err, "off")
	}
	return nil
}
