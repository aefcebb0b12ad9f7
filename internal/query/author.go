package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// A task or a refresh runs with its maker's rights, while nobody looks on. Whoever can put a view, a macro or a stream in its way
// must not get at more by that, so there each reads only what its author could.

// vouch checks a stored text if the statement is such a one. Until leave is called, the author also answers for the texts that this one uses.
func (st *Statement) vouch(o *lake.Object, view *iceberg.View, tokens syntax.Tokens, base lake.Place) (leave func(), err error) {
	outer := st.authors
	if leave = func() { st.authors = outer }; !st.IsRefresh && !flow.IsInTask(st.Ctx) {
		return leave, nil
	}
	author, isPeer, err := o.Lake.AuthorOf(st.Ctx, o.Ident, view)
	if view.Properties.Bool(catalog.SecureProperty, false) { // Its readers need no right to its tables.
		st.authors = nil
	}
	if !isPeer && err == nil {
		st.authors = append(slices.Clip(st.authors), author)
	}
	if st.authors == nil || err != nil {
		return leave, err
	}
	read, err := st.readBy(o, view, tokens, base)
	for _, author := range st.authors {
		for i := 0; i < len(read) && err == nil; i++ {
			err = st.mayRead(author, read[i])
		}
	}
	if failure.Is(err, failure.Denied) {
		var names []string
		for _, author := range st.authors {
			names = append(names, author.Name)
		}
		err = fmt.Errorf("%s can read here only what %s may, who wrote it or what leads to it: %w", o, strings.Join(names, " and "), err)
	}
	return leave, err
}

// readBy lists what a stored text names, unless it reaches beyond its catalog's tables.
func (st *Statement) readBy(o *lake.Object, view *iceberg.View, tokens syntax.Tokens, base lake.Place) (read []*lake.Object, err error) {
	if stream := flow.StreamOf(view); stream != nil {
		source, err := st.ByUUID(o.Lake, stream.UUID, stream.Table)
		if source == nil { // Reading the stream will say so.
			return nil, err
		}
		return []*lake.Object{source}, nil
	}
	if _, err := st.admit(tokens, func(string) error { return NotForGuests("a file") }); err != nil {
		return nil, err
	}
	tree, err := st.TreeOf(tokens, false)
	if err != nil {
		return nil, err
	}
	for _, t := range tree.Tables {
		var found *lake.Object
		switch {
		case t.Call && slices.Contains(GuestTableFunctions, strings.ToLower(t.Name.Last())):
			continue
		case t.Call:
			found, _, err = st.calledMacro(t.Name, base)
		case !t.Literal:
			found, err = st.LookupInLakes(t.Name, base)
		}
		if found == nil || found.Lake.Name != o.Lake.Name {
			return nil, cmp.Or(err, failure.Denied.Errorf("%s is no table or view of their catalog", storage.Redact(t.Name.Quoted())))
		}
		read = append(read, found)
	}
	for _, call := range tree.Calls {
		if macro, _, err := st.calledMacro(call.Name, base); err != nil {
			return nil, err
		} else if macro != nil {
			read = append(read, macro)
		}
	}
	return read, nil
}

func (st *Statement) mayRead(author access.Maker, o *lake.Object) error {
	uuid := ""
	if !o.View {
		t, err := st.Described(o)
		if err != nil {
			return err
		}
		uuid = t.Metadata.UUID
	}
	if !author.ReadsAll(o.Ident, uuid) {
		return failure.Denied.Errorf("%s may not read all of %s", author.Name, o)
	}
	return nil
}
