package maintain

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// Finding is something that makes a sound table slower or larger than it need be.
type Finding struct {
	Kind    string `json:"kind"` // small files, delete load, manifests or snapshot growth
	Message string `json:"message"`
	// Command mends it, from a shell.
	Command string `json:"command"`
}

// From these numbers on, there is a finding.
const (
	manySmallFiles  = 5
	manyDeleteFiles = 5
	muchDeleted     = 0.05
	manyManifests   = 20
	manySnapshots   = 100
)

// Findings reads only the current snapshot's metadata.
func Findings(ctx context.Context, rows format.Table) ([]Finding, error) {
	t := rows.Described()
	h := &health{Table: t, manifests: rows.Traits().Manifests}
	plan, err := rows.Plan(ctx, t.Current(), iceberg.Expr{})
	if err == nil && !format.FollowsSource(t, plan) {
		h.smallFiles(slices.DeleteFunc(slices.Clone(plan.Files), func(f *scan.File) bool { return f.Inlined != nil }))
		h.deleteLoad(plan)
	} else if err != nil && !failure.Is(err, failure.Unsupported) { // Files that we cannot read, we cannot mend.
		return nil, err
	}
	if h.manifests {
		manifests, err := t.Manifests(ctx, t.Current().Snapshot)
		if err != nil {
			return nil, err
		}
		if n := len((table.Regrouping{SmallOnly: true}).Chosen(t, manifests)); n >= manyManifests {
			h.note("manifests", remedy{procedure: "rewrite_manifests"}, "the current snapshot lists %s", spell.Count(int64(n), "small manifest"))
		}
	}
	err = h.snapshotGrowth()
	return h.findings, err
}

type health struct {
	*table.Table
	manifests bool // the table has those, and metadata files
	findings  []Finding
}

// remedy is a procedure with its further arguments, and the flags that make eider maintain do the same.
type remedy struct{ procedure, arguments, flags string }

func (h *health) note(kind string, r remedy, format string, args ...any) {
	command := "eider maintain " + spell.ShellWord(h.Name) + r.flags
	if !h.ByPath { // Procedures take only names.
		command = "eider -c " + spell.ShellStatement(fmt.Sprintf("CALL %s(%s%s)", r.procedure, syntax.Quote(h.Name), r.arguments))
	}
	h.findings = append(h.findings, Finding{kind, fmt.Sprintf(format, args...), command})
}

func (h *health) smallFiles(files []*scan.File) {
	c := NewCompaction(h.Table, 0)
	c.Largest, c.DeleteFiles, c.DeleteRatio = math.MaxInt64, math.MaxInt64, math.Inf(1)
	var small, bytes, saved int64
	for _, g := range c.Choose(files) {
		small, bytes, saved = small+int64(len(g)), bytes+g.Bytes(), saved+c.saved(g)
	}
	if small >= manySmallFiles {
		h.note("small files", remedy{procedure: "rewrite_data_files"}, "%s of %s on average could be %s",
			spell.Count(small, "data file"), spell.Size(bytes/small), spell.Number(small-saved))
	}
}

func (h *health) deleteLoad(plan *scan.Plan) {
	var rows, deleted, affected int64
	counted := map[*scan.Deletes]bool{}
	for _, f := range plan.Files {
		rows, affected = rows+f.Rows, affected+int64(min(1, len(f.Deletes)))
		for _, d := range slices.DeleteFunc(slices.Clone(f.Deletes), func(d *scan.Deletes) bool { return counted[d] }) {
			deleted, counted[d] = deleted+d.Rows, true
		}
	}
	if len(counted) >= manyDeleteFiles || deleted > 0 && float64(deleted) >= muchDeleted*float64(rows) {
		h.note("delete load", remedy{procedure: "rewrite_data_files"}, "%s with %s, against %s, slow the reading of %s",
			spell.Count(int64(len(counted)), "delete file"), spell.Count(deleted, "delete"), spell.Count(rows, "row"), spell.Count(affected, "data file"))
	}
}

func (h *health) snapshotGrowth() error {
	now := time.Now()
	_, expired, err := Retention{wholeSpan: true}.expired(h.Table, now)
	if err != nil || !h.Metadata.CollectsGarbage() {
		return err
	}
	_, surplus, err := Retention{OlderThan: &now, RetainLast: manySnapshots}.expired(h.Table, now)
	surplus = slices.DeleteFunc(surplus, func(id int64) bool { return table.IsLive(h.Metadata.Snapshot(id)) }) // Thinning sees to those.
	switch all := spell.Count(int64(len(h.Metadata.Snapshots)), "snapshot"); {
	case len(expired) > 0:
		h.note("snapshot growth", remedy{procedure: "expire_snapshots"}, "the retention has run out for %s of %s", spell.Number(int64(len(expired))), all)
	case h.manifests && len(surplus) > 0 && len(h.Metadata.Snapshots) > manySnapshots:
		n := strconv.Itoa(manySnapshots)
		h.note("snapshot growth", remedy{"expire_snapshots", ", older_than => now(), retain_last => " + n, " --retain 0 --retain-last " + n},
			"every commit writes all %s again, and none is past its retention", all)
	}
	return err
}
