package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/local"
	"github.com/eider-lake/eider/internal/syntax"
)

func newCheckCommand(std streams, flags *settings) *cobra.Command {
	var (
		format string
		deep   bool
	)
	command := &cobra.Command{
		Use:   "check TABLE",
		Short: "Verify a table's files and metadata, and say what maintenance it needs",
		Long: `Verify that every file of every snapshot is there with its recorded size, and that
counts, ids and sequence numbers agree. Each fault is named, and the exit status is then 1.
Small files, delete load and snapshot growth are reported too, but are no faults.

TABLE is a name, a table's folder or a metadata file.`,
		Example: "  eider check trips\n  eider check --deep --format json s3://bucket/trips",
		Args:    oneArgument(tableArgument),
		RunE: func(command *cobra.Command, args []string) error {
			if deep { // What is in the cache says nothing of the files as they are now.
				parent := cmp.Or(flags.engine.CacheDir, os.TempDir())
				err := local.MakeFolder(parent)
				if err == nil {
					flags.engine.CacheDir, err = os.MkdirTemp(parent, "eider-check-")
				}
				if err != nil {
					return std.fail(failure.IO.Errorf("cannot make a folder for the files being read: %w", err))
				}
				defer func() { _ = os.RemoveAll(flags.engine.CacheDir) }()
			}
			return withLook(command, std, flags, func(l *look) error { return l.check(args[0], deep, format, invocation(command)) })
		},
	}
	command.Flags().BoolVar(&deep, "deep", false, "also read every file, and verify its counts, bounds and partition values")
	declareFormat(command, &format, "json")
	return command
}

type checkReport struct {
	Table string `json:"table"`
	*maintain.Checked
	Findings []maintain.Finding `json:"findings"`
}

func (l *look) check(name string, deep bool, format, program string) error {
	t, err := l.noting(l.session.BrowseFiles(l.ctx, name))
	if err != nil {
		return err
	}
	stopProgress := startProgress(l.err, l.session.Progress)
	defer stopProgress()
	report := checkReport{Table: t.Name, Findings: []maintain.Finding{}}
	if report.Checked, err = l.session.Check(l.ctx, t.Rows, deep); err != nil {
		return err
	}
	if t.Ref != "" {
		fmt.Fprintf(l.err, "Note: faults are sought in every snapshot, and the advice is for the main branch, not for %s\n", spell.Visible(syntax.QuoteName(t.Ref)))
	}
	findings, err := maintain.Findings(l.ctx, t.Rows)
	for _, f := range findings {
		f.Command = program + strings.TrimPrefix(f.Command, "eider")
		report.Findings = append(report.Findings, f)
	}
	lines := report.lines(deep, t.Rows.Traits().Manifests)
	if len(findings) > 0 && !t.ByPath {
		lines = append(lines, "", "For all routine maintenance at once: "+program+" maintain "+spell.ShellWord(t.Name))
	}
	stopProgress()
	printErr := l.report(format, report, lines)
	if n := len(report.Faults); n > 0 {
		return failure.Corrupt.Errorf("table %s has %s", t.Name, spell.Count(int64(n), "fault"))
	}
	return cmp.Or(err, printErr)
}

func (r checkReport) lines(deep, hasManifests bool) (lines []string) {
	for _, fault := range r.Faults {
		lines = append(lines, fmt.Sprintf("FAULT %s: %s", storage.Redact(fault.File), fault.Problem))
	}
	verdict, verb := "no faults", "checked"
	if len(r.Faults) > 0 {
		verdict = spell.Count(int64(len(r.Faults)), "fault")
	}
	if deep {
		verb = "read"
	}
	metadata := spell.Count(r.Snapshots, "snapshot")
	if hasManifests {
		metadata += ", " + spell.Count(r.Manifests, "manifest")
	}
	lines = append(lines, fmt.Sprintf("%s: %s; %s %s, %s and %s", r.Table, verdict, verb, metadata, spell.Count(r.DataFiles, "data file"), spell.Count(r.DeleteFiles, "delete file")))
	for _, f := range r.Findings {
		lines = append(lines, "", f.Kind+": "+f.Message, "  "+f.Command)
	}
	return lines
}
