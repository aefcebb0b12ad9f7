package iceberg

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
)

// MaxMetadataSize is the largest metadata file, after decompression, that we read.
const MaxMetadataSize = 256 << 20

// ParseMetadata reads a metadata file, plain or gzip.
func ParseMetadata(data []byte) (*Metadata, error) {
	m, err := parseMetadata(data, nil)
	if err != nil && !failure.Is(err, failure.Unsupported) {
		return nil, failure.Corrupt.Errorf("not valid Iceberg table metadata: %w", err)
	}
	return m, err
}

// parseMetadata takes the snapshots that were cut from the start of the file's list.
func parseMetadata(data []byte, cut []*Snapshot) (*Metadata, error) {
	data, err := plainJSON(data)
	if err != nil {
		return nil, err
	}
	var p metadataParser
	if err := json.Unmarshal(data, &p.members); err != nil {
		return nil, err
	}
	m := &Metadata{Properties: Properties{}, Refs: map[string]Ref{}}
	if p.require("format-version", &m.FormatVersion); p.err != nil {
		return nil, p.err
	}
	if m.FormatVersion < 1 || m.FormatVersion > MaxFormatVersion {
		return nil, failure.Unsupported.Errorf("format version %d is not supported; eider reads versions 1 to %d", m.FormatVersion, MaxFormatVersion)
	}
	p.version = m.FormatVersion
	p.require("location", &m.Location)
	p.take("table-uuid", &m.UUID)
	p.take("last-sequence-number", &m.LastSequence)
	p.take("last-updated-ms", &m.LastUpdatedMS)
	p.take("last-column-id", &m.LastColumnID)
	p.take("properties", &m.Properties)
	p.take("next-row-id", &m.NextRowID)
	p.take("metadata-log", &m.MetadataLog)
	p.schemas(m)
	p.specs(m)
	p.sortOrders(m)
	p.snapshots(m, cut)
	if p.err != nil {
		return nil, p.err
	}
	m.Other = p.members
	return m, m.checkReferences()
}

// plainJSON takes the compression and the byte-order mark off a metadata file.
func plainJSON(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		if data, err = io.ReadAll(io.LimitReader(r, MaxMetadataSize+1)); err != nil {
			return nil, err
		}
	}
	if len(data) > MaxMetadataSize {
		return nil, failure.Unsupported.Errorf("table metadata exceeds the limit of %d MiB", MaxMetadataSize>>20)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), nil
}

// metadataParser removes members as it reads them, and keeps the first error.
type metadataParser struct {
	members map[string]json.RawMessage
	version int
	err     error
}

func (p *metadataParser) take(key string, into any) bool {
	data := unlessNull(p.members[key])
	delete(p.members, key)
	if data == nil || p.err != nil {
		return false
	}
	if err := json.Unmarshal(data, into); err != nil {
		p.err = fmt.Errorf("%s: %w", key, err)
	}
	return p.err == nil
}

func (p *metadataParser) require(key string, into any) {
	if !p.take(key, into) && p.err == nil {
		p.err = fmt.Errorf("%s is missing", key)
	}
}

// sinceV2 reads a member that only version 1 may lack, and reports whether it was there.
func (p *metadataParser) sinceV2(key string, into any) bool {
	if p.version == 1 {
		return p.take(key, into)
	}
	p.require(key, into)
	return p.err == nil
}

func (p *metadataParser) noNulls(key string, found bool) bool {
	if found && p.err == nil {
		p.err = fmt.Errorf("%s holds a null", key)
	}
	return p.err == nil
}

func (p *metadataParser) schemas(m *Metadata) {
	if !p.sinceV2("schemas", &m.Schemas) || !p.sinceV2("current-schema-id", &m.CurrentSchemaID) {
		only := new(Schema)
		p.require("schema", only)
		m.Schemas, m.CurrentSchemaID = []*Schema{only}, only.ID
	}
	delete(p.members, "schema")
	delete(p.members, "current-schema-id")
	if p.noNulls("schemas", slices.Contains(m.Schemas, nil)) {
		for _, s := range m.Schemas {
			m.LastColumnID = max(m.LastColumnID, HighestID(s.Fields))
		}
	}
}

