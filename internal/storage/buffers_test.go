package storage

import (
	"bytes"
	"context"
	"fmt"
	"testing"
)

func TestARecycledBufferShowsNothingOfItsLastUse(t *testing.T) {
	var content []byte
	d := Downloader{Get: func(_ context.Context, _, _ string, consume func(Download) error) error {
		return consume(Download{Body: bytes.NewReader(content), Length: int64(len(content)), ContentRange: fmt.Sprintf("bytes 0-%d/%d", len(content)-1, len(content))})
	}}
	for i, length := range []int{1, 1 << 15, 1<<15 + 1, 1 << 16, 1<<16 - 1, 1<<16 + 1, 1 << 17, 1<<16 + 1, 1 << 23, 1<<23 + 1, 1<<23 - 1} {
		content = bytes.Repeat([]byte{byte(i)}, length)
		data, err := d.ReadAt(t.Context(), "f", 0, int64(length))
		if err != nil || !bytes.Equal(data, content) || cap(data) > 2*length+bytes.MinRead {
			t.Fatalf("asked for %d bytes, and got %d in room for %d, with the error %v", length, len(data), cap(data), err)
		}
		Recycle(data)
	}
}
