package parquet

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/google/uuid"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"bobr/lib/canon"
)

const (
	secondsPerDay = 24 * 60 * 60
	julianEpoch   = 2440588 // the Julian day of 1970-01-01
	maxScale      = 1000    // far beyond any writer's decimals
	clockLayout   = "15:04:05.999999999"
	stampLayout   = time.DateOnly + "T" + clockLayout
)

func (t *Table) leaf(c *pq.Column) writer {
	values := &cursor{column: c.Index()}
	t.cursors = append(t.cursors, values)
	logical := logicalType(c)
	if logical == nil { // the library's own types leave out some, such as 16-bit floats
		logical = t.leaves[c.Index()]
	}
	return func(dst []byte) ([]byte, error) {
		v, err := values.take()
		if err != nil {
			return dst, err
		}
		return appendLeaf(dst, c, logical, v)
	}
}

// appendLeaf writes a value so that nothing of it is lost. What JSON has no type for
// becomes a string: decimals with all their digits, and times in ISO 8601.
func appendLeaf(dst []byte, c *pq.Column, logical any, v *pq.Value) ([]byte, error) {
	switch logical := logical.(type) {
	case *format.StringType, *format.EnumType:
		if !canon.IsUTF8(v.ByteArray()) {
			return dst, columnError(c, canon.NotUTF8)
		}
		return canon.AppendString(dst, v.ByteArray()), nil
	case *format.JsonType:
		dst, err := (&canon.Parser{MaxDepth: maxDepth}).Append(dst, v.ByteArray())
		if err != nil {
			return dst, columnError(c, "its JSON is wrong at "+err.Error())
		}
		return dst, nil
	case *format.IntType:
		if !logical.IsSigned && v.Kind() == pq.Int32 {
			return strconv.AppendUint(dst, uint64(v.Uint32()), 10), nil
		} else if !logical.IsSigned {
			return strconv.AppendUint(dst, v.Uint64(), 10), nil
		}
	case *format.DecimalType:
		if logical.Scale < 0 || logical.Scale > maxScale {
			return dst, columnError(c, fmt.Sprintf("its decimals have a negative scale, or more than %d digits after the point", maxScale))
		}
		return canon.AppendString(dst, decimal(v, logical.Scale)), nil
	case *format.DateType:
		return appendTime(dst, time.Unix(integer(v)*secondsPerDay, 0), time.DateOnly, false), nil
	case *format.TimeType:
		return appendTime(dst, instant(integer(v), logical.Unit), clockLayout, false), nil
	case *format.TimestampType:
		return appendTime(dst, instant(integer(v), logical.Unit), stampLayout, logical.IsAdjustedToUTC), nil
	case *format.UUIDType:
		return canon.AppendString(dst, uuid.UUID(v.ByteArray()).String()), nil
	case *format.Float16Type:
		return appendFloat(dst, c, float64(float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32()))
	}
	return appendPhysical(dst, c, v)
}

func appendPhysical(dst []byte, c *pq.Column, v *pq.Value) ([]byte, error) {
	switch v.Kind() {
	case pq.Boolean:
		return strconv.AppendBool(dst, v.Boolean()), nil
	case pq.Int32, pq.Int64:
		return strconv.AppendInt(dst, integer(v), 10), nil
	case pq.Int96: // an older timestamp: nanoseconds of the day, then the day
		parts := v.Int96()
		day, nanoseconds := int64(parts[2])-julianEpoch, int64(parts[1])<<32|int64(parts[0])
		return appendTime(dst, time.Unix(day*secondsPerDay, nanoseconds), stampLayout, false), nil
	case pq.Float:
		return appendFloat(dst, c, float64(v.Float()))
	case pq.Double:
		return appendFloat(dst, c, v.Double())
	case pq.ByteArray, pq.FixedLenByteArray:
		if canon.IsUTF8(v.ByteArray()) { // older writers do not mark their strings
			return canon.AppendString(dst, v.ByteArray()), nil
		}
		return append(base64.StdEncoding.AppendEncode(append(dst, `{"base64":"`...), v.ByteArray()), `"}`...), nil
	}
	return append(dst, "null"...), nil
}

func integer(v *pq.Value) int64 {
	if v.Kind() == pq.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendFloat(dst []byte, c *pq.Column, f float64) ([]byte, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return dst, columnError(c, "NaN and infinity have no JSON form").WithHint("write null in their place")
	}
	return canon.AppendFloat(dst, f), nil
}

func instant(n int64, unit format.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.UnixMilli(n)
	case *format.MicroSeconds:
		return time.UnixMicro(n)
	}
	return time.Unix(0, n)
}

func appendTime(dst []byte, t time.Time, layout string, utc bool) []byte {
	dst = t.UTC().AppendFormat(append(dst, '"'), layout)
	if utc {
		dst = append(dst, 'Z')
	}
	return append(dst, '"')
}

func decimal(v *pq.Value, scale int32) string {
	unscaled := new(big.Int)
	if v.Kind() == pq.Int32 || v.Kind() == pq.Int64 {
		unscaled.SetInt64(integer(v))
	} else if raw := v.ByteArray(); unscaled.SetBytes(raw).Bit(max(0, 8*len(raw)-1)) == 1 { // two's complement
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return new(big.Rat).SetFrac(unscaled, divisor).FloatString(int(scale))
}
