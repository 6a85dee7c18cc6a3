//go:build !linux

package idmap

import "context"

// runInNamespace works in place: only Linux has user namespaces, so only logical 0 is available.
func runInNamespace(ctx context.Context, _ []byte, work func(context.Context) error) error {
	return work(ctx)
}
