package iceberg

import (
	"maps"
	"strconv"
	"testing"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
)

func TestATablesVersionDecidesWhatItsRowsCarry(t *testing.T) {
	for version, carried := range map[int]int{2: 0, 3: 2} {
		rows := Of(&table.Table{Table: catalog.Table{Metadata: &iceberg.Metadata{FormatVersion: version, Properties: iceberg.Properties{"a": "b"}}}})
		if lineage := rows.Lineage(); len(lineage.Fields) != carried || lineage.Apart {
			t.Errorf("version %d carries %+v", version, lineage)
		}
		if want := (iceberg.Properties{"a": "b", "format-version": strconv.Itoa(version)}); !maps.Equal(rows.Settings(), want) {
			t.Errorf("version %d has the settings %v", version, rows.Settings())
		}
	}
}

func TestOnlyAViewCanBeAMacro(t *testing.T) {
	named := catalog.Ident{Name: "m" + MacroSuffix}
	if !isUnlisted(catalog.Object{Ident: named, View: true}) || isUnlisted(catalog.Object{Ident: named}) {
		t.Error("a macro is a view with the suffix, and a table with it is a table")
	}
}
