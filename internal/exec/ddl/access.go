package ddl

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// Access runs the statements on users, roles, grants and policies.
func Access(st *query.Statement, s *syntax.Access) (*query.Result, error) {
	command := access.Command{Verb: access.Verb(s.Verb), Names: s.Names, Lenient: s.Lenient, Role: s.Role}
	for _, privilege := range s.Privileges {
		command.Privileges = append(command.Privileges, access.Privilege(privilege))
	}
	if command.Shows() && len(s.Names) == 0 && s.Policy == nil { // SHOW users also describes a table of that name.
		if taken, err := isTableName(st, st.Tokens[1].Value); err != nil {
			return nil, err
		} else if taken {
			return st.PassThrough()
		}
	}
	l, on, err := grantedOn(st, s)
	if err != nil {
		return nil, err
	}
	command.Schema, command.Table = on.Namespace, on.Name
	rules, err := l.Administration()
	switch {
	case err != nil:
		return nil, err
	case command.Shows():
	case st.Tx.Explicit:
		return nil, failure.Unsupported.Errorf("users, roles, grants and policies cannot be changed inside a transaction")
	case l.ReadOnly:
		return nil, failure.Denied.Errorf("catalog %s is attached read-only", l.Name)
	}
	if s.Policy != nil && !command.Shows() {
		if command.Policy, err = policyChange(st, rules, s, l.Object(on.Namespace, on.Name)); err != nil {
			return nil, err
		}
	}
	reply, err := rules.Run(st.Ctx, command)
	if s.Policy != nil && command.Shows() && err == nil {
		reply.Rows = slices.DeleteFunc(reply.Rows, func(row []string) bool { return (row[1] == "MASKING") != s.Policy.Masks })
	}
	if err != nil || len(reply.Columns) == 0 {
		return query.NoResult, err
	}
	return textRows(st, reply)
}

// isTableName reports whether a bare name leads to a listed table or view, a lake's or DuckDB's own.
func isTableName(st *query.Statement, name string) (bool, error) {
	tables, err := report.ShowTables(st, "")
	if err != nil {
		return false, err
	}
	rows, err := st.Conn.Table(st.Ctx, "FROM ("+tables+") WHERE lower(name) = lower("+syntax.Quote(name)+")", nil)
	return len(rows) > 0, err
}

// grantedOn finds the object of a GRANT or REVOKE. Other statements concern the current catalog.
func grantedOn(st *query.Statement, s *syntax.Access) (*lake.Lake, access.Object, error) {
	switch {
	case s.Object == nil:
		return st.CurrentLake(), access.Object{}, nil
	case s.On == "CATALOG":
		if l := st.Lakes.Named(s.Object.Last()); l != nil && len(s.Object) == 1 {
			return l, access.Object{}, nil
		}
		return nil, access.Object{}, failure.NotFound.Errorf("there is no Iceberg catalog %s", s.Object)
	case s.On == "VOLUME":
		v, err := findVolume(st, st.CurrentLake(), s.Object[0])
		if err != nil {
			return nil, access.Object{}, err
		}
		return st.CurrentLake(), access.OnVolume(*v), nil
	case s.On == "SCHEMA":
		p, err := st.NeedSchema(s.Object.SQL())
		return p.Lake, access.Object{Namespace: p.Namespace}, err
	}
	if name, isMacro := strings.CutSuffix(s.Object.Last(), lake.MacroSuffix); isMacro {
		if o, _ := st.FindMacro(append(s.Object.Qualifier(), name), st.Place); o != nil {
			return o.Lake, o.Ident, nil
		}
	}
	if kind, name := syntax.JobOf(s.Object.Last()); kind != "" {
		if o, _ := st.FindSuffixed(append(s.Object.Qualifier(), name), st.Place, syntax.Suffix(kind)); o != nil {
			return o.Lake, o.Ident, nil
		}
	}
	o, err := st.Need(s.Object)
	if err != nil {
		return nil, access.Object{}, err
	}
	if o.Ref != "" || o.Part != "" {
		return nil, access.Object{}, failure.Unsupported.Errorf("a grant covers a whole table, so name %s and not %s", o, s.Object)
	}
	return o.Lake, o.Ident, nil
}

func textRows(st *query.Statement, reply *access.Reply) (*query.Result, error) {
	columns, rows := make([]string, len(reply.Columns)), make([][]any, len(reply.Rows))
	for i, name := range reply.Columns {
		columns[i] = strings.ReplaceAll(name, " ", "_") + " VARCHAR"
	}
	for i, row := range reply.Rows {
		for _, cell := range row[:min(len(row), len(columns))] {
			rows[i] = append(rows[i], cell)
		}
	}
	return st.Values(columns, rows...)
}
