package table

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/scan"
)

// Step is what one snapshot changed: the files that it removed or added, or whose deletes differ, before and after it.
type Step struct {
	Snapshot      *iceberg.Snapshot
	Before, After *scan.Plan
}

// Steps lists the snapshots after from, up to to, that may have changed rows. A nil from is the table's beginning.
func (t *Table) Steps(ctx context.Context, from *iceberg.Snapshot, to Version) (steps []Step, err error) {
	line, known := t.Since(from, to.Snapshot)
	if !known && from != nil {
		return nil, failure.Invalid.Errorf("snapshot %d of table %s did not lead to the later one, or the snapshots between them have expired", from.ID, t.Name)
	}
	d, err := t.newDiffer(to.Schema)
	if err != nil {
		return nil, err
	}
	before, err := d.liveManifests(ctx, from)
	for i := 0; i < len(line) && err == nil; i++ {
		var after []manifest.Manifest
		if after, err = d.liveManifests(ctx, line[i]); err == nil && (line[i].Operation() != iceberg.OpReplace || from == nil && i == 0) {
			step := Step{Snapshot: line[i]}
			step.Before, step.After, err = d.compare(ctx, before, after)
			steps = append(steps, step)
		}
		before = after
	}
	return steps, err
}

// Net lists as few steps as lead from one snapshot to a version. Either may be empty, and the one need not have led to the other.
// A row that came and went may be on both sides. Compactions are passed over where the snapshots between the two are known.
func (t *Table) Net(ctx context.Context, from *iceberg.Snapshot, to Version) (steps []Step, err error) {
	spans := [][2]*iceberg.Snapshot{{from, to.Snapshot}}
	if line, known := t.Since(from, to.Snapshot); known && from != nil {
		spans = nil
		for _, s := range line {
			switch n := len(spans); {
			case s.Operation() == iceberg.OpReplace:
			case n > 0 && spans[n-1][1] == from:
				spans[n-1][1] = s
			default:
				spans = append(spans, [2]*iceberg.Snapshot{from, s})
			}
			from = s
		}
	}
	d, err := t.newDiffer(to.Schema)
	if err != nil {
		return nil, err
	}
	for _, span := range spans {
		before, errBefore := d.liveManifests(ctx, span[0])
		after, errAfter := d.liveManifests(ctx, span[1])
		step := Step{Snapshot: span[1]}
		if err = cmp.Or(errBefore, errAfter); err == nil {
			step.Before, step.After, err = d.compare(ctx, before, after)
		}
		if steps = append(steps, step); err != nil {
			return nil, err
		}
	}
	return steps, nil
}

// Since lists the snapshots after from, up to to, oldest first. They are not known unless the one led to the other, and none between has expired.
func (t *Table) Since(from, to *iceberg.Snapshot) (line []*iceberg.Snapshot, known bool) {
	known = from == nil && to == nil
	for s := range t.Metadata.Ancestry(to) {
		if from != nil && s.ID == from.ID {
			known = true
			break
		}
		line, known = append(line, s), from == nil && s.ParentID == nil
	}
	slices.Reverse(line)
	return line, known
}

// differ compares one snapshot with the next, at a cost that goes by what differs.
type differ struct {
	*Table
	empty *scan.Plan
	read  map[string]*found // by the manifest's path, for as long as snapshots have it
}

func (t *Table) newDiffer(schema *iceberg.Schema) (*differ, error) {
	empty, err := t.emptyPlan(schema, iceberg.Expr{})
	return &differ{Table: t, empty: empty, read: map[string]*found{}}, err
}

