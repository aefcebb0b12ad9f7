package duck

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// Adoption describes Parquet files that are to join a table where they lie.
type Adoption struct {
	scan.Layout
	DB    *DB
	Store storage.Store
	// Mapping is the table's, and grows by the names that the files use.
	Mapping iceberg.NameMapping
	// Folders converts the value in a Hive-style folder's name.
	Folders func(iceberg.Type, string) (any, error)
}

// Describe reads the files' footers, and refuses any file that the table could not read exactly.
func (a *Adoption) Describe(ctx context.Context, paths []string) (files []scan.Written, err error) {
	parts := make([]*part, len(paths))
	for i, path := range paths {
		parts[i] = &part{File: &scan.File{Path: path}, table: a.Table}
	}
	err = inParallel(ctx, parts, func(ctx context.Context, p *part) error { return p.readWholeFooter(ctx, a.Store) })
	for i := 0; i < len(parts) && err == nil; i++ {
		var file scan.Written
		if file, err = a.describe(ctx, parts[i]); err != nil {
			err = failure.Invalid.Errorf("%s cannot be added to table %s: %w", parts[i].Path, a.Table, err)
		} else if file.Rows > 0 {
			files = append(files, file)
		}
	}
	return files, err
}

func (a *Adoption) describe(ctx context.Context, p *part) (file scan.Written, err error) {
	schema := p.footer.Schema
	spelled, err := respell(a.Columns, schema.Columns, schema.HasIDs)
	if err = cmp.Or(err, p.footer.Undecodable); err != nil {
		return file, err
	}
	if !schema.HasIDs {
		if err := checkNotTaken(a.Mapping, spelled); err != nil {
			return file, err
		}
		a.Mapping = a.Mapping.Extend(a.Columns).Extend(spelled)
	}
	read := &projection{schema: schema, mapping: a.Mapping}
	for path := range iceberg.Walk(a.Columns) {
		if column := read.leaf(path); column != nil && column.Repeated {
			return file, fmt.Errorf("its column %s is a list in Parquet's two-level form, which Iceberg's Java library misreads; load it with INSERT instead", path[0].Name)
		}
	}
	file, folders := describeFile(p.Path, p.footer.size, p.footer.Footer, a.Columns, a.Mapping), scan.FolderValues(p.Path)
	p.Constants = map[int]any{}
	for _, key := range a.Partition {
		value, err := a.partitionValue(ctx, key, file, folders)
		if err != nil {
			return file, err
		}
		if file.Partition = append(file.Partition, value); key.Transform.Name == iceberg.Identity {
			p.Constants[key.Source.Leaf().ID] = value
		}
	}
	columns := &projection{schema: schema, mapping: a.Mapping, files: []*part{p}}
	for _, f := range a.Columns {
		if _, err := columns.column(f); err != nil {
			return file, err
		}
		value, isConstant := p.Constants[f.ID]
		if _, inFolder := folders[strings.ToLower(f.Name)]; inFolder && !isConstant && columns.leaf(iceberg.Path{f}) == nil {
			return file, fmt.Errorf("column %s is only in its folder's name, so the table must be PARTITIONED BY (%s)", f.Name, f.Name)
		} else if f.Required && isConstant && value == nil {
			return file, fmt.Errorf("the NOT NULL column %s is NULL in its folder's name", f.Name)
		}
	}
	for _, c := range file.Columns {
		if c.Nulls != 0 && !slices.ContainsFunc(c.Path, func(f iceberg.Field) bool { return !f.Required }) && !c.Path.Repeated() {
			return file, fmt.Errorf("the NOT NULL column %s holds NULLs, or the file does not say", c.Path)
		}
	}
	return file, nil
}

// respell returns the fields that the columns hold, under the columns' own names.
func respell(fields []iceberg.Field, columns []*parquet.Column, hasIDs bool) (spelled []iceberg.Field, err error) {
	for _, c := range columns {
		i := iceberg.IndexOfName(fields, c.Name)
		switch {
		case i < 0:
			return nil, fmt.Errorf("the table has no column %s; add it first", c.Name)
		case iceberg.FindID(spelled, fields[i].ID) != nil:
			return nil, fmt.Errorf("two of its columns are the table's %s; load it with INSERT instead", fields[i].Name)
		case hasIDs && c.ID != fields[i].ID:
			return nil, fmt.Errorf("its column %s has the field id %d, but the table's has %d; load it with INSERT instead", c.Name, c.ID, fields[i].ID)
		}
		f, err := respellInside(fields[i], c, hasIDs)
		if f.Name = c.Name; err != nil {
			return nil, err
		}
		spelled = append(spelled, f)
	}
	return spelled, nil
}

