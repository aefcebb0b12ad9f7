package postgres

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/syntax"
)

// portal is a statement with its parameters' values, and then the rows that it has yet to send.
type portal struct {
	*statement
	tokens  syntax.Tokens // with casts around the parameters
	args    []engine.Arg
	formats []int16

	launched bool
	columns  []column // nil if it gives no rows
	copying  *copyFormat
	rows     *stream
	tag      string // of one that has run, and has no rows
}

const (
	maxStatements = 10_000
	maxPortals    = 100
)

// extended answers a message of the extended protocol.
func (c *conn) extended(message pgproto3.FrontendMessage) error {
	switch m := message.(type) {
	case *pgproto3.Parse:
		return c.parse(m)
	case *pgproto3.Bind:
		return c.bind(m)
	case *pgproto3.Describe:
		if m.ObjectType == 'S' {
			return c.describeStatement(m.Name)
		}
		return c.describePortal(m.Name)
	case *pgproto3.Execute:
		return c.execute(m)
	case *pgproto3.Close:
		if m.ObjectType == 'S' {
			delete(c.statements, m.Name)
		} else {
			c.closePortal(c.portals[m.Name])
			delete(c.portals, m.Name)
		}
		c.send(&pgproto3.CloseComplete{})
		return nil
	case *pgproto3.Flush:
		return cmp.Or(c.runBatch(), c.flush())
	}
	return fatal{coded("08P01", "the client sent a %T out of turn", message)}
}

func (c *conn) parse(m *pgproto3.Parse) error {
	if m.Name != "" && c.statements[m.Name] != nil {
		return coded("42P05", "prepared statement %q already exists", m.Name)
	} else if len(c.statements) >= maxStatements {
		return coded("54000", "a connection has at most %d prepared statements", maxStatements)
	}
	st, err := newStatement(m.Query)
	if err != nil {
		c.session.Record(m.Query, err)
		return err
	}
	st.parameters = append(slices.Clone(m.ParameterOIDs), st.parameters[min(len(m.ParameterOIDs), len(st.parameters)):]...)
	c.statements[m.Name] = st
	c.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) statementNamed(name string) (*statement, error) {
	if st := c.statements[name]; st != nil {
		return st, nil
	}
	return nil, coded("26000", "prepared statement %q does not exist", name)
}

func (c *conn) portalNamed(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, coded("34000", "portal %q does not exist", name)
}

// formatOf reads a list of formats, in which one stands for all, and none for text.
func formatOf(formats []int16, i int) int16 {
	if len(formats) == 0 {
		return pgtype.TextFormatCode
	}
	return formats[min(i, len(formats)-1)]
}

func (c *conn) bind(m *pgproto3.Bind) error {
	st, err := c.statementNamed(m.PreparedStatement)
	switch {
	case err != nil:
		return err
	case len(m.Parameters) != len(st.parameters):
		return coded("08P01", "the statement takes %d values, but %d were given", len(st.parameters), len(m.Parameters))
	case m.DestinationPortal != "" && c.portals[m.DestinationPortal] != nil:
		return coded("42P03", "portal %q already exists", m.DestinationPortal)
	case len(c.portals) >= maxPortals:
		return coded("54000", "a connection has at most %d portals", maxPortals)
	}
	p, casts := &portal{statement: st, formats: m.ResultFormatCodes}, make([]string, len(m.Parameters))
	for i, data := range m.Parameters {
		binary := formatOf(m.ParameterFormatCodes, i) == pgtype.BinaryFormatCode
		if st.parameters[i] == 0 && len(data) > 0 && (binary || data[0] == '{' || data[0] == '\\') { // It may be an array or a bytea.
			if err := c.describe(st); err != nil {
				return err
			}
		}
		var value any
		if value, casts[i], err = parameterValue(st.parameters[i], data, binary); err != nil {
			return c.recorded(st, coded("22P02", "parameter $%d: %v", i+1, err))
		}
		p.args = append(p.args, engine.Arg{Name: strconv.Itoa(i + 1), Value: value})
	}
	p.tokens = withParameters(st.tokens, func(i int, t syntax.Token) syntax.Tokens { return castTo(syntax.Tokens{t}, casts[i]) })
	c.closePortal(c.portals[m.DestinationPortal])
	c.portals[m.DestinationPortal] = p
	c.send(&pgproto3.BindComplete{})
	return nil
}

