package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/inspect"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/trino"
)

func newMaintainCommand(std streams, flags *settings) *cobra.Command {
	m := maintenance{Options: maintain.Options{Memory: new(maintain.Memory)}}
	command := &cobra.Command{
		Use:   "maintain [TABLE…]",
		Short: "Compact tables, expire their snapshots and delete the files that nothing needs",
		Long: `Do what each table needs: join small files and apply deletes, join manifests, expire
snapshots, and delete the files, old metadata files among them, that nothing needs.

TABLE is a name, a table's folder or a metadata file; with none, every table of the
catalog is maintained, and the dropped ones whose retention has ended are deleted.
A table that is in no catalog is only compacted.`,
		Example: "  eider maintain --dry-run\n  eider maintain trips --retain 7d --retain-last 10\n  eider maintain --engine trino://me@host:8080/lake",
		RunE: func(command *cobra.Command, args []string) error {
			if slices.Contains(args, "") {
				return errors.New("a table's name is empty")
			}
			run := func() error { return withLook(command, std, flags, func(l *look) error { return m.run(l, args) }) }
			if flags.cluster == "" {
				return run()
			}
			cluster, err := trino.Open(flags.cluster)
			if err != nil {
				return err
			}
			m.Rewrite = clusterRewriter{cluster}.rewrite
			err = run()
			return cmp.Or(err, std.finish(0, cluster))
		},
	}
	own := command.Flags()
	own.SortFlags = false
	own.BoolVar(&m.DryRun, "dry-run", false, "say what would be done, and change nothing")
	own.Func("retain", "keep the history of the last `TIME`, such as 7d, 12h or 0 (default the table's retention, or 5d)", setAge(&m.Retain))
	own.Func("retain-last", "keep at least `N` snapshots of each branch (default the table's number, or 1)", func(text string) (err error) {
		if m.RetainLast, err = strconv.Atoi(text); err != nil || m.RetainLast < 1 {
			return errors.New("give a whole number, 1 or more")
		}
		return nil
	})
	own.Func("grace", "delete no orphan younger than `TIME`, which must outlast the longest write (default 3d)", setAge(&m.Grace))
	flags.declareCluster(command, "leave the rewriting of data files to the cluster")
	declareFormat(command, &m.format, "json")
	return command
}

// setAge reads a length of time as Go spells it, or in days.
func setAge(age **time.Duration) func(string) error {
	return func(text string) error {
		d, err := time.ParseDuration(text)
		if days, inDays := strings.CutSuffix(text, "d"); inDays {
			if d, err = time.ParseDuration(days + "h"); d > math.MaxInt64/24 || strings.ContainsAny(days, "hms") {
				d = -1
			}
			d *= 24
		}
		if *age = &d; err != nil || d < 0 || strings.HasPrefix(text, "-") {
			return errors.New("give a length of time such as 7d, 12h, 30m or 0")
		}
		return nil
	}
}

type maintenance struct {
	maintain.Options
	format string
}

// run goes on after a table has failed.
func (m *maintenance) run(l *look, names []string) error {
	var jobs []func() (*maintain.Report, error)
	var collectErr error
	for _, name := range names {
		jobs = append(jobs, func() (*maintain.Report, error) { return l.session.MaintainNamed(l.ctx, name, m.Options) })
	}
	if len(names) == 0 {
		ids, err := l.engine.Tables(l.ctx)
		if err != nil {
			return err
		}
		if collectErr = m.collect(l); len(ids) == 0 {
			fmt.Fprintf(l.err, "The catalog has no tables%s.\n", absentLake(l.options))
		}
		for _, id := range ids {
			jobs = append(jobs, func() (*maintain.Report, error) { return l.session.Maintain(l.ctx, id, m.Options) })
		}
	}
	kind, failed := failure.IO, 0
	for _, job := range jobs {
		stopProgress := startProgress(l.err, l.session.Progress)
		report, err := job()
		if stopProgress(); report != nil && (err == nil || report.After != report.Before) {
			if printErr := l.report(m.format, report, m.lines(report)); !errors.Is(printErr, errOutputClosed) {
				err = cmp.Or(err, printErr)
			}
		}
		switch {
		case err == nil:
			continue
		case len(jobs) == 1 || l.ctx.Err() != nil:
			return err
		case failure.Is(err, failure.OutcomeUnknown):
			kind = failure.OutcomeUnknown
		}
		fmt.Fprintf(l.err, "Error: %s\n", spell.Visible(scrubbed(err)))
		failed++
	}
	if failed > 0 {
		return kind.Errorf("%d of %d tables could not be maintained", failed, len(jobs))
	}
	return collectErr
}

// collect frees the files of the dropped tables whose retention has ended.
func (m *maintenance) collect(l *look) error {
	reports, err := l.session.Collect(l.ctx, m.Options)
	for _, r := range reports {
		if printErr := l.report(m.format, r, append([]string{r.Table + ": " + r.Actions(m.DryRun)}, notesOf(r)...)); !errors.Is(printErr, errOutputClosed) {
			err = cmp.Or(err, printErr)
		}
	}
	return err
}

func (m *maintenance) lines(r *maintain.Report) []string {
	column := func(title string, m maintain.Measures) []string {
		cells := []string{title, spell.Number(m.DataFiles), spell.Number(m.DeleteFiles), spell.Number(m.Manifests), spell.Number(m.Snapshots), "?", "?"}
		if m.Files >= 0 {
			cells[5], cells[6] = spell.Number(m.Files), spell.Size(m.Bytes)
		}
		return cells
	}
	rows := [][]string{{"", "data files", "delete files", "manifests", "snapshots", "all files", "bytes"}, column("before", r.Before)}
	if !m.DryRun {
		rows = append(rows, column("after", r.After))
	}
	lines := []string{r.Table + ": " + r.Actions(m.DryRun)}
	for _, line := range inspect.Align(rows) {
		lines = append(lines, "  "+line)
	}
	return append(lines, notesOf(r)...)
}

func notesOf(r *maintain.Report) (lines []string) {
	for _, note := range r.Notes {
		lines = append(lines, "  Note: "+note)
	}
	return lines
}

type clusterRewriter struct{ *trino.Session }

func (c clusterRewriter) rewrite(ctx context.Context, id catalog.Ident, t *table.Table, limit int64) error {
	name := func(suffix string) string { return syntax.Name{id.Namespace, id.Name + suffix}.SQL() }
	// The address may lead to another catalog, with a table of the same name.
	rows, err := c.Query(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE snapshot_id = %d", name("$snapshots"), t.Current().Snapshot.ID))
	if err == nil && len(rows) == 0 {
		err = failure.Invalid.Errorf("its table of that name is another one; it must share the catalog")
	}
	if err == nil {
		_, err = c.Query(ctx, fmt.Sprintf("ALTER TABLE %s EXECUTE optimize(file_size_threshold => '%dB')", name(""), limit))
	}
	if err != nil {
		return fmt.Errorf("the cluster cannot rewrite table %s: %w", t.Name, err)
	}
	return nil
}
