package ref

import (
	"encoding/hex"
	"strings"

	"github.com/zeebo/blake3"

	"bobr/lib/fault"
)

// Digest is the BLAKE3 hash of an object's exact bytes.
type Digest [32]byte

// Sum returns the digest of data.
func Sum(data []byte) Digest { return blake3.Sum256(data) }

// ParseDigest reads 64 lowercase hex digits.
func ParseDigest(text string) (d Digest, err error) {
	if len(text) != 2*len(d) || strings.Trim(text, "0123456789abcdef") != "" {
		return d, fault.Invalid.Errorf("a digest is 64 lowercase hex digits")
	}
	_, err = hex.Decode(d[:], []byte(text))
	return d, err
}

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Binding is the hash, in hex, that pins an alias to its physical place.
// Whatever names stored objects records it.
type Binding string
