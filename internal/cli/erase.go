package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/inspect"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

func newEraseCommand(std streams, flags *settings) *cobra.Command {
	var request engine.Erasure
	var format string
	grace := new(maintain.DefaultGrace)
	command := &cobra.Command{
		Use:   "erase TABLE (--where CONDITION | --column NAME)",
		Short: "Remove rows or a column from a table and from all its history",
		Long: `Remove rows or a column from a table's snapshots, branches, tags and clones, from dropped tables,
materialized views and rejected rows, and from this machine's cache. Without --yes it lists what
holds the data and what history would be lost, and changes nothing. An erasure cannot be undone.`,
		Example: `  eider erase customers --where "id = 42"
  eider erase customers --column email --yes`,
		Args: oneArgument("a table's name"),
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if (strings.TrimSpace(request.Where) == "") == (request.Column == "") {
			return errors.New("give either --where or --column")
		}
		request.Table, request.Grace = args[0], *grace
		return withLook(command, std, flags, func(l *look) error {
			stopProgress := startProgress(l.err, l.session.Progress)
			report, err := l.session.Erase(l.ctx, request)
			if stopProgress(); report == nil {
				return err
			}
			return cmp.Or(err, l.report(format, report, describeErasure(report, request.Act, err == nil)))
		})
	}
	own := command.Flags()
	own.SortFlags = false
	own.StringVar(&request.Where, "where", "", "erase the rows that meet, or once met, the `CONDITION`")
	own.StringVar(&request.Column, "column", "", "erase the column `NAME`, which may have been dropped")
	own.BoolVar(&request.Act, "yes", false, "do it")
	own.Func("grace", "delete no orphan younger than `TIME`, which must outlast the longest write (default 3d)", setAge(&grace))
	declareFormat(command, &format, "json")
	return command
}

func describeErasure(r *engine.Erased, acted, whole bool) (lines []string) {
	list := func(title string, items []string) {
		for i, item := range items {
			if i == 0 {
				lines = append(lines, title)
			}
			lines = append(lines, "  "+item)
		}
	}
	for _, h := range r.Holdings {
		var items []string
		if h.Kind == syntax.Materialized {
			items = append(items, "rebuilt from its query")
		} else if h.Files > 0 {
			items = append(items, fmt.Sprintf("the data is in %s; the main branch loses %s", spell.Count(h.Files, "file"), spell.Count(h.Rows, "row")))
		}
		if h.Lost > 0 {
			items = append(items, fmt.Sprintf("history lost: %s of %s, from %s to %s", spell.Number(h.Lost), spell.Count(h.Snapshots, "snapshot"), inspect.FormatTime(h.From), inspect.FormatTime(h.Until)))
		} else {
			items = append(items, "no snapshot has the data")
		}
		if h.Rewritten != nil {
			items = append(items, "kept, without the data: "+strings.Join(h.Rewritten, ", "))
		}
		list(h.Table+" ("+h.Kind+")", append(items, h.Costs...))
	}
	if r.Quotations > 0 {
		list("Rejected rows", []string{"all go, with the errors of loads: " + spell.Count(r.Quotations, "record")})
	}
	list("Out of reach", r.Beyond)
	list("Still there", r.Left)
	switch {
	case !acted:
		lines = append(lines, "Nothing was changed. Add --yes to erase.")
	case whole:
		lines = append(lines, fmt.Sprintf("Erased, and the cache is empty. The data is in none of the %s left.", spell.Count(r.Checked, "data file")))
	}
	return lines
}
