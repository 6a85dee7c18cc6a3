package dataset

import (
	"encoding/hex"
	"strconv"
)

// AppendLines appends b's cases as lines of native JSONL.
func (b *Block) AppendLines(dst []byte) []byte {
	for i := range b.Cases {
		dst = append(append(dst, b.Cases[i].Source...), '\n')
	}
	return dst
}

// appendMember appends the identities of one case, as a version's preimage lists them.
func appendMember(dst []byte, c *Case, ordinal int) []byte {
	dst = hex.AppendEncode(append(dst, `{"case_hash":"`...), c.Hash[:])
	dst = AppendUUID(append(dst, `","case_id":"`...), c.ID)
	dst = strconv.AppendInt(append(dst, `","case_ordinal":`...), int64(ordinal), 10)
	return append(dst, '}')
}

// AppendMembers appends a line for each of b's cases, with its case_hash, case_id and case_ordinal.
func (b *Block) AppendMembers(dst []byte) []byte {
	for i := range b.Cases {
		dst = append(appendMember(dst, &b.Cases[i], b.First+i), '\n')
	}
	return dst
}
