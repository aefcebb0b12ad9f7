package textfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/eider-lake/eider/internal/spell"
)

// RecordShape is what the records of a CSV file must be like.
type RecordShape struct {
	Layout
	Cells  int
	Padded bool // a record may have fewer
	Quote  byte
}

// Record is a stretch of a CSV file, with its line end.
type Record struct {
	Line  int
	Text  string
	IsRow bool // it is neither blank, nor the header, nor before that
	// Fault, if not empty, says why a row does not have the shape.
	Fault string
}

// longestRecord is the most bytes that DuckDB's reader takes in one.
const longestRecord = 2_000_000

// Each visits all of a file. A quote that is not closed where it should be spoils only its own line.
func (s RecordShape) Each(file io.Reader, visit func(Record) error) error {
	in, sawHeader := bufio.NewReader(file), s.Header == nil
	var ahead []string
	have := func(lines int) (err error) {
		for len(ahead) < lines && err == nil {
			var text string
			if text, err = in.ReadString('\n'); text != "" {
				ahead, err = append(ahead, text), nil
			}
		}
		return err
	}
	for line := 1; ; {
		if err := have(1); err != nil {
			return map[bool]error{false: err}[errors.Is(err, io.EOF)]
		}
		lines, c := 1, cellCounter{RecordShape: s, startsCell: true}
		for c.add(strings.TrimPrefix(ahead[0], "\ufeff")); c.quoted && line > s.Skip && c.bytes < longestRecord && have(lines+1) == nil; lines++ {
			c.add(ahead[lines])
		}
		r := Record{Line: line, Text: strings.Join(ahead[:lines], "")}
		if filled := line > s.Skip && strings.TrimSpace(r.Text) != ""; filled && sawHeader {
			r.IsRow, r.Fault = true, c.fault(r.Text)
		} else if filled {
			sawHeader = true
		}
		if r.Fault != "" && lines > 1 && (c.quoted || c.strayText || c.cells+1 != s.Cells) {
			lines, r.Text, r.Fault = 1, ahead[0], unclosedQuote
		}
		if err := visit(r); err != nil {
			return err
		}
		line, ahead = line+lines, ahead[lines:]
	}
}

const unclosedQuote = "a quote is not closed, or text follows a closing one"

type cellCounter struct {
	RecordShape
	cells, lastFilled, bytes              int
	quoted, startsCell, closed, strayText bool
}

func (c *cellCounter) add(text string) {
	c.bytes += len(text)
	for _, r := range text {
		switch isQuote := r == rune(c.Quote); {
		case c.quoted:
			c.quoted, c.closed = !isQuote, isQuote
		case r == c.Delimiter:
			c.cells, c.startsCell, c.closed = c.cells+1, true, false
		case r == ' ' || r == '\r' || r == '\n':
		default:
			c.quoted, c.strayText = isQuote && (c.startsCell || c.closed), c.strayText || c.closed && !isQuote
			c.startsCell, c.closed, c.lastFilled = false, false, c.cells
		}
	}
}

func (c *cellCounter) fault(text string) string {
	switch {
	case c.quoted || c.strayText:
		return unclosedQuote
	case c.bytes > longestRecord:
		return "it has more than 2 million bytes"
	case c.cells+1 < c.Cells && !c.Padded || c.lastFilled >= c.Cells:
		return fmt.Sprintf("it has %s, but the file has %s", spell.Count(int64(c.cells+1), "cell"), spell.Count(int64(c.Cells), "column"))
	case !utf8.ValidString(text):
		return "it is not UTF-8"
	}
	return ""
}
