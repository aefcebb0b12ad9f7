package proc

import (
	"cmp"
	"fmt"
	"path"

	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// Undone is what Undo did.
type Undone struct {
	*table.Undone
	Table  *table.Table // as it was before
	Name   string       // as SQL spells it
	Branch string
	Redo   string // the statement that reverses it
}

// Undo takes back the last commit that changed a table's rows.
func Undo(st *query.Statement, nameOrPath string) (*Undone, error) {
	o, err := objectAt(st, nameOrPath)
	if err != nil {
		return nil, err
	}
	if o.Part != "" {
		return nil, failure.Invalid.Errorf("%s is a metadata table, and cannot be changed", nameOrPath)
	}
	t, err := anyTarget(st, o)
	if err != nil {
		return nil, err
	}
	var u *table.Undone
	if tx, restores := st.Tx.In(o.Lake).(format.Restorer); restores {
		u, err = undoByRestoring(st, tx, t)
	} else {
		summary := st.Lakes.Summary()
		summary[format.MessageKey] = "undo the first commit"
		u, err = t.Upkeep.Undo(st.Ctx, o.Ident, t.Branch, summary)
	}
	if err != nil {
		return nil, err
	}
	name := o.ShortName()
	if o.Lake != st.Place.Lake {
		name = o.String()
	}
	if t.Branch != iceberg.MainBranch {
		name += "." + syntax.QuoteName("branch_"+t.Branch)
	}
	redo := fmt.Sprintf("CALL set_current_snapshot(%s, %d)", syntax.Quote(name), u.Snapshots[0].ID)
	return &Undone{Undone: u, Table: t.Table, Name: name, Branch: t.Branch, Redo: redo}, nil
}

// objectAt finds the catalog's table that has a name, a folder or a current metadata file.
func objectAt(st *query.Statement, nameOrPath string) (*lake.Object, error) {
	if !lake.IsPath(nameOrPath) {
		return st.Need(syntax.ParseName(nameOrPath))
	}
	files, err := report.Browse(st, nameOrPath)
	if err != nil {
		return nil, err
	}
	l := st.Place.Lake
	o, owner, err := ownerOf(st, l, files.Table)
	switch {
	case err != nil:
		return nil, err
	case owner == nil:
		return nil, failure.NotFound.Errorf("%s is not a table of catalog %s, and only a table's own catalog can change it; name that with --lake or --catalog", files.Name, l.Name)
	case files.File == nameOrPath && owner.Store.Identity(owner.File) != owner.Store.Identity(files.File):
		return nil, failure.Invalid.Errorf("%s is not the current metadata file of table %s; give the table's name", files.Name, owner.Name)
	}
	return o, nil
}

// ownerOf returns the lake's table with the same files, or nil. A copy has the same UUID, but lies elsewhere.
func ownerOf(st *query.Statement, l *lake.Lake, files *table.Table) (*lake.Object, *table.Table, error) {
	folder := func(t *table.Table) string { return path.Dir(t.Store.Identity(t.File)) }
	objects, err := st.AllObjectsIn(l)
	for _, o := range objects {
		// A view, or another table's trouble, is no reason to stop.
		if t, err := st.LoadTable(o); err == nil && t.Metadata.UUID == files.Metadata.UUID && folder(t) == folder(files) {
			return o, t, nil
		}
	}
	return nil, nil, cmp.Or(err, st.Ctx.Err())
}
