package iceberg

import (
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
)

// Requirement is something that must still be true of a table for a commit to
// apply, as in the REST catalog specification.
type Requirement interface {
	// holds also says what has changed if it does not.
	holds(m *Metadata) (ok bool, change string)
}

// The requirements.
type (
	// AssertCreate requires that the table does not exist.
	AssertCreate struct{}
	// AssertTableUUID requires that the table was not replaced by another of its name.
	AssertTableUUID struct {
		UUID string `json:"uuid"`
	}
	// AssertRef requires that a branch or tag is at a snapshot; with none, that it does not exist.
	AssertRef struct {
		Ref        string `json:"ref"`
		SnapshotID *int64 `json:"snapshot-id"`
	}
	// AssertLastFieldID requires that no column was added.
	AssertLastFieldID struct {
		ID int `json:"last-assigned-field-id"`
	}
	// AssertCurrentSchemaID requires that the schema is the same.
	AssertCurrentSchemaID struct {
		ID int `json:"current-schema-id"`
	}
	// AssertLastPartitionID requires that no partition field was added.
	AssertLastPartitionID struct {
		ID int `json:"last-assigned-partition-id"`
	}
	// AssertDefaultSpecID requires that the partitioning is the same.
	AssertDefaultSpecID struct {
		ID int `json:"default-spec-id"`
	}
	// AssertDefaultSortOrderID requires that the sort order is the same.
	AssertDefaultSortOrderID struct {
		ID int `json:"default-sort-order-id"`
	}
	// AssertNoOtherBranch requires that no branch was made. The REST specification lacks it, so it is never sent.
	AssertNoOtherBranch struct {
		Branches []string
	}
	// AssertSnapshot requires that a snapshot has not expired. It too is never sent.
	AssertSnapshot struct {
		ID int64
	}
	// AssertProperties requires that the table has just these. Only eider's own server knows it.
	AssertProperties struct {
		Properties Properties `json:"properties"`
	}
)

// Unmet is in the chain of a conflict that a requirement has found.
type Unmet struct {
	Requirement Requirement
	change      string
}

func (u Unmet) Error() string { return u.change + " meanwhile" }

// Check returns a conflict unless m, which is nil for no table, meets every requirement.
func Check(m *Metadata, requirements []Requirement) error {
	for _, r := range requirements {
		_, creates := r.(AssertCreate)
		if m == nil && creates {
			continue
		}
		if m == nil {
			return failure.Conflict.Errorf("the table was dropped meanwhile")
		}
		if ok, change := r.holds(m); !ok {
			return failure.Conflict.Errorf("%w", Unmet{r, change})
		}
	}
	return nil
}

func (AssertCreate) holds(*Metadata) (bool, string) { return false, "the table was created" }

func (r AssertTableUUID) holds(m *Metadata) (bool, string) {
	return m.UUID == r.UUID, "another table took the name"
}

func (r AssertRef) holds(m *Metadata) (bool, string) {
	ref, exists := m.Refs[r.Ref]
	return exists == (r.SnapshotID != nil) && ref.SnapshotID == orZero(r.SnapshotID), r.Ref + " was moved by another commit"
}

func (r AssertLastFieldID) holds(m *Metadata) (bool, string) {
	return m.LastColumnID == r.ID, "a column was added"
}

func (r AssertCurrentSchemaID) holds(m *Metadata) (bool, string) {
	return m.CurrentSchemaID == r.ID, "the schema was changed"
}

func (r AssertLastPartitionID) holds(m *Metadata) (bool, string) {
	return m.LastPartitionID == r.ID, "a partition field was added"
}

func (r AssertDefaultSpecID) holds(m *Metadata) (bool, string) {
	return m.DefaultSpecID == r.ID, "the partitioning was changed"
}

func (r AssertDefaultSortOrderID) holds(m *Metadata) (bool, string) {
	return m.DefaultSortOrderID == r.ID, "the sort order was changed"
}

