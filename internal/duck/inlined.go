package duck

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// openInlined writes rows that a catalog holds to a file that lasts as long as the scope. From there on they are read like any others.
func (s *Scope) openInlined(ctx context.Context, p *part) error {
	folder, remove, err := s.db.cache.Scratch()
	if err != nil {
		return err
	}
	s.locked(func() { s.cleanups = append(s.cleanups, remove) })
	fields := iceberg.MapFields(p.Inlined.Columns, func(f *iceberg.Field) {
		if f.Type.Opaque() { // As text, values stay whole that Parquet would round.
			f.Type.Native = ""
		}
	})
	texts, items := []string{"position BIGINT"}, Names(fields)
	for i, name := range items {
		texts, items[i] = append(texts, fmt.Sprintf("c%d VARCHAR", i)), Cast(fmt.Sprint("given.c", i), fields[i].Type)+" AS "+syntax.ForceQuote(name)
	}
	rows := make([][]any, len(p.Inlined.Rows))
	for i, row := range p.Inlined.Rows {
		rows[i] = append([]any{i}, row...)
	}
	file := *p.File
	p.File, file.Path = &file, filepath.Join(folder, "inlined.parquet")
	err = s.db.Exec(ctx, fmt.Sprintf("COPY (SELECT %s FROM (%s) AS given ORDER BY given.position) TO %s (FORMAT parquet, FIELD_IDS {%s})",
		commaJoin(items), Values(texts, rows), syntax.Quote(file.Path), fieldIDs(fields, true)))
	if err != nil {
		return fmt.Errorf("the rows in %s cannot be read: %w", p.Name, err)
	}
	return s.openLocal(ctx, localFiles, p, file.Path)
}
