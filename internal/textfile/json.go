package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// ExactDigits is how many digits of a number survive being read as a double.
const ExactDigits = 15

// QuoteLongNumbers copies JSON, and makes a string of each fraction that has more digits than a double keeps.
func QuoteLongNumbers(dst io.Writer, src io.Reader) error {
	in, out := bufio.NewReader(src), bufio.NewWriter(dst)
	var number []byte
	inString, escaped := false, false
	for {
		b, err := in.ReadByte()
		if err == nil && !inString && (b >= '0' && b <= '9' || b == '-' || len(number) > 0 && bytes.IndexByte([]byte(".eE+"), b) >= 0) {
			number = append(number, b)
			continue
		}
		if len(number) > ExactDigits+1 && bytes.ContainsAny(number, ".eE") {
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
