package ducklake

import (
	"reflect"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// readSorting takes an order by anything but columns for none: writers are free not to sort.
func (t *Table) readSorting(s *session) {
	order := &iceberg.SortOrder{ID: 1}
	for _, r := range s.query(`SELECT expression, sort_direction, null_order FROM ducklake_sort_info JOIN ducklake_sort_expression USING (sort_id, table_id)
		WHERE table_id = %s AND %s ORDER BY sort_key_index`, t.ID, visible(t.snapshot.ID)) {
		tokens, _ := syntax.Tokenize(r.text(0))
		name, end := tokens.NameAt(0)
		path := iceberg.FindName(t.fields(), name...)
		if path == nil || end != len(tokens) {
			return
		}
		f := iceberg.SortField{Transform: iceberg.Transform{Name: iceberg.Identity}, SourceID: path.Leaf().ID, Direction: iceberg.Ascending, NullOrder: iceberg.NullsLast}
		if strings.EqualFold(r.text(1), "DESC") {
			f.Direction = iceberg.Descending
		}
		if strings.EqualFold(r.text(2), "NULLS_FIRST") {
			f.NullOrder = iceberg.NullsFirst
		}
		order.Fields = append(order.Fields, f)
	}
	if order.Fields != nil {
		t.Metadata.SortOrders, t.Metadata.DefaultSortOrderID = append(t.Metadata.SortOrders, order), order.ID
	}
}

func checkSorting(m *iceberg.Metadata, name string) error {
	for _, f := range m.DefaultSortOrder().Fields {
		if f.Transform.Name != iceberg.Identity || len(iceberg.FindID(m.CurrentSchema().Fields, f.SourceID)) != 1 {
			return failure.Unsupported.Errorf("table %s is a DuckLake table, so it can be sorted only by plain top-level columns", name)
		}
	}
	return nil
}

// sortKeys spells the order by its columns' names, and so changes when they do.
func (t *Table) sortKeys() (keys [][]any) {
	for _, f := range t.Metadata.DefaultSortOrder().Fields {
		expression := syntax.Name(iceberg.FindID(t.fields(), f.SourceID).Names()).SQL()
		keys = append(keys, []any{expression, "duckdb", strings.ToUpper(f.Direction), strings.ToUpper(strings.Replace(f.NullOrder, "-", "_", 1))})
	}
	return keys
}

func (c *tableCommit) writeSorting() {
	keys := c.current.sortKeys()
	if reflect.DeepEqual(keys, c.base.sortKeys()) {
		return
	}
	if c.end("sort_info", "table_id = %s", c.id); keys == nil {
		return
	}
	id := c.newCatalogID()
	c.insert("sort_info", []any{id, c.id, c.next.ID, nil})
	for i, key := range keys {
		c.insert("sort_expression", append([]any{id, c.id, i}, key...))
	}
}
