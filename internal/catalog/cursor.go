package catalog

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/iceberg"
)

// A cursor says how far a table or a stream has read its sources. It is a property of that reader, so it is compared and
// moved in the same commit as the rows that came of the reading. That makes each step happen exactly once.

// CursorPrefix and a name make the property that holds a cursor, as JSON.
const CursorPrefix = "eider.cursor."

// The cursors.
const (
	LoadCursor    = CursorPrefix + "loads"
	StreamCursor  = CursorPrefix + "stream"
	RefreshCursor = CursorPrefix + "refresh"
	MirrorCursor  = CursorPrefix + "mirror"
	// TopicCursor and a topic's id hold the offsets that a table has loaded.
	TopicCursor = CursorPrefix + "kafka."
	// BranchCursor and a branch's name hold where that left the main one.
	BranchCursor = CursorPrefix + "branch."
)

// Cursor is what all have in common. Each kind adds members of its own.
type Cursor struct {
	// Snapshots holds, by a source's UUID, the last one that was read; 0 if it had none. Expiry keeps it, and all that follow it.
	Snapshots map[string]int64 `json:"snapshots,omitempty"`
	// Fields holds the ids of the columns that were read of a source, if that is known.
	Fields map[string][]int `json:"fields,omitempty"`
}

// Encode spells a cursor or a definition for its property.
func Encode(value any) string {
	data, _ := json.Marshal(value) // They hold only text and numbers.
	return string(data)
}

// Pin is a snapshot that a cursor is at.
type Pin struct {
	Holder   Ident
	Source   string
	Snapshot int64
}

// PinsOf lists those of a table's or a stream's cursors whose names have a prefix.
func PinsOf(holder Ident, properties iceberg.Properties, prefix string) (pins []Pin) {
	for key, value := range properties {
		var c Cursor
		if !strings.HasPrefix(key, prefix) || json.Unmarshal([]byte(value), &c) != nil {
			continue
		}
		for source, snapshot := range c.Snapshots {
			pins = append(pins, Pin{holder, source, snapshot})
		}
	}
	return pins
}

// The other properties that only eider's own statements set.
const (
	// MaterializedProperty holds the definition of a materialized view, and StateProperty the columns that its files have beside the table's.
	MaterializedProperty = "eider.materialized-view"
	StateProperty        = "eider.materialized-view.state"
	// FamilyProperty holds the UUID of the table from which a clone descends, at any remove.
	FamilyProperty = "eider.clone.of"
	// BorrowedPrefix and a number name a folder of another table in which a clone has files.
	BorrowedPrefix = "eider.clone.path."
)

// IsManaged reports whether a property is one of those, or a cursor.
func IsManaged(key string) bool {
	return strings.HasPrefix(key, CursorPrefix) || strings.HasPrefix(key, MaterializedProperty) || key == FamilyProperty || strings.HasPrefix(key, BorrowedPrefix) ||
		key == iceberg.ThinnedLogProperty
}

// BorrowedFolders lists those of other tables that a clone reads. m may be nil.
func BorrowedFolders(m *iceberg.Metadata) (folders []string) {
	if m == nil {
		return nil
	}
	for key, folder := range m.Properties {
		if strings.HasPrefix(key, BorrowedPrefix) {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return folders
}

// Family is the same for a table and all its clones.
func Family(m *iceberg.Metadata) string { return cmp.Or(m.Properties[FamilyProperty], m.UUID) }

// DefaultRetention is how long a table keeps its history, and how long it is kept after a drop, unless it says otherwise.
const DefaultRetention = 5 * 24 * time.Hour

// RetentionMS is that of a table.
func RetentionMS(m *iceberg.Metadata) int64 {
	return m.Properties.Int("history.expire.max-snapshot-age-ms", DefaultRetention.Milliseconds())
}
