package table

import (
	"context"
	"slices"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/scan"
)

// Revived names a data file that had a deletion vector in one snapshot, and is in a later one without any; or it returns "".
func (t *Table) Revived(ctx context.Context, from, to *iceberg.Snapshot) (string, error) {
	d, err := t.newDiffer(t.Metadata.CurrentSchema())
	if err != nil {
		return "", err
	}
	before, err := d.liveManifests(ctx, from)
	if err != nil {
		return "", err
	}
	after, err := d.liveManifests(ctx, to)
	if err != nil {
		return "", err
	}
	had, err := d.withVectors(ctx, before, after)
	if err != nil {
		return "", err
	}
	has, err := d.withVectors(ctx, after, before)
	if had = slices.DeleteFunc(had, func(file string) bool { _, found := slices.BinarySearch(has, file); return found }); len(had) == 0 || err != nil {
		return "", err
	}
	_, changed, err := d.compare(ctx, before, after) // Only this reads the manifests of data.
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(changed.Files, func(f *scan.File) bool { _, found := slices.BinarySearch(had, f.Name); return found }); i >= 0 {
		return changed.Files[i].Name, nil
	}
	return "", nil
}

// withVectors lists, in order, the data files that have a vector in one of the manifests that others lack.
func (d *differ) withVectors(ctx context.Context, manifests, others []manifest.Manifest) (files []string, err error) {
	shared := map[string]bool{}
	for _, m := range others {
		shared[m.Path] = true
	}
	own := slices.DeleteFunc(slices.Clone(manifests), func(m manifest.Manifest) bool { return m.Content != manifest.Deletes || shared[m.Path] })
	if err := d.load(ctx, own); err != nil {
		return nil, err
	}
	for _, m := range own {
		for _, f := range d.read[m.Path].deletes {
			if f.vectorSize > 0 {
				files = append(files, f.Origin.(*origin).only)
			}
		}
	}
	slices.Sort(files)
	return files, nil
}
