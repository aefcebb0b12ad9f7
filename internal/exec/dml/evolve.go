package dml

import (
	"fmt"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/ddl"
	"github.com/eider-lake/eider/internal/exec/load"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// evolve adds the columns that some files have and the table lacks, if the table asks for that, and returns the target anew.
// If lenient, files that cannot be read add none.
func evolve(st *query.Statement, t *write.Target, files *load.Files, lenient bool) (*write.Target, error) {
	if !t.Metadata.Properties.Bool(syntax.EvolutionProperty, false) || st.Explain != nil {
		return t, nil
	}
	fields, err := load.Of(st).NewColumns(files, t.Columns, lenient)
	if len(fields) == 0 || err != nil {
		return t, err
	}
	if err := ddl.AddColumns(st, t.Object, fields); err != nil {
		return nil, err
	}
	st.Notices = append(st.Notices, fmt.Sprintf("the load added %s to table %s: %s", spell.Count(int64(len(fields)), "column"), t.Name, strings.Join(duck.Names(fields), ", ")))
	return write.Editable(st, t.Object)
}
