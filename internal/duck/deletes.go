package duck

import (
	"context"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

func (p *part) hasKeyDeletes() bool {
	return slices.ContainsFunc(p.Deletes, func(d *scan.Deletes) bool { return d.Keys != nil })
}

// Deleted returns, for each of a plan's files, the positions that its deletes name.
func (s *Scope) Deleted(ctx context.Context, store storage.Store, plan *scan.Plan) (scan.Positions, error) {
	parts := partsOf(plan)
	err := s.loadDeletes(ctx, &Scan{Plan: plan, Store: store}, parts)
	deleted := scan.Positions{}
	for _, p := range parts {
		if deleted[p.Name] = p.deleted; p.deleted == nil {
			deleted[p.Name] = roaring64.New()
		}
	}
	return deleted, err
}

// loadDeletes turns all that deletes rows of each part into one bitmap. As a
// join, deletes would let the user's filters run on, and fail on, deleted rows.
func (s *Scope) loadDeletes(ctx context.Context, q *Scan, parts []*part) error {
	var files []*scan.File
	seen := map[*scan.Deletes]bool{}
	for _, p := range parts {
		for _, d := range p.Deletes {
			if d.Keys == nil && d.Positions == nil && d.AsOf == nil && !seen[d] {
				files, seen[d] = append(files, &d.File), true
			}
		}
	}
	byFile, err := s.ReadPositions(ctx, q.Store, q.Plan.Table, files)
	if err != nil {
		return err
	}
	for _, p := range parts {
		for _, d := range p.Deletes {
			p.delete(d.Positions)
			p.delete(byFile[d.Path][p.Name])
		}
		p.delete(q.Without[p.Name])
	}
	if err := s.applySnapshots(ctx, q, parts); err != nil {
		return err
	}
	return s.applyKeyDeletes(ctx, q, slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return !p.hasKeyDeletes() }))
}

func (p *part) delete(positions *roaring64.Bitmap) {
	if positions == nil || positions.IsEmpty() {
		return
	}
	if p.deleted == nil {
		p.deleted = roaring64.New()
	}
	if p.deleted.Or(positions); p.deleted.Maximum() >= uint64(p.Rows) {
		p.deleted.RemoveRange(uint64(p.Rows), p.deleted.Maximum())
		p.deleted.Remove(p.deleted.Maximum())
	}
}

// plainQuery reads some columns of parts, every row, and fetches what that needs.
func (s *Scope) plainQuery(ctx context.Context, store storage.Store, parts []*part, mapping iceberg.NameMapping, columns []iceberg.Field) (string, error) {
	q := &Scan{Plan: &scan.Plan{Columns: columns}, Store: store, Columns: append(slices.Clip(columns), scan.FileNumber, scan.RowPosition), Usage: Usage{Columns: map[int]bool{}}, exact: true}
	for i, f := range columns {
		q.Names, q.Usage.Columns[f.ID] = append(q.Names, fmt.Sprint("c", i)), true
	}
	q.Names = append(q.Names, "file", "position")
	fresh := make([]*part, len(parts))
	for i, p := range parts {
		fresh[i] = new(*p)
		fresh[i].number, fresh[i].deleted = i, nil
	}
	if err := s.open(ctx, store, fresh); err != nil {
		return "", err
	}
	groups, err := groupBySchema(fresh, mapping, false)
	if err != nil {
		return "", err
	}
	if _, err = s.fetch(ctx, q, groups, math.MaxInt64); err != nil {
		return "", err
	}
	return s.union(q, groups, nil)
}

// positionFormat says how to read a kind of file as lists of positions.
type positionFormat struct {
	name          string
	columns       []iceberg.Field // which become c0, c1 and so on
	key, position string          // expressions on them
	// The columns are found by fallback if they have no ids, or by names whatever ids they have.
	fallback, names iceberg.NameMapping
}

var deletesByPath = positionFormat{
	name: "deletes by path", columns: []iceberg.Field{scan.DeletePath, scan.DeletePosition}, key: "c0", position: "c1",
	fallback: iceberg.NameMapping{}.Extend([]iceberg.Field{scan.DeletePath, scan.DeletePosition}),
}

