package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/syntax"
)

// statement is one that a client has sent.
type statement struct {
	text   string
	tokens syntax.Tokens
	parsed syntax.Statement

	parameters []uint32 // their types; 0 where the value is to be taken as a string literal is
	columns    []column // as the client has been told of them
	described  bool
}

func newStatement(text string) (*statement, error) {
	if len(text) > server.MaxStatementBytes {
		return nil, server.ErrTooLong
	}
	tokens, err := syntax.Tokenize(text)
	for len(tokens) > 0 && tokens[len(tokens)-1].Is(";") {
		tokens = tokens[:len(tokens)-1]
	}
	st := &statement{text: strings.TrimSpace(text), tokens: tokens}
	if st.parameters = make([]uint32, min(tokens.NumberParameters(), maxParameters+1)); tokens.HasPrefix("PREPARE") {
		st.parameters = nil
	}
	if len(st.parameters) > maxParameters && err == nil {
		err = coded("54000", "a statement has at most %d parameters", maxParameters)
	}
	st.parsed, _ = syntax.Parse(tokens) // What is wrong with it, the session will say.
	return st, err
}

const maxParameters = 1<<16 - 1

func (st *statement) isQuery() bool {
	return st.parsed == nil && st.tokens.At(0).StartsQuery() && !st.tokens.Mentions("INSERT", "UPDATE", "DELETE")
}

// changes reports whether the statement may change what a transaction would take back.
func (st *statement) changes() bool {
	switch s := st.parsed.(type) {
	case nil:
		return st.tokens.At(0).StartsQuery() && !st.isQuery()
	case *syntax.Copy:
		return s.From
	case *syntax.Access, *syntax.Set, *syntax.Use, *syntax.Explain, *syntax.Prepare, *syntax.Deallocate, *syntax.Begin, *syntax.Commit, *syntax.Rollback,
		*syntax.UseBranch, *syntax.Undrop, *syntax.ExecuteTask:
		return false
	}
	return true
}

// tag is what CommandComplete says of the statement.
func (st *statement) tag(rows int64, givesRows bool) string {
	switch s := st.parsed.(type) {
	case *syntax.Insert:
		return fmt.Sprint("INSERT 0 ", rows)
	case *syntax.RowChange:
		if st.tokens[0].Is("TRUNCATE") {
			return "TRUNCATE TABLE"
		}
		return fmt.Sprint(s.Verb, " ", rows)
	case *syntax.Copy:
		return fmt.Sprint("COPY ", rows)
	case *syntax.CreateTable:
		givesRows = s.Query != nil
	case *syntax.Access, *syntax.Call, *syntax.Explain:
		givesRows = false
	}
	if givesRows {
		return fmt.Sprint("SELECT ", rows)
	}
	return st.tokens.Verb()
}

// simpleQuery runs each statement of a text. Unless they see to that themselves, several changes are one transaction.
func (c *conn) simpleQuery(text string) error {
	if err := c.runBatch(); err != nil {
		return err
	}
	statements, err := split(text)
	if err != nil {
		c.session.Record(text, err)
		return err
	} else if len(statements) == 0 {
		c.send(&pgproto3.EmptyQueryResponse{})
	}
	together := len(statements) > 1 && !slices.ContainsFunc(statements, func(st *statement) bool {
		switch st.parsed.(type) {
		case *syntax.Access, *syntax.Undrop, *syntax.ExecuteTask: // No transaction can hold these.
			return true
		}
		return controlsTransaction(st.tokens)
	})
	for _, st := range statements {
		if together && st.changes() {
			if err := c.beginImplicit(); err != nil {
				return err
			}
		}
		p := &portal{statement: st, tokens: st.tokens}
		if err = c.launch(p); err == nil && p.columns != nil && p.copying == nil {
			c.send(rowDescription(p.columns))
		}
		if err == nil {
			err = c.deliver(p, 0)
		}
		if c.closePortal(p); err != nil {
			return err
		}
	}
	return nil
}

