package objstore

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"bobr/lib/fault"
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

// MaxKeyBytes bounds a key, with any prefix that a driver adds.
const MaxKeyBytes = 1024

// CheckKey refuses keys that servers and file systems disagree on. The error
// does not repeat the key, which may be a pasted secret.
func CheckKey(key string) *fault.Error {
	if key == "" || len(key) > MaxKeyBytes || !utf8.ValidString(key) {
		return fault.Invalid.Errorf("a key is 1 to %d bytes of UTF-8", MaxKeyBytes)
	}
	if strings.ContainsAny(key, `:?#\`) || strings.ContainsFunc(key, unicode.IsControl) {
		return fault.Invalid.Errorf(`a key holds no control character and none of : ? # \`)
	}
	for segment := range strings.SplitSeq(key, "/") {
		if segment == "" || segment == "." || segment == ".." {
			return fault.Invalid.Errorf(`no part of a key between slashes is empty, "." or ".."`)
		}
	}
	return nil
}

// CheckRequest is CheckKey for drivers: the error is an *Error for op.
func CheckRequest(op, key string) error {
	if cause := CheckKey(key); cause != nil {
		return &Error{Op: op, Key: "<invalid key>", Cause: cause, NoEffect: true}
	}
	return nil
}
