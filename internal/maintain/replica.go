package maintain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// replicaProperty holds the last-updated-ms of a replica as it was copied, which any commit to it outdates.
const replicaProperty = "eider.replica.last-updated-ms"

// isReplica reports whether a table is as a copy left it.
func isReplica(m *iceberg.Metadata) bool {
	return m.Properties.Int(replicaProperty, -1) == m.LastUpdatedMS
}

// Replica says where to copy a table.
type Replica struct {
	Folder string
	Store  storage.Store
	// Scratch is a local folder for large files on their way.
	Scratch string
	// Repoint writes a local Parquet file with the positions of a delete file, and other paths. It is called one at a time.
	Repoint func(ctx context.Context, deletes *scan.File, to func(string) string) (scan.Written, error)
}

// Copied is the outcome of a copy.
type Copied struct {
	MetadataFile string `json:"metadata_file"`
	Snapshots    int64  `json:"snapshots"`
	Files        int64  `json:"copied_files"`
	Bytes        int64  `json:"copied_bytes"`
	Unchanged    int64  `json:"unchanged_files"` // that were there already
}

// replication keeps no record of its progress. A file's name in the replica follows from its name in the source, and
// a file is written whole, after all that it names. So what is there is done, and the metadata file publishes it all.
type replication struct {
	Replica
	source   *table.Table
	metadata *iceberg.Metadata

	mutex     sync.Mutex
	present   map[string]int64 // sizes, by path
	settled   map[string]bool  // what this run has copied or found
	copied    Copied
	manifests map[string]*copiedManifest // by their path in the source
	deletes   map[string]manifest.File   // the counts and bounds of files of position deletes, by their path in the replica
}

// Copy brings the replica up to the table's state, with every snapshot. It deletes nothing.
func Copy(ctx context.Context, t *table.Table, to Replica) (*Copied, error) {
	r := &replication{Replica: to, source: t, present: map[string]int64{}, settled: map[string]bool{}}
	r.manifests, r.deletes = map[string]*copiedManifest{}, map[string]manifest.File{}
	own := strings.TrimSuffix(t.Store.Identity(t.Folders()[0]), "/") + "/"
	switch dest := strings.TrimSuffix(to.Store.Identity(to.Folder), "/") + "/"; {
	case strings.HasPrefix(dest, own):
		return nil, failure.Invalid.Errorf("table %s cannot be copied into its own folder", t.Name)
	case strings.HasPrefix(own, dest):
		return nil, failure.Invalid.Errorf("%s holds table %s itself; give a folder for the replica alone", storage.Redact(to.Folder), t.Name)
	}
	previousFile, previous, err := r.survey(ctx)
	if err != nil {
		return nil, err
	}
	r.metadata = t.RelocatedMetadata(r.place)
	r.metadata.Location = to.Folder
	for _, key := range catalog.FolderKeys(r.metadata.Properties) {
		delete(r.metadata.Properties, key)
	}
	r.metadata.Properties[replicaProperty] = strconv.FormatInt(t.Metadata.LastUpdatedMS, 10)
	for i, s := range t.Metadata.Snapshots {
		if r.metadata.Snapshots[i], err = r.snapshot(ctx, s); err != nil {
			return nil, err
		}
	}
	for recorded, f := range t.StatisticsFiles() {
		if err := r.copyFile(ctx, recorded, f.Size); err != nil {
			return nil, err
		}
	}
	r.copied.Snapshots = int64(len(t.Metadata.Snapshots))
	r.copied.MetadataFile, err = r.publish(ctx, previousFile, previous)
	return &r.copied, err
}

// survey lists the destination, and returns the replica that is there, if any.
func (r *replication) survey(ctx context.Context) (file string, m *iceberg.Metadata, err error) {
	for info, err := range r.Store.List(ctx, r.Folder) {
		if err != nil {
			return "", nil, err
		}
		name, own := path.Base(info.Path), catalog.Depth(r.Store, storage.Join(r.Folder, "metadata"), info.Path) == 1
		if name == catalog.LakeFile || catalog.IsMetadataFile(name) && !own {
			return "", nil, failure.Exists.Errorf("%s holds a lake or other tables; give a folder for the replica alone", storage.Redact(r.Folder))
		}
		r.present[info.Path] = info.Size
	}
	files, err := catalog.ListMetadata(ctx, r.Store, storage.Join(r.Folder, "metadata"))
	if len(files) == 0 || err != nil {
		return "", nil, err
	}
	file = files[0]
	if m, err = catalog.ReadMetadata(ctx, r.Store, file); err != nil {
		return "", nil, err
	}
	switch source := r.source; {
	case m.UUID != source.Metadata.UUID || m.Properties[replicaProperty] == "":
		err = failure.Exists.Errorf("%s holds a table that is not a replica of %s", r.Folder, source.Name)
	case !isReplica(m):
		err = failure.Conflict.Errorf("the replica at %s has had commits of its own, which a copy would undo; copy to another folder", r.Folder)
	case m.LastUpdatedMS > source.Metadata.LastUpdatedMS:
		err = failure.Conflict.Errorf("the replica at %s has a later state of the table than %s", r.Folder, path.Base(source.File))
	}
	return file, m, err
}

// publish writes the metadata file, unless the last one says the same, and then the hint.
func (r *replication) publish(ctx context.Context, file string, previous *iceberg.Metadata) (string, error) {
	files, same := &catalog.Files{Store: r.Store}, false
	if previous != nil {
		r.metadata.MetadataLog = previous.MetadataLog
		before, errBefore := previous.Encode()
		after, errAfter := r.metadata.Encode()
		if err := errors.Join(errBefore, errAfter); err != nil {
			return "", err
		}
		same = bytes.Equal(before, after)
		r.metadata.MetadataLog = append(slices.Clip(previous.MetadataLog), iceberg.MetadataLogEntry{TimestampMS: previous.LastUpdatedMS, File: file})
		r.metadata.TrimLog()
	}
	marks, err := catalog.ReadMarks(ctx, r.Store, r.Folder)
	if err == nil && previous == nil && !marks.Marked() {
		err = marks.Own(ctx, catalog.Holder{}, false)
	}
	var hint catalog.Hint
	if err == nil {
		hint, err = catalog.ReadHint(ctx, r.Store, storage.Join(r.Folder, "metadata"))
	}
	if err == nil && !same {
		file, err = files.Write(ctx, r.metadata, file)
	}
	if err == nil && !hint.Names(file) {
		err = files.WriteHint(ctx, file)
	}
	if err != nil {
		return "", fmt.Errorf("the replica's files are copied, but it is not yet brought up to date: %w", err)
	}
	return file, nil
}
