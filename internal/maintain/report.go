package maintain

import (
	"fmt"
	"strings"

	"github.com/eider-lake/eider/internal/spell"
)

// Report says what maintenance has done to a table, or in a dry run would do to it as it is now.
type Report struct {
	Table        string   `json:"table"`
	MetadataFile string   `json:"metadata_file"`
	Before       Measures `json:"before"`
	After        Measures `json:"after"`

	Rewritten   int64    `json:"rewritten_data_files"`
	Regrouped   int64    `json:"rewritten_manifests"`
	Expired     int64    `json:"expired_snapshots"`
	ExpiredRefs []string `json:"expired_refs,omitempty"`
	Deleted     int64    `json:"deleted_files"`
	Orphans     int64    `json:"deleted_orphans"` // among the deleted files
	Freed       int64    `json:"bytes_freed"`
	// Notes say what was left undone, and why.
	Notes []string `json:"notes,omitempty"`
}

// Actions puts the work in one line.
func (r *Report) Actions(dryRun bool) string {
	var actions []string
	add := func(n int64, done, toDo, noun, more string) {
		if dryRun {
			done = "would " + toDo
		}
		if n > 0 {
			actions = append(actions, done+" "+spell.Count(n, noun)+more)
		}
	}
	add(r.Rewritten, "rewrote", "rewrite", "data file", "")
	add(r.Regrouped, "rewrote", "rewrite", "manifest", "")
	add(r.Expired, "expired", "expire", "snapshot", "")
	add(int64(len(r.ExpiredRefs)), "removed", "remove", "old ref", " ("+strings.Join(r.ExpiredRefs, ", ")+")")
	add(r.Deleted, "deleted", "delete", "file", fmt.Sprintf(" (%s, %s)", spell.Size(r.Freed), spell.Count(r.Orphans, "orphan")))
	if actions == nil {
		return "nothing to do"
	}
	return strings.Join(actions, ", ")
}

// Measures describe a table at one moment.
type Measures struct {
	DataFiles   int64 `json:"data_files"`
	DataBytes   int64 `json:"data_bytes"`
	DeleteFiles int64 `json:"delete_files"`
	Manifests   int64 `json:"manifests"`
	Snapshots   int64 `json:"snapshots"`
	// Files and Bytes are those of the table's whole folder; -1 if it cannot be listed.
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
}
