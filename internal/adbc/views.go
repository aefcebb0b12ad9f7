package adbc

import (
	"context"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// loan is a source that DuckDB can read.
type loan struct {
	*duck.Borrowed
	source *source
}

// borrow keeps the source's batches until close.
func (c *connection) borrow(s *source) (loan, error) {
	if err := checkNames(s.Names()); err != nil {
		return loan{}, err
	}
	borrowed, err := c.readable(s)
	if err != nil {
		return loan{}, err
	}
	for _, batch := range s.batches {
		batch.Retain()
	}
	return loan{borrowed, s}, nil
}

func (l loan) close() {
	l.Close()
	l.source.release()
}

// views are a connection's temporary views of the caller's rows.
type views struct {
	byName map[string]loan
	// retired have been replaced or dropped. A rollback may bring a view of one back, so those of a transaction are looked at when it has ended.
	retired map[string][]loan
}

// register makes a view of the source; or, given nil, drops one.
func (c *connection) register(ctx context.Context, name string, s *source) error {
	key, view := strings.ToLower(name), "temp.main."+syntax.ForceQuote(name)
	last, had := c.views.byName[key]
	if s == nil && !had {
		return failure.NotFound.Errorf("no rows are registered as %s", syntax.QuoteName(name))
	} else if s == nil {
		if err := c.do(ctx, "DROP VIEW IF EXISTS "+view); err != nil {
			return err
		}
		delete(c.views.byName, key)
	} else {
		l, err := c.borrow(s)
		if err != nil {
			return err
		}
		if err := c.do(ctx, "CREATE OR REPLACE TEMP VIEW "+syntax.ForceQuote(name)+" AS "+l.Query()); err != nil {
			l.close()
			return err
		}
		c.views.byName[key] = l
	}
	if had {
		c.views.retired[key] = append(c.views.retired[key], last)
		c.sweep()
	}
	return nil
}

// sweep gives back the rows that no view has any more.
func (c *connection) sweep() {
	if len(c.views.retired) == 0 || c.session.InTransaction() {
		return
	}
	for key, loans := range c.views.retired {
		if l, has := c.views.byName[key]; has {
			loans = append(loans, l)
		}
		rows, err := c.table(context.Background(), "SELECT sql FROM duckdb_views() WHERE temporary AND lower(view_name) = ?", engine.Arg{Value: key})
		if err != nil {
			return // They are kept, and looked at again.
		}
		delete(c.views.byName, key)
		delete(c.views.retired, key)
		for _, l := range loans {
			if len(rows) > 0 && strings.Contains(rows[0][0].(string), l.Table()) {
				c.views.byName[key] = l
			} else {
				l.close()
			}
		}
	}
}

func (v views) close() {
	for _, l := range v.byName {
		l.close()
	}
	for _, loans := range v.retired {
		for _, l := range loans {
			l.close()
		}
	}
}
