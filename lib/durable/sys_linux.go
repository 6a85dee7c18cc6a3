package durable

import (
	"fmt"
	"math"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

func renameNoReplace(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

func renameExchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

func syncFileSystem(f *os.File) error {
	return os.NewSyscallError("syncfs", unix.Syncfs(int(f.Fd())))
}

// syncfsSupportOf trusts the local file systems that record failed writes for syncfs.
// An overlay passes the call on, but the record stays with the file system below it.
func syncfsSupportOf(f *os.File) syncfsSupport {
	var fs unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &fs) != nil {
		return syncfsUseless
	}
	switch uint32(fs.Type) {
	case unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC:
		return syncfsUseless
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		if kernelReportsFailures() {
			return syncfsReliable
		}
	}
	return syncfsSilent
}

// kernelReportsFailures is true from Linux 5.8; see syncfs(2).
var kernelReportsFailures = sync.OnceValue(func() bool {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > 5 || (major == 5 && minor >= 8)
})

// unflushedBytes is the most that a syncfs would have to write.
func unflushedBytes() int64 {
	memory, _ := os.ReadFile("/proc/meminfo")
	_, dirty, _ := strings.Cut(string(memory), "\nDirty:")
	var kibibytes int64
	if _, err := fmt.Sscan(dirty, &kibibytes); err != nil {
		return math.MaxInt64
	}
	return kibibytes << 10
}

// BeginFlush starts writing a file out, so that a later flush has less to wait for. It guarantees nothing.
func BeginFlush(fd int) { _ = unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE) }

// evict drops from the page cache what is already on the disk.
func evict(fd int, offset, length int64) { _ = unix.Fadvise(fd, offset, length, unix.FADV_DONTNEED) }
