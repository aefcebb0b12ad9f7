package postgres

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/server"
)

// encoder writes rows straight from DuckDB's vectors. Through pgtype, each value would be allocated.
type encoder struct {
	columns []column
	copying *copyFormat // nil for DataRow
	zone    *time.Location

	rows, bytes int64
	digits      []byte
	cell        []byte
}

var order = binary.BigEndian

// PostgreSQL counts from the year 2000.
const (
	epochDays         = 10_957
	epochMicroseconds = epochDays * 86_400_000_000
)

// chunk appends a message for each of the next rows. With its error, which is io.EOF at the end, it returns those that are whole.
func (e *encoder) chunk(answer *server.Answer, to []byte) (_ []byte, err error) {
	for len(to) < chunkBytes && err == nil {
		var rows *duck.Rows
		if rows, err = answer.Next(); err == nil {
			to, err = e.row(to, rows)
		}
	}
	e.bytes += int64(len(to))
	return to, err
}

func (e *encoder) row(to []byte, rows *duck.Rows) (_ []byte, err error) {
	start, asLine := len(to), e.copying != nil && !e.copying.binary
	if to = append(to, 'D', 0, 0, 0, 0); e.copying != nil {
		if to[start] = 'd'; e.rows == 0 && e.copying.binary { // Some clients look for it in the first row's message.
			to = append(to, binaryHeader...)
		}
	}
	if !asLine {
		to = order.AppendUint16(to, uint16(len(e.columns)))
	}
	for i := 0; i < len(e.columns) && err == nil; i++ {
		switch cell := rows.Cell(i); {
		case asLine && cell.Null():
			to = e.copying.appendCell(to, nil, i, len(e.columns))
		case asLine:
			e.cell, err = e.value(append(e.cell, 0)[:0], rows, i, false)
			to = e.copying.appendCell(to, e.cell, i, len(e.columns))
		case cell.Null():
			to = order.AppendUint32(to, math.MaxUint32)
		default:
			at := len(to)
			to, err = e.value(append(to, 0, 0, 0, 0), rows, i, e.copying != nil || e.columns[i].format == pgtype.BinaryFormatCode)
			order.PutUint32(to[at:], uint32(len(to)-at-4))
		}
	}
	if err == nil && len(to)-start > 1<<30 {
		err = coded("54000", "a row is longer than the protocol's limit of 1 GiB")
	}
	if err != nil {
		return to[:start], err
	}
	e.rows++
	order.PutUint32(to[start+1:], uint32(len(to)-start-1))
	return to, nil
}

func (e *encoder) value(to []byte, rows *duck.Rows, i int, asBinary bool) ([]byte, error) {
	switch c, cell := &e.columns[i], rows.Cell(i); {
	case c.spelled:
		return rows.Spell(to, i)
	case c.element != 0 && asBinary:
		return e.binaryArray(to, c, cell), nil
	case c.element != 0:
		return e.textArray(to, c, cell), nil
	case asBinary:
		return e.binary(to, c.oid, c.own, cell), nil
	default:
		return e.text(to, c.oid, c.own, cell), nil
	}
}

func (e *encoder) binaryArray(to []byte, c *column, list duck.Cell) []byte {
	n, start := list.Len(), len(to)
	if to = order.AppendUint32(order.AppendUint32(order.AppendUint32(to, uint32(min(n, 1))), 0), c.element); n > 0 {
		to = order.AppendUint32(order.AppendUint32(to, uint32(n)), 1)
	}
	for i := range n {
		at, element := len(to), list.Element(i)
		if to = order.AppendUint32(to, math.MaxUint32); element.Null() {
			order.PutUint32(to[start+4:], 1)
			continue
		}
		to = e.binary(to, c.element, c.own, element)
		order.PutUint32(to[at:], uint32(len(to)-at-4))
	}
	return to
}

