package cli

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

var errBrokenUTF16 = errors.New("the script is not valid UTF-16")

// textDecoder reads UTF-8 or UTF-16 as UTF-8. It waits for no more input than
// it needs, so that a program can send one statement at a time.
type textDecoder struct {
	input   *bufio.Reader
	sniffed bool
	order   binary.ByteOrder // nil for UTF-8
	pending []byte
}

func newTextDecoder(r io.Reader) *textDecoder { return &textDecoder{input: bufio.NewReader(r)} }

func (d *textDecoder) Read(p []byte) (int, error) {
	if !d.sniffed {
		start, err := d.input.Peek(2)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		d.sniffed, d.order = true, byteOrderOf(start)
	}
	if d.order == nil {
		return d.input.Read(p)
	}
	if len(d.pending) == 0 {
		r, err := d.readRune()
		if err != nil {
			return 0, err
		}
		d.pending = utf8.AppendRune(nil, r)
	}
	n := copy(p, d.pending)
	d.pending = d.pending[n:]
	return n, nil
}

// byteOrderOf knows UTF-16 by its byte-order mark, or by the zero byte of an ASCII character.
func byteOrderOf(start []byte) binary.ByteOrder {
	switch {
	case len(start) < 2:
		return nil
	case string(start) == "\xff\xfe" || start[1] == 0:
		return binary.LittleEndian
	case string(start) == "\xfe\xff" || start[0] == 0:
		return binary.BigEndian
	}
	return nil
}

func (d *textDecoder) readRune() (rune, error) {
	first, err := d.readUnit()
	if err != nil || !utf16.IsSurrogate(first) {
		return first, err
	}
	second, err := d.readUnit()
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if r := utf16.DecodeRune(first, second); r != utf8.RuneError {
		return r, nil
	}
	return 0, errBrokenUTF16
}

func (d *textDecoder) readUnit() (rune, error) {
	var unit [2]byte
	_, err := io.ReadFull(d.input, unit[:])
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errBrokenUTF16
	}
	return rune(d.order.Uint16(unit[:])), err
}
