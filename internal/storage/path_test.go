package storage

import (
	"os"
	"slices"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
)

func TestLocalPath(t *testing.T) {
	for path, want := range map[string]string{
		"/a/b": "/a/b", "a/../b": "a/../b", "t=12:/x": "t=12:/x", "/a/s3://b": "/a/s3://b",
		"file:/x": "/x", "file:///a%20b?c#d": "/a%20b?c#d", "FILE://localhost/x": "/x",
		"file://host/x": "", "s3://b/k": "", "hdfs:/x": "", "https://h/x": "",
	} {
		if got, local := LocalPath(path); got != want || local != (want != "") || IsRemote(path) == local {
			t.Errorf("LocalPath(%q) = %q, %v", path, got, local)
		}
	}
}

func TestJoin(t *testing.T) {
	for want, parts := range map[string][]string{
		"s3://b/a//../x/y": {"s3://b/a//..//", "x", "y"},
		"/x":               {"/", "x"},
		"file:///x":        {"file:///", "x"},
		"x/y":              {"", "x/", "", "/y"},
	} {
		if got := Join(parts[0], parts[1:]...); got != want {
			t.Errorf("Join(%q) = %q, want %q", parts, got, want)
		}
	}
}

func TestUnsupportedPaths(t *testing.T) {
	for _, scheme := range []string{"gs://", "r2://", "abfss://", "hdfs://", "file://"} {
		_, err := New().Stat(t.Context(), scheme+"host/x")
		wantError(t, err, failure.Unsupported, scheme+"host/x", " "+scheme+" ")
	}
	_, err := New().Stat(t.Context(), "s3:///x")
	wantError(t, err, failure.Invalid, "bucket")
}

func TestLocalLinks(t *testing.T) {
	root, r := t.TempDir(), New()
	t.Chdir(root)
	check(t, r.Write(t.Context(), "real/f", nil))
	check(t, os.Symlink("real", "link"))
	for _, path := range []string{"link/f", "file://" + root + "/real/f", "./real//f"} {
		if r.Identity(path) != r.Identity("real/f") {
			t.Errorf("%s is %s, but real/f is %s", path, r.Identity(path), r.Identity("real/f"))
		}
	}
	if r.Identity("link/g") == r.Identity("real/f") {
		t.Error("two files have one identity")
	}
	if got := listed(t, r, "."); !slices.Equal(got, []string{"./real/f"}) {
		t.Errorf("listed %q", got)
	}
}

func TestLocalWriteErrors(t *testing.T) {
	file := localFile(t, nil)
	wantError(t, New().Write(t.Context(), file+"/below", nil), failure.IO, "cannot write "+file+"/below: not a directory")
}

func TestPutAcrossDevices(t *testing.T) {
	other, err := os.MkdirTemp("/dev/shm", "eider")
	if err != nil {
		t.Skip("there is no second file system at /dev/shm")
	}
	t.Cleanup(func() { _ = os.RemoveAll(other) })
	staged := localFile(t, noise(5000))
	check(t, New().Put(t.Context(), other+"/a/f", staged))
	wantContent(t, New(), other+"/a/f", noise(5000))
	_, err = New().Stat(t.Context(), staged)
	wantError(t, err, failure.NotFound)
}
