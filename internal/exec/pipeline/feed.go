package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/exec/ddl"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// Stepper runs a function as a statement of its own, and again after a conflict.
type Stepper func(ctx context.Context, do func(*query.Statement) error) error

// Follower brings a feed's changes into the lake, a batch to each commit.
type Follower struct {
	*flow.Feed
	Lake  string
	Steps Stepper
	// Forever is for a server. Otherwise it ends with the changes that were there at its start.
	Forever bool

	force          bool
	added, removed int64 // rows; a pipe counts those that it rejects as removed
}

// batchTime is how long changes are gathered for one commit, unless the last commit took longer.
const batchTime = time.Second

// errStartOver says that the lake or the source is no longer as the follower took it to be.
var errStartOver = errors.New("the feed must start over")

// Follow records in the catalog how far it is, and what has stopped it.
func (f *Follower) Follow(ctx context.Context) error {
	follow := (&pipe{Follower: f}).follow
	if f.Kind == syntax.Mirror {
		follow = (&mirror{Follower: f}).follow
	}
	err := follow(ctx)
	for backoff := table.DefaultBackoff(); errors.Is(err, errStartOver) && backoff.Wait(ctx); {
		err = follow(ctx)
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	_ = f.hear(ctx, catalog.FeedStatus{Error: err.Error()}) // The first error is the one to report.
	return fmt.Errorf("%s: %w", f.Feed, err)
}

// step runs a statement, unless the feed has been dropped or replaced.
func (f *Follower) step(ctx context.Context, do func(*query.Statement, *lake.Lake) error) error {
	return f.Steps(ctx, func(st *query.Statement) error {
		l := st.Lakes.Named(f.Lake)
		if l == nil {
			return failure.NotFound.Errorf("catalog %s was detached", f.Lake)
		}
		now, err := trustedFeed(st, &lake.Object{Object: catalog.Object{Ident: f.ID, View: true}, Lake: l})
		if failure.Is(err, failure.NotFound) || err == nil && (now.UUID != f.UUID || now.Version != f.Version) {
			return errSuperseded
		} else if err != nil {
			return err
		}
		return do(st, l)
	})
}

var errSuperseded = failure.NotFound.Errorf("it was dropped or replaced meanwhile")

func (f *Follower) hear(ctx context.Context, status catalog.FeedStatus) error {
	return f.step(ctx, func(st *query.Statement, l *lake.Lake) error {
		books, err := l.Books("a " + f.Kind)
		if err != nil {
			return err
		}
		return books.Hear(ctx, f.UUID, status)
	})
}

// mayFeed allows only administrators, since a feed reaches any host with the passwords and files of the process that runs it.
func mayFeed(st *query.Statement, kind string) error {
	if host := st.Lakes.Host; host != nil && !host.User().IsAdministrator() {
		return failure.Denied.Errorf("only an administrator can make or run a %s, which uses the server's own passwords", kind)
	}
	return nil
}

// trustedFeed reads one that the caller may run. Whoever can make a view could forge it, and so have the passwords sent elsewhere.
func trustedFeed(st *query.Statement, o *lake.Object) (*flow.Feed, error) {
	f, err := report.FeedAt(st, o)
	if err != nil {
		return nil, err
	}
	view, _ := st.LoadView(o) // It has been loaded.
	author, _, err := o.Lake.AuthorOf(st.Ctx, o.Ident, view)
	_, errBooks := o.Lake.Books("a " + f.Kind)
	if err = cmp.Or(errBooks, mayFeed(st, f.Kind), err); err == nil && !author.IsAdministrator() {
		err = failure.Denied.Errorf("%s was made by %s, who is no administrator now; CREATE OR REPLACE makes it yours", f, author.Name)
	}
	return f, err
}

// outsideTransaction is for what acts on a source, which no ROLLBACK takes back.
func outsideTransaction(st *query.Statement, what string) error {
	if st.Tx.Explicit {
		return failure.Unsupported.Errorf("%s cannot run inside a transaction", what)
	}
	return nil
}

func createFeed(st *query.Statement, s *syntax.CreateFeed, apart Apart) error {
	o, _, err := ddl.NewObject(st, append(s.Name.Qualifier(), s.Name.Last()+syntax.Suffix(s.Kind)))
	if err != nil {
		return err
	}
	_, errBooks := o.Lake.Books("a " + s.Kind)
	old, err := st.FindSuffixed(s.Name, st.Place, syntax.Suffix(s.Kind))
	switch err = cmp.Or(errBooks, mayFeed(st, s.Kind), err); {
	case err != nil || old != nil && s.IfNotExists:
		return err
	case old != nil && !s.Replace:
		return failure.Exists.Errorf("%s %s already exists", s.Kind, flow.Named(old.Ident).In(o.Lake.Name))
	}
	o = cmp.Or(old, o)
	f := &flow.Feed{ID: o.Ident, Kind: s.Kind, From: s.From}
	if s.Kind == syntax.Pipe {
		if err := definePipe(st, o.Lake, f, s.Into); err != nil {
			return err
		}
		return storeFeed(st, o, old != nil, f)
	}
	if err := cmp.Or(outsideTransaction(st, "CREATE MIRROR"), defineMirror(st, o.Lake, f, s)); err != nil {
		return err
	} else if err := storeMirror(st, o, old != nil, f); err != nil {
		return err
	}
	st.Tx.OnCommit(func(context.Context) error {
		if _, err := catchUp(st.Ctx, o, apart, false); err != nil {
			return failure.KindOf(err).Errorf("the mirror is made, but its first copy is not; REFRESH MIRROR or a server tries again, and DROP MIRROR frees its slot: %w", err)
		}
		return nil
	})
	return nil
}

func storeFeed(st *query.Statement, o *lake.Object, exists bool, f *flow.Feed) error {
	definition := iceberg.ViewRepresentation{Type: "sql", Dialect: flow.FeedDialect, SQL: catalog.Encode(f)}
	return ddl.StoreDefinition(st, o, exists, definition, []iceberg.Field{{Name: f.Kind, Type: iceberg.Type{Kind: iceberg.String}}},
		iceberg.Properties{catalog.SecureProperty: "true", flow.SuspendedProperty: strconv.FormatBool(f.Suspended)})
}

func suspendFeed(st *query.Statement, o *lake.Object, suspend bool) error {
	kind, _ := syntax.JobOf(o.Name)
	tx, err := write.UpkeepIn(st, o.Lake)
	if err = cmp.Or(mayFeed(st, kind), err); err != nil {
		return err
	} else if kind == syntax.Mirror && suspend {
		st.Notices = append(st.Notices, "PostgreSQL keeps all its log for a mirror that is suspended; resume or drop it before the disk there is full")
	}
	return tx.SetViewProperty(st.Ctx, o.Ident, flow.SuspendedProperty, strconv.FormatBool(suspend))
}

func refreshFeed(st *query.Statement, s *syntax.RefreshFeed, apart Apart) (*query.Result, error) {
	o, err := find(st, s.Kind, s.Name, false)
	if err = cmp.Or(mayFeed(st, s.Kind), err, outsideTransaction(st, "REFRESH "+strings.ToUpper(s.Kind))); err != nil {
		return nil, err
	} else if _, err := write.ChangeIn(st, o.Lake); err != nil {
		return nil, err
	}
	f, err := catchUp(st.Ctx, o, apart, s.Force)
	if err != nil {
		return nil, err
	}
	return st.Values(Columns(s), []any{f.added, f.removed})
}

// catchUp follows a feed up to now. With force, a mirror first gets a new slot, and so a new copy.
func catchUp(ctx context.Context, o *lake.Object, apart Apart, force bool) (*Follower, error) {
	steps, end, err := apart.Steps(ctx)
	if err != nil {
		return nil, err
	}
	defer end()
	f := &Follower{Lake: o.Lake.Name, Steps: steps, force: force}
	read := func(st *query.Statement) (err error) {
		f.Feed, err = trustedFeed(st, o)
		return err
	}
	if err = steps(ctx, read); err == nil && force && f.Kind == syntax.Mirror {
		if err = steps(ctx, func(st *query.Statement) error { return storeMirror(st, o, true, f.Feed) }); err == nil {
			err = steps(ctx, read)
		}
	}
	if err != nil {
		return nil, err
	}
	return f, f.Follow(ctx)
}
