// Package object defines the identities of the build store, and computes them for bytes and for
// trees that are described in memory or by a tar stream. It touches no file: package ondisk does.
package object

import (
	"bytes"
	"encoding/hex"

	"bobr/lib/fault"
)

// ID is a SHA-256 value. Its type parameter only keeps the identities apart, so
// that passing one for another does not compile.
type ID[Of any] [32]byte

type (
	ofObject struct{}
	ofFsFile struct{}
	ofRecipe struct{}
	ofReuse  struct{}
	ofBytes  struct{}
)

type (
	// Hash names a payload: one file or one directory.
	Hash = ID[ofObject]
	// FsFileHash names a regular file of an fs-tree: its bytes, owner and mode.
	FsFileHash = ID[ofFsFile]
	// BuildKey names a recipe. A Source's is BuildKey(its object hash).
	BuildKey = ID[ofRecipe]
	// ReuseKey names a builder applied to concrete inputs.
	ReuseKey = ID[ofReuse]
	// Digest is the plain SHA-256 of some bytes.
	Digest = ID[ofBytes]
)

// HexLen is the length of an ID as text.
const HexLen = 64

func (id ID[Of]) String() string { return string(id.AppendHex(make([]byte, 0, HexLen))) }

// AppendHex appends the ID as text.
func (id ID[Of]) AppendHex(dst []byte) []byte { return hex.AppendEncode(dst, id[:]) }

// IsZero reports whether the ID was never set.
func (id ID[Of]) IsZero() bool { return id == ID[Of]{} }

// Compare orders IDs as their text is ordered.
func (id ID[Of]) Compare(other ID[Of]) int { return bytes.Compare(id[:], other[:]) }

// MarshalText implements encoding.TextMarshaler.
func (id ID[Of]) MarshalText() ([]byte, error) { return id.AppendHex(make([]byte, 0, HexLen)), nil }

// UnmarshalText accepts exactly 64 lowercase hex digits.
func (id *ID[Of]) UnmarshalText(text []byte) (err error) {
	*id, err = Parse[ID[Of]](string(text))
	return err
}

// Parse reads any of the identities: object.Parse[object.Hash](text).
func Parse[T ~[32]byte](text string) (T, error) {
	id, ok := Decode[T](text)
	if !ok {
		return id, fault.Invalid.Errorf("%.80q is not a hash: want 64 lowercase hex digits", text)
	}
	return id, nil
}

// Decode is Parse for callers that expect other text too, and for byte slices.
func Decode[T ~[32]byte, Text string | []byte](text Text) (id T, ok bool) {
	if len(text) != HexLen {
		return id, false
	}
	var invalid byte
	for i := range 32 {
		high, low := nibbles[text[2*i]], nibbles[text[2*i+1]]
		invalid |= high | low
		id[i] = high<<4 | low
	}
	if invalid > 0x0f {
		return T{}, false
	}
	return id, true
}

// nibbles maps a byte to its value as a digit; encoding/hex would accept upper case.
const (
	noDigits = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
	nibbles  = noDigits + noDigits + noDigits +
		"\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\xff\xff\xff\xff\xff\xff" + noDigits + noDigits +
		"\xff\x0a\x0b\x0c\x0d\x0e\x0f\xff\xff\xff\xff\xff\xff\xff\xff\xff" + noDigits +
		noDigits + noDigits + noDigits + noDigits + noDigits + noDigits + noDigits + noDigits
)

// Companion returns the key that goes with another: each is the other's complement. A cached
// command's keys map to its entry, and their companions to the object that has its name.
func Companion[K ~[32]byte](key K) K {
	for i := range key {
		key[i] = ^key[i]
	}
	return key
}
