// Package hive reads a folder of Parquet files as a table, with a column for each key=value among the folders below it. Such a table has no history.
package hive

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// Format is that of Hive's tables.
var Format = foreign.Format{Name: "Hive", Word: "hive", Unlogged: true, Open: open}

type folder struct {
	foreign.Source
	files []storage.Info
	keys  []string // as the folders spell them
}

// otherTables holds the signs of a folder whose files are not all rows of its table.
var otherTables = map[string]string{
	"_delta_log/": "a Delta Lake table; use delta_to_iceberg", ".hoodie/": "a Hudi table; use hudi_to_iceberg", ".metadata.json": "an Iceberg table; use register_table",
	"_spark_metadata/": "the output of a Spark stream, whose log says which files count; load it with Spark",
}

func open(ctx context.Context, s foreign.Source) (foreign.Log, error) {
	f, root := &folder{Source: s}, storage.WithSlash(s.Folder)
	for file, err := range s.Store.List(ctx, root) {
		if err != nil {
			return nil, err
		}
		name := strings.TrimPrefix(file.Path, root)
		for sign, what := range otherTables {
			if strings.Contains(name, sign) {
				return nil, failure.Invalid.Errorf("its file %s is part of %s", name, what)
			}
		}
		if file.Size > 0 && !slices.ContainsFunc(strings.Split(name, "/"), scan.IsHidden) {
			f.files = append(f.files, file)
		}
	}
	if err := storage.RefuseLinkedFolders(ctx, s.Store, root, "**", nil); err != nil {
		return nil, err
	} else if f.files == nil {
		return nil, failure.NotFound.Errorf("the folder does not exist, or has no files")
	}
	if around, err := catalog.TableAround(ctx, s.Store, s.Folder, nil); err != nil {
		return nil, err
	} else if around != "" {
		return nil, failure.Invalid.Errorf("it lies inside the table at %s, which alone knows which files count", around)
	}
	f.keys = keysOf(f.relative(f.files[0]))
	for _, file := range f.files {
		if !slices.EqualFunc(keysOf(f.relative(file)), f.keys, strings.EqualFold) {
			return nil, failure.Invalid.Errorf("its files %s and %s are not partitioned by the same columns", f.relative(f.files[0]), f.relative(file))
		}
	}
	return f, nil
}

func (f *folder) relative(file storage.Info) string {
	return strings.TrimPrefix(file.Path, storage.WithSlash(f.Folder))
}

func keysOf(file string) (keys []string) {
	for step := range strings.SplitSeq(path.Dir(file), "/") {
		if key, _, isPair := strings.Cut(step, "="); isPair {
			keys = append(keys, key)
		}
	}
	return keys
}

// History implements foreign.Log.
func (*folder) History(context.Context) ([]*iceberg.Snapshot, error) { return nil, nil }

// CommitAt implements foreign.Log.
func (*folder) CommitAt(context.Context, time.Time) (int64, error) {
	return 0, failure.Unsupported.Errorf("it has no history")
}

// State implements foreign.Log.
func (f *folder) State(ctx context.Context, _ int64, ids *foreign.Numbering) (*foreign.State, error) {
	state, files := &foreign.State{UUID: f.UUID(), Files: int64(len(f.files))}, make([]*scan.File, len(f.files))
	for i, file := range f.files {
		files[i], state.Bytes = &scan.File{Path: file.Path, Size: file.Size, Version: file.ETag, Origin: file, Constants: map[int]any{}}, state.Bytes+file.Size
	}
	schemas, err := f.Reader.Glance(ctx, f.Store, &scan.Plan{Files: files})
	if err != nil {
		return nil, err
	}
	var columns []iceberg.Field
	for i, schema := range schemas {
		if i > 0 && schema.Signature == schemas[i-1].Signature {
			continue
		} else if columns, err = including(columns, schema.Columns); err != nil {
			return nil, fmt.Errorf("file %s: %w", f.relative(f.files[i]), err)
		}
	}
	places, texts := make([]int, len(f.keys)), f.folderValues()
	for i, key := range f.keys {
		if plain, err := url.PathUnescape(key); err == nil {
			key = plain
		}
		if places[i] = iceberg.IndexOfName(columns, key); places[i] < 0 {
			places[i], columns = len(columns), append(columns, iceberg.Field{Name: key, Type: typeOfTexts(texts[i])})
		}
	}
	state.Columns = ids.Assign(columns)
	for i, place := range places {
		column := state.Columns[place]
		state.PartitionBy = append(state.PartitionBy, column.ID)
		for n, text := range texts[i] {
			if text == nil {
				files[n].Constants[column.ID] = nil
			} else if files[n].Constants[column.ID], err = iceberg.ParseValue(column.Type, *text); err != nil {
				return nil, failure.Invalid.Errorf("the folder of file %s gives no value for column %s: %w", f.relative(f.files[n]), column.Name, err)
			}
		}
	}
	mapping := iceberg.NameMapping{}.Extend(state.Columns)
	state.Find = func(_ context.Context, filter iceberg.Expr, _ ...int) (kept []*scan.File, err error) {
		for _, file := range files {
			if own := *file; own.Rows > 0 && foreign.MayMatch(filter, own.Constants) {
				own.Mapping, kept = &mapping, append(kept, &own)
			}
		}
		return kept, nil
	}
	return state, nil
}

// folderValues has, for each key, each file's value.
func (f *folder) folderValues() [][]*string {
	texts := make([][]*string, len(f.keys))
	for _, file := range f.files {
		values := scan.FolderValues(f.relative(file))
		for i, key := range f.keys {
			texts[i] = append(texts[i], values[strings.ToLower(key)])
		}
	}
	return texts
}

// typeOfTexts is a type that gives each of them back as it is spelled, so that 007 stays text.
func typeOfTexts(texts []*string) iceberg.Type {
	texts = slices.DeleteFunc(slices.Clone(texts), func(text *string) bool { return text == nil })
	for _, t := range []iceberg.Type{{Kind: iceberg.Long}, {Kind: iceberg.Date}} {
		if len(texts) > 0 && !slices.ContainsFunc(texts, func(text *string) bool {
			value, err := iceberg.ParseValue(t, *text)
			return err != nil || iceberg.FormatValue(t, value) != *text
		}) {
			return t
		}
	}
	return iceberg.Type{Kind: iceberg.String}
}
