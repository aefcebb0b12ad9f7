package hive

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/catalogtest"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/testenv"
)

// The server takes long to start, so one serves all these tests.
func TestMetastore(t *testing.T) {
	address, err := ParseAddress(testenv.Metastore(t))
	check(t, err)
	t.Run("conformance", func(t *testing.T) {
		catalogtest.Run(t, func(t *testing.T) func() catalog.Catalog {
			warehouse := t.TempDir()
			return func() catalog.Catalog { return clientOf(t, address, warehouse) }
		})
	})
	for name, test := range map[string]func(*fixture){
		"entry": (*fixture).testEntry, "Hive's tables": (*fixture).testHiveTables, "location": (*fixture).testLocation,
		"writers": (*fixture).testWriters, "writers without locks": (*fixture).testWritersWithoutLocks, "no comparison": (*fixture).testNoComparison,
		"held lock": (*fixture).testHeldLock, "expired lock": (*fixture).testExpiredLock, "heartbeats": (*fixture).testHeartbeats,
		"ignored lock": (*fixture).testIgnoredLock, "lost replies": (*fixture).testLostReplies, "lost call": (*fixture).testLostCall,
		"server faults": (*fixture).testServerFaults,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, address)
			if test(f); len(f.claims()) > 0 {
				t.Errorf("locks are left: %v", f.claims())
			}
		})
	}
}

func (f *fixture) testEntry() {
	t, ctx := f.t, f.t.Context()
	first, err := f.entry(ctx, f.id)
	check(t, err)
	theirs := first.with(record{tableOwner: "ana"}).setting(map[string]string{"theirs": "kept"})
	_, err = f.ask(ctx, "alter", alterTable, alteration(f.id, theirs, ""))
	check(t, err)
	f.id.Name = "T"
	check(t, f.set(ctx, f.Catalog, "gc.enabled"))
	e, err := f.entry(ctx, f.id)
	check(t, err)
	for key, want := range map[string]string{tableType: "ICEBERG", external: "TRUE", previousLocation: first.file(), "theirs": "kept", "external.table.purge": "false"} {
		if got := e.parameters()[key]; got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	if e.fields[tableOwner] != "ana" || !reflect.DeepEqual(itemsOf[record](e.storage(), storageColumns), []record{{1: "id", 2: "bigint", 3: "the key"}}) {
		t.Errorf("got the entry %v", e)
	}
	check(t, f.commit(catalog.Change{Drop: true}))
	f.wantFiles(2)
	f.id.Name = "it's"
	wantError(t, f.make(), failure.Invalid, "not a valid name")
	f.id.Name = "t"
}

func (f *fixture) testHiveTables() {
	t, ctx := f.t, f.t.Context()
	e, err := f.entry(ctx, f.id)
	check(t, err)
	_, err = f.ask(ctx, "alter", alterTable, alteration(f.id, e.setting(map[string]string{external: ""}), ""))
	check(t, err)
	wantError(t, f.commit(catalog.Change{RenameTo: &catalog.Ident{Namespace: f.id.Namespace, Name: "u"}}), failure.Unsupported, "managed table")
	_, err = f.ask(ctx, "alter", alterTable, alteration(f.id, e.setting(map[string]string{tableType: "", metadataLocation: ""}), ""))
	check(t, err)
	if objects, err := f.List(ctx, f.id.Namespace); len(objects) > 0 || err != nil {
		t.Errorf("got the listing %v, %v", objects, err)
	}
	_, err = f.Load(ctx, f.id)
	wantError(t, err, failure.Unsupported, "hive_to_iceberg('file:"+f.folder())
	wantError(t, f.commit(catalog.Change{Drop: true}), failure.Unsupported, "is a Hive table")
	wantError(t, f.make(), failure.Conflict, "the name is taken")
	wantError(t, f.Commit(ctx, catalog.Commit{Namespaces: []catalog.NamespaceChange{{Name: f.id.Namespace, Drop: true}}}), failure.Invalid, "is not empty")
}

// A change of a database's location is made whole, or refused.
func (f *fixture) testLocation() {
	location := f.t.TempDir()
	err := f.Commit(f.t.Context(), catalog.Commit{Namespaces: []catalog.NamespaceChange{{Name: f.id.Namespace, Set: iceberg.Properties{"location": location, "a": "1"}}}})
	if err != nil {
		wantError(f.t, err, failure.Unsupported, "location or comment")
	}
	got, _ := f.NamespaceProperties(f.t.Context(), f.id.Namespace)
	if f.sameProperties(got, iceberg.Properties{"location": location, "a": "1"}) != (err == nil) || (got["a"] != "") != (err == nil) {
		f.t.Errorf("got the properties %v after %v", got, err)
	}
}

func (f *fixture) race() {
	const writers, commits = 4, 5
	before := len(f.properties())
	var racing sync.WaitGroup
	for writer := range writers {
		c := clientOf(f.t, f.config.Address, "")
		racing.Go(func() {
			for made := 0; made < commits; {
				if err := f.set(f.t.Context(), c, fmt.Sprint("key", writer, made)); err == nil {
					made++
				} else if !failure.Is(err, failure.Conflict) {
					f.t.Error(err)
					return
				}
			}
		})
	}
	if racing.Wait(); len(f.properties()) != before+writers*commits {
		f.t.Errorf("commits were lost: %v", f.properties())
	}
}

// notComparing plays a server from before expected parameters.
func notComparing(call message, forward func() *message) *message {
	delete(call.body, 4)
	return forward()
}

func (f *fixture) testWriters() {
	f.always(alterTable, notComparing) // Only the lock keeps them apart.
	f.race()
	f.wantFiles(21)
}

func (f *fixture) testWritersWithoutLocks() {
	check(f.t, f.set(f.t.Context(), f.Catalog, lockEnabled))
	f.always(requestLock, losingTheCall)
	f.race()
}

func (f *fixture) testNoComparison() {
	check(f.t, f.set(f.t.Context(), f.Catalog, lockEnabled))
	f.always(alterTable, notComparing)
	f.race()
}

func (f *fixture) testHeldLock() {
	t, ctx, waited := f.t, f.t.Context(), make(chan error, 1)
	check(t, f.direct.locked(ctx, f.id, func(func() error) error {
		f.lockPatience = 100 * time.Millisecond
		wantError(t, f.set(ctx, f.Catalog, "a"), failure.IO, "still locked by "+userName())
		f.lockPatience = time.Minute
		canceled, cancel := context.WithCancel(ctx)
		defer cancel()
		f.once(checkLock, func(_ message, forward func() *message) *message { cancel(); return forward() })
		wantError(t, f.set(canceled, f.Catalog, "b"), failure.Canceled, "")
		queued := make(chan struct{})
		f.once(checkLock, func(_ message, forward func() *message) *message { defer close(queued); return forward() })
		go func() { waited <- f.set(ctx, f.Catalog, "c") }()
		if <-queued; len(f.claims()) != 2 || len(f.properties()) != 0 {
			t.Errorf("got the locks %v and the properties %v", f.claims(), f.properties())
		}
		return nil
	}))
	check(t, <-waited)
	f.wantFiles(2)
}

func (f *fixture) testExpiredLock() {
	f.once(heartbeat, func(call message, forward func() *message) *message {
		_, _ = f.direct.ask(f.t.Context(), "unlock", unlock, call.body)
		return forward()
	})
	wantError(f.t, f.set(f.t.Context(), f.Catalog, "a"), failure.Conflict, "cannot keep the lock")
	f.wantFiles(1)
}

func (f *fixture) testHeartbeats() {
	var beats atomic.Int32
	f.heartbeatInterval = time.Millisecond
	f.always(heartbeat, func(_ message, forward func() *message) *message { defer beats.Add(1); return forward() })
	check(f.t, f.locked(f.t.Context(), f.id, func(held func() error) error {
		for deadline := time.Now().Add(time.Minute); beats.Load() < 3; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				f.t.Fatal("no heartbeats came")
			}
		}
		return held()
	}))
}

