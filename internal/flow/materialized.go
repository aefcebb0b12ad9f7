package flow

import (
	"encoding/json"
	"maps"
	"slices"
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
	// Named has what each name that the query uses stood for.
	Named []Meaning `json:"named,omitempty"`
	// Former lists the UUIDs of tables that it no longer reads, but whose rows its history may have.
	Former []string `json:"former,omitempty"`
	// Full says why the next refresh cannot be incremental, if that lies in the query.
	Full string `json:"full,omitempty"`
	// Volatile says that the result can change though no table does.
	Volatile bool   `json:"volatile,omitempty"`
	AtMS     int64  `json:"at-ms"`
	Mode     string `json:"mode"`
}

// Meaning is what a name stands for: one definition of one table or view.
type Meaning struct {
	catalog.Object
	UUID    string `json:"uuid"`
	Version int    `json:"version"`
}

// Present gives a catalog's tables and views as they are now.
type Present struct {
	// ByUUID returns nil if there is no such table.
	ByUUID func(uuid string) *iceberg.Metadata
	Table  func(catalog.Ident) (*iceberg.Metadata, error)
	View   func(catalog.Ident) (*iceberg.View, error)
}

// MeaningOf has no UUID if nothing can be read under the name.
func (now Present) MeaningOf(o catalog.Object) Meaning {
	if o.View {
		if view, err := now.View(o.Ident); err == nil {
			return Meaning{o, view.UUID, view.CurrentVersionID}
		}
	} else if m, err := now.Table(o.Ident); err == nil {
		return Meaning{o, m.UUID, m.CurrentSchemaID}
	}
	return Meaning{Object: o}
}

// EverRead lists the UUIDs of all the tables that the view has read.
func (r Refreshed) EverRead() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(r.Former), maps.Keys(r.Snapshots)))))
}

// RefreshedOf is zero for a view that has not been refreshed.
func RefreshedOf(m *iceberg.Metadata) (r Refreshed) {
	_ = json.Unmarshal([]byte(m.Properties[catalog.RefreshCursor]), &r) // There may be none.
	return r
}

// Behind returns since when a view has lacked a change of its tables, or of theirs if they are such views too.
func Behind(m *iceberg.Metadata, now Present) (since time.Time, behind bool) {
	seen := map[string]bool{}
	note := func(at time.Time, lacks bool) {
		if lacks && (!behind || at.Before(since)) {
			since, behind = at, true
		}
	}
	for queue := []*iceberg.Metadata{m}; len(queue) > 0; queue = queue[1:] {
		r := RefreshedOf(queue[0])
		_, changedByOthers := Unread(queue[0], r.Own)
		redefined := slices.ContainsFunc(r.Named, func(then Meaning) bool { return now.MeaningOf(then.Object) != then })
		note(time.UnixMilli(r.AtMS), r.Volatile || r.AtMS == 0 || changedByOthers || redefined)
		for source, position := range r.Snapshots {
			t := now.ByUUID(source)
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
