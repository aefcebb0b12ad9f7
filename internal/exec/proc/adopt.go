package proc

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/load"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
)

func registerTable(st *query.Statement, arguments query.Options) ([]any, error) {
	name := syntax.ParseName(arguments.Text("table"))
	p, exists, err := st.Locate(name.Qualifier(), st.Place)
	switch err = cmp.Or(err, lake.CheckName("table", name.Last())); {
	case err != nil:
		return nil, err
	case p.Lake == nil || !exists:
		return nil, failure.NotFound.Errorf("%s is in no schema of an Iceberg catalog", name)
	}
	tx, err := write.UpkeepIn(st, p.Lake)
	if err != nil {
		return nil, err
	}
	file := lake.Absolute(arguments.Text("metadata_file"))
	if storage.Redact(file) != file {
		return nil, failure.Invalid.Errorf("an address with a password or a query cannot be stored in the catalog")
	}
	t, err := table.Open(st.Ctx, st.Lakes.Store, st.Lakes.Cache, table.Locator{Path: file, Guess: st.GuessesVersions(), Lake: st.Lakes.TableIn})
	if err != nil {
		return nil, err
	}
	if t.Moved != nil {
		return nil, failure.Unsupported.Errorf("%s records the relative or former location %s, which no catalog can rely on; copy its rows with CREATE TABLE … AS", file, t.Metadata.Location)
	}
	row := []any{nil, nil, nil}
	if s := t.Current().Snapshot; s != nil {
		if _, err := t.Manifests(st.Ctx, s); err != nil {
			return nil, err
		}
		row = []any{s.ID, duck.NullIfNegative(s.Summary.Int("total-records", -1)), duck.NullIfNegative(s.Summary.Int("total-data-files", -1))}
	}
	return row, tx.Register(st.Ctx, catalog.Ident{Namespace: p.Namespace, Name: name.Last()}, t)
}

func addFiles(st *query.Statement, arguments query.Options) ([]any, error) {
	r := argumentReader{Options: arguments}
	checksDuplicates := r.flag("check_duplicate_files", true)
	if r.err != nil {
		return nil, r.err
	}
	t, err := targetNamed(st, arguments.Text("table"))
	if err != nil {
		return nil, err
	}
	paths, err := filesToAdd(st, arguments)
	if err != nil {
		return nil, err
	}
	if err := checkNotOthers(st, t, paths); err != nil {
		return nil, err
	}
	var change table.Change
	if checksDuplicates {
		if change.Read, err = checkNotAdded(st, t, paths); err != nil {
			return nil, err
		}
	}
	adoption := duck.Adoption{DB: st.DB, Store: t.Store, Folders: func(t iceberg.Type, text string) (any, error) { return folderValues(st, t, text) }}
	if adoption.Layout, err = t.Layout(); err != nil {
		return nil, err
	}
	if adoption.Mapping, err = t.Metadata.NameMapping(); err != nil {
		return nil, err
	}
	if change.Adopted, err = adoption.Describe(st.Ctx, paths); err != nil {
		return nil, err
	}
	mapping, err := json.Marshal(adoption.Mapping)
	if err == nil && adoption.Mapping != nil {
		err = t.Upkeep.Alter(st.Ctx, t.Object.Ident, iceberg.SetProperties{Properties: iceberg.Properties{iceberg.NameMappingProperty: string(mapping)}})
	}
	if err != nil {
		return nil, err
	}
	partitions := map[string]bool{}
	for _, f := range change.Adopted {
		partitions[f.Partition.Key(0)] = true
	}
	return []any{len(change.Adopted), len(partitions)}, write.Stage(st, t, change)
}

