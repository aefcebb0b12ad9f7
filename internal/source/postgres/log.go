package postgres

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/jackc/pglogrepl"

	"github.com/eider-lake/eider/internal/failure"
)

// Log holds one table's changes in a file, since a transaction may be larger than memory. A nil one ignores them.
//
// Each entry has, as texts: its number; a generation; Deleted, or a letter for each column, which is Unchanged where it has no value;
// a key; and the columns. All entries of one row have the same generation and key, even if its own key changes.
// In generation 0, that is the key under which the row was known before the log began.
type Log struct {
	Entries int64
	// Truncated says that no earlier row is left, and Removes that some entry is more than an insert.
	Truncated, Removes bool
	// Incomplete has the columns that some entry left Unchanged, as PostgreSQL does with large values.
	Incomplete map[int]bool

	respeller
	table  *Table
	keys   []int
	least  int // how many columns every change must have; those after them were added since, with no value
	folder string
	file   *os.File
	out    *bufio.Writer
	moved  map[string]lineage // by the present key, for the rows whose keys have changed and the keys that they left
}

// The letters of an entry.
const (
	Deleted   = "d"
	Unchanged = "u"
)

// LogHead is how many texts an entry has before its key.
const LogHead = 3

type lineage struct {
	generation int64
	key        [][]byte
}

type verb int

const (
	inserted verb = iota
	updated
	deleted
)

// NewLog starts one in a folder. A change that lacks one of the first so many columns is ErrReshaped.
func NewLog(t *Table, least int, folder string) *Log {
	l := &Log{Incomplete: map[int]bool{}, table: t, least: least, folder: folder, moved: map[string]lineage{}}
	for i, c := range t.Columns {
		if c.IsKey {
			l.keys = append(l.keys, i)
		}
	}
	return l
}

// Keys are the indexes of the key's columns.
func (l *Log) Keys() []int { return l.keys }

// Close removes the file.
func (l *Log) Close() {
	if l.file != nil {
		_ = l.file.Close() // Nothing in it is needed.
		_ = os.Remove(l.file.Name())
	}
}

func (l *Log) truncate() {
	if l != nil {
		l.Close()
		*l = *NewLog(l.table, l.least, l.folder)
		l.Truncated = true
	}
}

// Misfit is the error for a change that has other columns than its table.
type Misfit struct{ Name }

func (Misfit) Error() string { return ErrReshaped.Error() }
func (Misfit) Unwrap() error { return ErrReshaped }

func (l *Log) add(relation *pglogrepl.RelationMessage, did verb, before, after *pglogrepl.TupleData) error {
	if l == nil {
		return nil
	}
	width := min(len(relation.Columns), len(l.table.Columns))
	for i, c := range l.table.Columns {
		if i < width && (relation.Columns[i].Name != c.Name || c.IsKey && relation.Columns[i].Flags == 0) || i >= width && i < l.least {
			return Misfit{l.table.Name}
		}
	}
	letters, values := []byte(Deleted), make([][]byte, len(l.table.Columns))
	if did != deleted {
		letters = bytes.Repeat([]byte("-"), len(values))
	}
	for i := 0; i < width && did != deleted; i++ {
		cell := after.Columns[i]
		if cell.DataType == pglogrepl.TupleDataTypeToast && l.table.Columns[i].IsKey && before != nil {
			cell = before.Columns[i]
		}
		var err error
		if cell.DataType == pglogrepl.TupleDataTypeToast {
			letters[i], l.Incomplete[i] = Unchanged[0], true
		} else if values[i], err = l.valueOf(i, cell); err != nil {
			return err
		}
	}
	row, err := l.follow(before, values, did)
	if err != nil {
		return err
	}
	l.Entries, l.Removes = l.Entries+1, l.Removes || did != inserted
	return l.write(slices.Concat([][]byte{strconv.AppendInt(nil, l.Entries, 10), strconv.AppendInt(nil, row.generation, 10), letters}, row.key, values))
}

func (l *Log) valueOf(column int, cell *pglogrepl.TupleDataColumn) ([]byte, error) {
	if cell.DataType != pglogrepl.TupleDataTypeText {
		return nil, nil
	}
	text, err := l.respell(&l.table.Columns[column], append([]byte{}, cell.Data...))
	if err != nil {
		return nil, BadValue{fmt.Errorf("table %s: %w", l.table.Name, err)}
	}
	return text, nil
}

// BadValue is a logged value that the lake cannot hold. It stays in the log when its row is mended.
type BadValue struct{ Cause error }

func (b BadValue) Error() string { return b.Cause.Error() }
func (b BadValue) Unwrap() error { return b.Cause }

// follow finds the row that a change is to, and notes a new key.
func (l *Log) follow(before *pglogrepl.TupleData, values [][]byte, did verb) (row lineage, err error) {
	old, now := make([][]byte, len(l.keys)), make([][]byte, len(l.keys))
	for i, column := range l.keys {
		if old[i], now[i] = values[column], values[column]; before != nil {
			if old[i], err = l.valueOf(column, before.Columns[column]); err != nil {
				return row, err
			}
		}
	}
	from, to := string(bytes.Join(old, []byte{0})), string(bytes.Join(now, []byte{0})) // No text has a NUL.
	row, known := l.moved[from]
	if !known {
		row.key = old
	}
	if did == updated && from != to {
		l.moved[to], l.moved[from] = row, lineage{l.Entries + 1, old}
	}
	return row, nil
}

// write puts each text after its length plus one, and 0 for NULL.
func (l *Log) write(entry [][]byte) (err error) {
	if l.file == nil {
		if l.file, err = os.CreateTemp(l.folder, ""); err != nil {
			return failure.IO.Errorf("cannot hold the changes of table %s: %w", l.table.Name, err)
		}
		l.out = bufio.NewWriterSize(l.file, 64<<10)
	}
	for _, text := range entry {
		size := uint64(len(text))
		if text != nil {
			size++
		}
		_, _ = l.out.Write(binary.AppendUvarint(l.out.AvailableBuffer(), size)) // The writer keeps its error for Flush.
		_, _ = l.out.Write(text)
	}
	return nil
}

// Width is how many texts an entry has.
func (l *Log) Width() int { return LogHead + len(l.keys) + len(l.table.Columns) }

// LogRows are some texts of each entry.
type LogRows struct {
	in          *bufio.Reader
	columns     []int
	entry, kept [][]byte
}

// Open reads the entries, of which there must be some.
func (l *Log) Open(columns []int) (*LogRows, error) {
	if err := l.out.Flush(); err != nil {
		return nil, failure.IO.Errorf("cannot hold the changes of table %s: %w", l.table.Name, err)
	}
	return &LogRows{bufio.NewReaderSize(io.NewSectionReader(l.file, 0, math.MaxInt64), 64<<10), columns, make([][]byte, l.Width()), make([][]byte, len(columns))}, nil
}

// Next is as Rows.Next.
func (r *LogRows) Next() ([][]byte, error) {
	for i := range r.entry {
		size, err := binary.ReadUvarint(r.in)
		if err != nil {
			return nil, err
		} else if size == 0 {
			r.entry[i] = nil
			continue
		}
		r.entry[i] = slices.Grow(r.entry[i][:0], int(size))[:size-1]
		if _, err := io.ReadFull(r.in, r.entry[i]); err != nil {
			return nil, failure.IO.Errorf("cannot read the changes back: %v", err) // An EOF here is no end.
		}
	}
	for i, column := range r.columns {
		r.kept[i] = r.entry[column]
	}
	return r.kept, nil
}

// Close has nothing to free.
func (*LogRows) Close() {}
