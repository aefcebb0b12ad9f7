package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// Undrop brings back the table or the schema that last had a name.
func Undrop(st *query.Statement, s *syntax.Undrop) error {
	p, noun, err := undropPlace(st, s)
	if err != nil {
		return err
	}
	books, err := p.Lake.Books("UNDROP")
	switch err = cmp.Or(err, st.OnMainOnly("UNDROP")); {
	case err != nil:
		return err
	case st.Tx.Explicit:
		return failure.Unsupported.Errorf("UNDROP cannot run inside a transaction")
	case p.Lake.ReadOnly:
		return failure.Denied.Errorf("catalog %s is attached read-only", p.Lake.Name)
	}
	all, err := books.Dropped(st.Ctx)
	if err != nil {
		return err
	}
	name := map[bool]string{false: s.Name.Last()}[s.Schema]
	i := slices.IndexFunc(all, func(d catalog.Dropped) bool {
		return !d.View && strings.EqualFold(d.Namespace, p.Namespace) && strings.EqualFold(d.Name, name)
	})
	switch {
	case i < 0:
		return failure.NotFound.Errorf("no dropped %s %s is kept; SHOW %sS HISTORY lists those that are", noun, s.Name.Quoted(), strings.ToUpper(noun))
	case !all[i].Retained():
		return failure.NotFound.Errorf("%s %s cannot be brought back: it was purged, or its retention has ended", noun, s.Name.Quoted())
	}
	return books.Undrop(st.Ctx, all[i])
}

// undropPlace finds the schema, and refuses a name that is taken.
func undropPlace(st *query.Statement, s *syntax.Undrop) (p lake.Place, noun string, err error) {
	if s.Schema {
		p, exists, err := st.SchemaNamed(s.Name)
		if err == nil && (p.Lake == nil || exists && p.Namespace != table.DefaultNamespace) {
			err = failure.Exists.Errorf("schema %s exists; drop it before an earlier one is brought back", s.Name.Quoted())
		}
		return p, "schema", err
	}
	p, exists, err := st.Locate(s.Name.Qualifier(), st.Place)
	if err == nil && (p.Lake == nil || !exists) {
		return p, "", failure.NotFound.Errorf("the schema of table %s does not exist; UNDROP SCHEMA brings it back with its tables", s.Name.Quoted())
	}
	if o, _ := st.LookupExactly(s.Name, st.Place); o != nil {
		err = failure.Exists.Errorf("%s %s exists; rename it before an earlier table of its name is brought back", report.KindOf(st, o), o)
	}
	return p, "table", err
}
