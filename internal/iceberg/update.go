package iceberg

import (
	"maps"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

// Update is one change to a table's metadata, as in the REST catalog specification.
type Update interface {
	apply(b *builder) error
}

// LastAdded stands for the id of the schema, spec or sort order added just before.
const LastAdded = -1

// The updates.
type (
	// AssignUUID names a new table.
	AssignUUID struct {
		UUID string `json:"uuid"`
	}
	// UpgradeFormatVersion raises the format version.
	UpgradeFormatVersion struct {
		Version int `json:"format-version"`
	}
	// SetLocation says where new files go.
	SetLocation struct {
		Location string `json:"location"`
	}
	// AddSchema adds a schema under the next id, unless the table has its like.
	AddSchema struct {
		Schema       *Schema `json:"schema"`
		LastColumnID int     `json:"last-column-id,omitempty"` // if it is higher than the schema's own
	}
	// SetCurrentSchema chooses the schema for writes.
	SetCurrentSchema struct {
		ID int `json:"schema-id"`
	}
	// AddSpec adds a partition spec under the next id, unless the table has its like.
	AddSpec struct {
		Spec *Spec `json:"spec"`
	}
	// SetDefaultSpec chooses the partition spec for writes.
	SetDefaultSpec struct {
		ID int `json:"spec-id"`
	}
	// AddSortOrder adds a sort order under the next id, unless the table has its like.
	AddSortOrder struct {
		Order *SortOrder `json:"sort-order"`
	}
	// SetDefaultSortOrder chooses the sort order for writes.
	SetDefaultSortOrder struct {
		ID int `json:"sort-order-id"`
	}
	// AddSnapshot adds a snapshot, which no branch has yet.
	AddSnapshot struct {
		Snapshot *Snapshot `json:"snapshot"`
	}
	// SetRef makes or moves a branch or tag.
	SetRef struct {
		Name string `json:"ref-name"`
		Ref  Ref    `json:"-"`
	}
	// RemoveRef removes a branch or tag.
	RemoveRef struct {
		Name string `json:"ref-name"`
	}
	// SetProperties sets table properties.
	SetProperties struct {
		Properties Properties `json:"updates"`
	}
	// RemoveProperties unsets table properties.
	RemoveProperties struct {
		Keys []string `json:"removals"`
	}
)

type builder struct {
	*Metadata
	lastSchema, lastSpec, lastOrder int
	added, removed                  map[int64]bool
}

// Apply returns the metadata that the updates make of base, which is nil for
// a new table. baseFile, the file that holds base, joins the metadata log.
func Apply(base *Metadata, baseFile string, updates []Update, now time.Time) (*Metadata, error) {
	m, err := apply(base, baseFile, updates, now)
	if err != nil {
		return nil, err
	}
	return m, m.checkNewCollisions(base)
}

// ApplyToDescription is Apply, for metadata that only describes a table of another format, and that no engine loads.
func ApplyToDescription(base *Metadata, updates []Update) (*Metadata, error) {
	return apply(base, "", updates, time.Now())
}

func apply(base *Metadata, baseFile string, updates []Update, now time.Time) (*Metadata, error) {
	b := &builder{Metadata: base.clone(), lastSchema: LastAdded, lastSpec: LastAdded, lastOrder: LastAdded, added: map[int64]bool{}, removed: map[int64]bool{}}
	if baseFile != "" {
		b.MetadataLog = append(b.MetadataLog, MetadataLogEntry{base.LastUpdatedMS, baseFile})
	}
	b.LastUpdatedMS = max(now.UnixMilli(), b.LastUpdatedMS)
	for _, u := range updates {
		if err := u.apply(b); err != nil {
			return nil, err
		}
	}
	for name, ref := range b.Refs {
		if b.removed[ref.SnapshotID] { // No requirement can say that there is no new tag.
			return nil, failure.Conflict.Errorf("snapshot %d cannot be removed, since %s is at it", ref.SnapshotID, name)
		}
	}
	b.TrimLog()
	return b.Metadata, b.checkReferences()
}

// TrimLog cuts the log of metadata that is still being made to the length that its properties ask for.
func (m *Metadata) TrimLog() {
	keep := max(1, int(m.Properties.Int("write.metadata.previous-versions-max", 100)))
	m.MetadataLog = m.MetadataLog[max(0, len(m.MetadataLog)-keep):]
}

func (m *Metadata) clone() *Metadata {
	if m == nil {
		return &Metadata{FormatVersion: 1, LastPartitionID: FirstPartitionFieldID - 1, Properties: Properties{}, Refs: map[string]Ref{}}
	}
	c := *m
	c.Schemas, c.Specs, c.SortOrders = slices.Clip(m.Schemas), slices.Clip(m.Specs), slices.Clip(m.SortOrders)
	c.Snapshots, c.SnapshotLog, c.MetadataLog = slices.Clip(m.Snapshots), slices.Clip(m.SnapshotLog), slices.Clip(m.MetadataLog)
	c.Properties, c.Refs, c.Other = maps.Clone(m.Properties), maps.Clone(m.Refs), maps.Clone(m.Other)
	return &c
}

func (u AssignUUID) apply(b *builder) error {
	if b.UUID != "" && b.UUID != u.UUID {
		return failure.Invalid.Errorf("the table already has the UUID %s", b.UUID)
	}
	b.UUID = u.UUID
	return nil
}

func (u UpgradeFormatVersion) apply(b *builder) error {
	if u.Version > MaxFormatVersion {
		return failure.Unsupported.Errorf("format version %d is not supported; eider writes versions 1 to %d", u.Version, MaxFormatVersion)
	}
	if u.Version < b.FormatVersion {
		return failure.Invalid.Errorf("the format version cannot go down from %d to %d", b.FormatVersion, u.Version)
	}
	b.FormatVersion = u.Version
	return nil
}

func (u SetLocation) apply(b *builder) error {
	b.Location = u.Location
	return nil
}

func (u AddSchema) apply(b *builder) error {
	b.LastColumnID = max(b.LastColumnID, u.LastColumnID)
	if like := Find(b.Schemas, u.Schema.SameColumns); like != nil {
		b.lastSchema = like.ID
		return nil
	}
	for path := range Walk(u.Schema.Fields) {
		if needed := path.Leaf().Type.MinFormatVersion(); needed > b.FormatVersion {
			return failure.Unsupported.Errorf("column %s has the type %s, which needs 'format-version' = '%d'", path, path.Leaf().Type, needed)
		}
		if len(path) > MaxNesting {
			return failure.Unsupported.Errorf("column %s nests more than %d deep", path[0].Name, MaxNesting)
		}
	}
	b.lastSchema = nextID(b.Schemas, 0, func(s *Schema) int { return s.ID })
	b.Schemas = append(b.Schemas, &Schema{ID: b.lastSchema, Fields: u.Schema.Fields, IdentifierIDs: u.Schema.IdentifierIDs})
	b.LastColumnID = max(b.LastColumnID, HighestID(u.Schema.Fields))
	return nil
}

func (u AddSpec) apply(b *builder) error {
	if like := Find(b.Specs, u.Spec.SameFields); like != nil {
		b.lastSpec = like.ID
		return nil
	}
	b.lastSpec = nextID(b.Specs, 0, func(s *Spec) int { return s.ID })
	fields := append([]PartitionField{}, u.Spec.Fields...)
	for _, f := range fields {
		b.LastPartitionID = max(b.LastPartitionID, f.ID)
	}
	for i := range fields {
		if fields[i].ID == 0 { // A client may leave the id to the catalog.
			b.LastPartitionID++
			fields[i].ID = b.LastPartitionID
		}
	}
	b.Specs = append(b.Specs, &Spec{ID: b.lastSpec, Fields: fields})
	return nil
}

func (u AddSortOrder) apply(b *builder) error {
	if like := Find(b.SortOrders, u.Order.SameFields); like != nil {
		b.lastOrder = like.ID
		return nil
	}
	b.lastOrder = 0
	if len(u.Order.Fields) > 0 {
		b.lastOrder = nextID(b.SortOrders, 1, func(o *SortOrder) int { return o.ID })
	}
	b.SortOrders = append(b.SortOrders, &SortOrder{ID: b.lastOrder, Fields: append([]SortField{}, u.Order.Fields...)})
	return nil
}

func nextID[T any](items []T, first int, id func(T) int) int {
	for _, item := range items {
		first = max(first, id(item)+1)
	}
	return first
}

// OrLastAdded returns id, or last if id is LastAdded.
func OrLastAdded(id, last int) int {
	if id == LastAdded {
		return last
	}
	return id
}

func (u SetCurrentSchema) apply(b *builder) error {
	b.CurrentSchemaID = OrLastAdded(u.ID, b.lastSchema)
	return nil
}

func (u SetDefaultSpec) apply(b *builder) error {
	b.DefaultSpecID = OrLastAdded(u.ID, b.lastSpec)
	return nil
}

func (u SetDefaultSortOrder) apply(b *builder) error {
	b.DefaultSortOrderID = OrLastAdded(u.ID, b.lastOrder)
	return nil
}

func (u AddSnapshot) apply(b *builder) error {
	s := *u.Snapshot
	switch {
	case b.Snapshot(s.ID) != nil:
		return failure.Conflict.Errorf("snapshot %d exists already", s.ID)
	case b.FormatVersion >= 2 && s.Sequence <= b.LastSequence && s.ParentID != nil: // One that replaces the table rests on no other, and Java does not renumber it.
		return failure.Conflict.Errorf("another commit took sequence number %d", s.Sequence)
	case b.FormatVersion >= 3 && (s.FirstRowID == nil || *s.FirstRowID < b.NextRowID):
		return failure.Conflict.Errorf("another commit took the row ids of snapshot %d", s.ID)
	case b.FormatVersion >= 3:
		b.NextRowID = *s.FirstRowID + orZero(s.AddedRows)
	}
	raw, err := s.MarshalJSON()
	s.raw = raw
	b.Snapshots, b.added[s.ID] = append(b.Snapshots, &s), true
	b.LastSequence, b.LastUpdatedMS = max(b.LastSequence, s.Sequence), max(b.LastUpdatedMS, s.TimestampMS)
	return err
}

func (u SetRef) apply(b *builder) error {
	s := b.Snapshot(u.Ref.SnapshotID)
	if s == nil {
		return failure.NotFound.Errorf("snapshot %d does not exist", u.Ref.SnapshotID)
	}
	if u.Ref.Type != Branch && (u.Ref.Type != Tag || u.Name == MainBranch) {
		return failure.Invalid.Errorf("%s cannot be a reference of the type %q", u.Name, u.Ref.Type)
	}
	before, existed := b.Refs[u.Name]
	b.Refs[u.Name] = u.Ref
	if u.Name != MainBranch || existed && before.SnapshotID == s.ID {
		return nil
	}
	entry, log := SnapshotLogEntry{b.LastUpdatedMS, s.ID}, b.SnapshotLog
	if n := len(log); n > 0 && b.added[log[n-1].SnapshotID] {
		log = log[:n-1] // No reader ever saw the states inside a transaction.
	}
	if b.added[s.ID] {
		entry.TimestampMS = s.TimestampMS
	}
	b.SnapshotLog = append(log, entry)
	return nil
}

func (u RemoveRef) apply(b *builder) error {
	delete(b.Refs, u.Name)
	return nil
}

func (u SetProperties) apply(b *builder) error {
	maps.Copy(b.Properties, u.Properties)
	return nil
}

func (u RemoveProperties) apply(b *builder) error {
	for _, key := range u.Keys {
		delete(b.Properties, key)
	}
	return nil
}

// Defining lists the updates that put a table's definition in force.
func Defining(schema *Schema, spec *Spec, order *SortOrder, properties Properties) []Update {
	return []Update{
		AddSchema{Schema: schema}, SetCurrentSchema{ID: LastAdded},
		AddSpec{Spec: spec}, SetDefaultSpec{ID: LastAdded},
		AddSortOrder{Order: order}, SetDefaultSortOrder{ID: LastAdded},
		SetProperties{Properties: properties},
	}
}

// Resemble begins a clone: a new table with the ids of another's columns, partitioning and rows, so that it can list the other's manifests.
// The REST specification lacks it, so it is never sent.
type Resemble struct {
	Original *Metadata
	At       *Snapshot // nil for an empty table
}

func (u Resemble) apply(b *builder) error {
	if len(b.Schemas) > 0 {
		return failure.Invalid.Errorf("only a new table can become a clone")
	}
	o := u.Original.clone()
	b.Schemas, b.CurrentSchemaID, b.LastColumnID = o.Schemas, o.CurrentSchemaID, o.LastColumnID
	b.Specs, b.DefaultSpecID, b.LastPartitionID = o.Specs, o.DefaultSpecID, o.LastPartitionID
	b.SortOrders, b.DefaultSortOrderID, b.LastSequence, b.NextRowID = o.SortOrders, o.DefaultSortOrderID, o.LastSequence, o.NextRowID
	return nil
}

// The updates that forget part of a table's history.
type (
	// RemoveSnapshots removes snapshots, with their statistics. A reference that is left on one is a conflict.
	RemoveSnapshots struct {
		IDs []int64 `json:"snapshot-ids"`
	}
	// RemoveSchemas removes schemas other than the current one.
	RemoveSchemas struct {
		IDs []int `json:"schema-ids"`
	}
	// RemoveSpecs removes partition specs other than the default one.
	RemoveSpecs struct {
		IDs []int `json:"spec-ids"`
	}
)

func (u RemoveSnapshots) apply(b *builder) error {
	removed := b.removed
	for _, id := range u.IDs {
		removed[id] = true
	}
	b.Snapshots = without(b.Snapshots, func(s *Snapshot) bool { return removed[s.ID] })
	// With a gap in the log, time travel would give the snapshot before the gap for an instant inside it.
	for i, entry := range slices.Backward(b.SnapshotLog) {
		if removed[entry.SnapshotID] {
			b.SnapshotLog = b.SnapshotLog[i+1:]
			break
		}
	}
	gone := func(r record) bool { return removed[r.SnapshotID] }
	if err := b.editRecords(statisticsMember, gone, nil); err != nil {
		return err
	}
	return b.editRecords(partitionStatisticsMember, gone, nil)
}

func (u RemoveSchemas) apply(b *builder) error {
	if slices.Contains(u.IDs, b.CurrentSchemaID) {
		return failure.Invalid.Errorf("the current schema, %d, cannot be removed", b.CurrentSchemaID)
	}
	b.Schemas = without(b.Schemas, func(s *Schema) bool { return slices.Contains(u.IDs, s.ID) })
	return nil
}

func (u RemoveSpecs) apply(b *builder) error {
	if slices.Contains(u.IDs, b.DefaultSpecID) {
		return failure.Invalid.Errorf("the default partition spec, %d, cannot be removed", b.DefaultSpecID)
	}
	b.Specs = without(b.Specs, func(s *Spec) bool { return slices.Contains(u.IDs, s.ID) })
	return nil
}

// without leaves items as they are, since earlier metadata shares them.
func without[T any](items []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), drop)
}
