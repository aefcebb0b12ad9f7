package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
)

// Untidy reports whether a sample has what DuckDB's reader refuses or keeps:
// line ends of two kinds, lines of blanks, or a space after every delimiter.
func (l Layout) Untidy(sample []byte) bool {
	var tidy bytes.Buffer
	if l.Tidy(&tidy, bytes.NewReader(sample)) != nil {
		return false
	}
	return !bytes.Equal(tidy.Bytes(), sample) && !bytes.Equal(bytes.ReplaceAll(tidy.Bytes(), []byte("\n"), []byte("\r\n")), sample)
}

// spaced reports whether the first line has a space after every delimiter, which then belongs to it.
func (l Layout) spaced() bool {
	first := l.Header
	if first == nil && len(l.Rows) > 0 {
		first = l.Rows[0].Cells
	}
	return len(first) > 1 && !slices.ContainsFunc(first[1:], func(cell string) bool { return !strings.HasPrefix(cell, " ") })
}

// Tidy copies a file without what Untidy looks for. Quoted text stays as it is, and each line keeps its number.
func (l Layout) Tidy(dst io.Writer, src io.Reader) error {
	in, out, spaced := bufio.NewReader(src), bufio.NewWriter(dst), l.spaced()
	var blanks []byte
	quoted, startsCell, startsLine, previous := false, true, true, byte('\n')
	for {
		b, err := in.ReadByte()
		if errors.Is(err, io.EOF) {
			if !startsLine {
				_, _ = out.Write(blanks) // Flush reports any failure to write.
			}
			return out.Flush()
		} else if err != nil {
			return err
		}
		switch isDelimiter := rune(b) == l.Delimiter; {
		case quoted:
			quoted = b != '"'
			_ = out.WriteByte(b)
		case b == '\n' && previous == '\r':
		case b == '\n' || b == '\r':
			if !startsLine || l.Width == 1 {
				_, _ = out.Write(blanks)
			}
			blanks, startsCell, startsLine = blanks[:0], true, true
			_ = out.WriteByte('\n')
		case (b == ' ' || b == '\t') && !isDelimiter && startsCell:
			if !spaced || startsLine || rune(previous) != l.Delimiter {
				blanks = append(blanks, b)
			}
		default:
			quoted = b == '"' && (startsCell || previous == '"')
			_, _ = out.Write(append(blanks, b))
			blanks, startsCell, startsLine = blanks[:0], isDelimiter, false
		}
		previous = b
	}
}
