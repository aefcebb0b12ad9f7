package duck

import (
	"context"
	"strconv"
	"strings"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// Parsed is a statement that has been parsed, but not bound.
type Parsed struct {
	conn  *Conn
	sql   string
	parts capi.ExtractedStatements
	count capi.IdxT
}

// Parse checks a statement's syntax.
func (c *Conn) Parse(ctx context.Context, sql string) (*Parsed, error) {
	p := &Parsed{conn: c, sql: sql}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	defer c.watch(ctx)()
	if p.count = capi.ExtractStatements(c.conn, sql, &p.parts); p.count == 0 {
		defer p.Close()
		if message := capi.ExtractStatementsError(p.parts); message != "" {
			return nil, newError(ctx, message, sql)
		}
		return c.Parse(ctx, "DEALLOCATE eider$nothing") // Some pragmas do all their work when parsed.
	}
	return p, nil
}

// Close frees the statement.
func (p *Parsed) Close() { capi.DestroyExtracted(&p.parts) }

// Simple is false for a statement that DuckDB runs as several, such as a PIVOT that first looks for its columns.
func (p *Parsed) Simple() bool { return p.count == 1 }

// Prepared is a statement that has been bound.
type Prepared struct {
	conn      *Conn
	sql       string
	statement capi.PreparedStatement
	rest      *Parsed // holds what must run after it
	next      capi.IdxT
}

// Prepare parses and binds a statement.
func (c *Conn) Prepare(ctx context.Context, sql string, parameters Parameters) (*Prepared, error) {
	parsed, err := c.Parse(ctx, sql)
	if err != nil {
		return nil, err
	}
	return parsed.Prepare(ctx, parameters)
}

// Prepare binds the statement, first running what must come before it, and closes p.
func (p *Parsed) Prepare(ctx context.Context, parameters Parameters) (*Prepared, error) {
	for i := capi.IdxT(0); ; i++ {
		s, err := p.part(ctx, i, parameters)
		if err != nil {
			p.Close()
			return nil, err
		}
		if i == p.count-1 || s.isQuery() {
			s.rest, s.next = p, i+1
			return s, nil
		}
		rows, err := s.Run(ctx, false)
		if err != nil {
			p.Close()
			return nil, err
		}
		rows.Close()
	}
}

func (p *Parsed) part(ctx context.Context, i capi.IdxT, parameters Parameters) (*Prepared, error) {
	s := &Prepared{conn: p.conn, sql: p.sql}
	defer p.conn.watch(ctx)()
	var err error
	if capi.PrepareExtractedStatement(p.conn.conn, p.parts, i, &s.statement) == capi.StateError {
		err = newError(ctx, capi.PrepareError(s.statement), p.sql)
	} else {
		err = parameters.bind(s.statement)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close frees a statement that is not going to run.
func (s *Prepared) Close() {
	if capi.DestroyPrepare(&s.statement); s.rest != nil {
		s.rest.Close()
	}
}

func (s *Prepared) isQuery() bool {
	return capi.PreparedStatementType(s.statement) == capi.StatementTypeSelect
}

// Run executes the statement and closes it. With stream, a query's rows are
// made as they are read, and the connection is busy until they are closed or buffered.
func (s *Prepared) Run(ctx context.Context, stream bool) (*Rows, error) {
	defer s.Close()
	hasRest := s.rest != nil && s.next < s.rest.count
	execute := capi.ExecutePrepared
	if stream && s.isQuery() && !hasRest {
		execute = capi.ExecutePreparedStreaming
	}
	r := &Rows{ctx: ctx, conn: s.conn, sql: s.sql, result: new(capi.Result)}
	err := ctx.Err()
	if err == nil {
		stop := s.conn.watch(ctx)
		if execute(s.statement, r.result) == capi.StateError {
			err = newError(ctx, capi.ResultError(r.result), s.sql)
		}
		stop()
	}
	if err == nil {
		r.describe()
		if r.streams = capi.ResultIsStreaming(*r.result); !r.streams {
			r.ctx = context.WithoutCancel(ctx) // The work is done, and may have been committed.
		}
	}
	for i := s.next; hasRest && i < s.rest.count && err == nil; i++ {
		var part *Prepared
		var later *Rows
		if part, err = s.rest.part(ctx, i, nil); err == nil {
			later, err = part.Run(ctx, false)
		}
		if err == nil {
			later.Close()
		}
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Shape is what a statement takes and gives.
type Shape struct {
	// Parameters has the types that DuckDB could tell, by the parameters' numbers.
	Parameters map[int]string
	// Columns is nil while there are parameters.
	Columns []Column
}

// Shape binds the statement without its parameters' values, and closes p. It must be Simple.
func (p *Parsed) Shape(ctx context.Context) (Shape, error) {
	defer p.Close()
	var statement capi.PreparedStatement
	defer capi.DestroyPrepare(&statement)
	stop := p.conn.watch(ctx)
	state := capi.PrepareExtractedStatement(p.conn.conn, p.parts, 0, &statement)
	if stop(); state == capi.StateError {
		return Shape{}, newError(ctx, capi.PrepareError(statement), p.sql)
	}
	r, parameters := &Rows{ctx: ctx, conn: p.conn}, capi.NParams(statement)
	add := func(name string, t capi.LogicalType) {
		r.names, r.types = append(r.names, name), append(r.types, newValueType(t))
	}
	defer func() {
		for _, t := range r.types {
			t.free()
		}
	}()
	for i := capi.IdxT(1); i <= parameters; i++ {
		if t := capi.ParamType(statement, i); t != capi.TypeInvalid && t != capi.TypeAny && t != capi.TypeSQLNull {
			add(capi.ParameterName(statement, i), capi.ParamLogicalType(statement, i))
		}
	}
	for i := capi.IdxT(0); parameters == 0 && i < capi.PreparedStatementColumnCount(statement); i++ {
		add(capi.PreparedStatementColumnName(statement, i), capi.PreparedStatementColumnLogicalType(statement, i))
	}
	columns, err := r.Columns()
	if parameters == 0 || err != nil {
		return Shape{Columns: columns}, err
	}
	shape := Shape{Parameters: map[int]string{}}
	for _, c := range columns {
		number, _ := strconv.Atoi(strings.TrimPrefix(c.Name, positionPrefix)) // One with a name has no number.
		shape.Parameters[number] = c.Type
	}
	return shape, nil
}