// slipIn commits without the lock.
func (f *fixture) slipIn(key string) {
	ctx := f.t.Context()
	table, _ := f.direct.Load(ctx, f.id)
	e, _ := f.direct.entry(ctx, f.id)
	next, _ := iceberg.Apply(table.Metadata, table.File, []iceberg.Update{iceberg.SetProperties{Properties: iceberg.Properties{key: "set"}}}, time.Now())
	file, _ := f.direct.files.Write(ctx, next, table.File)
	if _, err := f.direct.ask(ctx, "alter", alterTable, alteration(f.id, e.describingTable(file, next, nil), "")); err != nil {
		f.t.Error(err)
	}
}

func (f *fixture) testIgnoredLock() {
	f.once(alterTable, func(_ message, forward func() *message) *message { f.slipIn("theirs"); return forward() })
	wantError(f.t, f.set(f.t.Context(), f.Catalog, "ours"), failure.Conflict, "changed meanwhile")
	f.wantFiles(2)
}

func (f *fixture) testLostReplies() {
	t, ctx := f.t, f.t.Context()
	for _, m := range []method{getTable, requestLock, heartbeat, alterTable, unlock} {
		f.once(m, losingTheReply)
		check(t, f.set(ctx, f.Catalog, m.name))
	}
	f.once(alterTable, func(_ message, forward func() *message) *message { forward(); f.slipIn("a"); f.slipIn("b"); return nil })
	if check(t, f.set(ctx, f.Catalog, "overtaken")); len(f.properties()) != 8 {
		t.Errorf("got the properties %v", f.properties())
	}
	renamed := catalog.Ident{Namespace: f.id.Namespace, Name: "u"}
	f.once(alterTable, losingTheReply)
	check(t, f.commit(catalog.Change{RenameTo: &renamed}))
	f.once(createTable, losingTheReply)
	check(t, f.make())
	f.once(dropTable, losingTheReply)
	check(t, f.commit(catalog.Change{Drop: true}))
}

func (f *fixture) testLostCall() {
	f.once(alterTable, losingTheCall)
	wantError(f.t, f.set(f.t.Context(), f.Catalog, "a"), failure.OutcomeUnknown, "broke")
	f.wantFiles(2) // The call could still arrive.
}

func (f *fixture) testServerFaults() {
	failed := returning(record{2: record{1: "a listener failed"}})
	f.once(alterTable, func(message, func() *message) *message { return failed })
	wantError(f.t, f.set(f.t.Context(), f.Catalog, "a"), failure.IO, "a listener failed")
	f.once(alterTable, func(_ message, forward func() *message) *message { forward(); return failed })
	check(f.t, f.set(f.t.Context(), f.Catalog, "b"))
	f.wantFiles(2)
}