// filesToAdd lists what a pattern matches, or a folder holds.
func filesToAdd(st *query.Statement, arguments query.Options) ([]string, error) {
	source := arguments.Text("source_table")
	if quoted, isSparks := strings.CutPrefix(source, "`parquet`."); isSparks {
		source = strings.Trim(quoted, "`")
	}
	var filter iceberg.Properties
	if arguments.Has("partition_filter") && json.Unmarshal([]byte(arguments.Text("partition_filter")), &filter) != nil {
		return nil, failure.Invalid.Errorf("partition_filter is given as {'column': 'value'}")
	}
	pattern := lake.Absolute(source)
	root, _ := storage.SplitPattern(pattern)
	paths, err := load.GlobAll(st, pattern)
	if len(paths) == 0 && (err == nil || failure.Is(err, failure.NotFound)) {
		paths, err = load.GlobAll(st, storage.Join(pattern, "**"))
	}
	paths = slices.DeleteFunc(paths, func(file string) bool {
		values := scan.FolderValues(file)
		for key, wanted := range filter {
			if value := values[strings.ToLower(key)]; value == nil || *value != wanted {
				return true
			}
		}
		return slices.ContainsFunc(strings.Split(strings.TrimPrefix(file, root), "/"), func(step string) bool {
			return scan.IsHidden(step) && step != path.Base(pattern)
		})
	})
	if len(paths) == 0 && err == nil {
		err = failure.NotFound.Errorf("no file matches %s", storage.Redact(source))
	}
	return paths, err
}

// folderValues converts the text of a Hive-style folder to a column's type, as a cast would.
func folderValues(st *query.Statement, t iceberg.Type, text string) (any, error) {
	if misfit := (textfile.Spelling{}).Exact(t, text); misfit != nil {
		return nil, failure.Invalid.Errorf("'%s' is not exactly a value of type %s", text, duck.TypeSQL(t))
	}
	if v, err := iceberg.ParseValue(t, text); err == nil && t.Kind != iceberg.Binary && t.Kind != iceberg.Fixed {
		return v, nil
	}
	rows, err := st.DB.Table(st.Ctx, "SELECT CAST("+duck.ToWire(t, duck.Cast(syntax.Quote(text), t))+" AS VARCHAR)")
	if err != nil || rows[0][0] == nil {
		return nil, failure.Invalid.Errorf("'%s' is not a value of type %s", text, duck.TypeSQL(t))
	}
	return duck.ParseWire(t, rows[0][0].(string))
}

// checkNotAdded returns the scan on which its answer rests.
func checkNotAdded(st *query.Statement, t *write.Target, paths []string) ([]*scan.Plan, error) {
	plan, err := t.Plan(st.Ctx, t.Version(), iceberg.Expr{})
	if err != nil {
		return nil, err
	}
	has := map[string]bool{}
	for _, f := range plan.Files {
		has[t.Store.Identity(f.Path)] = true
	}
	for _, file := range paths {
		if has[t.Store.Identity(file)] {
			return nil, failure.Exists.Errorf("table %s already has the file %s", t.Name, file)
		}
	}
	return []*scan.Plan{plan}, nil
}

// checkNotOthers refuses files that the upkeep of another catalog or format may delete, which would not know of this table.
func checkNotOthers(st *query.Statement, t *write.Target, paths []string) error {
	seen, allowed := map[string]string{}, map[string]bool{"": true}
	for _, file := range paths {
		folder, name := path.Split(lake.Absolute(file))
		holder, err := catalog.TableAround(st.Ctx, t.Store, folder, seen)
		if err == nil && !allowed[holder] {
			allowed[holder], err = st.Lakes.Keeper(t.Object.Lake, st.Signature()).Spares(st.Ctx, t.Object.Ident, t.Table, holder)
		}
		if err != nil {
			return err
		}
		if !allowed[holder] || strings.HasPrefix(name, "ducklake-") && holder == "" {
			return failure.Denied.Errorf("%s cannot be added to table %s: it lies in the folder of a table that this catalog does not own, whose upkeep may delete it; "+
				"copy the rows with INSERT, or copy the files elsewhere first", file, t.Name)
		}
	}
	return nil
}
