package query

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// Extension takes part in a statement's binding, for what its queries read besides tables and views.
type Extension interface {
	// Replace returns what takes the place of a file or a table function, or nil if it is not this extension's.
	Replace(s Site) (*Replacement, error)
	// Answer returns what a call of SourceCall stands for, or nil if its kind is not this extension's.
	Answer(kind string, arguments Options) (*Source, error)
}

// Site is where a query reads something.
type Site struct {
	*ast.Table
	Tree *ast.Tree
	// Indirect says that the query is not the statement's own, but that of a view, a macro or a string.
	Indirect bool
	// Kept says that the text defines a view or macro of DuckDB's own, which keeps the replacement beyond the statement.
	Kept bool
}

// Replacement is a table expression in the place of what a query names.
type Replacement struct {
	// SQL returns the expression, with some of the offered columns after its own.
	SQL func(added []Virtual) string
	// Offers names the virtual columns that it can have.
	Offers []string
	// Native says that they stand for DuckDB's own, which come before an alias or an outer column as real ones do.
	Native bool

	object *lake.Object // if the table goes by its own name, which columns may qualify
}

// Virtual is a virtual column, and the name that it is given.
type Virtual struct{ Name, As string }

// Plainly is a replacement with no virtual columns.
func Plainly(sql string) *Replacement {
	return &Replacement{SQL: func([]Virtual) string { return sql }}
}

// Selecting is a replacement that selects a list from a table expression, and offers further expressions by name.
func Selecting(list, from string, offers map[string]string) *Replacement {
	return &Replacement{Offers: slices.Collect(maps.Keys(offers)), Native: true, SQL: func(added []Virtual) string {
		items := list
		for _, v := range added {
			items += ", " + offers[v.Name] + " AS " + syntax.ForceQuote(v.As)
		}
		return "(SELECT " + items + " FROM " + from + ")"
	}}
}

// Scanning is a replacement by a SourceCall that is answered with a scan.
func Scanning(kind string, arguments ...string) *Replacement {
	return &Replacement{Offers: slices.Collect(maps.Keys(virtualFields)), SQL: func(added []Virtual) string {
		all := slices.Clone(arguments)
		for _, v := range added {
			all = append(all, syntax.Quote(virtualPrefix+v.Name), syntax.Quote(v.As))
		}
		return SourceCall(kind, all...)
	}}
}

// SourceCall is a table expression that DuckDB asks us about when it binds it. The arguments are SQL, a name before each value.
func SourceCall(kind string, arguments ...string) string {
	return "query(eider_sql(" + strings.Join(append([]string{syntax.Quote(kind)}, arguments...), ", ") + "))"
}

// AsText passes a user's expression to eider_sql. A bare name stands for itself, as in DuckDB's table functions.
func AsText(value syntax.Tokens) string {
	if name, end := value.NameAt(0); name != nil && end == len(value) && !strings.HasPrefix(strings.ToLower(name[0]), "current_") {
		return syntax.Quote(value.String())
	}
	return "CAST((" + value.String() + ") AS VARCHAR)"
}

// Travel returns the arguments of eider_sql for a table's AT clause.
func Travel(r *ast.Table) ([]string, error) {
	if r.Travel == nil {
		return nil, nil
	}
	value := "(" + r.Travel.Value.String() + ")"
	switch r.Travel.Unit {
	case "VERSION":
		return []string{"'ref'", AsText(r.Travel.Value)}, nil
	case "OFFSET":
		return []string{"'instant'", "CAST(epoch_us(now()) + CAST(" + value + " * 1000000.0 AS BIGINT) AS VARCHAR)"}, nil
	case "TIMESTAMP":
		return []string{"'instant'", "CAST(epoch_us(CAST(" + value + " AS TIMESTAMPTZ)) AS VARCHAR)"}, nil
	}
	return nil, failure.Unsupported.Errorf("AT takes VERSION, TIMESTAMP or OFFSET, not %s", r.Travel.Unit)
}

// Options are the named arguments of a source. A nil value is NULL.
type Options map[string]*string

// Text is a value, or "" for NULL or none.
func (o Options) Text(name string) string {
	if value := o[name]; value != nil {
		return *value
	}
	return ""
}

// Has reports whether one was given, even as NULL.
func (o Options) Has(name string) bool {
	_, given := o[name]
	return given
}

// NameArguments gives each argument of a call its parameter's name.
func NameArguments(function string, given []syntax.Option, positional, named []string) ([]syntax.Option, error) {
	given = slices.Clone(given)
	for i, argument := range given {
		switch {
		case argument.Name == "" && i >= len(positional):
			return nil, failure.Invalid.Errorf("%s takes at most %s by position", function, spell.Count(int64(len(positional)), "argument"))
		case argument.Name == "":
			given[i].Name = positional[i]
		case !slices.Contains(positional, argument.Name) && !slices.Contains(named, argument.Name):
			all := slices.Concat(positional, named)
			return nil, failure.Invalid.Errorf("%s has no argument %s%s", function, argument.Name, cmp.Or(spell.Suggest(argument.Name, all), "; it takes "+strings.Join(all, ", ")))
		}
		if len(argument.Value) == 0 || slices.ContainsFunc(given[:i], func(o syntax.Option) bool { return o.Name == given[i].Name }) {
			return nil, failure.Invalid.Errorf("the argument %s of %s must be given once, with a value", given[i].Name, function)
		}
	}
	return given, nil
}
