package blob

import (
	"errors"
	"fmt"

	"bobr/lib/blob/ref"
	"bobr/lib/fault"
)

// Error is a failed operation. It holds no credential, URL, response body or content.
type Error struct {
	Op         string // create, read, remove, probe, verify or check
	Alias, Key string // placeholders if they are not valid
	Status     int    // of the last response, or 0
	Cause      *fault.Error

	// Uncertain is set when a PUT may have taken effect. The key then stays
	// recorded work: to be verified or removed, never overwritten.
	Uncertain bool
}

func newError(op string, reference ref.Ref, cause *fault.Error) *Error {
	alias, key := reference.Shown()
	return &Error{Op: op, Alias: alias, Key: key, Cause: cause}
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%s %s:%s: %v", e.Op, e.Alias, e.Key, e.Cause)
	if e.Uncertain {
		text += "; it may have been stored"
	}
	return text
}

func (e *Error) Unwrap() error { return e.Cause }

// IsUncertain reports whether err leaves it unknown if an object was stored.
func IsUncertain(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Uncertain
}
