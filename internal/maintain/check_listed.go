package maintain

import (
	"context"
	"slices"

	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/scan"
)

// checkLedger takes the place of the checks of metadata files and manifests.
func (c *checker) checkLedger(ctx context.Context, ledger format.Ledger) error {
	listed, err := ledger.Audit(ctx, func(where, problem string) { c.require(false, where, "%s", problem) })
	if err != nil {
		return err
	}
	for _, l := range listed {
		if !l.Inlined {
			c.files[l.ID()] = &checkedFile{Entry: &manifest.Entry{File: l.File}, listed: l.Scan}
		}
	}
	inlined := slices.DeleteFunc(listed, func(l format.Listed) bool { return !l.Inlined || l.Scan == nil || c.rows == nil })
	return table.ForEach(ctx, inlined, func(ctx context.Context, l format.Listed) error {
		_, err := c.rows(ctx, c.Store, c.planListed(l.Scan, manifest.Data), nil)
		_, err = c.blame(l.Register, err)
		return err
	})
}

// planListed reads a data file with the present columns, by whose statistics it is skipped. It may be from before a constraint.
func (c *checker) planListed(file *scan.File, content manifest.Content) *scan.Plan {
	plan := &scan.Plan{Table: c.Name, Files: []*scan.File{file}}
	if content == manifest.Data {
		plan.Columns = iceberg.MapFields(c.Metadata.CurrentSchema().Fields, func(f *iceberg.Field) { f.Required = false })
	} else { // Writers give the positions various ids.
		plan.Columns = []iceberg.Field{scan.DeletePosition}
		file.Mapping = new(iceberg.NameMapping{}.Extend(plan.Columns))
	}
	return plan
}
