package ref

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
	object, cause := VerifyBorrowed(ref, data, nil)
	if cause != nil {
		return nil, fmt.Errorf("verify %v: %w", ref, cause)
	}
	return object, nil
}

// VerifyBorrowed is Verify for data that goes back to a pool: closing the result calls release.
// After a failure data is still the caller's.
func VerifyBorrowed(ref Ref, data []byte, release func()) (*Verified, *fault.Error) {
	cause := ref.Problem(WidestLimits())
	if cause == nil {
		cause = mismatch(ref, data)
	}
	if cause != nil {
		return nil, cause
	}
	return &Verified{ref: ref, data: data, release: release}, nil
}

func mismatch(ref Ref, data []byte) *fault.Error {
	if int64(len(data)) != ref.Size {
		return WrongSize(int64(len(data)), ref)
	}
	if digest := Sum(data); digest != ref.Digest {
		return Damaged("its digest is %v, not %v", digest, ref.Digest)
	}
	return nil
}

// WrongSize is the fault of an object that has size bytes, which ref does not say.
func WrongSize(size int64, ref Ref) *fault.Error {
	return Damaged("it has %d bytes, not %d", size, ref.Size)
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

// Damaged is the fault of a stored object that is not what its reference says.
func Damaged(format string, args ...any) *fault.Error {
	return fault.Corrupt.Errorf(format, args...).
		WithHint("restore the object from a good copy, or upload its dataset again")
}
