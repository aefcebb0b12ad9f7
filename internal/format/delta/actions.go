package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/storage"
)

// action is a line of the log. Those that a reader has no use for leave it empty.
type action struct {
	Add, Remove *file
	Protocol    *protocol
	MetaData    *metadata
	Sidecar     *struct{ Path string }
	CommitInfo  json.RawMessage // Writers put into it what they like.
}

type protocol struct {
	MinReaderVersion int
	ReaderFeatures   []string
}

type metadata struct {
	ID, Description, SchemaString string
	Format                        struct{ Provider string }
	PartitionColumns              []string
	Configuration                 map[string]string
}

// file is a data file, without the rows that a vector deletes.
type file struct {
	Path            string
	Size            int64
	PartitionValues map[string]string // An empty text is null.
	Stats           string
	DeletionVector  *vector
	DataChange      bool
}

// key is the same in the actions that add and remove it.
func (f *file) key() [2]string { return [2]string{f.Path, f.DeletionVector.id()} }

// unescape turns the log's URI into a path. Writers differ in what they escape.
func unescape(uri string) (string, error) {
	plain, err := url.PathUnescape(uri)
	if err != nil {
		return "", failure.Corrupt.Errorf("the path %q is not a URI", storage.Redact(uri))
	}
	return plain, nil
}

// locate makes one of the log's paths absolute.
func (l *log) locate(path string) string {
	if scheme, _ := storage.SplitScheme(path); scheme != "" || strings.HasPrefix(path, "/") {
		return path
	}
	return storage.Join(l.Folder, path)
}

func (l *log) readCommits(ctx context.Context, files []storage.Info) ([][]action, error) {
	actions, places := make([][]action, len(files)), make([]int, len(files))
	for i := range places {
		places[i] = i
	}
	return actions, table.ForEach(ctx, places, func(ctx context.Context, i int) (err error) {
		actions[i], err = l.readJSON(ctx, files[i])
		return err
	})
}

func (l *log) readJSON(ctx context.Context, info storage.Info) (actions []action, err error) {
	data, err := l.Read(ctx, info)
	if err != nil {
		return nil, err
	}
	for lines := json.NewDecoder(bytes.NewReader(data)); ; {
		var a action
		err := lines.Decode(&a)
		if errors.Is(err, io.EOF) && actions != nil {
			return actions, nil
		} else if errors.Is(err, io.EOF) {
			err = errors.New("it is empty")
		}
		for _, f := range []*file{a.Add, a.Remove} {
			if f != nil && err == nil {
				f.Path, err = unescape(f.Path)
			}
		}
		if err != nil {
			return nil, failure.Corrupt.Errorf("its log's file %s is damaged: %w", path.Base(info.Path), err)
		}
		actions = append(actions, a)
	}
}

// snapshot is what is left of the actions up to a version. It never changes once it is kept.
type snapshot struct {
	version  int64
	mark     storage.Info
	protocol *protocol
	metadata *metadata
	files    []*file // oldest first
}

// after returns a new snapshot with the actions of some more commits. Those of one commit have no order.
func (s *snapshot) after(commits [][]action) *snapshot {
	next := *s
	newest, removed := map[string]*file{}, map[[2]string]bool{}
	var added []*file
	for _, actions := range commits {
		for _, a := range actions {
			if a.Remove != nil {
				removed[a.Remove.key()] = true
			}
			next.note(a)
		}
		for _, a := range actions {
			if a.Add != nil {
				delete(removed, a.Add.key())
				newest[a.Add.Path], added = a.Add, append(added, a.Add)
			}
		}
	}
	if len(added)+len(removed) > 0 {
		next.files = slices.DeleteFunc(slices.Concat(s.files, added), func(f *file) bool {
			return newest[f.Path] != nil && newest[f.Path] != f || removed[f.key()]
		})
	}
	return &next
}

// note takes an action that is about the whole table.
func (s *snapshot) note(a action) {
	if a.Protocol != nil {
		s.protocol = a.Protocol
	}
	if a.MetaData != nil {
		s.metadata = a.MetaData
	}
}

var readerFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck",
	"typeWidening", "typeWidening-preview", "variantType", "variantType-preview",
}

// check refuses a table that asks of a reader what this one cannot do.
func (s *snapshot) check() error {
	const newestReader = 3
	switch {
	case s.protocol == nil:
		return failure.Corrupt.Errorf("its log has no protocol up to version %d", s.version)
	case s.protocol.MinReaderVersion > newestReader:
		return failure.Unsupported.Errorf("it needs reader version %d of the protocol, and eider reads up to %d", s.protocol.MinReaderVersion, newestReader)
	case s.metadata == nil:
		return failure.Corrupt.Errorf("its log has no metadata up to version %d", s.version)
	case s.metadata.Format.Provider != "" && !strings.EqualFold(s.metadata.Format.Provider, "parquet"):
		return failure.Unsupported.Errorf("its files are in the format %s, and not in Parquet", s.metadata.Format.Provider)
	}
	for _, feature := range s.protocol.ReaderFeatures {
		if !slices.Contains(readerFeatures, feature) {
			return failure.Unsupported.Errorf("it needs the reader feature %s, which eider lacks", feature)
		}
	}
	return nil
}
