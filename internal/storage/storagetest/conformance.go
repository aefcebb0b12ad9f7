package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// Conformance tests a store that can write. open returns it, with an empty folder.
func Conformance(t *testing.T, open func(*testing.T) (storage.Store, string)) {
	for behaviour, test := range map[string]func(*testing.T, storage.Store, string){
		"reads": testWrittenReads, "missing": testMissing, "replace": testReplace, "put": testPut,
		"names": testOddNames, "list": testList, "pages": testLongList, "glob": testGlob, "cancel": testCancel,
	} {
		t.Run(behaviour, func(t *testing.T) {
			store, root := open(t)
			test(t, store, root)
		})
	}
}

func testWrittenReads(t *testing.T, s storage.Store, root string) {
	for _, size := range []int{0, 1, 100, 3 << 20} {
		path := storage.Join(root, "new/folder", fmt.Sprint(size))
		Check(t, s.Write(t.Context(), path, Noise(size)))
		WantReads(t, s, path, Noise(size))
	}
}

// WantReads reads a file in every way that a Store offers.
func WantReads(t *testing.T, s storage.Store, path string, content []byte) {
	ctx, size := t.Context(), int64(len(content))
	info, err := s.Stat(ctx, path)
	Check(t, err)
	if info.Path != path || info.Size != size || info.ETag == "" || info.Modified.IsZero() {
		t.Errorf("Stat of %d bytes = %+v", size, info)
	}
	for _, limit := range []int64{size, math.MaxInt64} {
		if got, err := s.Read(ctx, path, limit); err != nil || !bytes.Equal(got, content) {
			t.Errorf("Read of %d bytes, limit %d: %d bytes, %v", size, limit, len(got), err)
		}
	}
	for _, length := range []int64{0, 7, size, size + 9} {
		got, tailInfo, err := s.ReadTail(ctx, path, length)
		if err != nil || !bytes.Equal(got, content[max(size-length, 0):]) || tailInfo != info {
			t.Errorf("ReadTail(%d) of %d bytes: %d bytes, %+v, %v", length, size, len(got), tailInfo, err)
		}
	}
	for _, part := range [][2]int64{{0, size}, {size / 3, size / 2}, {size, 0}} {
		if got, err := s.ReadAt(ctx, path, part[0], part[1]); err != nil || !bytes.Equal(got, content[part[0]:][:part[1]]) {
			t.Errorf("ReadAt%v of %d bytes: %d bytes, %v", part, size, len(got), err)
		}
	}
	for _, part := range [][2]int64{{0, size + 1}, {size, 1}, {size + 50, 1}, {0, 1 << 50}, {-1, 1}, {1, math.MaxInt64}} {
		_, err := s.ReadAt(ctx, path, part[0], part[1])
		WantError(t, err, failure.Corrupt, path, "is cut short")
	}
	if size > 0 {
		_, err = s.Read(ctx, path, size-1)
		WantError(t, err, failure.Unsupported, path, fmt.Sprint("limit of ", size-1))
	}
}

func testMissing(t *testing.T, s storage.Store, root string) {
	ctx := t.Context()
	Check(t, s.Write(ctx, storage.Join(root, "folder/file"), nil))
	for _, path := range []string{storage.Join(root, "absent"), storage.Join(root, "folder"), storage.Join(root, "folder/file/below")} {
		_, statErr := s.Stat(ctx, path)
		_, readErr := s.Read(ctx, path, NoLimit)
		_, atErr := s.ReadAt(ctx, path, 0, 1)
		_, _, tailErr := s.ReadTail(ctx, path, 1)
		for _, err := range []error{statErr, readErr, atErr, tailErr} {
			WantError(t, err, failure.NotFound, path)
		}
	}
	Check(t, s.Delete(ctx, storage.Join(root, "absent")))
	Check(t, s.Delete(ctx, storage.Join(root, "folder/file")))
	_, err := s.Stat(ctx, storage.Join(root, "folder/file"))
	WantError(t, err, failure.NotFound)
}

func testReplace(t *testing.T, s storage.Store, root string) {
	path := storage.Join(root, "hint")
	Check(t, s.Write(t.Context(), path, []byte("the first")))
	before, err := s.Stat(t.Context(), path)
	Check(t, err)
	Check(t, s.Write(t.Context(), path, []byte("second")))
	WantContent(t, s, path, []byte("second"))
	if after, err := s.Stat(t.Context(), path); err != nil || after.ETag == before.ETag {
		t.Errorf("the ETag is %q before and %q after: %v", before.ETag, after.ETag, err)
	}
	if got := Listed(t, s, root); !slices.Equal(got, []string{path}) {
		t.Errorf("left %q", got)
	}
}

