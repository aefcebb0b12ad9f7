package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/iceberg"
)

// Reader says how to decode one manifest.
type Reader struct {
	Manifest  *Manifest
	Partition []iceberg.Field // the type of its spec's tuples
	// AllStats keeps every column's statistics; otherwise only those of StatsOf are kept.
	AllStats bool
	StatsOf  []int
}

// Read calls visit with each entry. The entry is reused afterwards: keep a Clone.
func (r Reader) Read(data []byte, visit func(*Entry)) error {
	c, err := openContainer(data)
	if err != nil {
		return asCorrupt(err)
	}
	var e Entry
	var seen, nextRowID int64
	err = c.eachRecord(func(d *decoder) error {
		r.entry(d, c.schema, &e)
		if d.err != nil {
			return nil
		}
		if err := r.inherit(&e, &nextRowID); err != nil {
			return err
		}
		seen++
		visit(&e)
		return nil
	})
	if err == nil {
		err = r.Manifest.checkComplete(seen, int64(len(data)))
	}
	return asCorrupt(err)
}

// checkComplete notices a file cut between two blocks, which is still valid Avro.
// Writers have got lengths wrong, and counts too, so either can vouch for the file.
func (m *Manifest) checkComplete(entries, length int64) error {
	listed := m.Files[Added] + m.Files[Existing] + m.Files[Deleted]
	switch {
	case length == m.Length:
	case slices.Contains(m.Files[:], Unknown):
		if length < m.Length {
			return fmt.Errorf("it is cut short: it has %d of its %d bytes", length, m.Length)
		}
	case entries < listed:
		return fmt.Errorf("it is cut short: it holds %d of its %d entries", entries, listed)
	}
	return nil
}

// Clone returns a copy that shares nothing with the reader.
func (e *Entry) Clone() *Entry {
	c := *e
	c.Partition, c.SplitOffsets = slices.Clone(e.Partition), slices.Clone(e.SplitOffsets)
	c.Columns = slices.Clone(e.Columns)
	for i, stats := range c.Columns {
		c.Columns[i].Lower, c.Columns[i].Upper = bytes.Clone(stats.Lower), bytes.Clone(stats.Upper)
	}
	return &c
}

func (r Reader) inherit(e *Entry, nextRowID *int64) error {
	m := r.Manifest
	switch {
	case e.Status < Existing || e.Status > Deleted, e.Content < Data || e.Content > EqualityDeletes:
		return errors.New("an entry has an unknown status or content")
	case e.Path == "" || e.Rows < 0:
		return errors.New("an entry has no file path or no record count")
	case (e.Content == Data) != (m.Content == Data):
		return fmt.Errorf("it lists %s, which is not of the manifest's kind", e.Path)
	case e.Sequence == Unknown && e.Status == Existing && m.Sequence != 0:
		return fmt.Errorf("the entry of %s has no sequence number", e.Path)
	}
	if e.SnapshotID == Unknown {
		e.SnapshotID = m.SnapshotID
	}
	if e.Sequence == Unknown {
		e.Sequence = m.Sequence
	}
	if e.FileSequence == Unknown && (e.Status == Added || m.Sequence == 0) {
		e.FileSequence = m.Sequence
	}
	if e.FirstRowID == nil && m.FirstRowID != nil && e.Content == Data && e.Status != Deleted {
		e.FirstRowID = new(*m.FirstRowID + *nextRowID)
		*nextRowID += e.Rows
	}
	return nil
}

func (r Reader) entry(d *decoder, t *avroType, e *Entry) {
	*e = Entry{Status: Unknown, SnapshotID: Unknown, Sequence: Unknown, FileSequence: Unknown, File: File{
		SpecID: r.Manifest.SpecID, Rows: Unknown, Format: e.Format,
		Partition: e.Partition[:0], Columns: e.Columns[:0], SplitOffsets: e.SplitOffsets[:0],
	}}
	for _, f := range d.fields(t) {
		switch t := f.avroType; f.id {
		case idStatus:
			e.Status = Status(d.integer(t, Unknown))
		case idSnapshotID:
			e.SnapshotID = d.integer(t, Unknown)
		case idSequence:
			e.Sequence = d.integer(t, Unknown)
		case idFileSequence:
			e.FileSequence = d.integer(t, Unknown)
		case idDataFile:
			for _, member := range d.fields(t) {
				r.fileField(d, member, &e.File)
			}
		default:
			d.skip(t)
		}
	}
	if len(e.Partition) != len(r.Partition) {
		d.fail(errors.New("an entry has no partition values"))
	}
}

