package query

import (
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// PassThrough has DuckDB run the statement, with the lakes' tables there to be read.
func (st *Statement) PassThrough() (*Result, error) {
	if err := st.checkPassable(); err != nil {
		return nil, err
	}
	defer st.noteOwnChange(st.Tokens)
	if st.Tokens.HasPrefix("IMPORT") || st.Tokens.Mentions("dbgen", "dsdgen", "import_database") {
		if err := st.MemoryFirst(); err != nil {
			return nil, err
		}
	}
	sql, err := st.SQL(st.Tokens)
	if err != nil {
		return nil, err
	}
	return st.runInDuckDB(sql)
}

// noteOwnChange keeps up with what a statement may have done to DuckDB's own tables, views, macros and types.
func (st *Statement) noteOwnChange(tokens syntax.Tokens) {
	first, head := tokens.At(0), tokens[:min(tokens.Index("(", "AS"), 8)]
	st.changedOwn = st.changedOwn || !first.StartsQuery() && !first.Is("SET", "RESET", "PRAGMA")
	st.temporaryStale = st.temporaryStale || first.Is("CREATE") && head.Mentions("temp", "temporary") || first.Is("DROP", "ALTER") && st.temporary != nil
	if definesView(tokens) {
		st.indirections.add(tokens)
	} else if first.Is("IMPORT", "ATTACH") || tokens.HasPrefix("ALTER", "VIEW") || tokens.HasPrefix("COPY", "FROM", "DATABASE") {
		st.indirections.addUnseen()
	}
	if first.Is("IMPORT", "ATTACH") || first.Is("CREATE", "DROP") && head.Mentions("MACRO", "FUNCTION", "TYPE", "SCHEMA") {
		st.defined.Add(1)
	}
}

func (st *Statement) runInDuckDB(sql string) (*Result, error) {
	if st.Explain != nil {
		return st.explained(sql)
	}
	first := st.Tokens.At(0)
	bind := func() (*duck.Prepared, error) {
		return st.Bind(sql, first.StartsQuery() || first.Is("INSERT", "UPDATE", "DELETE", "MERGE", "COPY", "CREATE"))
	}
	if definesView(st.Tokens) || first.Is("DESCRIBE", "DESC") {
		bind = func() (*duck.Prepared, error) { return st.bindShape(sql) }
	} else if first.Is("SELECT", "FROM", "WITH") && !st.changes() {
		bind = func() (*duck.Prepared, error) { return st.bindQuery(sql) }
	}
	statement, err := bind()
	if err != nil {
		return nil, err
	}
	// Rows that have gone out cannot be taken back, so a query that may need a second try does not stream.
	stream := first.StartsQuery() && !st.Scope.Partial() && !st.changes()
	result, err := NewResult(statement.Run(st.Ctx, stream))
	if err == nil && result.rows != nil {
		result.streaming = stream
	}
	return result, err
}

func (st *Statement) changes() bool {
	return st.Tokens.Index("INSERT", "UPDATE", "DELETE", "MERGE") < len(st.Tokens)
}

// checkPassable refuses what would seem to change a lake, but would only change its mirror in memory.
func (st *Statement) checkPassable() error {
	tokens := st.Tokens
	switch {
	case tokens.HasPrefix("COPY", "FROM", "DATABASE") && st.NamesLake(), tokens.HasPrefix("EXPORT") && (st.NamesLake() || st.Place.Lake != nil && !tokens.Mentions("TO")):
		return failure.Unsupported.Errorf("a whole Iceberg or DuckLake catalog cannot be copied or exported; use CREATE TABLE … AS or COPY … TO for each table")
	case tokens.Mentions("dbgen", "dsdgen") && tokens.Mentions("catalog") && st.NamesLake():
		return failure.Unsupported.Errorf("generated data goes to DuckDB's memory; leave out catalog, then copy it with CREATE TABLE … AS")
	case tokens.HasPrefix("ALTER") && tokens.At(1).Is("DATABASE", "SCHEMA") && (st.NamesLake() || tokens[1].Is("SCHEMA") && st.Place.Lake != nil && !tokens.Mentions("memory")):
		return failure.Unsupported.Errorf("an Iceberg or DuckLake catalog or schema cannot be altered this way")
	case tokens.Mentions("enable_logging") && slices.ContainsFunc(tokens, func(t syntax.Token) bool { return t.Kind == syntax.String && strings.EqualFold(t.Value, "iceberg") }):
		return failure.Unsupported.Errorf("there is no Iceberg log; EXPLAIN shows the manifests and files that a query skips")
	case tokens.HasPrefix("WITH") && st.changesLakeInCTE():
		return failure.Unsupported.Errorf("an Iceberg or DuckLake table cannot be changed inside WITH; make the change a statement of its own, with RETURNING if need be")
	case st.Tx.ReadOnly && tokens.At(0).Is("INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "DROP", "ALTER", "TRUNCATE"):
		return failure.Denied.Errorf("the transaction is read-only")
	}
	return nil
}

// NamesLake reports whether any word of the statement is a lake's name.
func (st *Statement) NamesLake() bool {
	return slices.ContainsFunc(st.Tokens, func(t syntax.Token) bool { return t.Kind != syntax.Symbol && st.Lakes.Named(t.Value) != nil })
}

func (st *Statement) changesLakeInCTE() bool {
	for i, t := range st.Tokens {
		if !t.Is("(") || !st.Tokens.At(i+1).Is("INSERT", "UPDATE", "DELETE", "MERGE") {
			continue
		}
		parsed, _ := syntax.Parse(st.Tokens[i+1 : st.Tokens.Closing(i)])
		if target := syntax.TargetOf(parsed); target != nil {
			if o, _ := st.Lookup(target, st.Place); o != nil {
				return true
			}
		}
	}
	return false
}

// MemoryFirst makes what DuckDB creates land in memory. In a lake's mirror it would look stored, and be lost at exit.
func (st *Statement) MemoryFirst() error {
	if st.Place.Lake == nil {
		return nil
	}
	st.OnEnd(func() { st.pathStale = st.moveTo(context.WithoutCancel(st.Ctx), st.Place) != nil })
	return st.setPath(st.Ctx, memorySchema, st.Place.Name().SQL())
}
