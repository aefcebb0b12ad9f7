package adbc

import (
	"context"
	"slices"

	spec "github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/syntax"
)

// listing is one call of GetObjects. It asks the session's own listings, once for each level.
type listing struct {
	*connection
	ctx                            context.Context
	catalog, schema, table, column string // patterns, as for LIKE
	types                          []string
}

func (c *connection) GetObjects(ctx context.Context, depth spec.ObjectDepth, catalog, schema, table, column *string, types []string) (array.RecordReader, error) {
	pattern := func(given *string) string {
		if given == nil {
			return "%"
		}
		return *given
	}
	var catalogs []record
	err := c.with(ctx, func() (err error) {
		catalogs, err = listing{c, ctx, pattern(catalog), pattern(schema), pattern(table), pattern(column), types}.catalogs(depth)
		return err
	})
	if err != nil {
		return nil, err
	}
	return c.answer(spec.GetObjectsSchema, catalogs)
}

func (l listing) ask(query string, patterns ...string) ([][]any, error) {
	args := make([]engine.Arg, len(patterns))
	for i, pattern := range patterns {
		args[i].Value = pattern
	}
	return l.connection.table(l.ctx, query, args...)
}

func (l listing) catalogs(depth spec.ObjectDepth) (catalogs []record, err error) {
	rows, err := l.ask(`SELECT database_name, schema_name FROM duckdb_databases()
		LEFT JOIN (SELECT catalog_name AS database_name, schema_name FROM information_schema.schemata WHERE schema_name LIKE $2) USING (database_name)
		WHERE database_name LIKE $1 AND database_name <> 'system' ORDER BY ALL`, l.catalog, l.schema)
	var tables map[[2]any][]record
	if err == nil && (depth == spec.ObjectDepthTables || depth == spec.ObjectDepthColumns) {
		tables, err = l.tables(depth)
	}
	for _, row := range rows {
		if len(catalogs) == 0 || catalogs[len(catalogs)-1]["catalog_name"] != row[0] {
			catalogs = append(catalogs, record{"catalog_name": row[0]})
		}
		if depth == spec.ObjectDepthCatalogs {
			continue
		}
		last := catalogs[len(catalogs)-1]
		schemas, has := last["catalog_db_schemas"].([]record)
		if !has {
			schemas = []record{}
		}
		if schema := (record{"db_schema_name": row[1]}); row[1] != nil {
			if schemas = append(schemas, schema); tables != nil {
				schema["db_schema_tables"] = append([]record{}, tables[[2]any(row)]...)
			}
		}
		last["catalog_db_schemas"] = schemas
	}
	return catalogs, err
}

// tables has them by catalog and schema.
func (l listing) tables(depth spec.ObjectDepth) (map[[2]any][]record, error) {
	rows, err := l.ask(`SELECT table_catalog, table_schema, table_name, table_type FROM information_schema.tables
		WHERE table_catalog LIKE $1 AND table_schema LIKE $2 AND table_name LIKE $3 ORDER BY ALL`, l.catalog, l.schema, l.table)
	var columns map[[3]any][]record
	if err == nil && depth == spec.ObjectDepthColumns {
		columns, err = l.columns()
	}
	tables := map[[2]any][]record{}
	for i := 0; i < len(rows) && err == nil; i++ {
		row := rows[i]
		if len(l.types) > 0 && !slices.Contains(l.types, row[3].(string)) {
			continue
		}
		table := record{"table_name": row[2], "table_type": row[3]}
		if tables[[2]any(row)] = append(tables[[2]any(row)], table); columns != nil {
			table["table_columns"], table["table_constraints"] = append([]record{}, columns[[3]any(row)]...), []record{}
			if row[3] != "VIEW" {
				table["table_constraints"], err = l.keys(syntax.Name{row[0].(string), row[1].(string), row[2].(string)})
			}
		}
	}
	return tables, err
}

// columns has them by catalog, schema and table.
func (l listing) columns() (map[[3]any][]record, error) {
	rows, err := l.ask(`SELECT database_name, schema_name, table_name, column_index, column_name, comment, data_type, column_default,
			is_nullable::INTEGER, if(is_nullable, 'YES', 'NO'), numeric_precision, numeric_scale
		FROM duckdb_columns() WHERE database_name LIKE $1 AND schema_name LIKE $2 AND table_name LIKE $3 AND column_name LIKE $4 ORDER BY ALL`, l.catalog, l.schema, l.table, l.column)
	columns := map[[3]any][]record{}
	for _, row := range rows {
		column := record{}
		for i, name := range []string{"ordinal_position", "column_name", "remarks", "xdbc_type_name", "xdbc_column_def", "xdbc_nullable", "xdbc_is_nullable", "xdbc_column_size", "xdbc_decimal_digits"} {
			column[name] = row[3+i]
		}
		columns[[3]any(row)] = append(columns[[3]any(row)], column)
	}
	return columns, err
}

func (l listing) keys(table syntax.Name) ([]record, error) {
	rows, err := l.ask("DESCRIBE " + table.SQL())
	var key []any
	for _, row := range rows {
		if row[3] == "PRI" {
			key = append(key, row[0])
		}
	}
	if key == nil {
		return []record{}, err
	}
	return []record{{"constraint_type": "PRIMARY KEY", "constraint_column_names": key}}, err
}
