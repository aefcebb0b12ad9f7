package iceberg

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"unicode/utf8"
)

const secondsPerDay = 24 * 60 * 60

// Compare orders two non-null values of one type as SQL does: the two zeros
// are equal, and NaN equals itself and exceeds every number.
func Compare(a, b any) int {
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case string:
		return cmp.Compare(a, b.(string))
	case float64:
		return cmp.Compare(-b.(float64), -a) // cmp puts NaN first.
	case []byte:
		return bytes.Compare(a, b.([]byte))
	case *big.Int:
		return a.Cmp(b.(*big.Int))
	}
	return cmp.Compare(boolByte(a.(bool)), boolByte(b.(bool)))
}

// IsNaN reports whether the value is a floating-point NaN.
func IsNaN(v any) bool {
	f, ok := v.(float64)
	return ok && math.IsNaN(f)
}

func boolByte(b bool) byte {
	if b {
		return 1
	}
	return 0
}

// EncodeValue returns a value's binary form, as bounds hold it; nil for null.
func EncodeValue(t Type, v any) []byte {
	switch v := v.(type) {
	case bool:
		return []byte{boolByte(v)}
	case int64:
		if t.Kind == Int || t.Kind == Date {
			return binary.LittleEndian.AppendUint32(nil, uint32(v))
		}
		return binary.LittleEndian.AppendUint64(nil, uint64(v))
	case float64:
		if t.Kind == Float {
			return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(v)))
		}
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v))
	case string:
		return append([]byte{}, v...)
	case []byte:
		return append([]byte{}, v...)
	case *big.Int:
		return TwosComplement(v, 0)
	}
	return nil
}

// DecodeBound reads a bound, which may date from before a type promotion.
// It returns nil for one that is absent or cannot be trusted.
func DecodeBound(t Type, data []byte) any {
	if data == nil {
		return nil
	}
	switch t.Kind {
	case Boolean:
		if len(data) == 1 {
			return data[0] != 0
		}
	case Int, Long, Date, Time, Timestamp, TimestampTZ, TimestampNS, TimestampTZNS:
		return decodeInteger(t, data)
	case Float, Double:
		if f := decodeFloat(data); !math.IsNaN(f) {
			return f
		}
	case Decimal:
		if len(data) > 0 {
			return FromTwosComplement(data)
		}
	case String:
		if utf8.Valid(data) {
			return string(data)
		}
	case UUID, Fixed, Binary:
		return data
	}
	return nil
}

func decodeInteger(t Type, data []byte) any {
	if len(data) == 8 {
		return int64(binary.LittleEndian.Uint64(data))
	}
	if len(data) != 4 {
		return nil
	}
	n := int64(int32(binary.LittleEndian.Uint32(data)))
	switch t.Kind {
	case Int, Long, Date:
		return n
	case Timestamp, TimestampNS: // The column was a date.
		perDay := t.TicksPerSecond() * secondsPerDay
		if limit := math.MaxInt64 / perDay; n >= -limit && n <= limit {
			return n * perDay
		}
	}
	return nil
}

func decodeFloat(data []byte) float64 {
	switch len(data) {
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	case 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(data))
	}
	return math.NaN()
}

// TwosComplement returns n big-endian in the fewest bytes, but no fewer than size.
func TwosComplement(n *big.Int, size int) []byte {
	magnitude := n
	if n.Sign() < 0 {
		magnitude = new(big.Int).Not(n)
	}
	data := magnitude.FillBytes(make([]byte, max(size, magnitude.BitLen()/8+1)))
	if n.Sign() < 0 {
		for i := range data {
			data[i] = ^data[i]
		}
	}
	return data
}

// FromTwosComplement reads a signed big-endian number.
func FromTwosComplement(data []byte) *big.Int {
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0]&0x80 != 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}

// DecimalSize is the fewest bytes that hold every decimal of the precision.
func DecimalSize(precision int) int { return pow10(precision).BitLen()/8 + 1 }

func pow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// ShortenUpper cuts a string or binary upper bound to length and rounds it up.
// It returns nil where no such bound exists.
func ShortenUpper(v any, length int) any {
	switch v := v.(type) {
	case string:
		runes := []rune(v)
		if len(runes) <= length {
			return v
		}
		for i := length - 1; i >= 0; i-- {
			for runes[i] < utf8.MaxRune {
				if runes[i]++; utf8.ValidRune(runes[i]) {
					return string(runes[:i+1])
				}
			}
		}
		return nil
	case []byte:
		if len(v) <= length {
			return v
		}
		for i := length - 1; i >= 0; i-- {
			if v[i] < math.MaxUint8 {
				return append(bytes.Clone(v[:i]), v[i]+1)
			}
		}
		return nil
	}
	return v
}

// ShortenLower cuts a string to length characters, or a binary to length bytes.
func ShortenLower(v any, length int) any {
	switch v := v.(type) {
	case string:
		count := 0
		for offset := range v {
			if count == length {
				return v[:offset]
			}
			count++
		}
	case []byte:
		return v[:min(len(v), length)]
	}
	return v
}