func testPut(t *testing.T, s storage.Store, root string) {
	for _, size := range []int{0, 1000, 16<<20 + 1} { // S3 takes the last in parts
		staged, path := LocalFile(t, Noise(size)), storage.Join(root, "a/b/data")
		Check(t, s.Put(t.Context(), path, staged))
		WantContent(t, s, path, Noise(size))
		if _, err := os.Stat(staged); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the staged file is still there: %v", err)
		}
		WantError(t, s.Put(t.Context(), path, staged), failure.NotFound, staged)
	}
}

func testOddNames(t *testing.T, s storage.Store, root string) {
	var paths []string
	for _, name := range []string{"a b", "a+b", "a%20b", "a%2Fb", "a/b", "50%", "x=y&z", "q?#", "*", "[1]", "π€", `'"<>`, "t\tab", "12:00", "..x"} {
		path := storage.Join(root, "p="+name, name)
		if strings.HasPrefix(root, "hdfs:") && strings.Contains(name, ":") {
			WantError(t, s.Write(t.Context(), path, nil), failure.Invalid, "no colon")
			continue
		}
		Check(t, s.Write(t.Context(), path, []byte(name)))
		defer WantContent(t, s, path, []byte(name))
		if got := Listed(t, s, storage.Join(root, "p="+name)); !slices.Equal(got, []string{path}) {
			t.Errorf("listed %q, want %q", got, path)
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	if got := Listed(t, s, root); !slices.Equal(got, paths) {
		t.Errorf("listed %q, want %q", got, paths)
	}
}

func testList(t *testing.T, s storage.Store, root string) {
	for _, name := range []string{"t/a", "t/deep/er/b", "t2/c"} {
		Check(t, s.Write(t.Context(), storage.Join(root, name), []byte(name)))
	}
	want := []string{root + "/t/a", root + "/t/deep/er/b"}
	for _, folder := range []string{root + "/t", root + "/t/"} {
		if got := Listed(t, s, folder); !slices.Equal(got, want) {
			t.Errorf("List(%s) = %q", folder, got)
		}
	}
	for _, folder := range []string{root + "/absent", root + "/t/a"} {
		if got := Listed(t, s, folder); got != nil {
			t.Errorf("List(%s) = %q", folder, got)
		}
	}
	for first := range s.List(t.Context(), root) {
		if stat, err := s.Stat(t.Context(), first.Path); err != nil || stat.Size != first.Size || stat.ETag != first.ETag {
			t.Errorf("listed %+v, but Stat gives %+v, %v", first, stat, err)
		}
		break
	}
}

func testLongList(t *testing.T, s storage.Store, root string) {
	if !storage.IsRemote(root) {
		return // only a service lists in pages
	}
	want := make([]string, 1005)
	var group errgroup.Group
	group.SetLimit(16)
	for i := range want {
		want[i] = fmt.Sprintf("%s/k +%04d", root, i)
		group.Go(func() error { return s.Write(t.Context(), want[i], nil) })
	}
	Check(t, group.Wait())
	if got := Listed(t, s, root); !slices.Equal(got, want) {
		t.Errorf("listed %d files that differ from the %d written", len(got), len(want))
	}
}

func testGlob(t *testing.T, s storage.Store, root string) {
	for _, name := range []string{"a1.csv", "a2.csv", "b1.csv", "a.txt", "d/a3.csv", "d/e/a4.csv", "d-x/a5.csv"} {
		Check(t, s.Write(t.Context(), storage.Join(root, name), nil))
	}
	for pattern, want := range map[string]string{
		"*.csv":      "a1.csv a2.csv b1.csv",
		"a?.csv":     "a1.csv a2.csv",
		"[b-c]*":     "b1.csv",
		"a[!1].csv":  "a2.csv",
		"*/*.csv":    "d-x/a5.csv d/a3.csv",
		"d/**":       "d/a3.csv d/e/a4.csv",
		"**/a[14].*": "a1.csv d/e/a4.csv",
		"a.txt":      "a.txt",
		"a.tx?/**":   "",
		"none/*":     "",
	} {
		matches, err := storage.Glob(t.Context(), s, storage.Join(root, pattern))
		Check(t, err)
		var got []string
		for _, match := range matches {
			got = append(got, strings.TrimPrefix(match.Path, root+"/"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s matched %q, want %q", pattern, got, want)
		}
	}
	_, err := storage.Glob(t.Context(), s, storage.Join(root, "absent.csv"))
	WantError(t, err, failure.NotFound)
	_, err = storage.Glob(t.Context(), s, storage.Join(root, "a[1"))
	WantError(t, err, failure.Invalid, "a[1")
}

func testCancel(t *testing.T, s storage.Store, root string) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Write(ctx, storage.Join(root, "f"), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if got := Listed(t, s, root); got != nil {
		t.Errorf("wrote %q", got)
	}
}
