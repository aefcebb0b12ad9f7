package avro

import (
	"encoding/binary"
	"math"
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"

	"github.com/eider-lake/eider/internal/failure"
)

// primitive is the Parquet type of a leaf, and the way to decode one of its values.
type primitive struct {
	node parquet.Node
	read func(*decoder) parquet.Value // nil for the type null
}

// primitiveOf passes over a logical type that is unknown or misplaced, as Avro's specification demands.
// Its error completes a sentence about a column.
func primitiveOf(o object) (primitive, error) {
	base, logical, size := o.text("type"), o.text("logicalType"), o.number("size")
	content := (*decoder).bytes
	if base == "fixed" {
		if size < 0 || size > MaxBlockSize {
			return primitive{}, failure.Corrupt.Errorf("is a fixed with no valid size")
		}
		content = func(d *decoder) []byte { return d.take(int64(size)) }
	}
	precision, scale := o.number("precision"), max(0, o.number("scale"))
	switch pair := base + " " + logical; {
	case pair == "int date":
		return primitive{parquet.Date(), readInt}, nil
	case pair == "int time-millis":
		return timeOfDay(1000), nil
	case pair == "long time-micros":
		return timeOfDay(1), nil
	case base == "long" && timestampUnits[strings.TrimPrefix(logical, "local-")] != nil:
		unit, local := strings.CutPrefix(logical, "local-")
		read := readLong
		if unit == "timestamp-millis" {
			read = readMilliseconds
		}
		return primitive{parquet.TimestampAdjusted(timestampUnits[unit], !local && o["adjust-to-utc"] != false), read}, nil
	case pair == "string uuid":
		return primitive{parquet.UUID(), readUUID}, nil
	case pair == "fixed uuid" && size == 16:
		return primitive{parquet.UUID(), func(d *decoder) parquet.Value { return parquet.FixedLenByteArrayValue(content(d)) }}, nil
	case pair == "fixed duration" && size == 12:
		return primitive{intervalNode, readDuration}, nil
	case (pair == "bytes decimal" || pair == "fixed decimal") && precision >= max(1, scale):
		return decimal(precision, scale, content)
	case pair == "bytes big-decimal":
		return primitive{}, failure.Unsupported.Errorf("is a big-decimal, which has no fixed scale")
	}
	switch base {
	case "null":
		return primitive{node: nullNode}, nil
	case "boolean":
		return primitive{parquet.Leaf(parquet.BooleanType), readBoolean}, nil
	case "int":
		return primitive{parquet.Leaf(parquet.Int32Type), readInt}, nil
	case "long":
		return primitive{parquet.Leaf(parquet.Int64Type), readLong}, nil
	case "float":
		return primitive{parquet.Leaf(parquet.FloatType), readFloat}, nil
	case "double":
		return primitive{parquet.Leaf(parquet.DoubleType), readDouble}, nil
	case "string":
		return primitive{parquet.String(), readString}, nil
	case "enum":
		return enum(o)
	}
	return primitive{parquet.Leaf(parquet.ByteArrayType), func(d *decoder) parquet.Value { return parquet.ByteArrayValue(content(d)) }}, nil
}

var timestampUnits = map[string]parquet.TimeUnit{
	"timestamp-millis": parquet.Millisecond, "timestamp-micros": parquet.Microsecond, "timestamp-nanos": parquet.Nanosecond,
}

func readBoolean(d *decoder) parquet.Value {
	b := d.small(1)[0]
	d.require(b <= 1, "a boolean that is neither true nor false")
	return parquet.BooleanValue(b == 1)
}

func readInt(d *decoder) parquet.Value {
	n := d.long()
	d.require(n == int64(int32(n)), "an int of more than 32 bits")
	return parquet.Int32Value(int32(n))
}

func readLong(d *decoder) parquet.Value { return parquet.Int64Value(d.long()) }

func readMilliseconds(d *decoder) parquet.Value {
	n := d.long()
	d.require(n*1000/1000 == n, "a timestamp that is out of range")
	return parquet.Int64Value(n)
}

func readFloat(d *decoder) parquet.Value {
	return parquet.FloatValue(math.Float32frombits(binary.LittleEndian.Uint32(d.small(4))))
}

func readDouble(d *decoder) parquet.Value {
	return parquet.DoubleValue(math.Float64frombits(binary.LittleEndian.Uint64(d.small(8))))
}

func readString(d *decoder) parquet.Value {
	text := d.bytes()
	d.require(utf8.Valid(text), "a string that is not UTF-8")
	return parquet.ByteArrayValue(text)
}

func readUUID(d *decoder) parquet.Value {
	id, err := uuid.ParseBytes(d.bytes())
	d.require(err == nil, "a string that is no UUID")
	return parquet.FixedLenByteArrayValue(id[:])
}

// readDuration keeps the bytes, which Parquet lays out alike: months, days and milliseconds.
func readDuration(d *decoder) parquet.Value {
	parts := d.small(12)
	d.require(parts[3]|parts[7] < 0x80, "a duration that is too long for an INTERVAL")
	return parquet.FixedLenByteArrayValue(parts)
}

func timeOfDay(microsPerTick int64) primitive {
	const microsPerDay = 24 * 60 * 60 * 1_000_000
	return primitive{parquet.TimeAdjusted(parquet.Microsecond, false), func(d *decoder) parquet.Value {
		ticks := d.long()
		d.require(ticks >= 0 && ticks <= microsPerDay/microsPerTick, "a time outside the day")
		return parquet.Int64Value(ticks * microsPerTick)
	}}
}

func enum(o object) (primitive, error) {
	spelled, _ := o["symbols"].([]any)
	for _, symbol := range spelled {
		if _, is := symbol.(string); !is {
			return primitive{}, failure.Corrupt.Errorf("is an enum with a symbol that is no string")
		}
	}
	return primitive{parquet.String(), func(d *decoder) parquet.Value {
		i := d.long()
		if !d.require(i >= 0 && i < int64(len(spelled)), "a symbol that its enum lacks") {
			return parquet.Value{}
		}
		return parquet.ValueOf(spelled[i])
	}}, nil
}

// decimal widens every value to 16 bytes, so that files whose writers chose other widths have one schema.
func decimal(precision, scale int, content func(*decoder) []byte) (primitive, error) {
	const maxPrecision, width = 38, 16
	if precision > maxPrecision {
		return primitive{}, failure.Unsupported.Errorf("has decimals of %d digits, and the limit is %d", precision, maxPrecision)
	}
	var n, wrap big.Int
	limit, modulus := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(precision)), nil), new(big.Int).Lsh(big.NewInt(1), 8*width)
	return primitive{parquet.Decimal(scale, precision, parquet.FixedLenByteArrayType(width)), func(d *decoder) parquet.Value {
		stored := content(d)
		if n.SetBytes(stored); len(stored) > 0 && stored[0] >= 0x80 {
			n.Sub(&n, wrap.Lsh(wrap.SetInt64(1), uint(8*len(stored))))
		}
		if !d.require(n.CmpAbs(limit) < 0, "a decimal with more digits than its type") {
			return parquet.Value{}
		} else if n.Sign() < 0 {
			n.Add(&n, modulus)
		}
		return parquet.FixedLenByteArrayValue(n.FillBytes(make([]byte, width)))
	}}, nil
}
