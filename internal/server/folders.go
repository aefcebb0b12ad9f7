package server

import (
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/table"
)

// namedFolders are a table's location and those in its properties. m may be nil.
func namedFolders(m *iceberg.Metadata) []string {
	if m == nil {
		return nil
	}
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
	for _, folder := range namedFolders(m) {
		add(folder)
	}
	if m != nil {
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
