package iceberg

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
)

// View is the content of a view's metadata file.
type View struct {
	UUID             string         `json:"view-uuid"`
	FormatVersion    int            `json:"format-version"`
	Location         string         `json:"location"`
	Properties       Properties     `json:"properties,omitempty"`
	Schemas          []*Schema      `json:"schemas"`
	CurrentVersionID int            `json:"current-version-id"`
	Versions         []*ViewVersion `json:"versions"`
	VersionLog       []ViewLogEntry `json:"version-log"`
}

// ViewVersion is one definition of a view.
type ViewVersion struct {
	ID               int                  `json:"version-id"`
	TimestampMS      int64                `json:"timestamp-ms"`
	SchemaID         int                  `json:"schema-id"`
	Summary          Properties           `json:"summary"`
	DefaultCatalog   string               `json:"default-catalog,omitempty"`
	DefaultNamespace []string             `json:"default-namespace"`
	Representations  []ViewRepresentation `json:"representations"`
}

// Query is the version's SQL in a dialect, or "".
func (v *ViewVersion) Query(dialect string) string {
	for _, r := range v.Representations {
		if strings.EqualFold(r.Dialect, dialect) {
			return r.SQL
		}
	}
	return ""
}

// SameDefinition reports whether two versions differ in nothing but their ids and times.
func (v *ViewVersion) SameDefinition(other *ViewVersion) bool {
	return v.SchemaID == other.SchemaID && v.DefaultCatalog == other.DefaultCatalog && maps.Equal(v.Summary, other.Summary) &&
		slices.Equal(v.DefaultNamespace, other.DefaultNamespace) && slices.Equal(v.Representations, other.Representations)
}

// ViewRepresentation is a view's query in one dialect.
type ViewRepresentation struct {
	Type    string `json:"type"`
	SQL     string `json:"sql"`
	Dialect string `json:"dialect"`
}

// ViewLogEntry records when a version became the current one.
type ViewLogEntry struct {
	TimestampMS int64 `json:"timestamp-ms"`
	VersionID   int   `json:"version-id"`
}

// ParseView reads a view's metadata file, plain or gzip.
func ParseView(data []byte) (*View, error) {
	data, err := plainJSON(data)
	v := new(View)
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	switch {
	case err != nil:
		return nil, failure.Corrupt.Errorf("not valid Iceberg view metadata: %w", err)
	case v.FormatVersion != 1:
		return nil, failure.Unsupported.Errorf("view format version %d is not supported", v.FormatVersion)
	case slices.Contains(v.Versions, nil) || slices.Contains(v.Schemas, nil) || v.Current() == nil || v.Schema() == nil:
		return nil, failure.Corrupt.Errorf("not valid Iceberg view metadata: its current version or schema is missing")
	}
	return v, nil
}

// MetadataFolder is where the view's metadata files go.
func (v *View) MetadataFolder() string {
	return strings.TrimRight(cmp.Or(v.Properties["write.metadata.path"], strings.TrimRight(v.Location, "/")+"/metadata"), "/")
}

// Current is the definition in force.
func (v *View) Current() *ViewVersion {
	return Find(v.Versions, func(version *ViewVersion) bool { return version.ID == v.CurrentVersionID })
}

// Schema describes the rows of the definition in force.
func (v *View) Schema() *Schema {
	return Find(v.Schemas, func(s *Schema) bool { return s.ID == v.Current().SchemaID })
}
