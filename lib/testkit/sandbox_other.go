//go:build !linux

package testkit

import "testing"

// Sandbox skips: only Linux has a sandbox.
func Sandbox(t testing.TB) (busybox string) {
	t.Helper()
	t.Skip("the sandbox needs Linux")
	return ""
}
