// Package dataset defines what a dataset of cases is: the rules for a case, and the three
// identities. It does no I/O.
package dataset

import (
	"encoding/hex"
	"errors"

	"github.com/google/uuid"
	"github.com/zeebo/blake3"

	"bobr/lib/canon"
)

// Hash identifies a whole dataset as it was written: every field and every case, in order.
type Hash [32]byte

// CaseHash identifies what a case asks and expects, whatever its id.
type CaseHash [32]byte

// VersionID identifies a dataset's id and label with its ordered cases.
type VersionID uuid.UUID

func (h Hash) String() string      { return hex.EncodeToString(h[:]) }
func (h CaseHash) String() string  { return hex.EncodeToString(h[:]) }
func (v VersionID) String() string { return uuid.UUID(v).String() }

// MarshalText returns the hash in hex.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// MarshalText returns the hash in hex.
func (h CaseHash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// MarshalText returns the UUID in normal form.
func (v VersionID) MarshalText() ([]byte, error) { return AppendUUID(nil, uuid.UUID(v)), nil }

// UnmarshalText reads 64 lowercase hex digits.
func (h *Hash) UnmarshalText(text []byte) error { return parseHash((*[32]byte)(h), text) }

// UnmarshalText reads 64 lowercase hex digits.
func (h *CaseHash) UnmarshalText(text []byte) error { return parseHash((*[32]byte)(h), text) }

// UnmarshalText reads a UUID.
func (v *VersionID) UnmarshalText(text []byte) error {
	id, ok := ParseUUID(text)
	*v = VersionID(id)
	if !ok {
		return errors.New("expected a UUID")
	}
	return nil
}

func parseHash(h *[32]byte, text []byte) error {
	var again [64]byte
	if len(text) == len(again) {
		_, err := hex.Decode(h[:], text)
		hex.Encode(again[:], h[:])
		if err == nil && string(again[:]) == string(text) {
			return nil
		}
	}
	return errors.New("expected 64 lowercase hex digits")
}

// Identity is all that tells one dataset from another.
type Identity struct {
	DatasetID uuid.UUID `json:"dataset_id"`
	Version   *string   `json:"dataset_version"`
	VersionID VersionID `json:"dataset_version_id"`
	Hash      Hash      `json:"dataset_hash"`
	CaseCount int       `json:"case_count"`
}

// Equal reports whether two identities are the same.
func (id Identity) Equal(other Identity) bool {
	if id.Version != nil && other.Version != nil && *id.Version == *other.Version {
		other.Version = id.Version
	}
	return id == other
}

// A Hasher computes a dataset's Identity from its fields and then its cases in order.
type Hasher struct {
	fields            Fields
	count             int
	document, version *blake3.Hasher
	after             []byte // the document's text after its cases
	buffer            []byte
}

// NewHasher starts a dataset with these fields.
func NewHasher(fields Fields) *Hasher {
	h := &Hasher{fields: fields, document: blake3.New(), version: blake3.New(), after: []byte{']'}}
	before := []byte{'{'}
	for name, value := range fields.Text.Members() {
		if string(name) < CasesKey {
			before = append(canon.AppendName(before, name), value...)
		} else {
			h.after = append(canon.AppendName(h.after, name), value...)
		}
	}
	h.after = append(h.after, '}')
	_, _ = h.document.Write(append(canon.AppendName(before, CasesKey), '['))
	_, _ = h.version.WriteString(`{"dataset_id":"` + fields.ID.String() + `","dataset_version":` +
		string(canon.MustMarshal(fields.Version)) + `,"membership":[`)
	return h
}

// Add takes the next cases, after Block.Hash.
func (h *Hasher) Add(b *Block) {
	if len(b.Cases) == 0 {
		return
	}
	skip := 0 // each case and each entry follows a comma, but for the very first
	if h.count == 0 {
		skip = 1
	}
	entries := h.buffer[:0]
	for i := range b.Cases {
		entries = appendMember(append(entries, ','), &b.Cases[i], h.count+i)
	}
	_, _ = h.document.Write(b.sources[skip:])
	_, _ = h.version.Write(entries[skip:])
	h.buffer, h.count = entries, h.count+len(b.Cases)
}

// Identity ends the dataset. The Hasher cannot be used afterwards.
func (h *Hasher) Identity() Identity {
	_, _ = h.document.Write(h.after)
	_, _ = h.version.WriteString("]}")
	return Identity{
		DatasetID: h.fields.ID,
		Version:   h.fields.Version,
		VersionID: VersionID(uuidOf([32]byte(h.version.Sum(nil)))),
		Hash:      Hash(h.document.Sum(nil)),
		CaseCount: h.count,
	}
}
