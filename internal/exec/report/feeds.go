package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// FeedAt reads the definition of a pipe or a mirror.
func FeedAt(st *query.Statement, o *lake.Object) (*flow.Feed, error) {
	view, err := st.LoadView(o)
	if err != nil {
		return nil, err
	} else if f := flow.FeedOf(o.Ident, view); f != nil {
		return f, nil
	}
	return nil, failure.Corrupt.Errorf("%s has no definition that eider can read", access.Mention(o.Ident))
}

func showFeeds(st *query.Statement, p lake.Place, kind string) (string, error) {
	objects, err := st.Suffixed(p, syntax.Suffix(kind))
	var rows [][]any
	for _, o := range objects {
		f, errFeed := FeedAt(st, o)
		books, errBooks := o.Lake.Books("a " + kind)
		if err := cmp.Or(errFeed, errBooks); err != nil {
			return "", err
		}
		status, err := books.Heard(st.Ctx, f.UUID)
		if err != nil {
			return "", err
		}
		var lag any
		if !status.Current.IsZero() {
			lag = fmt.Sprint(max(0, time.Since(status.Current).Milliseconds()), " milliseconds")
		}
		rows = append(rows, []any{flow.Named(o.Ident).Name, o.Namespace, f.State(status), lag, status.Behind, duck.NullIfEmpty(status.Error), f.From, f.Into.String(), duck.NullIfEmpty(f.Slot)})
	}
	columns := []string{"name VARCHAR", "schema_name VARCHAR", "state VARCHAR", "lag INTERVAL", "lag_bytes BIGINT", "error VARCHAR", "source VARCHAR", "target VARCHAR", "slot VARCHAR"}
	if kind == syntax.Mirror {
		return duck.Values(columns, rows), err
	}
	return "SELECT * EXCLUDE (slot) RENAME (lag_bytes AS lag_messages) FROM (" + duck.Values(columns, rows) + ")", err
}

func showCreateFeed(st *query.Statement, kind string, name syntax.Name) (string, error) {
	o, err := st.FindSuffixed(name, st.Place, syntax.Suffix(kind))
	if o == nil {
		return "", cmp.Or(err, failure.NotFound.Errorf("%s %s does not exist", kind, name.Quoted()))
	}
	f, err := FeedAt(st, o)
	if err != nil {
		return "", err
	}
	into, tables := " INTO ", make([]string, len(f.Tables))
	for i, source := range f.Tables {
		tables[i] = syntax.Name(source[:]).Quoted()
	}
	if kind == syntax.Mirror {
		into = " TABLES (" + strings.Join(tables, ", ") + ") INTO SCHEMA "
	}
	sql := "CREATE " + strings.ToUpper(kind) + " " + flow.Named(o.Ident).In(o.Lake.Name) + " FROM " + syntax.Quote(f.From) + into + f.Into.In(o.Lake.Name) + ";"
	return duck.Values([]string{"sql VARCHAR"}, [][]any{{sql}}), nil
}