func split(text string) (statements []*statement, err error) {
	for _, one := range syntax.Statements(text) {
		st, err := newStatement(one)
		if err != nil {
			return nil, err
		}
		statements = append(statements, st)
	}
	return statements, nil
}

// run has the session run a statement, once an earlier one's rows are out of its way.
func (c *conn) run(st server.Statement) (*server.Answer, context.CancelCauseFunc, error) {
	c.freeSession()
	ctx, cancel := c.cancelable()
	answer, err := c.session.Run(ctx, st)
	if err != nil {
		cancel(nil)
	}
	return answer, cancel, err
}

// recorded logs a statement that the session has not seen.
func (c *conn) recorded(st *statement, err error) error {
	c.session.Record(st.text, err)
	return err
}

// launch runs a portal's statement, as far as its first rows.
func (c *conn) launch(p *portal) (err error) {
	p.launched = true
	if controlsTransaction(p.tokens) {
		p.tag, err = c.control(p.statement)
		return err
	} else if c.failed {
		return errFailed
	} else if len(p.tokens) == 0 {
		return nil
	}
	if done, err := c.command(p); done {
		return err
	}
	if c.used = true; p.changes() {
		if c.changes++; c.readOnly() {
			if err := c.beginImplicit(); err != nil {
				return err
			}
		}
	}
	tokens := p.tokens
	if s, copies := p.parsed.(*syntax.Copy); copies && s.Path.At(0).Is("STDIN", "STDOUT") {
		if p.copying, err = copyFormatOf(p.tokens); err != nil {
			return c.recorded(p.statement, err)
		} else if s.From {
			return c.copyIn(p, s)
		}
		tokens = copiedQuery(s)
	}
	answer, cancel, err := c.run(server.Statement{Text: c.translated(tokens), Args: p.args, Shown: p.text})
	if err != nil {
		return err
	}
	for _, text := range answer.Notices() {
		c.notice("NOTICE", "00000", text)
	}
	if count, isCount := answer.RowsAffected(); isCount || len(answer.Columns()) == 0 {
		defer cancel(nil)
		p.tag = p.statement.tag(count, false)
		if err = answer.End(0, 0, nil); p.tokens[0].Is("USE", "SET", "RESET") {
			c.values["search_path"] = c.session.Habits().Schema()
		}
		return err
	}
	return c.startRows(p, answer, cancel)
}

// command runs the statements that concern only the connection, and reports whether this was one.
func (c *conn) command(p *portal) (done bool, err error) {
	tokens := p.tokens
	name, value := settingOf(tokens)
	switch p.tag = tokens.Verb(); {
	case name != "" && tokens[0].Is("SHOW"):
		p.tokens = showing(name, c.get(name))
		return false, nil
	case name != "":
		err = c.set(name, value)
	case tokens.HasPrefix("DISCARD", "ALL") && c.open:
		err = coded("25001", "DISCARD ALL cannot run inside a transaction")
	case tokens.HasPrefix("DISCARD", "ALL"):
		c.closePortals()
		c.session.Reset()
		clear(c.statements)
		p.tag, err = "DISCARD ALL", c.setUp(c.given)
	case tokens.HasPrefix("DEALLOCATE") && tokens[len(tokens)-1].Is("ALL"):
		clear(c.statements)
		p.tag = "DEALLOCATE ALL"
	case tokens.HasPrefix("DEALLOCATE") && c.statements[tokens[len(tokens)-1].Value] != nil:
		delete(c.statements, tokens[len(tokens)-1].Value)
	case tokens[0].Is("DECLARE", "FETCH", "LISTEN", "NOTIFY", "LOCK"), tokens.HasPrefix("SET", "LOCAL"):
		err = coded("0A000", "%s is not supported", strings.ToUpper(tokens[:min(len(tokens), map[bool]int{false: 1, true: 2}[tokens[0].Is("SET")])].String()))
	default:
		return false, nil
	}
	return true, c.recorded(p.statement, err)
}

func showing(name, value string) syntax.Tokens {
	return syntax.Words("SELECT " + syntax.Quote(value) + " AS " + syntax.ForceQuote(name))
}
