package glue

import (
	"cmp"
	"encoding/json"
	"maps"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// The parameters of an Iceberg table's entry.
const (
	tableType        = "table_type"
	metadataLocation = "metadata_location"
	previousLocation = "previous_metadata_location"
	registered       = "eider.registered"
)

// entry has those members of a Table that a TableInput has too, and its version.
type entry struct {
	Name, TableType    string
	Description, Owner string `json:",omitempty"`
	Retention          int    `json:",omitempty"`
	Parameters         map[string]string
	StorageDescriptor  map[string]json.RawMessage `json:",omitempty"`
	VersionID          string                     `json:"VersionId,omitempty"`
}

type column struct {
	Name, Type string
	Comment    string `json:",omitempty"`
	Parameters map[string]string
}

func (e entry) isIceberg() bool { return strings.EqualFold(e.Parameters[tableType], "ICEBERG") }

// inputNamed keeps all that others have put in an entry.
func (e entry) inputNamed(name string) *entry {
	parameters, descriptor := map[string]string{}, map[string]json.RawMessage{}
	maps.Copy(parameters, e.Parameters)
	maps.Copy(descriptor, e.StorageDescriptor)
	e.Name, e.TableType, e.Parameters, e.StorageDescriptor, e.VersionID = strings.ToLower(name), "EXTERNAL_TABLE", parameters, descriptor, ""
	return &e
}

// pointTo makes an entry name a metadata file, and repeat its columns for Athena and the console.
func (e *entry) pointTo(file string, m *iceberg.Metadata) {
	if previous := e.Parameters[metadataLocation]; previous != "" {
		e.Parameters[previousLocation] = previous
	}
	e.Parameters[tableType], e.Parameters[metadataLocation] = "ICEBERG", file
	e.Description = cmp.Or(oneLine(m.Properties["comment"], 2048), e.Description)
	var before []column
	_ = json.Unmarshal(e.StorageDescriptor["Columns"], &before) // A new entry has none.
	e.StorageDescriptor["Columns"], _ = json.Marshal(columns(m, before))
	e.StorageDescriptor["Location"], _ = json.Marshal(m.Location)
}

// columns lists the current columns, and then the names that only earlier schemas have.
// A comment that was written in Glue stays, unless the column has one of its own.
func columns(m *iceberg.Metadata, before []column) (all []column) {
	comments, seen := map[string]string{}, map[string]bool{}
	for _, c := range before {
		comments[strings.ToLower(c.Name)] = c.Comment
	}
	for i, schema := range append([]*iceberg.Schema{m.CurrentSchema()}, m.Schemas...) {
		for _, f := range schema.Fields {
			key := strings.ToLower(f.Name)
			if seen[key] {
				continue
			}
			seen[key] = true
			all = append(all, column{Name: f.Name, Type: catalog.HiveType(f.Type, ""), Comment: cmp.Or(oneLine(f.Doc, 255), comments[key]), Parameters: map[string]string{
				"iceberg.field.id": strconv.Itoa(f.ID), "iceberg.field.optional": strconv.FormatBool(!f.Required), "iceberg.field.current": strconv.FormatBool(i == 0),
			}})
		}
	}
	return all
}

// oneLine fits a text to one of Glue's fields.
func oneLine(text string, most int) string {
	line := []rune(strings.Join(strings.Fields(text), " "))
	return string(line[:min(len(line), most)])
}
