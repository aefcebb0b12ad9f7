package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/exec/attached"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// CreateOther makes something that only DuckDB keeps.
func CreateOther(st *query.Statement, s *syntax.CreateOther) (*query.Result, error) {
	if s.What == "" && (st.Place.Lake != nil || st.NamesLake()) {
		return nil, refuseCreate(st)
	}
	if s.Temporary {
		return st.PassThrough()
	}
	if st.Place.Lake != nil && len(s.Name) == 1 && s.What != "INDEX" {
		st.Notices = append(st.Notices, fmt.Sprintf("a catalog cannot store a %s, so %s lasts only until exit", strings.ToLower(s.What), s.Name.Quoted()))
	}
	if s.What == "INDEX" && s.Name != nil {
		if o, err := st.Lookup(s.Name, st.Place); o != nil || err != nil {
			return nil, cmp.Or(err, failure.Unsupported.Errorf("an Iceberg or DuckLake table has no indexes; use SORTED BY or PARTITIONED BY to make lookups quick"))
		}
	} else if len(s.Name) > 1 {
		if p, _, err := st.Locate(s.Name.Qualifier(), st.Place); p.Lake != nil || err != nil {
			return nil, cmp.Or(err, failure.Unsupported.Errorf("an Iceberg or DuckLake catalog cannot store a %s; without a schema, it is kept in memory until exit", s.What))
		}
	}
	if err := st.MemoryFirst(); err != nil {
		return nil, err
	}
	return st.PassThrough()
}

// refuseCreate is for a CREATE of an unknown kind. DuckDB might make it in memory, where it would only seem to be stored.
func refuseCreate(st *query.Statement) error {
	parsed, err := st.Conn.Parse(st.Ctx, st.Tokens.String())
	if err != nil {
		return err
	}
	parsed.Close()
	kind := st.Tokens[:min(len(st.Tokens), st.Tokens.Index("VIEW", "TRIGGER", "TABLE")+1, 5)]
	return failure.Unsupported.Errorf("an Iceberg or DuckLake catalog cannot store what %s makes; to have it until exit, run it after USE memory", kind)
}

// RunOnOther runs a statement whose target is not in a lake: it is DuckDB's own, or does not exist.
func RunOnOther(st *query.Statement, parsed syntax.Statement, name syntax.Name) (*query.Result, error) {
	p, _, err := st.Locate(name.Qualifier(), st.Place)
	if err != nil {
		return nil, err
	}
	drop, isDrop := parsed.(*syntax.DropTable)
	if last := len(st.Tokens) - 1; isDrop && drop.Purge && st.Tokens[last].Is("PURGE") { // DuckDB lacks the word, and its own tables leave no files.
		st.Tokens = st.Tokens[:last]
	}
	if p.Lake == nil || len(name) == 1 {
		if err := attached.RefuseChange(st, name); err != nil {
			return nil, err
		}
		return st.PassThrough()
	}
	alter, isAlter := parsed.(*syntax.AlterTable)
	if isDrop && drop.IfExists || isAlter && alter.IfExists {
		return query.NoResult, nil
	}
	return nil, st.NoSuchTable(name)
}

func createInDuckDB(st *query.Statement, parsed syntax.Statement, name syntax.Name) (*query.Result, error) {
	if len(name) > 1 { // A lake's dropped schema may linger in its mirror, and must not take the table.
		p, err := st.OwnSchema(name.Qualifier())
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(st.Tokens, func(t syntax.Token) bool { return t.Is("TABLE", "VIEW") }) + 1
		if st.Tokens[at:].HasPrefix("IF", "NOT", "EXISTS") {
			at += 3
		}
		_, end := st.Tokens.NameAt(at)
		st.Tokens = st.Tokens.Apply([]syntax.Edit{{Start: at, End: end, With: syntax.Words(append(p.Name(), name.Last()).SQL())}})
	}
	if s, isTable := parsed.(*syntax.CreateTable); isTable && s.Iceberg {
		return nil, failure.Invalid.Errorf("table %s would not be in an Iceberg catalog; USE lake, or name one", name)
	}
	return st.PassThrough()
}
