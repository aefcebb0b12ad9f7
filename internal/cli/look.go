package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/spell"
)

// look is one run of a command that works on a table, and takes no SQL.
type look struct {
	streams
	ctx     context.Context
	engine  *engine.Engine
	session *engine.Session
	stdout  io.Writer
	options engine.Options
}

// runLook makes a command's RunE from a function of its one argument.
func runLook(std streams, flags *settings, run func(l *look, argument string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		return withLook(command, std, flags, func(l *look) error { return run(l, args[0]) })
	}
}

// withLook opens a session for run, and reports its error.
func withLook(command *cobra.Command, std streams, flags *settings, run func(*look) error) error {
	if err := readEnvironment(command); err != nil {
		return err
	}
	signals := watchSignals(command.Context(), std.err)
	defer signals.stop()
	flags.engine.Existing = true
	db, session, err := openSession(command.Context(), std, *flags)
	if err != nil {
		return err
	}
	ctx, release := signals.interruptible()
	var status exitStatus
	if err := run(&look{std, ctx, db, session, (&runner{streams: std}).stdout(ctx), flags.engine}); err != nil && !errors.Is(err, errOutputClosed) {
		status = std.fail(explainLook(err, flags.engine))
	}
	release()
	return std.finish(status, session, db)
}

// explainLook makes an error fit for a terminal, and says so if a table is missing because its lake is.
func explainLook(err error, o engine.Options) error {
	if failure.Is(err, failure.Canceled) {
		return errInterrupted
	}
	return failure.KindOf(err).Errorf("%s", spell.Visible(err.Error()+whyMissing(err, o)))
}

// whyMissing continues the message of an error if a table is missing because its lake is.
func whyMissing(err error, o engine.Options) string {
	if failure.Is(err, failure.NotFound) && strings.HasPrefix(err.Error(), "table lake.") {
		return absentLake(o)
	}
	return ""
}

// absentLake is "" unless the lake's folder is not there, or has a lake only inside it, as when eider is run from the wrong folder.
func absentLake(o engine.Options) string {
	if o.Catalog != "" {
		return ""
	}
	lake := cmp.Or(o.Lake, "lake")
	if _, err := os.Stat(lake); errors.Is(err, fs.ErrNotExist) {
		return fmt.Sprintf(": there is no folder %s; --lake names another", lake)
	}
	inner, _ := fs.Glob(os.DirFS(lake), "*/"+catalog.LakeFile) // The pattern is sound.
	if _, err := os.Stat(filepath.Join(lake, catalog.LakeFile)); errors.Is(err, fs.ErrNotExist) && inner != nil {
		return fmt.Sprintf(": the folder %s is no lake, but %s is; --lake names that", lake, filepath.Join(lake, filepath.Dir(inner[0])))
	}
	return ""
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
	return l.noting(l.session.BrowseTable(l.ctx, nameOrPath))
}

func (l *look) noting(t engine.Browsed, err error) (engine.Browsed, error) {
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

// report prints a value as a line of JSON, or the lines that tell it.
func (l *look) report(format string, value any, lines []string) error {
	if format == textFormat {
		return l.print(lines)
	}
	encoder := json.NewEncoder(l.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (l *look) print(lines []string) error {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(spell.Visible(line) + "\n")
	}
	_, err := io.WriteString(l.stdout, text.String())
	return err
}