// ReadPositions returns the content of files of position deletes, by their paths.
func (s *Scope) ReadPositions(ctx context.Context, store storage.Store, table string, files []*scan.File) (map[string]scan.Positions, error) {
	return s.readPositions(ctx, store, table, files, deletesByPath)
}

func (s *Scope) readPositions(ctx context.Context, store storage.Store, table string, files []*scan.File, format positionFormat) (map[string]scan.Positions, error) {
	content := map[string]scan.Positions{}
	var unread []*part
	for _, f := range files {
		if known, found := s.db.positions.get(format.name + store.Identity(f.Path)); found {
			content[f.Path] = known
		} else {
			if format.names != nil {
				f = new(*f)
				f.Mapping = &format.names
			}
			content[f.Path], unread = scan.Positions{}, append(unread, &part{File: f, table: table})
		}
	}
	if len(unread) == 0 {
		return content, nil
	}
	query, err := s.plainQuery(ctx, store, unread, format.fallback, format.columns)
	if err != nil {
		return nil, err
	}
	query = fmt.Sprintf("SELECT list(%[1]s), file, encode(%[2]s) FROM (%[3]s) GROUP BY file, encode(%[2]s), %[1]s >> 20", format.position, format.key, query)
	err = s.eachPositionList(ctx, query, func(r *Rows, positions []uint64) error {
		file := unread[r.vectors[1].integer(r.row)]
		if !r.vectors[2].valid(r.row) || positions == nil {
			return file.explain(failure.Corrupt.Errorf("it holds a delete with no path or no position"))
		}
		name := string(r.vectors[2].bytes(r.row))
		if content[file.Path][name] == nil {
			content[file.Path][name] = roaring64.New()
		}
		content[file.Path][name].AddMany(positions)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, p := range unread {
		weight := int64(len(p.Path))
		for name, positions := range content[p.Path] {
			weight += int64(len(name)) + int64(positions.GetSizeInBytes()) + 200
		}
		s.db.positions.put(format.name+store.Identity(p.Path), content[p.Path], weight)
	}
	return content, nil
}

func (s *Scope) eachPositionList(ctx context.Context, query string, visit func(*Rows, []uint64) error) error {
	err := s.db.withConn(func(c *Conn) error {
		rows, err := c.direct(ctx, query)
		if err != nil {
			return err
		}
		return rows.eachPositionList(visit)
	})
	return s.Explain(ctx, err)
}

// eachPositionList visits rows whose first column is a list of positions, which is nil if it holds a NULL or a negative one.
func (r *Rows) eachPositionList(visit func(*Rows, []uint64) error) error {
	defer r.Close()
	for {
		if err := r.advance(); failure.IsEnd(err) {
			return nil
		} else if err != nil {
			return err
		}
		first, end := r.vectors[0].span(r.row)
		values := r.vectors[0].children[0]
		positions := unsafe.Slice((*uint64)(values.data), end)[first:]
		for i := first; i < end && positions != nil; i++ {
			if !values.valid(i) || int64(positions[i-first]) < 0 {
				positions = nil
			}
		}
		if err := visit(r, positions); err != nil {
			return err
		}
	}
}

// Located is the rows of a relation with the columns file and position.
type Located struct {
	ByFile map[int]*roaring64.Bitmap // positions, by the file's number
	// All counts its rows, and Placed those whose file is not NULL.
	All, Placed int64
}

// Positions reads such a relation.
func (c *Conn) Positions(ctx context.Context, relation string) (Located, error) {
	found := Located{ByFile: map[int]*roaring64.Bitmap{}}
	rows, err := c.direct(ctx, "SELECT coalesce(list(position) FILTER (file IS NOT NULL), []), file, count(*) FROM ("+relation+") GROUP BY file, position >> 20")
	if err != nil {
		return found, err
	}
	err = rows.eachPositionList(func(r *Rows, positions []uint64) error {
		if found.All += r.vectors[2].integer(r.row); len(positions) == 0 {
			return nil
		}
		file := int(r.vectors[1].integer(r.row))
		if found.ByFile[file] == nil {
			found.ByFile[file] = roaring64.New()
		}
		found.ByFile[file].AddMany(positions)
		found.Placed += int64(len(positions))
		return nil
	})
	return found, err
}