func (r AssertNoOtherBranch) holds(m *Metadata) (bool, string) {
	return !slices.ContainsFunc(m.branches(), func(name string) bool { return !slices.Contains(r.Branches, name) }), "a branch was created"
}

func (r AssertSnapshot) holds(m *Metadata) (bool, string) {
	return m.Snapshot(r.ID) != nil, "the snapshot expired"
}

func (r AssertProperties) holds(m *Metadata) (bool, string) {
	return maps.Equal(m.Properties, r.Properties), "a property was changed"
}

// branches names main too, even if it has no snapshot yet.
func (m *Metadata) branches() []string {
	names := []string{MainBranch}
	for _, name := range slices.Sorted(maps.Keys(m.Refs)) {
		if name != MainBranch && m.Refs[name].Type == Branch {
			names = append(names, name)
		}
	}
	return names
}

// restsOnRows reports whether a change of columns is right only once the rows of every branch were rewritten, or checked.
func restsOnRows(before, after *Schema) bool {
	return DatesGainTime(before, after) || anyChange(before, after, func(old, now Field) bool { return now.Required && !old.Required })
}

// RequirementsFor lists what the updates assume of base, which is nil for a new table.
func RequirementsFor(base *Metadata, updates []Update) []Requirement {
	if base == nil {
		return []Requirement{AssertCreate{}}
	}
	requirements := []Requirement{AssertTableUUID{base.UUID}}
	seen := map[any]bool{}
	add := func(key any, r ...Requirement) {
		if !seen[key] {
			seen[key], requirements = true, append(requirements, r...)
		}
	}
	addRef := func(name string) {
		assertion := AssertRef{Ref: name}
		if ref, ok := base.Refs[name]; ok {
			assertion.SnapshotID = &ref.SnapshotID
		}
		add(name, assertion)
	}
	addBranchesFor := func(schema *Schema) {
		if schema == nil || !restsOnRows(base.CurrentSchema(), schema) {
			return
		}
		for _, name := range base.branches() {
			addRef(name)
		}
		add(AssertRef{}, AssertNoOtherBranch{base.branches()})
	}
	for _, u := range updates {
		switch u := u.(type) {
		case SetRef:
			if addRef(u.Name); u.Ref.Type == Branch { // Its rows must fit the columns.
				add(SetCurrentSchema{}, AssertCurrentSchemaID{base.CurrentSchemaID})
			}
		case RemoveRef:
			addRef(u.Name)
		case AddSnapshot:
			add(SetCurrentSchema{}, AssertCurrentSchemaID{base.CurrentSchemaID})
		case SetCurrentSchema:
			add(SetCurrentSchema{}, AssertCurrentSchemaID{base.CurrentSchemaID})
			addBranchesFor(base.Schema(u.ID))
		case AddSchema:
			add(AddSchema{}, AssertLastFieldID{base.LastColumnID})
			addBranchesFor(u.Schema)
		case AddSpec:
			add(AddSpec{}, AssertLastPartitionID{base.LastPartitionID})
		case SetDefaultSpec:
			add(SetDefaultSpec{}, AssertDefaultSpecID{base.DefaultSpecID})
			add(SetCurrentSchema{}, AssertCurrentSchemaID{base.CurrentSchemaID})
		case RemoveSpecs, RemoveSchemas: // What they remove must not have come into use.
			add(SetCurrentSchema{}, AssertCurrentSchemaID{base.CurrentSchemaID})
			add(SetDefaultSpec{}, AssertDefaultSpecID{base.DefaultSpecID})
			for _, name := range slices.Sorted(maps.Keys(base.Refs)) {
				addRef(name)
			}
		case SetDefaultSortOrder:
			add(SetDefaultSortOrder{}, AssertDefaultSortOrderID{base.DefaultSortOrderID})
			add(SetCurrentSchema{}, AssertCurrentSchemaID{base.CurrentSchemaID})
		}
	}
	return requirements
}
