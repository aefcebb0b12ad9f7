package postgres

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/syntax"
)

// copiedQuery gives the rows of a COPY … TO, or the columns of a COPY … FROM.
func copiedQuery(s *syntax.Copy) syntax.Tokens {
	if s.Query != nil {
		return s.Query
	}
	return syntax.Words("SELECT " + cmp.Or(strings.Join(syntax.QuoteAll(s.Columns), ", "), "*") + " FROM " + s.Table.SQL())
}

func (f *copyFormat) codes(columns []column) (overall byte, each []uint16) {
	if f.binary {
		overall = 1
	}
	return overall, slices.Repeat([]uint16{uint16(overall)}, len(columns))
}

func (c *conn) startCopyOut(p *portal) {
	overall, each := p.copying.codes(p.columns)
	if c.send(&pgproto3.CopyOutResponse{OverallFormat: overall, ColumnFormatCodes: each}); p.copying.header && !p.copying.binary {
		var line []byte
		for i, column := range p.columns {
			line = p.copying.appendCell(line, []byte(column.name), i, len(p.columns))
		}
		c.send(&pgproto3.CopyData{Data: line})
	}
}

func (c *conn) endCopyOut(p *portal, rows int64) {
	if p.copying.binary {
		c.send(&pgproto3.CopyData{Data: []byte(map[bool]string{true: binaryHeader}[rows == 0] + "\xff\xff")})
	}
	c.send(&pgproto3.CopyDone{})
}

// maxCopyBytes is the most that one COPY … FROM STDIN may send.
const maxCopyBytes = 16 << 30

// copyIn takes the client's rows while it holds no seat, and then loads them from a file, by the loader's rules.
func (c *conn) copyIn(p *portal, s *syntax.Copy) error {
	if s.Table == nil {
		return c.recorded(p.statement, failure.Syntax.Errorf("COPY … FROM fills a table, not a query"))
	}
	shape, err := c.shape(p.statement, copiedQuery(s))
	if err != nil {
		return err
	}
	folder, remove, err := c.service.Server.Scratch()
	if err != nil {
		return err
	}
	defer remove()
	file, err := os.Create(filepath.Join(folder, "copy.csv"))
	if err != nil {
		return failure.IO.Errorf("cannot hold the rows of a COPY: %w", err)
	}
	defer file.Close()
	columns := columnsOf(shape.Columns, nil)
	overall, each := p.copying.codes(columns)
	c.send(&pgproto3.CopyInResponse{OverallFormat: overall, ColumnFormatCodes: each})
	c.receiving = true
	in, out := &copyReader{conn: c}, bufio.NewWriter(file)
	rows, err := p.copying.convert(bufio.NewReader(in), out, columns)
	if err == nil {
		_, err = io.Copy(io.Discard, in) // The client may go on after the mark that ends the data.
	}
	if c.receiving = false; in.err != nil && !failure.IsEnd(in.err) {
		err = in.err
	}
	if p.tag = p.statement.tag(rows, false); cmp.Or(err, out.Flush()) != nil || rows == 0 {
		return c.recorded(p.statement, cmp.Or(err, out.Flush()))
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.name
	}
	options := fmt.Sprintf(`FORMAT csv, DELIMITER ',', QUOTE '"', ESCAPE '"', NEW_LINE '\n', HEADER false, SKIP 0, ALLOW_QUOTED_NULLS false, MAX_LINE_SIZE %d`, max(2<<20, 2*p.copying.longest))
	if !c.session.IsTemporary(s.Table) {
		options += ", KEEP_EMPTY_ROWS"
	}
	return c.do(server.Statement{
		Text:  fmt.Sprintf("COPY %s (%s) FROM %s (%s)", s.Table.SQL(), strings.Join(syntax.QuoteAll(names), ", "), syntax.Quote(file.Name()), options),
		Shown: p.text, File: file.Name(),
	})
}

// copyReader is the data of a client's CopyData messages.
type copyReader struct {
	conn  *conn
	data  []byte
	total int64
	err   error
}

func (r *copyReader) Read(into []byte) (int, error) {
	for len(r.data) == 0 && r.err == nil {
		if r.err = r.conn.flush(); r.err != nil {
			break
		}
		var message pgproto3.FrontendMessage
		message, r.err = r.conn.receive()
		switch m := message.(type) {
		case nil, *pgproto3.Flush, *pgproto3.Sync:
		case *pgproto3.CopyData:
			if r.data, r.total = m.Data, r.total+int64(len(m.Data)); r.total > maxCopyBytes {
				r.err = coded("54000", "one COPY takes at most %d GiB", maxCopyBytes>>30)
			}
		case *pgproto3.CopyDone:
			r.err = io.EOF
		case *pgproto3.CopyFail:
			r.err = coded("57014", "the client gave up the COPY: %s", m.Message)
		default:
			r.err = fatal{coded("08P01", "the client sent a %T during a COPY", m)}
		}
	}
	n := copy(into, r.data)
	if r.data = r.data[n:]; n > 0 {
		return n, nil
	}
	return 0, r.err
}

// convert writes the rows as CSV, with each value as DuckDB spells it.
func (f *copyFormat) convert(in *bufio.Reader, out *bufio.Writer, columns []column) (rows int64, err error) {
	if mark, _ := in.Peek(3); f.binary {
		err = readBinaryHeader(in)
	} else if string(mark) == "\ufeff" {
		_, err = in.Discard(3)
	}
	if f.header && err == nil {
		_, err = f.readRow(in)
	}
	var line []byte
	for err == nil {
		var cells [][]byte
		if cells, err = f.readRow(in); err != nil || len(columns) > 1 && len(cells) == 1 && len(cells[0]) == 0 && !f.binary { // The line is empty.
			continue
		}
		if len(cells) != len(columns) {
			err = fmt.Errorf("it has %d columns, but %d are to be filled; is the DELIMITER %q?", len(cells), len(columns), f.delimiter)
		}
		line = line[:0]
		for i := 0; i < len(cells) && err == nil; i++ {
			if cells[i] != nil {
				var text string
				if text, err = ownText(columns[i], cells[i], f.binary); err != nil {
					err = fmt.Errorf("column %s: %w", columns[i].name, err)
				}
				line = append(append(append(line, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
			}
			line = append(line, ',')
		}
		if err == nil {
			line[len(line)-1], f.longest, rows = '\n', max(f.longest, len(line)), rows+1
			_, _ = out.Write(line) // Flush reports it.
		}
	}
	if failure.IsEnd(err) {
		return rows, nil
	}
	return rows, coded("22P04", "row %d of the COPY: %v", rows+1, err)
}
