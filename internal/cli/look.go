package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/spell"
)

// look is one run of a command that shows something of a table.
type look struct {
	streams
	ctx     context.Context
	engine  *engine.Engine
	session *engine.Session
	stdout  io.Writer
}

// runLook makes a command's RunE from a function of its one argument.
func runLook(std streams, flags *settings, run func(l *look, argument string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := flags.readEnvironment(command); err != nil {
			return err
		}
		signals := watchSignals(command.Context(), std.err)
		defer signals.stop()
		return withSession(command.Context(), std, *flags, func(e *engine.Engine, session *engine.Session) exitStatus {
			ctx, release := signals.interruptible()
			defer release()
			err := run(&look{std, ctx, e, session, (&runner{streams: std}).stdout(ctx)}, args[0])
			if err == nil || errors.Is(err, errOutputClosed) {
				return 0
			}
			if failure.Is(err, failure.Canceled) {
				err = errInterrupted
			}
			return std.fail(failure.KindOf(err).Errorf("%s", spell.Visible(err.Error())))
		})
	}
}

// oneArgument names what is missing, which cobra.ExactArgs does not.
func oneArgument(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return fmt.Errorf("give one %s", what)
		}
		return nil
	}
}

const tableArgument = "table: a name, a table's folder or a metadata file"

func (l *look) browse(nameOrPath string) (engine.Browsed, error) {
	t, err := l.session.BrowseTable(l.ctx, nameOrPath)
	for _, note := range t.Notes {
		fmt.Fprintf(l.err, "Note: %s\n", spell.Visible(note))
	}
	return t, err
}

// textFormat is the default of these commands. It also goes by table, the default of the others.
const textFormat = "text"

func declareFormat(command *cobra.Command, format *string, others ...string) {
	*format = textFormat
	choices := strings.Join(append([]string{textFormat}, others...), ", ")
	command.Flags().Func("format", "print as `F`: "+choices+" (default text)", func(name string) error {
		if *format = strings.ToLower(name); *format == "table" {
			*format = textFormat
		}
		if *format != textFormat && !slices.Contains(others, *format) {
			return fmt.Errorf("choose from %s", choices)
		}
		return nil
	})
}
