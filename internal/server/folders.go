package server

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/table"
)

// namedFolders are a table's location and those in its properties.
func namedFolders(m *iceberg.Metadata) []string {
	folders := []string{strings.TrimRight(m.Location, "/")}
	for _, key := range table.FolderKeys(m.Properties) {
		folders = append(folders, strings.TrimRight(m.Properties[key], "/"))
	}
	return folders
}

// covered goes by spelling alone.
func covered(folder string, by []string) bool {
	return slices.ContainsFunc(by, func(known string) bool { return strings.HasPrefix(folder+"/", known+"/") })
}

// keepFormerFolders notes in a table's properties the folders that a commit takes from it. Its files stay there,
// and only manifests name them, so its keys would no longer open them and another table could claim them.
func keepFormerFolders(before, after *iceberg.Metadata) {
	if before == nil || len(before.Snapshots) == 0 {
		return
	}
	// Removing a note gives its folder up, but not along with other work: a replacement of the table removes all properties.
	alone := before.Refs[iceberg.MainBranch] == after.Refs[iceberg.MainBranch]
	folders := []string{before.Location}
	for _, key := range table.FolderKeys(before.Properties) {
		if !alone || !strings.HasPrefix(key, table.FormerPathPrefix) {
			folders = append(folders, before.Properties[key])
		}
	}
	named, n := namedFolders(after), 1
	for _, folder := range folders {
		if covered(folder, named) {
			continue
		}
		for after.Properties[table.FormerPathPrefix+strconv.Itoa(n)] != "" {
			n++
		}
		if after.Properties == nil {
			after.Properties = iceberg.Properties{}
		}
		after.Properties[table.FormerPathPrefix+strconv.Itoa(n)], named = folder, append(named, folder)
	}
}

// foldersOf lists where a table writes, and where it once did. Either argument may be absent.
func foldersOf(file string, m *iceberg.Metadata) (folders []string) {
	add := func(folder string) {
		folder = strings.TrimRight(folder, "/")
		if !covered(folder, folders) || strings.Contains(folder, "/..") {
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
		for _, folder := range namedFolders(m) {
			add(folder)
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
