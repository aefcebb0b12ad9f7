package manifest

import (
	"errors"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Header is what an Avro file tells of itself, for a reader that has nothing else.
type Header struct {
	Keys   map[string]string
	IsList bool
	// Manifest stands in for a manifest's row in its list. What entries would inherit from that is Unknown.
	Manifest Manifest
	// Partition holds the fields of a manifest's tuples, with the Avro names and no types.
	Partition []iceberg.Field
}

var errEnough = errors.New("enough has been read")

// ReadHeader reads the header of a manifest or a manifest list.
func ReadHeader(data []byte) (*Header, error) {
	c, err := openContainer(data)
	if err != nil {
		return nil, asCorrupt(err)
	}
	h := &Header{Keys: c.header, IsList: c.schema.member(idManifestPath) != nil}
	if h.IsList {
		return h, nil
	}
	file := c.schema.member(idDataFile)
	if file == nil {
		return nil, failure.Unsupported.Errorf("it is an Avro file, but neither a manifest nor a manifest list")
	}
	if h.Manifest, err = Describe("", data, Unknown); err != nil {
		return nil, err
	}
	if c.schema.member(idSequence) != nil && c.header["format-version"] != "1" {
		h.Manifest.Sequence = Unknown
	}
	if tuple := file.member(idPartition); tuple != nil {
		for _, f := range tuple.fields {
			h.Partition = append(h.Partition, iceberg.Field{ID: f.id, Name: f.name, Type: iceberg.Type{Kind: iceberg.Unknown}})
		}
	}
	// Some writers leave the content out of the header, so the first entry decides.
	err = c.eachRecord(func(d *decoder) error {
		var first Entry
		Reader{Manifest: &h.Manifest}.entry(d, c.schema, &first)
		h.Manifest.Content = min(first.Content, Deletes)
		return errEnough
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return h, asCorrupt(err)
}

// member returns the type of a record's field, or nil. Of an optional field, it returns what is not null.
func (t *avroType) member(id int) *avroType {
	i := slices.IndexFunc(t.fields, func(f avroField) bool { return f.id == id })
	if i < 0 {
		return nil
	}
	for _, branch := range t.fields[i].branches {
		if branch.kind != avroNull {
			return branch
		}
	}
	return t.fields[i].avroType
}
