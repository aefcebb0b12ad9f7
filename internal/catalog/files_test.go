package catalog

import (
	"errors"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

func TestFileVersionsCountOn(t *testing.T) {
	for file, want := range map[string]int64{
		"/t/metadata/00007-abc.metadata.json":                7,
		"v12.gz.metadata.json":                               12,
		"99999-abc.metadata.json":                            99999,
		"12345678-03fe-4693-9a96-a0705ddf69c1.metadata.json": -1,
		"/3-t/current.metadata.json":                         -1,
		"":                                                   -1,
	} {
		if got, next := FileVersion(file), nextFileName(file, ""); got != want || FileVersion(next) != want+1 {
			t.Errorf("%q: got %d and then %s, want %d", file, got, next, want)
		}
	}
}

func TestMetadataIsListedNewestFirst(t *testing.T) {
	want := []string{"/m/v10.metadata.json.gz", "/m/v9.metadata.json", "/m/00002-a.gz.metadata.json", "/m/x.metadata.json"}
	store := holding(append([]string{"/m/old/v11.metadata.json", "/m/snap-1.avro"}, want...)...)
	if got, err := ListMetadata(t.Context(), store, "/m"); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestWrittenMetadataIsReadBackAndHintedAt(t *testing.T) {
	for codec, suffix := range map[string]string{"none": MetadataSuffix, "gzip": ".gz" + MetadataSuffix} {
		ctx, store := t.Context(), holding()
		schema := &iceberg.Schema{Fields: []iceberg.Field{{ID: 1, Name: "n", Type: iceberg.Type{Kind: iceberg.Long}}}}
		m, err := iceberg.Apply(nil, "", append([]iceberg.Update{
			iceberg.AssignUUID{UUID: "9c12d441-03fe-4693-9a96-a0705ddf69c1"}, iceberg.UpgradeFormatVersion{Version: 2}, iceberg.SetLocation{Location: "/t"},
		}, iceberg.Defining(schema, &iceberg.Spec{}, &iceberg.SortOrder{}, iceberg.Properties{"write.metadata.compression-codec": codec, "write.metadata.path": "/m"})...), time.UnixMilli(1))
		check(t, err)
		files := &Files{Store: store}
		file, err := files.Write(ctx, m, "v4.metadata.json")
		check(t, err)
		if !strings.HasPrefix(file, "/m/00005-") || !strings.HasSuffix(file, suffix) || strings.HasPrefix(store.files[file], "{") != (codec == "none") {
			t.Errorf("%s: wrote %s as %.10q", codec, file, store.files[file])
		}
		if read, err := ReadMetadata(ctx, store, file); err != nil || read.UUID != m.UUID {
			t.Errorf("%s: read %+v, %v", codec, read, err)
		}
		check(t, files.WriteHint(ctx, file))
		if hint, err := ReadHint(ctx, store, "/m"); err != nil || !hint.Names(file) {
			t.Errorf("%s: the hint is %q, %v", codec, hint, err)
		}
		if kept, err := files.Read(ctx, file); err != nil || kept != m {
			t.Errorf("%s: the file was parsed again: %v", codec, err)
		}
		_, err = files.Read(ctx, "/m/v6.metadata.json")
		if u, ok := errors.AsType[*Unreadable](err); !ok || u.File != "/m/v6.metadata.json" || kindOf(err) != failure.NotFound {
			t.Errorf("%s: a missing file beside it gave %v", codec, err)
		}
	}
}

func TestHints(t *testing.T) {
	for _, c := range []struct {
		name, text, file string
		want             bool
	}{
		{HintFile, "\ufeff1\r\n", "/m/v1.metadata.json", true},
		{"version-hint.txt", "1", "/m/v1.gz.metadata.json", true},
		{HintFile, "1", "/m/v10.metadata.json", false},
		{HintFile, "00001-a", "/m/00001-ab.metadata.json", false},
		{"other", "1", "/m/v.metadata.json", false},
	} {
		hint, err := ReadHint(t.Context(), memory{files: map[string]string{"/m/" + c.name: c.text}}, "/m")
		if err != nil || hint.Names(c.file) != c.want {
			t.Errorf("%+v: got %q, %v", c, hint, err)
		}
	}
}

func TestOnlyAnOwnersUnneededMetadataIsDropped(t *testing.T) {
	const v0, v1, v2, v3 = "/other/metadata/v0", "/t/metadata/v1", "/t/metadata/v2", "/t/metadata/v3"
	trims, log := iceberg.Properties{TrimProperty: "true"}, []iceberg.MetadataLogEntry{{File: v0}, {File: v1}, {File: v2}, {File: v3}}
	for name, c := range map[string]struct {
		properties iceberg.Properties
		owns       bool
		guests     []Guest
		current    string
		left       string
	}{
		"trimmed":            {trims, true, nil, "", "v0v3"},
		"not asked for":      {nil, true, nil, "", "v0v1v2v3"},
		"no deletes allowed": {iceberg.Properties{TrimProperty: "true", iceberg.GCProperty: "false"}, true, nil, "", "v0v1v2v3"},
		"not the owner":      {trims, false, nil, "", "v0v1v2v3"},
		"guests":             {trims, true, []Guest{{File: v1}, {File: v2, LeftMS: 1}}, "", "v0v1v3"},
		"another table's":    {trims, true, nil, v2, "v0v2v3"},
	} {
		store, left := holding(v0, v1, v2, v3), ""
		after := &iceberg.Metadata{Location: "/t", Properties: c.properties, MetadataLog: log[3:]}
		(&Files{Store: store}).DropUnlogged(t.Context(), &Standing{Tenure{Home: c.owns}, &Marks{guests: c.guests}},
			&iceberg.Metadata{MetadataLog: log}, after, func(file string) bool { return file == c.current })
		for _, file := range store.paths() {
			left += path.Base(file)
		}
		if left != c.left {
			t.Errorf("%s: left %s, want %s", name, left, c.left)
		}
	}
}
