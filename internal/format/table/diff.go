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
	var line []*iceberg.Snapshot
	reached := from == nil
	for s := range t.Metadata.Ancestry(to.Snapshot) {
		if from != nil && s.ID == from.ID {
			reached = true
			break
		}
		line = append(line, s)
	}
	if !reached {
		return nil, failure.Invalid.Errorf("snapshot %d of table %s did not lead to the later one, or the snapshots between them have expired", from.ID, t.Name)
	}
	d := &differ{Table: t, read: map[string]*found{}}
	if d.empty, err = t.emptyPlan(to.Schema, iceberg.Expr{}); err != nil {
		return nil, err
	}
	before, err := d.liveManifests(ctx, from)
	for i := len(line) - 1; i >= 0 && err == nil; i-- {
		var after []manifest.Manifest
		if after, err = d.liveManifests(ctx, line[i]); err == nil && line[i].Operation() != iceberg.OpReplace {
			step := Step{Snapshot: line[i]}
			step.Before, step.After, err = d.compare(ctx, before, after)
			steps = append(steps, step)
		}
		before = after
	}
	return steps, err
}

// differ compares one snapshot with the next, at a cost that goes by what differs.
type differ struct {
	*Table
	empty *scan.Plan
	read  map[string]*found // by the manifest's path, for as long as snapshots have it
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
		return d.search(ctx, &unread[i], d.empty, false, d.read[unread[i].Path])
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
