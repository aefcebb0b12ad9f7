package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/inspect"
)

// treeFlags are those of eider tree.
type treeFlags struct {
	format, snapshot, svg string
	all                   bool
}

func newTreeCommand(std streams, flags *settings) *cobra.Command {
	var own treeFlags
	command := &cobra.Command{
		Use:   "tree TABLE",
		Short: "Draw the files of a snapshot, and what its commit added, kept and removed",
		Long: `Draw the files of a snapshot: metadata file, manifest list, manifests, data and delete files.
Each is marked + if that commit added it, - if it removed it, and = if it kept it.

TABLE is a name, a table's folder or a metadata file. Text and SVG fold
long lists into one line that counts them; JSON always has every file.`,
		Example: "  eider tree trips\n  eider tree trips --snapshot v1 --svg trips.svg",
		Args:    oneArgument(tableArgument),
		PreRunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("svg") && own.svg == "" || command.Flags().Changed("snapshot") && own.snapshot == "" {
				return errors.New("--svg and --snapshot cannot be empty")
			}
			return nil
		},
		RunE: runLook(std, flags, own.run),
	}
	declareFormat(command, &own.format, "json")
	command.Flags().StringVar(&own.snapshot, "snapshot", "", "draw the snapshot with this `ID`, or that of a branch or tag (default the current one)")
	command.Flags().StringVar(&own.svg, "svg", "", "write a picture to `FILE` instead; - is standard output")
	command.Flags().BoolVar(&own.all, "all", false, "fold nothing")
	command.MarkFlagsMutuallyExclusive("format", "svg")
	return command
}

func (f *treeFlags) run(l *look, name string) error {
	t, err := l.noting(l.session.BrowseFiles(l.ctx, name))
	if err != nil {
		return err
	}
	version, err := t.Version(f.snapshot)
	if err != nil {
		return err
	}
	tree, err := inspect.NewTree(l.ctx, t.Rows, version.Snapshot, !f.all && f.format == textFormat)
	switch {
	case err != nil:
	case f.svg == "-":
		_, err = l.stdout.Write([]byte(tree.SVGFile()))
	case f.svg != "":
		if err = os.WriteFile(f.svg, []byte(tree.SVGFile()), 0o666); err != nil {
			err = failure.IO.Errorf("write the picture: %w", err)
		}
	case f.format == textFormat:
		err = tree.WriteText(l.stdout, isScreen(l.out) && os.Getenv("NO_COLOR") == "")
	default:
		err = tree.Record().WriteJSON(l.stdout)
	}
	return err
}
