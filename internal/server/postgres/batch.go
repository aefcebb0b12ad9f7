package postgres

import (
	"fmt"
	"strconv"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/syntax"
)

// batch gathers the rows of a run of INSERT … VALUES, so that they make one file and not one each. They are in one transaction, and fail together.
type batch struct {
	head    string // up to the first row
	shown   string
	rows    syntax.Tokens
	args    []engine.Arg
	bytes   int
	answers []byte // to be sent once the rows are in
}

const (
	maxBatchValues = 20_000
	maxBatchBytes  = 4 << 20
)

// joinBatch takes an INSERT of constants and parameters, and runs those so far before anything else.
func (c *conn) joinBatch(p *portal) (joined bool, err error) {
	s, inserts := p.parsed.(*syntax.Insert)
	at := p.tokens.Index("VALUES")
	plain := inserts && c.open && !c.failed && !p.launched && len(p.args) > 0 && s.IsPlainValues()
	if !plain || c.batch.head != p.tokens[:at+1].String() || len(c.batch.args) >= maxBatchValues || c.batch.bytes >= maxBatchBytes {
		if err := c.runBatch(); !plain || err != nil {
			return false, err
		}
	}
	b, earlier := &c.batch, len(c.batch.args)
	if b.head, b.shown = p.tokens[:at+1].String(), p.text; b.rows != nil {
		b.rows = append(b.rows, syntax.Words(",")...)
	}
	b.rows = append(b.rows, withParameters(p.tokens[at+1:], func(i int, _ syntax.Token) syntax.Tokens { return syntax.Words(fmt.Sprint("$", earlier+i+1)) })...)
	for i, arg := range p.args {
		text, _ := arg.Value.(string)
		data, _ := arg.Value.([]byte)
		b.args, b.bytes = append(b.args, engine.Arg{Name: strconv.Itoa(earlier + i + 1), Value: arg.Value}), b.bytes+len(text)+len(data)
	}
	b.bytes += len(p.text)
	p.launched, p.tag = true, p.statement.tag(int64(len(s.Query[1:].Split(","))), false)
	return true, c.deliver(p, 0)
}

func (c *conn) runBatch() error {
	b := c.batch
	if c.batch = (batch{}); b.rows == nil {
		return nil
	}
	c.used, c.changes = true, c.changes+1
	err := c.do(server.Statement{Text: c.translated(append(syntax.Words(b.head), b.rows...)), Args: b.args, Shown: b.shown})
	if err == nil {
		c.out = append(c.out, b.answers...)
	}
	return err
}
