package flow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// StreamDialect is that under which a stream's view has its definition. No other engine knows it, so none can read the stream.
const StreamDialect = "eider-stream"

// RewindKey is in the summary of a snapshot whose statement has read streams. It holds the SQL that puts them back.
const RewindKey = "eider.rewind-streams"

// Stream gives the changes of a table since its cursor.
type Stream struct {
	Table      catalog.Ident `json:"table"` // as it was named then
	UUID       string        `json:"uuid"`
	AppendOnly bool          `json:"append-only,omitempty"`
	// Position is the last snapshot that was read, or 0.
	Position int64 `json:"-"`
}

// StreamOf returns nil if the view is no stream.
func StreamOf(view *iceberg.View) *Stream {
	var s Stream
	var c catalog.Cursor
	if json.Unmarshal([]byte(view.Current().Query(StreamDialect)), &s) != nil || json.Unmarshal([]byte(view.Properties[catalog.StreamCursor]), &c) != nil {
		return nil
	}
	s.Position = c.Snapshots[s.UUID]
	return &s
}

// CursorAt spells the stream's cursor at a snapshot, which may be nil.
func (s *Stream) CursorAt(snapshot *iceberg.Snapshot) string {
	return catalog.Encode(catalog.Cursor{Snapshots: map[string]int64{s.UUID: IDOf(snapshot)}})
}

// Rewind is the statement that makes the stream anew, at its present place.
func (s *Stream) Rewind(id catalog.Ident) string {
	start := fmt.Sprintf("AT (VERSION => %d)", s.Position)
	if s.Position == 0 {
		start = "SHOW_INITIAL_ROWS = TRUE"
	}
	return fmt.Sprintf("CREATE OR REPLACE STREAM %s ON TABLE %s %s%s;", id, s.Table, start, map[bool]string{true: " APPEND_ONLY = TRUE"}[s.AppendOnly])
}

// IDOf is 0 for no snapshot.
func IDOf(s *iceberg.Snapshot) int64 {
	if s == nil {
		return 0
	}
	return s.ID
}

// Unread returns when the first change after a snapshot was committed to a table's main branch. Compactions do not count.
// If the snapshot did not lead there, it is when the table was last changed.
func Unread(m *iceberg.Metadata, position int64) (since time.Time, some bool) {
	head := m.Head(iceberg.MainBranch)
	if IDOf(head) == position {
		return since, false
	}
	for s := range m.Ancestry(head) {
		if s.Operation() != iceberg.OpReplace || position == 0 {
			since, some = time.UnixMilli(s.TimestampMS), true
		}
		if *cmp.Or(s.ParentID, new(int64)) == position {
			return since, some
		}
	}
	return time.UnixMilli(m.LastUpdatedMS), true
}
