package catalog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Creates reports whether the change makes a new table.
func (c Change) Creates() bool {
	return slices.Contains(c.Requirements, iceberg.Requirement(iceberg.AssertCreate{}))
}

// Check refuses a table that does not meet the change's requirements, or is not the one that it rewrites.
func (c Change) Check(t *Table) error {
	if err := iceberg.Check(t.Metadata, c.Requirements); err != nil {
		return fmt.Errorf("table %s: %w", c.Table, err)
	}
	if c.Rewrite != nil && t.File != c.Replaces {
		return failure.Conflict.Errorf("table %s was changed meanwhile", c.Table)
	}
	return nil
}

// Next returns the metadata that the change gives a table, which is empty if it is new.
func (c Change) Next(base *Table) (*iceberg.Metadata, error) {
	if c.Rewrite != nil {
		return c.Rewrite, nil
	}
	next, err := iceberg.Apply(base.Metadata, base.File, c.Updates, time.Now())
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", c.Table, err)
	}
	return next, nil
}

// Update makes a change on a service whose entries name their metadata files. It writes the next file, and has swap put that in the place of base's.
func (f *Files) Update(ctx context.Context, c Catalog, change Change, base *Table, swap func(file string, next *iceberg.Metadata) error) error {
	next, err := change.Next(base)
	if err != nil {
		return err
	}
	owner, err := Enter(ctx, c, f.Store, change.Table, base, next)
	if err != nil {
		return fmt.Errorf("table %s: %w", change.Table, err)
	}
	file, err := f.Write(ctx, next, base.File)
	if err != nil {
		return err
	}
	if err := swap(file, next); err != nil {
		f.Discard(ctx, err, file)
		return err
	}
	if ctx = context.WithoutCancel(ctx); change.Rewrite == nil && owner != nil {
		_ = owner.Settle(ctx)                                // The next commit tries again.
		f.DropUnlogged(ctx, owner, base.Metadata, next, nil) // A service cannot be searched by file.
	}
	return nil
}
