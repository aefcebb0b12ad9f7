package sqlcat

import (
	"context"
	"time"
	"unicode/utf8"
)

// Query is one row of the query history: a statement that a server ran for a user.
type Query struct {
	ID    int64     `json:"id"`
	Start time.Time `json:"start"`
	Actor
	Text    string        `json:"text"`
	Time    time.Duration `json:"nanoseconds"`
	Rows    int64         `json:"rows"`
	Bytes   int64         `json:"bytes"`
	Outcome string        `json:"outcome"` // ok, or the kind of error
	Error   string        `json:"error"`
}

// MaxQueryBytes is how much of a statement's text is kept.
const MaxQueryBytes = 100_000

// MayBeCut reports whether the text is long enough to be only the start of the statement.
func (q Query) MayBeCut() bool { return len(q.Text) > MaxQueryBytes-utf8.UTFMax }

// RecordQuery adds to the query history.
func (w *Writer) RecordQuery(q Query) {
	w.Exec(`INSERT INTO eider_queries (catalog_name, start_us, principal, client, statement, time_us, row_count, byte_count, outcome, error)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)`,
		q.Start.UnixMicro(), storable(q.Principal), storable(q.Client), storableUpTo(q.Text, MaxQueryBytes), q.Time.Microseconds(), q.Rows, q.Bytes, q.Outcome, storable(q.Error))
}

// Queries returns up to limit rows of the history with ids below before, newest first.
// Given a principal, or the start of a client's name, they are only that one's.
func (c *Catalog) Queries(ctx context.Context, by Actor, before int64, limit int) ([]Query, error) {
	rows, err := c.query(ctx, sessionTables, `SELECT id, start_us, principal, client, statement, time_us, row_count, byte_count, outcome, error FROM eider_queries
		WHERE catalog_name = ?1 AND id < ?2 AND ?4 IN ('', principal) AND client LIKE ?5 ORDER BY id DESC LIMIT ?3`, before, limit, by.Principal, by.Client+"%")
	queries := make([]Query, len(rows))
	for i, row := range rows {
		queries[i] = Query{
			ID: Number(row[0]), Start: time.UnixMicro(Number(row[1])).UTC(), Actor: Actor{row[2], row[3]}, Text: row[4],
			Time: time.Duration(Number(row[5])) * time.Microsecond, Rows: Number(row[6]), Bytes: Number(row[7]), Outcome: row[8], Error: row[9],
		}
	}
	return queries, err
}

// QueryLifetime is how long the history keeps a statement.
const QueryLifetime = 30 * 24 * time.Hour

// ForgetOldQueries removes those that are past it.
func (c *Catalog) ForgetOldQueries(ctx context.Context) error {
	return c.Write(ctx, func(w *Writer) {
		w.Exec(`DELETE FROM eider_queries WHERE catalog_name = ?1 AND start_us < ?2`, time.Now().Add(-QueryLifetime).UnixMicro())
	})
}
