package durable

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unflushedBytes bounds what a flush of f's file system would write. It is
// unknown where such a flush may not reach the disk, as on FUSE.
func unflushedBytes(f *os.File) (backlog int64, known bool) {
	var fs unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &fs) != nil {
		return 0, false
	}
	switch uint32(fs.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
	default:
		return 0, false
	}
	memory, _ := os.ReadFile("/proc/meminfo")
	_, dirty, _ := strings.Cut(string(memory), "\nDirty:")
	_, err := fmt.Sscan(dirty, &backlog)
	return backlog << 10, err == nil
}

// BeginFlush starts writing f's content out, so that a later flush has less to wait for. It promises nothing.
func BeginFlush(f *os.File) { _ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) }
