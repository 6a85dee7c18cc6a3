package blob

import (
	"fmt"

	"bobr/lib/fault"
)

// Verified is bytes that are known to match their reference. That says nothing
// of whether they decode, or belong to a dataset.
type Verified struct {
	ref     Ref
	data    []byte
	release func()
}

// Verify checks data against ref. The caller must not change data while the result is in use.
func Verify(ref Ref, data []byte) (*Verified, error) {
	cause := ref.problem(widest())
	if cause == nil {
		cause = mismatch(ref, data)
	}
	if cause != nil {
		return nil, newError("verify", ref, cause)
	}
	return &Verified{ref: ref, data: data}, nil
}

func mismatch(ref Ref, data []byte) *fault.Error {
	if int64(len(data)) != ref.Size {
		return wrongSize(int64(len(data)), ref)
	}
	if digest := Sum(data); digest != ref.Digest {
		return corrupt("its digest is %v, not %v", digest, ref.Digest)
	}
	return nil
}

func wrongSize(size int64, ref Ref) *fault.Error {
	return corrupt("it has %d bytes, not %d", size, ref.Size)
}

// Describe hashes data once and gives it a reference, whose key may depend on
// the digest. The caller must not change data while the result is in use.
func Describe(alias string, schema Schema, data []byte, key func(Digest) string) *Verified {
	digest := Sum(data)
	return &Verified{ref: Ref{Alias: alias, Key: key(digest), Schema: schema, Digest: digest, Size: int64(len(data))}, data: data}
}

// Ref returns the object's reference.
func (v *Verified) Ref() Ref { return v.ref }

// Bytes returns the content, which must not be changed. The bytes of a
// CaseBatch from Read are reused after Close; all others stay valid.
func (v *Verified) Bytes() []byte { return v.data }

// Close returns what Read reserved from the pool. It may be called again, or on nil.
func (v *Verified) Close() {
	if v != nil && v.release != nil {
		v.release()
		v.data, v.release = nil, nil
	}
}

// Format prints the reference and length under every verb, never the content.
func (v Verified) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "%v (%d bytes)", v.ref, v.ref.Size)
}
