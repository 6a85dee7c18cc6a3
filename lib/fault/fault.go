// Package fault gives errors a category for programs and a next step for people.
package fault

import (
	"context"
	"errors"
	"fmt"
	"syscall"
)

// Kind is an error category. It is itself an error, so errors.Is(err, Missing)
// works, and any error type gains a category by unwrapping to one.
type Kind string

// The categories. Their names are printed, and scripts rely on them.
const (
	Usage        Kind = "usage"        // the command line is wrong
	Invalid      Kind = "invalid"      // a file, setting or reference is wrong
	Failed       Kind = "failed"       // the job ran and the answer is no
	Build        Kind = "build"        // a builder or an origin failed
	Missing      Kind = "missing"      // what was named is not there
	Corrupt      Kind = "corrupt"      // content does not match its hash or its format
	Conflict     Kind = "conflict"     // something else is already in that place or state
	Unauthorized Kind = "unauthorized" // a service refused the credentials
	Unsupported  Kind = "unsupported"  // the kernel or a service lacks a needed feature
	Local        Kind = "local"        // this machine failed, such as a full disk
	Transient    Kind = "transient"    // a service is down or overloaded
	Timeout      Kind = "timeout"      // a deadline passed
	Exhausted    Kind = "exhausted"    // the allowance of requests ran out
	Busy         Kind = "busy"         // another process holds the lease or lock
	Cancelled    Kind = "cancelled"    // the caller gave up
)

func (k Kind) Error() string { return string(k) }

// Temporary reports whether the same command may succeed if run again.
func (k Kind) Temporary() bool {
	return k == Transient || k == Timeout || k == Exhausted || k == Busy
}

// Errorf makes an error of this kind that says what, where and why; %w wraps a cause.
func (k Kind) Errorf(format string, args ...any) *Error {
	return &Error{Kind: k, Err: fmt.Errorf(format, args...)}
}

// Error is a cause with its category and, optionally, a next step.
type Error struct {
	Kind Kind
	Err  error // never nil
	Hint string
}

func (e *Error) Error() string   { return e.Err.Error() }
func (e *Error) Unwrap() []error { return []error{e.Kind, e.Err} }

// WithHint returns a copy of e that tells the user what to do next.
func (e *Error) WithHint(format string, args ...any) *Error {
	return &Error{Kind: e.Kind, Err: e.Err, Hint: fmt.Sprintf(format, args...)}
}

// KindOf returns the outermost category in err. An error without one comes from
// a context or from the operating system.
func KindOf(err error) Kind {
	if kind, ok := errors.AsType[Kind](err); ok {
		return kind
	}
	switch {
	case errors.Is(err, context.Canceled):
		return Cancelled
	case errors.Is(err, context.DeadlineExceeded):
		return Timeout
	}
	return Local
}

// HintOf returns the outermost hint in err, or "".
func HintOf(err error) string {
	if errors.Is(err, syscall.EMFILE) { // whichever operation met it, the cause lies elsewhere
		return "raise the limit on open files, as with ulimit -n 4096"
	}
	for {
		e, ok := errors.AsType[*Error](err)
		if !ok {
			return ""
		}
		if e.Hint != "" {
			return e.Hint
		}
		err = e.Err
	}
}
