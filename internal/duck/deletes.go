package duck

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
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
		rows, err := c.Query(ctx, query, nil)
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

// Positions reads a relation with the columns file and position, and returns the positions by file number.
func (c *Conn) Positions(ctx context.Context, relation string) (map[int]*roaring64.Bitmap, error) {
	rows, err := c.Query(ctx, "SELECT list(position), file FROM ("+relation+") GROUP BY file, position >> 20", nil)
	if err != nil {
		return nil, err
	}
	byFile := map[int]*roaring64.Bitmap{}
	return byFile, rows.eachPositionList(func(r *Rows, positions []uint64) error {
		file := int(r.vectors[1].integer(r.row))
		if byFile[file] == nil {
			byFile[file] = roaring64.New()
		}
		byFile[file].AddMany(positions)
		return nil
	})
}

// keyJoin is one query that matches rows with all delete files that have the same columns and kind of scope.
type keyJoin struct {
	keys          []iceberg.Path
	global        bool
	data, deletes []*part
	seen          map[any]bool
}

func (s *Scope) applyKeyDeletes(ctx context.Context, q *Scan, parts []*part) error {
	joins := map[string]*keyJoin{}
	for _, p := range parts {
		for _, d := range p.Deletes {
			if d.Keys == nil {
				continue
			}
			name := fmt.Sprint(d.Partition == "")
			for _, key := range d.Keys {
				name += fmt.Sprint(" ", key.Leaf().ID)
			}
			if joins[name] == nil {
				joins[name] = &keyJoin{keys: d.Keys, global: d.Partition == "", seen: map[any]bool{}}
			}
			j := joins[name]
			if !j.seen[p] {
				j.data, j.seen[p] = append(j.data, p), true
			}
			if !j.seen[d] {
				j.deletes, j.seen[d] = append(j.deletes, &part{File: &d.File, table: p.table}), true
			}
		}
	}
	for _, j := range joins {
		if err := s.runKeyJoin(ctx, q, j); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scope) runKeyJoin(ctx context.Context, q *Scan, j *keyJoin) error {
	if err := s.checkKeys(ctx, q, j); err != nil {
		return err
	}
	partitions := map[string]int64{}
	side := func(parts []*part) (string, error) {
		// Each key is read as a column of its own: its top-level column, cut down to the way to the key.
		columns, items := make([]iceberg.Field, len(j.keys)), []string{"file", "position"}
		for i, key := range j.keys {
			columns[i] = onlyAlong(key)
			value := strings.Repeat("struct_extract_at(", len(key)-1) + fmt.Sprint("c", i) + strings.Repeat(", 1)", len(key)-1)
			if key.Leaf().Type.Kind == iceberg.String { // As text, keys would be compared by the user's default_collation.
				value = "encode(" + value + ")"
			}
			items = append(items, fmt.Sprint(value, " AS k", i))
		}
		sequences, scopes := make([]any, len(parts)), make([]any, len(parts))
		for i, p := range parts {
			if _, known := partitions[p.Partition]; !known && !j.global {
				partitions[p.Partition] = int64(len(partitions))
			}
			sequences[i], scopes[i] = p.Sequence, partitions[p.Partition]
		}
		long := iceberg.Type{Kind: iceberg.Long}
		items = append(items, byIndex(long, sequences, "file")+" AS sequence", byIndex(long, scopes, "file")+" AS scope")
		query, err := s.plainQuery(ctx, q.Store, parts, q.Plan.Mapping, columns)
		return "(SELECT " + commaJoin(items) + " FROM (" + query + "))", err
	}
	data, errData := side(j.data)
	deletes, errDeletes := side(j.deletes)
	if errData != nil || errDeletes != nil {
		return errors.Join(errData, errDeletes)
	}
	keys, conditions := []string{"scope"}, []string{"d.scope = e.scope"}
	for i := range j.keys {
		keys, conditions = append(keys, fmt.Sprint("k", i)), append(conditions, fmt.Sprintf("d.k%d IS NOT DISTINCT FROM e.k%d", i, i))
	}
	query := fmt.Sprintf(`SELECT list(d.position), d.file FROM %s AS d
		JOIN (SELECT %s, max(sequence) AS sequence FROM %s GROUP BY ALL) AS e ON %s
		WHERE d.sequence < e.sequence GROUP BY d.file, d.position >> 20`, data, commaJoin(keys), deletes, strings.Join(conditions, " AND "))
	return s.eachPositionList(ctx, query, func(r *Rows, positions []uint64) error {
		j.data[r.vectors[1].integer(r.row)].delete(roaring64.BitmapOf(positions...))
		return nil
	})
}

// checkKeys refuses a delete file that lacks a key, which would read as NULL and delete the wrong rows.
func (s *Scope) checkKeys(ctx context.Context, q *Scan, j *keyJoin) error {
	if err := s.open(ctx, q.Store, j.deletes); err != nil {
		return err
	}
	for _, d := range j.deletes {
		for _, key := range j.keys {
			_, constant := d.Constants[key.Leaf().ID]
			if p := (projection{schema: d.footer.Schema, mapping: q.Plan.Mapping}); p.leaf(key) == nil && !constant {
				return d.explain(failure.Corrupt.Errorf("it deletes by the column %s, which it does not hold", syntax.QuoteName(key.String())))
			}
		}
	}
	return nil
}

func onlyAlong(path iceberg.Path) iceberg.Field {
	f := path[0]
	if f.Required = false; len(path) > 1 {
		f.Type.Fields = []iceberg.Field{onlyAlong(path[1:])}
	}
	return f
}
