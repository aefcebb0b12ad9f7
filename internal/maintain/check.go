package maintain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
)

// Fault is something wrong with one of a table's files.
type Fault struct {
	File    string `json:"file"`
	Problem string `json:"problem"`
}

// Checked is the outcome of a check, whose counts are over all snapshots.
type Checked struct {
	Snapshots   int64   `json:"snapshots"`
	Manifests   int64   `json:"manifests"`
	DataFiles   int64   `json:"data_files"`
	DeleteFiles int64   `json:"delete_files"`
	Faults      []Fault `json:"faults"`
}

// checker gathers faults. An error that does not lie in a file, such as a lost connection, ends the check instead.
type checker struct {
	*table.Table
	rows Rows

	mutex     sync.Mutex
	faults    map[Fault]bool
	manifests map[string]*checkedManifest
	files     map[manifest.FileID]*checkedFile
}

// Check verifies the metadata of every snapshot, and that each file is there with its size. With rows it reads the files too.
func Check(ctx context.Context, checked format.Table, rows Rows) (*Checked, error) {
	t := checked.Described()
	c := &checker{Table: t.Uncached(), rows: rows, faults: map[Fault]bool{}, manifests: map[string]*checkedManifest{}, files: map[manifest.FileID]*checkedFile{}}
	if err := c.checkMetadata(ctx, checked); err != nil {
		return nil, err
	}
	if err := c.checkFiles(ctx); err != nil {
		return nil, err
	}
	result := &Checked{Snapshots: int64(len(t.Metadata.Snapshots)), Manifests: int64(len(c.manifests)), Faults: []Fault{}}
	for _, f := range c.files {
		if f.Content == manifest.Data {
			result.DataFiles++
		} else {
			result.DeleteFiles++
		}
	}
	result.Faults = slices.AppendSeq(result.Faults, maps.Keys(c.faults))
	slices.SortFunc(result.Faults, func(a, b Fault) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Problem, b.Problem)) })
	return result, nil
}

// checkMetadata also gathers the files.
func (c *checker) checkMetadata(ctx context.Context, t format.Table) error {
	if ledger, is := t.(format.Ledger); is {
		return c.checkLedger(ctx, ledger)
	}
	if err := c.checkCounters(ctx); err != nil {
		return err
	}
	c.checkDefinitions()
	c.checkHistory()
	return c.checkSnapshots(ctx)
}

// require notes a fault of a file, given as it can be read, unless something holds.
func (c *checker) require(holds bool, file, format string, args ...any) bool {
	if !holds {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.faults[Fault{file, fmt.Sprintf(format, args...)}] = true
	}
	return holds
}

// blame turns an error into a fault of the file, if that is where it lies, and reports whether there was none.
func (c *checker) blame(file string, err error) (ok bool, fatal error) {
	switch kind := failure.KindOf(err); {
	case err == nil:
		return true, nil
	case kind == failure.IO || kind == failure.Canceled:
		return false, err
	}
	problem := strings.TrimPrefix(err.Error(), "table "+c.Name+": ")
	if _, cause, named := strings.Cut(problem, file+": "); named {
		problem = cause
	}
	return c.require(false, file, "%s", problem), nil
}

// present reports whether a file is there, and notes if its size is not the recorded one.
func (c *checker) present(ctx context.Context, what, file string, size int64) (bool, error) {
	info, err := c.Store.Stat(ctx, file)
	if failure.Is(err, failure.NotFound) {
		return c.require(false, file, "the %s is missing", what), nil
	}
	c.require(err != nil || size == manifest.Unknown || info.Size == size, file, "the %s has %d bytes, but its recorded size is %d", what, info.Size, size)
	return c.blame(file, err)
}

// checkCounters reads the metadata file again, since other engines would give out an id twice where eider raises the counter.
func (c *checker) checkCounters(ctx context.Context) error {
	if c.File == "" {
		return nil
	}
	var recorded iceberg.Counters
	data, err := c.Store.Read(ctx, c.File, iceberg.MaxMetadataSize)
	if err == nil {
		recorded, err = iceberg.ParseCounters(data)
	}
	enough := func(name string, recorded *int64, highest int64) {
		if recorded != nil {
			c.require(*recorded >= highest, c.File, "%s is %d, but %d is in use", name, *recorded, highest)
		}
	}
	m := c.Metadata
	enough("last-sequence-number", recorded.LastSequence, m.LastSequence)
	enough("last-column-id", recorded.LastColumnID, int64(m.LastColumnID))
	if m.LastPartitionID >= iceberg.FirstPartitionFieldID {
		enough("last-partition-id", recorded.LastPartitionID, int64(m.LastPartitionID))
	}
	_, err = c.blame(c.File, err)
	return err
}

func (c *checker) checkDefinitions() {
	m, seen := c.Metadata, map[string]bool{}
	unique := func(format string, args ...any) {
		name := fmt.Sprintf(format, args...)
		c.require(!seen[name], c.File, "%s occurs twice", name)
		seen[name] = true
	}
	for _, schema := range m.Schemas {
		unique("the schema id %d", schema.ID)
		for path := range iceberg.Walk(schema.Fields) {
			unique("in schema %d, the field id %d", schema.ID, path.Leaf().ID)
		}
	}
	for _, spec := range m.Specs {
		unique("the partition spec id %d", spec.ID)
		for _, f := range spec.Fields {
			unique("in partition spec %d, the field id %d", spec.ID, f.ID)
			c.require(spec.ID != m.DefaultSpecID || f.Transform.Name == iceberg.Void || iceberg.FindID(m.CurrentSchema().Fields, f.SourceID) != nil,
				c.File, "the partition field %s is of column %d, which the schema does not have", f.Name, f.SourceID)
		}
	}
	for _, order := range m.SortOrders {
		unique("the sort order id %d", order.ID)
	}
	for _, s := range m.Snapshots {
		if unique("the snapshot id %d", s.ID); s.Sequence > 0 && s.ParentID != nil { // A replacement of the table may share its number.
			unique("the sequence number %d", s.Sequence)
		}
	}
}

func (c *checker) checkHistory() {
	m, byID := c.Metadata, map[int64]*iceberg.Snapshot{}
	for _, s := range m.Snapshots {
		byID[s.ID] = s
	}
	for _, s := range m.Snapshots {
		if s.SchemaID != nil {
			c.require(m.Schema(*s.SchemaID) != nil, c.File, "snapshot %d names schema %d, which the table does not have", s.ID, *s.SchemaID)
		}
		if s.ParentID != nil && byID[*s.ParentID] != nil {
			before := byID[*s.ParentID].Sequence
			c.require(s.Sequence > before || before == 0 && *s.ParentID != s.ID, c.File, "snapshot %d has the sequence number %d, but its parent has %d", s.ID, s.Sequence, before)
		}
		if s.FirstRowID != nil {
			end := *s.FirstRowID + *cmp.Or(s.AddedRows, new(int64(0)))
			c.require(end <= m.NextRowID, c.File, "snapshot %d has row ids below %d, but next-row-id is %d", s.ID, end, m.NextRowID)
		}
	}
}
