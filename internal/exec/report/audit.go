package report

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

func auditLog(st *query.Statement, opts query.Options) (*query.Source, error) {
	rows, err := logRows(st, opts, access.Administration.AuditLog, func(e access.Entry) int64 { return e.ID },
		`"time": 'TIMESTAMPTZ', principal: 'VARCHAR', client: 'VARCHAR', action: 'VARCHAR', object: 'VARCHAR', allowed: 'BOOLEAN', snapshot_id: 'BIGINT'`)
	return query.Fixed("SELECT * EXCLUDE (id) FROM "+rows+" ORDER BY id", err)
}

func queryHistory(st *query.Statement, opts query.Options) (*query.Source, error) {
	rows, err := logRows(st, opts, access.Administration.QueryHistory, func(q access.Query) int64 { return q.ID },
		`principal: 'VARCHAR', client: 'VARCHAR', "text": 'VARCHAR', "start": 'TIMESTAMPTZ', nanoseconds: 'BIGINT', "rows": 'BIGINT', bytes: 'BIGINT', outcome: 'VARCHAR', "error": 'VARCHAR'`)
	return query.Fixed(`SELECT principal, client, "text", "start", to_microseconds(nanoseconds // 1000) AS "time", "rows", bytes, outcome, nullif("error", '') AS "error"
		FROM `+rows+` ORDER BY "start", id`, err)
}

// pager reads a page of one of a catalog's logs.
type pager[T any] func(log access.Administration, ctx context.Context, before int64, limit int) ([]T, error)

// logRows is a table expression for a log.
func logRows[T any](st *query.Statement, opts query.Options, page pager[T], idOf func(T) int64, columns string) (string, error) {
	l, err := catalogNamed(st, opts)
	if err != nil {
		return "", err
	}
	log, err := l.Administration()
	if err != nil {
		return "", err
	}
	return spooled(st, "id: 'BIGINT', "+columns, func(to io.Writer) error { return copyLog(st.Ctx, to, log, page, idOf) })
}

func catalogNamed(st *query.Statement, opts query.Options) (*lake.Lake, error) {
	name := opts.Text("catalog")
	if name == "" {
		return st.CurrentLake(), nil
	} else if l := st.Lakes.Named(name); l != nil {
		return l, nil
	}
	return nil, failure.NotFound.Errorf("there is no Iceberg catalog %s", name)
}

// spooled is a table expression for lines of JSON. They can be many, so they reach DuckDB through a file.
func spooled(st *query.Statement, columns string, write func(io.Writer) error) (string, error) {
	folder, err := st.ScratchFolder()
	if err != nil {
		return "", err
	}
	file, err := os.Create(filepath.Join(folder, "log.jsonl"))
	if err != nil {
		return "", failure.IO.Errorf("cannot hold the log: %w", err)
	}
	buffer := bufio.NewWriter(file)
	err = errors.Join(write(buffer), buffer.Flush(), file.Close())
	return "read_json(" + syntax.Quote(duck.LiteralPath(file.Name())) + ", format = 'newline_delimited', hive_partitioning = false, columns = {" + columns + "})", err
}

func copyLog[T any](ctx context.Context, to io.Writer, log access.Administration, page pager[T], idOf func(T) int64) error {
	lines := json.NewEncoder(to)
	for before := int64(math.MaxInt64); ; {
		rows, err := page(log, ctx, before, access.MaxAuditPage)
		for i := 0; i < len(rows) && err == nil; i++ {
			before, err = idOf(rows[i]), lines.Encode(rows[i])
		}
		if err != nil || len(rows) < access.MaxAuditPage {
			return err
		}
	}
}
