package table

import (
	"context"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/scan"
)

// validate finds out whether a change that was worked out on one state of a table is still right on another.
func (c *Change) validate(ctx context.Context, was, now *Table) error {
	before, after := was.Metadata.Head(c.Branch), now.Metadata.Head(c.Branch)
	switch ref, exists := now.Metadata.Refs[c.Branch]; {
	case was.Metadata.CurrentSchemaID != now.Metadata.CurrentSchemaID || was.Metadata.FormatVersion != now.Metadata.FormatVersion:
		return now.conflict("its schema or format version was changed")
	case was.Metadata.Properties[KeyProperty] != now.Metadata.Properties[KeyProperty]:
		return now.conflict("its primary key was changed")
	case c.Branch != iceberg.MainBranch && (!exists || ref.Type != iceberg.Branch):
		return now.conflict("its branch " + c.Branch + " was dropped")
	case before == after || before != nil && after != nil && before.ID == after.ID && before.ManifestList == after.ManifestList:
		return nil
	case c.ReplaceAll:
		return now.conflict("its rows were changed")
	}
	serializable := c.Verb == "" || now.serializes(c.Verb)
	for _, read := range c.Read {
		plan, err := now.Plan(ctx, now.AtBranch(c.Branch), read.Filter)
		if err != nil {
			return err
		}
		relied := read.Files
		if !serializable {
			relied = slices.DeleteFunc(slices.Concat(c.Dropped, c.Thinned), func(f *scan.File) bool { return !slices.Contains(read.Files, f) })
		}
		if !unchanged(relied, plan.Files) {
			return now.conflict("rows that this statement read were changed")
		}
		if serializable && len(plan.Files) != len(read.Files) {
			return now.conflict("rows that this statement may concern were added")
		}
	}
	return nil
}

// serializes reports whether the table asks for serializable isolation of a statement. An insert has it unless another kind has not.
func (t *Table) serializes(verb string) bool {
	if verb == "" {
		return t.serializes("update") && t.serializes("delete") && t.serializes("merge")
	}
	return t.Metadata.Properties.Word("write."+verb+".isolation-level", "serializable") != "snapshot"
}

func (t *Table) conflict(what string) error {
	return failure.Conflict.Errorf("conflict on table %s: %s by another commit", t.Name, what)
}

// unchanged reports whether every one of the files is still there, with the same deletes.
func unchanged(files, now []*scan.File) bool {
	stays := unchangedIn(now)
	return !slices.ContainsFunc(files, func(f *scan.File) bool { return !stays(f) })
}

// unchangedIn returns a test of whether a file is among these, with the same deletes.
func unchangedIn(now []*scan.File) func(*scan.File) bool {
	current := make(map[string]*scan.File, len(now))
	for _, f := range now {
		current[f.Name] = f
	}
	return func(f *scan.File) bool {
		return current[f.Name] != nil && maps.Equal(deleteIDs(f), deleteIDs(current[f.Name]))
	}
}

func deleteIDs(f *scan.File) map[manifest.FileID]bool {
	ids := make(map[manifest.FileID]bool, len(f.Deletes))
	for _, d := range f.Deletes {
		ids[idOf(&d.File)] = true
	}
	return ids
}
