package erase

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// mentioned lists the subject's columns that the request names. Those that it has now come first, and then those that it once had.
func (s *survey) mentioned() (columns []iceberg.Field, err error) {
	words, err := syntax.Tokenize(s.Where)
	if whole := syntax.Words("(" + s.Where + "\n)"); err == nil && (whole.Closing(0) != len(whole)-1 || words.Index(";") < len(words)) {
		return nil, failure.Syntax.Errorf("%s is not one condition", s.Where)
	}
	m := s.subject.Metadata
	schemas := append(slices.Clone(m.Schemas), m.CurrentSchema())
	for _, schema := range slices.Backward(schemas) {
		for _, f := range schema.Fields {
			named := func(other iceberg.Field) bool { return strings.EqualFold(other.Name, f.Name) }
			if (words.Mentions(f.Name) || strings.EqualFold(f.Name, s.Column)) && !slices.ContainsFunc(columns, named) {
				columns = append(columns, f)
			}
		}
	}
	if columns == nil && s.Column != "" {
		return nil, failure.NotFound.Errorf("it has never had a column %s%s", syntax.QuoteName(s.Column), spell.Suggest(s.Column, duck.Names(m.CurrentSchema().Fields)))
	} else if columns == nil { // DuckDB then says which there are.
		columns = m.CurrentSchema().Fields
	}
	return columns, err
}

// shares reports whether a member's column of an id is the subject's. Two clones that each add a column give theirs the same id.
func (s *survey) shares(m *member, id int) bool {
	names := func(of *iceberg.Metadata) (names []string) {
		for _, schema := range of.Schemas {
			if path := iceberg.FindID(schema.Fields, id); path != nil {
				names = append(names, path.Leaf().Name)
			}
		}
		return names
	}
	theirs := names(m.Metadata)
	return catalog.Family(m.Metadata) == catalog.Family(s.subject.Metadata) && slices.ContainsFunc(names(s.subject.Metadata), func(name string) bool { return slices.Contains(theirs, name) })
}

// bind returns the field under which the files of one of a member's schemas have a column of the subject's, by the subject's name for it.
func (s *survey) bind(m *member, schema *iceberg.Schema, column iceberg.Field) iceberg.Field {
	shared := s.shares(m, column.ID)
	i := slices.IndexFunc(schema.Fields, func(f iceberg.Field) bool { return shared && f.ID == column.ID })
	if i < 0 { // It may have been dropped and added again. One that was only renamed is another column.
		i = slices.IndexFunc(schema.Fields, func(f iceberg.Field) bool {
			return strings.EqualFold(f.Name, column.Name) && (!shared || iceberg.FindID(m.Metadata.CurrentSchema().Fields, f.ID) == nil)
		})
	}
	bound := column
	if i >= 0 {
		bound = schema.Fields[i]
	} else if !shared {
		bound = iceberg.Field{ID: table.FirstStateID - column.ID, Type: column.Type} // No file has it.
	}
	if bound.Name, bound.Required = column.Name, false; s.Column != "" {
		return table.WithoutInitialDefaults([]iceberg.Field{bound})[0]
	}
	return bound
}

// search reads every data file of a member, with no deletes applied, in each way in which a snapshot reads it.
func (s *survey) search(m *member) error {
	columns, err := s.mentioned()
	if err != nil {
		return err
	}
	type reading struct {
		columns []iceberg.Field
		files   map[string]*scan.File
		seen    map[string]bool
	}
	readings := map[string]*reading{}
	of := func(schema *iceberg.Schema) *reading {
		var bound []iceberg.Field
		for _, column := range columns {
			bound = append(bound, s.bind(m, schema, column))
		}
		key := catalog.Encode(bound)
		readings[key] = cmp.Or(readings[key], &reading{bound, map[string]*scan.File{}, map[string]bool{}})
		return readings[key]
	}
	of(m.Metadata.CurrentSchema()) // A wrong condition is refused even for an empty table.
	for _, snapshot := range m.Metadata.Snapshots {
		r := of(m.Metadata.SchemaOf(snapshot))
		for _, f := range m.FilesOf(snapshot, r.seen) {
			if !m.Keys[f.Name] {
				r.files[f.Name] = f
			}
		}
	}
	for _, r := range readings {
		if m.fields = append(m.fields, r.columns[0].ID); err == nil {
			err = s.searchFiles(m, r.columns, slices.Collect(maps.Values(r.files)))
		}
	}
	if err == nil && s.Column != "" && m.dropped == nil {
		_, err = m.withoutColumn()
	}
	return err
}

func (s *survey) searchFiles(m *member, columns []iceberg.Field, files []*scan.File) (err error) {
	plan := &scan.Plan{Table: m.Name, Columns: columns, Files: files}
	if plan.Mapping, err = m.Metadata.NameMapping(); err != nil {
		return err
	}
	file, position := scan.FileNumber, scan.RowPosition
	file.Name, position.Name = query.HiddenPrefix+"file", query.HiddenPrefix+"position"
	rows, err := s.SelectFiles(m.Store, plan, append(slices.Clip(columns), file, position), nil)
	if err != nil {
		return err
	}
	items, condition := "SELECT "+syntax.ForceQuote(file.Name)+" AS file, "+syntax.ForceQuote(position.Name)+" AS position FROM", "("+s.Where+"\n)"
	if s.Column != "" {
		items, condition = "SELECT DISTINCT "+syntax.ForceQuote(file.Name)+" AS file, CAST(0 AS BIGINT) AS position FROM", syntax.ForceQuote(columns[0].Name)+" IS NOT NULL"
	}
	s.Report("searching")
	sql, err := s.SQL(slices.Concat(syntax.Words(items), s.Subquery(rows, nil, syntax.ParseName(s.Table).Last()), syntax.Words("WHERE "+condition)))
	if err == nil {
		sql, err = s.Materialize(sql)
	}
	if err != nil {
		return err
	}
	found, err := s.Conn.Positions(s.Ctx, sql)
	for number, positions := range found.ByFile {
		name := files[number].Name
		if m.files[name] = true; s.Column == "" {
			m.found[name] = roaring64.Or(cmp.Or(m.found[name], roaring64.New()), positions)
		}
	}
	return err
}

// countRows counts those that a query of the main branch still gives.
func (s *survey) countRows(m *member) error {
	plan, err := m.Plan(s.Ctx, m.Current(), iceberg.Expr{})
	if err != nil {
		return err
	}
	plan.Files = slices.DeleteFunc(plan.Files, func(f *scan.File) bool { return m.found[f.Name] == nil })
	deleted, err := s.Scope.Deleted(s.Ctx, m.Store, plan)
	for i := 0; i < len(plan.Files) && err == nil; i++ {
		m.rows += int64(roaring64.AndNot(m.found[plan.Files[i].Name], deleted[plan.Files[i].Name]).GetCardinality())
	}
	return err
}

// withoutColumn returns the updates that drop the column, if the member still has it.
func (m *member) withoutColumn() ([]iceberg.Update, error) {
	for _, f := range m.Metadata.CurrentSchema().Fields {
		if slices.Contains(m.fields, f.ID) {
			edit := m.EditSchema()
			if err := edit.Drop([]string{f.Name}); err != nil {
				return nil, err
			}
			return edit.Updates()
		}
	}
	return nil, nil
}
