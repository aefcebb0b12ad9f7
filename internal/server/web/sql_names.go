package web

import (
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// What the SQL page offers to put into its editor.

const historyLength = 200

// named is a schema, a table, a view or a column.
type named struct {
	Name     string  `json:"name"`
	Label    string  `json:"label"` // as it is shown
	SQL      string  `json:"sql"`   // as a statement spells it
	Detail   string  `json:"detail,omitempty"`
	Children []named `json:"children,omitempty"`
}

func newNamed(name, detail string) named {
	return named{Name: name, Label: spell.Visible(name), SQL: syntax.QuoteName(name), Detail: spell.Visible(detail)}
}

func tables(v *visit) (any, error) {
	names, err := v.Namespaces(v.ctx)
	if err != nil {
		return nil, err
	}
	schemas := []named{}
	for _, name := range names {
		objects, err := v.List(v.ctx, name)
		if err != nil {
			return nil, err
		}
		schema := newNamed(name, "")
		schema.SQL = strings.TrimSuffix(syntax.Name{name, "t"}.Quoted(), ".t") // Before a dot, default needs no quotes.
		for _, o := range objects {
			schema.Children = append(schema.Children, newNamed(o.Name, map[bool]string{true: "view"}[o.View]))
		}
		schemas = append(schemas, schema)
	}
	return schemas, nil
}

func columns(v *visit) (any, error) {
	found, err := v.Columns(v.ctx, v.ident())
	list := []named{}
	for _, c := range found {
		list = append(list, newNamed(c.Name, c.Type))
	}
	return list, err
}

func (s *site) words(v *visit) (any, error) {
	keywords, functions, types := s.Engine.Vocabulary(v.ctx)
	return map[string][]string{"keywords": keywords, "functions": functions, "types": types}, nil
}

type pastStatement struct {
	Text         string    `json:"text"`
	Start        time.Time `json:"start"`
	Milliseconds int64     `json:"milliseconds"`
	Rows         int64     `json:"rows"`
	Outcome      string    `json:"outcome"`
}

// history has each text once, as it last went.
func history(v *visit) (any, error) {
	queries, err := v.History(v.ctx, historyLength)
	past, seen := []pastStatement{}, map[string]bool{}
	for _, q := range queries {
		// The history keeps only the start of a very long statement, and that alone could do harm.
		if !seen[q.Text] && !q.MayBeCut() {
			past = append(past, pastStatement{q.Text, q.Start, q.Time.Milliseconds(), q.Rows, q.Outcome})
		}
		seen[q.Text] = true
	}
	return past, err
}
