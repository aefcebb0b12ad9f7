package report

import (
	"cmp"
	"strconv"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/storage"
)

// Browsed is a table that a person looks at.
type Browsed struct {
	*table.Table
	Rows  format.Table // which Table describes; nil if it is Foreign
	Ref   string       // the branch or tag, if the name was like t.branch_b
	Notes []string     // what had to be guessed to find a table by its path
	// Foreign is its format, if that is one which eider only reads. Its metadata then has nothing but its history.
	Foreign *foreign.Format
}

// Version finds a snapshot by its id or by a branch or tag, as AT (VERSION => …) does. Given nothing, it goes by the table's name.
func (b Browsed) Version(idOrRef string) (table.Version, error) {
	text := lake.RefName(b.Table, cmp.Or(idOrRef, b.Ref, iceberg.MainBranch))
	if id, err := strconv.ParseInt(text, 10, 64); err == nil && b.Metadata.Head(text) == nil {
		return b.Rows.AtSnapshot(id)
	}
	return b.Rows.AtRef(text)
}

// Browse returns the Iceberg table that a name gives, or, with the leniency of table.Browse, a folder or a metadata file.
func Browse(st *query.Statement, nameOrPath string) (Browsed, error) {
	if !lake.IsPath(nameOrPath) {
		if _, err := openTable(st, query.Options{"table": &nameOrPath}); err != nil {
			return Browsed{}, err
		}
	}
	return BrowseFiles(st, nameOrPath)
}

// BrowseFiles is Browse for a table of any format that eider writes.
func BrowseFiles(st *query.Statement, nameOrPath string) (Browsed, error) {
	b, err := BrowseHistory(st, nameOrPath)
	if f := b.Foreign; f != nil && err == nil {
		return Browsed{}, failure.Unsupported.Errorf("%s is a %s table, and no Iceberg table; eider log and %s_scan read it, and %[3]s_to_iceberg converts it", b.Name, f.Name, f.Word)
	}
	return b, err
}

// BrowseHistory is Browse for a table of any format.
func BrowseHistory(st *query.Statement, nameOrPath string) (b Browsed, err error) {
	if lake.IsPath(nameOrPath) {
		b.Table, b.Notes, err = table.Browse(st.Ctx, st.Lakes.Store, st.Lakes.Cache, table.Locator{Path: nameOrPath, Lake: st.Lakes.TableIn})
		if failure.Is(err, failure.NotFound) && !storage.IsWeb(nameOrPath) {
			if other, errOther := browseForeign(st, nameOrPath); other.Foreign != nil || errOther != nil {
				return other, errOther
			}
		}
		b.Rows = lake.RowsOf(b.Table)
		return b, err
	}
	opts := query.Options{"table": &nameOrPath}
	if b.Rows, err = openRows(st, opts); err == nil {
		b.Rows, err = st.Chronicled(st.Ctx, b.Rows)
	}
	if err != nil {
		return b, err
	}
	if b.Table = b.Rows.Described(); opts.Has("ref") {
		b.Ref = lake.RefName(b.Table, opts.Text("ref"))
	}
	return b, err
}
