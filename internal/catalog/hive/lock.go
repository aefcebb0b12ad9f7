package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/spell"
)

// The values of LockType, LockLevel, DataOperationType and LockState that are needed.
const (
	exclusive, tableLevel, noTransaction int32 = 3, 2, 6
	acquired, waiting                    int32 = 1, 2
)

// The fields of a ShowLocksResponseElement.
const shownID, shownState, shownUser, shownHost, shownAgent = 1, 5, 10, 11, 13

const firstLockPause, longestLockPause = 20 * time.Millisecond, time.Second

// lock is a claim to the metastore's exclusive lock on a name. The server grants claims in their order.
type lock struct {
	catalog *Catalog
	on      catalog.Ident
	agent   string // marks the claim, so that it can be found if the reply is lost
	id      int64
	state   int32
	strays  bool // set if a claim may be there whose id never came
}

// locked runs work under the lock on a name. Just before its change, work calls held, which fails if the lock has expired.
func (c *Catalog) locked(ctx context.Context, id catalog.Ident, work func(held func() error) error) error {
	if strings.ContainsAny(id.Namespace+id.Name, `'\`) { // Hive 2 pastes a lock's names into SQL.
		return failure.Invalid.Errorf("%s is not a valid name in a Hive metastore", id)
	}
	l := &lock{catalog: c, on: folded(id), agent: "eider-" + uuid.NewString()}
	defer l.release(ctx)
	if err := l.request(ctx); err != nil {
		return err
	}
	if err := l.await(ctx); err != nil {
		return err
	}
	var beating sync.WaitGroup
	alive, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer func() { stop(); beating.Wait() }()
	beating.Go(func() {
		for pause(alive, c.heartbeatInterval) == nil {
			_ = l.beat(alive) // held finds out whether it mattered.
		}
	})
	return work(func() error { return l.beat(ctx) })
}

func (l *lock) request(ctx context.Context) error {
	host, _ := os.Hostname()
	component := record{1: exclusive, 2: tableLevel, 3: l.on.Namespace, 4: l.on.Name, 6: noTransaction}
	request := record{1: listOf(component), 3: userName(), 4: cmp.Or(host, "unknown"), 5: l.agent}
	return l.catalog.config.Router.Retry(ctx, func() error {
		if l.strays { // A second claim would wait for the first.
			if claims, err := l.claims(ctx, shownAgent, l.agent); err != nil {
				return err
			} else if len(claims) > 0 {
				l.id, l.state = field[int64](claims[0], shownID), field[int32](claims[0], shownState)
				return nil
			}
		}
		sending := catalog.Send(ctx)
		defer sending.End()
		reply, lost, err := l.catalog.attempt(ctx, sending, "lock "+l.on.String(), requestLock, record{1: request})
		l.strays = l.strays || lost || errors.Is(err, catalog.ErrServerFault)
		l.id, l.state = field[int64](field[record](reply, 0), 1), field[int32](field[record](reply, 0), 2)
		return err
	})
}

// await needs no heartbeats: each check counts as one.
func (l *lock) await(ctx context.Context) error {
	deadline := time.Now().Add(l.catalog.lockPatience)
	for wait := firstLockPause; l.state == waiting; wait = min(wait*3/2, longestLockPause) {
		if time.Now().After(deadline) {
			return failure.IO.Errorf("cannot lock %s: it is still locked%s after %s", l.on, l.holder(ctx), l.catalog.lockPatience)
		}
		if err := pause(ctx, wait); err != nil {
			return err
		}
		reply, err := l.catalog.ask(ctx, "lock "+l.on.String(), checkLock, record{1: record{1: l.id}})
		if err != nil {
			return err
		}
		l.state = field[int32](field[record](reply, 0), 2)
	}
	if l.state != acquired {
		return failure.IO.Errorf("cannot lock %s: the metastore refused the lock", l.on)
	}
	return nil
}

func (l *lock) beat(ctx context.Context) error {
	_, err := l.catalog.ask(ctx, "keep the lock on "+l.on.String(), heartbeat, record{1: record{1: l.id}})
	return err
}

// claims lists those on the name that have a value in a field.
func (l *lock) claims(ctx context.Context, id int16, value any) (found []record, err error) {
	reply, err := l.catalog.ask(ctx, "list the locks on "+l.on.String(), showLocks, record{1: record{1: l.on.Namespace, 2: l.on.Name}})
	for _, claim := range itemsOf[record](field[record](reply, 0), 1) {
		if claim[id] == value {
			found = append(found, claim)
		}
	}
	return found, err
}

// holder is a phrase for a message, or "".
func (l *lock) holder(ctx context.Context) string {
	claims, _ := l.claims(ctx, shownState, acquired)
	if len(claims) == 0 {
		return ""
	}
	first := claims[0]
	return spell.Visible(fmt.Sprintf(" by %s on %s (lock %d)", field[string](first, shownUser), field[string](first, shownHost), field[int64](first, shownID)))
}

// release outlasts a cancellation. A claim that it cannot remove stays until the server expires it.
func (l *lock) release(ctx context.Context) {
	sending := catalog.Send(ctx)
	defer sending.End()
	remove := func(id int64) {
		_, _ = l.catalog.ask(sending, "unlock "+l.on.String(), unlock, record{1: record{1: id}})
	}
	if l.id != 0 {
		remove(l.id)
	}
	if l.strays {
		claims, _ := l.claims(sending, shownAgent, l.agent)
		for _, claim := range claims {
			remove(field[int64](claim, shownID))
		}
	}
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}
