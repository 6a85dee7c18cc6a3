// Package ref names immutable objects and says what they hold: references, digests, schemas and
// their limits, and bytes that have been verified against a reference. It does no I/O.
package ref

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"bobr/lib/canon"
	"bobr/lib/fault"
	"bobr/lib/objstore/objkey"
)

const (
	hashScheme       = "blake3-256"
	maxRevisionBytes = 1024
)

// Ref names one immutable object and says exactly what it holds. It is comparable.
type Ref struct {
	Alias    string // the owner
	Key      string
	Schema   Schema
	Digest   Digest
	Size     int64
	Revision string // a provider's opaque token, or ""
}

// Check refuses a malformed reference, or one larger than limits allow its schema.
func (r Ref) Check(limits Limits) error {
	if cause := r.Problem(limits); cause != nil {
		return fmt.Errorf("check %v: %w", r, cause)
	}
	return nil
}

// Problem is the cause that Check reports, or nil.
func (r Ref) Problem(limits Limits) *fault.Error {
	switch limit := limits.Cap(r.Schema); {
	case !ValidAlias(r.Alias):
		return fault.Invalid.Errorf("storage_alias %s", AliasRule)
	case limit == 0:
		return fault.Invalid.Errorf("the schema is unknown").WithHint("a later version of bobr may have written it")
	case r.Size < 1 || r.Size > limit:
		return fault.Invalid.Errorf("byte_count is %d, but must be from 1 to %d for %s", r.Size, limit, r.Schema)
	case len(r.Revision) > maxRevisionBytes || !utf8.ValidString(r.Revision) || strings.ContainsFunc(r.Revision, unicode.IsControl):
		return fault.Invalid.Errorf("a revision is 1 to %d bytes without control characters", maxRevisionBytes)
	}
	return objkey.Check(r.Key)
}

// AliasRule completes a message about an alias that is not valid.
const AliasRule = "must be 1 to 128 of A-Z a-z 0-9 _ -"

// ValidAlias reports whether alias follows AliasRule.
func ValidAlias(alias string) bool { return IsName(alias, "_-") }

// IsName reports whether text is 1 to 128 ASCII letters, digits and characters of extra.
func IsName(text, extra string) bool {
	return text != "" && len(text) <= 128 && !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(extra, r)
	})
}

// Shown returns the alias and key for messages. An invalid one may be a pasted secret.
func (r Ref) Shown() (alias, key string) {
	alias, key = r.Alias, r.Key
	if !ValidAlias(alias) {
		alias = "<invalid owner>"
	}
	if objkey.Check(key) != nil {
		key = "<invalid reference>"
	}
	return alias, key
}

func (r Ref) String() string {
	alias, key := r.Shown()
	return alias + ":" + key
}

// AppendJSON appends the reference as canonical JSON. An upload calls it several times for each batch.
func (r Ref) AppendJSON(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, `{"byte_count":`...), r.Size, 10)
	dst = append(append(dst, `,"digest":"`...), r.Digest.String()...)
	dst = canon.AppendString(append(dst, `","hash_scheme":"`+hashScheme+`","key":`...), r.Key)
	if r.Revision == "" {
		dst = append(dst, `,"revision":null`...)
	} else {
		dst = canon.AppendString(append(dst, `,"revision":`...), r.Revision)
	}
	dst = canon.AppendString(append(dst, `,"schema":`...), r.Schema)
	dst = canon.AppendString(append(dst, `,"storage_alias":`...), r.Alias)
	return append(dst, '}')
}

// MarshalJSON implements json.Marshaler.
func (r Ref) MarshalJSON() ([]byte, error) { return r.AppendJSON(nil), nil }

// UnmarshalJSON accepts exactly the seven members, and only a reference that
// some allowed limits admit. Its errors quote no value.
func (r *Ref) UnmarshalJSON(data []byte) error {
	var wire struct {
		Alias    string  `json:"storage_alias"`
		Key      string  `json:"key"`
		Schema   Schema  `json:"schema"`
		Scheme   string  `json:"hash_scheme"`
		Digest   string  `json:"digest"`
		Size     int64   `json:"byte_count"`
		Revision *string `json:"revision"`
	}
	if err := canon.Unmarshal(data, &wire); err != nil {
		return fault.Invalid.Errorf("object reference: %w", err)
	}
	digest, err := ParseDigest(wire.Digest)
	ref := Ref{Alias: wire.Alias, Key: wire.Key, Schema: wire.Schema, Digest: digest, Size: wire.Size}
	if wire.Revision != nil {
		ref.Revision = *wire.Revision
	}
	switch {
	case err != nil:
		return err
	case wire.Scheme != hashScheme:
		return fault.Invalid.Errorf("an object reference's hash_scheme is not %s", hashScheme)
	case wire.Revision != nil && ref.Revision == "":
		return fault.Invalid.Errorf("an object reference's revision is empty")
	}
	if err := ref.Check(WidestLimits()); err != nil {
		return err
	}
	*r = ref
	return nil
}
