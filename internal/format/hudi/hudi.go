// Package hudi reads Apache Hudi tables of versions 6 to 9, from their base files. It merges no log files, and refuses a state that needs some.
//
// A file group is a row of files, each of which takes the place of the one before. The timeline says which were committed, and which groups were replaced.
// The files are found by listing the folder, so the metadata table is not needed.
package hudi

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/magiconair/properties"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// Format is Hudi.
var Format = foreign.Format{Name: "Hudi", Word: "hudi", Open: open}

const (
	ownFolder      = ".hoodie/"
	propertiesFile = ownFolder + "hoodie.properties"
)

// log is what a table's folder held when it was listed.
type log struct {
	foreign.Source
	settings iceberg.Properties
	timeline
	groups map[groupID]*group
}

type groupID struct{ partition, file string }

// group has the files that bear one id, whether they were committed or not.
type group struct{ bases, logs []dataFile }

type dataFile struct {
	storage.Info
	instant string
}

var (
	baseName = regexp.MustCompile(`^([^._][^_]*)_[^_]+_(\d+)\.(?:parquet|orc|hfile|lance)$`)
	logName  = regexp.MustCompile(`^\.([^._][^_]*)_(\d+)\.log\.\d+(?:_[\d-]+)?$`)
)

func open(ctx context.Context, s foreign.Source) (_ foreign.Log, err error) {
	l := &log{Source: s, groups: map[groupID]*group{}}
	if l.settings, err = readSettings(ctx, s); err != nil {
		return nil, err
	}
	// The timeline comes first, since the files of a commit are written before it.
	if err := l.listTimeline(ctx); err != nil {
		return nil, err
	}
	root := storage.WithSlash(s.Folder)
	for file, err := range s.Store.List(ctx, root) {
		if err != nil {
			return nil, err
		}
		partition, name := path.Split(strings.TrimPrefix(file.Path, root))
		if strings.HasPrefix(partition, ownFolder) {
			continue
		}
		if match := baseName.FindStringSubmatch(name); match != nil {
			g := l.group(groupID{path.Clean(partition), match[1]})
			g.bases = append(g.bases, dataFile{file, match[2]})
		} else if match := logName.FindStringSubmatch(name); match != nil {
			g := l.group(groupID{path.Clean(partition), match[1]})
			g.logs = append(g.logs, dataFile{file, match[2]})
		}
	}
	return l, nil
}

func (l *log) group(id groupID) *group {
	if l.groups[id] == nil {
		l.groups[id] = &group{}
	}
	return l.groups[id]
}

func readSettings(ctx context.Context, s foreign.Source) (iceberg.Properties, error) {
	const limit, oldest, newest = 16 << 20, 6, 9
	data, err := s.Store.Read(ctx, storage.Join(s.Folder, propertiesFile), limit)
	if failure.Is(err, failure.NotFound) {
		return nil, failure.NotFound.Errorf("the folder has no %s", propertiesFile)
	} else if err != nil {
		return nil, err
	}
	parsed, err := (&properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}).LoadBytes(data)
	if err != nil {
		return nil, failure.Corrupt.Errorf("its %s is damaged: %w", propertiesFile, err)
	}
	p := iceberg.Properties(parsed.Map())
	switch version := p.Int("hoodie.table.version", 0); {
	case version < oldest || version > newest:
		return nil, failure.Unsupported.Errorf("it has the table version %d, and eider reads %d to %d", version, oldest, newest)
	case !slices.Contains([]string{"copy_on_write", "merge_on_read"}, p.Word("hoodie.table.type", "copy_on_write")):
		return nil, failure.Unsupported.Errorf("its type %s is not known", p["hoodie.table.type"])
	case p.Word("hoodie.table.format", "native") != "native":
		return nil, failure.Unsupported.Errorf("its table format is %s, and not Hudi's own", p["hoodie.table.format"])
	case p.Word("hoodie.table.base.file.format", "parquet") != "parquet" || p.Bool("hoodie.table.multiple.base.file.formats.enable", false):
		return nil, failure.Unsupported.Errorf("its base files are in %s, and eider reads only Parquet", cmp.Or(p["hoodie.table.base.file.format"], "several formats"))
	case p["hoodie.bootstrap.base.path"] != "":
		return nil, failure.Unsupported.Errorf("it was bootstrapped, so its base files may hold only a part of each row")
	}
	return p, nil
}
