package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// admit refuses a guest each kind of statement that is not listed here, and what reaches beyond its tables.
func (a *attempt) admit() (err error) {
	if a.Lakes.Host == nil {
		return nil
	}
	parsed, parseErr := syntax.Parse(a.Tokens)
	if err := a.admitKind(parsed, parseErr); err != nil {
		return err
	}
	switch s := parsed.(type) {
	case *syntax.Access:
		if s.Policy != nil { // A policy's text is checked wherever it is bound.
			return nil
		}
	case *syntax.CreateTask, *syntax.CreateFeed: // A task's statements are checked when they run, and a feed has no SQL.
		return nil
	}
	a.Tokens, err = a.Admit(a.Tokens)
	return err
}

func (a *attempt) admitKind(parsed syntax.Statement, parseErr error) error {
	switch s := parsed.(type) {
	case nil:
		if a.Tokens.At(1).Is("VARIABLE") && a.Tokens[0].Is("SET", "RESET") {
			a.owner.keeps = true
			return nil
		} else if a.Tokens[0].StartsQuery() {
			return nil
		}
	case *syntax.Begin, *syntax.Commit, *syntax.Rollback, *syntax.Execute, *syntax.Deallocate, *syntax.Explain, *syntax.Access, *syntax.DropMacro, *syntax.Use,
		*syntax.Call: // That of a table function is checked as a query is.
		return parseErr
	case syntax.Pipeline, *syntax.Undrop, *syntax.UseBranch, *syntax.Foreign:
		return parseErr
	case *syntax.Prepare:
		a.owner.keeps = true
		return parseErr
	case *syntax.Insert, *syntax.RowChange, *syntax.AlterTable, *syntax.CopyInto:
		return admitTarget(syntax.TargetOf(s), parseErr)
	case *syntax.DropTable:
		if s.Purge {
			return query.NotForGuests("PURGE")
		}
		return admitTarget(s.Table, parseErr)
	case *syntax.CreateTable:
		return a.admitPlace(s.Table, parseErr)
	case *syntax.CreateView:
		return a.admitPlace(s.Table, parseErr)
	case *syntax.CreateMacro:
		return a.admitPlace(s.Name, parseErr)
	case *syntax.CreateSchema:
		return a.admitSchema(s.Name, parseErr)
	case *syntax.DropSchema:
		return a.admitSchema(s.Name, parseErr)
	case *syntax.Set:
		return admitSetting(a.Tokens, s, parseErr)
	case *syntax.CreateOther:
		if s.Temporary && slices.Contains([]string{"TABLE", "VIEW", "MACRO", "FUNCTION"}, s.What) {
			return a.admitTemporary(s.What)
		}
	case *syntax.Copy:
		if path, plain := (syntax.Option{Value: s.Path}).Text(); parseErr != nil {
			return parseErr
		} else if s.From && s.Table != nil && plain {
			return cmp.Or(admitTarget(s.Table, nil), a.Lakes.Host.MayRead(a.Ctx, path))
		}
		return lake.ErrNoFiles
	}
	// DuckDB is not asked to parse it: some statements do their work then.
	if parsed == nil && !a.DB.IsKeyword(a.Ctx, a.Tokens[0].Text) {
		return failure.Syntax.Errorf("syntax error at or near %.60q", a.Tokens[0].Text)
	}
	return query.NotForGuests(a.Tokens.Verb())
}

// admitTarget allows a lake's table or a temporary one. DuckDB's grammar is wider than ours, but the guard knows only ours.
func admitTarget(name syntax.Name, parseErr error) error {
	if parseErr == nil && (strings.ContainsAny(name.String(), `/\`) || lake.FormatOf(name.Last()) != "") {
		return query.NotForGuests("a name that could be a file's, as " + name.Quoted() + " could,")
	}
	return parseErr
}

// admitChange allows those whom a policy binds only an INSERT whose outcome cannot tell of what is hidden.
func (a *attempt) admitChange(parsed syntax.Statement, o *lake.Object) error {
	if a.Lakes.Host == nil || o.View {
		return nil
	}
	t, err := a.Described(o)
	if err != nil { // A damaged table can be dropped, and the host has the last word on that.
		return nil
	}
	if s, inserts := parsed.(*syntax.Insert); !inserts || s.Overwrite || s.Replace != nil || s.OnConflict != nil {
		return lake.RefuseBound(t)
	}
	for _, rule := range t.Rules() {
		if t.EnforcedKey() != nil && (!rule.Masks || rule.Inherited || slices.Contains(t.Metadata.CurrentSchema().IdentifierIDs, rule.Fields[0])) {
			return failure.Denied.Errorf("table %s enforces a primary key, so an insert would tell of what the policy %s hides", t.Name, syntax.QuoteName(rule.Name))
		}
	}
	return nil
}

// admitCopy takes COPY … FROM for the insert that it is.
func (a *attempt) admitCopy(s *syntax.Copy) error {
	if a.Lakes.Host == nil || !s.From || s.Table == nil {
		return nil
	}
	o, err := a.Lookup(s.Table, a.Place)
	if o == nil {
		return err
	}
	return a.admitChange(&syntax.Insert{}, o)
}

// admitPlace keeps what is not temporary out of DuckDB's own databases.
func (a *attempt) admitPlace(name syntax.Name, parseErr error) error {
	if err := admitTarget(name, parseErr); err != nil {
		return err
	}
	p, _, err := a.Locate(name.Qualifier(), a.Place)
	if p.Lake == nil && err == nil {
		if err = a.Forbidden(name, a.Place); err == nil {
			err = a.NoSuchSchema(a.Lakes.Own().Place(name.Qualifier().String()))
		}
	}
	return err
}

func (a *attempt) admitSchema(name syntax.Name, parseErr error) error {
	if parseErr != nil {
		return parseErr
	}
	p, _, err := a.SchemaNamed(name)
	if p.Lake == nil && err == nil {
		err = query.NotForGuests("a schema outside the lake")
	}
	return err
}

// admitTemporary keeps a macro from taking the place of a function that eider's own SQL calls.
func (a *attempt) admitTemporary(what string) error {
	name := a.Tokens.At(a.Tokens.Index("(") - 1).Value
	if (what == "MACRO" || what == "FUNCTION") && (a.DB.IsBuiltIn(a.Ctx, name) || strings.HasPrefix(strings.ToLower(name), "eider_") || strings.EqualFold(name, "is_role_in_session")) {
		return query.NotForGuests("a macro with the name of the built-in " + name)
	}
	a.owner.keeps = true
	return nil
}

func admitSetting(tokens syntax.Tokens, s *syntax.Set, parseErr error) error {
	switch {
	case parseErr != nil:
		return parseErr
	case !query.IsGuestSetting(s.Name) || tokens[0].Is("PRAGMA") || tokens[1].Is("GLOBAL"):
		return query.NotForGuests("the setting " + s.Name)
	}
	return nil
}
