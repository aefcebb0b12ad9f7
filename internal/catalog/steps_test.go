package catalog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

func TestACommitIsTakenInStepsOrRefusedWhole(t *testing.T) {
	type faults = map[string]error
	other, view := Ident{"s", "u"}, &iceberg.View{}
	update := Change{Table: table, Updates: []iceberg.Update{iceberg.SetLocation{}}}
	drop, rename := Change{Table: other, Drop: true}, Change{Table: table, RenameTo: &other}
	tables := func(changes ...Change) Commit { return Commit{Tables: changes} }
	implicit := Commit{Namespaces: []NamespaceChange{{Name: "s", Create: true, Implicit: true}}, Tables: []Change{update}}
	cascade := Commit{Namespaces: []NamespaceChange{{Name: "s", Drop: true}}, Tables: []Change{drop}, Views: []ViewChange{{View: table, Before: view}}}
	views, exists, gone := Abilities{Views: true}, failure.Exists.Errorf("there"), failure.NotFound.Errorf("gone")

	for name, c := range map[string]struct {
		able   Abilities
		commit Commit
		faults faults // each happens once
		steps  string
		want   failure.Kind
	}{
		"no renames":      {commit: tables(rename), want: failure.Unsupported},
		"no registering":  {commit: tables(Change{Register: "f"}), want: failure.Unsupported},
		"no rewrites":     {commit: tables(Change{Rewrite: &iceberg.Metadata{}}), want: failure.Unsupported},
		"no views":        {commit: Commit{Views: []ViewChange{{After: view}}}, want: failure.Unsupported},
		"no nesting":      {commit: Commit{Namespaces: []NamespaceChange{{Name: "a.b", Create: true}}}, want: failure.Unsupported},
		"no properties":   {commit: Commit{Namespaces: []NamespaceChange{{Remove: []string{"k"}}}}, want: failure.Unsupported},
		"one table only":  {commit: tables(update, update), want: failure.Unsupported},
		"update and drop": {able: Abilities{MultiTable: true}, commit: tables(update, drop), want: failure.Unsupported},
		"two views":       {able: views, commit: Commit{Views: []ViewChange{{View: table, Before: view}, {View: other, After: &iceberg.View{}}}}, want: failure.Unsupported},

		"rename":       {able: Abilities{Rename: true}, commit: tables(rename), steps: "move"},
		"with reads":   {able: Abilities{MultiTable: true}, commit: Commit{Tables: []Change{update, update}, Reads: []Change{{}}}, steps: "update3"},
		"view renamed": {able: views, commit: Commit{Views: []ViewChange{{View: other, After: view}, {View: table, Before: view}}}, steps: "s.t>s.u"},
		"table gone":   {commit: tables(update), faults: faults{"update1": gone}, steps: "update1", want: failure.Conflict},

		"implicit schema exists":    {commit: implicit, faults: faults{"schema": exists}, steps: "schema update1"},
		"implicit schema forbidden": {commit: implicit, faults: faults{"schema": Forbidden("no")}, steps: "schema update1"},
		"implicit schema fails":     {commit: implicit, faults: faults{"schema": ServerFault("no")}, steps: "schema", want: failure.IO},
		"name taken after it":       {commit: implicit, faults: faults{"update1": exists}, steps: "schema update1", want: failure.Conflict},

		"cascade":           {able: views, commit: cascade, faults: faults{"schema": exists}, steps: "schema move view schema"},
		"cascade forbidden": {able: views, commit: cascade, faults: faults{"schema": Forbidden("no")}, steps: "schema", want: failure.Denied},
		"cascade not begun": {able: views, commit: cascade, faults: faults{"schema": exists, "move": gone}, steps: "schema move", want: failure.Conflict},
		"cascade half done": {able: views, commit: cascade, faults: faults{"schema": exists, "view": gone}, steps: "schema move view", want: failure.IO},
	} {
		var taken []string
		take := func(step string) error {
			defer delete(c.faults, step)
			taken = append(taken, step)
			return c.faults[step]
		}
		err := Steps{
			Namespace:  func(context.Context, NamespaceChange) error { return take("schema") },
			Update:     func(_ context.Context, changes []Change) error { return take(fmt.Sprint("update", len(changes))) },
			Move:       func(context.Context, Change) error { return take("move") },
			View:       func(context.Context, ViewChange) error { return take("view") },
			RenameView: func(_ context.Context, from, to Ident) error { return take(fmt.Sprint(from, ">", to)) },
		}.Commit(t.Context(), c.able, c.commit)
		if got := strings.Join(taken, " "); got != c.steps || kindOf(err) != c.want {
			t.Errorf("%s: took %q and got %v; want %q and %q", name, got, err, c.steps, c.want)
		}
		if err := (Abilities{Atomic: true}).Admit(c.commit); err != nil {
			t.Errorf("%s: an atomic catalog %v", name, err)
		}
	}
}

func TestOnlyATakenOrMissingNameIsAConflict(t *testing.T) {
	for kind, want := range map[failure.Kind]failure.Kind{
		failure.Exists: failure.Conflict, failure.NotFound: failure.Conflict, failure.OutcomeUnknown: failure.OutcomeUnknown,
	} {
		err := AsConflict(kind.Errorf("words"))
		if kindOf(err) != want || err.Error() != "words" || errors.Is(err, ErrTaken) != (kind == failure.Exists) {
			t.Errorf("%s became %s: %v", kind, kindOf(err), err)
		}
	}
}
