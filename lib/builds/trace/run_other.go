//go:build !linux

package trace

import (
	"syscall"

	"bobr/lib/fault"
)

// Run refuses: tracing needs Linux.
func Run(*Command) (*Record, error) { return nil, Check() }

// Check returns a fault.Unsupported.
func Check() error { return fault.Unsupported.Errorf("tracing needs Linux") }

// Active reports whether this process is being traced by Run.
func Active() bool { return false }

// Raise ends this process by a signal.
func Raise(signal syscall.Signal) { _ = syscall.Kill(syscall.Getpid(), signal) }
