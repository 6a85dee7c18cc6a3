package durable

import (
	"math"
	"os"

	"golang.org/x/sys/unix"
)

func renameNoReplace(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

func renameExchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

// syncFileSystem hands everything to the drive, then makes the drive empty its own cache.
func syncFileSystem(f *os.File) error {
	if err := unix.Sync(); err != nil {
		return os.NewSyscallError("sync", err)
	}
	return f.Sync()
}

// syncfsSupportOf accepts sync on APFS, where each fsync would empty the drive's cache.
func syncfsSupportOf(f *os.File) syncfsSupport {
	var fs unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &fs) == nil && unix.ByteSliceToString(fs.Fstypename[:]) == "apfs" {
		return syncfsReliable
	}
	return syncfsUseless
}

func unflushedBytes() int64 { return math.MaxInt64 }

// BeginFlush does nothing here.
func BeginFlush(int) {}

func evict(_ int, _, _ int64) {}
