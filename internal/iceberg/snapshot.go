package iceberg

import (
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

// The operations of a snapshot's summary.
const (
	OpAppend    = "append"
	OpOverwrite = "overwrite"
	OpDelete    = "delete"
	OpReplace   = "replace"
)

// MainBranch is the branch whose head is the current snapshot.
const MainBranch = "main"

// The types of Ref.
const (
	Branch = "branch"
	Tag    = "tag"
)

// Snapshot is the state of a table's rows after one commit.
type Snapshot struct {
	SnapshotFields

	// raw is the snapshot as it was read: copying it is far quicker than encoding.
	raw json.RawMessage
}

// SnapshotFields are the members of a snapshot that we know.
type SnapshotFields struct {
	Sequence     int64      `json:"sequence-number,omitempty"`
	ID           int64      `json:"snapshot-id"`
	ParentID     *int64     `json:"parent-snapshot-id,omitempty"`
	TimestampMS  int64      `json:"timestamp-ms"`
	Summary      Properties `json:"summary,omitempty"`
	ManifestList string     `json:"manifest-list,omitempty"`
	Manifests    []string   `json:"manifests,omitzero"` // in version 1, instead of a list
	SchemaID     *int       `json:"schema-id,omitempty"`
	FirstRowID   *int64     `json:"first-row-id,omitempty"`
	AddedRows    *int64     `json:"added-rows,omitempty"`
	KeyID        string     `json:"key-id,omitempty"`
}

// UnmarshalJSON reads a snapshot and keeps its bytes.
func (s *Snapshot) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &s.SnapshotFields); err != nil {
		return err
	}
	if s.ManifestList == "" && s.Manifests == nil {
		return errors.New("a snapshot has no manifest-list")
	}
	s.raw = slices.Clone(data)
	return nil
}

// MarshalJSON writes the snapshot; one that was read is written as it was.
func (s *Snapshot) MarshalJSON() ([]byte, error) {
	if s.raw != nil {
		return s.raw, nil
	}
	return json.Marshal(s.SnapshotFields)
}

// Operation says what kind of commit made the snapshot, if its writer did.
func (s *Snapshot) Operation() string { return s.Summary["operation"] }

// Ref is a branch or a tag.
type Ref struct {
	SnapshotID         int64  `json:"snapshot-id"`
	Type               string `json:"type"`
	MinSnapshotsToKeep *int   `json:"min-snapshots-to-keep,omitempty"`
	MaxSnapshotAgeMS   *int64 `json:"max-snapshot-age-ms,omitempty"`
	MaxRefAgeMS        *int64 `json:"max-ref-age-ms,omitempty"`
	unknown            unknownMembers
}

// SnapshotLogEntry records when a snapshot became the current one.
type SnapshotLogEntry struct {
	TimestampMS int64 `json:"timestamp-ms"`
	SnapshotID  int64 `json:"snapshot-id"`
}

// Snapshot returns the snapshot with the id, or nil.
func (m *Metadata) Snapshot(id int64) *Snapshot {
	for _, s := range slices.Backward(m.Snapshots) {
		if s.ID == id {
			return s
		}
	}
	return nil
}

// Head returns the snapshot that a branch or tag names, or nil.
func (m *Metadata) Head(ref string) *Snapshot {
	if r, ok := m.Refs[ref]; ok {
		return m.Snapshot(r.SnapshotID)
	}
	return nil
}

// Ancestry yields s, its parent, and so on, as far as snapshots are kept.
func (m *Metadata) Ancestry(s *Snapshot) iter.Seq[*Snapshot] {
	return func(yield func(*Snapshot) bool) {
		unvisited := make(map[int64]*Snapshot, len(m.Snapshots))
		for _, known := range m.Snapshots {
			unvisited[known.ID] = known
		}
		for at := s; at != nil && yield(at) && at.ParentID != nil; at = unvisited[*at.ParentID] {
			delete(unvisited, at.ID)
		}
	}
}

// IsAncestor reports whether the snapshot with the id is s or led to s.
func (m *Metadata) IsAncestor(id int64, s *Snapshot) bool {
	for ancestor := range m.Ancestry(s) {
		if ancestor.ID == id {
			return true
		}
	}
	return false
}

// SnapshotAt returns the snapshot that was current at an instant. It follows
// the snapshot log and not parents, so that rollbacks count.
func (m *Metadata) SnapshotAt(at time.Time) (*Snapshot, error) {
	if len(m.SnapshotLog) == 0 {
		return nil, failure.NotFound.Errorf("there is no snapshot at %s: the snapshot log is empty", formatInstant(at))
	}
	for _, entry := range slices.Backward(m.SnapshotLog) {
		if entry.TimestampMS > at.UnixMilli() {
			continue
		}
		if s := m.Snapshot(entry.SnapshotID); s != nil {
			return s, nil
		}
		return nil, failure.NotFound.Errorf("snapshot %d, which was current at %s, has expired", entry.SnapshotID, formatInstant(at))
	}
	if s, err := m.thinnedAt(at); s != nil || err != nil {
		return s, err
	}
	return nil, failure.NotFound.Errorf("there is no snapshot at or before %s; the history starts at %s",
		formatInstant(at), formatInstant(time.UnixMilli(append(m.Spans(), Span{FromMS: m.SnapshotLog[0].TimestampMS})[0].FromMS)))
}

func formatInstant(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.000 UTC") }

// PickedFromKey is in the summary of a snapshot that repeats the change of another, whose id it holds.
const PickedFromKey = "source-snapshot-id"

// OffLine returns the snapshots whose changes are known not to be in a head, which may be nil: they were rolled back, or are another branch's.
func (m *Metadata) OffLine(head *Snapshot) map[int64]bool {
	on, knownSince := map[int64]bool{}, int64(0)
	for s := range m.Ancestry(head) {
		on[s.ID], on[s.Summary.Int(PickedFromKey, 0)], knownSince = true, true, 0
		if s.ParentID != nil { // What led to it has expired, unless the loop goes on.
			knownSince = s.TimestampMS
		}
	}
	off := map[int64]bool{}
	for _, s := range m.Snapshots {
		if !on[s.ID] && s.TimestampMS >= knownSince {
			off[s.ID] = true
		}
	}
	return off
}
