package postgres

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"
)

// codecs hold maps of types, which remember their plans and so are for one goroutine at a time.
var codecs = sync.Pool{New: func() any { return pgtype.NewMap() }}

// parameterValue returns a parameter as a string, a blob or a list of those, and the type that it is to be cast to, if any.
func parameterValue(oid uint32, data []byte, binary bool) (value any, cast string, err error) {
	b, isArray := baseOf(oid)
	if cast = castFor(oid); data == nil {
		return nil, cast, nil
	}
	texts, err := textsOf(oid, data, binary)
	values, whole, fraction := make([]any, len(texts)), 1, 0
	for i := 0; i < len(texts) && err == nil; i++ {
		if texts[i] == nil {
			continue
		}
		switch values[i] = *texts[i]; b.oid {
		case pgtype.ByteaOID:
			values[i], err = byteaOf(*texts[i])
		case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID: // A cast would round.
			if values[i], err = strconv.ParseInt(strings.TrimSpace(*texts[i]), 10, 64); err != nil {
				err = fmt.Errorf("%.60q is no %s", *texts[i], b.spelled)
			}
		case pgtype.NumericOID:
			var before, after int
			before, after, err = digitsOf(*texts[i])
			whole, fraction = max(whole, before), max(fraction, after)
		default:
			values[i] = ownSpelling(b, *texts[i])
		}
	}
	if b.oid == pgtype.NumericOID && err == nil {
		if whole+fraction > 38 {
			err = errors.New("the number has more than 38 digits")
		}
		cast = strings.Replace(cast, "38,9", fmt.Sprint(whole+fraction, ",", fraction), 1)
	}
	if isArray || err != nil {
		return values, cast, err
	}
	return values[0], cast, nil
}

// ownSpelling respells an interval, and a date before the year 1, as DuckDB has them.
func ownSpelling(b baseType, text string) string {
	if b.oid == pgtype.IntervalOID {
		return strings.ReplaceAll(text, "+", "")
	}
	rest, isBC := strings.CutSuffix(text, " BC")
	if !isBC || b.category != "D" {
		return text
	}
	day, clock, _ := strings.Cut(rest, " ")
	return strings.TrimSpace(day + " (BC) " + clock)
}

// textsOf returns a value, or an array's elements, in PostgreSQL's text.
func textsOf(oid uint32, data []byte, binary bool) (texts []*string, err error) {
	b, isArray := baseOf(oid)
	if !isArray && (!binary || b.category == "S" || b.oid == pgtype.JSONOID || oid == pgtype.UnknownOID) {
		return []*string{new(string(data))}, nil
	} else if oid == pgtype.JSONBOID && len(data) > 0 { // It starts with a version.
		return []*string{new(string(data[1:]))}, nil
	}
	m := codecs.Get().(*pgtype.Map)
	defer codecs.Put(m)
	if binary {
		t, known := m.TypeForOID(oid)
		if !known {
			return nil, fmt.Errorf("the type with the oid %d cannot be sent in binary", oid)
		}
		value, err := t.Codec.DecodeValue(m, oid, pgtype.BinaryFormatCode, data)
		if err == nil && isArray && order.Uint32(data) > 1 {
			err = errDimensions
		}
		if err == nil {
			data, err = m.Encode(oid, pgtype.TextFormatCode, value, []byte{})
		}
		if err != nil || !isArray {
			return []*string{new(string(data))}, err
		}
	}
	var elements pgtype.Array[*string]
	if err = m.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, data, &elements); err == nil && len(elements.Dims) > 1 {
		err = errDimensions
	}
	return elements.Elements, err
}

var errDimensions = errors.New("an array of several dimensions is not supported; send JSON")

// byteaOf reads both of PostgreSQL's spellings.
func byteaOf(text string) ([]byte, error) {
	data := []byte{}
	if digits, isHex := strings.CutPrefix(text, `\x`); isHex {
		return hex.AppendDecode(data, []byte(digits))
	}
	for text != "" {
		switch n, err := strconv.ParseUint(text[1:min(len(text), 4)], 8, 8); {
		case text[0] != '\\':
			data, text = append(data, text[0]), text[1:]
		case strings.HasPrefix(text, `\\`):
			data, text = append(data, '\\'), text[2:]
		case err == nil && len(text) >= 4:
			data, text = append(data, byte(n)), text[4:]
		default:
			return nil, errors.New("it is not a valid bytea")
		}
	}
	return data, nil
}

// digitsOf counts those that a number needs before and after its point.
func digitsOf(text string) (before, after int, err error) {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	shift, err := strconv.ParseInt("0"+strings.TrimLeft(exponent, "+-"), 10, 16)
	if _, valid := new(big.Int).SetString(whole+fraction[:min(len(fraction), 100)], 10); !valid || err != nil {
		return 0, 0, fmt.Errorf("%.60q is not a number that a DECIMAL can hold", text)
	}
	if strings.HasPrefix(exponent, "-") {
		shift = -shift
	}
	return len(strings.TrimLeft(whole, "+-0")) + int(shift), len(fraction) - int(shift), nil
}

// blobText spells bytes as DuckDB reads them.
func blobText(data []byte) string {
	text := make([]byte, 0, 4*len(data))
	for i := range data {
		text = hex.AppendEncode(append(text, `\x`...), data[i:i+1])
	}
	return string(text)
}