func (e *encoder) textArray(to []byte, c *column, list duck.Cell) []byte {
	to = append(to, '{')
	for i := range list.Len() {
		if i > 0 {
			to = append(to, ',')
		}
		at, element := len(to), list.Element(i)
		if element.Null() {
			to = append(to, "NULL"...)
			continue
		}
		to = e.text(to, c.element, c.own, element)
		if text := to[at:]; len(text) == 0 || bytes.EqualFold(text, []byte("NULL")) || bytes.ContainsAny(text, "{},\"\\ \t\n\r\v\f") {
			escaped := bytes.ReplaceAll(bytes.ReplaceAll(text, []byte(`\`), []byte(`\\`)), []byte(`"`), []byte(`\"`))
			to = append(append(append(to[:at], '"'), escaped...), '"')
		}
	}
	return append(to, '}')
}

// microseconds reads a timestamp of any unit. The largest values are the infinities.
func microseconds(own string, cell duck.Cell) (n int64, finite bool) {
	if n = cell.Integer(); n == math.MaxInt64 || n == -math.MaxInt64 {
		return n, false
	} else if own == "TIMESTAMP_S" {
		n *= 1e6
	} else if own == "TIMESTAMP_MS" {
		n *= 1e3
	}
	return n, true
}

func (e *encoder) binary(to []byte, oid uint32, own string, cell duck.Cell) []byte {
	switch oid {
	case pgtype.BoolOID:
		return append(to, byte(cell.Integer()))
	case pgtype.Int2OID:
		return order.AppendUint16(to, uint16(cell.Integer()))
	case pgtype.Int4OID:
		return order.AppendUint32(to, uint32(cell.Integer()))
	case pgtype.Int8OID, pgtype.TimeOID:
		return order.AppendUint64(to, uint64(cell.Integer()))
	case pgtype.Float4OID:
		return order.AppendUint32(to, math.Float32bits(float32(cell.Float())))
	case pgtype.Float8OID:
		return order.AppendUint64(to, math.Float64bits(cell.Float()))
	case pgtype.NumericOID:
		var scale int
		e.digits, scale = cell.Digits(e.digits[:0])
		return appendNumeric(to, e.digits, scale)
	case pgtype.DateOID:
		switch days := cell.Integer(); days {
		case math.MaxInt32:
			return order.AppendUint32(to, math.MaxInt32)
		case -math.MaxInt32:
			return order.AppendUint32(to, 1<<31)
		default:
			return order.AppendUint32(to, uint32(days-epochDays))
		}
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		n, finite := microseconds(own, cell)
		if finite {
			n -= epochMicroseconds
		} else if n < 0 {
			n = math.MinInt64
		}
		return order.AppendUint64(to, uint64(n))
	case pgtype.IntervalOID:
		v := cell.Interval()
		return order.AppendUint32(order.AppendUint32(order.AppendUint64(to, uint64(v.Microseconds)), uint32(v.Days)), uint32(v.Months))
	}
	return append(to, cell.Bytes()...)
}

// appendNumeric writes digits in groups of four, counted from the point, with no group of zeros at either end.
func appendNumeric(to, digits []byte, scale int) []byte {
	var sign uint16
	if digits[0] == '-' {
		sign, digits = 0x4000, digits[1:]
	}
	var room [12]uint16
	groups, padding := room[:0], (4-scale%4)%4
	weight, group := (len(digits)+padding+3)/4-(scale+padding)/4-1, uint16(0)
	for i, left := 0, len(digits)+padding; left > 0; i++ {
		if group *= 10; i < len(digits) {
			group += uint16(digits[i] - '0')
		}
		if left--; left%4 == 0 {
			groups, group = append(groups, group), 0
		}
	}
	for len(groups) > 0 && groups[len(groups)-1] == 0 {
		groups = groups[:len(groups)-1]
	}
	if len(groups) == 0 {
		weight = 0
	}
	to = order.AppendUint16(order.AppendUint16(order.AppendUint16(order.AppendUint16(to, uint16(len(groups))), uint16(weight)), sign), uint16(scale))
	for _, group := range groups {
		to = order.AppendUint16(to, group)
	}
	return to
}

func (e *encoder) text(to []byte, oid uint32, own string, cell duck.Cell) []byte {
	switch oid {
	case pgtype.BoolOID:
		return append(to, "ft"[cell.Integer()&1])
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return strconv.AppendInt(to, cell.Integer(), 10)
	case pgtype.Float4OID:
		return appendFloat(to, cell.Float(), 32, 1e6)
	case pgtype.Float8OID:
		return appendFloat(to, cell.Float(), 64, 1e15)
	case pgtype.NumericOID:
		var scale int
		e.digits, scale = cell.Digits(e.digits[:0])
		return appendDecimal(to, e.digits, scale)
	case pgtype.ByteaOID:
		return hex.AppendEncode(append(to, `\x`...), cell.Bytes())
	case pgtype.UUIDOID:
		return append(to, uuid.UUID(cell.Bytes()).String()...)
	case pgtype.TimeOID:
		return appendClock(to, uint64(cell.Integer()))
	case pgtype.IntervalOID:
		return appendInterval(to, cell.Interval())
	case pgtype.DateOID:
		days := cell.Integer()
		return appendMoment(to, time.Unix(days*86_400, 0).UTC(), "", days, days != math.MaxInt32 && days != -math.MaxInt32)
	case pgtype.TimestampOID:
		n, finite := microseconds(own, cell)
		return appendMoment(to, time.UnixMicro(n).UTC(), " 15:04:05.999999", n, finite)
	case pgtype.TimestamptzOID:
		n, finite := microseconds(own, cell)
		t, layout := time.UnixMicro(n).In(e.zone), " 15:04:05.999999-07"
		if _, offset := t.Zone(); offset%60 != 0 {
			layout += ":00:00"
		} else if offset%3600 != 0 {
			layout += ":00"
		}
		return appendMoment(to, t, layout, n, finite)
	}
	return append(to, cell.Bytes()...)
}

// appendFloat turns to an exponent where PostgreSQL does.
func appendFloat(to []byte, x float64, bits int, large float64) []byte {
	switch size := math.Abs(x); {
	case math.IsInf(x, 1):
		return append(to, "Infinity"...)
	case math.IsInf(x, -1):
		return append(to, "-Infinity"...)
	case size >= large || size != 0 && size < 1e-4:
		return strconv.AppendFloat(to, x, 'e', -1, bits)
	}
	return strconv.AppendFloat(to, x, 'f', -1, bits)
}

func appendDecimal(to, digits []byte, scale int) []byte {
	if digits[0] == '-' {
		to, digits = append(to, '-'), digits[1:]
	}
	whole := len(digits) - scale
	if scale == 0 {
		return append(to, digits...)
	} else if whole > 0 {
		return append(append(append(to, digits[:whole]...), '.'), digits[whole:]...)
	}
	for to = append(to, "0."...); whole < 0; whole++ {
		to = append(to, '0')
	}
	return append(to, digits...)
}

func appendMoment(to []byte, t time.Time, clock string, n int64, finite bool) []byte {
	switch year := t.Year(); {
	case !finite && n < 0:
		return append(to, "-infinity"...)
	case !finite:
		return append(to, "infinity"...)
	case year < 1:
		return append(t.AppendFormat(t.AppendFormat(fmt.Appendf(to, "%04d", 1-year), "-01-02"), clock), " BC"...)
	}
	return t.AppendFormat(t.AppendFormat(to, time.DateOnly), clock)
}

func appendClock(to []byte, microseconds uint64) []byte {
	seconds := microseconds / 1e6
	if to = fmt.Appendf(to, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60); microseconds%1e6 != 0 {
		to = bytes.TrimRight(fmt.Appendf(to, ".%06d", microseconds%1e6), "0")
	}
	return to
}

// appendInterval has PostgreSQL's own style, in which a part that follows a negative one shows its sign.
func appendInterval(to []byte, v duck.Interval) []byte {
	start, plus := len(to), ""
	for i, n := range []int32{v.Months / 12, v.Months % 12, v.Days} {
		if n < 0 {
			plus = ""
		}
		if n != 0 {
			to = fmt.Appendf(to, "%s%d %s%s ", plus, n, []string{"year", "mon", "day"}[i], map[bool]string{true: "s"}[n != 1])
			plus = map[bool]string{true: "+"}[n < 0]
		}
	}
	if v.Microseconds == 0 && len(to) > start {
		return to[:len(to)-1]
	} else if v.Microseconds < 0 {
		return appendClock(append(to, '-'), uint64(-v.Microseconds))
	}
	return appendClock(append(to, plus...), uint64(v.Microseconds))
}
