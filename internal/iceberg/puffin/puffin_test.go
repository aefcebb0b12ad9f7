package puffin

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSharedFiles(t *testing.T) {
	folder := filepath.Join(testenv.Shared(t), "tables", "puffin")
	var expected map[string]struct {
		Ranges [][2]uint64 `json:"inclusive_ranges"`
		Footer *struct{ Blobs []Blob }
	}
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "expected.json"))), &expected); err != nil || len(expected) == 0 {
		t.Fatalf("no expectations: %v", err)
	}
	for name, e := range expected {
		data := must(os.ReadFile(filepath.Join(folder, name)))
		if e.Footer != nil {
			for _, blob := range e.Footer.Blobs {
				if _, err := ReadVector(data, blob.Offset, blob.Length); !failure.Is(err, failure.Corrupt) {
					t.Errorf("%s: a blob of type %s passed for a vector: error %v", name, blob.Type, err)
				}
			}
			continue
		}
		want := roaring64.New()
		for _, r := range e.Ranges {
			want.AddRange(r[0], r[1]+1)
		}
		if got, err := ReadVector(data, 0, int64(len(data))); err != nil || !got.Equals(want) {
			t.Errorf("%s: wrong positions, or error %v", name, err)
		}
	}
}

func samples() []*roaring64.Bitmap {
	run, dense := roaring64.New(), roaring64.New()
	run.AddRange(1<<32-5, 1<<32+70000)
	for i := range uint64(5000) {
		dense.Add(3 * i)
	}
	return []*roaring64.Bitmap{roaring64.New(), roaring64.BitmapOf(0, 7, 1<<40), run, dense}
}

func TestVectorsOfOneFile(t *testing.T) {
	var w Writer
	for _, positions := range samples() {
		must(w.AddVector("data", positions))
	}
	file := must(w.Bytes())
	const trailer = 12
	end := len(file) - trailer
	var footer struct{ Blobs []Blob }
	if err := json.Unmarshal(file[end-int(binary.LittleEndian.Uint32(file[end:])):end], &footer); err != nil {
		t.Fatal(err)
	}
	for i, want := range samples() {
		if got, err := ReadVector(file, footer.Blobs[i].Offset, footer.Blobs[i].Length); err != nil || !got.Equals(want) {
			t.Errorf("vector %d: wrong positions, or error %v", i, err)
		}
	}
}

func TestEveryDamagedByteIsNoticed(t *testing.T) {
	var w Writer
	blob := must(w.AddVector("data", roaring64.BitmapOf(1, 5, 1<<33)))
	file := must(w.Bytes())
	for i := blob.Offset; i < blob.Offset+blob.Length; i++ {
		flipped := bytes.Clone(file)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, file[:i]} {
			if _, err := ReadVector(damaged, blob.Offset, blob.Length); !failure.Is(err, failure.Corrupt) {
				t.Errorf("damage at byte %d: error %v", i, err)
			}
		}
	}
}

// The input gets a right checksum, or it would never reach the bitmap's decoder.
func FuzzReadVector(f *testing.F) {
	for _, positions := range samples()[:3] {
		f.Add(must(positions.ToBytes()))
	}
	f.Add(bytes.Repeat([]byte{0xff}, 16))
	f.Fuzz(func(t *testing.T, bitmap []byte) {
		payload := slices.Concat(vectorMagic, bitmap)
		blob := binary.BigEndian.AppendUint32(nil, uint32(len(payload)))
		blob = binary.BigEndian.AppendUint32(append(blob, payload...), crc32.ChecksumIEEE(payload))
		positions, err := ReadVector(blob, 0, int64(len(blob)))
		if err != nil || positions.IsEmpty() {
			return
		}
		merged := roaring64.BitmapOf(positions.Maximum())
		if merged.Or(positions); merged.GetCardinality() != positions.GetCardinality() {
			t.Errorf("a bitmap of %d positions has %d after a merge with its last", positions.GetCardinality(), merged.GetCardinality())
		}
	})
}
