package duck

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/storage"
)

// DuckDB reads a variant that is itself null as SQL NULL. So where a file may hold one, Go finds the rows that have a variant at all.

const nullVariant = `variant_bytes_to_variant('\x01\x00\x00\x00'::BLOB)`

// findVariants gives each group those rows, for the variant columns that the scan needs.
func (s *Scope) findVariants(ctx context.Context, q *Scan, groups []*projection) error {
	for _, f := range q.Columns {
		if f.Type.Kind != iceberg.Variant || q.Usage.Columns != nil && !q.Usage.Columns[f.ID] {
			continue
		}
		for _, group := range groups {
			if err := s.findVariantsIn(ctx, q.Store, group, group.leaf(iceberg.Path{f})); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Scope) findVariantsIn(ctx context.Context, store storage.Store, group *projection, c *parquet.Column) error {
	if c == nil || c.Meaning != parquet.Variant {
		return nil
	}
	marked := make([]*part, len(group.files)) // The rows that have a variant stand in the place of deleted ones.
	for i, p := range group.files {
		marked[i] = new(*p)
	}
	err := inParallel(ctx, marked, func(ctx context.Context, p *part) (err error) {
		footer := p.footer.Footer
		store, path := p.asParquet(store)
		if footer.Groups == nil {
			if footer, err = ReadFooter(ctx, store, path); err != nil {
				return p.explain(err)
			}
		} else if p.endGroup > 0 {
			footer = &parquet.Footer{Schema: footer.Schema, Groups: footer.Groups[p.firstGroup:p.endGroup]}
		}
		p.deleted, err = PresentVariants(ctx, store, path, footer.SuspectVariants(footer.Schema.Columns[slices.Index(group.schema.Columns, c)]))
		return p.explain(err)
	})
	if rows := deadRowsOf(marked); err == nil && rows != nil {
		if group.variants == nil {
			group.variants = map[*parquet.Column]handle{}
		}
		group.variants[c] = s.hold(rows)
	}
	return err
}

// withNullVariants is the value of a variant column that DuckDB has read as x.
func (p *projection) withNullVariants(c *parquet.Column, x string) string {
	rows, suspect := p.variants[c]
	if !suspect {
		return x
	}
	return fmt.Sprintf("CASE WHEN %s IS NULL AND NOT eider_live(%d, file_index, file_row_number) THEN %s ELSE %[1]s END", x, rows, nullVariant)
}

// PresentVariants returns the rows of a file's chunks that have a variant.
func PresentVariants(ctx context.Context, store storage.Store, path string, chunks []parquet.VariantChunk) (*roaring64.Bitmap, error) {
	present := roaring64.New()
	for _, chunk := range chunks {
		data, err := store.ReadAt(ctx, path, chunk.Offset, chunk.Length)
		if err == nil {
			err = chunk.EachPresent(data, func(position int64) { present.Add(uint64(position)) })
		}
		if err != nil {
			return nil, err
		}
	}
	return present, nil
}
