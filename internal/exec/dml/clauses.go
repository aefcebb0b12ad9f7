package dml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/syntax"
)

// change is one expression that picks a clause and gives its row, or NULL; nil if the match has no clause.
func (l *lowering) change(match syntax.Match) (syntax.Tokens, error) {
	var branches syntax.Tokens
	open := true
	for _, w := range l.Clauses {
		if w.Match != match {
			continue
		}
		if !open {
			return nil, failure.Invalid.Errorf("a WHEN clause follows one of its kind that has no condition, and could never apply")
		}
		row, err := l.row(w)
		if err != nil {
			return nil, err
		}
		if open = w.Condition != nil; !open && branches == nil {
			branches = slices.Concat(syntax.Words("("), row, syntax.Words(")"))
		} else if !open {
			branches = slices.Concat(syntax.Words("CASE"), branches, syntax.Words("ELSE"), row, syntax.Words("END"))
		} else {
			branches = slices.Concat(branches, syntax.Words("WHEN"), w.Condition, syntax.Words("THEN"), row)
		}
	}
	if open && branches != nil {
		return slices.Concat(syntax.Words("CASE"), branches, syntax.Words("END")), nil
	}
	return branches, nil
}

// row is the struct for one clause. Each value is cast inside it, since CASE would first bring its branches to one type.
func (l *lowering) row(w syntax.When) (syntax.Tokens, error) {
	switch {
	case w.Match == syntax.NotMatched && (w.Action == syntax.DoUpdate || w.Action == syntax.DoDelete):
		return nil, failure.Invalid.Errorf("%s cannot be the action of this kind of WHEN clause", w.Action)
	case w.Action == syntax.DoNothing:
		return syntax.SQL("CASE WHEN false THEN " + l.blankRow("''") + " END"), nil // A NULL of the right type.
	case w.Action == syntax.DoError:
		message := "'the MERGE met its ERROR clause'"
		if len(w.Message) > 0 {
			message += " || ': ' || coalesce(CAST((" + w.Message.String() + ") AS VARCHAR), '')"
		}
		return syntax.SQL(l.blankRow("CAST(" + duck.Raise(failure.Constraint, message) + " AS VARCHAR)")), nil
	}
	row := syntax.SQL("struct_pack(action := " + syntax.Quote(w.Action) + ", " + l.locators(w.Action != syntax.DoInsert))
	if !l.withValues {
		return append(row, syntax.SQL(")")...), nil
	}
	values, err := l.values(w)
	return slices.Concat(row, l.packed(values), syntax.SQL(")")), err
}

// columnsInAGroup bounds the structs of a wide table's row, since DuckDB's time to take one apart grows with the square of its size.
const columnsInAGroup = 64

// packed gives the values as the members g0, g1 and so on of a struct, each a struct of some columns.
func (l *lowering) packed(values []syntax.Tokens) (members syntax.Tokens) {
	for i, value := range values {
		start := ", "
		if i%columnsInAGroup == 0 {
			start += fmt.Sprintf("g%d := struct_pack(", i/columnsInAGroup)
		}
		members = append(append(members, syntax.SQL(fmt.Sprintf("%sc%d :=", start, i))...), value...)
		if (i+1)%columnsInAGroup == 0 || i+1 == len(values) {
			members = append(members, syntax.SQL(")")...)
		}
	}
	return members
}

// unpacked is a query for the members of the structs that another gives, with the columns out of their groups.
func (l *lowering) unpacked(rows string) string {
	items := []string{`"action", file, "position", row_id`}
	for i := 0; i < len(l.target.Columns) && l.withValues; i += columnsInAGroup {
		items = append(items, fmt.Sprintf("unnest(g%d)", i/columnsInAGroup))
	}
	condition := "" // DuckDB would build each struct a second time for it.
	if slices.ContainsFunc(l.Clauses, func(w syntax.When) bool { return w.Condition != nil || w.Action == syntax.DoNothing }) {
		condition = " WHERE " + changeColumn + " IS NOT NULL"
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT unnest(%s) FROM (%s)%s)", strings.Join(items, ", "), changeColumn, rows, condition)
}

func (l *lowering) blankRow(action string) string {
	var nulls []syntax.Tokens
	for i := 0; i < len(l.target.Columns) && l.withValues; i++ {
		nulls = append(nulls, castTokens(syntax.SQL("NULL"), l.target.Columns[i].Type))
	}
	return "struct_pack(action := " + action + ", " + l.locators(false) + l.packed(nulls).String() + ")"
}

