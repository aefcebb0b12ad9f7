package duck

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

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
