package postgres

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/syntax"
)

// copyFormat is one of the three of PostgreSQL's COPY.
type copyFormat struct {
	csv, binary, header      bool
	delimiter, quote, escape byte
	null                     string
	longest                  int // of the rows that have come in
}

const binaryHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

func copyFormatOf(tokens syntax.Tokens) (*copyFormat, error) {
	parsed, err := syntax.Parse(tokens)
	if err != nil {
		return nil, err
	}
	options, f := parsed.(*syntax.Copy).Options, &copyFormat{delimiter: '\t', null: `\N`}
	format, _ := syntax.OptionText(options, "format")
	_, f.binary = syntax.OptionText(options, "binary")
	switch f.binary = f.binary || format == "binary"; format {
	case "csv":
		f.csv, f.delimiter, f.quote, f.null = true, ',', '"', ""
	case "", "text", "binary":
	default:
		return nil, coded("0A000", "COPY sends and takes the formats text, csv and binary, not %s", format)
	}
	for _, option := range syntax.Without(options, "format", "binary", "freeze") {
		name := strings.ToLower(option.Name)
		text, _ := option.Text()
		switch character := map[string]*byte{"delimiter": &f.delimiter, "quote": &f.quote, "escape": &f.escape}[name]; {
		case character != nil && (len(text) != 1 || strings.ContainsAny(text, "\r\n")):
			return nil, coded("22023", "COPY's %s must be one character, of one byte", name)
		case character != nil:
			*character = text[0]
		case name == "null":
			f.null = text
		case name == "header" && syntax.IsBoolean(text):
			f.header = syntax.IsTrue(text)
		case name != "encoding" || !strings.EqualFold(strings.ReplaceAll(text, "-", ""), "utf8"):
			return nil, coded("0A000", "the option %s is not supported by COPY over the network, which takes FORMAT, HEADER, DELIMITER, NULL, QUOTE and ESCAPE, and only UTF-8", strings.ToUpper(name))
		}
	}
	if f.escape == 0 {
		f.escape = f.quote
	}
	return f, nil
}

// appendCell writes the cell at an index of a line. nil is NULL.
func (f *copyFormat) appendCell(to, cell []byte, index, count int) []byte {
	switch {
	case cell == nil:
		to = append(to, f.null...)
	case !f.csv:
		for _, b := range cell {
			if i := strings.IndexByte(controls, b); i >= 0 {
				to, b = append(to, '\\'), controlLetters[i]
			} else if b == '\\' || b == f.delimiter {
				to = append(to, '\\')
			}
			to = append(to, b)
		}
	case string(cell) == f.null || string(cell) == `\.` || bytes.ContainsAny(cell, "\r\n") || bytes.IndexByte(cell, f.delimiter) >= 0 || bytes.IndexByte(cell, f.quote) >= 0:
		to = append(to, f.quote)
		for _, b := range cell {
			if b == f.quote || b == f.escape {
				to = append(to, f.escape)
			}
			to = append(to, b)
		}
		to = append(to, f.quote)
	default:
		to = append(to, cell...)
	}
	if index == count-1 {
		return append(to, '\n')
	}
	return append(to, f.delimiter)
}

const controls, controlLetters = "\b\f\n\r\t\v", "bfnrtv"

// maxRowBytes is the longest row of a COPY … FROM STDIN.
const maxRowBytes = 16 << 20

var errLongRow = errors.New("it is longer than the limit of 16 MiB")

// readRow returns cells, with nil for NULL; or io.EOF.
func (f *copyFormat) readRow(in *bufio.Reader) (cells [][]byte, err error) {
	if f.binary {
		return readBinaryRow(in)
	}
	line, err := f.readLine(in)
	if err != nil || string(line) == `\.` {
		return nil, cmp.Or(err, io.EOF)
	}
	for start, i, quoted, cell := 0, 0, false, []byte{}; i <= len(line); i++ {
		switch {
		case i == len(line) || line[i] == f.delimiter && !quoted:
			if string(line[start:i]) == f.null {
				cell = nil
			}
			cells, cell, start = append(cells, cell), []byte{}, i+1
		case !f.csv && line[i] == '\\' && i+1 < len(line):
			b, length := unescape(line[i+1:])
			cell, i = append(cell, b), i+length
		case quoted && line[i] == f.escape && i+1 < len(line) && (line[i+1] == f.quote || line[i+1] == f.escape):
			cell, i = append(cell, line[i+1]), i+1
		case f.csv && line[i] == f.quote:
			quoted = !quoted
		default:
			cell = append(cell, line[i])
		}
	}
	return cells, nil
}

// readLine reads up to a line's end that is neither quoted nor escaped.
func (f *copyFormat) readLine(in *bufio.Reader) (line []byte, err error) {
	for quoted, escaped := false, false; len(line) <= maxRowBytes; {
		b, err := in.ReadByte()
		switch {
		case errors.Is(err, io.EOF) && quoted:
			return nil, errors.New("a quote is not closed")
		case errors.Is(err, io.EOF) && line != nil:
			return line, nil
		case err != nil:
			return nil, err
		case escaped:
			escaped = false
		case b == '\n' && !quoted:
			return line, nil
		case b == '\r' && !quoted:
			if next, _ := in.Peek(1); string(next) == "\n" {
				continue
			}
			return line, nil
		case !f.csv && b == '\\', quoted && b == f.escape && b != f.quote:
			escaped = true
		case f.csv && b == f.quote:
			quoted = !quoted
		}
		line = append(line, b)
	}
	return nil, errLongRow
}

// unescape reads what follows a backslash.
func unescape(rest []byte) (b byte, length int) {
	if i := strings.IndexByte(controlLetters, rest[0]); i >= 0 {
		return controls[i], 1
	}
	skipped, base := 0, 8
	if rest[0] == 'x' {
		skipped, base = 1, 16
	}
	for end := min(len(rest), 3); end > skipped; end-- {
		if n, err := strconv.ParseUint(string(rest[skipped:end]), base, 16); err == nil {
			return byte(n), end
		}
	}
	return rest[0], 1
}

func readBinaryHeader(in *bufio.Reader) error {
	header := make([]byte, len(binaryHeader))
	if _, err := io.ReadFull(in, header); err != nil || string(header[:13]) != binaryHeader[:13] {
		return errors.New("the data does not start as COPY's binary format does")
	}
	_, err := in.Discard(int(order.Uint32(header[15:])))
	return err
}

func readBinaryRow(in *bufio.Reader) (cells [][]byte, err error) {
	var word [4]byte
	if _, err := io.ReadFull(in, word[:2]); err != nil {
		return nil, err
	} else if order.Uint16(word[:]) == math.MaxUint16 {
		return nil, io.EOF
	}
	cells = make([][]byte, order.Uint16(word[:]))
	for i, total := 0, int64(0); i < len(cells) && err == nil; i++ {
		if _, err = io.ReadFull(in, word[:]); err != nil || order.Uint32(word[:]) == math.MaxUint32 {
			continue
		}
		if total += int64(order.Uint32(word[:])); total > maxRowBytes {
			return nil, errLongRow
		}
		cells[i] = make([]byte, order.Uint32(word[:]))
		_, err = io.ReadFull(in, cells[i])
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return cells, err
}
