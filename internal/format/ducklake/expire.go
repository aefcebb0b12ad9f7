package ducklake

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
)

// filePrefix starts the name of every file that eider or DuckDB writes for a DuckLake.
const filePrefix = "ducklake-"

// Owns implements format.Collector.
func (c *Catalog) Owns(file string) bool {
	name := path.Base(file)
	return strings.HasPrefix(name, filePrefix) && slices.Contains([]string{".parquet", ".puffin"}, path.Ext(name)) && table.Inside(file, c.dataPath)
}

// knownFile is a data or delete file of any table.
type knownFile struct {
	table.StoredFile
	id, end int64
}

// readKnown ends each file no later than its table, and each delete file no later than its data file, which not every writer does.
func (c *Catalog) readKnown(s *session) (files []knownFile) {
	folders, ends := map[int64]string{}, map[int64]int64{}
	for _, r := range s.query(`SELECT table_id, t.end_snapshot, t.path, t.path_is_relative, s.path, s.path_is_relative, s.schema_id
		FROM ducklake_table AS t LEFT JOIN ducklake_schema AS s ON s.schema_id = t.schema_id ORDER BY t.begin_snapshot`) {
		if ends[r.number(0)] = endOf(r, 1); r[6] != nil {
			folders[r.number(0)] = asFolder(resolve(r, 2, asFolder(resolve(r, 4, c.dataPath))))
		}
	}
	for _, r := range s.query(`SELECT data_file_id, table_id, path, path_is_relative, file_size_bytes, end_snapshot, end_snapshot, 0 FROM ducklake_data_file
		UNION ALL SELECT delete_file_id, d.table_id, d.path, d.path_is_relative, d.file_size_bytes, d.end_snapshot, f.end_snapshot, 1
		FROM ducklake_delete_file AS d LEFT JOIN ducklake_data_file AS f ON f.data_file_id = d.data_file_id`) {
		folder, placed := folders[r.number(1)]
		if !placed {
			s.fail(failure.Corrupt.Errorf("the file %s is of table %d, whose folder is not recorded", r.text(2), r.number(1)))
		}
		stored := table.StoredFile{Path: resolve(r, 2, folder), Role: table.Role(r.number(7)), Size: r.number(4)}
		files = append(files, knownFile{stored, r.number(0), min(endOf(r, 5), endOf(r, 6), ends[r.number(1)])})
	}
	return files
}

func (c *Catalog) readScheduled(s *session) (files []format.Scheduled) {
	for _, r := range s.query("SELECT path, path_is_relative, CAST(schedule_start AS VARCHAR) FROM ducklake_files_scheduled_for_deletion") {
		f := format.Scheduled{Path: resolve(r, 0, c.dataPath), Since: time.Now()}
		if micros, isTime := parseValue(instant, r.text(2)).(int64); isTime {
			f.Since = time.UnixMicro(micros)
		}
		files = append(files, f)
	}
	return files
}

// Files implements format.Collector.
func (c *Catalog) Files(ctx context.Context, from int64) (needed []string, scheduled []format.Scheduled, err error) {
	err = c.transact(ctx, false, func(s *session) {
		for _, f := range c.readKnown(s) {
			if f.end > from {
				needed = append(needed, f.Path)
			}
		}
		scheduled = c.readScheduled(s)
	})
	return needed, scheduled, err
}

// Unschedule implements format.Collector.
func (c *Catalog) Unschedule(ctx context.Context, paths []string) error {
	return c.transact(ctx, true, func(s *session) {
		for some := range slices.Chunk(paths, rowsPerStatement) {
			spellings := slices.Clone(some)
			for _, file := range some {
				spellings = append(spellings, strings.TrimPrefix(file, c.dataPath))
			}
			s.query("DELETE FROM ducklake_files_scheduled_for_deletion WHERE path IN %s", list(spellings))
		}
	})
}

