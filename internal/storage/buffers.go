package storage

import (
	"bytes"
	"math/bits"
	"sync"
)

// A cold scan fetches gigabytes in pieces that it only copies to disk. New memory for each would keep the garbage collector busy.

const smallestBuffer, largestBuffer = 16, 23 // as powers of two

var buffers [largestBuffer + 1]sync.Pool

// A bytes.Buffer grows when it has less than bytes.MinRead left, even at the end of its input.
func bufferSize(class int) int { return 1<<class + bytes.MinRead }

// newBuffer returns an empty slice with room for so many bytes, and for bytes.MinRead more.
func newBuffer(length int64) []byte {
	class := bits.Len64(uint64(length - 1))
	if class < smallestBuffer || class > largestBuffer {
		return make([]byte, 0, length+bytes.MinRead)
	} else if buffer, reused := buffers[class].Get().(*[]byte); reused {
		return (*buffer)[:0]
	}
	return make([]byte, 0, bufferSize(class))
}

// Recycle takes back what ReadAt has returned, which must not be used again. Nobody has to call it.
func Recycle(data []byte) {
	if class := bits.Len(uint(cap(data))) - 1; class >= smallestBuffer && class <= largestBuffer && cap(data) == bufferSize(class) {
		buffers[class].Put(&data)
	}
}
