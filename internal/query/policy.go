package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

// This is the one place where policies are applied. Every other way to a table's rows refuses one that has any.

// cover is what a statement knows of the policies and secure views through which it reads.
type cover struct {
	veiled   bool            // it has any
	veiling  []syntax.Tokens // their texts
	fallible string          // one whose errors could quote what it hides, or ""
	acting   string          // the key of the deputy through which names are being found, or ""
	deputies map[string]*lake.Resolver
}

// barrier keeps the reader's expressions above a query: DuckDB moves no filter through an OFFSET. Below it they would run
// on hidden rows, and an error would show those. For the same reason they skip no files.
const barrier = " OFFSET 0"

// veil readies the statement for reading what it may see only in part. DuckDB would fold the reader's expressions by the files' bounds.
func (st *Statement) veil() error {
	if st.veiled {
		return nil
	}
	st.veiled = true
	return st.DB.DisableOptimizers(st.Ctx, "statistics_propagation")
}

// deputy returns the key under which names are found through another host.
func (st *Statement) deputy(key string, h lake.Host) string {
	if st.deputies == nil {
		st.deputies = map[string]*lake.Resolver{"": st.Resolver}
	}
	if st.deputies[key] == nil {
		st.deputies[key] = st.Through(h)
	}
	return key
}

// actAs has names found through a deputy, or with "" through the session's own host.
func (st *Statement) actAs(key string) (undo func()) {
	resolver, acting := st.Resolver, st.acting
	st.Resolver, st.acting = cmp.Or(st.deputies[key], resolver), key
	return func() { st.Resolver, st.acting = resolver, acting }
}

const policyPrefix = "policy "

// refuseInPolicy keeps a policy from resting on a view or a macro, whose text others than administrators may change.
func refuseInPolicy(within []string, o *lake.Object) error {
	if len(within) > 0 && strings.HasPrefix(within[0], policyPrefix) {
		return failure.Unsupported.Errorf("a policy can read tables, but no view or macro such as %s", o)
	}
	return nil
}

// makerOf returns the deputy that reads a guest's secure view, or "".
func (st *Statement) makerOf(o *lake.Object, view *iceberg.View) (string, error) {
	if st.Lakes.Host == nil {
		return "", nil
	}
	maker, err := st.Lakes.Host.Maker(st.Ctx, o.Ident, view)
	if maker == nil || err != nil {
		return "", err
	}
	st.fallible = "the secure view " + o.String()
	return st.deputy("the maker of "+o.String()+": ", maker), st.veil()
}

// hidden is a column's name while policies are applied, so that they see nothing but their parameters.
func hidden(id int) string { return fmt.Sprint(HiddenPrefix, "field", id) }

// ruledScan reads a table through its row filters, and then its masks.
func (st *Statement) ruledScan(rows format.Table, rules []catalog.Rule, opts Options) (*Source, error) {
	t := rows.Described()
	if rules[0].Inherited {
		return nil, lake.RefuseBound(t)
	}
	for name := range virtualFields {
		if opts.Has(virtualPrefix + name) {
			return nil, failure.Denied.Errorf("table %s is under a policy, so its virtual column %s cannot be read", t.Name, name)
		}
	}
	version, err := st.Version(rows, opts)
	if err = cmp.Or(err, st.veil()); err != nil {
		return nil, err
	}
	s, err := bareScan(rows, version)
	if err != nil {
		return nil, err
	}
	shown := slices.Clone(s.Scan.Names)
	for i, f := range s.Scan.Columns {
		s.Scan.Names[i], shown[i] = hidden(f.ID), syntax.ForceQuote(hidden(f.ID))+" AS "+syntax.ForceQuote(shown[i])
	}
	defer st.actAs(st.deputy("a policy: ", st.Lakes.Host.Unbound()))()
	for _, masks := range []bool{false, true} {
		for _, rule := range rules {
			var fields []iceberg.Field
			for _, id := range rule.Fields {
				if path := iceberg.FindID(version.Schema.Fields, id); path != nil {
					fields = append(fields, path[0])
				}
			}
			if rule.Masks != masks || masks && fields == nil { // This version has nothing to mask.
				continue
			} else if len(fields) < len(rule.Fields) {
				return nil, failure.Denied.Errorf("this version of table %s lacks a column that the row access policy %s needs", t.Name, syntax.QuoteName(rule.Name))
			}
			around, err := st.policySQL(st.Lakes.Own(), rule.Policy, fields)
			if err != nil {
				return nil, cmp.Or(st.Ctx.Err(), failure.Denied.Errorf("table %s cannot be read, since its policy %s fails: %v", t.Name, syntax.QuoteName(rule.Name), err))
			}
			s.around = [2]string{around[0] + s.around[0], s.around[1] + around[1]}
		}
	}
	s.around = [2]string{"SELECT " + strings.Join(shown, ", ") + " FROM (" + s.around[0], s.around[1] + ")"}
	if slices.ContainsFunc(rules, func(r catalog.Rule) bool { return !r.Masks }) {
		s.around = [2]string{"SELECT * FROM (" + s.around[0], s.around[1] + barrier + ")"}
	}
	return s, nil
}

