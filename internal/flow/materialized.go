package flow

import (
	"encoding/json"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Materialized is the definition of a materialized view.
type Materialized struct {
	Query     string   `json:"query"`
	Namespace string   `json:"namespace"` // from which the query takes its names
	Columns   []string `json:"columns,omitempty"`
	// Zone is the time zone in which it was made, and in which each refresh runs.
	Zone string `json:"time-zone"`
	// TargetLag is how far a server lets it fall behind, as it was written; "" if only a statement refreshes it.
	TargetLag  string `json:"target-lag,omitempty"`
	AlwaysFull bool   `json:"always-full,omitempty"`
}

// SuspendedProperty is "true" on a task or a materialized view that the server is to leave alone.
const SuspendedProperty = "eider.suspended"

// MaterializedOf returns nil if the table is no materialized view.
func MaterializedOf(m *iceberg.Metadata) *Materialized {
	var d Materialized
	if json.Unmarshal([]byte(m.Properties[catalog.MaterializedProperty]), &d) != nil {
		return nil
	}
	return &d
}

// Refreshed is the cursor of a materialized view.
type Refreshed struct {
	catalog.Cursor
	// Own is the view's snapshot, and Schema its schema, as the refresh left them.
	Own    int64 `json:"own-snapshot"`
	Schema int   `json:"own-schema"`
	// Fingerprint is that of the query, with its views spelled out, and of its tables' columns.
	Fingerprint string `json:"fingerprint"`
	// Full says why the next refresh cannot be incremental, if that lies in the query.
	Full string `json:"full,omitempty"`
	// Volatile says that the result can change though no table does.
	Volatile bool   `json:"volatile,omitempty"`
	AtMS     int64  `json:"at-ms"`
	Mode     string `json:"mode"`
}

// RefreshedOf is zero for a view that has not been refreshed.
func RefreshedOf(m *iceberg.Metadata) (r Refreshed) {
	_ = json.Unmarshal([]byte(m.Properties[catalog.RefreshCursor]), &r) // There may be none.
	return r
}

// Tables finds the present state of a table by its UUID, or returns nil.
type Tables func(uuid string) *iceberg.Metadata

// Behind returns since when a view has lacked a change of its tables, or of theirs if they are such views too.
func Behind(m *iceberg.Metadata, tables Tables) (since time.Time, behind bool) {
	seen := map[string]bool{}
	note := func(at time.Time, lacks bool) {
		if lacks && (!behind || at.Before(since)) {
			since, behind = at, true
		}
	}
	for queue := []*iceberg.Metadata{m}; len(queue) > 0; queue = queue[1:] {
		r := RefreshedOf(queue[0])
		_, changedByOthers := Unread(queue[0], r.Own)
		note(time.UnixMilli(r.AtMS), r.Volatile || r.AtMS == 0 || changedByOthers)
		for source, position := range r.Snapshots {
			t := tables(source)
			if note(time.UnixMilli(r.AtMS), t == nil); t == nil {
				continue
			}
			if note(Unread(t, position)); MaterializedOf(t) != nil && !seen[source] {
				queue, seen[source] = append(queue, t), true
			}
		}
	}
	return since, behind
}
