package pipeline

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/exec/ddl"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/source/postgres"
	"github.com/eider-lake/eider/internal/syntax"
)

// defineMirror finds the tables, and refuses what would stop the first copy.
func defineMirror(st *query.Statement, l *lake.Lake, f *flow.Feed, s *syntax.CreateFeed) error {
	address, err := url.Parse(f.From)
	if err != nil || address.Scheme != "postgres" && address.Scheme != "postgresql" {
		return failure.Invalid.Errorf("a mirror's source is given as postgres://user@host:port/database")
	} else if _, has := address.User.Password(); has || address.Query().Has("password") || address.Query().Has("sslpassword") || syntax.HoldsSecret(syntax.Quote(address.Host+address.Path)) {
		return failure.Invalid.Errorf("the address would put a password in the catalog; leave it out, and put it in PGPASSWORD or ~/.pgpass where the mirror runs")
	}
	conn, err := connect(st.Ctx, f)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.CheckServer(st.Ctx); err != nil {
		return err
	}
	for _, written := range s.Tables {
		name, err := conn.Find(st.Ctx, written)
		if err != nil {
			return err
		} else if slices.ContainsFunc(f.Tables, func(other [2]string) bool { return strings.EqualFold(other[1], name.Table) }) {
			return failure.Invalid.Errorf("two of the tables would both be called %s; mirror them into two schemas", syntax.QuoteName(name.Table))
		}
		f.Tables = append(f.Tables, [2]string{name.Schema, name.Table})
	}
	tables, generated, err := describeLogged(st.Ctx, conn, f)
	if err == nil {
		err = conn.CheckPublisher(st.Ctx, tables)
	}
	if err != nil {
		return err
	} else if generated != nil {
		st.Notices = append(st.Notices, "the mirror leaves out the generated columns, which PostgreSQL does not log: "+strings.Join(generated, ", "))
	}
	return placeMirror(st, l, f, s.Into)
}

// placeMirror makes the schema if need be, and finds the names of the tables free there.
func placeMirror(st *query.Statement, l *lake.Lake, f *flow.Feed, schema syntax.Name) error {
	p, exists, err := st.SchemaNamed(schema)
	if f.Into.Namespace = p.Namespace; err != nil {
		return err
	} else if p.Lake != l {
		return failure.Invalid.Errorf("a mirror writes to a schema of its own catalog, which %s is not", schema.Quoted())
	} else if !exists {
		_, err := ddl.RunOnSchema(st, &syntax.CreateSchema{Name: schema}, schema)
		return err
	}
	for _, id := range f.Targets() {
		if _, err := mirroredTable(st, l, f, id); err != nil {
			return err
		}
	}
	return nil
}

// mirroredTable returns nil if there is none yet, and refuses one that is not the mirror's.
func mirroredTable(st *query.Statement, l *lake.Lake, f *flow.Feed, id catalog.Ident) (*table.Table, error) {
	o, err := st.LookupExactly(syntax.Name{id.Name}, l.Place(id.Namespace))
	if o == nil {
		return nil, err
	}
	t, err := st.Described(o)
	if err != nil && !o.View {
		return nil, err
	} else if err != nil || flow.MirroredOf(t.Metadata).Mirror != flow.Named(f.ID) || flow.MirroredOf(t.Metadata).Table != o.Ident {
		return nil, failure.Exists.Errorf("%s exists, and is not this mirror's; drop or rename it, or mirror into another schema", o)
	}
	return t, nil
}

func connect(ctx context.Context, f *flow.Feed) (*postgres.Conn, error) {
	db, err := postgres.Parse(f.From)
	if err != nil {
		return nil, err
	}
	return db.Connect(ctx)
}

// describeLogged returns the mirror's sources as the log has them, and the columns that this leaves out.
func describeLogged(ctx context.Context, conn *postgres.Conn, f *flow.Feed) (tables []*postgres.Table, generated []string, err error) {
	names := make([]postgres.Name, len(f.Tables))
	for i, source := range f.Tables {
		names[i] = postgres.Name{Schema: source[0], Table: source[1]}
	}
	if tables, err = conn.Describe(ctx, names, f.Slot); failure.Is(err, failure.NotFound) {
		err = fmt.Errorf("%w; replace the mirror with one that lists its tables as they are now", err)
	}
	for i := 0; i < len(tables) && err == nil; i++ {
		var columns []string
		tables[i], columns, err = tables[i].Logged()
		for _, column := range columns {
			generated = append(generated, names[i].Table+"."+column)
		}
	}
	return tables, generated, err
}

// storeMirror gives the mirror a new slot, which its follower will make. The definition comes first, so that no slot is ever without one.
func storeMirror(st *query.Statement, o *lake.Object, exists bool, f *flow.Feed) error {
	if _, err := write.ChangeIn(st, o.Lake); err != nil {
		return err
	} else if exists {
		if err := retire(st, o, f.Targets(), false); err != nil {
			return err
		}
	}
	f.Slot = "eider_" + strings.ToLower(rand.Text())
	return storeFeed(st, o, exists, f)
}

func dropMirror(st *query.Statement, o *lake.Object, force bool) error {
	tx, err := write.ChangeIn(st, o.Lake)
	if err = cmp.Or(err, outsideTransaction(st, "DROP MIRROR"), mayFeed(st, syntax.Mirror)); err == nil {
		err = retire(st, o, nil, force)
	}
	if err != nil {
		return err
	}
	return tx.DropView(st.Ctx, o.Ident)
}

// retire drops a mirror's slot, and makes ordinary tables of its own but for some.
func retire(st *query.Statement, o *lake.Object, kept []catalog.Ident, force bool) error {
	f, err := trustedFeed(st, o)
	dropSlot := func(ctx context.Context) error {
		conn, err := connect(ctx, f)
		if err != nil {
			return err
		}
		defer conn.Close()
		return postgres.Slot{Conn: conn, Name: f.Slot}.Drop(ctx)
	}
	if err == nil {
		err = dropSlot(st.Ctx)
	}
	switch {
	case f == nil:
		return map[bool]error{false: err}[force]
	case err == nil:
		st.Tx.OnCommit(dropSlot) // A server that had yet to make it may have done so meanwhile.
	case !force:
		return fmt.Errorf("the replication slot of %s cannot be dropped, so the mirror stays; DROP MIRROR %s FORCE leaves the slot to you: %w", f, flow.Named(f.ID), err)
	default:
		st.Notices = append(st.Notices, fmt.Sprintf("the slot could not be dropped; in PostgreSQL, run SELECT pg_drop_replication_slot(%s); DROP PUBLICATION %s", syntax.Quote(f.Slot), syntax.QuoteName(f.Slot)))
	}
	tx, err := write.UpkeepIn(st, o.Lake)
	for _, id := range f.Targets() {
		if t, _ := mirroredTable(st, o.Lake, f, id); t != nil && err == nil && !slices.Contains(kept, id) {
			err = tx.Advance(st.Ctx, id, catalog.MirrorCursor, "")
		}
	}
	return err
}
