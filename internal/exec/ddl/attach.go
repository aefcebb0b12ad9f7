package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/exec/attached"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// Attach runs ATTACH.
func Attach(st *query.Statement, s *syntax.Attach) (*query.Result, error) {
	if !lake.Attaches(s) && attached.Is(s) {
		return query.NoResult, attached.Attach(st, s)
	} else if !lake.Attaches(s) && lake.NamesMetastore(s.Path) {
		return nil, failure.Invalid.Errorf("a Hive metastore is attached with (TYPE iceberg)")
	} else if !lake.Attaches(s) {
		if st.Lakes.Named(s.Alias) != nil {
			return nil, failure.Exists.Errorf("a catalog named %s is attached already", s.Alias)
		}
		return st.PassThrough()
	}
	name := lake.AttachedName(s)
	existing := st.Lakes.Named(name)
	switch {
	case name == "":
		return nil, failure.Invalid.Errorf("the catalog needs a name; add AS name")
	case st.Tx.Explicit:
		return nil, failure.Unsupported.Errorf("an Iceberg or DuckLake catalog cannot be attached inside a transaction")
	case existing != nil && s.IfNotExists:
		return query.NoResult, nil
	case existing != nil && !s.Replace:
		return nil, failure.Exists.Errorf("a catalog named %s is attached already", name)
	}
	options, err := attachOptions(st, s)
	if err != nil {
		return nil, err
	}
	l, err := st.Reach(s, options, st.Instant)
	if err != nil {
		return nil, err
	}
	if existing != nil {
		_, err = Detach(st, &syntax.Detach{Name: name})
	}
	if err == nil {
		err = st.AddLake(st.Ctx, l)
	}
	if err != nil {
		return nil, cmp.Or(err, l.Close())
	}
	return query.NoResult, nil
}

var attachSwitches = []string{"read_only", "create_if_not_exists", "override_data_path", "encrypted"}

// attachOptions returns the options by their names in lower case.
func attachOptions(st *query.Statement, s *syntax.Attach) (map[string]string, error) {
	options := map[string]string{}
	for _, option := range s.Options {
		key := strings.ToLower(option.Name)
		text, err := optionValue(st, key, option.Value)
		if err != nil {
			return nil, err
		}
		if slices.Contains(attachSwitches, key) && !syntax.IsBoolean(text) {
			return nil, failure.Invalid.Errorf("the option %s must be true or false, not '%s'", strings.ToUpper(key), text)
		}
		options[key] = text
	}
	return options, nil
}

// Detach runs DETACH.
func Detach(st *query.Statement, s *syntax.Detach) (*query.Result, error) {
	switch l := st.Lakes.Named(s.Name); {
	case l == nil:
		result, err := st.PassThrough()
		if err == nil {
			st.Attached.Delete(strings.ToLower(s.Name))
		}
		return result, err
	case l == st.Place.Lake || l.Name == lake.DefaultName:
		return nil, failure.Invalid.Errorf("catalog %s is in use, and cannot be detached", l.Name)
	case st.Tx.Explicit:
		return nil, failure.Unsupported.Errorf("an Iceberg or DuckLake catalog cannot be detached inside a transaction")
	default:
		return query.NoResult, st.RemoveLake(st.Ctx, l)
	}
}

// optionValue returns the text of an option of ATTACH or CREATE SECRET.
func optionValue(st *query.Statement, name string, value syntax.Tokens) (string, error) {
	switch name {
	case "extra_http_headers":
		value = slices.Concat(syntax.SQL("to_json(CAST(("), value, syntax.SQL(") AS MAP(VARCHAR, VARCHAR)))"))
	case "max_table_staleness":
		value = slices.Concat(syntax.SQL("epoch_us(CAST(("), value, syntax.SQL(") AS INTERVAL))"))
	}
	text, err := st.Constant(value)
	if err != nil { // DuckDB's message could quote a secret.
		return "", failure.Invalid.Errorf("the value of the option %s is not a constant of the right type", strings.ToUpper(name))
	}
	return text, nil
}
