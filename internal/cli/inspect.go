package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/inspect"
	"github.com/eider-lake/eider/internal/storage"
)

func newInspectCommand(std streams, flags *settings) *cobra.Command {
	var format string
	command := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Decode any file of an Iceberg table",
		Long: `Decode a table's or view's metadata file, a manifest list, a manifest, a Puffin file,
the footer of a Parquet file or a version hint, with bounds and partition values in their types.

Given a table's name or folder, it decodes the current metadata file.`,
		Example: "  eider inspect trips\n  eider inspect --format json s3://bucket/trips/metadata/snap-1.avro",
		Args:    oneArgument("file, or a table's name or folder"),
		RunE: runLook(std, flags, func(l *look, name string) error {
			store, file, err := l.findFile(name)
			if err != nil {
				return err
			}
			record, err := inspect.File(l.ctx, store, file)
			if err != nil {
				return err
			}
			if format == textFormat {
				return record.WriteText(l.stdout)
			}
			return record.WriteJSON(l.stdout)
		}),
	}
	declareFormat(command, &format, "json")
	return command
}

// findFile takes what is not a file for a table.
func (l *look) findFile(name string) (storage.Store, string, error) {
	_, noFile := l.engine.Store().Stat(l.ctx, name)
	if !failure.Is(noFile, failure.NotFound) {
		return l.engine.Store(), name, noFile
	}
	t, err := l.browse(name)
	switch {
	case failure.Is(err, failure.NotFound) && !strings.Contains(err.Error(), noFile.Error()):
		return nil, "", failure.NotFound.Errorf("%w, and %w", noFile, err)
	case err != nil:
		return nil, "", err
	}
	return t.Store, t.File, nil
}