func respellInside(f iceberg.Field, c *parquet.Column, hasIDs bool) (_ iceberg.Field, err error) {
	switch {
	case f.Type.Kind == iceberg.Struct && c.Meaning == parquet.Struct:
		f.Type.Fields, err = respell(f.Type.Fields, c.Children, hasIDs)
	case f.Type.Nested() && len(f.Type.Fields) == len(c.Children):
		f.Type.Fields = slices.Clone(f.Type.Fields)
		for i := 0; i < len(c.Children) && err == nil; i++ {
			f.Type.Fields[i], err = respellInside(f.Type.Fields[i], c.Children[i], hasIDs)
		}
	case !f.Type.Nested() && loses(f.Type, c):
		err = fmt.Errorf("its column %s is stored as %s, which does not fit %s", c.Name, c.TypeName(), TypeSQL(f.Type))
	default:
		err = checkMeaning(f.Type, c)
	}
	return f, err
}

// loses reports whether a scan could fail on the column, or round it, though it would try to read it.
func loses(t iceberg.Type, c *parquet.Column) bool {
	switch t.Kind {
	case iceberg.Int:
		return c.Physical != parquet.Int32 || c.Meaning == parquet.Unsigned && c.Bits >= 32
	case iceberg.Long:
		return c.Meaning == parquet.Unsigned && c.Bits == 64
	case iceberg.Decimal:
		return c.Precision > t.Precision
	}
	return isTemporal(t) && (c.Meaning == parquet.Plain || c.TicksPerSecond > max(t.TicksPerSecond(), 1e6) && c.Physical != parquet.Int96)
}

// checkNotTaken refuses a name by which files that were added earlier hold another field.
func checkNotTaken(mapping iceberg.NameMapping, fields []iceberg.Field) error {
	for _, f := range fields {
		if mapped := mapping.Find(f.Name); mapped.Names != nil && (mapped.ID == nil || *mapped.ID != f.ID) {
			return fmt.Errorf("files added earlier use the name %s for another column; load it with INSERT instead", f.Name)
		}
		if err := checkNotTaken(mapping.Below(f.ID), f.Type.Fields); err != nil {
			return err
		}
	}
	return nil
}

// partitionValue finds the one partition of a file's rows, from its statistics, its values or its folders.
func (a *Adoption) partitionValue(ctx context.Context, key scan.Key, file scan.Written, folders map[string]*string) (any, error) {
	if key.Transform.Name == iceberg.Void || file.Rows == 0 {
		return nil, nil
	}
	source := key.Source.Leaf()
	i := slices.IndexFunc(file.Columns, func(c scan.ColumnStats) bool { return c.Path.Leaf().ID == source.ID })
	if i < 0 {
		text, inFolder := folders[strings.ToLower(key.Source.String())]
		if !inFolder || key.Transform.Name != iceberg.Identity {
			return nil, fmt.Errorf("it has no column %s to be partitioned by, nor a folder %s=…", key.Source, key.Source)
		} else if text == nil {
			return nil, nil
		}
		return a.Folders(source.Type, *text)
	}
	c := file.Columns[i]
	if c.Nulls == c.Values {
		return nil, nil
	}
	if c.Nulls == 0 && c.Lower != nil && !source.Type.Floating() && (key.Transform.Name != iceberg.Bucket || iceberg.Compare(c.Lower, c.Upper) == 0) {
		if lower, upper := key.Transform.Apply(source.Type, c.Lower), key.Transform.Apply(source.Type, c.Upper); iceberg.Compare(lower, upper) == 0 {
			return lower, nil
		}
	}
	whole := &scan.File{Path: file.Path, Name: file.Path, Size: file.Size, Rows: file.Rows}
	observed, err := a.DB.Observe(ctx, a.Store, &scan.Plan{Table: a.Table, Columns: key.Source[:1], Mapping: a.Mapping, Files: []*scan.File{whole}}, []scan.Key{key})
	if err != nil {
		return nil, err
	} else if c = observed[0]; c.Nulls == c.Values || c.Nulls == 0 && c.NaNs == 0 && !source.Type.Floating() && iceberg.Compare(c.Lower, c.Upper) == 0 {
		return c.Lower, nil
	}
	return nil, fmt.Errorf("its rows may lie in more than one partition by %s of %s; load it with INSERT instead", key.Transform, key.Source)
}
