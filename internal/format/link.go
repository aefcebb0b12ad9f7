package format

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

// LinkProperty holds, on a converted table, the link to its source.
const LinkProperty = "eider.converted-from"

// Link says how far a table has been converted, and what both sides held then.
type Link struct {
	UUID     string      `json:"table-uuid"`
	Snapshot int64       `json:"snapshot-id"`
	Micros   int64       `json:"snapshot-time-us"`
	Source   Fingerprint `json:"source"`
	Own      Fingerprint `json:"own"`
	// Fields has the ids that were given to those of a source which has none.
	Fields map[string]int `json:"fields,omitempty"`
	// Folder is that of a source which is in no catalog.
	Folder string `json:"folder,omitempty"`
}

// LinkOf returns a zero Link for a table that was not converted.
func LinkOf(t *table.Table) (l Link) {
	_ = json.Unmarshal([]byte(t.Metadata.Properties[LinkProperty]), &l) // Without one, it matches nothing.
	return l
}

// Fingerprint tells the states of a table apart.
type Fingerprint struct {
	Columns string `json:"columns"`
	Files   string `json:"files"`
}

// Digest is a short hash of strings and numbers.
func Digest(values ...any) string {
	data, _ := json.Marshal(values) // They are strings and numbers, which always encode.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// FingerprintOf takes a plan of all of a table's files.
func FingerprintOf(plan *scan.Plan) Fingerprint {
	var columns, files []string
	for path := range iceberg.Walk(plan.Columns) {
		columns = append(columns, fmt.Sprint(path.Leaf().ID, path, path.Leaf().Type))
	}
	for _, f := range plan.Files {
		name := path.Base(f.Name) // So that it outlasts a move.
		if files = append(files, name); f.Inlined != nil {
			files = append(files, Digest(f.Inlined.Rows))
		}
		for _, d := range f.Deletes {
			if files = append(files, name+" "+path.Base(d.Name)); d.Positions != nil {
				files = append(files, fmt.Sprint(name, " ", d.Positions.GetCardinality()))
			}
		}
	}
	slices.Sort(files)
	return Fingerprint{Digest(columns), Digest(files)}
}

// FollowsSource reports whether a table is as a conversion left it, so that another can go on from there. A compaction would end that.
func FollowsSource(t *table.Table, all *scan.Plan) bool {
	l := LinkOf(t)
	return l.Own != Fingerprint{} && l.Own == FingerprintOf(all)
}
