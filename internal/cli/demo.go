package cli

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
)

const (
	defaultDemoScale = 1
	// smallestDemoScale still gives each step some rows.
	smallestDemoScale = 0.001
)

func newDemoCommand(std streams, flags *settings) *cobra.Command {
	var scale float64
	command := &cobra.Command{
		Use:   "demo",
		Short: "Take the tour: create, change and time-travel a table of TPC-H data",
		Long: `Take the tour: create, change and time-travel a table of TPC-H data.

The demo makes a lake of its own in the temporary folder, whatever --lake,
--catalog and --warehouse say, and leaves it there for you to explore.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if math.IsNaN(scale) || math.IsInf(scale, 0) || scale < smallestDemoScale {
				return fmt.Errorf("--scale must be a number, %v or more", smallestDemoScale)
			}
			return runDemo(command.Context(), std, flags.engine, scale)
		},
	}
	command.Flags().Float64Var(&scale, "scale", defaultDemoScale, "TPC-H scale factor `N`; 1 is six million line items")
	return command
}

func runDemo(ctx context.Context, std streams, options engine.Options, scale float64) error {
	signals := watchSignals(ctx, std.err)
	defer signals.stop()
	ctx, release := signals.interruptible()
	defer release()

	lake, err := newDemoLake()
	if err != nil {
		return std.fail(failure.IO.Errorf("make the demo's lake: %w", err))
	}
	options.Lake, options.Catalog, options.Warehouse = lake, "", ""
	tour := &demo{streams: std, options: options, scale: strconv.FormatFloat(scale, 'f', -1, 64)}
	if err = tour.run(ctx); err != nil {
		if removeErr := os.RemoveAll(lake); removeErr != nil {
			return std.fail(removeErr)
		}
	}
	return err
}

func newDemoLake() (string, error) {
	// The lake's path is printed for use from any folder.
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "eider-demo-")
}
