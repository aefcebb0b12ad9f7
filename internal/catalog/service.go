package catalog

import (
	"context"
	"errors"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Service is a catalog behind an API. Each question costs a round trip, its
// user may be shown only part of it, and it cannot make every commit.
type Service interface {
	Catalog
	// Abilities may have to ask the service, once.
	Abilities(ctx context.Context) (Abilities, error)
	// NamespacesIn lists the level below a namespace; below "", the top one.
	NamespacesIn(ctx context.Context, parent string) ([]string, error)
}

// Creator is a catalog that has the last word on a new table's location and ids.
type Creator interface {
	// Create returns the table that the service makes of a draft, whose Location may be empty.
	// A table that is staged exists only after a commit that asserts its creation. Any other exists already.
	Create(ctx context.Context, id Ident, draft *iceberg.Metadata) (t *Table, staged bool, err error)
}

// ErrForbidden is in the chain of a failure.Denied that is about one object: the service knows the user.
var ErrForbidden = errors.New("access is denied")

// ErrServerFault is in the chain of a failure.IO that the service itself reports. Some answer so to a name that they do not allow.
var ErrServerFault = errors.New("the server failed")

// ErrTaken is in the chain of a failure.Conflict over a name that is in use, perhaps by something that the user may not see.
var ErrTaken = errors.New("the name is taken")

// Forbidden returns an error with that text, and ErrForbidden in its chain.
func Forbidden(text string) error {
	return failure.Denied.Errorf("%w", failure.Reworded(ErrForbidden, text))
}

// ServerFault returns an error with that text, and ErrServerFault in its chain.
func ServerFault(text string) error {
	return failure.IO.Errorf("%w", failure.Reworded(ErrServerFault, text))
}

// Abilities says what a catalog can do.
type Abilities struct {
	// Atomic is set if any commit is all or nothing. If not, a commit is one change, but for MultiTable.
	Atomic bool
	// MultiTable is set if one commit can update several tables.
	MultiTable bool

	Views, Rename, Register, Rewrite, NestedNamespaces, NamespaceProperties bool

	// ChoosesLocation is set if a new table or view needs no location.
	ChoosesLocation bool
	// Purges is set if the service deletes a dropped table's files when Change.Purge asks it to.
	Purges bool
	// KeepsFiles is set if only the service may delete files.
	KeepsFiles bool
	// Asserts is set if a commit that only updates tables can rest on others.
	Asserts bool
	// TrimsBlindly is set if the service deletes old metadata files by a table's properties, whoever owns them.
	TrimsBlindly bool
}

// AbilitiesOf returns what any catalog can do.
func AbilitiesOf(ctx context.Context, c Catalog) (Abilities, error) {
	if service, ok := c.(Service); ok {
		return service.Abilities(ctx)
	}
	_, chooses := c.(Creator)
	return Abilities{
		Atomic: true, MultiTable: true, Asserts: true, Views: true, Rename: true, Register: true, Rewrite: true, NestedNamespaces: true, NamespaceProperties: true,
		ChoosesLocation: chooses,
	}, nil
}

// cancelGrace is how long a change that is under way has, after a cancellation, to say how it ended.
const cancelGrace = 10 * time.Second

// Sending is the context of one HTTP request that makes a change on a Service.
type Sending struct {
	context.Context
	connected atomic.Bool
	// End frees it.
	End func()
}

// Send returns a context that outlasts the cancellation of ctx by a little.
func Send(ctx context.Context) *Sending {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(cancelGrace, cancel) })
	s := &Sending{End: func() { stop(); cancel() }}
	s.Context = httptrace.WithClientTrace(later, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { s.connected.Store(true) }})
	return s
}

// Connected reports whether the request may have reached the server.
func (s *Sending) Connected() bool { return s.connected.Load() }

// mostPages ends a listing whose server always has one more page.
const mostPages = 100_000

// Pages reads a listing to its end. page is given a token, empty at first, and returns the next.
func Pages(action string, page func(token string) (next string, err error)) error {
	for token, seen := "", map[string]bool{}; len(seen) < mostPages && !seen[token]; {
		seen[token] = true
		var err error
		if token, err = page(token); token == "" || err != nil {
			return err
		}
	}
	return failure.IO.Errorf("cannot %s: the catalog's pages have no end", action)
}
