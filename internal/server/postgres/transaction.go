package postgres

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/syntax"
)

// transaction is the state of a connection's.
type transaction struct {
	open, failed bool
	implicit     bool // it holds the statements up to the next Sync together
	used         bool // a statement has run in it
	changes      int  // counts the statements that may have changed something
	savepoints   []savepoint
}

type savepoint struct {
	name    string
	changes int
}

func (t transaction) status() byte {
	switch {
	case t.failed:
		return 'E'
	case t.open:
		return 'T'
	}
	return 'I'
}

var errFailed = coded("25P02", "the transaction has failed; end it with ROLLBACK")

// do runs a statement that gives no rows.
func (c *conn) do(st server.Statement) error {
	answer, cancel, err := c.run(st)
	if err != nil {
		return err
	}
	defer cancel(nil)
	return answer.End(0, 0, nil)
}

func (c *conn) begin(modes string) error {
	err := c.do(server.Statement{Text: strings.TrimSpace("BEGIN " + c.modes(modes))})
	c.transaction = transaction{open: err == nil}
	return err
}

// beginImplicit makes several changes that come together all or nothing.
func (c *conn) beginImplicit() error {
	if c.open {
		return nil
	}
	err := c.begin("")
	c.implicit = c.open
	return err
}

func (c *conn) endTransaction(keep bool) error {
	c.closePortals()
	err := c.do(server.Statement{Text: map[bool]string{true: "COMMIT", false: "ROLLBACK"}[keep]})
	stays := err != nil && c.session.InTransaction() // The statement was canceled before it began.
	c.transaction = transaction{open: stays, failed: stays}
	return err
}

// controlsTransaction reports whether control is to run the statement.
func controlsTransaction(tokens syntax.Tokens) bool {
	return tokens.At(0).Is("BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE") || tokens.HasPrefix("SET", "TRANSACTION")
}

// control takes BEGIN in a transaction and COMMIT outside one for harmless, as PostgreSQL does.
func (c *conn) control(st *statement) (tag string, err error) {
	tokens := st.tokens
	if tokens[0].Is("SAVEPOINT", "RELEASE") || tokens.Index("TO") < len(tokens) {
		return tokens.Verb(), c.recorded(st, c.savepoint(tokens))
	} else if tokens[0].Is("SET") {
		return "SET", c.setTransaction(st)
	}
	parsed, err := syntax.Parse(tokens)
	_, begins := parsed.(*syntax.Begin)
	_, keep := parsed.(*syntax.Commit)
	switch tag = map[bool]string{true: "COMMIT", false: "ROLLBACK"}[keep && !c.failed]; {
	case err != nil:
		return "", c.recorded(st, err)
	case begins && c.failed:
		return "", errFailed
	case begins && !c.open:
		modes := tokens[1:]
		if modes.At(0).Is("TRANSACTION", "WORK") {
			modes = modes[1:]
		}
		return "BEGIN", c.begin(modes.String())
	case begins && c.implicit:
		c.implicit = false
		return "BEGIN", c.recorded(st, nil)
	case begins:
		c.notice("WARNING", "25001", "a transaction is open already")
		return "BEGIN", c.recorded(st, nil)
	case !c.open:
		c.notice("WARNING", "25P01", "no transaction is open")
		return tag, c.recorded(st, nil)
	}
	return tag, c.endTransaction(keep && !c.failed)
}

func (c *conn) setTransaction(st *statement) error {
	switch {
	case c.failed:
		return errFailed
	case !c.open:
		c.notice("WARNING", "25P01", "SET TRANSACTION has an effect only in a transaction")
		return c.recorded(st, nil)
	case c.used:
		return c.recorded(st, coded("25001", "SET TRANSACTION must come before the transaction's first statement"))
	}
	if err := c.endTransaction(false); err != nil {
		return err
	}
	err := c.begin(st.tokens[2:].String())
	if err != nil { // The client's next statements must not run by themselves.
		c.open = c.begin("") == nil
	}
	return err
}

// savepoint serves the clients that guard a query with one. Part of a transaction cannot be taken back.
func (c *conn) savepoint(tokens syntax.Tokens) error {
	name, at := strings.ToLower(tokens[len(tokens)-1].Value), -1
	for i, s := range c.savepoints {
		if s.name == name {
			at = i
		}
	}
	switch {
	case !c.open:
		return coded("25P01", "a savepoint needs a transaction")
	case c.failed && !tokens[0].Is("ROLLBACK"):
		return errFailed
	case tokens[0].Is("SAVEPOINT"):
		c.savepoints = append(slices.Clip(c.savepoints), savepoint{name, c.changes})
	case at < 0:
		return coded("3B001", "savepoint %s does not exist", name)
	case tokens[0].Is("RELEASE"):
		c.savepoints = c.savepoints[:at]
	case c.failed || c.savepoints[at].changes != c.changes:
		return coded("0A000", "a change or an error cannot be rolled back to a savepoint; ROLLBACK the whole transaction")
	default:
		c.savepoints = c.savepoints[:at+1]
	}
	return nil
}
