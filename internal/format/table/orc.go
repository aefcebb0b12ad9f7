package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/syntax"
)

// unreadableFormat refuses a file, and for ORC says how Trino can rewrite the table.
func (t *Table) unreadableFormat(e *manifest.Entry) error {
	remedy := ""
	if e.Format == manifest.ORC && t.ByPath {
		remedy = "; register the table, and a query on it will give the command with which Trino rewrites it as Parquet"
	} else if e.Format == manifest.ORC {
		remedy = `; Trino can rewrite the table as Parquet: eider --engine trino://HOST:PORT/CATALOG -c "` + inDoubleQuotes.Replace(t.rewriteOnTrino()) + `"`
	}
	return failure.Unsupported.Errorf("table %s has the %s file %s, and only Parquet and Avro are read%s", t.Name, e.Format, e.Path, remedy)
}

var inDoubleQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")

// rewriteOnTrino keeps the table's history, field ids and partitioning. Trino's optimize passes over a file that is
// alone in its partition and has no deletes, so an UPDATE first gives each file some. That takes format version 2.
func (t *Table) rewriteOnTrino() string {
	parts := syntax.ParseName(t.Name) // The first is the catalog, which Trino may call otherwise.
	name, column, upgrade := forTrino(parts.Last()), "", ""
	if len(parts) > 2 {
		name = forTrino(strings.Join(parts[1:len(parts)-1], ".")) + "." + name
	}
	if fields := t.Metadata.CurrentSchema().Fields; len(fields) > 0 {
		column = forTrino(fields[0].Name)
	}
	if t.Metadata.FormatVersion == 1 {
		upgrade = ", format_version = 2"
	}
	return fmt.Sprintf("ALTER TABLE %[1]s SET PROPERTIES format = 'PARQUET'%[3]s; UPDATE %[1]s SET %[2]s = %[2]s; ALTER TABLE %[1]s EXECUTE optimize(file_size_threshold => '1TB')",
		name, column, upgrade)
}

// trinoWords are reserved by Trino, and not by DuckDB.
var trinoWords = strings.Fields(`alter between cube deallocate delete drop escape execute exists extract grouping insert
	listagg normalize prepare recursive rollup skip trim uescape values`)

func forTrino(name string) string {
	if lower := strings.ToLower(name); slices.Contains(trinoWords, lower) || strings.HasPrefix(lower, "current_") || strings.HasPrefix(lower, "json_") {
		return syntax.ForceQuote(name)
	}
	return syntax.QuoteName(name)
}
