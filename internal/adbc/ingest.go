package adbc

import (
	"cmp"
	"context"
	"slices"
	"strings"

	spec "github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// target is where a bulk ingest goes.
type target struct {
	catalog, schema, table, mode string
	temporary                    bool
}

// ingest reads the stream only as fast as its rows are written, and commits them all or none.
func (c *connection) ingest(ctx context.Context, to target, stream array.RecordReader) (rows int64, notices []string, err error) {
	name, kind := syntax.Name{to.table}, "TABLE "
	switch {
	case to.temporary && to.catalog+to.schema != "":
		return -1, nil, outOfOrder("a temporary table is in no catalog or schema")
	case to.temporary:
		name, kind = syntax.Name{"temp", "main", to.table}, "TEMP TABLE "
	case to.catalog+to.schema != "":
		here := c.session.Place()
		if name = (syntax.Name{cmp.Or(to.catalog, here[0]), to.schema, to.table}); to.schema == "" {
			name = syntax.Name{to.catalog, to.table}
		}
	}
	s := &source{schema: stream.Schema(), stream: stream}
	l, err := c.borrow(s)
	if err != nil {
		return -1, nil, err
	}
	defer l.close()
	c.pulling.Store(true)
	defer c.pulling.Store(false)
	switch to.mode {
	case spec.OptionValueIngestModeCreate:
		rows, notices, err = c.exec(ctx, "CREATE "+kind+name.SQL()+" AS "+l.Query())
	case spec.OptionValueIngestModeReplace:
		rows, notices, err = c.exec(ctx, "CREATE OR REPLACE "+kind+name.SQL()+" AS "+l.Query())
	case spec.OptionValueIngestModeAppend:
		if rows, notices, err = c.appendExactly(ctx, name, l.Query()); failure.Is(err, failure.NotFound) && !s.scanned {
			missing := newError(failure.NotFound, err.Error())
			missing.SqlState = [5]byte([]byte("42S02")) // The standard's own tests ask for it.
			err = missing
		}
	case spec.OptionValueIngestModeCreateAppend:
		err = c.together(ctx, func() (err error) {
			if err = c.do(ctx, "CREATE "+kind+"IF NOT EXISTS "+name.SQL()+" AS "+l.Query()+" WHERE false"); err == nil {
				rows, notices, err = c.appendExactly(ctx, name, l.Query())
			}
			return err
		})
	default:
		err = failure.Invalid.Errorf("there is no mode of ingest %q; there are create, append, create_append and replace", strings.TrimPrefix(to.mode, "adbc.ingest.mode."))
	}
	return rows, notices, cmp.Or(s.failed, err)
}

// appendExactly is a load, and not SQL's own cast: a value that its column would round fails it. Text is read as SQL reads it.
func (c *connection) appendExactly(ctx context.Context, name syntax.Name, query string) (rows int64, notices []string, err error) {
	own, errOwn := c.table(ctx, "DESCRIBE "+name.SQL())
	given, errGiven := c.table(ctx, "DESCRIBE "+query)
	if err := cmp.Or(errOwn, errGiven); err != nil {
		return -1, nil, err
	}
	items := make([]string, len(given))
	for i, column := range given {
		from := duck.Column{Name: column[0].(string), Type: column[1].(string)}
		items[i] = syntax.ForceQuote(from.Name)
		if at := slices.IndexFunc(own, func(other []any) bool { return strings.EqualFold(other[0].(string), from.Name) }); at >= 0 && from.Type != "VARCHAR" {
			items[i] = duck.ExactCast(items[i], from, own[at][1].(string), "", "'the given rows'") + " AS " + items[i]
		}
	}
	return c.exec(ctx, "INSERT INTO "+name.SQL()+" BY NAME SELECT "+strings.Join(items, ", ")+" FROM ("+query+")")
}
