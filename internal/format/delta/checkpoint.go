package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// readCheckpoint reads one of any kind: a Parquet file, several, or one of either format that names sidecars.
func (l *log) readCheckpoint(ctx context.Context, parts []storage.Info) (*snapshot, error) {
	s, read := &snapshot{}, map[string]bool{}
	for parts = slices.Clone(parts); len(parts) > 0; parts = parts[1:] {
		readPart := l.readParquet
		if strings.HasSuffix(parts[0].Path, ".json") {
			readPart = l.readJSON
		}
		actions, err := readPart(ctx, parts[0])
		if err != nil {
			return nil, err
		}
		for _, a := range actions {
			if s.note(a); a.Add != nil {
				s.files = append(s.files, a.Add)
			} else if a.Sidecar != nil {
				name, err := unescape(path.Base(a.Sidecar.Path))
				sidecar, listed := l.sidecars[name]
				if !listed || read[name] {
					return nil, cmp.Or(err, failure.Corrupt.Errorf("the sidecar %s of its checkpoint is missing, or is named twice", name))
				}
				parts, read[name] = append(parts, sidecar), true
			}
		}
	}
	return s, nil
}

// readParquet has the query engine decode a file of actions. It leaves out those that remove files, which a checkpoint has applied.
func (l *log) readParquet(ctx context.Context, info storage.Info) (actions []action, err error) {
	local, remove, err := l.fetch(ctx, info)
	if err != nil {
		return nil, err
	}
	defer remove()
	schemas, err := l.Reader.Glance(ctx, l.Store, &scan.Plan{Files: []*scan.File{{Path: local}}})
	if err == nil {
		c := checkpoint{columns: schemas[0].Columns, partitions: map[string]map[string]string{}}
		err = l.Reader.EachRow(ctx, local, c.list(), c.condition(), func(row []any) error {
			a, err := c.action(row)
			actions = append(actions, a)
			return err
		})
	}
	if err != nil && ctx.Err() == nil {
		return nil, failure.Corrupt.Errorf("its checkpoint %s cannot be read: %s", path.Base(info.Path), strings.ReplaceAll(err.Error(), local, "it"))
	}
	return actions, ctx.Err()
}

func (l *log) fetch(ctx context.Context, info storage.Info) (local string, remove func(), err error) {
	if local, isLocal := storage.LocalPath(info.Path); isLocal {
		return local, func() {}, nil
	}
	data, err := l.Read(ctx, info)
	if err != nil {
		return "", nil, err
	}
	folder, remove, err := l.Cache.Scratch()
	if err != nil {
		return "", nil, err
	}
	local = filepath.Join(folder, "checkpoint.parquet")
	if err := os.WriteFile(local, data, 0o600); err != nil {
		remove()
		return "", nil, storage.DiskError("copy", info.Path, err)
	}
	return local, remove, nil
}

// checkpoint turns the rows of a Parquet file into actions. Writers leave out the columns that they do not know.
type checkpoint struct {
	columns    []*parquet.Column
	partitions map[string]map[string]string // by their JSON, so that files share them
}

// column spells one, or NULL if the file lacks it.
func (c checkpoint) column(names ...string) string {
	columns := c.columns
	for _, name := range names {
		i := slices.IndexFunc(columns, func(c *parquet.Column) bool { return c.Name == name })
		if i < 0 {
			return "NULL"
		}
		columns = columns[i].Children
	}
	return `"` + strings.Join(names, `"."`) + `"`
}

func (c checkpoint) condition() string {
	return c.column("add", "path") + " IS NOT NULL OR " + c.isOther()
}

func (c checkpoint) isOther() string {
	return strings.Join([]string{c.column("protocol", "minReaderVersion"), c.column("metaData", "schemaString"), c.column("sidecar", "path")}, " IS NOT NULL OR ") + " IS NOT NULL"
}

// list has the members of an add one by one, since there are so many of those, and any other action as JSON.
func (c checkpoint) list() string {
	asJSON := func(x string) string { return "CAST(to_json(" + x + ") AS VARCHAR)" }
	return strings.Join([]string{
		c.column("add", "path"), c.column("add", "size"), asJSON(c.column("add", "partitionValues")),
		"coalesce(" + c.column("add", "stats") + ", TRY(" + asJSON(c.column("add", "stats_parsed")) + "))",
		"CASE WHEN " + c.column("add", "deletionVector", "storageType") + " IS NOT NULL THEN " + asJSON(c.column("add", "deletionVector")) + " END",
		"CASE WHEN " + c.isOther() + " THEN " + asJSON("{'protocol': "+c.column("protocol")+", 'metaData': "+c.column("metaData")+", 'sidecar': "+c.column("sidecar")+"}") + " END",
	}, ", ")
}

func (c checkpoint) action(row []any) (a action, err error) {
	text := func(i int) string {
		value, _ := row[i].(string)
		return value
	}
	if row[5] != nil {
		err = json.Unmarshal([]byte(text(5)), &a)
	}
	if row[0] == nil || err != nil {
		return a, err
	}
	a.Add = &file{PartitionValues: c.partitions[text(2)], Stats: text(3)}
	a.Add.Size, _ = row[1].(int64)
	if a.Add.Path, err = unescape(text(0)); err == nil && a.Add.PartitionValues == nil && row[2] != nil {
		err = json.Unmarshal([]byte(text(2)), &a.Add.PartitionValues)
		c.partitions[text(2)] = a.Add.PartitionValues
	}
	if err == nil && row[4] != nil {
		err = json.Unmarshal([]byte(text(4)), &a.Add.DeletionVector)
	}
	return a, err
}
