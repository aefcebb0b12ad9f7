package inspect

import (
	"fmt"
	"testing"

	"github.com/eider-lake/eider/internal/catalog"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
)

func TestRevisions(t *testing.T) {
	field := func(id int, name string, kind iceberg.Kind, members ...iceberg.Field) iceberg.Field {
		return iceberg.Field{ID: id, Name: name, Required: id == 1 && kind == iceberg.Int, Type: iceberg.Type{Kind: kind, Fields: members}}
	}
	m := &iceberg.Metadata{CurrentSchemaID: 2, Schemas: []*iceberg.Schema{
		{ID: 0, Fields: []iceberg.Field{field(1, "a", iceberg.Int), field(2, "s", iceberg.Struct, field(3, "x", iceberg.Date))}},
		{ID: 2, Fields: []iceberg.Field{field(2, "s", iceberg.Struct, field(4, "x", iceberg.UUID)), field(1, "b", iceberg.Long)}},
		{ID: 1, Fields: []iceberg.Field{field(1, "b", iceberg.Long), field(2, "s", iceberg.Struct, field(3, "x", iceberg.Date))}},
	}}
	const want = "2 true true [{added s.x uuid} {removed s.x date} {kept  columns reordered}]\n" +
		"1 false true [{kept b renamed from a; int → long; now optional}]\n0 false false [{added a int} {added s struct} {added s.x date}]\n"
	revisions, err := Revisions(t.Context(), icebergformat.Of(&table.Table{Table: catalog.Table{Metadata: m}}))
	got := ""
	for _, r := range revisions {
		got += fmt.Sprintln(r.ID, r.Current, r.Inferred, r.Edits)
	}
	if got != want || err != nil {
		t.Errorf("got %s and the error %v", got, err)
	}
}
