package glue

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/eider-lake/eider/internal/iceberg"
)

// The parameters of an Iceberg table's entry.
const (
	tableType        = "table_type"
	metadataLocation = "metadata_location"
	previousLocation = "previous_metadata_location"
)

func isIceberg(entry *types.Table) bool {
	return strings.EqualFold(entry.Parameters[tableType], "ICEBERG")
}

// inputFrom keeps all that others have put in an entry.
func inputFrom(entry *types.Table, name string) *types.TableInput {
	input := &types.TableInput{
		Name: folded(name), Description: entry.Description, Owner: entry.Owner, Retention: entry.Retention,
		TableType: new("EXTERNAL_TABLE"), Parameters: map[string]string{}, StorageDescriptor: entry.StorageDescriptor,
	}
	maps.Copy(input.Parameters, entry.Parameters)
	return input
}

// pointTo makes an entry name a metadata file, and repeat its columns for Athena and the console.
func pointTo(input *types.TableInput, file string, m *iceberg.Metadata) {
	if previous := input.Parameters[metadataLocation]; previous != "" {
		input.Parameters[previousLocation] = previous
	}
	input.Parameters[tableType], input.Parameters[metadataLocation] = "ICEBERG", file
	var descriptor types.StorageDescriptor
	if input.StorageDescriptor != nil {
		descriptor = *input.StorageDescriptor
	}
	descriptor.Location, descriptor.Columns = &m.Location, columns(m, descriptor.Columns)
	input.StorageDescriptor = &descriptor
	if comment := m.Properties["comment"]; comment != "" {
		input.Description = oneLine(comment, 2048)
	}
}

// columns lists the current columns, and then the names that only earlier schemas have.
// A comment that was written in Glue stays, unless the column has one of its own.
func columns(m *iceberg.Metadata, before []types.Column) (all []types.Column) {
	comments, seen := map[string]*string{}, map[string]bool{}
	for _, column := range before {
		if column.Name != nil {
			comments[strings.ToLower(*column.Name)] = column.Comment
		}
	}
	for i, schema := range append([]*iceberg.Schema{m.CurrentSchema()}, m.Schemas...) {
		for _, f := range schema.Fields {
			key := strings.ToLower(f.Name)
			if seen[key] {
				continue
			}
			if seen[key] = true; f.Doc != "" {
				comments[key] = oneLine(f.Doc, 255)
			}
			all = append(all, types.Column{Name: &f.Name, Type: new(hiveType(f.Type)), Comment: comments[key], Parameters: map[string]string{
				"iceberg.field.id": strconv.Itoa(f.ID), "iceberg.field.optional": strconv.FormatBool(!f.Required), "iceberg.field.current": strconv.FormatBool(i == 0),
			}})
		}
	}
	return all
}

// oneLine fits a text to one of Glue's fields.
func oneLine(text string, most int) *string {
	line := []rune(strings.Join(strings.Fields(text), " "))
	return new(string(line[:min(len(line), most)]))
}

func hiveType(t iceberg.Type) string {
	var inner []string
	for _, f := range t.Fields {
		if inner = append(inner, hiveType(f.Type)); t.Kind == iceberg.Struct {
			inner[len(inner)-1] = f.Name + ":" + inner[len(inner)-1]
		}
	}
	switch t.Kind {
	case iceberg.Long:
		return "bigint"
	case iceberg.Time, iceberg.UUID:
		return "string"
	case iceberg.Timestamp, iceberg.TimestampTZ, iceberg.TimestampNS, iceberg.TimestampTZNS:
		return "timestamp"
	case iceberg.Fixed:
		return "binary"
	case iceberg.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case iceberg.List:
		return "array<" + strings.Join(inner, ",") + ">"
	case iceberg.Struct, iceberg.Map:
		return string(t.Kind) + "<" + strings.Join(inner, ",") + ">"
	}
	return string(t.Kind)
}