func (r Reader) fileField(d *decoder, field avroField, f *File) {
	switch t := field.avroType; field.id {
	case idContent:
		f.Content = Content(d.integer(t, 0))
	case idFilePath:
		f.Path = string(d.blob(t))
	case idFileFormat:
		if format := d.blob(t); string(format) != f.Format {
			f.Format = strings.ToUpper(string(format))
		}
	case idPartition:
		r.partition(d, t, f)
	case idRecordCount:
		f.Rows = d.integer(t, Unknown)
	case idFileSize:
		f.Size = d.integer(t, 0)
	case idColumnSizes, idValueCounts, idNullCounts, idNaNCounts, idLowerBounds, idUpperBounds:
		r.stats(d, field, f)
	case idKeyMetadata:
		f.KeyMetadata = bytes.Clone(d.blob(t))
	case idSplitOffsets:
		d.eachItem(t, func(item *avroType) { f.SplitOffsets = append(f.SplitOffsets, d.integer(item, 0)) })
	case idEqualityIDs:
		d.eachItem(t, func(item *avroType) { f.EqualityIDs = append(f.EqualityIDs, int(d.integer(item, 0))) })
	case idSortOrderID:
		if id := d.integer(t, Unknown); id != Unknown {
			f.SortOrderID = new(int(id))
		}
	case idFirstRowID:
		f.FirstRowID = d.optionalInteger(t)
	case idReferencedFile:
		f.ReferencedFile = string(d.blob(t))
	case idContentOffset:
		f.ContentOffset = d.integer(t, 0)
	case idContentSize:
		f.ContentSize = d.integer(t, 0)
	default:
		d.skip(t)
	}
}

func (r Reader) stats(d *decoder, field avroField, f *File) {
	next := 0 // Each map usually lists the columns in the same order.
	d.eachItem(field.avroType, func(item *avroType) {
		pair := d.fields(item)
		if len(pair) != 2 {
			d.fail(errWrongType)
			return
		}
		id, value := int(d.integer(pair[0].avroType, Unknown)), pair[1].avroType
		if !r.AllStats && !slices.Contains(r.StatsOf, id) {
			d.skip(value)
			return
		}
		if next >= len(f.Columns) || f.Columns[next].ID != id {
			if next = slices.IndexFunc(f.Columns, func(c ColumnStats) bool { return c.ID == id }); next < 0 {
				next, f.Columns = len(f.Columns), append(f.Columns, NoStats(id))
			}
		}
		switch c := &f.Columns[next]; field.id {
		case idColumnSizes:
			c.Size = d.integer(value, Unknown)
		case idValueCounts:
			c.Values = d.integer(value, Unknown)
		case idNullCounts:
			c.Nulls = d.integer(value, Unknown)
		case idNaNCounts:
			c.NaNs = d.integer(value, Unknown)
		case idLowerBounds:
			c.Lower = d.blob(value)
		case idUpperBounds:
			c.Upper = d.blob(value)
		}
		next++
	})
}

func (r Reader) partition(d *decoder, t *avroType, f *File) {
	fields := d.fields(t)
	if len(fields) < len(r.Partition) {
		return
	}
	f.Partition = append(f.Partition, make(iceberg.Tuple, len(r.Partition))...)
	for position, field := range fields {
		i := slices.IndexFunc(r.Partition, func(p iceberg.Field) bool { return p.ID == field.id })
		if i < 0 && len(fields) == len(r.Partition) {
			i = position // Version 1 writers numbered the fields as they pleased.
		}
		raw := d.primitive(field.avroType)
		if i < 0 || raw == nil {
			continue
		}
		if f.Partition[i] = partitionValue(r.Partition[i].Type, raw); f.Partition[i] == nil {
			d.fail(fmt.Errorf("the partition value of %s is not of type %s", r.Partition[i].Name, r.Partition[i].Type))
		}
	}
}

// partitionValue returns nil if the Avro value does not fit the type.
func partitionValue(t iceberg.Type, raw any) any {
	data, isBytes := raw.([]byte)
	fits := isBytes
	switch t.Kind {
	case iceberg.Unknown:
		fits = true
	case iceberg.Boolean:
		_, fits = raw.(bool)
	case iceberg.Float, iceberg.Double:
		_, fits = raw.(float64)
	case iceberg.String, iceberg.UUID, iceberg.Fixed, iceberg.Binary, iceberg.Decimal:
	default:
		_, fits = raw.(int64)
	}
	switch {
	case !fits:
		return nil
	case !isBytes:
		return raw
	case t.Kind == iceberg.String:
		return string(data)
	case t.Kind == iceberg.Decimal:
		return iceberg.FromTwosComplement(data)
	case t.Kind == iceberg.UUID && len(data) != len(uuid.UUID{}):
		if id, err := uuid.ParseBytes(data); err == nil {
			return id[:]
		}
		return nil
	}
	return append([]byte{}, data...)
}
