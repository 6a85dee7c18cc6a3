package objstore

import (
	"errors"
	"fmt"

	"bobr/lib/fault"
	"bobr/lib/objstore/objkey"
)

// Causes that callers tell apart with errors.Is.
var (
	// ErrNotModified answers a Get whose IfNoneMatch still holds.
	ErrNotModified = errors.New("not modified")
	// ErrNoBucket means that the bucket or directory itself is absent. Its
	// category is fault.Invalid, so that it never passes for an absent key.
	ErrNoBucket = errors.New("the bucket or directory does not exist")
)

// Error is a failed request. It holds no credential, URL or response body.
type Error struct {
	Op     string // such as "put"
	Key    string
	Status int          // the HTTP status, or 0
	Cause  *fault.Error // category, reason and hint

	// NoEffect is set when the request is known to have changed nothing.
	NoEffect bool
}

func (e *Error) Error() string { return fmt.Sprintf("%s %q: %v", e.Op, e.Key, e.Cause) }
func (e *Error) Unwrap() error { return e.Cause }

// MayHaveApplied reports whether a write that returned err may have taken effect, or may yet.
func MayHaveApplied(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return !ok || !e.NoEffect
}

// CheckRequest is objkey.Check for drivers: the error is an *Error for op.
func CheckRequest(op, key string) error {
	if cause := objkey.Check(key); cause != nil {
		return &Error{Op: op, Key: "<invalid key>", Cause: cause, NoEffect: true}
	}
	return nil
}
