package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/eider-lake/eider/docs"
	"github.com/eider-lake/eider/internal/output"
)

var shellHelp = `Statements end with ; and may span lines.

  .tables          list the tables of the current namespace
  .schema TABLE    show the statement that makes a table
  .log TABLE       list its snapshots, newest first
  .undo TABLE      take back the last commit that changed its rows
  .read FILE       run the statements in a file
  .edit            change the last statement in $VISUAL or $EDITOR, and run it
  .output [FILE]   write results to a file, or to the screen again
  .format [F]      show or set the format: ` + strings.Join(output.Formats, ", ") + `
  .timer [on|off]  show or set whether each statement's time is printed
  .help [TOPIC]    show this text, or an entry of the reference, as in .help copy into
  .help topics     list the statements, functions and commands that have an entry
  .quit            leave; so do exit, quit and Ctrl-D

  Tab              complete a keyword, table, column, procedure or path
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
	// psql's commands and the program's own are refused at once, or the shell would wait for their semicolon.
	return len(words) > 0 && (strings.HasPrefix(words[0], ".") || strings.HasPrefix(words[0], `\`) || words[0] == "eider")
}

// shellCommandWords lists what can be typed next in a shell command.
func shellCommandWords(text string) []string {
	switch {
	case strings.HasPrefix(text, ".format "):
		return output.Formats
	case strings.HasPrefix(text, ".timer "):
		return []string{"on", "off"}
	}
	return []string{".edit", ".format", ".help", ".log", ".output", ".quit", ".read", ".schema", ".tables", ".timer", ".undo"}
}

func (s *shell) runCommand(ctx context.Context, line string) error {
	words := commandWords(line)
	name, argument := strings.TrimPrefix(words[0], "."), strings.Join(words[1:], " ")
	typed := strings.TrimSpace(strings.Trim(line, "; \t\r\n")[len(words[0]):])
	switch {
	case words[0] == "eider":
		return errors.New("this is eider's SQL shell, so type that in another terminal; .help lists the commands that work here")
	case name == "schema" || name == "log" || name == "undo" || name == "read":
		if argument == "" {
			return fmt.Errorf("%s needs a name; .help tells more", words[0])
		}
		return s.runOn(ctx, name, typed)
	case name == "output":
		return s.redirect(strings.Trim(typed, `'"`))
	case name == "help" && argument == "topics":
		fmt.Fprint(s.err, docs.Topics())
	case name == "help" && argument != "":
		text, err := docs.Help(argument)
		fmt.Fprint(s.err, text)
		return err
	case name == "format" || name == "mode":
		return s.formatCommand(argument)
	case name == "timer":
		return s.timerCommand(argument)
	case name == "help":
		fmt.Fprint(s.err, shellHelp)
	case name != "tables" && name != "edit" && name != "quit" && name != "exit":
		return fmt.Errorf("unknown command %s; .help lists them", words[0])
	case argument != "":
		return fmt.Errorf("%s takes no argument", words[0])
	case name == "edit":
		return s.edit(ctx)
	case name == "tables":
		return s.run(ctx, "SHOW TABLES")
	default:
		s.quitting = true
	}
	return nil
}

// runOn runs a command whose argument is a table or a file, as it was typed.
func (s *shell) runOn(ctx context.Context, command, name string) error {
	embedded, isEmbedded := s.session.(embeddedSession)
	l := &look{streams: s.streams, ctx: ctx, session: embedded.Session, stdout: s.stdout(ctx)}
	switch {
	case command == "schema":
		return s.run(ctx, "SHOW CREATE TABLE "+name)
	case command == "read":
		script := source{path: strings.Trim(name, `'"`)}
		if script.path == "-" || script.path == "" {
			return errors.New(".read takes a file")
		} else if err := script.open(nil); err != nil {
			return err
		}
		defer script.file.Close()
		if _, stopped := s.runScript(ctx, script); stopped {
			return fmt.Errorf("the rest of %s was not run", script.path)
		}
		return nil
	case !isEmbedded:
		return fmt.Errorf(".%s does not work with --engine", command)
	case s.busy():
		return errors.New("the canceled statement has not stopped yet")
	case command == "log":
		return l.log(name, textFormat, 0)
	}
	return l.undo(name, func(redo string) string { return redo + ";" })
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
