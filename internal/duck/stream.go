package duck

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// A stream reads a plan piece by piece, each with a query and a cache lease of
// its own. It is slower than a direct scan, but it fetches nothing ahead of
// need, and so serves LIMIT and scans that are larger than the cache.

const (
	// manyLocalFiles is where reading every footer first costs more than a LIMIT loses by streaming.
	manyLocalFiles = 256
	// fileOverhead is about what a file takes of the cache besides its column chunks.
	fileOverhead     = 16 << 10
	maxFilesPerPiece = 64
)

func (s *Scope) shouldStream(q *Scan) bool {
	var remote, copies, files int64
	for _, f := range q.Plan.Files {
		if f.Avro { // Its copy has every column.
			copies, files = copies+f.Size*avroGrowth, files+1
		} else if storage.IsRemote(f.Path) {
			remote, files = remote+f.Size, files+1
		}
	}
	if q.Usage.Limited {
		return files > 0 || len(q.Plan.Files) > manyLocalFiles
	}
	if q.Usage.Columns != nil {
		remote = remote / int64(len(q.Columns)) * int64(len(q.Usage.Columns))
	}
	return files > 0 && remote+copies+files*fileOverhead > s.room()
}

func (s *Scope) stream(ctx context.Context, q *Scan) (string, error) {
	f := &streamFeed{ctx: ctx, db: s.db, scan: q, budget: max(1, s.room()/int64(2*runtime.NumCPU()))}
	err := s.db.withConn(func(c *Conn) (err error) {
		f.empty, err = c.Query(ctx, q.noRows(), nil)
		return err
	})
	if err != nil {
		return "", err
	}
	s.locked(func() { s.cleanups = append(s.cleanups, f.empty.Close) })
	column := -1
	return q.selectList(func(iceberg.Field) string {
		column++
		return fmt.Sprint("c", column)
	}) + " FROM " + feedCall(s.hold(f)), nil
}

type streamFeed struct {
	ctx    context.Context
	db     *DB
	scan   *Scan
	budget int64 // the bytes that one piece may take
	empty  *Rows // has the columns' types
}

func (f *streamFeed) shape() shape {
	s := shape{threads: runtime.NumCPU()}
	if f.scan.Usage.Limited && f.scan.Plan.Filter.Op == iceberg.True {
		s.threads = 1
	}
	for _, t := range f.empty.types {
		s.types = append(s.types, t.logical)
	}
	s.rows = f.scan.Plan.Rows()
	return s
}

func (f *streamFeed) start(columns []int) func() cursor {
	q := *f.scan
	q.Columns, q.Names, q.Usage.Columns = nil, nil, map[int]bool{}
	for i, column := range columns {
		field := f.scan.Columns[column]
		q.Columns, q.Names, q.Usage.Columns[field.ID] = append(q.Columns, field), append(q.Names, fmt.Sprint("c", i)), true
	}
	p := &pieces{feed: f, scan: &q, files: partsOf(q.Plan), allowance: f.budget}
	if q.Usage.Limited {
		p.allowance = 1
	}
	return func() cursor { return &streamCursor{pieces: p} }
}

// pieces deals a plan out to the threads of one scan.
type pieces struct {
	feed *streamFeed
	scan *Scan

	mutex     sync.Mutex
	files     []*part
	split     *part // the file whose row groups are being dealt out
	groups    []int // those that are left of it
	sizes     []int64
	allowance int64 // grows, so that a LIMIT starts with one row group
}

// next returns the parts of the next piece, or none at the end.
func (p *pieces) next() ([]*part, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for len(p.groups) == 0 && len(p.files) > 0 {
		n, bytes := 0, int64(0)
		for n < min(len(p.files), maxFilesPerPiece) && bytes+p.files[n].Size+fileOverhead <= p.allowance {
			n, bytes = n+1, bytes+p.files[n].Size+fileOverhead
		}
		taken := p.files[:max(n, 1)]
		if p.files = p.files[len(taken):]; n > 0 || taken[0].Avro || !storage.IsRemote(taken[0].Path) {
			p.grow(max(bytes, taken[0].Size))
			return taken, nil
		}
		if whole, err := p.startSplitting(taken[0]); whole || err != nil {
			p.grow(taken[0].Size)
			return taken, err
		}
	}
	if len(p.groups) == 0 {
		return nil, nil
	}
	n, bytes := 1, p.sizes[p.groups[0]]
	for n < len(p.groups) && p.groups[n] == p.groups[n-1]+1 && bytes+p.sizes[p.groups[n]] <= p.allowance {
		n, bytes = n+1, bytes+p.sizes[p.groups[n]]
	}
	run := *p.split
	run.firstGroup, run.endGroup, p.groups = p.groups[0], p.groups[n-1]+1, p.groups[n:]
	p.grow(bytes)
	return []*part{&run}, nil
}

