package durable

import "sync"

const (
	behindWindow = 8 << 20
	cachedBytes  = 64 << 20
)

// WriteBehind sends a large file to the disk while it is still being written, so
// that a later flush has little to wait for. It guarantees nothing.
type WriteBehind struct {
	// Evict keeps only the start of the file in the page cache, so that it does not push out everything else.
	Evict bool

	size    int64
	running sync.WaitGroup
}

// Wrote is called after n bytes were appended to the file fd.
func (w *WriteBehind) Wrote(fd, n int) {
	w.size += int64(n)
	if w.size%behindWindow >= int64(n) {
		return
	}
	size := w.size
	w.running.Go(func() {
		BeginFlush(fd)
		if w.Evict && size > cachedBytes {
			evict(fd, cachedBytes, size-cachedBytes)
		}
	})
}

// Wait must be called before the file is closed.
func (w *WriteBehind) Wait() { w.running.Wait() }
