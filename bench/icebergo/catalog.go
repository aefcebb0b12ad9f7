package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
)

func inCatalog(ctx context.Context, c catalog.Catalog, r request) ([][]string, error) {
	name := catalog.ToIdentifier(r.Table)
	switch r.Call {
	case "create":
		_, err := c.CreateTable(ctx, name, iceberg.NewSchema(0,
			iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64},
			iceberg.NestedField{ID: 2, Name: "name", Type: iceberg.PrimitiveTypes.String}))
		return nil, err
	case "siblings":
		return siblings(ctx, c, name)
	case "rename":
		_, err := c.RenameTable(ctx, name, catalog.ToIdentifier(r.To))
		return nil, err
	case "drop":
		return nil, c.DropTable(ctx, name)
	}
	t, err := c.LoadTable(ctx, name)
	if err != nil {
		return nil, err
	}
	switch r.Call {
	case "read":
		return read(ctx, t)
	case "append":
		return nil, appendRows(ctx, t, string(r.Rows))
	case "delete":
		_, err := t.Delete(ctx, hasID(r.ID), nil)
		return nil, err
	case "add_column":
		return nil, addColumn(ctx, t, r.Column)
	}
	return nil, fmt.Errorf("there is no call %q", r.Call)
}

func siblings(ctx context.Context, c catalog.Catalog, of table.Identifier) (names [][]string, _ error) {
	for name, err := range c.ListTables(ctx, catalog.NamespaceFromIdent(of)) {
		if err != nil {
			return nil, err
		}
		names = append(names, []string{strings.Join(name, ".")})
	}
	return names, nil
}

func read(ctx context.Context, t *table.Table) (rows [][]string, _ error) {
	_, batches, err := t.Scan().ToArrowRecords(ctx)
	if err != nil {
		return nil, err
	}
	for batch, err := range batches {
		if err != nil {
			return nil, err
		}
		for i := range int(batch.NumRows()) {
			var row []string
			for _, column := range batch.Columns() {
				if column.IsNull(i) {
					row = append(row, "NULL")
				} else {
					row = append(row, strings.Clone(column.ValueStr(i)))
				}
			}
			rows = append(rows, row)
		}
		batch.Release()
	}
	return rows, nil
}

func appendRows(ctx context.Context, t *table.Table, rows string) error {
	schema, err := table.SchemaToArrowSchema(t.Schema(), nil, false, false)
	if err != nil {
		return err
	}
	data, err := array.TableFromJSON(memory.DefaultAllocator, schema, []string{rows})
	if err != nil {
		return err
	}
	defer data.Release()
	_, err = t.AppendTable(ctx, data, data.NumRows(), nil)
	return err
}

func addColumn(ctx context.Context, t *table.Table, name string) error {
	tx := t.NewTransaction()
	if err := tx.UpdateSchema(true, false).AddColumn([]string{name}, iceberg.PrimitiveTypes.String, "", false, nil).Commit(); err != nil {
		return err
	}
	_, err := tx.Commit(ctx)
	return err
}
