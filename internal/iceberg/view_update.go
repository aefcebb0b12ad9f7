package iceberg

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

// ViewUpdate is one change to a view's metadata, as in the REST catalog specification.
type ViewUpdate interface {
	applyToView(b *viewBuilder) error
}

// The updates that only views have.
type (
	// AddViewVersion adds a definition under the next id. Its schema id may be LastAdded.
	AddViewVersion struct {
		Version *ViewVersion `json:"view-version"`
	}
	// SetCurrentViewVersion chooses the definition in force.
	SetCurrentViewVersion struct {
		ID int `json:"view-version-id"`
	}
)

// RepeatedDialect is in the chain of the error for a version that has two queries in one dialect.
type RepeatedDialect struct{ Dialect string }

func (r RepeatedDialect) Error() string {
	return "a view cannot have two queries in the dialect " + r.Dialect
}

type viewBuilder struct {
	View
	lastSchema, lastVersion int
	now                     time.Time
}

// Updated returns the view that the updates make of v, which is empty for a new one. Its history is cut to the usual length.
func (v View) Updated(updates []ViewUpdate, now time.Time) (*View, error) {
	v.FormatVersion, v.Properties = 1, maps.Clone(v.Properties)
	v.Schemas, v.Versions, v.VersionLog = slices.Clip(v.Schemas), slices.Clip(v.Versions), slices.Clip(v.VersionLog)
	b := &viewBuilder{v, LastAdded, LastAdded, now}
	for _, u := range updates {
		if err := u.applyToView(b); err != nil {
			return nil, err
		}
	}
	if b.Current() == nil {
		return nil, failure.Invalid.Errorf("the view has no version %d", b.CurrentVersionID)
	}
	keep := max(1, int(b.Properties.Int("version.history.num-entries", 10)))
	expired := b.Versions[:max(0, len(b.Versions)-keep)]
	b.Versions = without(b.Versions, func(version *ViewVersion) bool {
		return version.ID != b.CurrentVersionID && slices.Contains(expired, version)
	})
	b.VersionLog = b.VersionLog[max(0, len(b.VersionLog)-keep):]
	return &b.View, nil
}

func (u AssignUUID) applyToView(b *viewBuilder) error {
	if b.UUID = cmp.Or(b.UUID, u.UUID); b.UUID != u.UUID {
		return failure.Invalid.Errorf("the view already has the UUID %s", b.UUID)
	}
	return nil
}

func (u UpgradeFormatVersion) applyToView(b *viewBuilder) error {
	if u.Version != b.FormatVersion {
		return failure.Unsupported.Errorf("view format version %d is not supported", u.Version)
	}
	return nil
}

func (u SetLocation) applyToView(b *viewBuilder) error {
	b.Location = u.Location
	return nil
}

func (u SetProperties) applyToView(b *viewBuilder) error {
	if b.Properties == nil {
		b.Properties = Properties{}
	}
	maps.Copy(b.Properties, u.Properties)
	return nil
}

func (u RemoveProperties) applyToView(b *viewBuilder) error {
	for _, key := range u.Keys {
		delete(b.Properties, key)
	}
	return nil
}

func (u AddSchema) applyToView(b *viewBuilder) error {
	schema := Find(b.Schemas, u.Schema.SameColumns)
	if schema == nil {
		schema = &Schema{ID: nextID(b.Schemas, 0, func(s *Schema) int { return s.ID }), Fields: u.Schema.Fields}
		b.Schemas = append(b.Schemas, schema)
	}
	b.lastSchema = schema.ID
	return nil
}

func (u AddViewVersion) applyToView(b *viewBuilder) error {
	version := *u.Version
	version.ID = nextID(b.Versions, 1, func(version *ViewVersion) int { return version.ID })
	version.SchemaID, version.TimestampMS = OrLastAdded(version.SchemaID, b.lastSchema), cmp.Or(version.TimestampMS, b.now.UnixMilli())
	if Find(b.Schemas, func(s *Schema) bool { return s.ID == version.SchemaID }) == nil {
		return failure.Invalid.Errorf("the view has no schema %d", version.SchemaID)
	}
	for i, r := range version.Representations {
		if slices.ContainsFunc(version.Representations[:i], func(o ViewRepresentation) bool { return strings.EqualFold(o.Dialect, r.Dialect) }) {
			return failure.Invalid.Errorf("%w", RepeatedDialect{r.Dialect})
		}
	}
	// The specification has none of these as null.
	version.DefaultNamespace = append([]string{}, version.DefaultNamespace...)
	version.Representations = append([]ViewRepresentation{}, version.Representations...)
	if version.Summary == nil {
		version.Summary = Properties{}
	}
	b.Versions, b.lastVersion = append(b.Versions, &version), version.ID
	return nil
}

func (u SetCurrentViewVersion) applyToView(b *viewBuilder) error {
	if id := OrLastAdded(u.ID, b.lastVersion); id != b.CurrentVersionID {
		b.CurrentVersionID, b.VersionLog = id, append(b.VersionLog, ViewLogEntry{b.now.UnixMilli(), id})
	}
	return nil
}

// Redefinition lists the updates that put a new definition in force.
func Redefinition(version ViewVersion, columns []Field) ViewUpdates {
	version.SchemaID = LastAdded
	return ViewUpdates{AddSchema{Schema: &Schema{Fields: columns}}, AddViewVersion{&version}, SetCurrentViewVersion{LastAdded}}
}

// Redefined returns the view with a new definition in force, which must have one query for each of its dialects.
func (v View) Redefined(version ViewVersion, columns []Field, now time.Time) *View {
	version.TimestampMS = now.UnixMilli()
	redefined, _ := v.Updated(Redefinition(version, columns), now)
	return redefined
}
