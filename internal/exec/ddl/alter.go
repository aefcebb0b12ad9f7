package ddl

import (
	"cmp"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// Alter runs ALTER TABLE and COMMENT ON.
func Alter(st *query.Statement, o *lake.Object, s *syntax.AlterTable) error {
	tx, err := write.ChangeIn(st, o.Lake)
	if err == nil && o.Ref != "" {
		err = failure.Invalid.Errorf("ALTER TABLE applies to table %s, not to one of its branches", o)
	}
	for i := 0; i < len(s.Actions) && err == nil; i++ {
		if err = mayAlter(st, o, s.Actions[i]); err != nil {
			break
		}
		if renaming, ok := s.Actions[i].(syntax.RenameTable); ok {
			err = rename(st, o, renaming.To)
			continue
		}
		if swapping, ok := s.Actions[i].(syntax.SwapWith); ok {
			err = swap(st, o, swapping.Other)
			continue
		}
		if comment, ok := s.Actions[i].(syntax.SetComment); ok && o.View && comment.Column == nil {
			err = commentOnView(st, tx, o, comment.Comment)
			continue
		}
		var t *table.Table
		var updates []iceberg.Update
		if t, err = st.Described(o); err == nil {
			updates, err = alteration(st, o, t, s.Actions[i])
		}
		if err == nil {
			err = tx.Alter(st.Ctx, o.Ident, updates...)
		}
	}
	if err != nil {
		return err
	}
	return moveMisplaced(st, o, s.Actions)
}

// mayAlter keeps a session that is on a branch to branches and tags, and a materialized view to the columns of its query.
func mayAlter(st *query.Statement, o *lake.Object, action any) error {
	switch action.(type) {
	case syntax.CreateRef, syntax.DropRef:
		return nil
	case syntax.AddColumn, syntax.DropColumn, syntax.RenameColumn, syntax.MoveColumn, syntax.SetType, syntax.SetNotNull, syntax.SetDefault, syntax.SetPrimaryKey:
		if report.KindOf(st, o) == syntax.Materialized {
			return failure.Invalid.Errorf("%s is a materialized view, whose columns come from its query; use CREATE OR REPLACE MATERIALIZED VIEW", o)
		}
	}
	return st.OnMainOnly("ALTER")
}

// swap exchanges the names of two tables. Each keeps its history, and what is granted on it.
func swap(st *query.Statement, o *lake.Object, name syntax.Name) error {
	other, err := st.Need(name)
	if err != nil {
		return err
	}
	switch _, err := o.Lake.Books("SWAP WITH"); {
	case err != nil:
		return err
	case o.View || other.View || other.Ref != "" || other.Part != "" || other.Lake != o.Lake || other.Ident == o.Ident:
		return failure.Invalid.Errorf("SWAP WITH takes two tables of one catalog, which %s and %s are not", o, name.Quoted())
	}
	tx, aside := st.Tx.In(o.Lake), catalog.Ident{Namespace: o.Namespace, Name: uuid.NewString()}
	for _, move := range [][2]catalog.Ident{{o.Ident, aside}, {other.Ident, o.Ident}, {aside, other.Ident}} {
		if err := tx.Rename(st.Ctx, move[0], move[1]); err != nil {
			return err
		}
	}
	return nil
}

func rename(st *query.Statement, o *lake.Object, to syntax.Name) error {
	p, exists, err := st.Locate(to.Qualifier(), o.Lake.Place(o.Namespace))
	switch err = cmp.Or(err, lake.CheckName("table", to.Last())); {
	case err != nil:
		return err
	case p.Lake != o.Lake:
		return failure.Invalid.Errorf("%s cannot be renamed to %s: that is in no schema of its catalog", o, to)
	case !exists:
		return st.NoSuchSchema(p)
	}
	tx, from := st.Tx.In(o.Lake), o.Ident
	if o.Ident = (catalog.Ident{Namespace: p.Namespace, Name: to.Last()}); !o.View {
		return tx.Rename(st.Ctx, from, o.Ident)
	}
	view, err := tx.LoadView(st.Ctx, from)
	if err != nil {
		return err
	}
	return cmp.Or(tx.DropView(st.Ctx, from), tx.CreateView(st.Ctx, o.Ident, view))
}

func alteration(st *query.Statement, o *lake.Object, t *table.Table, action any) ([]iceberg.Update, error) {
	switch a := action.(type) {
	case syntax.SetPartitioning:
		terms, err := partitionTerms(st, o, a.Terms...)
		if err != nil {
			return nil, err
		}
		return t.Repartition(terms)
	case syntax.AddPartitionField:
		terms, err := partitionTerms(st, o, a.Term)
		if err != nil {
			return nil, err
		}
		return t.AddPartitionField(terms[0])
	case syntax.DropPartitionField:
		terms, err := partitionTerms(st, o, a.Term)
		if err != nil {
			return nil, err
		}
		return t.DropPartitionField(terms[0])
	case syntax.SetSorting:
		terms, err := ConvertTerms(a.Terms)
		if err != nil {
			return nil, err
		}
		return t.Resort(terms)
	case syntax.SetProperties:
		properties, err := properties(st, a.Properties)
		if err != nil {
			return nil, err
		}
		return PropertyUpdates(t, properties)
	case syntax.SetClause:
		properties, err := clauseProperties(map[string]string{a.Name: a.Value}, o.Lake)
		if err != nil {
			return nil, err
		}
		return PropertyUpdates(t, properties)
	case syntax.ResetProperties:
		var keys []string
		for _, option := range a.Properties {
			keys = append(keys, option.Name)
		}
		return PropertyRemoval(keys)
	case syntax.CreateRef:
		tx, err := st.UpkeepOf(o)
		if err != nil {
			return nil, err
		}
		return createRef(st, tx, t, a)
	case syntax.SetPrimaryKey:
		return setPrimaryKey(st, o, t, a)
	case syntax.DropRef:
		return dropRef(t, a)
	case syntax.SetComment:
		if a.Column == nil && a.Comment == "" {
			return []iceberg.Update{iceberg.RemoveProperties{Keys: []string{"comment"}}}, nil
		} else if a.Column == nil {
			return PropertyUpdates(t, iceberg.Properties{"comment": a.Comment})
		}
	}
	edit := t.EditSchema()
	if err := editSchema(st, t, edit, action, o.Lake.Traits); err != nil {
		return nil, err
	}
	updates, err := edit.Updates()
	if required, ok := action.(syntax.SetNotNull); ok && required.NotNull && err == nil {
		updates, err = requireNoNulls(st, o, t, required.Column, updates)
	}
	return updates, err
}

func partitionTerms(st *query.Statement, o *lake.Object, written ...syntax.Term) ([]table.Term, error) {
	terms, err := ConvertTerms(written)
	return st.Tx.In(o.Lake).Partitioning(terms), err
}

func editSchema(st *query.Statement, t *table.Table, edit *table.SchemaEdit, action any, traits format.Traits) error {
	switch a := action.(type) {
	case syntax.AddColumn:
		if a.IfNotExists && edit.Has(a.Name) {
			return nil
		}
		return addColumn(st, t, edit, a, traits)
	case syntax.DropColumn:
		if a.IfExists && !edit.Has(a.Column) {
			return nil
		}
		return edit.Drop(a.Column)
	case syntax.RenameColumn:
		return edit.Rename(a.Column, a.To)
	case syntax.MoveColumn:
		return edit.Move(a.Column, a.After)
	case syntax.SetNotNull:
		return edit.SetRequired(a.Column, a.NotNull)
	case syntax.SetType:
		to, err := columnType(st, a.Column, a.Type, traits)
		if err != nil {
			return err
		}
		return edit.SetType(a.Column, to)
	case syntax.SetDefault:
		f, err := edit.Field(a.Column)
		if err == nil {
			err = setDefault(st, f, a.Value, traits)
		}
		return err
	}
	comment := action.(syntax.SetComment)
	f, err := edit.Field(comment.Column)
	if err == nil {
		f.Doc = comment.Comment
	}
	return err
}

func addColumn(st *query.Statement, t *table.Table, edit *table.SchemaEdit, a syntax.AddColumn, traits format.Traits) error {
	if len(a.Type) == 0 || a.Key {
		return failure.Invalid.Errorf("column %s needs a type, and cannot be added as a primary key", a.Name)
	}
	fields, err := declaredFields(st, []syntax.Column{a.Column}, traits)
	if err != nil {
		return err
	}
	if fitToVersion(fields, t.Metadata.FormatVersion, len(a.Name) == 1) != nil {
		return t.NeedsVersion3("the type " + duck.TypeSQL(fields[0].Type))
	}
	f := fields[0]
	if f.WriteDefault, err = defaultValue(st, f, a.Default); err != nil {
		return err
	}
	f.InitialDefault = f.WriteDefault
	if err := edit.Add(a.Name, f); err != nil || !a.First && a.After == "" {
		return err
	}
	return edit.Move(a.Name, a.After)
}

// requireNoNulls looks through every branch, and makes the change conflict with any commit to one.
func requireNoNulls(st *query.Statement, o *lake.Object, t *table.Table, column syntax.Name, updates []iceberg.Update) ([]iceberg.Update, error) {
	rowsOf, err := st.Readable(o)
	if err != nil {
		return nil, err
	}
	schema := t.Metadata.CurrentSchema()
	path := iceberg.FindName(schema.Fields, column...)
	if _, exists := t.Metadata.Refs[iceberg.MainBranch]; !exists {
		updates = append(updates, iceberg.RemoveRef{Name: iceberg.MainBranch})
	}
	for name, ref := range t.Metadata.Refs {
		if ref.Type != iceberg.Branch {
			continue
		}
		s, err := query.ScanSource(rowsOf, table.Version{Snapshot: t.Metadata.Head(name), Schema: schema})
		if err != nil {
			return nil, err
		}
		rows, err := st.Rows("SELECT count(*) FROM " + st.Register(s) + " WHERE " + duck.HoldsNull(schema.Fields, path))
		if err != nil {
			return nil, err
		}
		if nulls := rows[0][0].(int64); nulls > 0 {
			return nil, failure.Constraint.Errorf("column %s of table %s cannot be made NOT NULL: it is NULL in %d rows of the branch %s", path, o, nulls, name)
		}
		updates = append(updates, iceberg.SetRef{Name: name, Ref: ref})
	}
	return updates, nil
}
