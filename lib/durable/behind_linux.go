package durable

import "golang.org/x/sys/unix"

const (
	behindWindow = 8 << 20
	cachedBytes  = 64 << 20
)

// WriteBehind follows a write that took a new file from one size to another. The disk
// works while a large file is still being filled, and only the file's start stays in
// memory, so that it does not push out everything else. It promises nothing.
func WriteBehind(fd int, from, to int64) {
	if from/behindWindow == to/behindWindow {
		return
	}
	_ = unix.SyncFileRange(fd, 0, to, unix.SYNC_FILE_RANGE_WRITE)
	if to > cachedBytes {
		_ = unix.Fadvise(fd, cachedBytes, to-cachedBytes, unix.FADV_DONTNEED) // drops only what is on the disk
	}
}
