package worksheet

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/output"
	"github.com/eider-lake/eider/internal/spell"
)

const (
	// markEvery is the number of rows between two places at which reading can begin.
	markEvery = 100
	// inMemory is how much of a result needs no file.
	inMemory = 256 << 10
)

var errDropped = failure.NotFound.Errorf("this result is no longer kept; run its statement again")

// Result is the rows of a statement, as lines of JSON. They can be read while more are added.
type Result struct {
	desk    *Desk
	number  int
	columns []engine.Column

	mutex   sync.Mutex
	rows    int64
	marks   []int64
	whole   bool
	cut     string // the limit that ended it
	file    *os.File
	filed   int64
	remove  func()
	tail    []byte // what follows the file
	dropped bool
}

// Summary describes a result.
type Summary struct {
	Number  int      `json:"number"`
	Columns []Column `json:"columns"`
	Rows    int64    `json:"rows"`
	Whole   bool     `json:"whole"`         // the statement has no more rows
	Cut     string   `json:"cut,omitempty"` // why no more were kept
}

// Column is one of a result's.
type Column struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Numeric bool   `json:"numeric"`
}

func (r *Result) summary() *Summary {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	s := &Summary{Number: r.number, Rows: r.rows, Whole: r.whole, Cut: r.cut}
	for _, c := range r.columns {
		s.Columns = append(s.Columns, Column{spell.Visible(c.Name), spell.Visible(c.Type), c.Numeric})
	}
	return s
}

func (r *Result) size() int64 { return r.filed + int64(len(r.tail)) }

// fill takes an answer's rows, up to the limits.
func (r *Result) fill(from Answer) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	for {
		line.Reset()
		row, err := from.NextText()
		if err == nil {
			err = encoder.Encode(row)
		}
		if err != nil && !failure.IsEnd(err) {
			return err
		}
		if more, err := r.add(line.Bytes()); !more {
			return err
		}
	}
}

// add takes an empty line for the end.
func (r *Result) add(line []byte) (more bool, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch limits, size := r.desk.Limits, r.size()+int64(len(line)); {
	case len(line) == 0:
		r.whole = true
	case r.rows == limits.Rows:
		r.cut = "a result can have " + spell.Count(limits.Rows, "row")
	case size > limits.Bytes:
		r.cut = "a result can take " + spell.Size(limits.Bytes)
	case size > inMemory && r.desk.kept.Load() >= limits.AllBytes:
		r.cut = "the results of all SQL pages can take " + spell.Size(limits.AllBytes)
	default:
		if r.rows%markEvery == 0 {
			r.marks = append(r.marks, r.size())
		}
		if r.rows, r.tail = r.rows+1, append(r.tail, line...); len(r.tail) > inMemory {
			err = r.spill()
		}
		return err == nil, err
	}
	return false, nil
}

func (r *Result) spill() (err error) {
	if r.file == nil {
		var folder string
		if folder, r.remove, err = r.desk.Scratch(); err == nil {
			r.file, err = os.OpenFile(filepath.Join(folder, "rows"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		}
	}
	if err == nil {
		_, err = r.file.Write(r.tail)
	}
	if err != nil {
		return failure.IO.Errorf("cannot keep the result: %w", err)
	}
	r.desk.kept.Add(int64(len(r.tail)))
	r.filed, r.tail = r.size(), nil // A reader may still have the old one.
	return nil
}

func (r *Result) drop() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.dropped = true
	if r.desk.kept.Add(-r.filed); r.file != nil {
		r.file.Close()
	}
	if r.remove != nil {
		r.remove()
	}
}

// Read gives the rows that there are now, from one on. They stay readable if the result is dropped meanwhile.
func (r *Result) Read(first int64, use func(output.Rows) error) error {
	lines, done, err := r.open(first / markEvery)
	if err != nil {
		return err
	}
	defer done()
	decoder := json.NewDecoder(lines)
	rows := func() (row []*string, err error) {
		err = decoder.Decode(&row)
		return row, err
	}
	for range first % markEvery {
		if _, err := rows(); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return use(rows)
}

func (r *Result) open(mark int64) (lines io.Reader, done func(), err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	start := r.size()
	if mark < int64(len(r.marks)) {
		start = r.marks[mark]
	}
	if r.dropped {
		return nil, nil, errDropped
	} else if start >= r.filed {
		return bytes.NewReader(r.tail[start-r.filed:]), func() {}, nil
	}
	file, err := os.Open(r.file.Name())
	if err != nil {
		return nil, nil, failure.IO.Errorf("cannot read the result: %w", err)
	}
	return io.MultiReader(io.NewSectionReader(file, start, r.filed-start), bytes.NewReader(r.tail)), func() { file.Close() }, nil
}
