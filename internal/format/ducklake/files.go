package ducklake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// storedFile is what data files and delete files have in common.
type storedFile struct {
	id                     int64 // unless it is new
	isNew                  bool
	path                   string
	rows, size, footerSize int64
	end                    int64 // the first snapshot that lacks it
}

// dataFile is a live file of a table. It never changes: a transaction replaces it with a copy.
type dataFile struct {
	storedFile
	name       string // its path, unless the table has that more than once
	begin      int64
	partialMax int64 // the last snapshot that has rows in it, if it has those of several
	firstRowID *int64
	mapping    *nameMapping

	spec      int             // in the table's Metadata
	partition map[int]*string // by the index of the spec's field

	deletes        []deleteFile
	inlinedDeletes *roaring64.Bitmap
	thinned        bool // the transaction has replaced its deletes
	newer          bool // its delete file was written after the snapshot that was read, and may hold later deletes

	stats map[int]columnStats // of a new file
}

type deleteFile struct {
	storedFile
	isVector   bool
	begin      int64
	partialMax int64 // the last snapshot that has deletes in it, if it has those of several
}

func inlinedDeletesName(table int64) string { return fmt.Sprint("ducklake_inlined_delete_", table) }

const fileColumns = "path, path_is_relative, file_size_bytes, footer_size, encryption_key"

// readFile reads an id, a count of rows, a format and fileColumns.
func (t *Table) readFile(s *session, r row, formats ...string) storedFile {
	f := storedFile{id: r.number(0), rows: r.number(1), path: resolve(r, 3, t.folder), size: r.number(5), footerSize: r.number(6)}
	if r.text(7) != "" {
		s.fail(failure.Unsupported.Errorf("the file %s is encrypted, which is not supported", f.path))
	} else if r[2] != nil && !slices.Contains(formats, strings.ToLower(r.text(2))) {
		s.fail(failure.Unsupported.Errorf("the file %s has the format %s, which is not supported", f.path, r.text(2)))
	} else if r[1] == nil || f.rows < 0 {
		s.fail(failure.Corrupt.Errorf("the file %s has no count of rows", f.path))
	}
	return f
}

func (t *Table) readFiles(s *session) { t.readFilesWhere(s, visible(t.snapshot.ID)) }

// readFilesWhere reads the data and delete files whose snapshots meet a condition.
func (t *Table) readFilesWhere(s *session, lifetime raw) {
	byID, names, specs := map[int64]*dataFile{}, map[string]bool{}, map[int64]int{}
	for spec, id := range t.partitionIDs {
		specs[id] = spec
	}
	var mappings map[int64]*nameMapping
	for _, r := range s.query("SELECT data_file_id, record_count, file_format, "+fileColumns+`, begin_snapshot, partial_max, row_id_start, partition_id, mapping_id, end_snapshot
		FROM ducklake_data_file WHERE table_id = %s AND %s ORDER BY file_order NULLS LAST, data_file_id`, t.ID, lifetime) {
		f := &dataFile{storedFile: t.readFile(s, r, "parquet"), begin: r.number(8), partialMax: r.number(9), firstRowID: nullable(r, 10, row.number)}
		if f.name, f.end = f.path, endOf(r, 13); names[f.name] {
			f.name = fmt.Sprint(f.path, "#", f.id)
		}
		if r[11] != nil {
			f.spec, f.partition = specs[r.number(11)], map[int]*string{}
		}
		if r[12] != nil {
			if mappings == nil {
				mappings = t.readMappings(s)
			}
			if f.mapping = mappings[r.number(12)]; f.mapping == nil {
				s.fail(failure.Corrupt.Errorf("the file %s has name mapping %d, which does not exist", f.path, r.number(12)))
			}
		}
		t.files, byID[f.id], names[f.name] = append(t.files, f), f, true
	}
	if len(t.files) == 0 {
		return
	}
	slices.SortStableFunc(t.files, func(a, b *dataFile) int { return int(a.begin - b.begin) })
	t.readDeletes(s, byID, lifetime)
	if len(specs) == 0 {
		return
	}
	for _, r := range s.query("SELECT data_file_id, partition_key_index, partition_value FROM ducklake_file_partition_value WHERE table_id = %s", t.ID) {
		if f := byID[r.number(0)]; f != nil && f.partition != nil {
			f.partition[int(r.number(1))] = nullable(r, 2, row.text)
		}
	}
}