// withParameters puts something in the place of each numbered parameter, which it counts from 0.
func withParameters(tokens syntax.Tokens, replace func(i int, t syntax.Token) syntax.Tokens) syntax.Tokens {
	var edits []syntax.Edit
	for at, t := range tokens {
		if number, _ := strconv.Atoi(t.Value); t.Kind == syntax.Parameter && number > 0 && !tokens.HasPrefix("PREPARE") {
			edits = append(edits, syntax.Edit{Start: at, End: at + 1, With: replace(number-1, t)})
		}
	}
	return tokens.Apply(edits)
}

func castTo(value syntax.Tokens, typeName string) syntax.Tokens {
	if typeName == "" {
		return value
	}
	return slices.Concat(syntax.Words("CAST("), value, syntax.Words("AS "+typeName+")"))
}

// shape asks the session what a text takes or gives.
func (c *conn) shape(st *statement, tokens syntax.Tokens) (engine.Shape, error) {
	if err := c.runBatch(); err != nil {
		return engine.Shape{}, err
	} else if c.failed {
		return engine.Shape{}, errFailed
	}
	c.freeSession()
	ctx, cancel := c.cancelable()
	defer cancel(nil)
	return c.session.Shape(ctx, server.Statement{Text: c.translated(tokens), Shown: st.text})
}

// givesNoRows is true where the statement's words alone show that.
func (st *statement) givesNoRows() bool {
	switch s := st.parsed.(type) {
	case nil:
		return !st.tokens.At(0).StartsQuery()
	case *syntax.Insert:
		return s.Returning == nil
	case *syntax.RowChange:
		return s.Returning == nil
	case *syntax.Access, *syntax.Call, *syntax.Explain, *syntax.Execute:
		return false
	}
	return true
}

// describe settles the types of a statement's parameters, and then those of its columns.
func (c *conn) describe(st *statement) error {
	if st.described {
		return nil
	}
	inferred, err := c.infer(st, nil)
	if operands := operandTypes(st.tokens); err == nil && len(operands) > 0 && len(inferred) < len(st.parameters) && slices.Contains(st.parameters, 0) { // One of them may have kept DuckDB from the others.
		maps.Copy(operands, inferred)
		inferred, err = c.infer(st, operands)
	}
	if err != nil {
		return err
	}
	for i, oid := range st.parameters {
		st.parameters[i] = cmp.Or(oid, typeOf(inferred[i+1]).oid)
	}
	tokens := withParameters(st.tokens, func(i int, _ syntax.Token) syntax.Tokens {
		if typeName := castFor(st.parameters[i]); typeName != "" {
			return castTo(syntax.Words("NULL"), typeName)
		} else if inferred[i+1] == "VARCHAR" {
			return syntax.Words("''")
		}
		return syntax.Words("NULL")
	})
	if name, _ := settingOf(tokens); name != "" && tokens[0].Is("SHOW") {
		tokens = showing(name, "")
	}
	if !st.givesNoRows() {
		shape, err := c.shape(st, tokens)
		if err != nil {
			return err
		}
		st.columns = columnsOf(shape.Columns, nil)
	}
	st.described = true
	return nil
}

