package flow

import (
	"encoding/json"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// FeedDialect is that under which the view of a pipe or a mirror has its definition.
const FeedDialect = "eider-feed"

// Feed brings rows in from outside for as long as it lasts: a pipe from a Kafka topic, or a mirror from PostgreSQL.
type Feed struct {
	// From is an address with no password.
	From string `json:"from"`
	// Into is a pipe's table, or a mirror's schema.
	Into catalog.Ident `json:"into"`
	// Tables are the schemas and names of a mirror's sources, and Slot names its replication slot.
	Tables [][2]string `json:"tables,omitempty"`
	Slot   string      `json:"slot,omitempty"`

	ID        catalog.Ident `json:"-"` // of its view
	Kind      string        `json:"-"`
	UUID      string        `json:"-"`
	Version   int           `json:"-"`
	Suspended bool          `json:"-"`
}

// FeedOf returns nil if the view is none.
func FeedOf(id catalog.Ident, view *iceberg.View) *Feed {
	f := Feed{ID: id, UUID: view.UUID, Version: view.CurrentVersionID, Suspended: view.Properties.Bool(SuspendedProperty, false)}
	if f.Kind, _ = syntax.JobOf(id.Name); f.Kind != syntax.Pipe && f.Kind != syntax.Mirror || json.Unmarshal([]byte(view.Current().Query(FeedDialect)), &f) != nil {
		return nil
	}
	return &f
}

func (f *Feed) String() string { return f.Kind + " " + Named(f.ID).String() }

// Targets lists the tables that it writes.
func (f *Feed) Targets() (ids []catalog.Ident) {
	if f.Kind == syntax.Pipe {
		return []catalog.Ident{f.Into}
	}
	for _, source := range f.Tables {
		ids = append(ids, catalog.Ident{Namespace: f.Into.Namespace, Name: source[1]})
	}
	return ids
}

// State is a word for what it is doing.
func (f *Feed) State(status catalog.FeedStatus) string {
	switch {
	case f.Suspended:
		return "suspended"
	case status.Error != "":
		return "stopped"
	}
	return "started"
}

// Mirrored is the cursor of a mirror's table. The mirror itself is at the greatest Position of its tables.
type Mirrored struct {
	Mirror catalog.Ident `json:"mirror"`
	Table  catalog.Ident `json:"table"` // Under another name, it is an ordinary one.
	Slot   string        `json:"slot"`
	// Position is the place in PostgreSQL's log before which it has every transaction.
	Position uint64 `json:"position"`
	// Own is the table's snapshot, and Schema its schema, as the mirror left them.
	Own    int64 `json:"own-snapshot"`
	Schema int   `json:"own-schema"`
	// Storage and Columns describe the source. The first so many columns were Copied, and the others added since.
	Storage string   `json:"storage"`
	Columns []string `json:"columns"`
	Copied  int      `json:"copied"`
}

// MirroredOf is zero for any other table.
func MirroredOf(m *iceberg.Metadata) (c Mirrored) {
	if text := m.Properties[catalog.MirrorCursor]; text != "" {
		_ = json.Unmarshal([]byte(text), &c) // One that cannot be read is no mirror's.
	}
	return c
}

// Holds reports whether nothing but compactions has changed the table since the mirror did.
func (c Mirrored) Holds(m *iceberg.Metadata) bool {
	for s := range m.Ancestry(m.Head(iceberg.MainBranch)) {
		if s.ID == c.Own {
			break
		} else if s.Operation() != iceberg.OpReplace {
			return false
		}
	}
	return m.CurrentSchemaID == c.Schema
}