func (d *differ) compare(ctx context.Context, before, after []manifest.Manifest) (a, b *scan.Plan, err error) {
	const onlyBefore, onlyAfter, inBoth = 1, 2, 3
	sides, both := map[string]int{}, slices.Concat(before, after)
	for i, m := range both {
		sides[m.Path] |= map[bool]int{true: onlyBefore, false: onlyAfter}[i < len(before)]
	}
	deletesChanged := slices.ContainsFunc(both, func(m manifest.Manifest) bool { return m.Content == manifest.Deletes && sides[m.Path] != inBoth })
	idle := func(m manifest.Manifest) bool {
		return m.Content == manifest.Data && sides[m.Path] == inBoth && !deletesChanged
	}
	before, after = slices.DeleteFunc(slices.Clone(before), idle), slices.DeleteFunc(slices.Clone(after), idle)
	if err := cmp.Or(d.load(ctx, before), d.load(ctx, after)); err != nil {
		return nil, nil, err
	}
	touched := map[string]bool{} // The name "" stands for every file.
	for path, side := range sides {
		if side == inBoth {
			continue
		}
		for _, f := range d.read[path].files {
			touched[f.Name] = true
		}
		for _, f := range d.read[path].deletes {
			touched[f.Origin.(*origin).only] = true
		}
	}
	if a, err = d.plan(ctx, before, touched); err == nil {
		b, err = d.plan(ctx, after, touched)
	}
	if maps.DeleteFunc(d.read, func(path string, _ *found) bool { return sides[path]&onlyAfter == 0 }); err != nil {
		return nil, nil, err
	}
	return differing(a, b), differing(b, a), nil
}

func (d *differ) load(ctx context.Context, manifests []manifest.Manifest) error {
	unread := slices.DeleteFunc(slices.Clone(manifests), func(m manifest.Manifest) bool { return d.read[m.Path] != nil })
	for _, m := range unread {
		d.read[m.Path] = new(found)
	}
	return inParallel(ctx, len(unread), func(ctx context.Context, i int) error {
		return d.search(ctx, &unread[i], d.empty, nil, false, d.read[unread[i].Path])
	})
}

// plan has copies of the touched files, with their deletes.
func (d *differ) plan(ctx context.Context, manifests []manifest.Manifest, touched map[string]bool) (*scan.Plan, error) {
	plan := *d.empty
	var deletes []*deleteFile
	for _, m := range manifests {
		for _, f := range d.read[m.Path].files {
			if touched[f.Name] || touched[""] {
				plan.Files = append(plan.Files, new(*f))
			}
		}
		for _, f := range d.read[m.Path].deletes {
			if only := f.Origin.(*origin).only; only == "" || touched[only] || touched[""] {
				deletes = append(deletes, new(*f))
			}
		}
	}
	slices.SortStableFunc(plan.Files, func(a, b *scan.File) int { return cmp.Compare(a.Sequence, b.Sequence) })
	_, err := d.attachDeletes(ctx, &plan, deletes)
	return &plan, err
}

// differing returns a plan with only the files that other lacks, or has with other deletes.
func differing(plan, other *scan.Plan) *scan.Plan {
	cut := *plan
	cut.Files = slices.DeleteFunc(slices.Clone(plan.Files), unchangedIn(other.Files))
	return &cut
}

// Appended returns the files that a snapshot has added, if it did nothing else, and if a branch has none of them.
func (t *Table) Appended(ctx context.Context, s *iceberg.Snapshot, branch string) (files []manifest.File, only bool, err error) {
	manifests, err := t.Manifests(ctx, s)
	if err != nil || s.Operation() != iceberg.OpAppend || s.Summary[clonedFromKey] != "" {
		return nil, false, err
	}
	added := map[string]bool{}
	for i := range manifests {
		if manifests[i].SnapshotID != s.ID {
			continue
		}
		entries, err := t.Entries(ctx, &manifests[i])
		if err != nil {
			return nil, false, err
		}
		for _, e := range entries {
			if e.Status == manifest.Added && e.SnapshotID == s.ID {
				e.FirstRowID = nil // The new snapshot numbers the rows.
				files, added[e.Path] = append(files, e.File), true
			}
		}
	}
	plan, err := t.Plan(ctx, t.AtBranch(branch), iceberg.Expr{})
	if err != nil {
		return nil, false, err
	}
	return files, !slices.ContainsFunc(plan.Files, func(f *scan.File) bool { return added[f.Name] }), nil
}
