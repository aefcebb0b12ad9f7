package duck

/*
#include <stdint.h>

void eiderDefineLive(void *function);
*/
import "C"

import (
	"runtime"
	"unsafe"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	capi "github.com/duckdb/duckdb-go-bindings"
)

// deadRows is what live.c tests rows against. Words i and i+1 are where the bits of file i
// start and end: one for each row, up to the last deleted one.
type deadRows []uint64

// deadRowsOf returns nil if no row is deleted.
func deadRowsOf(files []*part) deadRows {
	offsets := make(deadRows, len(files)+1)
	offsets[0] = uint64(len(offsets))
	for i, p := range files {
		if offsets[i+1] = offsets[i]; p.deletedRows() > 0 {
			offsets[i+1] += p.deleted.Maximum()/64 + 1
		}
	}
	size := offsets[len(files)]
	if size == offsets[0] {
		return nil
	}
	dead := make(deadRows, size)
	copy(dead, offsets)
	for i, p := range files {
		if p.deletedRows() > 0 {
			setBits(dead[offsets[i]:], p.deletedWithin())
		}
	}
	return dead
}

// deletedWithin leaves out the rows beyond a run of row groups, which are not read.
func (p *part) deletedWithin() *roaring64.Bitmap {
	if p.endGroup == 0 {
		return p.deleted
	}
	first, end := p.runRows()
	within := roaring64.New()
	within.AddRange(uint64(first), uint64(end))
	return roaring64.And(within, p.deleted)
}

func setBits(bits []uint64, positions *roaring64.Bitmap) {
	batch, iterator := make([]uint64, 1024), positions.ManyIterator()
	for n := iterator.NextMany(batch); n > 0; n = iterator.NextMany(batch) {
		for _, position := range batch[:n] {
			bits[position/64] |= 1 << (position % 64)
		}
	}
}

func defineLive(f capi.ScalarFunction) { C.eiderDefineLive(f.Ptr) }

type pin struct{ runtime.Pinner }

func (p *pin) close() { p.Unpin() }

// eiderPinDeadRows lends C the words of a deadRows until the cell that it returns is freed. A wrong handle gets neither.
//
//export eiderPinDeadRows
func eiderPinDeadRows(h C.uint64_t, words **C.uint64_t) unsafe.Pointer {
	dead, err := lookUp[deadRows](handle(h))
	if err != nil {
		return nil
	}
	p := &pin{}
	p.Pin(&dead[0])
	*words = (*C.uint64_t)(&dead[0])
	return newCell(p).pointer
}