// policySQL returns the text before and after a query of hidden columns. With no fields, the policy's arguments are NULL.
func (st *Statement) policySQL(l *lake.Lake, p catalog.Policy, fields []iceberg.Field) (around [2]string, err error) {
	parameters, base := syntax.Words(p.Parameters).Split(","), l.Place(p.Namespace)
	if fields != nil && len(fields) != len(parameters) {
		return around, failure.Invalid.Errorf("policy %s takes %d columns, not %d", syntax.QuoteName(p.Name), len(parameters), len(fields))
	}
	var names, arguments, nulls []string
	for i, parameter := range parameters {
		cast, err := st.Admit(slices.Concat(syntax.Words("SELECT CAST(NULL AS"), parameter[min(1, len(parameter)):], syntax.Words(")")))
		if err != nil {
			return around, err
		}
		value, name, kind := "NULL", syntax.ForceQuote(parameter.At(0).Value), TypeSQL(cast[5:len(cast)-1])
		if fields != nil {
			value = syntax.ForceQuote(hidden(fields[i].ID))
		}
		names, arguments, nulls = append(names, name), append(arguments, "TRY_CAST("+value+" AS "+kind+") AS "+name), append(nulls, "CAST(NULL AS "+kind+") AS "+name)
	}
	const head, tail = "SELECT 1 WHERE (", ")"
	tokens, err := syntax.Tokenize(head + p.Body + "\n" + tail)
	if err == nil {
		tokens, err = st.Admit(tokens)
	}
	if err != nil {
		return around, err
	}
	if outside, err := st.checkLasting("policy "+p.Name, tokens, base); outside != nil || err != nil { // A reader's own table must not stand in.
		return around, cmp.Or(err, failure.NotFound.Errorf("table %s does not exist", outside.Quoted()))
	} else if slices.ContainsFunc(tokens, func(t syntax.Token) bool { return t.Kind == syntax.Parameter }) {
		return around, failure.Invalid.Errorf("a policy has no parameters but those that it names")
	}
	if st.acting != "" { // Otherwise it is only being tried.
		if err := st.checkZone("it", slices.Concat(tokens, syntax.Words(p.Parameters))); err != nil {
			return around, err
		}
	}
	sql, err := st.expand(tokens, base, []string{policyPrefix + p.Name})
	if err != nil {
		return around, err
	}
	body := sql[strings.IndexByte(sql, '('):]
	if p.Masks && fields != nil {
		body = duck.Cast(body, fields[0].Type)
	}
	if !tokens[1:].Mentions("SELECT", "FROM") { // An error would quote the value. TRY cannot hold a subquery.
		body = "TRY(" + body + ")"
	} else if st.acting != "" {
		st.fallible = "the policy " + syntax.QuoteName(p.Name)
	}
	if err := st.Trial("SELECT " + body + " FROM (SELECT " + strings.Join(nulls, ", ") + ")"); err != nil { // Or a missing column could mean one of the reader's.
		return around, err
	}
	kept, given := "SELECT * EXCLUDE ("+strings.Join(names, ", ")+")", " FROM (SELECT *, "+strings.Join(arguments, ", ")+" FROM ("
	if p.Masks && fields != nil {
		return [2]string{kept + " REPLACE (" + body + " AS " + syntax.ForceQuote(hidden(fields[0].ID)) + ")" + given, "))"}, nil
	}
	return [2]string{kept + given, ")) WHERE " + body}, nil
}

// withheld takes the place of an error that a policy or a secure view may have raised on a hidden value. It is nil for those that quote no row.
func (st *Statement) withheld(e *duck.Error) error {
	if kind := failure.KindOf(e); st.fallible == "" || kind == failure.Canceled || slices.Contains([]string{"Parser", "Binder", "Catalog", "Constraint", "Out of Memory"}, e.Type) {
		return nil
	}
	return failure.KindOf(e).Errorf("%s Error: the statement, or %s, failed on a value, which is not shown since it may be a hidden one", e.Type, st.fallible)
}

// TryPolicy refuses a policy that could not be applied: at all, or to some fields.
func (st *Statement) TryPolicy(l *lake.Lake, p catalog.Policy, fields []iceberg.Field) error {
	st.readsTables = true
	if _, err := st.policySQL(l, p, fields); err != nil {
		return err
	}
	for i, parameter := range syntax.Words(p.Parameters).Split(",")[:len(fields)] {
		rows, err := st.DB.Table(st.Ctx, "SELECT can_cast_implicitly("+duck.Null(fields[i].Type)+", CAST(NULL AS "+TypeSQL(parameter[1:])+"))")
		if err != nil || rows[0][0] != true {
			return cmp.Or(err, failure.Invalid.Errorf("policy %s takes a %s, but column %s is a %s", syntax.QuoteName(p.Name), parameter[1:], syntax.QuoteName(fields[i].Name), duck.TypeSQL(fields[i].Type)))
		}
	}
	return nil
}