func (t *Table) readDeletes(s *session, byID map[int64]*dataFile, lifetime raw) {
	for _, r := range s.query("SELECT delete_file_id, delete_count, format, "+fileColumns+", data_file_id, partial_max, begin_snapshot, end_snapshot FROM ducklake_delete_file WHERE table_id = %s AND %s ORDER BY 1",
		t.ID, lifetime) {
		if f := byID[r.number(8)]; f != nil {
			d := deleteFile{t.readFile(s, r, "parquet", "puffin"), strings.EqualFold(r.text(2), "puffin"), r.number(10), r.number(9)}
			d.end, f.newer = endOf(r, 11), f.newer || d.id >= t.snapshot.nextFileID
			f.deletes = append(f.deletes, d)
		}
	}
	name := inlinedDeletesName(t.ID)
	if !s.hasTable(name) {
		return
	}
	for _, r := range s.query("SELECT file_id, row_id FROM %s WHERE begin_snapshot <= %s", identifier(name), t.snapshot.ID) {
		if f := byID[r.number(0)]; f != nil {
			if f.inlinedDeletes == nil {
				f.inlinedDeletes = roaring64.New()
			}
			f.inlinedDeletes.Add(uint64(r.number(1)))
		}
	}
}

// tuple returns a file's partition values, or false if any is missing or cannot be read.
func (t *Table) tuple(f *dataFile) (iceberg.Tuple, bool) {
	fields := t.Metadata.PartitionType(t.Metadata.Spec(f.spec))
	tuple := make(iceberg.Tuple, len(fields))
	for i, field := range fields {
		text, recorded := f.partition[i]
		if recorded && text == nil {
			continue
		}
		// Some writers record what the folder is called, where NULL and these words are one.
		if !recorded || *text == "NULL" || *text == "__HIVE_DEFAULT_PARTITION__" {
			return nil, false
		}
		if tuple[i] = parseValue(field.Type, *text); tuple[i] == nil {
			return nil, false
		}
	}
	return tuple, true
}

// writeFiles ends the files and deletes that are gone, and adds the new ones.
func (c *tableCommit) writeFiles(partitionID *int64) {
	var thinned []int64
	var added []*dataFile
	var deletes [][]any
	addDeletes := func(f *dataFile, id int64) {
		for _, d := range f.deletes {
			path, relative := relativeTo(c.folder, d.path)
			deletes = append(deletes, []any{c.newFileID(), c.id, c.next.ID, nil, id, path, relative, "parquet", d.rows, d.size, d.footerSize, nil, nil})
		}
	}
	for _, f := range c.current.files {
		if f.isNew {
			added = append(added, f)
		} else if f.thinned {
			thinned = append(thinned, f.id)
			addDeletes(f, f.id)
		}
	}
	dropped := c.droppedFiles()
	for ids := range slices.Chunk(dropped, rowsPerStatement) {
		c.end("data_file", "data_file_id IN %s", list(ids))
	}
	for ids := range slices.Chunk(append(thinned, dropped...), rowsPerStatement) {
		c.end("delete_file", "data_file_id IN %s", list(ids))
	}
	for i, id := range c.addFiles(added, partitionID) {
		addDeletes(added[i], id)
	}
	c.insert("delete_file", deletes...)
}

// addFiles returns the files' ids.
func (c *tableCommit) addFiles(added []*dataFile, partitionID *int64) (ids []int64) {
	if len(added) == 0 {
		return nil
	}
	var files, values, stats [][]any
	rowID, m := c.updateStats(added), c.current.Metadata
	for _, f := range added {
		id, partition := c.newFileID(), partitionID
		if !samePartitioning(m.Spec(f.spec), m.DefaultSpec()) { // It was written before the transaction changed the partitioning.
			partition = nil
		}
		for i := 0; i < len(f.partition) && partition != nil; i++ {
			values = append(values, []any{id, c.id, i, f.partition[i]})
		}
		path, relative := relativeTo(c.folder, f.path)
		files = append(files, []any{id, c.id, c.next.ID, nil, id, path, relative, "parquet", f.rows, f.size, f.footerSize, rowID, partition, nil, c.writeMapping(f.mapping), nil})
		ids, stats, rowID = append(ids, id), append(stats, f.statsRows(id, c.id)...), rowID+f.rows
	}
	c.insert("data_file", files...)
	c.insert("file_column_stats", stats...)
	c.insert("file_partition_value", values...)
	return ids
}

// droppedFiles lists the stored files that the transaction has taken out of the table.
func (e *entry) droppedFiles() (ids []int64) {
	kept := e.current.storedFiles()
	for _, f := range e.base.files {
		if kept[f.id] == nil {
			ids = append(ids, f.id)
		}
	}
	return ids
}

func (t *Table) storedFiles() map[int64]*dataFile {
	byID := make(map[int64]*dataFile, len(t.files))
	for _, f := range t.files {
		if !f.isNew {
			byID[f.id] = f
		}
	}
	return byID
}