// Expire implements format.Collector. A file that is not its own is forgotten and not scheduled, since DuckDB would delete it.
func (c *Catalog) Expire(ctx context.Context, before int64, dryRun bool) (released []table.StoredFile, err error) {
	err = c.transact(ctx, !dryRun, func(s *session) {
		if !dryRun {
			s.lockSnapshots()
		}
		s.needSnapshot(before)
		files, needed := c.readKnown(s), map[string]bool{}
		for _, f := range files {
			needed[f.Path] = needed[f.Path] || f.end > before
		}
		gone := map[table.Role][]int64{}
		var schedule [][]any
		for _, f := range slices.DeleteFunc(files, func(f knownFile) bool { return f.end > before }) {
			if gone[f.Role] = append(gone[f.Role], f.id); !needed[f.Path] && c.Owns(f.Path) {
				file, relative := relativeTo(c.dataPath, f.Path)
				released, schedule = append(released, f.StoredFile), append(schedule, []any{f.id, file, relative, timeText(time.Now())})
			}
		}
		if !dryRun {
			s.insert("files_scheduled_for_deletion", schedule...)
			s.deleteByID("data_file_id", gone[table.DataFile], "data_file", "file_column_stats", "file_variant_stats", "file_partition_value")
			s.deleteByID("delete_file_id", gone[table.PositionDeleteFile], "delete_file")
			s.forgetBefore(before)
		}
	})
	return released, err
}

func (s *session) deleteByID(column string, ids []int64, tables ...string) {
	for some := range slices.Chunk(ids, rowsPerStatement) {
		for _, name := range tables {
			s.query("DELETE FROM ducklake_%s WHERE %s IN %s", raw(name), raw(column), list(some))
		}
	}
}

// forgetBefore deletes the snapshots before one, and the records other than files that only they had.
// A table that stays keeps its old columns and partitionings, by which its older files and inlined rows are read.
func (s *session) forgetBefore(snapshot int64) {
	ended := raw(fmt.Sprint("end_snapshot <= ", snapshot))
	var dropped []int64
	for _, r := range s.query("SELECT table_id, count(*) - count(CASE WHEN %s THEN 1 END) FROM ducklake_table GROUP BY table_id", ended) {
		if r.number(1) == 0 {
			dropped = append(dropped, r.number(0))
		}
		s.forgetInlined(r.number(0), r.number(1) == 0, ended)
	}
	s.deleteByID("table_id", dropped, "table", "table_stats", "table_column_stats", "column", "column_tag", "partition_info", "partition_column",
		"sort_info", "sort_expression", "schema_versions", "inlined_data_tables", "column_mapping")
	s.query("DELETE FROM ducklake_snapshot WHERE snapshot_id < %s", snapshot)
	s.query("DELETE FROM ducklake_snapshot_changes WHERE snapshot_id < %s", snapshot)
	for _, name := range []raw{"schema", "view", "tag", "column_tag", "macro"} {
		s.query("DELETE FROM ducklake_%s WHERE %s", name, ended)
	}
	for _, child := range [][3]raw{{"macro_impl", "macro_id", "macro"}, {"macro_parameters", "macro_id", "macro"}, {"name_mapping", "mapping_id", "column_mapping"}} {
		s.query("DELETE FROM ducklake_%[1]s WHERE %[2]s NOT IN (SELECT %[2]s FROM ducklake_%[3]s)", child[0], child[1], child[2])
	}
}

func (s *session) forgetInlined(table int64, dropped bool, ended raw) {
	clean := func(name string, condition raw) {
		if dropped {
			s.query("DROP TABLE IF EXISTS %s", identifier(name))
		} else {
			s.query("DELETE FROM %s WHERE %s", identifier(name), condition)
		}
	}
	for _, r := range s.inlinedTables(table) {
		clean(r.text(0), ended)
	}
	if name := inlinedDeletesName(table); s.hasTable(name) {
		clean(name, "file_id NOT IN (SELECT data_file_id FROM ducklake_data_file)")
	}
}
