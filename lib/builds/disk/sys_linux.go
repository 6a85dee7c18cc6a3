package disk

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const noAtime = unix.O_NOATIME

func cloneFile(to, from int) error { return unix.IoctlFileClone(to, from) }

// setFileTime is futimens. The Futimes of package unix goes through /proc.
func setFileTime(fd int, nanoseconds int64) error {
	times := [2]unix.Timespec{unix.NsecToTimespec(nanoseconds), unix.NsecToTimespec(nanoseconds)}
	if _, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(fd), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
