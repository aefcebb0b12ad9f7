package duck

import (
	"context"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// Observe verifies the checksums of a plan's files, decodes every value, and returns the counts and extremes of each key. The extremes leave out NaN.
func (db *DB) Observe(ctx context.Context, store storage.Store, plan *scan.Plan, keys []scan.Key) ([]scan.ColumnStats, error) {
	for _, p := range partsOf(plan) {
		if p.Inlined != nil {
			continue
		}
		if err := verifyStored(ctx, store, p); err != nil {
			return nil, err
		}
	}
	scope := db.NewScope()
	defer scope.Close()
	scope.Whole = true
	names := Names(plan.Columns)
	query, err := scope.Select(ctx, &Scan{Plan: plan, Store: store, Columns: plan.Columns, Names: names})
	if err != nil {
		return nil, err
	}
	w, items, types := Writer{Layout: scan.Layout{Columns: plan.Columns}}, []string{"count(*)"}, make([]iceberg.Type, len(keys))
	for i, key := range keys {
		x, t := w.keySQL(key, "")
		if types[i] = t; t.Kind == iceberg.String { // As text, values would be compared by the user's default_collation.
			x, t = "encode("+x+")", iceberg.Type{Kind: iceberg.Binary}
		}
		isNaN := "false"
		if t.Floating() {
			isNaN = "isnan(" + x + ")"
		}
		extreme := func(function string) string {
			return "CAST(" + ToWire(t, fmt.Sprintf("%s(%s) FILTER (NOT %s)", function, x, isNaN)) + " AS VARCHAR)"
		}
		items = append(items, "count(*) FILTER ("+x+" IS NULL)", "count(*) FILTER ("+isNaN+")", extreme("min"), extreme("max"))
	}
	for i, f := range plan.Columns {
		if f.Type.Kind != iceberg.Unknown {
			items = append(items, "max(hash("+syntax.ForceQuote(names[i])+"))")
		}
	}
	rows, err := db.Table(ctx, "SELECT "+commaJoin(items)+" FROM ("+query+")")
	if err != nil {
		return nil, scope.Explain(ctx, err)
	}
	observed := make([]scan.ColumnStats, len(keys))
	for i, cells := range slices.Collect(slices.Chunk(rows[0][1:1+4*len(keys)], 4)) {
		c := scan.ColumnStats{Path: keys[i].Source, Values: rows[0][0].(int64), Nulls: cells[0].(int64), NaNs: cells[1].(int64)}
		if c.Lower, err = parseExtreme(types[i], cells[2]); err == nil {
			c.Upper, err = parseExtreme(types[i], cells[3])
		}
		if observed[i] = c; err != nil {
			return nil, fmt.Errorf("table %s: column %s: %w", plan.Table, c.Path, err)
		}
	}
	return observed, nil
}

func parseExtreme(t iceberg.Type, cell any) (any, error) {
	text, notNull := cell.(string)
	switch {
	case !notNull:
		return nil, nil
	case t.Kind != iceberg.String:
		return ParseWire(t, text)
	}
	value, err := ParseWire(iceberg.Type{Kind: iceberg.Binary}, text)
	data, _ := value.([]byte)
	return string(data), err
}
