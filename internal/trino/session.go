// Package trino runs statements on a Trino cluster, and gives their results as
// the embedded engine would: with DuckDB's type names and spelling of values.
//
// It speaks Trino's client protocol itself. A database/sql driver would hide what
// a shell needs: the current schema, typed transactions, and how a canceled change ended.
package trino

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// Session is one user's state on a cluster. It runs one statement at a time.
type Session struct {
	client *client
	state  state
	latest atomic.Pointer[stats]
}

// Open starts a session with the cluster at a trino:// address. It sends nothing yet.
func Open(address string) (*Session, error) {
	a, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	return &Session{client: newClient(a), state: state{
		user: a.user, catalog: a.catalog, schema: a.schema, zone: localZone(),
		properties: a.properties, prepared: map[string]string{}, roles: map[string]string{},
	}}, nil
}

// Close ends the session, and rolls back its transaction.
func (s *Session) Close() (err error) {
	if s.InTransaction() {
		ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
		defer cancel()
		_, err = s.Query(ctx, "ROLLBACK")
	}
	s.client.http.CloseIdleConnections()
	return err
}

// InTransaction reports whether START TRANSACTION has run, and neither COMMIT nor ROLLBACK.
func (s *Session) InTransaction() bool { return s.state.transaction != "" }

// Namespace is the current catalog and schema.
func (s *Session) Namespace() string { return s.state.catalog + "." + s.state.schema }

// Progress says what the running statement is doing, and how far it is: negative if that is not known.
// Any goroutine may call it.
func (s *Session) Progress() (phase string, fraction float64) {
	latest := s.latest.Load()
	if latest == nil {
		return "sending to Trino", -1
	}
	if fraction = -1; latest.ProgressPercentage != nil {
		fraction = *latest.ProgressPercentage / 100
	}
	return strings.ToLower(strings.ReplaceAll(latest.State, "_", " ")) + " on Trino", fraction
}

// Run starts one statement, in Trino's dialect. Ending ctx cancels it on the cluster.
// A statement that changes anything has ended when Run returns.
func (s *Session) Run(ctx context.Context, text string) (*Result, error) {
	if ctx.Err() != nil {
		return nil, errCanceled
	}
	s.latest.Store(nil)
	q := newQuery(ctx, s, text)
	if err := q.take(s.client.fetch(ctx, http.MethodPost, s.client.origin+"/v1/statement", text, s.state.header())); err != nil {
		if ctx.Err() != nil {
			return nil, errCanceled
		}
		return nil, err
	}
	return newResult(q)
}

// Query runs a statement and returns all its rows, as Result.NextText spells them.
func (s *Session) Query(ctx context.Context, text string) ([][]*string, error) {
	result, err := s.Run(ctx, text)
	if err != nil {
		return nil, err
	}
	var rows [][]*string
	for {
		row, err := result.NextText()
		if failure.IsEnd(err) {
			return rows, result.Close()
		} else if err != nil {
			return nil, errors.Join(err, result.Close())
		}
		rows = append(rows, row)
	}
}

var errCanceled = failure.Canceled.Errorf("the statement was canceled")

var keywords = strings.Fields(`ALL ALTER ANALYZE AND ARRAY AS ASC BETWEEN BIGINT BOOLEAN BY CALL CASE CAST CATALOGS COLUMN COLUMNS COMMIT CREATE CROSS
	DATE DEALLOCATE DECIMAL DELETE DESC DESCRIBE DISTINCT DOUBLE DROP ELSE END EXCEPT EXECUTE EXISTS EXPLAIN FALSE FOR FROM FULL GROUP HAVING IN INNER INSERT
	INTEGER INTERSECT INTERVAL INTO IS JOIN LEFT LIKE LIMIT MATCHED MERGE NOT NULL OFFSET ON OR ORDER OVER PARTITION PREPARE RENAME RESET RIGHT ROLLBACK
	SCHEMA SCHEMAS SELECT SESSION SET SHOW START TABLE TABLES THEN TIMESTAMP TRANSACTION TRUE UNION UNNEST UPDATE USE USING VALUES VARCHAR VERSION VIEW WHEN WHERE WITH`)

// Completions returns what a shell may offer: keywords, the catalog's tables, and the columns of the tables that text names.
func (s *Session) Completions(ctx context.Context, text string) (_, tables, columns []string) {
	// A failure inside the user's transaction would abort it.
	aside := &Session{client: s.client, state: s.state}
	aside.state.transaction = ""
	tokens, _ := syntax.Tokenize(text)
	// Completion is only a help, so a failed query offers nothing.
	rows, _ := aside.Query(ctx, "SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema <> 'information_schema'")
	for _, row := range rows {
		name := syntax.Name{*row[0], *row[1]}
		if name[0] == s.state.schema {
			tables = append(tables, name[1:].Quoted())
		} else {
			tables = append(tables, name.Quoted())
		}
		if tokens.Mentions(name.Last()) {
			described, _ := aside.Query(ctx, "DESCRIBE "+name.SQL())
			for _, column := range described {
				columns = append(columns, *column[0])
			}
		}
	}
	slices.Sort(tables)
	slices.Sort(columns)
	return keywords, tables, slices.Compact(columns)
}