func (p *pieces) grow(bytes int64) {
	p.allowance = min(p.feed.budget, max(p.allowance, bytes+fileOverhead)*2)
}

// startSplitting finds the row groups that may match. It reports whether the file is better read whole.
func (p *pieces) startSplitting(file *part) (whole bool, err error) {
	scope := p.feed.db.NewScope()
	defer scope.Close()
	opened := *file
	if err := scope.open(p.feed.ctx, p.scan.Store, []*part{&opened}); err != nil || len(opened.footer.Groups) <= 1 {
		return true, err
	}
	file.footer = opened.footer
	columns := file.projection(p.scan.Plan.Mapping)
	leaves := columns.leavesOf(p.scan.neededFields())
	p.split, p.sizes = file, make([]int64, len(file.footer.Groups))
	for i, group := range file.footer.Groups {
		for _, leaf := range leaves {
			p.sizes[i] += group.Chunks[leaf].Length
		}
		if group.Rows > 0 && columns.mayMatch(p.scan.Plan, group) {
			p.groups = append(p.groups, i)
		}
	}
	return false, nil
}

func (p *projection) mayMatch(plan *scan.Plan, group parquet.RowGroup) bool {
	return plan.Filter.MayMatch(func(id int) iceberg.Range {
		path := iceberg.FindID(plan.Columns, id)
		column := p.leaf(path)
		if column == nil || column.FirstLeaf+1 != column.EndLeaf || len(column.Children) > 0 {
			return iceberg.Range{MayHaveNaN: path.Leaf().Type.Floating()}
		}
		return chunkRange(path.Leaf().Type, column, group.Chunks[column.FirstLeaf])
	})
}

// streamCursor passes on the chunks of one piece after another.
type streamCursor struct {
	*pieces
	conn  *Conn
	scope *Scope
	rows  *Rows
}

func (c *streamCursor) next(output capi.DataChunk) error {
	for {
		if c.rows == nil {
			if err := c.openPiece(); err != nil || c.rows == nil {
				return err
			}
		}
		if err := c.rows.nextChunk(); failure.IsEnd(err) {
			c.closePiece()
			continue
		} else if err != nil {
			return c.scope.Explain(c.feed.ctx, err)
		}
		if c.rows.size > 0 {
			columns := make([]int, len(c.scan.Columns))
			for i := range columns {
				columns[i] = i
			}
			return (&chunkCursor{c.rows.chunk, columns}).next(output)
		}
	}
}

func (c *streamCursor) openPiece() error {
	parts, err := c.pieces.next()
	if len(parts) == 0 || err != nil {
		return err
	}
	if c.conn == nil {
		if c.conn, err = c.feed.db.borrow(); err != nil {
			return err
		}
	}
	ctx, q := c.feed.ctx, *c.scan
	c.scope = c.feed.db.NewScope()
	c.scope.Whole = true // Row groups have been chosen already, and the columns are exact.
	sql, err := c.scope.direct(ctx, &q, slices.Clone(parts), math.MaxInt64)
	if err != nil {
		return err
	}
	c.rows, err = c.conn.stream(ctx, sql)
	return c.scope.Explain(ctx, err)
}

func (c *streamCursor) closePiece() {
	if c.rows != nil {
		c.rows.Close()
	}
	if c.scope != nil {
		c.scope.Close()
	}
	c.rows, c.scope = nil, nil
}

func (c *streamCursor) close() {
	if c.closePiece(); c.conn != nil {
		c.feed.db.giveBack(c.conn)
	}
}
