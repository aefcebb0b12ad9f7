package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/inspect"
	"github.com/eider-lake/eider/internal/spell"
)

func newUndoCommand(std streams, flags *settings) *cobra.Command {
	command := &cobra.Command{
		Use:   "undo TABLE",
		Short: "Take back the last commit that changed a table's rows",
		Long: `Take back the last commit that changed a table's rows, and print how to redo it.

The schema stays as it is, and no file is deleted. Run again, it goes one commit further back.
TABLE is a name, also t.branch_b, or the folder or current metadata file of a table in the catalog.`,
		Args: oneArgument(tableArgument),
	}
	command.RunE = runLook(std, flags, func(l *look, name string) error {
		return l.undo(name, func(redo string) string { return invocation(command) + " -c " + spell.ShellStatement(redo) })
	})
	return command
}

// undo takes back a commit. typed gives what the user must type to run a statement.
func (l *look) undo(name string, typed func(statement string) string) error {
	undone, err := l.session.Undo(l.ctx, name)
	if err != nil {
		return err
	}
	return l.print(append(describeUndo(undone), "To redo, until the snapshot expires:", "  "+typed(undone.Redo)))
}

func describeUndo(u *engine.Undone) []string {
	const listed = 10
	m, subject := u.Table.Metadata, u.Table.Name
	if u.Branch != iceberg.MainBranch {
		subject = fmt.Sprintf("branch %s of %s", u.Branch, subject)
	}
	lines := []string{"Undone in " + subject + ":"}
	for i, s := range u.Snapshots {
		// Of a long run, such as of compactions, the oldest is the one that matters.
		if rest := len(u.Snapshots) - listed; i == listed-1 && rest > 0 {
			lines = append(lines, "  "+spell.Count(int64(rest), "more snapshot"))
		}
		if i < listed-1 || i == len(u.Snapshots)-1 {
			c := inspect.CommitOf(m, s)
			lines = append(lines, strings.TrimRight(fmt.Sprintf("  %d  %s  %s  %s  %s", c.ID, inspect.FormatTime(c.Time), cmp.Or(c.Operation, "commit"), c.Effect(), c.Message), " "))
		}
	}
	for _, s := range u.Snapshots {
		if rewind := s.Summary[flow.RewindKey]; rewind != "" {
			lines = append(lines, "That change read a stream, which stays past those rows. To read them again:", "  "+rewind)
		}
	}
	if u.Emptied {
		return append(lines, "That was the first commit, so the table is now empty.")
	}
	lines = append(lines, fmt.Sprintf("The rows are now those of snapshot %d, of %s.", u.Head.ID, inspect.FormatTime(inspect.CommitOf(m, u.Head).Time)))
	if u.Redefined {
		return append(lines, "The table has its former columns, partitioning and properties again.")
	}
	if !m.SchemaOf(u.Head).SameColumns(m.CurrentSchema()) {
		lines = append(lines, "The columns have changed since then, and stay as they are.")
	}
	if lost := replacedColumns(m.SchemaOf(u.Head), m.CurrentSchema()); len(lost) > 0 {
		lines = append(lines, "So these rows no longer show their values of "+strings.Join(lost, ", ")+".")
		if u.Branch == iceberg.MainBranch {
			lines = append(lines, fmt.Sprintf("To have the columns back too, run CREATE OR REPLACE TABLE %s AS FROM %[1]s AT (VERSION => %d)", u.Name, u.Head.ID),
				"Add the constraints, defaults, PARTITIONED BY and SORTED BY that it should have: that statement keeps none.")
		}
	}
	return lines
}

// replacedColumns names the columns that are gone, though one of the same name may have taken their place.
func replacedColumns(then, now *iceberg.Schema) (names []string) {
	for _, f := range then.Fields {
		if iceberg.FindID(now.Fields, f.ID) == nil {
			names = append(names, f.Name)
		}
	}
	return names
}

// invocation repeats the flags that say where the table is. An address that may hold a password is left for the user to fill in.
func invocation(command *cobra.Command) string {
	words := programName()
	for _, name := range []string{"lake", "catalog", "warehouse"} {
		if flag := command.Flag(name); flag.Changed && name == "catalog" && (strings.ContainsAny(flag.Value.String(), "@?") || strings.Contains(flag.Value.String(), "password")) {
			words += " --catalog URI"
		} else if flag.Changed {
			words += " --" + name + " " + spell.ShellWord(flag.Value.String())
		}
	}
	return words
}