// infer returns the types of the parameters that the client has given none, by their numbers, with some that are assumed.
func (c *conn) infer(st *statement, assumed map[int]string) (map[int]string, error) {
	types := map[int]string{}
	if !slices.Contains(st.parameters, 0) || st.tokens.HasPrefix("PREPARE") {
		return types, nil
	}
	tokens, lists := slices.Clone(st.tokens), map[int]string{}
	for i, t := range tokens { // DuckDB finds the type for x = ($1), but none for x = ANY($1).
		if number, _ := strconv.Atoi(t.Value); t.Kind == syntax.Parameter && number > 0 && st.parameters[number-1] == 0 && tokens.At(i-2).Is("ANY", "ALL") && tokens.At(i+1).Is(")") {
			tokens[i-2].Text, lists[number] = "", "[]"
		}
	}
	shape, err := c.shape(st, withParameters(tokens, func(i int, t syntax.Token) syntax.Tokens {
		if lists[i+1] != "" {
			return syntax.Tokens{t}
		}
		return castTo(syntax.Tokens{t}, cmp.Or(castFor(st.parameters[i]), castFor(typeOf(assumed[i+1]).oid)))
	}))
	for number, name := range shape.Parameters {
		types[number] = name + lists[number]
	}
	maps.Copy(types, assumed)
	return types, err
}

// operandTypes makes numbers of the parameters in arithmetic, for which DuckDB does not choose a type.
func operandTypes(tokens syntax.Tokens) map[int]string {
	types := map[int]string{}
	for i, t := range tokens {
		for _, side := range []int{-1, 1} {
			if number, _ := strconv.Atoi(t.Value); t.Kind == syntax.Parameter && tokens.At(i+side).Is("+", "-", "*", "/", "%") {
				types[number] = "DECIMAL"
				if _, err := strconv.Atoi(tokens.At(i + 2*side).Text); err == nil {
					types[number] = "BIGINT"
				}
			}
		}
	}
	return types
}

func (c *conn) describeStatement(name string) error {
	st, err := c.statementNamed(name)
	if err == nil {
		err = c.describe(st)
	}
	if err == nil {
		c.send(&pgproto3.ParameterDescription{ParameterOIDs: st.parameters})
		c.send(rowDescription(st.columns))
	}
	return err
}

// describePortal runs a query, which is cheaper than to bind it twice. A change must wait for Execute.
func (c *conn) describePortal(name string) error {
	p, err := c.portalNamed(name)
	switch {
	case err != nil:
		return err
	case p.launched:
	case p.isQuery():
		if err = c.runBatch(); err == nil {
			err = c.launch(p)
		}
	case !p.givesNoRows():
		told := *p.statement // The next portal may have other types of values.
		told.parameters = slices.Clone(told.parameters)
		err = c.describe(&told)
		p.statement, p.columns = &told, withFormats(told.columns, p.formats)
	}
	if err == nil {
		c.send(rowDescription(p.columns))
	}
	return err
}

func (c *conn) execute(m *pgproto3.Execute) error {
	p, err := c.portalNamed(m.Portal)
	if err != nil {
		return err
	}
	if !p.launched && p.changes() && !c.open { // Whatever follows before Sync belongs to the same transaction.
		next, err := c.peek()
		if _, alone := next.(*pgproto3.Sync); !alone && err == nil {
			err = c.beginImplicit()
		}
		if err != nil {
			return err
		}
	}
	if joined, err := c.joinBatch(p); joined || err != nil {
		return err
	}
	if c.failed && p.launched {
		return errFailed
	} else if !p.launched {
		if err := c.launch(p); err != nil {
			return err
		}
	}
	return c.deliver(p, int64(m.MaxRows))
}

func (c *conn) closePortal(p *portal) {
	if p == nil || p.rows == nil {
		return
	}
	if p.rows.close(); c.streaming == p.rows {
		c.streaming = nil
	}
	p.rows, p.tag = nil, p.statement.tag(0, true)
}

func (c *conn) closePortals() {
	for _, p := range c.portals {
		c.closePortal(p)
	}
	if clear(c.portals); c.streaming != nil {
		c.streaming.close()
		c.streaming = nil
	}
}
