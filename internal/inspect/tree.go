package inspect

import "slices"

// Change is what a commit did with a file.
type Change int

// The changes, in the order in which a tree shows them.
const (
	Added Change = iota
	Removed
	Kept
	changes
)

func (c Change) String() string { return [...]string{"added", "removed", "kept"}[c] }

// Sign marks the change where there is no colour.
func (c Change) Sign() string { return [...]string{"+", "-", "="}[c] }

// Tally counts files, and what they hold.
type Tally struct{ Files, Rows, Bytes int64 }

func (t *Tally) add(other Tally) {
	t.Files, t.Rows, t.Bytes = t.Files+other.Files, t.Rows+other.Rows, t.Bytes+other.Bytes
}

// Tallies has a tally for each Change.
type Tallies [changes]Tally

func (t *Tallies) add(other Tallies) {
	for change := range t {
		t[change].add(other[change])
	}
}

// Tree is the files of one snapshot, and those that its commit removed.
type Tree struct {
	Table, MetadataFile string
	// Catalog names the format of a table that has neither metadata files nor manifests. Its Manifests are tables of the catalog.
	Catalog      string
	Commit       *Commit // nil if the table has no snapshot
	ManifestList string  // empty for an old snapshot that names its manifests itself
	Manifests    []*Manifest
	// Folded stands for the manifests that are left out, by their Change.
	Folded        [changes]FoldedManifests
	Data, Deletes Tallies
	// These count what the catalog holds in the place of files, by the commits that put it there.
	InlinedData, InlinedDeletes Tallies
	// Partial is set if the parent snapshot is gone, so that only what the manifests themselves record as removed is known.
	Partial bool
}

// FoldedManifests counts manifests, and the files in them.
type FoldedManifests struct {
	Count int64
	Files Tallies
}

// Manifest is a branch of a tree.
type Manifest struct {
	Path    string
	Change  Change
	Deletes bool
	Inlined bool
	Size    int64
	Files   []Leaf
	// Total counts all of its files, and Folded those that are not in Files.
	Total, Folded Tallies
	// Relisted counts the files of a removed manifest that the tree shows under a new one.
	Relisted int64
}

// Leaf is a data file, a delete file or a deletion vector.
type Leaf struct {
	Path, Content, Format string
	Change                Change
	Rows, Size            int64
	Partition             Record
	AppliesTo             string // the one data file that the deletes are for, if that is recorded
	Note                  string // which commits it is of, unless it is a file of one
}

// A folded tree shows this many manifests of each Change, and this many files of each Change
// in a manifest; or one more, where that takes the place of a fold.
const shownManifests, shownFiles = 4, 3

func (t *Tree) gather(manifests []*Manifest, fold bool) {
	var total, seen [changes]int
	for _, m := range manifests {
		total[m.Change]++
	}
	for _, m := range manifests {
		switch {
		case m.Inlined && m.Deletes:
			t.InlinedDeletes.add(m.Total)
		case m.Inlined:
			t.InlinedData.add(m.Total)
		case m.Deletes:
			t.Deletes.add(m.Total)
		default:
			t.Data.add(m.Total)
		}
		if seen[m.Change]++; fold && seen[m.Change] > shownManifests && total[m.Change] > shownManifests+1 {
			t.Folded[m.Change].Count++
			t.Folded[m.Change].Files.add(m.Total)
			continue
		}
		m.foldSpares()
		t.Manifests = append(t.Manifests, m)
	}
}

// foldSpares folds each file that was held in case it would be the only one to fold.
func (m *Manifest) foldSpares() {
	var seen [changes]int
	m.Files = slices.DeleteFunc(m.Files, func(f Leaf) bool {
		seen[f.Change]++
		spare := seen[f.Change] > shownFiles && m.Folded[f.Change].Files > 0
		if spare {
			m.Folded[f.Change].add(f.tally())
		}
		return spare
	})
}

// Record is an unfolded tree as data.
func (t *Tree) Record() Record {
	r := Record{{"table", t.Table}, {"metadata_file", t.MetadataFile}, {"snapshot", literal("null")}}
	if c := t.Commit; c != nil {
		r[2].Value = Record{
			{"snapshot_id", c.ID}, {"parent_id", optional(c.ParentID)}, {"sequence_number", c.Sequence}, {"time", FormatTime(c.Time)}, {"operation", c.Operation},
		}
	}
	if t.Catalog != "" {
		return append(slices.Delete(r, 1, 2), Record{
			{"data_files", t.Data.record()}, {"delete_files", t.Deletes.record()}, {"inlined_data", t.InlinedData.record()}, {"inlined_deletes", t.InlinedDeletes.record()},
			{"catalog_tables", eachBlock(t.Manifests, func(m *Manifest) Record { return Record{{"name", m.Path}, {"files", eachBlock(m.Files, Leaf.record)}} })},
		}...)
	}
	return append(r, Record{
		{"partial", t.Partial}, {"data_files", t.Data.record()}, {"delete_files", t.Deletes.record()},
		{"manifest_list", unlessZero(t.ManifestList)}, {"manifests", eachBlock(t.Manifests, (*Manifest).record)},
	}...)
}

func (t Tallies) record() (r Record) {
	for change := range changes {
		r = append(r, Member{change.String(), Record{{"files", t[change].Files}, {"rows", t[change].Rows}, {"size", t[change].Bytes}}})
	}
	return r
}

func (m *Manifest) record() Record {
	content := "data"
	if m.Deletes {
		content = "deletes"
	}
	return Record{
		{"path", m.Path}, {"change", m.Change.String()}, {"content", content}, {"size", m.Size}, {"relisted_files", unlessZero(m.Relisted)},
		{"files", eachBlock(m.Files, Leaf.record)},
	}
}

func (f Leaf) record() Record {
	return Record{
		{"path", unlessZero(f.Path)}, {"change", f.Change.String()}, {"content", f.Content}, {"format", unlessZero(f.Format)},
		{"partition", f.Partition}, {"rows", f.Rows}, {"size", f.Size}, {"referenced_data_file", unlessZero(f.AppliesTo)}, {"note", unlessZero(f.Note)},
	}
}