func (p *metadataParser) specs(m *Metadata) {
	if !p.sinceV2("partition-specs", &m.Specs) {
		m.Specs = []*Spec{{}}
		p.take("partition-spec", &m.Specs[0].Fields)
	}
	delete(p.members, "partition-spec")
	p.sinceV2("default-spec-id", &m.DefaultSpecID)
	p.sinceV2("last-partition-id", &m.LastPartitionID)
	m.LastPartitionID = max(m.LastPartitionID, FirstPartitionFieldID-1)
	if !p.noNulls("partition-specs", slices.Contains(m.Specs, nil)) {
		return
	}
	for _, spec := range m.Specs {
		spec.Fields = append([]PartitionField{}, spec.Fields...)
		for i := range spec.Fields {
			f := &spec.Fields[i]
			f.ID = cmp.Or(f.ID, FirstPartitionFieldID+i)
			if f.SourceID == 0 && len(f.SourceIDs) == 1 {
				f.SourceID = f.SourceIDs[0]
			}
			m.LastPartitionID = max(m.LastPartitionID, f.ID)
		}
	}
}

func (p *metadataParser) sortOrders(m *Metadata) {
	p.sinceV2("sort-orders", &m.SortOrders)
	p.sinceV2("default-sort-order-id", &m.DefaultSortOrderID)
	if p.noNulls("sort-orders", slices.Contains(m.SortOrders, nil)) && m.DefaultSortOrderID == 0 && m.SortOrder(0) == nil {
		m.SortOrders = append(m.SortOrders, &SortOrder{Fields: []SortField{}})
	}
}

func (p *metadataParser) snapshots(m *Metadata, cut []*Snapshot) {
	p.take("snapshots", &m.Snapshots)
	m.Snapshots = slices.Insert(m.Snapshots, 0, cut...)
	p.take("snapshot-log", &m.SnapshotLog)
	p.take("refs", &m.Refs)
	current := int64(-1)
	p.take("current-snapshot-id", &current)
	if !p.noNulls("snapshots", slices.Contains(m.Snapshots, nil)) {
		return
	}
	for _, s := range m.Snapshots {
		m.LastSequence = max(m.LastSequence, s.Sequence)
	}
	main, named := m.Refs[MainBranch]
	switch {
	case current == -1:
	case !named:
		m.Refs[MainBranch] = Ref{SnapshotID: current, Type: Branch}
	case main.SnapshotID != current:
		p.err = fmt.Errorf("current-snapshot-id is %d, but the main branch is at %d", current, main.SnapshotID)
	}
}

func (m *Metadata) checkReferences() error {
	switch {
	case m.CurrentSchema() == nil:
		return fmt.Errorf("the current schema, %d, is not among the schemas", m.CurrentSchemaID)
	case m.DefaultSpec() == nil:
		return fmt.Errorf("the default partition spec, %d, is not among the specs", m.DefaultSpecID)
	case m.DefaultSortOrder() == nil:
		return fmt.Errorf("the default sort order, %d, is not among the sort orders", m.DefaultSortOrderID)
	case m.Location == "":
		return errors.New("the table has no location")
	}
	for name, ref := range m.Refs {
		if m.Snapshot(ref.SnapshotID) == nil {
			return fmt.Errorf("%s is at snapshot %d, which is not among the snapshots", name, ref.SnapshotID)
		}
	}
	return nil
}

// Counters are members of a metadata file that ParseMetadata raises if they are too low. One that is absent is nil.
type Counters struct {
	LastSequence    *int64 `json:"last-sequence-number"`
	LastColumnID    *int64 `json:"last-column-id"`
	LastPartitionID *int64 `json:"last-partition-id"`
}

// ParseCounters reads them as they are written.
func ParseCounters(data []byte) (c Counters, err error) {
	if data, err = plainJSON(data); err == nil {
		err = json.Unmarshal(data, &c)
	}
	if err != nil {
		return c, failure.Corrupt.Errorf("not valid Iceberg table metadata: %w", err)
	}
	return c, nil
}
