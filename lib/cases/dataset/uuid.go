package dataset

import (
	"bytes"
	"encoding/hex"

	"github.com/google/uuid"
	"github.com/zeebo/blake3"
)

// ParseUUID reads a UUID that is hyphenated, bare, in braces or a urn:uuid:, in either case.
func ParseUUID(text []byte) (uuid.UUID, bool) {
	// The library takes any characters for the braces, and the prefix in any case.
	if len(text) == 38 && (text[0] != '{' || text[37] != '}') || len(text) == 45 && !bytes.HasPrefix(text, []byte("urn:uuid:")) {
		return uuid.Nil, false
	}
	id, err := uuid.ParseBytes(text)
	return id, err == nil
}

// AppendUUID appends the normal form of id: lowercase and hyphenated.
func AppendUUID(dst []byte, id uuid.UUID) []byte {
	dst = append(hex.AppendEncode(dst, id[:4]), '-')
	dst = append(hex.AppendEncode(dst, id[4:6]), '-')
	dst = append(hex.AppendEncode(dst, id[6:8]), '-')
	dst = append(hex.AppendEncode(dst, id[8:10]), '-')
	return hex.AppendEncode(dst, id[10:])
}

// DeriveUUID returns the version 8 UUID that is made from the BLAKE3 of preimage.
func DeriveUUID(preimage []byte) uuid.UUID { return uuidOf(blake3.Sum256(preimage)) }

func uuidOf(digest [32]byte) uuid.UUID {
	id := uuid.UUID(digest[:16])
	id[6] = id[6]&0x0f | 0x80
	id[8] = id[8]&0x3f | 0x80
	return id
}
