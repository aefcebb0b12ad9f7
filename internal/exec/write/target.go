package write

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// Target is a table, or a branch of it, that a statement writes to.
type Target struct {
	*table.Table
	Rows    format.Table
	Object  *lake.Object
	Branch  string
	Columns []iceberg.Field
	// Upkeep is nil unless the target came from Maintained.
	Upkeep *table.Transaction
	// Carried are stored beside the columns: the lineage of rows that move to new files.
	Carried  []iceberg.Field
	FileSize int64 // instead of the table's target, unless 0

	// shipping, if not nil, takes new files while others are still being written.
	shipping *table.Transaction
}

// ChangeIn readies a lake for the statement's changes.
func ChangeIn(st *query.Statement, l *lake.Lake) (format.Transaction, error) {
	first, err := st.Tx.Write(l, st.Message())
	if first && st.Explain == nil {
		err = SettleIn(st, l)
	}
	return st.Tx.In(l), err
}

// UpkeepIn is ChangeIn, for what needs format.Upkeep.
func UpkeepIn(st *query.Statement, l *lake.Lake) (*table.Transaction, error) {
	tx, err := st.Tx.Upkeep(l, "catalog "+l.Name)
	if err == nil {
		_, err = ChangeIn(st, l)
	}
	return tx, err
}

// Maintained is Writable, for what needs format.Upkeep.
func Maintained(st *query.Statement, o *lake.Object) (*Target, error) {
	tx, err := st.UpkeepOf(o)
	if err != nil {
		return nil, err
	}
	t, err := Writable(st, o)
	if err == nil {
		t.Upkeep, err = tx, lake.RefuseBound(t.Table)
	}
	return t, err
}

// Writable readies a table, or a branch of it, for the statement's changes.
func Writable(st *query.Statement, o *lake.Object) (*Target, error) {
	if _, err := ChangeIn(st, o.Lake); err != nil {
		return nil, err
	}
	rows, err := st.Readable(o)
	if err != nil {
		return nil, err
	}
	t, branch := rows.Described(), iceberg.MainBranch
	if t.Terms != nil {
		if err := t.Terms.MayWrite(t.DataFolder()); err != nil {
			return nil, err
		}
	}
	if o.Ref == "" && st.Branch() != "" {
		return onSessionBranch(st, o, t)
	} else if o.Ref != "" {
		branch = lake.RefName(t, o.Ref)
		if _, err := rows.AtRef(branch); err != nil {
			return nil, err
		}
		if t.Metadata.Refs[branch].Type == iceberg.Tag {
			return nil, failure.Invalid.Errorf("%s is a tag of table %s; only a branch can be written to", branch, t.Name)
		}
	}
	target := &Target{Table: t, Rows: rows, Object: o, Branch: branch, Columns: t.Metadata.Declared().Fields}
	if tx, has := st.Tx.In(o.Lake).(format.Upkeep); has && storage.IsRemote(t.DataFolder()) {
		target.shipping = tx.Upkeep()
	}
	return target, nil
}

// Editable is Writable for a statement that changes rows, which a materialized view and a mirror's table take only from their sources.
func Editable(st *query.Statement, o *lake.Object) (*Target, error) {
	t, err := Writable(st, o)
	if err == nil && flow.MaterializedOf(t.Metadata) != nil {
		return nil, failure.Invalid.Errorf("%s is a materialized view, whose rows come from its query; change its tables, and REFRESH it", o)
	} else if err == nil && flow.MirroredOf(t.Metadata).Table == o.Ident {
		return nil, failure.Invalid.Errorf("table %s has its rows from the mirror %s; change them in PostgreSQL, or drop the mirror", o, flow.MirroredOf(t.Metadata).Mirror)
	}
	return t, err
}

// Version is the state of the target's branch.
func (t *Target) Version() table.Version {
	return t.AtBranch(t.Branch)
}