func (l *lowering) locators(exists bool) string {
	of := func(f iceberg.Field) string {
		if exists && slices.ContainsFunc(l.source.Scan.Columns, isField(f)) {
			return l.locator + "." + l.source.Column(f)
		}
		return duck.Null(f.Type)
	}
	return "file := " + of(scan.FileNumber) + ", position := " + of(scan.RowPosition) + ", row_id := " + of(scan.RowID)
}

// values gives an expression for each column of a clause's row, of the column's type.
func (l *lowering) values(w syntax.When) ([]syntax.Tokens, error) {
	set, err := l.assignments(w)
	if err != nil {
		return nil, err
	}
	values, names := make([]syntax.Tokens, len(l.target.Columns)), duck.QuotedNames(l.target.Columns)
	for i, f := range l.target.Columns {
		switch a, assigned := set[i]; {
		case assigned && !a.IsDefault():
			values[i] = l.loadedValue(w, a.Value, f.Type)
		case assigned || w.Action == syntax.DoInsert:
			value, err := duck.WriteDefault(f)
			if values[i] = syntax.SQL(value); err != nil {
				return nil, err
			}
		case w.Action == syntax.DoDelete && l.Returning == nil:
			values[i] = syntax.SQL("NULL")
		default:
			values[i] = syntax.SQL(syntax.ForceQuote(l.alias) + "." + names[i])
			continue
		}
		values[i] = castTokens(values[i], f.Type)
	}
	return values, nil
}

// assignments returns what a clause sets, by the index of the column.
func (l *lowering) assignments(w syntax.When) (map[int]syntax.Assignment, error) {
	written := w.Set
	if w.FromSource {
		if l.otherNames == nil || w.Match == syntax.NotMatchedBySource {
			return nil, failure.Invalid.Errorf("this WHEN clause has no single source to take its columns from; name them")
		}
		written = nil
		for _, name := range l.otherNames {
			a := syntax.Assignment{Value: syntax.SQL(syntax.Name{l.otherAlias, name}.SQL())}
			if w.ByName {
				a.Column = syntax.Name{name}
			}
			written = append(written, a)
		}
	}
	var names []string
	for _, a := range written {
		if a.Column == nil {
			break
		}
		if qualifier := a.Column.Qualifier(); len(qualifier) > 0 && !strings.EqualFold(qualifier.Last(), l.alias) && !strings.EqualFold(qualifier.Last(), l.target.Object.Name) {
			if _, err := columnIndex(l.target.Table, qualifier[0]); err != nil && len(qualifier) == 1 {
				return nil, failure.Invalid.Errorf("cannot set %s: the table being changed is called %s", a.Column, l.alias)
			}
			return nil, failure.Invalid.Errorf("cannot set %s: only a whole column of %s can be set; for a field, use struct_update", a.Column, l.alias)
		}
		names = append(names, a.Column.Last())
	}
	indexes, err := columnIndexes(l.target, names)
	if err == nil && len(written) > 0 && len(written) != len(indexes) {
		err = countMismatch(l.target, false, len(indexes), len(written))
	}
	set := map[int]syntax.Assignment{}
	for i := 0; i < len(written) && err == nil; i++ {
		set[indexes[i]] = written[i]
	}
	return set, err
}

// touchesKey reports whether a change can give a row a key that it did not have.
func (l *lowering) touchesKey() bool {
	key := l.target.EnforcedKey()
	return slices.ContainsFunc(l.Clauses, func(w syntax.When) bool {
		if w.Action != syntax.DoUpdate {
			return w.Action == syntax.DoInsert
		}
		set, _ := l.assignments(w) // They have been checked.
		for i := range set {
			if slices.ContainsFunc(key, isField(l.target.Columns[i])) {
				return true
			}
		}
		return false
	})
}

// castTokens is duck.Cast, for a value that is still the user's tokens.
func castTokens(value syntax.Tokens, t iceberg.Type) (cast syntax.Tokens) {
	const hole = "\x00"
	for i, around := range strings.Split(duck.Cast("("+hole+")", t), hole) {
		if i > 0 {
			cast = append(cast, value...)
		}
		cast = append(cast, syntax.SQL(around)...)
	}
	return cast
}

// loadedValue is a MERGE's new value for a column, which may come straight from a file that is its source.
func (l *lowering) loadedValue(w syntax.When, value syntax.Tokens, to iceberg.Type) syntax.Tokens {
	if l.fromFile == nil {
		return value
	}
	spelled := syntax.Words(value.String())
	if name, end := spelled.NameAt(0); name != nil && end == len(spelled) && (w.Match == syntax.NotMatched || name.Qualifier().Same(syntax.Name{l.otherAlias})) {
		if converted := l.fromFile(name, to); converted != "" {
			return syntax.SQL(converted)
		}
	}
	return value
}
