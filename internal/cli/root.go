package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/trino"
)

func newRootCommand(std streams) *cobra.Command {
	var (
		flags   settings
		sources []source
	)
	flags.engine.Watched = isScreen(std.err)
	root := &cobra.Command{
		Use:   "eider",
		Short: "SQL on Apache Iceberg tables, in a folder or a bucket",
		Long: `eider runs SQL on Apache Iceberg tables, in a folder or a bucket.

With no -c or -f it opens the shell, or runs piped input as a script.
Exit status: 0, 1 if a statement failed, 2 for a wrong call, 3 if a commit's outcome is unknown.`,
		Example: `  eider demo
  eider -c "CREATE TABLE trips AS FROM 'trips.csv'" -c "SUMMARIZE trips"
  eider --lake sales --format csv -f report.sql > report.csv`,
		Version:           engine.Version,
		Args:              refuseArguments,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},

		SuggestionsMinimumDistance: 2,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := readEnvironment(command); err != nil {
				return err
			}
			return runStatements(command.Context(), std, flags, sources)
		},
	}
	root.SetVersionTemplate(fmt.Sprintf("eider {{.Version}} (DuckDB %s)\n", engine.DuckDBVersion()))
	root.Flags().SortFlags, root.PersistentFlags().SortFlags = false, false
	root.Flags().FuncP("command", "c", "run these `SQL` statements; -c and -f may repeat, and run in order", func(text string) error {
		sources = append(sources, source{reader: strings.NewReader(text)})
		return nil
	})
	root.Flags().FuncP("file", "f", "run the statements in `FILE`; - is standard input", func(path string) error {
		if path == "" {
			return errors.New("the name is empty")
		}
		sources = append(sources, source{path: path})
		return nil
	})
	flags.declare(root)
	flags.declareCluster(root, "run the statements, in Trino's dialect, on the cluster")
	root.AddCommand(newDemoCommand(std, &flags))
	root.AddCommand(newLogCommand(std, &flags), newUndoCommand(std, &flags), newTreeCommand(std, &flags), newInspectCommand(std, &flags))
	root.AddCommand(newCheckCommand(std, &flags), newMaintainCommand(std, &flags), newCopyCommand(std, &flags), newEraseCommand(std, &flags))
	root.AddCommand(newServeCommand(std, &flags), newConnectCommand(std, &flags))
	return root
}

func refuseArguments(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if args[0] == "version" {
		return errors.New(`unknown command "version"; did you mean --version?`)
	}
	if similar := command.SuggestionsFor(args[0]); len(similar) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], similar[0])
	}
	return fmt.Errorf("unknown command %q; give SQL with -c, a script with -f and a lake with --lake", args[0])
}

// runStatements runs the sources; with none, the shell or standard input.
func runStatements(ctx context.Context, std streams, flags settings, sources []source) error {
	interactive := len(sources) == 0 && isTerminal(std.in)
	if len(sources) == 0 {
		sources = []source{{path: "-"}}
	}
	for i := range sources {
		script := &sources[i]
		if err := script.open(std.in); err != nil {
			return err
		}
		defer script.file.Close()
	}
	signals := watchSignals(ctx, std.err)
	defer signals.stop()
	return withRunner(ctx, std, flags, func(r *runner) exitStatus {
		if interactive {
			return runShell(r, signals)
		}
		ctx, release := signals.interruptible()
		defer release()
		return r.runScripts(ctx, sources...)
	})
}

// withRunner opens a session for use, and closes it afterwards.
func withRunner(ctx context.Context, std streams, flags settings, use func(*runner) exitStatus) error {
	if flags.cluster != "" && flags.variables != nil {
		return errors.New("--var does not work with --engine")
	} else if flags.cluster != "" {
		cluster, err := trino.Open(flags.cluster)
		if err != nil {
			return err
		}
		status := use(&runner{streams: std, session: clusterSession{cluster}, settings: flags})
		return std.finish(status, cluster)
	}
	db, session, err := openSession(ctx, std, flags)
	if err != nil {
		return err
	}
	for _, statement := range flags.variables {
		if _, err := session.Exec(ctx, statement); err != nil {
			return std.finish(std.fail(err), session, db)
		}
	}
	r := &runner{streams: std, session: embeddedSession{session}, settings: flags}
	status := use(r)
	if r.busy() { // The end of the process ends the statement too.
		return std.finish(status)
	}
	return std.finish(status, session, db)
}

func openSession(ctx context.Context, std streams, flags settings) (*engine.Engine, *engine.Session, error) {
	db, err := engine.Open(flags.engine)
	if err != nil {
		return nil, nil, std.refuse(err)
	}
	session, err := db.Session(ctx)
	if err != nil {
		return nil, nil, std.fail(errors.Join(err, db.Close()))
	}
	return db, session, nil
}
