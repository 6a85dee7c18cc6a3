package repoformat

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/fxamacker/cbor/v2"
)

// marshal encodes one of this package's structs. Their fields are declared in
// the order of deterministic CBOR, which the library keeps.
func marshal(v any) []byte {
	data, err := cbor.Marshal(v)
	if err != nil {
		panic(err) // they hold only integers, strings and hashes
	}
	return data
}

// unmarshalExact decodes the first item of data and returns what follows it.
// Requiring that it encodes to the same bytes again rules out, in one check,
// long heads, other key orders, and missing, repeated or unknown fields.
func unmarshalExact(data []byte, v any) (rest []byte, err error) {
	if rest, err = cbor.UnmarshalFirst(data, v); err != nil {
		return nil, invalid("malformed CBOR: %v", err)
	}
	if !bytes.Equal(marshal(v), data[:len(data)-len(rest)]) {
		return nil, invalid("the CBOR is not deterministic, or has missing or unknown fields")
	}
	return rest, nil
}

// The library handles whole items only, so the head of a streamed byte string is coded here.
const byteStringType = 0x40

func appendByteStringHead(dst []byte, length uint64) []byte {
	switch {
	case length < 24:
		return append(dst, byteStringType|byte(length))
	case length <= math.MaxUint8:
		return append(dst, byteStringType|24, byte(length))
	case length <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(dst, byteStringType|25), uint16(length))
	case length <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(dst, byteStringType|26), uint32(length))
	}
	return binary.BigEndian.AppendUint64(append(dst, byteStringType|27), length)
}

// parseByteStringHead reads the length only; the caller checks the bytes by encoding them again.
func parseByteStringHead(data []byte) (length uint64, rest []byte, ok bool) {
	if len(data) == 0 {
		return 0, nil, false
	}
	length, width := uint64(data[0]&0x1f), 0
	if length >= 24 {
		length, width = 0, 1<<(length-24)
	}
	if width > 8 || len(data) <= width {
		return 0, nil, false
	}
	for _, b := range data[1 : 1+width] {
		length = length<<8 | uint64(b)
	}
	return length, data[1+width:], true
}
