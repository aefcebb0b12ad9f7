package adbc

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	spec "github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// record is a row, or a struct in one, of an answer whose schema the standard gives. What it lacks is null.
type record = map[string]any

func (c *connection) answer(schema *arrow.Schema, rows []record) (array.RecordReader, error) {
	data, err := json.Marshal(append([]record{}, rows...))
	if err != nil {
		return nil, reported(err)
	}
	batch, _, err := array.RecordFromJSON(c.db.memory, schema, bytes.NewReader(data))
	if err != nil {
		return nil, reported(err)
	}
	defer batch.Release()
	return array.NewRecordReader(schema, []arrow.RecordBatch{batch})
}

func (c *connection) GetInfo(_ context.Context, codes []spec.InfoCode) (array.RecordReader, error) {
	info := map[spec.InfoCode][2]any{
		spec.InfoVendorName: {spec.InfoValueStringType, "eider"}, spec.InfoVendorVersion: {spec.InfoValueStringType, engine.Version},
		spec.InfoVendorSql: {spec.InfoValueBooleanType, true}, spec.InfoVendorSubstrait: {spec.InfoValueBooleanType, false},
		spec.InfoDriverName: {spec.InfoValueStringType, "ADBC eider driver"}, spec.InfoDriverVersion: {spec.InfoValueStringType, engine.Version},
		spec.InfoDriverArrowVersion: {spec.InfoValueStringType, arrow.PkgVersion}, spec.InfoDriverADBCVersion: {spec.InfoValueInt64Type, spec.AdbcVersion1_1_0},
	}
	if len(codes) == 0 {
		codes = slices.Sorted(maps.Keys(info))
	}
	var rows []record
	for _, code := range codes {
		if value, known := info[code]; known {
			rows = append(rows, record{"info_name": uint32(code), "info_value": value})
		}
	}
	return c.answer(spec.GetInfoSchema, rows)
}

func (c *connection) GetTableTypes(context.Context) (array.RecordReader, error) {
	return c.answer(spec.TableTypesSchema, []record{{"table_type": "BASE TABLE"}, {"table_type": "LOCAL TEMPORARY"}, {"table_type": "VIEW"}})
}

func (c *connection) GetTableSchema(ctx context.Context, catalog, dbSchema *string, table string) (schema *arrow.Schema, err error) {
	var name syntax.Name
	for _, part := range []*string{catalog, dbSchema} {
		if part != nil && *part != "" {
			name = append(name, *part)
		}
	}
	err = c.with(ctx, func() (err error) {
		schema, err = c.describe(ctx, append(name, table).SQL())
		return err
	})
	return schema, err
}

// ownWord is in the drawing of a fault's place, with as many blanks before the mark below.
var ownWord = regexp.MustCompile(`LINE 1: DESCRIBE (.*\n) {9}`)

func (c *connection) schemaByRunning(ctx context.Context, text string, args ...engine.Arg) (*arrow.Schema, error) {
	result, err := c.session.Run(ctx, text, args...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	return schemaOf(result)
}

// describe returns the schema that a table or a query gives, and reads no row.
func (c *connection) describe(ctx context.Context, subject string, args ...engine.Arg) (*arrow.Schema, error) {
	columns, err := c.table(ctx, "DESCRIBE "+subject, args...)
	if err != nil {
		return nil, failure.Reworded(err, ownWord.ReplaceAllString(err.Error(), "LINE 1: $1"))
	}
	nulls := make([]string, len(columns))
	for i, column := range columns {
		nulls[i] = "CAST(NULL AS " + column[1].(string) + ") AS " + syntax.ForceQuote(column[0].(string))
	}
	schema, err := c.schemaByRunning(ctx, "SELECT "+strings.Join(nulls, ", "))
	if err != nil {
		return nil, err
	}
	fields := schema.Fields()
	for i, column := range columns {
		fields[i].Nullable = column[2] != "NO"
	}
	return arrow.NewSchema(fields, nil), nil
}
