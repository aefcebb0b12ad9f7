package table

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/scan"
)

// origin is what a commit needs to know of a file that a plan has found.
type origin struct {
	manifest  *manifest.Manifest
	partition iceberg.Tuple
	offset    int64  // of a deletion vector
	only      string // the one data file that a delete file is for, if it is for one
}

func idOf(f *scan.File) manifest.FileID {
	return manifest.FileID{Path: f.Name, Offset: f.Origin.(*origin).offset}
}

// found is what one manifest adds to a plan.
type found struct {
	files        []*scan.File
	deletes      []*deleteFile
	read         bool
	skippedFiles int64
	skippedBytes int64
}

// liveManifests returns those of a snapshot's manifests that list live files, oldest first.
func (t *Table) liveManifests(ctx context.Context, s *iceberg.Snapshot) ([]manifest.Manifest, error) {
	manifests, err := t.Manifests(ctx, s)
	slices.Reverse(manifests) // A list has the newest first.
	return slices.DeleteFunc(manifests, func(m manifest.Manifest) bool { return !m.HasLiveFiles() }), err
}

// Plan finds the files of a version that may hold rows which meet the filter, and their deletes.
func (t *Table) Plan(ctx context.Context, v Version, filter iceberg.Expr, surveyed ...int) (*scan.Plan, error) {
	manifests, err := t.liveManifests(ctx, v.Snapshot)
	if err != nil {
		return nil, err
	}
	plan, err := t.emptyPlan(v.Schema, filter)
	if err != nil {
		return nil, err
	}
	results := make([]found, len(manifests))
	mixed := slices.ContainsFunc(manifests, func(m manifest.Manifest) bool { return m.SpecID != manifests[0].SpecID })
	err = inParallel(ctx, len(manifests), func(ctx context.Context, i int) error {
		return t.search(ctx, &manifests[i], plan, surveyed, mixed, &results[i])
	})
	if err != nil {
		return nil, err
	}
	var deletes []*deleteFile
	for _, r := range results {
		plan.Files, deletes = append(plan.Files, r.files...), append(deletes, r.deletes...)
	}
	slices.SortStableFunc(plan.Files, func(a, b *scan.File) int { return cmp.Compare(a.Sequence, b.Sequence) })
	plan.Report = report(v.Snapshot, plan.Files, results)
	plan.Report.DeleteFiles, err = t.attachDeletes(ctx, plan, deletes)
	return plan, err
}

func (t *Table) emptyPlan(schema *iceberg.Schema, filter iceberg.Expr) (*scan.Plan, error) {
	mapping, err := t.Metadata.NameMapping()
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	return &scan.Plan{Table: t.Name, Columns: schema.Fields, Filter: filter, Mapping: mapping}, nil
}

func report(s *iceberg.Snapshot, files []*scan.File, results []found) (r scan.Report) {
	for _, f := range files {
		r.Files.Kept++
		r.Bytes.Kept += f.Size
	}
	r.Files.Total, r.Bytes.Total, r.Manifests.Total = r.Files.Kept, r.Bytes.Kept, int64(len(results))
	for _, result := range results {
		r.Files.Total += result.skippedFiles
		r.Bytes.Total += result.skippedBytes
		if result.read {
			r.Manifests.Kept++
		}
	}
	if r.Manifests.Kept < r.Manifests.Total { // Only the summary knows the size of what was not read.
		r.Bytes.Total = max(r.Bytes.Total, s.Summary.Int("total-files-size", 0))
	}
	return r
}

// search reads one manifest, unless its summaries rule it out. mixed says that the snapshot has files of several partitionings: see mayRoam.
func (t *Table) search(ctx context.Context, m *manifest.Manifest, plan *scan.Plan, surveyed []int, mixed bool, result *found) error {
	spec, err := t.spec(m)
	if err != nil {
		return err
	}
	f := newFileFilter(t.Metadata, spec, plan, surveyed...)
	if !f.mayMatchManifest(m) && (m.Content == manifest.Data || !mixed) {
		if m.Content == manifest.Data {
			result.skippedFiles = max(0, m.Files[manifest.Added]) + max(0, m.Files[manifest.Existing])
		}
		return nil
	}
	result.read = true
	reader := manifest.Reader{Manifest: m, StatsOf: slices.Collect(maps.Keys(f.columns))}
	if m.Content == manifest.Deletes {
		reader.StatsOf = []int{iceberg.DeletePathID}
	}
	var refusal error
	err = t.visit(ctx, reader, func(e *manifest.Entry) {
		switch {
		case e.Status == manifest.Deleted:
		case !f.mayMatchPartition(e.Partition) && (!mixed || !mayRoam(e)), e.Content == manifest.Data && !f.mayMatchStats(&e.File):
			if e.Content == manifest.Data {
				result.skippedFiles++
				result.skippedBytes += e.Size
			}
		case len(e.KeyMetadata) > 0:
			refusal = t.encrypted()
		case !e.IsScannable() && !e.IsVector():
			refusal = t.unreadableFormat(e)
		case e.Content == manifest.Data:
			file := t.scanFile(m, spec, e)
			file.Surveyed, result.files = f.survey(&e.File, surveyed), append(result.files, file)
		default:
			result.deletes = append(result.deletes, t.deleteFile(m, spec, e))
		}
	})
	return cmp.Or(err, refusal)
}

