//go:build !linux

package filtercli

// NarrowStdout does nothing where the size of a pipe cannot be set.
func NarrowStdout() {}
