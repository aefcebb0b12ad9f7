package server

import (
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

const metadataSuffix = ".metadata.json"

// pathProperties send a table's new files somewhere else than its location.
var pathProperties = []string{"write.data.path", "write.metadata.path", "write.folder-storage.path", "write.object-storage.path"}

// foldersOf lists where a table writes, and where its snapshots show that it once did. Either argument may be absent.
func foldersOf(file string, m *iceberg.Metadata) (folders []string) {
	add := func(folder string) {
		folder = strings.TrimRight(folder, "/")
		covered := slices.ContainsFunc(folders, func(known string) bool { return strings.HasPrefix(folder+"/", known+"/") })
		if !covered || strings.Contains(folder, "/..") {
			folders = append(folders, folder)
		}
	}
	addHolder := func(file string) {
		folder := file[:max(0, strings.LastIndexByte(file, '/'))]
		if !slices.Contains(folders, folder) {
			add(strings.TrimSuffix(folder, "/metadata"))
		}
	}
	if m != nil {
		add(m.Location)
		for _, key := range pathProperties {
			if folder := m.Properties[key]; folder != "" {
				add(folder)
			}
		}
		last := "\x00"
		for _, s := range m.Snapshots {
			if rest, same := strings.CutPrefix(s.ManifestList, last); s.ManifestList != "" && (!same || strings.Contains(rest, "/")) {
				addHolder(s.ManifestList)
				last = s.ManifestList[:strings.LastIndexByte(s.ManifestList, '/')+1]
			}
		}
	}
	if file != "" {
		addHolder(file)
	}
	return folders
}

// folderCache knows the places of the folders that metadata files name. Such a file never changes.
type folderCache struct {
	mutex  sync.Mutex
	places map[string][]string // by file; replaced whole, never changed
}

const parallelReads = 16

// placesOf returns the places of the folders of each file's table, and forgets all other files.
func (s *Server) placesOf(ctx context.Context, files []string) (map[string][]string, error) {
	s.folders.mutex.Lock()
	known := s.folders.places
	s.folders.mutex.Unlock()
	found := make([][]string, len(files))
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for i, file := range files {
		if found[i] = known[file]; found[i] == nil {
			reads.Go(func() (err error) {
				found[i], err = s.readPlaces(ctx, file)
				return err
			})
		}
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	places := make(map[string][]string, len(files))
	for i, file := range files {
		places[file] = found[i]
	}
	s.folders.mutex.Lock()
	defer s.folders.mutex.Unlock()
	s.folders.places = places
	return places, nil
}

// readPlaces takes a view, or a table that cannot be read, to have the folder that holds its metadata file.
func (s *Server) readPlaces(ctx context.Context, file string) (places []string, err error) {
	m, err := catalog.ReadMetadata(ctx, s.engine.Store(), file)
	if failure.Is(err, failure.IO) || failure.Is(err, failure.Canceled) {
		return nil, failure.KindOf(err).Errorf("cannot tell where the other tables lie: %w", err)
	}
	for _, folder := range foldersOf(file, m) {
		places = append(places, s.grounds.place(folder))
	}
	return places, nil
}