func (t *Table) scanFile(m *manifest.Manifest, spec *iceberg.Spec, e *manifest.Entry) *scan.File {
	f := &scan.File{
		Path: t.Locate(e.Path), Name: e.Path, Size: e.Size, Rows: e.Rows, Groups: len(e.SplitOffsets), Avro: e.Format == manifest.Avro,
		Sequence: e.Sequence, Partition: e.Partition.Key(spec.ID), FirstRowID: e.FirstRowID,
		Origin: &origin{manifest: m, partition: slices.Clone(e.Partition)},
	}
	for i, field := range spec.Fields {
		if field.Transform.Name == iceberg.Identity {
			if f.Constants == nil {
				f.Constants = map[int]any{}
			}
			f.Constants[field.SourceID] = e.Partition[i]
		}
	}
	return f
}

// fileFilter tests what manifests record of the files of one spec against a plan's filter.
type fileFilter struct {
	rows, partitions iceberg.Expr
	columns          map[int]iceberg.Path
	tuple            []iceberg.Field
}

func newFileFilter(m *iceberg.Metadata, spec *iceberg.Spec, plan *scan.Plan, surveyed ...int) *fileFilter {
	f := &fileFilter{
		rows: plan.Filter, partitions: m.Project(plan.Filter, spec, plan.Columns),
		columns: map[int]iceberg.Path{}, tuple: m.PartitionType(spec),
	}
	for _, id := range append(plan.Filter.FieldIDs(), surveyed...) {
		f.columns[id] = iceberg.FindID(plan.Columns, id)
	}
	return f
}

func (f *fileFilter) position(id int) int {
	return slices.IndexFunc(f.tuple, func(field iceberg.Field) bool { return field.ID == id })
}

func (f *fileFilter) mayMatchManifest(m *manifest.Manifest) bool {
	return len(m.Partitions) != len(f.tuple) || f.partitions.MayMatch(func(id int) iceberg.Range {
		i := f.position(id)
		return m.Partitions[i].Range(f.tuple[i].Type)
	})
}

func (f *fileFilter) mayMatchPartition(tuple iceberg.Tuple) bool {
	return f.partitions.MayMatch(func(id int) iceberg.Range { return iceberg.RangeOf(tuple[f.position(id)]) })
}

func (f *fileFilter) mayMatchStats(file *manifest.File) bool {
	return f.rows.MayMatch(func(id int) iceberg.Range { return f.rangeOf(file.Stats(id)) })
}

func (f *fileFilter) rangeOf(stats manifest.ColumnStats) iceberg.Range {
	path := f.columns[stats.ID]
	if path == nil {
		return iceberg.Range{}
	}
	t := path.Leaf().Type
	if t.Floating() && (iceberg.DecodeBound(t, stats.Lower) == nil || iceberg.DecodeBound(t, stats.Upper) == nil) {
		stats.Lower, stats.Upper = nil, nil // A NaN in one bound has spoiled the other.
	}
	r := stats.Range(t)
	if len(path) > 1 { // Writers differ on whether a null struct counts as a null in its members.
		r.NoNulls = false
	}
	return r
}

func (f *fileFilter) survey(file *manifest.File, ids []int) []scan.Stats {
	surveyed := make([]scan.Stats, len(ids))
	for i, id := range ids {
		stats := file.Stats(id)
		stats.Lower, stats.Upper = bytes.Clone(stats.Lower), bytes.Clone(stats.Upper) // The reader reuses its bytes.
		if surveyed[i] = (scan.Stats{ID: id, Range: f.rangeOf(stats), Nulls: stats.Nulls}); stats.Values != file.Rows {
			surveyed[i].Nulls = manifest.Unknown
		}
	}
	return surveyed
}

// onlyFile returns the one data file that a position delete file is for, or "".
func onlyFile(e *manifest.Entry) string {
	if e.ReferencedFile != "" {
		return e.ReferencedFile
	}
	const usualCut = 16
	if paths := e.Stats(iceberg.DeletePathID); len(paths.Lower) > usualCut && bytes.Equal(paths.Lower, paths.Upper) {
		return string(paths.Lower)
	}
	return ""
}
