package table

import (
	"context"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
)

// checkComplete notices a list that was cut between two Avro blocks, which leaves it well-formed.
// Only the snapshot's summary can tell, and some writers get its totals wrong.
func (t *Table) checkComplete(ctx context.Context, s *iceberg.Snapshot, manifests []manifest.Manifest) error {
	const manifestsInABlock = 20 // at least, as most writers fill their blocks
	if err := t.checkAgainstParent(ctx, s, manifests); err != nil {
		return err
	}
	for content, kind := range []string{manifest.Data: "data", manifest.Deletes: "delete"} {
		listed, known := liveFiles(manifests, manifest.Content(content))
		totalKey := "total-" + kind + "-files"
		total, added := s.Summary.Int(totalKey, 0), s.Summary.Int("added-"+kind+"-files", 0)
		if known && listed < total && manifest.Content(content) == manifest.Deletes && t.Metadata.FormatVersion >= 3 {
			total = min(total, t.leastDeleteFiles(ctx, s))
		}
		if total = max(total, added); !known || listed >= total {
			continue
		}
		if listed < added || len(manifests) == 0 || len(manifests) > manifestsInABlock ||
			onlyAdds(s, manifests) && t.parentTotalIsRight(ctx, s, manifest.Content(content), totalKey) {
			return failure.Corrupt.Errorf("it is cut short: it lists %d %s files, but its snapshot has %d", listed, kind, total)
		}
	}
	return nil
}

// leastDeleteFiles goes by the parent's list. DuckDB does not subtract the deletion vectors that it replaces, and Java carries a wrong total on.
func (t *Table) leastDeleteFiles(ctx context.Context, s *iceberg.Snapshot) int64 {
	if s.ParentID == nil {
		return 0
	}
	had, _ := t.listedBy(ctx, t.Metadata.Snapshot(*s.ParentID), manifest.Deletes)
	return had + s.Summary.Int("added-dvs", 0) + s.Summary.Int("added-equality-delete-files", 0) - s.Summary.Int("removed-delete-files", 0)
}

// checkAgainstParent is for a snapshot without totals: what it added must be there, and after an append all that its parent had.
func (t *Table) checkAgainstParent(ctx context.Context, s *iceberg.Snapshot, manifests []manifest.Manifest) error {
	listed, known := liveFiles(manifests, manifest.Data)
	if !known || s.Summary.Int("total-data-files", -1) >= 0 {
		return nil
	}
	var rows int64
	for _, m := range manifests {
		if m.Content == manifest.Data {
			rows += m.Rows[manifest.Added] + m.Rows[manifest.Existing]
		}
	}
	counted := !slices.ContainsFunc(manifests, func(m manifest.Manifest) bool { return slices.Contains(m.Rows[:], manifest.Unknown) })
	if added := s.Summary.Int("added-records", 0); counted && rows < added || len(manifests) == 0 && s.Summary.Int("total-records", 0) > 0 {
		return failure.Corrupt.Errorf("it is cut short: it lists %d rows, but its snapshot has at least %d", rows, max(added, s.Summary.Int("total-records", 0)))
	}
	deleted := s.Summary.Int("deleted-data-files", 0) // A list always has the manifest that records them.
	if len(manifests) == 0 && deleted+s.Summary.Int("added-delete-files", 0) > 0 {
		return failure.Corrupt.Errorf("it is cut short: it lists no manifest, but its snapshot has changed files")
	}
	if s.ParentID == nil || s.Operation() != iceberg.OpAppend {
		return nil
	}
	had, known := t.listedBy(ctx, t.Metadata.Snapshot(*s.ParentID), manifest.Data)
	if least := had + s.Summary.Int("added-data-files", 0); known && listed < least {
		return failure.Corrupt.Errorf("it is cut short: it lists %d data files, but its snapshot has at least %d", listed, least)
	}
	return nil
}

// onlyAdds reports whether a snapshot removes no file. It is in subtracting that writers' totals go wrong.
func onlyAdds(s *iceberg.Snapshot, manifests []manifest.Manifest) bool {
	count := func(key string) int64 { return s.Summary.Int(key, 0) }
	return s.Operation() == iceberg.OpAppend || count("added-delete-files") > 0 && count("deleted-data-files")+count("removed-delete-files") == 0 &&
		!slices.ContainsFunc(manifests, func(m manifest.Manifest) bool {
			return m.SnapshotID == s.ID && m.Files[manifest.Deleted]+m.Files[manifest.Existing] != 0
		})
}

func (t *Table) parentTotalIsRight(ctx context.Context, s *iceberg.Snapshot, content manifest.Content, totalKey string) bool {
	if s.ParentID == nil {
		return true
	}
	parent := t.Metadata.Snapshot(*s.ParentID)
	listed, known := t.listedBy(ctx, parent, content)
	return known && listed == parent.Summary.Int(totalKey, -1)
}

// listedBy counts the live files in the list of a snapshot, which may be nil, without checking that list.
func (t *Table) listedBy(ctx context.Context, s *iceberg.Snapshot, content manifest.Content) (count int64, known bool) {
	if s == nil || s.ManifestList == "" {
		return 0, false
	}
	data, errRead := t.read(ctx, "manifest list", s.ManifestList, manifest.MaxFileSize)
	manifests, errList := manifest.ReadList(data)
	count, known = liveFiles(manifests, content)
	return count, known && errRead == nil && errList == nil
}

func liveFiles(manifests []manifest.Manifest, content manifest.Content) (count int64, known bool) {
	for _, m := range manifests {
		if m.Content != content {
			continue
		}
		if m.Files[manifest.Added] == manifest.Unknown || m.Files[manifest.Existing] == manifest.Unknown {
			return 0, false
		}
		count += m.Files[manifest.Added] + m.Files[manifest.Existing]
	}
	return count, true
}