// WriterFor lays out files for the target in a new staging folder.
func WriterFor(st *query.Statement, t *Target) (writer duck.Writer, err error) {
	layout, err := t.Layout()
	if err != nil {
		return writer, err
	}
	layout.Columns, layout.FileSize = slices.Concat(layout.Columns, t.Carried), cmp.Or(t.FileSize, layout.FileSize)
	writer.Layout = layout
	writer.Infinite = t.Rows.Traits().DuckDBTypes
	if writer.Folder, err = stagingFolder(st, t.Table); err != nil {
		return writer, err
	}
	if len(layout.Partition) > 0 && filepath.Separator == '/' && strings.Contains(writer.Folder, `\`) { // DuckDB takes it for a separator.
		return writer, failure.Unsupported.Errorf("table %s is partitioned, so the path of its folder cannot have a backslash", t.Name)
	}
	return writer, nil
}

// Rows writes a query's rows, which are the target's columns in order, to new files. Those of a remote table may be on their way there already.
func Rows(st *query.Statement, t *Target, query string) ([]scan.Written, error) {
	if t.shipping == nil {
		return StagedRows(st, t, query)
	}
	writer, err := WriterFor(st, t)
	if err != nil {
		return nil, err
	}
	return writer.Ship(st.Ctx, st.Scope, query, st.Query, func(ctx context.Context, staged string) error { return t.shipping.Ship(ctx, t.Table, staged) })
}

// StagedRows is Rows, with every file left in the staging folder.
func StagedRows(st *query.Statement, t *Target, query string) ([]scan.Written, error) {
	writer, err := WriterFor(st, t)
	if err != nil {
		return nil, err
	}
	rows, err := st.Query(writer.SQL(query))
	if err != nil {
		return nil, err
	}
	return writer.Collect(st.Ctx, rows)
}

// RowsIn counts the rows of new files.
func RowsIn(files []scan.Written) (rows int64) {
	for _, f := range files {
		rows += f.Rows
	}
	return rows
}

// Stage adds a change to the transaction. One that changes no row makes no snapshot.
func Stage(st *query.Statement, t *Target, change table.Change) error {
	return StageChange(st, t, change, true)
}

// StageChange is Stage for a change that may be known to bring no new keys.
func StageChange(st *query.Statement, t *Target, change table.Change, bringsKeys bool) error {
	if st.Writes = true; len(change.Rows)+len(change.Adopted)+len(change.Repeated)+len(change.Dropped)+len(change.Thinned) == 0 && !change.ReplaceAll {
		return nil
	}
	if err := checkMeaning(st, t); err != nil {
		return err
	}
	if change.Branch = t.Branch; bringsKeys {
		change.Keys = st.DB.RefuseDuplicates
	}
	change.Read = append(change.Read, st.PlansOf(t.Table, t.Version())...) // They must still hold at the commit.
	if change.Summary == nil {
		change.Summary = iceberg.Properties{}
	}
	if maps.Copy(change.Summary, st.Signature()); change.ReplaceAll && len(change.Rows) > 0 {
		change.Summary[table.NewRowsKey] = "true"
	}
	if storage.IsRemote(t.DataFolder()) {
		st.Report("uploading")
	}
	return st.Tx.In(t.Object.Lake).Write(st.Ctx, t.Object.Ident, change, func(positions scan.Positions) ([]scan.Written, error) {
		return positionFiles{st}.Write(t.Table, positions)
	})
}

// RowsApart is Rows for a query whose last column is the row's id, where a file holds the ids of all its rows or of none.
// Rows that are new in this transaction have none yet.
func RowsApart(st *query.Statement, t *Target, query, rowID string, someHaveIDs bool) ([]scan.Written, error) {
	fresh, err := Rows(st, t, "SELECT * EXCLUDE ("+rowID+") FROM ("+query+") WHERE "+rowID+" IS NULL")
	if err != nil || !someHaveIDs {
		return fresh, err
	}
	t.Carried = t.Rows.Lineage().Fields
	moved, err := Rows(st, t, "FROM ("+query+") WHERE "+rowID+" IS NOT NULL")
	return append(moved, fresh...), err
}
