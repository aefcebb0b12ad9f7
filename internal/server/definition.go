package server

import (
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/iceberg"
)

// checkDefinition refuses what a commit has newly made of a table, if engines could not then open or write it.
func checkDefinition(before, after *iceberg.Metadata) error {
	if (before == nil || before.UUID != after.UUID) && uuid.Validate(after.UUID) != nil {
		return fmt.Errorf("%q is not a UUID", after.UUID)
	}
	schema, spec, order := after.CurrentSchema(), after.DefaultSpec(), after.DefaultSortOrder()
	if before != nil && schema == before.CurrentSchema() && spec == before.DefaultSpec() && order == before.DefaultSortOrder() {
		return nil
	}
	if err := checkFieldNames(schema.Fields); err != nil {
		return err
	}
	for _, id := range schema.IdentifierIDs {
		if path := iceberg.FindID(schema.Fields, id); path == nil || !path.Leaf().Required {
			return fmt.Errorf("the identifier field %d is not a required field of the schema", id)
		}
	}
	for i, f := range spec.Fields {
		if f.Name == "" || slices.ContainsFunc(spec.Fields[:i], func(other iceberg.PartitionField) bool { return other.Name == f.Name || other.ID == f.ID }) {
			return fmt.Errorf("the partition field %q needs a name and an id of its own", f.Name)
		}
		if err := checkSource(schema, f.Transform, f.SourceID, f.SourceIDs); err != nil {
			return fmt.Errorf("the partition field %s %w", f.Name, err)
		}
	}
	for _, f := range order.Fields {
		if f.Direction != iceberg.Ascending && f.Direction != iceberg.Descending || f.NullOrder != iceberg.NullsFirst && f.NullOrder != iceberg.NullsLast {
			return fmt.Errorf("a sort field needs the direction asc or desc, and nulls-first or nulls-last")
		}
		if err := checkSource(schema, f.Transform, f.SourceID, f.SourceIDs); err != nil {
			return fmt.Errorf("a sort field %w", err)
		}
	}
	return nil
}

func checkFieldNames(fields []iceberg.Field) error {
	seen := make(map[string]bool, len(fields))
	for _, f := range fields {
		if seen[f.Name] {
			return fmt.Errorf("there are two fields named %s", f.Name)
		}
		seen[f.Name] = true
		if err := checkFieldNames(f.Type.Fields); err != nil {
			return err
		}
	}
	return nil
}

func checkSource(schema *iceberg.Schema, transform iceberg.Transform, id int, several []int) error {
	switch path := iceberg.FindID(schema.Fields, id); {
	case transform.Name == iceberg.Void || len(several) > 0:
	case path == nil:
		return fmt.Errorf("rests on the field %d, which the schema does not have", id)
	case !transform.Accepts(path.Leaf().Type):
		return fmt.Errorf("cannot apply %q to %s, which is of the type %s", transform, path, path.Leaf().Type)
	}
	return nil
}
