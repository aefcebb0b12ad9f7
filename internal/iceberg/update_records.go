package iceberg

import (
	"encoding/json"

	"github.com/eider-lake/eider/internal/failure"
)

// The updates to the lists that other engines keep in a table's metadata, and that we only carry along.
type (
	// SetStatistics sets the statistics file of a snapshot.
	SetStatistics struct {
		File json.RawMessage `json:"statistics"`
	}
	// RemoveStatistics forgets the statistics file of a snapshot.
	RemoveStatistics struct {
		SnapshotID int64 `json:"snapshot-id"`
	}
	// SetPartitionStatistics sets the partition statistics file of a snapshot.
	SetPartitionStatistics struct {
		File json.RawMessage `json:"partition-statistics"`
	}
	// RemovePartitionStatistics forgets the partition statistics file of a snapshot.
	RemovePartitionStatistics struct {
		SnapshotID int64 `json:"snapshot-id"`
	}
	// AddEncryptionKey adds an encrypted key.
	AddEncryptionKey struct {
		Key json.RawMessage `json:"encryption-key"`
	}
	// RemoveEncryptionKey removes an encrypted key.
	RemoveEncryptionKey struct {
		ID string `json:"key-id"`
	}
)

const (
	statisticsMember          = "statistics"
	partitionStatisticsMember = "partition-statistics"
	keysMember                = "encryption-keys"
)

// record is what identifies an item of those lists.
type record struct {
	SnapshotID int64  `json:"snapshot-id"`
	KeyID      string `json:"key-id"`
}

// editRecords removes items from one of the lists, and adds one unless it is nil.
func (b *builder) editRecords(member string, drop func(record) bool, added json.RawMessage) error {
	var items []json.RawMessage
	if list := b.Other[member]; list == nil && added == nil {
		return nil
	} else if list != nil && json.Unmarshal(list, &items) != nil {
		return failure.Corrupt.Errorf("the table's %s are not a list", member)
	}
	kept := []json.RawMessage{}
	for _, item := range items {
		if r := new(record); json.Unmarshal(item, r) != nil || !drop(*r) {
			kept = append(kept, item)
		}
	}
	if added != nil {
		kept = append(kept, added)
	}
	if b.Other == nil {
		b.Other = map[string]json.RawMessage{}
	}
	var err error
	b.Other[member], err = json.Marshal(kept)
	return err
}

// putRecord adds an item in place of any with the same identity.
func (b *builder) putRecord(member string, item json.RawMessage) error {
	var identity record
	if err := json.Unmarshal(item, &identity); err != nil || identity == (record{}) {
		return failure.Invalid.Errorf("an item of the table's %s has no id", member)
	}
	return b.editRecords(member, identity.is, item)
}

func (r record) is(other record) bool { return r == other }

func (u SetStatistics) apply(b *builder) error { return b.putRecord(statisticsMember, u.File) }

func (u RemoveStatistics) apply(b *builder) error {
	return b.editRecords(statisticsMember, record{SnapshotID: u.SnapshotID}.is, nil)
}

func (u SetPartitionStatistics) apply(b *builder) error {
	return b.putRecord(partitionStatisticsMember, u.File)
}

func (u RemovePartitionStatistics) apply(b *builder) error {
	return b.editRecords(partitionStatisticsMember, record{SnapshotID: u.SnapshotID}.is, nil)
}

func (u AddEncryptionKey) apply(b *builder) error { return b.putRecord(keysMember, u.Key) }

func (u RemoveEncryptionKey) apply(b *builder) error {
	return b.editRecords(keysMember, record{KeyID: u.ID}.is, nil)
}
