package textfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// ExactDigits is how many digits of a number survive being read as a double.
const ExactDigits = 15

// JSONNumbers returns the numbers of a sample's records, by key.
func JSONNumbers(sample []byte) map[string][]Cell {
	numbers, in := map[string][]Cell{}, json.NewDecoder(bytes.NewReader(sample))
	if in.UseNumber(); bytes.HasPrefix(bytes.TrimSpace(sample), []byte("[")) {
		_, _ = in.Token() // It is the bracket.
	}
	for record := map[string]any{}; in.More() && in.Decode(&record) == nil; clear(record) {
		for key, value := range record {
			if number, ok := value.(json.Number); ok {
				numbers[key] = append(numbers[key], Cell{Text: number.String()})
			}
		}
	}
	return numbers
}

// QuoteLongNumbers copies JSON, and makes a string of each number that may have more digits than a double keeps.
func QuoteLongNumbers(dst io.Writer, src io.Reader) error {
	return quoteNumbers(dst, src, func(number string) bool { return strings.ContainsAny(number, ".eE") || Inexact(number) })
}

// QuoteInexactNumbers is like QuoteLongNumbers, but leaves doubles that are written in full.
func QuoteInexactNumbers(dst io.Writer, src io.Reader) error { return quoteNumbers(dst, src, Inexact) }

func quoteNumbers(dst io.Writer, src io.Reader, chosen func(string) bool) error {
	in, out := bufio.NewReader(src), bufio.NewWriter(dst)
	var number []byte
	inString, escaped := false, false
	for {
		b, err := in.ReadByte()
		if err == nil && !inString && (b >= '0' && b <= '9' || b == '-' || len(number) > 0 && bytes.IndexByte([]byte(".eE+"), b) >= 0) {
			number = append(number, b)
			continue
		}
		if len(number) > ExactDigits+1 && chosen(string(number)) {
			number = append(append([]byte{'"'}, number...), '"')
		}
		_, _ = out.Write(number) // Flush reports any failure to write.
		if number = number[:0]; errors.Is(err, io.EOF) {
			return out.Flush()
		} else if err != nil {
			return err
		}
		_ = out.WriteByte(b)
		inString, escaped = inString != (b == '"' && !escaped), inString && b == '\\' && !escaped
	}
}

// ErrKeysDiffer says that one record has two keys that differ only in case, so they are not the same column.
var ErrKeysDiffer = errors.New("a record has two keys that differ only in case")

// UnifyKeys copies JSON, and spells each key of a record in the case that it first had.
func UnifyKeys(dst io.Writer, src io.Reader) error {
	in, out := bufio.NewReader(src), bufio.NewWriter(dst)
	first, inRecord := map[string]string{}, map[string]bool{}
	var text []byte // a string, and the blanks after it
	depth, inString, escaped := 0, false, false
	for {
		b, err := in.ReadByte()
		if errors.Is(err, io.EOF) {
			_, _ = out.Write(text) // Flush reports any failure to write.
			return out.Flush()
		} else if err != nil {
			return err
		}
		if inString || b == '"' || len(text) > 0 && b <= ' ' {
			text = append(text, b)
			inString, escaped = inString != (b == '"' && !escaped), inString && b == '\\' && !escaped
			continue
		}
		switch {
		case b == '{':
			depth++
		case b == '}':
			if depth--; depth == 0 {
				clear(inRecord)
			}
		case b == ':' && depth == 1:
			key := string(bytes.TrimSpace(text))
			lower := strings.ToLower(key)
			if inRecord[lower] {
				return ErrKeysDiffer
			} else if first[lower] == "" {
				first[lower] = key
			}
			inRecord[lower], text = true, append(append(text[:0:0], first[lower]...), text[len(key):]...)
		}
		_, _ = out.Write(append(text, b))
		text = text[:0]
	}
}
