package report

import (
	"context"
	"fmt"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// maxSampleText is how many characters of a value a sample holds. A longer one ends in an ellipsis.
const maxSampleText = 200

// Sample returns up to limit rows from a version's oldest files, as text with nil for NULL.
// It reads no file that the table's store refuses, not even one that is local or cached.
func Sample(ctx context.Context, db *duck.DB, t format.Table, version table.Version, limit int) ([][]*string, error) {
	s, err := query.ScanSource(t, version)
	if err != nil {
		return nil, err
	}
	plan, err := t.Plan(ctx, version, iceberg.Expr{})
	if err != nil {
		return nil, err
	}
	var rows [][]*string
	for unread := plan.Files; len(unread) > 0 && len(rows) < limit; {
		n, wanted := 0, limit-len(rows)
		for held := int64(0); n < len(unread) && held < int64(wanted); n++ {
			held += unread[n].Rows
		}
		batch, q := *plan, s.Scan
		batch.Files, unread = unread[:n], unread[n:]
		if err := lake.CheckReach(ctx, t.Described(), lake.PathsOf(batch.Files)); err != nil {
			return nil, err
		}
		q.Plan, q.Usage = &batch, duck.Usage{Limited: true}
		more, err := firstRows(ctx, db, &q, wanted)
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

func firstRows(ctx context.Context, db *duck.DB, q *duck.Scan, limit int) ([][]*string, error) {
	scope := db.NewScope()
	defer scope.Close()
	from, err := scope.Select(ctx, q)
	if err != nil {
		return nil, err
	}
	texts := make([]string, len(q.Names))
	for i, name := range q.Names {
		texts[i] = fmt.Sprintf("left(CAST(%s AS VARCHAR), %d)", syntax.ForceQuote(name), maxSampleText+1)
	}
	values, err := db.Table(ctx, fmt.Sprintf("SELECT %s FROM (%s) LIMIT %d", strings.Join(texts, ", "), from, limit))
	rows := make([][]*string, len(values))
	for i, row := range values {
		rows[i] = make([]*string, len(row))
		for j, value := range row {
			if text, isText := value.(string); isText {
				if runes := []rune(text); len(runes) > maxSampleText {
					text = string(runes[:maxSampleText]) + "…"
				}
				rows[i][j] = &text
			}
		}
	}
	return rows, err
}
