package iceberg

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/murmur3"
)

// The names of the transforms.
const (
	Identity = "identity"
	Bucket   = "bucket"
	Truncate = "truncate"
	Year     = "year"
	Month    = "month"
	Day      = "day"
	Hour     = "hour"
	Void     = "void"
)

// Transform derives a partition or sort value from a column. One that we do
// not know keeps its whole text as its Name, and accepts no type.
type Transform struct {
	Name  string
	Width int // the buckets of a bucket, or the width of a truncate
	// Calendar makes a year, month, day or hour DuckLake's: that part of the date or time, and no count since 1970.
	Calendar bool
}

func (t Transform) String() string {
	if t.Width > 0 {
		return fmt.Sprintf("%s[%d]", t.Name, t.Width)
	}
	return t.Name
}

// MarshalText spells the transform as metadata does.
func (t Transform) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText never fails: readers must ignore transforms that they do not know.
func (t *Transform) UnmarshalText(text []byte) error {
	name, parameter := splitParameters(string(text))
	width, err := strconv.ParseInt(parameter, 10, 32)
	switch {
	case (name == Bucket || name == Truncate) && err == nil && width > 0:
		*t = Transform{Name: name, Width: int(width)}
	case parameter == "" && slices.Contains([]string{Identity, Year, Month, Day, Hour, Void}, name):
		*t = Transform{Name: name}
	default:
		*t = Transform{Name: string(text)}
	}
	return nil
}

// Accepts reports whether the transform is defined on the type.
func (t Transform) Accepts(source Type) bool {
	switch t.Name {
	case Void:
		return true
	case Identity:
		return source.Ordered()
	case Bucket:
		return t.Width > 0 && source.Ordered() && !source.Floating() && source.Kind != Boolean
	case Truncate:
		return t.Width > 0 && slices.Contains([]Kind{Int, Long, Decimal, String, Binary}, source.Kind)
	case Year, Month, Day:
		return source.Kind == Date || source.TicksPerSecond() > 0
	case Hour:
		return source.TicksPerSecond() > 0
	}
	return false
}

// ResultType is the type of the values that the transform gives; unknown if it does not accept source.
func (t Transform) ResultType(source Type) Type {
	switch {
	case t.Calendar || t.Name == Bucket || t.Name == Year || t.Name == Month || t.Name == Hour:
		return Type{Kind: Int}
	case t.Name == Day:
		return Type{Kind: Date}
	case t.Accepts(source):
		return source
	}
	return Type{Kind: Unknown}
}

// Apply transforms a value of a type that the transform accepts.
func (t Transform) Apply(source Type, v any) any {
	if v == nil {
		return nil
	}
	if t.Calendar {
		return t.calendarPart(source, v.(int64))
	}
	switch t.Name {
	case Identity:
		return v
	case Bucket:
		return BucketOf(Hash(source, v), t.Width)
	case Truncate:
		return truncate(v, t.Width)
	case Hour:
		return floorDiv(v.(int64), source.TicksPerSecond()*60*60)
	case Year, Month, Day:
		days := v.(int64)
		if source.Kind != Date {
			days = floorDiv(days, source.TicksPerSecond()*secondsPerDay)
		}
		return t.fromDays(days)
	}
	return nil
}

func (t Transform) fromDays(days int64) int64 {
	year, month, _ := time.Unix(days*secondsPerDay, 0).UTC().Date()
	switch t.Name {
	case Year:
		return int64(year - 1970)
	case Month:
		return int64((year-1970)*12 + int(month) - 1)
	}
	return days
}

func truncate(v any, width int) any {
	switch v := v.(type) {
	case int64:
		return floorDiv(v, int64(width)) * int64(width)
	case *big.Int:
		return new(big.Int).Sub(v, new(big.Int).Mod(v, big.NewInt(int64(width))))
	}
	return ShortenLower(v, width)
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// Hash is the format's 32-bit hash of a non-null value.
func Hash(t Type, v any) uint32 {
	n, ok := v.(int64)
	if !ok {
		return HashBytes(EncodeValue(t, v))
	}
	if t.TicksPerSecond() == 1e9 {
		n = floorDiv(n, 1000)
	}
	return HashInteger(n)
}

// HashInteger hashes an int, long, date, time or microsecond timestamp.
func HashInteger(n int64) uint32 {
	var data [8]byte
	binary.LittleEndian.PutUint64(data[:], uint64(n))
	return murmur3.Sum32(data[:])
}

// HashBytes hashes a value in its binary form.
func HashBytes(data []byte) uint32 { return murmur3.Sum32(data) }

// BucketOf maps a hash to one of n buckets.
func BucketOf(hash uint32, n int) int64 { return int64(hash&math.MaxInt32) % int64(n) }
