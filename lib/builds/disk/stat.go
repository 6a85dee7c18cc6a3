package disk

import (
	"errors"

	"bobr/lib/builds/object"

	"golang.org/x/sys/unix"
)

// Stat is what stat(2) says, with the same types on every platform.
type Stat struct {
	Dev, Ino     uint64
	Size         int64
	Allocated    int64  // bytes of disk
	Mtime, Ctime int64  // nanoseconds since 1970
	Mode         uint32 // the low twelve bits of st_mode
	UID, GID     uint32
	Links        uint32
	Kind         object.Kind
}

//nolint:unconvert // the widths differ between platforms
func statOf(raw *unix.Stat_t) Stat {
	kind := object.Special
	switch raw.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		kind = object.File
	case unix.S_IFDIR:
		kind = object.Dir
	case unix.S_IFLNK:
		kind = object.Symlink
	}
	return Stat{
		Dev: uint64(raw.Dev), Ino: raw.Ino, Size: raw.Size, Allocated: raw.Blocks * 512,
		Mtime: raw.Mtim.Nano(), Ctime: raw.Ctim.Nano(),
		Mode: uint32(raw.Mode) & 0o7777, UID: raw.Uid, GID: raw.Gid, Links: uint32(raw.Nlink), Kind: kind,
	}
}

// Lstat is At(path).Stat for the thousands of looks of which most find nothing. Its error is the bare errno.
func Lstat(path string) (Stat, error) {
	var raw unix.Stat_t
	for {
		if err := unix.Lstat(path, &raw); !errors.Is(err, unix.EINTR) {
			return statOf(&raw), err
		}
	}
}
