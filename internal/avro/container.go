package avro

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/eider-lake/eider/internal/failure"
)

// Magic starts every object container file.
const Magic = "Obj\x01"

const (
	markerSize = 16
	// mostEmptyRecords bounds a block of records that take no bytes, which could claim any number.
	mostEmptyRecords = 1 << 20
)

var errCutShort = failure.Corrupt.Errorf("it is damaged or cut short")

// container reads an object container file from front to back. It keeps its first error, and then reads nothing.
type container struct {
	in            *bufio.Reader
	err           error
	schema, codec string
	marker        []byte
	stored, plain bytes.Buffer
}

func openContainer(in io.Reader) (*container, error) {
	c := &container{in: bufio.NewReader(in)}
	if start := c.take(int64(len(Magic))); string(start) != Magic && (c.err == nil || errors.Is(c.err, errCutShort)) {
		return nil, failure.Corrupt.Errorf("it is not an Avro file")
	}
	for n := c.long(); n != 0 && c.err == nil; n = c.long() {
		if n < 0 {
			n = -n
			c.long() // their size in bytes
		}
		for ; n > 0 && c.err == nil; n-- {
			key := string(c.take(c.long()))
			switch value := string(c.take(c.long())); key {
			case "avro.schema":
				c.schema = value
			case "avro.codec":
				c.codec = value
			}
		}
	}
	c.marker = bytes.Clone(c.take(markerSize))
	return c, c.err
}

func (c *container) fail(err error) {
	if errors.Is(err, io.EOF) {
		err = errCutShort
	}
	if c.err == nil {
		c.err = err
	}
}

func (c *container) long() int64 {
	if c.err != nil {
		return 0
	}
	ahead, err := c.in.Peek(binary.MaxVarintLen64)
	n, size := binary.Varint(ahead)
	if size <= 0 {
		c.fail(err)
		c.fail(errCutShort)
		return 0
	}
	_, _ = c.in.Discard(size) // They are in the buffer.
	return n
}

// take returns bytes that are valid until the next call. Memory grows as they come, since a damaged length may be any number.
func (c *container) take(n int64) []byte {
	if n < 0 {
		c.fail(errCutShort)
	} else if n > MaxBlockSize+markerSize {
		c.fail(errBlockTooLarge)
	}
	if c.stored.Reset(); c.err == nil {
		_, err := io.CopyN(&c.stored, c.in, n)
		c.fail(err)
	}
	return c.stored.Bytes()
}

// nextBlock returns io.EOF after the last. The data are valid until the next call.
func (c *container) nextBlock() (records int64, data []byte, err error) {
	if _, err := c.in.Peek(1); err != nil {
		return 0, nil, err
	}
	records, size := c.long(), c.long()
	if size < 0 {
		c.fail(errCutShort)
	}
	if data = c.take(size + markerSize); c.err != nil {
		return 0, nil, c.err
	} else if !bytes.Equal(data[size:], c.marker) {
		return 0, nil, failure.Corrupt.Errorf("it is damaged: an Avro block does not end in the file's marker")
	}
	data, err = Decompress(c.codec, data[:size], &c.plain)
	switch {
	case failure.Is(err, failure.Unsupported):
		return 0, nil, err
	case err != nil:
		return 0, nil, failure.Corrupt.Errorf("it is damaged: an Avro block cannot be decompressed: %s", err.Error()) // An EOF in it is not the file's end.
	case records < 0 || records > max(int64(len(data)), mostEmptyRecords):
		return 0, nil, errMiscounted
	}
	return records, data, nil
}

var errMiscounted = failure.Corrupt.Errorf("it is damaged: an Avro block does not hold the number of records that it claims")
