package ddl

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// policyChange checks a new policy, or that one fits the columns of the table that it is put on.
func policyChange(st *query.Statement, rules access.Administration, s *syntax.Access, o *lake.Object) (*access.PolicyChange, error) {
	p := s.Policy
	change := &access.PolicyChange{Policy: catalog.Policy{Name: s.Names[0], Masks: p.Masks}, Replace: p.Replace, Cascade: p.Cascade}
	policies, err := rules.Run(st.Ctx, access.Command{Verb: access.ShowPolicies}) // It refuses all but administrators.
	switch {
	case err != nil || access.Verb(s.Verb) == access.DropPolicy:
		return change, err
	case access.Verb(s.Verb) == access.CreatePolicy:
		change.Parameters, change.Body, change.Namespace = p.Parameters.String(), p.Body.String(), o.Lake.Home()
		if st.Place.Lake == o.Lake {
			change.Namespace = st.Place.Namespace
		}
		if p.Masks && len(p.Parameters.Split(",")) > 1 {
			return nil, failure.Unsupported.Errorf("a masking policy takes one parameter, the column's value")
		}
		return change, st.TryPolicy(o.Lake, change.Policy, nil)
	}
	if found, err := st.Need(s.Object); err != nil {
		return nil, err
	} else if found.View {
		return nil, failure.Unsupported.Errorf("%s is a view; put the policy on the table that it reads", o)
	}
	t, err := st.Described(o)
	if err != nil {
		return nil, err
	}
	var fields []iceberg.Field
	for _, name := range p.Columns {
		path := iceberg.FindName(t.Metadata.CurrentSchema().Fields, name)
		if path == nil {
			return nil, failure.NotFound.Errorf("column %s does not exist in table %s", syntax.QuoteName(name), o)
		}
		fields, change.Fields = append(fields, path[0]), append(change.Fields, path[0].ID)
	}
	if change.UUID, change.Label = t.Metadata.UUID, o.Ident.String(); fields != nil {
		change.Label += " (" + strings.Join(duck.Names(fields), ", ") + ")"
	}
	i := slices.IndexFunc(policies.Rows, func(row []string) bool {
		return strings.EqualFold(row[0], change.Name) && (row[1] == "MASKING") == p.Masks
	})
	if access.Verb(s.Verb) != access.SetPolicy || i < 0 { // The catalog will say that it has none.
		return change, nil
	}
	change.Parameters, change.Body, change.Namespace = policies.Rows[i][2], policies.Rows[i][3], policies.Rows[i][5]
	return change, st.TryPolicy(o.Lake, change.Policy, fields)
}
