package catalog

import (
	"fmt"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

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
