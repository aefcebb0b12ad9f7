package ducklake

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
)

// ledger is all that the catalog records of a table's rows, up to the snapshot in which the table was read.
type ledger struct {
	*Table
	snapshots []*Snapshot // of the whole catalog
	created   int64
	all       []*dataFile // each with every delete file that it has had
	marks     []mark
	batches   []batch
}

// mark is a deleted position that the catalog holds in the place of a delete file.
type mark struct{ file, position, begin int64 }

// batch is the inlined rows that came with one snapshot, and went with one.
type batch struct {
	table                       string
	columnsAt, begin, end, rows int64
}

// withLedger runs use in the SQL transaction that has read the ledger.
func (t *Table) withLedger(ctx context.Context, use func(*session, *ledger)) error {
	return t.catalog.transact(ctx, false, func(s *session) {
		if l := t.readLedger(s); s.err == nil {
			use(s, l)
		}
	})
}

func (t *Table) readLedger(s *session) *ledger {
	last := s.needSnapshot(t.snapshot.ID).ID
	l := &ledger{Table: t, snapshots: s.snapshots("snapshot_id <= %s", last)}
	for _, r := range s.query("SELECT min(begin_snapshot) FROM ducklake_table WHERE table_id = %s", t.ID) {
		l.created = endOf(r, 0)
	}
	whole := *t
	whole.files = nil
	whole.readFilesWhere(s, raw(fmt.Sprint("begin_snapshot <= ", last)))
	l.all = whole.files
	live := t.storedFiles()
	for _, f := range l.all {
		if f.name, f.inlinedDeletes = fmt.Sprint(f.path, "#", f.id), nil; live[f.id] != nil {
			f.name = live[f.id].name
		}
		for i := range f.deletes {
			d := &f.deletes[i]
			if d.end = min(d.end, f.end); d.partialMax == 0 && !d.isVector { // DuckDB's flush of inlined rows leaves that out.
				d.partialMax = l.writtenIn(d.id) - 1
			}
		}
	}
	if name := inlinedDeletesName(t.ID); s.hasTable(name) {
		for _, r := range s.query("SELECT file_id, row_id, begin_snapshot FROM %s WHERE begin_snapshot <= %s ORDER BY 1, 3", identifier(name), last) {
			l.marks = append(l.marks, mark{r.number(0), r.number(1), r.number(2)})
		}
	}
	for _, table := range s.inlinedTables(t.ID) {
		for _, r := range s.query("SELECT begin_snapshot, end_snapshot, count(*) FROM %s WHERE begin_snapshot <= %s GROUP BY 1, 2 ORDER BY 1, 2", identifier(table.text(0)), last) {
			l.batches = append(l.batches, batch{table.text(0), *cmp.Or(nullable(table, 1, row.number), new(r.number(0))), r.number(0), endOf(r, 1), r.number(2)})
		}
	}
	return l
}

// index is the place of the first kept snapshot from an id on, since what an expired one changed shows in the next. It may be past the last.
func (l *ledger) index(id int64) int {
	i, _ := slices.BinarySearchFunc(l.snapshots, id, func(s *Snapshot, id int64) int { return cmp.Compare(s.ID, id) })
	return i
}

// shownIn is the id of that snapshot.
func (l *ledger) shownIn(id int64) int64 {
	if i := l.index(id); i < len(l.snapshots) {
		return l.snapshots[i].ID
	}
	return never
}

// writtenIn is the first kept snapshot that a file's id had been given out by. The file may be recorded for earlier ones.
func (l *ledger) writtenIn(file int64) int64 {
	i, _ := slices.BinarySearchFunc(l.snapshots, file+1, func(s *Snapshot, next int64) int { return cmp.Compare(s.nextFileID, next) })
	if i == len(l.snapshots) {
		return l.snapshot.ID + 1
	}
	return l.snapshots[i].ID
}

// followsGap reports whether a snapshot also shows what expired ones did to the table.
func (l *ledger) followsGap(i int) bool {
	id := l.snapshots[i].ID
	return id > l.created && (i == 0 || l.snapshots[i-1].ID != id-1)
}

func (l *ledger) marksOf(f *dataFile) []mark {
	from := func(file int64) int {
		i, _ := slices.BinarySearchFunc(l.marks, file, func(m mark, file int64) int { return cmp.Compare(m.file, file) })
		return i
	}
	return l.marks[from(f.id):from(f.id+1)]
}

// record is a format.Listed with what it was made from.
type record struct {
	format.Listed
	file  *dataFile // the data file that it is or deletes from; nil for inlined rows
	batch *batch
}

// records leaves out what no kept snapshot has.
func (l *ledger) records() (records []record) {
	add := func(r record, begin, end, until int64) {
		if r.Added, r.Removed = l.shownIn(begin), l.shownIn(end); until > begin && l.shownIn(until) > r.Added {
			r.Until = until
		}
		if r.Added < r.Removed {
			records = append(records, r)
		}
	}
	for _, f := range l.all {
		data := manifest.File{Content: manifest.Data, Path: f.path, Format: manifest.Parquet, Rows: f.rows, Size: f.size}
		if spec, tuple := l.partitionOf(f); spec != nil {
			data.SpecID, data.Partition = spec.ID, tuple
		}
		add(record{Listed: format.Listed{File: data, Register: "ducklake_data_file"}, file: f}, f.begin, f.end, f.partialMax)
		deletes := manifest.File{Content: manifest.PositionDeletes, SpecID: data.SpecID, Partition: data.Partition, ReferencedFile: f.path}
		for _, d := range f.deletes {
			stored := deletes
			if stored.Path, stored.Format, stored.Rows, stored.Size = d.path, manifest.Parquet, d.rows, d.size; d.isVector {
				stored.Format, stored.ContentSize = manifest.Puffin, d.size
			}
			add(record{Listed: format.Listed{File: stored, Register: "ducklake_delete_file"}, file: f}, d.begin, d.end, d.partialMax)
		}
		marks := l.marksOf(f)
		for i, m := range marks {
			if deletes.Rows++; i+1 == len(marks) || marks[i+1].begin != m.begin {
				add(record{Listed: format.Listed{File: deletes, Register: inlinedDeletesName(l.ID), Inlined: true}, file: f}, m.begin, f.end, 0)
				deletes.Rows = 0
			}
		}
	}
	for i, b := range l.batches {
		add(record{Listed: format.Listed{File: manifest.File{Rows: b.rows}, Register: b.table, Inlined: true}, batch: &l.batches[i]}, b.begin, b.end, 0)
	}
	return records
}

// touches lists the places of the snapshots that may have changed which of a record's rows or deletes the table has.
func (l *ledger) touches(r *record) (places []int) {
	for i := l.index(r.Added); i <= l.index(max(r.Added, r.Until)) && i < len(l.snapshots); i++ {
		places = append(places, i)
	}
	if r.Removed != never {
		places = append(places, l.index(r.Removed))
	}
	return places
}

// redefined has the places of the snapshots that made the table, or changed its columns.
func (l *ledger) redefined() map[int]bool {
	places := map[int]bool{l.index(l.created): true}
	for _, c := range l.columns {
		places[l.index(c.begin)], places[l.index(c.end)] = true, true
	}
	return places
}

// Listed implements format.Ledger.
func (t *formatTable) Listed(ctx context.Context) (listed []format.Listed, err error) {
	err = t.stored.withLedger(ctx, func(_ *session, l *ledger) {
		for _, r := range l.records() {
			listed = append(listed, r.Listed)
		}
	})
	return listed, err
}
