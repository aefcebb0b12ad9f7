package manifest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"

	"github.com/eider-lake/eider/internal/avro"
)

// MaxFileSize is the limit on what we read.
const MaxFileSize = 1 << 30

const syncSize = 16

// container is an Avro object container file whose header has been read.
type container struct {
	header map[string]string
	schema *avroType
	marker []byte
	blocks decoder
}

// Avro has no checksum, but lets a writer choose the marker between blocks. Ours is this prefix, and a checksum of all else.
// A program that rewrites the file chooses a new marker.
const markerPrefix = "eider\xc5\x7c\x32\x9e\x01\xd4\x6b"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func markerFor(file, present []byte) []byte {
	var crc uint32
	for part := range bytes.SplitSeq(file, present) {
		crc = crc32.Update(crc, castagnoli, part)
	}
	return binary.LittleEndian.AppendUint32([]byte(markerPrefix), crc)
}

func openContainer(data []byte) (*container, error) {
	rest, isAvro := bytes.CutPrefix(data, []byte(avro.Magic))
	if !isAvro {
		return nil, errors.New("it is not an Avro file")
	}
	c := &container{header: map[string]string{}, blocks: decoder{data: rest}}
	d := &c.blocks
	for n := d.blockCount(); n > 0; n = d.blockCount() {
		for range n {
			key := string(d.bytes())
			c.header[key] = string(d.bytes())
		}
	}
	if c.marker = d.take(syncSize); d.err != nil {
		return nil, d.err
	}
	if bytes.HasPrefix(c.marker, []byte(markerPrefix)) && !bytes.Equal(c.marker, markerFor(data, c.marker)) {
		return nil, errors.New("it is damaged or cut short: it does not match its checksum")
	}
	var err error
	c.schema, err = parseSchema(c.header["avro.schema"])
	return c, err
}

var blockBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// eachRecord calls read with a decoder that stands at each record in turn.
// The decoder's bytes are reused afterwards.
func (c *container) eachRecord(read func(*decoder) error) error {
	buffer := blockBuffers.Get().(*bytes.Buffer)
	defer blockBuffers.Put(buffer)
	for d := &c.blocks; len(d.data) > 0; {
		count, compressed, marker := d.long(), d.bytes(), d.take(syncSize)
		if d.err != nil {
			return d.err
		}
		if !bytes.Equal(marker, c.marker) {
			return errors.New("an Avro block does not end in the file's marker")
		}
		data, err := avro.Decompress(c.header["avro.codec"], compressed, buffer)
		if err != nil {
			return err
		}
		block := &decoder{data: data}
		for ; count > 0 && len(block.data) > 0; count-- {
			if err := read(block); block.err != nil || err != nil {
				return errors.Join(block.err, err)
			}
		}
		if count != 0 || len(block.data) > 0 {
			return errors.New("an Avro block does not hold the number of records that it claims")
		}
	}
	return nil
}
