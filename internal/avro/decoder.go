package avro

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go"

	"github.com/eider-lake/eider/internal/failure"
)

// maxRowValues bounds the memory of one row, since an array's items may take no bytes in the file.
const maxRowValues = 1 << 22

// decoder cuts records into Parquet's leaf values. It keeps its first error, and then has no bytes left.
type decoder struct {
	data []byte
	err  error
	at   *column // for messages

	leaves [][]parquet.Value // of the present row
	values int
}

// levels place a value in its row: the depth of the list in which it starts a new item,
// the number of optional or repeated levels above it that are present, and the number of lists around it.
type levels struct{ repetition, definition, lists int }

func (d *decoder) require(holds bool, what string) bool {
	if !holds && d.err == nil {
		d.err, d.data = failure.Corrupt.Errorf("its column %s holds %s", d.at.path, what), nil
	}
	return holds
}

const beyondBlock = "a value that is damaged or cut short"

func (d *decoder) long() int64 {
	n, size := binary.Varint(d.data)
	if !d.require(size > 0, beyondBlock) {
		return 0
	}
	d.data = d.data[size:]
	return n
}

func (d *decoder) take(n int64) (taken []byte) {
	if d.require(n >= 0 && n <= int64(len(d.data)), beyondBlock) {
		taken, d.data = d.data[:n], d.data[n:]
	}
	return taken
}

func (d *decoder) bytes() []byte { return d.take(d.long()) }

// small is take for a value of a known size. After an error it gives zeros.
func (d *decoder) small(n int64) []byte {
	if taken := d.take(n); taken != nil {
		return taken
	}
	return make([]byte, n)
}

// appendRow decodes one record. The values may point into the block.
func (d *decoder) appendRow(row []parquet.Value, root *column) []parquet.Value {
	d.values = 0
	d.content(root, levels{})
	for i, values := range d.leaves {
		row, d.leaves[i] = append(row, values...), values[:0]
	}
	return row
}

func (d *decoder) put(leaf int, v parquet.Value, at levels) {
	if d.values++; d.values > maxRowValues && d.err == nil {
		d.err, d.data = failure.Unsupported.Errorf("its column %s holds more than the limit of %d values in a row", d.at.path, maxRowValues), nil
	}
	d.leaves[leaf] = append(d.leaves[leaf], v.Level(at.repetition, at.definition, leaf))
}

// absent marks a null or an empty list in every leaf below it.
func (d *decoder) absent(c *column, at levels) {
	for leaf := c.firstLeaf; leaf < c.endLeaf; leaf++ {
		d.put(leaf, parquet.Value{}, at)
	}
}

func (d *decoder) value(c *column, at levels) {
	d.at = c
	chosen := c
	if c.branches != nil {
		i := d.long()
		if !d.require(i >= 0 && i < int64(len(c.branches)), "a branch that its union lacks") {
			return
		}
		chosen = c.branches[i]
	}
	if chosen == nil || c.kind == leaf && c.read == nil {
		d.absent(c, at)
		return
	}
	if c.optional {
		at.definition++
	}
	if c.kind != union {
		d.content(c, at)
		return
	}
	for _, member := range c.members {
		if member == chosen {
			d.value(member, at)
		} else {
			d.absent(member, at)
		}
	}
}

func (d *decoder) content(c *column, at levels) {
	switch c.kind {
	case leaf:
		d.put(c.firstLeaf, c.read(d), at)
	case record:
		for _, member := range c.members {
			d.value(member, at)
		}
	default:
		d.items(c, at)
	}
}

// items reads a list or a map, which comes in runs that each start with their count.
func (d *decoder) items(c *column, at levels) {
	inside, empty := levels{at.repetition, at.definition + 1, at.lists + 1}, true
	keys := map[string]bool{} // as they are encoded
	for n := d.long(); n != 0; n = d.long() {
		if n < 0 {
			n = -n
			d.long() // their size in bytes
		}
		for d.require(n > 0, beyondBlock); n > 0 && d.err == nil; n-- {
			for i, member := range c.members {
				before := d.data
				if d.value(member, inside); c.kind == entries && i == 0 {
					key := string(before[:len(before)-len(d.data)])
					keys[key] = d.require(!keys[key], "the same key twice")
				}
			}
			inside.repetition, empty = inside.lists, false
		}
	}
	if empty {
		d.absent(c, at)
	}
}
